package apply_test

import (
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/plan"
)

var threeViews = []string{"a", "b", "c"}

func (w *world) writeThreeViews() {
	w.sql("CREATE TABLE src.first AS SELECT 1 AS n", "CREATE TABLE src.last AS SELECT 3 AS n")
	w.model("a", "materialized view", "SELECT n FROM src.first")
	w.model("b", "materialized view, schema "+otherSchema, "SELECT 2 AS n")
	w.model("c", "materialized view", "SELECT n FROM src.last")
}

func (w *world) started(through adapters.Warehouse) *apply.Build {
	w.t.Helper()
	p, err := w.load()
	w.must(err)
	made, err := plan.Make(w.ctx, w.warehouse, p.Project, decide.Options{})
	w.must(err)
	id := apply.NewID()
	_, err = apply.Start(w.ctx, w.warehouse, made, id)
	w.must(err)
	b, err := apply.Open(w.ctx, through, &p.Config.Settings, id)
	w.must(err)
	return b
}

func (w *world) wantThreeViewsBuiltOnce() {
	w.t.Helper()
	w.want("SELECT * FROM shop.a UNION ALL SELECT * FROM marts.b UNION ALL SELECT * FROM shop.c", "1;2;3")
	for _, table := range []string{"_moult_relations", "_moult_receipts"} {
		w.want("SELECT model FROM shop."+table+" UNION ALL SELECT model FROM marts."+table, "a;b;c")
	}
	for _, m := range w.started(w.warehouse).Plan.Models {
		w.equal("the next plan for "+m.Name, string(m.Action), string(decide.Skip))
	}
}

func TestNewViewsAreMadeTogetherOrNotAtAll(t *testing.T) {
	cases{
		"together": func(w *world) {
			w.writeThreeViews()
			if !w.started(w.warehouse).CreateViews(w.ctx, threeViews, 1) {
				w.t.Fatal("they were not made")
			}
			w.wantThreeViewsBuiltOnce()
		},
		"one fails": func(w *world) {
			w.writeThreeViews()
			b := w.started(w.warehouse)
			w.sql("DROP TABLE src.last")
			if b.CreateViews(w.ctx, threeViews, 1) || len(w.relations()) > 0 {
				w.t.Fatalf("some were made: %v", w.relations())
			}
			w.want("SELECT count(*) FROM shop._moult_relations", "0")
		},
		"another build was first": func(w *world) {
			w.writeThreeViews()
			late := w.started(w.warehouse)
			w.edit("b", "2 AS n", "20 AS n")
			_, err := w.started(w.warehouse).BuildModel(w.ctx, apply.Step{Model: "b", Attempt: 1}, nil)
			w.must(err)
			if late.CreateViews(w.ctx, threeViews, 1) {
				w.t.Fatal("the stale plan was carried out")
			}
			w.want("SELECT * FROM marts.b", "20")
		},
	}.run(t, realEngines)
}

func TestViewsMadeTogetherSurviveAFaultAtEachStatement(t *testing.T) {
	onEngines(t, realEngines, func(t *testing.T, db database) {
		for at, fired := 1, true; fired; at++ {
			w, faults := db.world(t), &adaptertest.Faults{LoseReply: true}
			w.writeThreeViews()
			b := w.started(faults.Wrap(w.warehouse))
			faults.At = faults.Count() + at
			made := b.CreateViews(w.ctx, threeViews, 1)
			fired, faults.At = faults.Fired(), 0
			for _, name := range threeViews {
				if !made {
					_, err := b.BuildModel(w.ctx, apply.Step{Model: name, Attempt: 1}, nil)
					w.must(err)
				}
			}
			w.wantThreeViewsBuiltOnce()
		}
	})
}
