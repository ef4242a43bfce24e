package apply

import (
	"context"
	"io"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/session"
)

// seedWrite loads a seed's file into a staging table, and swaps that in.
type seedWrite struct{ fromScratch }

func (w seedWrite) run(ctx context.Context) (int64, error) {
	step := w.Step
	loaded, err := w.StageTable(ctx, step.Relation, w.Dialect.EmptyRow(step.QueryColumns))
	if err != nil {
		return 0, err
	}
	open := func() (io.ReadCloser, error) { return plan.OpenSeed(step, w.Plan.Root) }
	rows := w.Plan.Seeds.Rows(step.Seed, *step.Layout, open)
	if _, err := w.Conn.Load(ctx, loaded, step.QueryColumns, rows); err != nil {
		return 0, err
	}
	contents, from := adapters.Replacement{From: loaded}, w.Dialect.Name(loaded)
	if conversions := w.casts.conversions(step.QueryColumns); converts(conversions) {
		if err := w.casts.check(ctx, from, conversions); err != nil {
			return 0, err
		}
		contents = adapters.Replacement{Query: w.casts.selectConverted(conversions) + " FROM " + from + " AS q"}
		from = session.Nested(contents.Query)
	}
	if err := w.checks.replacement(ctx, from); err != nil {
		return 0, err
	}
	return w.swapIn(ctx, contents, true)
}
