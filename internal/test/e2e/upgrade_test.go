package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnEditAlongWithAnUpgradeStillCounts(t *testing.T) {
	t.Parallel()
	s := storedSite(t, filepath.Join("testdata", "formats", "1"))
	s.finishStoredBuild()
	edit := func(model, old, now string) {
		text, err := os.ReadFile(filepath.Join(s.dir, "models", model+".sql"))
		s.must(err)
		s.write("models/"+model+".sql", strings.Replace(string(text), old, now, 1))
	}

	// A new setting is no change of a query, so these replay nothing.
	edit("daily", "MODEL (", "MODEL (replay_on_change full, ")
	edit("log", "MODEL (", "MODEL (replay_on_change full, ")
	edit("totals_v2", "SELECT count", "select\n  COUNT")
	equal(t, s.run(0, "ls", "state:modified").output(), "daily\nlog\n")
	s.run(0, "plan").neverSaid("query changed")

	edit("log", "FROM daily", "FROM daily WHERE order_id > 0")
	s.run(0, "plan", "log").says("query changed")
}
