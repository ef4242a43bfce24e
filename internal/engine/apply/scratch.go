package apply

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/engine/state"
)

// fromScratch is what the writes share that replace a whole relation: of a view, a seed or a table.
type fromScratch struct{ *Writer }

// swapIn gives the relation new contents and commits its state. Contents that are not yet
// checked are checked in place, before the commit.
func (w fromScratch) swapIn(ctx context.Context, contents adapters.Replacement, checked bool) (int64, error) {
	rows, err := w.Replace(ctx, contents)
	if err != nil {
		return 0, err
	}
	// This write displaces nothing, but the table of displaced rows must follow the model's columns.
	if _, err := w.displaced.keep(ctx, w.table.readyTarget(w.Step.Relation), session.Staged{}); err != nil {
		return 0, err
	}
	if !checked {
		if err := w.checks.contents(ctx, w.Dialect.Name(w.Step.Relation)); err != nil {
			return 0, err
		}
	}
	return rows, w.WithWrites(ctx, func() error { return w.commitState(ctx, w.Next, state.LastBatch, rows) })
}

// checksFirst reports whether the new contents must be checked before they are swapped in.
// A first build is checked in place where a transaction can take it back.
func (w fromScratch) checksFirst() bool {
	step := w.Step
	hasChecks := len(step.Audits) > 0 || step.Materialized.KeepsHistory() || step.Leaving != nil
	return hasChecks && (step.Old != nil || !w.Can.TransactionalDDL)
}

// wholeQuery gives the model's whole query, and the conversions that its columns need.
func (w fromScratch) wholeQuery(ctx context.Context) (query string, all []conversion, err error) {
	if query, err = w.query.whole(); err != nil {
		return "", nil, err
	}
	columns := w.Step.QueryColumns
	if w.Step.Materialized.KeepsHistory() || w.Step.DeclaresTypes() {
		if columns, err = w.casts.describe(ctx, query, columns); err != nil {
			return "", nil, err
		}
	}
	return query, w.casts.conversions(columns), nil
}
