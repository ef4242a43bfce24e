package apply

import (
	"context"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// span is the part of the query that one write takes.
type span struct {
	evolve.Window
	// whole means that the window is replaced as a whole, whatever the strategy.
	whole bool
	// guarded marks a backfill or replay, which must not remove rows that the query no longer gives.
	guarded bool
	// watermark is the table's before this build wrote to it.
	watermark any
	// ordinary is where the window would start without a replay.
	ordinary any
	// vacated is the least cursor value from which a parent's rows have gone, or nil.
	vacated any
	// limit is the end of the build's window, of which this may be one batch.
	limit any
}

var noWindow evolve.Window

func (w *writer) openWindow() evolve.Window { return evolve.Window{Cursor: w.m.Cursors(w.d)} }

func (w *writer) byHand() bool { return w.options.Backfill() && w.m.Cursor != "" }

func (w *writer) replays() bool { return !w.m.Replays.Bounded.IsZero() && w.m.Cursor != "" }

func (w *writer) batched() bool { return !w.m.BatchSize.IsZero() }

// appends reports whether the delta is only added to the stored rows.
func (w *writer) appends() bool { return w.m.Strategy == model.Append && !w.cursorGainsTime() }

// cursorGainsTime reports whether the cursor has been a date until this build. The
// stored rows of its last day then lie at midnight, below the same rows in the query.
func (w *writer) cursorGainsTime() bool {
	return slices.ContainsFunc(w.m.Changes, func(c evolve.Change) bool {
		retyped := c.Kind == evolve.Widen || c.Kind == evolve.Convert
		return retyped && w.naming.Same(c.Column, w.m.Cursor) && w.d.ParseType(c.From).Kind == schema.Date
	})
}

// render fills in the model's query for a window, which it does not apply to the output.
func (w *writer) render(window evolve.Window) string {
	w.rendering = window.Rendering(w.d, func(in model.Input) string { return plan.UnmovedParentSQL(w.d, w.m.Next.Inputs, in) })
	return w.m.Query.Render(w.rendering)
}

// cursorOf is the cursor of the query's rows under an alias, in a type that the bounds suit.
func (w *writer) cursorOf(alias string) string { return w.asCursor(alias, w.m.Cursor) }

func (w *writer) asCursor(alias, name string) string {
	c := w.conversions(w.pick(w.m.QueryColumns, name))[0]
	expr := alias + "." + w.quote(c.name)
	if w.d.ParseType(c.types[0]).Kind == schema.Integer && !w.cursorNamed(name).Timed() {
		return expr // a cast would hide it from an index
	}
	return w.convert(expr, c.types)
}

// cursorNamed gives the arithmetic for a stored column.
func (w *writer) cursorNamed(name string) evolve.Cursor {
	column, _ := w.next.Columns.Named(w.naming, name)
	return evolve.Cursor{Type: w.d.ParseType(column.Type)}
}

// storedCursor is the cursor of the stored row t.
func (w *writer) storedCursor() string { return "t." + w.quote(w.m.Cursor) }

// inWindow is the query for the delta of a span.
func (w *writer) inWindow(s span) string {
	if w.m.Cursor == "" || (s.Undated && s.Open()) {
		return w.render(s.Window)
	}
	if len(w.m.ReplaceKey) == 0 {
		return "SELECT * FROM " + nested(w.render(s.Window)) + " AS q WHERE " + s.Holds(w.d, w.cursorOf("q"))
	}
	inside := "SELECT 1 FROM " + nested(w.render(s.Window)) + " AS k WHERE " + s.Holds(w.d, w.cursorOf("k")) +
		" AND " + w.sameKey("k", "q", w.pick(w.m.QueryColumns, w.m.ReplaceKey...))
	groups := "SELECT * FROM " + nested(w.render(w.openWindow())) + " AS q WHERE EXISTS (" + inside + ")"
	if s.End == nil {
		return groups
	}
	// A group's rows beyond the window wait for their turn, or the watermark would pass other groups' rows.
	ahead := evolve.Window{Cursor: s.Cursor, Start: s.End}
	if s.watermark != nil && s.Cursor.Compare(s.watermark, s.End) >= 0 {
		ahead.Start, ahead.Above = s.watermark, true
	}
	return groups + " AND " + notTrue(ahead.Holds(w.d, w.cursorOf("q")))
}

// findSpan reads the watermark and works out the window.
func (w *writer) findSpan(ctx context.Context, t *target) (s span, err error) {
	m, cursor := w.m, w.m.Cursors(w.d)
	s = span{Window: w.openWindow(), guarded: w.byHand() || w.replays() || (m.Owed != nil && m.Owed.Replay)}
	if s.whole = s.guarded || w.batched(); m.Cursor == "" {
		return s, nil
	}
	if s.watermark, err = w.watermark(ctx, t, m.Cursor); err != nil {
		return s, err
	}
	s.Undated = true
	s.Start, s.ordinary = cursor.Start(m.Model, s.watermark, m.Replays.Bounded), cursor.Start(m.Model, s.watermark, model.Extent{})
	owed := m.Owed
	if m.NewCursor {
		if owed, err = w.owedByPriorCursor(ctx, t, s.ordinary); err != nil {
			return s, err
		}
	}
	if w.byHand() {
		w.next.Owed = owed
		s.Start, s.End, err = w.backfillBounds(s.Start, s.watermark)
		s.limit = s.End
		return s, err
	}
	if w.owed = owed; owed != nil {
		from, err := w.owedFrom(ctx, owed)
		if err != nil {
			return s, err
		}
		s.ordinary = cursor.Lower(s.ordinary, from)
	}
	if s.ordinary, s.vacated, err = w.reachBack(ctx, t, m.Cursor, s.watermark, s.ordinary); err != nil {
		return s, err
	}
	s.Start = cursor.Grain(m.CursorGrain).Floor(cursor.Lower(s.Start, s.ordinary))
	return s, nil
}

// owedByPriorCursor notes where the model's cursor until now would have gone on. A backfill leaves that to a later build.
func (w *writer) owedByPriorCursor(ctx context.Context, t *target, start any) (*state.Owed, error) {
	name := w.m.PriorCursor
	if name == "" {
		return &state.Owed{}, nil
	}
	watermark, err := w.watermark(ctx, t, name)
	if err != nil || watermark == nil {
		return &state.Owed{}, err
	}
	prior, from := w.cursorNamed(name), watermark
	if prior.Measures(w.m.Lookback) {
		from = prior.Back(watermark, w.m.Lookback)
	}
	from, _, err = w.reachBack(ctx, t, name, watermark, from)
	column, _ := w.next.Columns.Named(w.naming, name)
	return &state.Owed{From: w.m.Cursors(w.d).Encode(start), Prior: column.ID(), PriorFrom: prior.Encode(from)}, err
}

// owedFrom is the least cursor value of the rows that are owed, or nil for all rows.
func (w *writer) owedFrom(ctx context.Context, owed *state.Owed) (any, error) {
	cursor := w.m.Cursors(w.d)
	from := cursor.Decode(owed.From)
	if owed.Prior == "" {
		return from, nil
	}
	column, _ := w.next.Columns.ByID(owed.Prior)
	if len(w.pick(w.m.QueryColumns, column.Name)) == 0 || !w.cursorNamed(column.Name).Valid() {
		return nil, nil
	}
	prior := evolve.Window{Cursor: w.cursorNamed(column.Name), Undated: true}
	prior.Start = prior.Cursor.Decode(owed.PriorFrom)
	rows, err := w.query(ctx, "SELECT min("+w.cursorOf("q")+") FROM "+nested(w.render(w.openWindow()))+" AS q WHERE "+
		prior.Holds(w.d, w.asCursor("q", column.Name)))
	if rows.First() != nil {
		from = cursor.Lower(from, cursor.Decode(cursor.Encode(rows.First())))
	}
	return from, err
}

func (w *writer) watermark(ctx context.Context, t *target, name string) (any, error) {
	cursor := w.cursorNamed(name)
	watermark, future, err := cursor.Watermark(w.d, t.from+" AS t", "t."+w.quote(name), w.build.Plan.Time,
		func(query string) (any, error) {
			rows, err := w.conn.Query(ctx, query)
			return rows.First(), err
		})
	if future != nil {
		w.warn(diag.OddCursor.Warnf("%s.%s holds a time in the future, which does not count towards the watermark", w.m.Name, name).
			At(w.m.Place("cursor")).WithRows(name + "=" + cursor.Show(future)).WithHint("If it is a mistake, correct that row in the table and in its source."))
	}
	return watermark, err
}

// backfillBounds starts where the window ordinarily would if only --end is given.
func (w *writer) backfillBounds(ordinary, watermark any) (start, end any, err error) {
	cursor := w.m.Cursors(w.d)
	window, err := w.options.Window(cursor, w.m.CursorGrain)
	if err != nil {
		return nil, nil, diag.BadWindow.Errorf("%s: %v", w.m.Name, err)
	}
	if window.Start != nil {
		return window.Start, window.End, decide.CheckNoGap(w.m.Model, window, watermark)
	}
	if ordinary != nil && cursor.Compare(ordinary, window.End) >= 0 {
		w.warn(diag.BadWindow.Warnf("the window of %s starts at %s, so --end %s leaves nothing to load", w.m.Name, cursor.Show(ordinary), w.options.End).
			WithHint("Give --start too, to replace earlier rows."))
	}
	return ordinary, window.End, nil
}
