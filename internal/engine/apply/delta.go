package apply

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// writeDelta gives an incremental model its delta.
func (w *writer) writeDelta(ctx context.Context) (int64, error) {
	t, err := w.deltaTarget(ctx)
	if err != nil {
		return 0, err
	}
	s, err := w.findSpan(ctx, t)
	if err != nil {
		return 0, err
	}
	c, err := w.stageDelta(ctx, t, s)
	if err != nil {
		return 0, err
	}
	return c.rows, w.commit(ctx, t, c, func() error { return w.commitState(ctx, w.next, state.LastBatch, c.rows) })
}

// stageDelta stages the rows of a span, and works out how the strategy writes them.
func (w *writer) stageDelta(ctx context.Context, t *target, s span) (c change, err error) {
	m := w.m
	w.noteRecomputed(s)
	stage, err := w.stageTyped(ctx, w.inWindow(s), m.QueryColumns)
	// A batch with no rows is left alone, like a window that is not replaced whole.
	if err != nil || (stage.rows == 0 && (!s.whole || w.batched())) {
		return change{delta: stage.name}, err
	}
	if stage, err = w.trim(ctx, t, s, stage); err != nil {
		return c, err
	}
	if err := w.checkKey(ctx, stage.name, "its delta"); err != nil {
		return c, err
	}
	c = change{delta: stage.name, rows: stage.rows, span: s}
	if stage, err = w.withMovedKeys(ctx, t, s, stage); err != nil {
		return c, err
	}

	written := w.written(stage)
	c.merge = adapters.Merge{Target: t.relation, Source: stage.relation, Insert: written}
	if c.merge.Match, err = w.matchKey(ctx, stage, m.MatchKey()); err != nil {
		return c, err
	}
	if len(m.ReplaceKey) > 0 {
		if c.merge.DeleteMatched = true; w.byHand() {
			c.merge.Match += " AND " + w.storedCursor() + " IS NOT NULL"
		}
	} else if c.merge.Match != "" {
		c.merge.Update = w.without(written, m.UniqueKey)
	}
	c.merge.Sweep, err = w.sweep(ctx, stage, s)
	return c, err
}

// trim takes out of a delta the rows that must not be written, because of stored rows that stay.
func (w *writer) trim(ctx context.Context, t *target, s span, delta staged) (staged, error) {
	m := w.m
	keyed := len(m.MatchKey()) > 0 && len(m.ReplaceKey) == 0
	switch {
	case m.Cursor == "":
	case w.appends() && !s.whole:
		return w.withoutStored(ctx, w.rowsOf(t).Where(s.Holds(w.d, w.storedCursor())), delta)
	case keyed && s.limit != nil:
		return w.withoutOutdated(ctx, t, s, delta)
	case len(m.ReplaceKey) > 0 && w.byHand(), len(m.MatchKey()) == 0 && s.Undated && !w.replacesUndated():
		return w.withoutStored(ctx, w.rowsOf(t).Where(w.storedCursor()+" IS NULL"), delta)
	}
	return delta, nil
}

// replacesUndated reports whether a write without a key replaces the stored rows whose cursor is NULL.
func (w *writer) replacesUndated() bool { return !w.byHand() && !w.appends() && !w.m.PartialUndated }

// withoutOutdated leaves out a backfill's rows whose key has a newer row beyond its window.
func (w *writer) withoutOutdated(ctx context.Context, t *target, s span, delta staged) (staged, error) {
	match, err := w.matchKey(ctx, delta, w.m.UniqueKey)
	if err != nil {
		return delta, err
	}
	newer := evolve.Window{Cursor: s.Cursor, Start: s.limit}.Holds(w.d, w.storedCursor())
	return w.restage(ctx, delta, fmt.Sprintf("SELECT * FROM %s AS s WHERE NOT EXISTS (SELECT 1 FROM %s AS t WHERE %s AND %s)", delta.name, t.from, match, newer))
}

// withoutStored leaves out the rows of a delta that are among some stored ones already, twin for twin.
func (w *writer) withoutStored(ctx context.Context, stored rowdiff.Set, delta staged) (staged, error) {
	written := w.pick(delta.columns, w.written(delta)...)
	kept, err := w.restage(ctx, staged{columns: written}, "SELECT "+w.list("t.", schema.Names(written))+" FROM "+stored.From+" AS t")
	if err != nil || kept.rows == 0 {
		return delta, err
	}
	// Only the rows that could have a twin need to be sorted.
	highest, err := w.bound(ctx, "max", kept.name)
	if err != nil {
		return delta, err
	}
	cursor := w.m.Cursors(w.d)
	beyond := w.storedCursor() + " IS NOT NULL"
	if value, err := cursor.Read(highest); err != nil {
		beyond = "1 = 0" // infinity
	} else if value != nil {
		beyond = evolve.Window{Cursor: cursor, Start: value, Above: true}.Holds(w.d, w.storedCursor())
	}
	unpaired, err := w.pairUp(ctx, kept.set(), delta.set().Where(notTrue(beyond)))
	if err == nil && w.appends() {
		unpaired, err = w.pairRecomputed(ctx, unpaired)
	}
	if err != nil {
		return delta, err
	}
	columns := "SELECT " + w.list("t.", schema.Names(written)) + " FROM "
	if w.byHand() && unpaired.stored > 0 {
		// The new rows may be corrections of stored ones, which a backfill must not remove. They wait for the next build.
		return w.restage(ctx, kept, columns+delta.name+" AS t WHERE "+beyond)
	}
	return w.restage(ctx, kept, columns+w.comparer().Fresh(unpaired.Sides).From+" AS t UNION ALL "+columns+delta.name+" AS t WHERE "+beyond)
}

// noteRecomputed remembers up to where an appending model's stored rows have an earlier expression's values.
func (w *writer) noteRecomputed(s span) {
	if len(w.m.Recomputed) > 0 {
		columns := slices.Compact(slices.Sorted(slices.Values(slices.Concat(w.m.Next.Recomputed.Columns, w.m.Recomputed))))
		w.next.Recomputed = state.Recomputed{Columns: columns, Through: s.Cursor.Encode(s.watermark)}
	}
}

// pairRecomputed pairs rows that differ only in columns whose expression has changed since they were stored.
func (w *writer) pairRecomputed(ctx context.Context, rest unpaired) (unpaired, error) {
	recomputed := w.next.Recomputed
	if len(recomputed.Columns) == 0 || !rest.onBothSides() {
		return rest, nil
	}
	cursor := w.m.Cursors(w.d)
	earlier := w.storedCursor() + " IS NULL"
	if through := cursor.Decode(recomputed.Through); through != nil {
		earlier += " OR " + w.storedCursor() + " <= " + cursor.Literal(w.d, through) +
			" OR " + w.storedCursor() + " > " + cursor.Literal(w.d, w.horizon(cursor))
	}
	ignored := w.without(w.next.Columns.NamesOf(recomputed.Columns...), []string{w.m.Cursor})
	return w.pairIgnoring(ctx, rest, ignored, earlier)
}

// horizon is the greatest cursor value that can count as a watermark.
func (w *writer) horizon(cursor evolve.Cursor) any {
	if cursor.Timed() {
		return w.build.Plan.Time
	}
	return int64(1<<63 - 1)
}

// withMovedKeys adds to a batch, as they are, the stored rows whose key a later batch will
// update. The batch would otherwise displace them.
func (w *writer) withMovedKeys(ctx context.Context, t *target, s span, delta staged) (staged, error) {
	m := w.m
	later := evolve.Window{Cursor: s.Cursor, Start: s.End, End: s.limit}
	if !w.batched() || len(m.MatchKey()) == 0 || len(m.ReplaceKey) > 0 || !s.whole || !w.batchesFollow {
		return delta, nil
	}
	match, err := w.matchKey(ctx, delta, m.UniqueKey)
	if err != nil {
		return delta, err
	}
	written := w.pick(delta.columns, w.written(delta)...)
	columns := "SELECT " + w.list("t.", schema.Names(written)) + " FROM "
	gone, err := w.restage(ctx, staged{columns: written}, fmt.Sprintf("%s%s AS t WHERE %s AND NOT EXISTS (SELECT 1 FROM %s AS s WHERE %s)",
		columns, t.from, s.Dated().Holds(w.d, w.storedCursor()), delta.name, match))
	if err != nil || gone.rows == 0 {
		return delta, err
	}
	ahead := nested(w.converted(w.inWindow(span{Window: later}), w.conversions(m.QueryColumns)))
	return w.restage(ctx, gone, fmt.Sprintf("%s%s AS t UNION ALL %[1]s%[3]s AS t WHERE EXISTS (SELECT 1 FROM %s AS s WHERE %s)",
		columns, delta.name, gone.name, ahead, w.sameKey("t", "s", w.pick(written, m.UniqueKey...))))
}

// written names the staged columns that the table has, as the table spells them.
func (w *writer) written(stage staged) []string {
	return schema.Names(w.pick(w.next.Columns.Plain(), schema.Names(stage.columns)...))
}

func (w *writer) without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return w.naming.Has(others, name) })
}

// matchKey is the condition that the stored row t has the key of the staged row s, or "" if there is no key.
func (w *writer) matchKey(ctx context.Context, stage staged, names []string) (string, error) {
	key := w.pick(stage.columns, names...)
	if len(key) == 0 {
		return "", nil
	}
	if w.script != nil {
		return w.sameKey("t", "s", key), nil
	}
	return adapters.KeyMatch(ctx, w.conn, w.d, stage.relation, key)
}

// sweep is the condition for the stored rows t that go whether or not the delta has their key.
func (w *writer) sweep(ctx context.Context, stage staged, s span) (string, error) {
	m := w.m
	swept := s.Window
	swept.Undated = s.Undated && len(m.MatchKey()) == 0 && w.replacesUndated()
	switch {
	case s.whole && !w.batched():
		return swept.Holds(w.d, w.storedCursor()), nil
	case !s.whole && (w.appends() || len(m.MatchKey()) > 0 || m.Cursor == ""):
		return "", nil
	}
	least, err := w.bound(ctx, "min", stage.name)
	switch lowest, _ := s.Cursor.Read(least); {
	case err != nil:
		return "", err
	case s.whole || w.script != nil:
	case least == nil && swept.Undated:
		return w.storedCursor() + " IS NULL", nil
	case least == nil:
		return "", nil
	default:
		// Rows of the window that lie below all new ones are rows that the source has forgotten.
		if at, timed := lowest.(time.Time); timed && w.cursorGainsTime() {
			lowest = at.Truncate(24 * time.Hour)
		}
		if swept.Start = lowest; s.vacated != nil {
			swept.Start = s.Cursor.Lower(lowest, s.vacated)
		}
	}
	return swept.Holds(w.d, w.storedCursor()), nil
}

// bound is the min or max of the cursor among the rows of from, as the warehouse gives it.
func (w *writer) bound(ctx context.Context, function, from string) (any, error) {
	rows, err := w.query(ctx, "SELECT "+function+"("+w.storedCursor()+") FROM "+from+" AS t")
	return rows.First(), err
}
