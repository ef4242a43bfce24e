package apply

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/session"
)

// viewWrite creates or replaces a view.
type viewWrite struct{ fromScratch }

func (w viewWrite) run(ctx context.Context) (int64, error) {
	query, conversions, err := w.wholeQuery(ctx)
	if err != nil {
		return 0, err
	}
	if err := w.casts.check(ctx, session.Nested(query), conversions); err != nil {
		return 0, err
	}
	view := adapters.Replacement{View: true, Materialized: w.Step.MaterializedView, Query: w.casts.converted(query, conversions)}
	if !w.checksFirst() {
		return w.swapIn(ctx, view, false)
	}
	if err := w.checks.replacement(ctx, session.Nested(view.Query)); err != nil {
		return 0, err
	}
	return w.swapIn(ctx, view, true)
}
