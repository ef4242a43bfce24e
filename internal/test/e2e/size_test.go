package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// The embedded server keeps Temporal's default limits. The short form has more models
// than one page takes, and the long form more activities than one workflow run may have.
func TestManyModelsWithAKill(t *testing.T) {
	t.Parallel()
	width, materialized := 101, "view"
	if long {
		width, materialized = 1000, "table"
	}
	s := newSite(t, "")
	for layer := range 10 {
		for i := range width {
			text := fmt.Sprintf("SELECT n FROM m%d_%d", layer-1, i)
			if layer == 0 {
				text = "SELECT 1 AS n"
			}
			s.write(fmt.Sprintf("models/m%d_%d.sql", layer, i), "MODEL (materialized "+materialized+");\n"+text)
		}
	}
	// This fails on the first page, and its descendant is on the last.
	s.write("models/a_broken.sql", "SELECT CAST(chr(120 + i::INT) AS INT) AS n FROM range(1) t(i)")
	s.write("models/z_blocked.sql", fmt.Sprintf("SELECT n FROM a_broken UNION ALL SELECT n FROM m9_%d", width-1))

	first := s.start("build")
	first.says(`^built +m5_`)
	first.kill()
	resumed := s.run(1, "build", "--json").json()
	equal(t, resumed.RunID, first.buildID())
	for _, d := range []document{resumed, s.run(0, "runs", resumed.RunID, "--json").json()} {
		statuses := d.statuses()
		equal(t, strings.Count(statuses, ":built"), 10*width)
		equal(t, strings.HasPrefix(statuses, "a_broken:failed ") && strings.HasSuffix(statuses, " z_blocked:skipped"), true)
	}
	s.run(0, "runs").says(fmt.Sprintf(`\A.*\n.* failed .* %d built, 1 failed, 1 skipped .*\n\z`, 10*width))
	s.rows("SELECT count(*) FROM information_schema.tables WHERE table_name LIKE 'm_\\_%' ESCAPE '\\'",
		fmt.Sprint(10*width))
}

func TestLongBackfillWithAKill(t *testing.T) {
	t.Parallel()
	batches := 150
	if long {
		batches = 10_000
	}
	s := newSite(t, fmt.Sprintf(`
CREATE TABLE raw_events AS SELECT i // 2 AS day, i AS id FROM range(%d) t(i);
-- models/events.sql --
MODEL (materialized incremental, incremental_mode microbatch, cursor day, batch_size 1);
SELECT day, id FROM raw_events
`, 2*batches))
	killed := s.rigged(fmt.Sprintf(`KILL_AFTER="day" >= %d\b`, batches/2)).run(killed, "build")
	resumed := s.run(0, "build", "--json").json()
	equal(t, resumed.RunID, killed.buildID())
	equal(t, resumed.Models[0].Rows, 2*batches)
	s.rows("SELECT count(*), count(DISTINCT id) FROM events", fmt.Sprintf("%d,%d", 2*batches, 2*batches))
}
