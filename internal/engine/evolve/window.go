package evolve

import (
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/model"
)

// Window is a stretch of a cursor. Start is included and End excluded; nil is open.
type Window struct {
	Cursor     Cursor
	Start, End any
	// Above leaves Start itself out.
	Above bool
	// Undated takes in the rows whose cursor is NULL.
	Undated bool
}

// Open reports whether the window has no bound at all.
func (w Window) Open() bool { return w.Start == nil && w.End == nil }

// Dated is the window without the rows whose cursor is NULL.
func (w Window) Dated() Window {
	w.Undated = false
	return w
}

// Holds is the condition that expr lies in the window.
func (w Window) Holds(d adapters.Expressions, expr string) string {
	if w.Undated {
		return "(" + w.Dated().Holds(d, expr) + " OR " + expr + " IS NULL)"
	}
	var conditions []string
	if w.Start != nil {
		operator := " >= "
		if w.Above {
			operator = " > "
		}
		conditions = append(conditions, expr+operator+w.Cursor.Literal(d, w.Start))
	}
	if w.End != nil {
		conditions = append(conditions, expr+" < "+w.Cursor.Literal(d, w.End))
	}
	if conditions == nil {
		return expr + " IS NOT NULL"
	}
	return strings.Join(conditions, " AND ")
}

// Batch is the dated part of the window that lies in a batch.
func (w Window) Batch(n int64, batches Periods) Window {
	c := w.Cursor
	batch := Window{Cursor: c, Start: batches.Start(n), End: batches.Start(n + 1)}
	if w.Start != nil && c.Compare(w.Start, batch.Start) > 0 {
		batch.Start = w.Start
	}
	if w.End != nil && c.Compare(w.End, batch.End) < 0 {
		batch.End = w.End
	}
	return batch
}

// Rendering gives a query the window's bounds, and reads each input from what
// replace gives for it, if anything, filtered if it is in cursor_inputs. An open
// bound is a value beyond any real one, so that comparisons with it hold.
func (w Window) Rendering(d adapters.Expressions, replace func(model.Input) string) model.Rendering {
	r := model.Rendering{Input: func(in model.Input) string {
		query := replace(in)
		if in.Cursor == "" || w.Open() {
			return query
		}
		from := in.SQL
		if query != "" {
			from = "(" + query + ")"
		}
		return "SELECT * FROM " + from + " AS i WHERE " + w.Holds(d, "i."+d.Syntax().Quote(in.Cursor))
	}}
	if !w.Cursor.Valid() {
		return r
	}
	var start, end any = int64(-1 << 62), int64(1 << 62)
	if w.Cursor.Timed() {
		start, end = time.Date(1000, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	if w.Start != nil {
		start = w.Start
	}
	if w.End != nil {
		end = w.End
	}
	r.CursorStart, r.CursorEnd = w.Cursor.Literal(d, start), w.Cursor.Literal(d, end)
	return r
}

// infinity is how a time after all others comes from a warehouse that has one.
const infinity = "infinity"

// Watermark finds the greatest cursor value in a table, through ask. A time after
// now is returned as future, and does not count: one wrong date would otherwise
// hold back every later row.
func (c Cursor) Watermark(d adapters.Expressions, from, column string, now time.Time,
	ask func(query string) (any, error),
) (watermark, future any, err error) {
	greatest := "SELECT max(" + column + ") FROM " + from
	value, err := ask(greatest)
	if at, timed := value.(time.Time); (timed && at.After(now)) || value == infinity {
		future = value
		value, err = ask(greatest + " WHERE " + column + " <= " +
			c.Literal(d, c.Back(now.Truncate(time.Microsecond), model.Extent{})))
	}
	if err != nil {
		return nil, nil, err
	}
	watermark, err = c.Read(value)
	return watermark, future, err
}
