package apply

import (
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// modelQuery renders the model's query for a window.
type modelQuery struct {
	*Writer
	// last is the query that was last filled in, and rendering how, for finding an error's place in the file.
	last      model.Query
	rendering model.Rendering
	// this is the model's table as the write will leave its columns, unless it has them already.
	this string
}

func (q *modelQuery) readOwnRowsFrom(t *target) {
	if t.from != q.Dialect.Name(t.relation) {
		q.this = t.from
	}
}

var noWindow evolve.Window

func (q *modelQuery) openWindow() evolve.Window {
	return evolve.Window{Cursor: q.Step.Cursors(q.Dialect)}
}

// render fills in the full query's holes for a window. It does not filter the query's output.
func (q *modelQuery) render(window evolve.Window) string { return q.fill(q.Step.Query, window) }

// renderSpan is render with the delta query, unless the write makes or replaces all the rows of its span.
func (q *modelQuery) renderSpan(s span) string {
	if (q.Step.Action != decide.Delta && q.Step.Action != decide.Refill) || s.guarded {
		return q.render(s.Window)
	}
	return q.fill(q.Step.DeltaQuery(), s.Window)
}

func (q *modelQuery) fill(query model.Query, window evolve.Window) string {
	q.last = query
	q.rendering = window.Rendering(q.Dialect, func(in model.Input) string {
		return plan.UnmovedParentSQL(q.Dialect, q.Step.Next.Inputs, in)
	})
	q.rendering.This = q.this
	return query.Render(q.rendering)
}

// whole is the model's query, filtered only by a backfill's window.
func (q *modelQuery) whole() (string, error) {
	if !q.backfills() {
		return q.render(q.openWindow()), nil
	}
	window, err := q.Plan.Options.Window(q.Step.Cursors(q.Dialect), q.Step.CursorGrain)
	window.Undated = true
	return q.inSpan(span{Window: window}), err
}

// inSpan is the query for the rows of a span.
func (q *modelQuery) inSpan(s span) string {
	if q.Step.Cursor == "" || (s.Undated && s.Open()) {
		return q.renderSpan(s)
	}
	if len(q.Step.ReplaceKey) == 0 {
		return "SELECT * FROM " + session.Nested(q.renderSpan(s)) + " AS q WHERE " + s.Holds(q.Dialect, q.cursorOf("q"))
	}
	inside := "SELECT 1 FROM " + session.Nested(q.renderSpan(s)) + " AS k WHERE " + s.Holds(q.Dialect, q.cursorOf("k")) +
		" AND " + q.SameKey("k", "q", q.Pick(q.Step.QueryColumns, q.Step.ReplaceKey...))
	groups := "SELECT * FROM " + session.Nested(q.render(q.openWindow())) + " AS q WHERE EXISTS (" + inside + ")"
	if s.End == nil {
		return groups
	}
	// A group's rows beyond the window wait for their turn, or the watermark would pass other groups' rows.
	ahead := evolve.Window{Cursor: s.Cursor, Start: s.End}
	if s.watermark != nil && s.Cursor.Compare(s.watermark, s.End) >= 0 {
		ahead.Start, ahead.Above = s.watermark, true
	}
	return groups + " AND " + session.NotTrue(ahead.Holds(q.Dialect, q.cursorOf("q")))
}

// cursorOf is the cursor of the query's rows under an alias, in a type that the bounds suit.
func (q *modelQuery) cursorOf(alias string) string { return q.asCursor(alias, q.Step.Cursor) }

func (q *modelQuery) asCursor(alias, name string) string {
	c := q.casts.conversions(q.Pick(q.Step.QueryColumns, name))[0]
	expr := alias + "." + q.Quote(c.name)
	if q.Dialect.ParseType(c.types[0]).Kind == schema.Integer && !q.cursorNamed(name).Timed() {
		return expr // a cast would hide the column from an index
	}
	return q.casts.convert(expr, c.types)
}

// cursorNamed gives the arithmetic for a stored column.
func (q *modelQuery) cursorNamed(name string) evolve.Cursor {
	column, _ := q.Next.Columns.Named(q.Naming, name)
	return evolve.Cursor{Type: q.Dialect.ParseType(column.Type)}
}
