package apply

import (
	"context"
	"time"

	"github.com/moult/moult/internal/engine/session"
)

// deltaWrite gives an incremental model the rows from its watermark on: it merges them by
// key, appends them, or puts them in place of the stored rows of their cursor range.
type deltaWrite struct{ incremental }

func (w deltaWrite) run(ctx context.Context) (int64, error) {
	t, err := w.table.deltaTarget(ctx)
	if err != nil {
		return 0, err
	}
	s, err := spanFinder{w.Writer}.find(ctx, t)
	if err != nil {
		return 0, err
	}
	w.query.readOwnRowsFrom(t)
	c, err := w.stageChange(ctx, t, s)
	if err != nil {
		return 0, err
	}
	return w.commitLast(ctx, t, c)
}

func (w deltaWrite) stageChange(ctx context.Context, t *target, s span) (c change, err error) {
	delta, err := w.stageSpan(ctx, s)
	if err != nil || delta.Rows == 0 {
		return change{delta: delta.Name}, err
	}
	if w.Step.Conventions.LooseKeys {
		return looseKey{w.Writer}.change(ctx, t, delta)
	}
	if w.appends() && w.Step.Cursor != "" {
		delta, err = w.withoutStored(ctx, w.rowsOf(t).Where(s.Holds(w.Dialect, w.storedCursor())), delta)
	} else {
		delta, err = w.trim(ctx, t, s, delta)
	}
	if err != nil {
		return c, err
	}
	if c, err = w.checkedChange(ctx, s, delta); err != nil {
		return c, err
	}
	if c.merge, err = w.mergeOf(ctx, t, delta); err != nil {
		return c, err
	}
	if w.Step.Cursor != "" && len(w.Step.MatchKey()) == 0 && !w.appends() {
		c.merge.Sweep, err = w.sweep(ctx, s, delta)
	}
	return c, err
}

// sweep is the condition for the stored rows t that a delta without a key replaces: those from its lowest
// cursor on. The window's rows below that are rows that the source has forgotten, and stay.
func (w deltaWrite) sweep(ctx context.Context, s span, delta session.Staged) (string, error) {
	swept := w.sweptWindow(s)
	least, err := w.probe.lowestCursor(ctx, w.boundQuery("min", delta.Name), s)
	switch {
	case err != nil:
		return "", err
	case least == nil && swept.Undated:
		return w.storedCursor() + " IS NULL", nil
	case least == nil:
		return "", nil
	}
	lowest, _ := s.Cursor.Read(least) // nil, for no bound, if it is out of range
	if at, timed := lowest.(time.Time); timed && w.cursorGainsTime() {
		lowest = at.Truncate(24 * time.Hour)
	}
	if swept.Start = lowest; s.vacated != nil {
		swept.Start = s.Cursor.Lower(lowest, s.vacated)
	}
	return swept.Holds(w.Dialect, w.storedCursor()), nil
}
