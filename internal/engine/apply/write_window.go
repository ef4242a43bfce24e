package apply

import (
	"context"
)

// windowWrite is a backfill or a replay. It replaces all stored rows in a window of the
// cursor, whatever the model's strategy, and even if the query has no rows there.
type windowWrite struct{ incremental }

func (w windowWrite) run(ctx context.Context) (int64, error) {
	t, err := w.table.deltaTarget(ctx)
	if err != nil {
		return 0, err
	}
	s, err := spanFinder{w.Writer}.find(ctx, t)
	if err != nil {
		return 0, err
	}
	delta, err := w.stageSpan(ctx, s)
	if err != nil {
		return 0, err
	}
	if delta, err = w.trim(ctx, t, s, delta); err != nil {
		return 0, err
	}
	c, err := w.checkedChange(ctx, s, delta)
	if err != nil {
		return 0, err
	}
	if c.merge, err = w.mergeOf(ctx, t, delta); err != nil {
		return 0, err
	}
	c.merge.Sweep = w.sweptWindow(s).Holds(w.Dialect, w.storedCursor())
	return w.commitLast(ctx, t, c)
}
