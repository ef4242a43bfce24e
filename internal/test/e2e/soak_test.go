package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// Each round renames a column of three tables and adds five rows, of which the
// source keeps no older ones. Its build is killed at random, up to four times.
func TestSoakOfKills(t *testing.T) {
	t.Parallel()
	kills := 12
	if long {
		kills = 200
	}
	random := rand.New(rand.NewPCG(4, 200))
	s := newSite(t, "CREATE TABLE raw_events (id INT, amount INT)")
	strategies := map[string]string{
		"appended": "incremental_strategy append, cursor id",
		"merged":   "incremental_strategy merge, unique_key id",
		"batched":  "incremental_mode microbatch, cursor id, batch_size 1",
	}
	const killsPerRound = 4
	var starting, building time.Duration
	landed, resumed, round := 0, 0, 0
	for ; landed < kills; round++ {
		s.sql(fmt.Sprintf("DELETE FROM raw_events; INSERT INTO raw_events SELECT i, i * 10 FROM range(%d, %d) t(i)",
			5*round, 5*round+5))
		column, declared := fmt.Sprint("amount_", round), ""
		if round > 0 {
			declared = fmt.Sprintf(", columns (%s (migrate_from amount_%d))", column, round-1)
		}
		for name, strategy := range strategies {
			s.write("models/"+name+".sql",
				fmt.Sprintf("MODEL (materialized incremental, %s%s);\nSELECT id, amount AS %s FROM raw_events",
					strategy, declared, column))
		}
		s.write("models/total.sql", fmt.Sprintf("SELECT sum(%s) AS total FROM appended", column))

		for try := 0; ; try++ {
			build, began := s.start("build"), time.Now()
			var fuse <-chan time.Time
			fused := round > 1 && try < killsPerRound && landed < kills
			if fused && random.IntN(8) == 0 {
				fuse = time.After(time.Duration(random.Float64() * float64(starting)))
			} else if build.buildID(); fused {
				fuse = time.After(time.Duration(random.Float64() * float64(building) / float64(try+1)))
			}
			started := time.Now()
			select {
			case <-fuse:
				build.kill()
			case <-build.done:
			}
			if strings.Contains(build.output(), "resuming") {
				resumed++
			}
			if build.status() == killed {
				landed++
				continue
			}
			build.exits(0)
			// An undisturbed build is the measure, so that kills fall all over one on any machine.
			if try == 0 {
				starting, building = started.Sub(began), time.Since(started)
			}
			break
		}

		rows := 5*round + 5
		for name := range strategies {
			s.rows(fmt.Sprintf("SELECT count(*), count(DISTINCT id), count(*) FILTER (%s = id * 10) FROM %s", column,
				name), fmt.Sprintf("%d,%d,%d", rows, rows, rows))
		}
		s.rows("SELECT total FROM total", fmt.Sprint(10*rows*(rows-1)/2))
		s.rows("SELECT count(*), count(DISTINCT (model, new_column)) FROM _moult_column_migrations",
			fmt.Sprintf("%d,%d", 3*round, 3*round))
		s.rows(leftOvers, "")
	}
	t.Logf("%d kills over %d rounds; %d builds resumed", landed, round, resumed)
	if resumed < kills/3 {
		t.Fatal("too few kills fell inside a build")
	}
}
