package ducklake

import (
	"context"
	"os"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/duckdb"
	"github.com/moult/moult/adapters/internal/standard"
)

// trialTimeout is far more than a trial takes.
const trialTimeout = time.Minute

// widening is the statements of a build that widens a column, and then of the next build. Some versions of the
// extension forget the column's least and greatest value at the commit, and start again from the next rows, so that
// filters miss all earlier rows.
var widening = []string{
	"BEGIN", "ALTER TABLE trial.t ALTER v TYPE BIGINT", "INSERT INTO trial.t VALUES (2)", "COMMIT",
	"INSERT INTO trial.t VALUES (3)",
}

// keepsBounds reports whether filters still find a table's first row after some statements.
// It asks the extension itself, in a lake of its own. A trial that cannot be run says no.
func keepsBounds(settings adapters.Settings, statements []string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), trialTimeout)
	defer cancel()
	folder, err := os.MkdirTemp("", "moult-trial-")
	if err != nil {
		return false
	}
	defer func() { _ = os.RemoveAll(folder) }()
	settings.Values = map[string]string{"extension_directory": settings.Values["extension_directory"],
		"install_extensions": "false", "threads": "1"}
	engine, err := duckdb.OpenEmpty(ctx, settings, "empty")
	if err != nil {
		return false
	}
	defer func() { _ = engine.Close() }()
	c, err := engine.Connect(ctx)
	if err != nil {
		return false
	}
	err = standard.Run(ctx, c, "LOAD ducklake",
		"ATTACH 'ducklake::memory:' AS trial (DATA_PATH "+text(folder)+", DATA_INLINING_ROW_LIMIT 0)",
		"CREATE TABLE trial.t AS SELECT CAST(1 AS INTEGER) AS v")
	if err != nil || standard.Run(ctx, c, statements...) != nil {
		return false
	}
	found, err := c.Query(ctx, "SELECT v FROM trial.t WHERE v < 2")
	return err == nil && len(found.Values) == 1
}
