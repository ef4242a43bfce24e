package apply_test

import (
	"testing"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/plan"
)

func TestABuildStartsAgainOnlyUntilItHasEnded(t *testing.T) {
	onEngines(t, allEngines, func(t *testing.T, db database) {
		w := db.world(t)
		w.model("one", "materialized table", "SELECT 1 AS n")
		p, err := w.load()
		w.must(err)
		made, err := plan.Make(w.ctx, w.warehouse, p.Project, decide.Options{})
		w.must(err)
		id := apply.NewID()
		_, err = apply.Start(w.ctx, w.warehouse, made, id)
		w.must(err)
		b, err := apply.Start(w.ctx, w.warehouse, made, id)
		w.must(err)
		w.must(b.Finish(w.ctx))
		if _, err = apply.Start(w.ctx, w.warehouse, made, id); !(outcome{found: diag.From(err, diag.CommandFailed)}).
			has(diag.BuildEnded) {
			t.Fatalf("a build that has ended starts again: %v", err)
		}
	})
}
