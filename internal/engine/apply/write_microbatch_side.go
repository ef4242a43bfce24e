package apply

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/state"
)

// usesSideTable reports whether the batches fill a new table, while the old table stays readable.
func (w *microbatchWrite) usesSideTable() bool { return w.Step.FromScratch && w.Step.Old != nil }

// sideTarget is the table that a rebuild fills beside the model's table. Only a retry of the same
// build goes on in it: the sources may have changed since another build.
func (w *microbatchWrite) sideTarget(ctx context.Context) (*target, error) {
	side := state.SideName(w.Dialect, w.Step.Relation)
	if w.done.Writes > 0 {
		if table, err := w.Dialect.Inspect(ctx, w.Conn, side); table == nil {
			return nil, err
		}
		return w.table.readyTarget(side), nil
	}
	old, err := w.Store.Record(ctx, side)
	t := w.table.newTarget(side, w.Dialect.EmptyRow(w.Next.Columns.Plain()))
	create := t.prepare
	t.prepare = func(ctx context.Context) error {
		if err := create(ctx); err != nil {
			return err
		}
		return w.AppendRecord(ctx, side, old, w.newRecord(state.Side))
	}
	return t, err
}

// swapSide puts the side table in the model's place. filled is false if an earlier attempt has begun the swap.
func (w *microbatchWrite) swapSide(ctx context.Context, filled bool) error {
	side := state.SideName(w.Dialect, w.Step.Relation)
	if filled {
		if err := w.review.rebuild(ctx, w.Dialect.Name(side)); err != nil {
			return err
		}
	}
	if _, err := w.Replace(ctx, adapters.Replacement{From: side}); err != nil {
		return err
	}
	if err := w.table.dropSide(ctx, side); err != nil {
		return err
	}
	return w.WithWrites(ctx, func() error { return w.commitState(ctx, w.Next, state.LastBatch, 0) })
}
