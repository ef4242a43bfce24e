package plan

import (
	"context"
	"fmt"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/model"
)

// Window reads --start and --end for a cursor, and widens them to whole periods of a grain.
func (o Options) Window(cursor evolve.Cursor, grain string) (w evolve.Window, err error) {
	w.Cursor = cursor
	if o.Start != "" {
		if w.Start, err = cursor.Parse(o.Start); err != nil {
			return w, fmt.Errorf("--start %w", err)
		}
	}
	if o.End != "" {
		if w.End, err = cursor.Parse(o.End); err != nil {
			return w, fmt.Errorf("--end %w", err)
		}
	}
	if w.Start != nil && w.End != nil && cursor.Compare(w.Start, w.End) >= 0 {
		return w, fmt.Errorf("--end %s is not after --start %s", o.End, o.Start)
	}
	w.Start, w.End = cursor.Grain(grain).Floor(w.Start), cursor.Grain(grain).Ceil(w.End)
	return w, nil
}

// Gap refuses a start that lies so far above the watermark that rows between the
// two would never be loaded.
func Gap(m *model.Model, w evolve.Window, watermark any) error {
	c := w.Cursor
	if w.Start == nil || watermark == nil || c.Compare(w.Start, c.LatestStart(m, watermark)) <= 0 {
		return nil
	}
	return diag.BadWindow.Errorf("--start %s would leave a gap in %s, whose watermark is %s", c.Show(w.Start), m.Name, c.Show(watermark)).
		At(m.Place("cursor")).For(m.Name).WithHint("Start no later than %s, or leave --start out.", c.Show(c.LatestStart(m, watermark)))
}

// checkBackfill checks --start and --end against the model's cursor, and reports whether they suit it.
func (n *node) checkBackfill() (evolve.Window, bool) {
	def, cursor := n.step.Model, n.step.Cursors(n.Dialect)
	if !n.options.ByHand() || !cursor.Valid() {
		return evolve.Window{}, false
	}
	window, err := n.options.Window(cursor, def.CursorGrain)
	if err != nil {
		n.report(diag.BadWindow.Errorf("%s: %v", def.Name, err).At(def.Place("cursor")).
			WithHint("Correct the flag, or select only the models whose cursors it suits."))
		return window, false
	}
	if typed, _ := n.options.Window(cursor, ""); typed.Start != window.Start || typed.End != window.End {
		widened := Options{}
		if window.Start != nil {
			widened.Start = cursor.Show(window.Start)
		}
		if window.End != nil {
			widened.End = cursor.Show(window.End)
		}
		n.report(diag.BadWindow.Noticef("the backfill of %s is widened to whole %ss: %s", def.Name, def.CursorGrain, widened.Flags()).At(def.Place("cursor")))
	}
	if window.Start != nil && n.step.Anew {
		n.report(diag.StartsEmpty.Warnf("%s is first built from --start %s on, and no later build loads the rows before that", def.Name, n.options.Start).
			WithHint("Leave out --start to load them all, or give an earlier one later."))
	}
	return window, true
}

// checkWindow looks at the stored rows that a backfill or a bounded replay will replace.
func (n *node) checkWindow(ctx context.Context, r reading, stored rowdiff.Set) error {
	step, cursor := n.step, n.step.Cursors(n.Dialect)
	window, backfill := n.checkBackfill()
	column, _ := n.Naming.Find(stored.Columns, step.Cursor)
	replay := !step.Replays.Bounded.IsZero() || (step.Owed != nil && step.Owed.Replay && !n.options.ByHand())
	if now := n.cursorOf(column); (!backfill && !replay) || n.validating || !now.Valid() || now.Timed() != cursor.Timed() {
		return nil // the build checks again once the column is converted
	}
	watermark, _, err := cursor.Watermark(n.Dialect, stored.From+" AS t", "t."+n.Naming.Syntax.Quote(column.Name), n.time,
		func(query string) (any, error) { return n.Value(ctx, query) })
	if err != nil {
		return err
	}
	if gap, refused := diag.Of(Gap(step.Model, window, watermark)); refused {
		n.found.Add(gap...)
		return nil
	}
	if window.Cursor = cursor; window.Start == nil {
		window.Start = cursor.Start(step.Model, watermark, step.Replays.Bounded)
	}
	if step.Owed != nil && !backfill {
		window.Start = cursor.Lower(window.Start, cursor.Decode(step.Owed.From))
	}
	return n.warnOfLoss(ctx, r, stored, window)
}
