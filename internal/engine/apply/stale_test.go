package apply_test

import (
	"testing"

	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/plan"
)

func (w *world) started() *apply.Build {
	w.t.Helper()
	p, err := w.load()
	w.must(err)
	made, err := plan.Make(w.ctx, w.warehouse, p.Project, decide.Options{})
	w.must(err)
	id := apply.NewID()
	_, err = apply.Start(w.ctx, w.warehouse, made, id)
	w.must(err)
	b, err := apply.Open(w.ctx, w.warehouse, &p.Config.Settings, id)
	w.must(err)
	return b
}

// buildAfter plans an incremental model, lets something else happen, and builds by that plan.
func (w *world) buildAfter(meanwhile func()) error {
	w.t.Helper()
	b := w.started()
	meanwhile()
	_, err := b.BuildModel(w.ctx, apply.Attempt{Model: "facts", Number: 1}, func(int, int) {})
	w.must(b.Finish(w.ctx))
	return err
}

func TestTheWarehouseChangesAfterThePlan(t *testing.T) {
	source := func(w *world, columns string) func() {
		return func() { w.sql("DROP TABLE IF EXISTS src.facts", "CREATE TABLE src.facts AS SELECT "+columns) }
	}
	stories := cases{
		"a source's new type is converted": func(w *world) {
			w.must(w.buildAfter(source(w, "1 AS id, CAST(10 AS BIGINT) AS n")))
			w.want("SELECT id, n, lower(CAST(pg_typeof(n) AS TEXT)) FROM shop.facts", "1,10,integer")
		},
		"a value that does not fit is refused": func(w *world) {
			adaptertest.WantDiagnostic(w.t, w.buildAfter(source(w, "1 AS id, 10.5 AS n")), diag.LossyCast, "10.5")
			w.build()
			w.want("SELECT n FROM shop.facts WHERE n = 10.5", "10.5")
		},
		"a source has another column": func(w *world) {
			adaptertest.WantDiagnostic(w.t, w.buildAfter(source(w, "1 AS id, 10 AS m")), diag.StalePlan, "columns of the query")
			w.build()
			w.want("SELECT m FROM shop.facts", "10")
		},
		"someone makes a table of the name": func(w *world) {
			err := w.buildAfter(func() { w.sql("CREATE TABLE shop.facts AS SELECT 7 AS theirs") })
			adaptertest.WantDiagnostic(w.t, err, diag.StalePlan, "has been created")
			w.want("SELECT theirs FROM shop.facts", "7")
		},
		"another build comes first": func(w *world) {
			err := w.buildAfter(func() {
				w.build()
				source(w, "2 AS id, 20 AS n")()
			})
			adaptertest.WantDiagnostic(w.t, err, diag.StalePlan, "another build")
			w.want("SELECT id, n FROM shop.facts", "1,10")
		},
		"someone alters the table": func(w *world) {
			w.build()
			err := w.buildAfter(func() { w.sql("ALTER TABLE shop.facts RENAME COLUMN n TO theirs") })
			adaptertest.WantDiagnostic(w.t, err, diag.StalePlan, "the column n")
			w.want("SELECT id, theirs FROM shop.facts", "1,10")
		},
	}
	for name, story := range stories {
		stories[name] = func(w *world) {
			source(w, "1 AS id, 10 AS n")()
			w.model("facts", "materialized incremental, unique_key id", "SELECT * FROM src.facts")
			story(w)
		}
	}
	stories.run(t, allEngines)
}
