package apply

import (
	"context"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
)

// span is the part of the query that one write takes.
type span struct {
	evolve.Window
	// guarded marks a backfill or replay, which must not remove rows that the query no longer gives.
	guarded bool
	// watermark is the table's, from before this build wrote to the table.
	watermark any
	// ordinary is where the window would start without a replay.
	ordinary any
	// vacated is the least cursor value from which a parent's rows have gone, or nil.
	vacated any
	// limit is the end of the build's window, of which the span may be one batch.
	limit any
	// owed is the catching up that an interrupted build or a new cursor has left, or nil.
	owed *state.Owed
}

// spanFinder works out an incremental model's window from its watermark, the flags and what its parents corrected.
type spanFinder struct{ *Writer }

func (f spanFinder) find(ctx context.Context, t *target) (s span, err error) {
	step, cursor := f.Step, f.Step.Cursors(f.Dialect)
	s = span{Window: f.query.openWindow(), guarded: step.ReplacesWindow(f.Plan.Options)}
	if step.Cursor == "" {
		return s, nil
	}
	if s.watermark, err = f.watermark(ctx, t, step.Cursor); err != nil {
		return s, err
	}
	s.Undated, s.owed = true, step.Owed
	s.Start = cursor.Start(step.Model, s.watermark, step.Replays.Bounded)
	s.ordinary = cursor.Start(step.Model, s.watermark, model.Extent{})
	if step.NewCursor {
		if s.owed, err = f.owedByPriorCursor(ctx, t, s.ordinary); err != nil {
			return s, err
		}
	}
	if f.backfills() {
		f.Next.Owed = s.owed // a backfill leaves the catching up to the next build
		s.Start, s.End, err = f.backfillBounds(s.Start, s.watermark)
		s.limit = s.End
		return s, err
	}
	if s.owed != nil {
		from, err := f.owedFrom(ctx, s.owed)
		if err != nil {
			return s, err
		}
		s.ordinary = cursor.Lower(s.ordinary, from)
	}
	if s.ordinary, s.vacated, err = f.corrections.reachBack(ctx, t, step.Cursor, s.watermark, s.ordinary); err != nil {
		return s, err
	}
	s.Start = cursor.Grain(step.CursorGrain).Floor(cursor.Lower(s.Start, s.ordinary))
	return s, nil
}

// owedByPriorCursor notes from where the model's previous cursor would have gone on loading.
func (f spanFinder) owedByPriorCursor(ctx context.Context, t *target, start any) (*state.Owed, error) {
	name := f.Step.PriorCursor
	if name == "" {
		return &state.Owed{}, nil
	}
	watermark, err := f.watermark(ctx, t, name)
	if err != nil || watermark == nil {
		return &state.Owed{}, err
	}
	prior, from := f.query.cursorNamed(name), watermark
	if prior.Measures(f.Step.Lookback) {
		from = prior.Back(watermark, f.Step.Lookback)
	}
	from, _, err = f.corrections.reachBack(ctx, t, name, watermark, from)
	column, _ := f.Next.Columns.Named(f.Naming, name)
	owed := &state.Owed{From: f.Step.Cursors(f.Dialect).Encode(start), Prior: column.ID(), PriorFrom: prior.Encode(from)}
	return owed, err
}

// owedFrom is the least cursor value of the rows that are owed, or nil for all rows.
func (f spanFinder) owedFrom(ctx context.Context, owed *state.Owed) (any, error) {
	cursor := f.Step.Cursors(f.Dialect)
	from := cursor.Decode(owed.From)
	if owed.Prior == "" {
		return from, nil
	}
	column, _ := f.Next.Columns.ByID(owed.Prior)
	if len(f.Pick(f.Step.QueryColumns, column.Name)) == 0 || !f.query.cursorNamed(column.Name).Valid() {
		return nil, nil
	}
	prior := evolve.Window{Cursor: f.query.cursorNamed(column.Name), Undated: true}
	prior.Start = prior.Cursor.Decode(owed.PriorFrom)
	whole := session.Nested(f.query.render(f.query.openWindow()))
	rows, err := f.Query(ctx, "SELECT min("+f.query.cursorOf("q")+") FROM "+whole+" AS q WHERE "+
		prior.Holds(f.Dialect, f.query.asCursor("q", column.Name)))
	if rows.First() != nil {
		from = cursor.Lower(from, cursor.Decode(cursor.Encode(rows.First())))
	}
	return from, err
}

// watermark is the greatest stored value of a cursor column, leaving out times in the future.
func (f spanFinder) watermark(ctx context.Context, t *target, name string) (any, error) {
	cursor := f.query.cursorNamed(name)
	watermark, future, err := cursor.Watermark(f.Dialect, t.from+" AS t", "t."+f.Quote(name), f.Plan.Time,
		func(query string) (any, error) {
			rows, err := f.Conn.Query(ctx, query)
			return rows.First(), err
		})
	if future != nil {
		f.warn(diag.OddCursor.Warnf("%s.%s holds a time in the future, which does not count towards the watermark",
			f.Step.Name, name).
			At(f.Step.Place("cursor")).WithRows(name + "=" + cursor.Show(future)).
			WithHint("If it is a mistake, correct that row in the table and in its source."))
	}
	return watermark, err
}

// backfillBounds reads --start and --end. With only --end, the window starts where it ordinarily would.
func (f spanFinder) backfillBounds(ordinary, watermark any) (start, end any, err error) {
	cursor := f.Step.Cursors(f.Dialect)
	window, err := f.Plan.Options.Window(cursor, f.Step.CursorGrain)
	if err != nil {
		return nil, nil, diag.BadWindow.Errorf("%s: %v", f.Step.Name, err)
	}
	if window.Start != nil {
		return window.Start, window.End, decide.CheckNoGap(f.Step.Model, window, watermark)
	}
	if ordinary != nil && cursor.Compare(ordinary, window.End) >= 0 {
		f.warn(diag.BadWindow.Warnf("the window of %s starts at or after --end %s, which leaves nothing to load",
			f.Step.Name, f.Plan.Options.End).
			WithRows("the window starts at " + cursor.Show(ordinary)).
			WithHint("Give --start too, to replace earlier rows."))
	}
	return ordinary, window.End, nil
}
