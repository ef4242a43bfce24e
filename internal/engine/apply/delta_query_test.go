package apply_test

import (
	"testing"

	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/model"
)

func TestOnlyADeltaRunsTheDeltaQuery(t *testing.T) {
	t.Parallel()
	w := duck.open(t).world(t)
	w.model("log", "materialized incremental, unique_key id", "SELECT 1 AS id")
	build := func(options decide.Options) {
		p, err := w.load()
		w.must(err)
		p.Model("log").Delta = &model.Query{Parts: []model.Part{{Text: "SELECT 2 AS id"}}}
		made, err := plan.Make(w.ctx, w.warehouse, p.Project, options)
		w.must(err)
		b, err := apply.Start(w.ctx, w.warehouse, made, apply.NewID())
		w.must(err)
		_, err = b.BuildModel(w.ctx, apply.Attempt{Model: "log", Number: 1}, func(int, int) {})
		w.must(err)
	}
	build(decide.Options{})
	w.want("FROM log", "1")
	build(decide.Options{})
	w.want("FROM log", "1;2")
	build(decide.Options{FullRefresh: true, AllowHistoryLoss: true})
	w.want("FROM log", "1")
}
