// Package motherduck is the adapter for MotherDuck, through DuckDB's extension.
package motherduck

import (
	"cmp"
	"context"
	"os"
	"regexp"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/duckdb"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/parse"
)

// Adapter is the adapter motherduck.
var Adapter = adapters.Adapter{
	Name:          "motherduck",
	Dialect:       newDialect(),
	Keys:          append([]string{"token"}, duckdb.EngineKeys...),
	DefaultSchema: "main",
	Open: func(ctx context.Context, settings adapters.Settings) (adapters.Pool, error) {
		remote, err := database(settings)
		if err != nil {
			return nil, err
		}
		return open(ctx, settings, remote)
	},
}

// refusedVersion matches the extension's words for a DuckDB that the service does not take,
// and DuckDB's for a version that has no extension to download.
var refusedVersion = regexp.MustCompile(`(?s)(not yet|not|no longer) supported by MotherDuck|DuckDB v\S+ which is no longer supported|` +
	`unsupported version of DuckDB|Failed to download extension "motherduck".*HTTP 40[34]`)

func open(ctx context.Context, settings adapters.Settings, remote duckdb.Database) (adapters.Pool, error) {
	pool, err := duckdb.Open(ctx, settings, remote)
	if err == nil || !refusedVersion.MatchString(err.Error()) {
		return pool, err
	}
	return nil, diag.ExtensionMissing.Errorf("MotherDuck does not take the version of DuckDB that is inside this moult: %s",
		diag.From(err, diag.ExtensionMissing)[0].Message).
		WithHint("Build moult with a version that it takes. For DuckDB 1.5.5, run this in moult's source:\n" +
			"go mod edit -require github.com/duckdb/duckdb-go/v2@v2.10505.0 -droprequire " +
			"github.com/duckdb/duckdb-go-bindings\ngo build -mod=mod .")
}

func database(settings adapters.Settings) (duckdb.Database, error) {
	// Anything after these would be read as a share or as options.
	if settings.Database == "" || strings.ContainsAny(settings.Database, ":/?") {
		return duckdb.Database{}, diag.WarehouseSetting.Errorf("the motherduck target needs the plain name of a database").
			WithHint("Add `database: my_db`, without md: or options.")
	}
	// Without a token the extension would open a browser, and a worker would wait for ever.
	token := strings.TrimSpace(cmp.Or(settings.Values["token"], os.Getenv("motherduck_token"), os.Getenv("MOTHERDUCK_TOKEN")))
	if token == "" {
		return duckdb.Database{}, diag.WarehouseSetting.Errorf("the motherduck target has no token").
			WithHint("Set the variable MOTHERDUCK_TOKEN, or the target's key token.")
	}
	return duckdb.Database{
		Name: settings.Database, Source: "md:" + settings.Database, NamesItself: true,
		Extension: "motherduck",
		Setup:     []string{"SET motherduck_token = " + parse.DuckDB.QuoteString(token)},
		Secrets:   []string{token},
	}, nil
}
