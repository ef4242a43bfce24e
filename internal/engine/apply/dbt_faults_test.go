package apply_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/base/diag"
)

// TestFaultsInADbtProject builds one project again and again. In each build, every activity loses its connection
// at its nth statement. The short form takes a sample of the n, and MOULT_TEST_LONG all.
func TestFaultsInADbtProject(t *testing.T) {
	onEngines(t, realEngines, func(t *testing.T, db database) {
		for i, loseReply := range []bool{false, true} {
			t.Run(fmt.Sprint("reply_lost_", loseReply), func(t *testing.T) {
				w := db.world(t)
				archive, err := os.ReadFile("testdata/durable.txtar")
				w.must(err)
				w.dbt(string(archive))
				w.write(modelPath("broken"), table+"select cast('x' || lot as int) as n from src.orders")
				const sampled = 9
				n, stride := 1+(int(firstSeed)+4*i)%sampled, sampled
				if long {
					n, stride = 1, 1
				}
				for lot := 1; w.buildLot(lot, n, loseReply) > 0; lot++ {
					n += stride
				}
				if n < 30 {
					t.Fatalf("no activity has %d statements", n)
				}
				t.Logf("no activity has %d statements", n)
			})
		}
	})
}

// buildLot loads a new lot, renames the late model's column, builds, and counts the faults in models' activities.
func (w *world) buildLot(lot, n int, loseReply bool) (fired int) {
	w.story = nil
	w.tell("lot %d, with faults at statement %d", lot, n)
	w.sql("DELETE FROM src.orders", fmt.Sprintf("INSERT INTO src.orders VALUES (1, %d, 10), (2, %[1]d, 20)", lot))
	total := []string{"total", "revenue"}[lot%2]
	w.edit("totals", "as "+[]string{"revenue", "total"}[lot%2], "as "+total)

	faults := &adaptertest.Faults{LoseReply: loseReply}
	faults.After = func(at int, statement string) {
		if at == faults.At {
			w.tell("  fault: %.150s", strings.ReplaceAll(statement, "\n", " "))
		}
	}
	r := runner{world: w, through: faults.Wrap(w.warehouse)}
	r.before = func(model string, attempt int) {
		if model != "" && attempt > 1 {
			fired++
		}
		if faults.At = 0; attempt == 1 {
			faults.At = faults.Count() + n
		}
	}
	o := r.build(only())
	for _, d := range o.found {
		if d.Severity == diag.Error && d.Model != "broken" {
			w.t.Fatal(d)
		}
	}
	w.wantLate(o, "ledger talker totals")
	w.want(fmt.Sprint("SELECT what FROM src.log WHERE lot = ", lot),
		"after;before;end essssw;late post;post;pre;render;start")
	w.want("SELECT count(*), count(DISTINCT lot) FROM ledger", fmt.Sprintf("%d,%d", 2*lot, lot))
	w.want("SELECT count(*), count(DISTINCT lot) FROM talker", fmt.Sprintf("%d,%[1]d", lot))
	w.wantColumns("totals", "lot,"+total)
	w.want("SELECT count(*), sum("+total+") FROM totals", fmt.Sprintf("%d,%d", lot, 30*lot))
	w.want("SELECT count(*) FROM _moult_column_migrations", fmt.Sprint(lot-1))
	w.want("SELECT count(*), count(dbt_valid_to) FROM versions", fmt.Sprintf("%d,%d", 2*lot, 2*lot-2))
	w.want("SELECT * FROM shop_dbt_test__audit.strays", fmt.Sprint("2,", lot))
	w.want("SELECT count(*) FROM _moult_plans", "0")
	w.equal("the relations", fmt.Sprint(len(w.relations())), "4")
	return fired
}
