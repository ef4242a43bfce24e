package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// incremental is what a delta, a window and a microbatch share: staging a span's rows, and
// working out the merge that the model's strategy asks for.
type incremental struct{ *Writer }

// appends reports whether the delta is only added to the stored rows.
func (w incremental) appends() bool { return w.Step.Strategy == model.Append && !w.cursorGainsTime() }

// cursorGainsTime reports whether the cursor has been a date until this build. The stored
// rows of the last day then lie at midnight, below the same rows in the query.
func (w incremental) cursorGainsTime() bool {
	return slices.ContainsFunc(w.Step.Changes, func(c evolve.Change) bool {
		retyped := c.Kind == evolve.Widen || c.Kind == evolve.Convert
		return retyped && w.Naming.Same(c.Column, w.Step.Cursor) && w.Dialect.ParseType(c.From).Kind == schema.Date
	})
}

// replacesUndated reports whether a write without a key replaces the stored rows whose cursor is NULL.
func (w incremental) replacesUndated() bool {
	return !w.backfills() && !w.appends() && !w.Step.PartialUndated
}

// stageSpan stages the query's rows in a span.
func (w incremental) stageSpan(ctx context.Context, s span) (session.Staged, error) {
	w.noteRecomputed(s)
	return w.casts.stage(ctx, w.query.inSpan(s), w.Step.QueryColumns)
}

// checkedChange starts the change that writes a delta, if no key repeats in the delta.
func (w incremental) checkedChange(ctx context.Context, s span, delta session.Staged) (change, error) {
	return change{delta: delta.Name, rows: delta.Rows, span: s}, w.checks.uniqueKey(ctx, delta.Name, "its delta")
}

// mergeOf inserts a delta's rows, and updates or replaces the stored rows that have their key.
func (w incremental) mergeOf(ctx context.Context, t *target, delta session.Staged) (merge adapters.Merge, err error) {
	merge = adapters.Merge{Target: t.relation, Source: delta.Relation, Insert: w.written(delta)}
	if merge.Match, err = w.matchKey(ctx, delta, w.Step.MatchKey()); err != nil {
		return merge, err
	}
	if len(w.Step.ReplaceKey) > 0 {
		if merge.DeleteMatched = true; w.backfills() {
			merge.Match += " AND " + w.storedCursor() + " IS NOT NULL"
		}
	} else if merge.Match != "" {
		merge.Update = w.Without(merge.Insert, w.Step.UniqueKey)
	}
	return merge, nil
}

// sweptWindow is where a write that replaces a span removes stored rows, whether or not the delta has their key.
func (w incremental) sweptWindow(s span) evolve.Window {
	swept := s.Window
	swept.Undated = s.Undated && len(w.Step.MatchKey()) == 0 && w.replacesUndated()
	return swept
}

// boundQuery selects the min or max of the cursor among the rows of from.
func (w incremental) boundQuery(function, from string) string {
	return "SELECT " + function + "(" + w.storedCursor() + ") FROM " + from + " AS t"
}

// trim takes out of a delta the rows that must not be written, because of stored rows that stay.
func (w incremental) trim(ctx context.Context, t *target, s span, delta session.Staged) (session.Staged, error) {
	step := w.Step
	keyed := len(step.MatchKey()) > 0 && len(step.ReplaceKey) == 0
	switch {
	case step.Cursor == "":
	case keyed && s.limit != nil:
		return w.withoutOutdated(ctx, t, s, delta)
	case len(step.ReplaceKey) > 0 && w.backfills(), len(step.MatchKey()) == 0 && s.Undated && !w.replacesUndated():
		return w.withoutStored(ctx, w.rowsOf(t).Where(w.storedCursor()+" IS NULL"), delta)
	}
	return delta, nil
}

// withoutOutdated leaves out a backfill's rows whose key has a newer row beyond the window.
func (w incremental) withoutOutdated(ctx context.Context, t *target, s span, delta session.Staged) (session.Staged, error) {
	match, err := w.matchKey(ctx, delta, w.Step.UniqueKey)
	if err != nil {
		return delta, err
	}
	newer := evolve.Window{Cursor: s.Cursor, Start: s.limit}.Holds(w.Dialect, w.storedCursor())
	return w.Restage(ctx, delta, fmt.Sprintf(
		"SELECT * FROM %s AS s WHERE NOT EXISTS (SELECT 1 FROM %s AS t WHERE %s AND %s)", delta.Name, t.from, match, newer))
}

// withoutStored leaves out the rows of a delta that are stored already. Each stored row cancels one duplicate.
func (w incremental) withoutStored(ctx context.Context, stored rowdiff.Set, delta session.Staged) (session.Staged, error) {
	written := w.Pick(delta.Columns, w.written(delta)...)
	kept, err := w.Restage(ctx, session.Staged{Columns: written},
		"SELECT "+w.List("t.", schema.Names(written))+" FROM "+stored.From+" AS t")
	if err != nil || kept.Rows == 0 {
		return delta, err
	}
	// Only the rows that could have a duplicate need to be sorted.
	highest, err := w.Query(ctx, w.boundQuery("max", kept.Name))
	if err != nil {
		return delta, err
	}
	cursor := w.Step.Cursors(w.Dialect)
	beyond := w.storedCursor() + " IS NOT NULL"
	if value, err := cursor.Read(highest.First()); err != nil {
		beyond = "1 = 0" // infinity
	} else if value != nil {
		beyond = evolve.Window{Cursor: cursor, Start: value, Above: true}.Holds(w.Dialect, w.storedCursor())
	}
	unpaired, err := w.pairs.pairUp(ctx, kept.Set(), delta.Set().Where(session.NotTrue(beyond)))
	if err == nil && w.appends() {
		unpaired, err = w.pairRecomputed(ctx, unpaired)
	}
	if err != nil {
		return delta, err
	}
	columns := "SELECT " + w.List("t.", schema.Names(written)) + " FROM "
	if w.backfills() && unpaired.stored > 0 {
		// The new rows may be corrections of stored rows, which a backfill must not remove.
		// The new rows wait for the next build.
		return w.Restage(ctx, kept, columns+delta.Name+" AS t WHERE "+beyond)
	}
	added := w.Comparer().Fresh(unpaired.Sides)
	return w.Restage(ctx, kept, columns+added.From+" AS t UNION ALL "+columns+delta.Name+" AS t WHERE "+beyond)
}

// noteRecomputed remembers up to where an appending model's stored rows have an earlier expression's values.
func (w incremental) noteRecomputed(s span) {
	if len(w.Step.Recomputed) > 0 {
		all := slices.Concat(w.Step.Next.Recomputed.Columns, w.Step.Recomputed)
		columns := slices.Compact(slices.Sorted(slices.Values(all)))
		w.Next.Recomputed = state.Recomputed{Columns: columns, Through: s.Cursor.Encode(s.watermark)}
	}
}

// pairRecomputed pairs rows that differ only in columns whose expression has changed since they were stored.
func (w incremental) pairRecomputed(ctx context.Context, rest unpaired) (unpaired, error) {
	recomputed := w.Next.Recomputed
	if len(recomputed.Columns) == 0 || !rest.onBothSides() {
		return rest, nil
	}
	cursor := w.Step.Cursors(w.Dialect)
	earlier := w.storedCursor() + " IS NULL"
	if through := cursor.Decode(recomputed.Through); through != nil {
		earlier += " OR " + w.storedCursor() + " <= " + cursor.Literal(w.Dialect, through) +
			" OR " + w.storedCursor() + " > " + cursor.Literal(w.Dialect, w.horizon(cursor))
	}
	ignored := w.Without(w.Next.Columns.NamesOf(recomputed.Columns...), []string{w.Step.Cursor})
	return w.pairs.pairIgnoring(ctx, rest, ignored, earlier)
}

// horizon is the greatest cursor value that can count as a watermark.
func (w incremental) horizon(cursor evolve.Cursor) any {
	if cursor.Timed() {
		return w.Plan.Time
	}
	return int64(1<<63 - 1)
}
