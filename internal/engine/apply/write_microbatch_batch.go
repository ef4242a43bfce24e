package apply

import (
	"context"
	"fmt"

	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// writeBatch commits one batch with its receipt.
func (w *microbatchWrite) writeBatch(ctx context.Context, t *target, s span, batch int64, last bool) (int64, error) {
	var c change
	err := w.WithDDL(ctx, func() (err error) {
		if c, err = w.stageBatch(ctx, t, s, last); err != nil {
			return err
		}
		return w.commit(ctx, t, c, func() error { return w.finishBatch(ctx, t, s, batch, c.rows, last) })
	})
	if err == nil {
		w.displacedSoFar = w.displaced.counted
	}
	return c.rows, err
}

// stageBatch replaces the batch's stored rows, unless the query has no rows there.
func (w *microbatchWrite) stageBatch(ctx context.Context, t *target, s span, last bool) (c change, err error) {
	delta, err := w.stageSpan(ctx, s)
	if err != nil || delta.Rows == 0 {
		return change{delta: delta.Name}, err
	}
	if delta, err = w.trim(ctx, t, s, delta); err != nil {
		return c, err
	}
	if c, err = w.checkedChange(ctx, s, delta); err != nil {
		return c, err
	}
	if !last {
		if delta, err = w.withMovedKeys(ctx, t, s, delta); err != nil {
			return c, err
		}
	}
	c.merge, err = w.mergeOf(ctx, t, delta)
	c.merge.Sweep = w.sweptWindow(s).Holds(w.Dialect, w.storedCursor())
	return c, err
}

// withMovedKeys adds to a batch, unchanged, the stored rows whose key a later batch will
// update. The batch would otherwise displace those rows.
func (w *microbatchWrite) withMovedKeys(
	ctx context.Context, t *target, s span, delta session.Staged,
) (session.Staged, error) {
	step := w.Step
	later := evolve.Window{Cursor: s.Cursor, Start: s.End, End: s.limit}
	if len(step.MatchKey()) == 0 || len(step.ReplaceKey) > 0 {
		return delta, nil
	}
	match, err := w.matchKey(ctx, delta, step.UniqueKey)
	if err != nil {
		return delta, err
	}
	written := w.Pick(delta.Columns, w.written(delta)...)
	columns := "SELECT " + w.List("t.", schema.Names(written)) + " FROM "
	gone, err := w.Restage(ctx, session.Staged{Columns: written}, fmt.Sprintf(
		"%s%s AS t WHERE %s AND NOT EXISTS (SELECT 1 FROM %s AS s WHERE %s)",
		columns, t.from, s.Dated().Holds(w.Dialect, w.storedCursor()), delta.Name, match))
	if err != nil || gone.Rows == 0 {
		return delta, err
	}
	ahead := session.Nested(w.casts.converted(w.query.inSpan(span{Window: later}), w.casts.conversions(step.QueryColumns)))
	return w.Restage(ctx, gone, fmt.Sprintf(
		"%s%s AS t UNION ALL %[1]s%[3]s AS t WHERE EXISTS (SELECT 1 FROM %s AS s WHERE %s)",
		columns, delta.Name, gone.Name, ahead, w.SameKey("t", "s", w.Pick(written, step.UniqueKey...))))
}

// finishBatch leaves the batch's receipt, and the model's state unless the batch went to a side table.
func (w *microbatchWrite) finishBatch(ctx context.Context, t *target, s span, batch, rows int64, last bool) error {
	meanwhile := w.Next
	meanwhile.Owed = w.owed
	switch {
	case t.relation != w.Step.Relation && s.Start == s.End:
		return nil // an empty window is no batch
	case t.relation != w.Step.Relation:
		return w.Store.Receipt(ctx, w.Step.Name, w.Step.Relation, batch, rows)
	case last:
		return w.commitState(ctx, w.Next, state.LastBatch, rows)
	case w.Step.ReplaysWindow():
		return w.commitState(ctx, meanwhile.Unfinished(w.Built()), batch, rows)
	}
	return w.commitState(ctx, meanwhile, batch, rows)
}
