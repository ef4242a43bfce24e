package plan

import (
	"context"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
)

// checkBackfill checks --start and --end against the model's cursor, and reports whether they suit it.
func (n *node) checkBackfill() (evolve.Window, bool) {
	def, cursor := n.step.Model, n.step.Cursors(n.Dialect)
	if !n.options.Backfill() || !cursor.Valid() {
		return evolve.Window{}, false
	}
	window, err := n.options.Window(cursor, def.CursorGrain)
	if err != nil {
		n.report(diag.BadWindow.Errorf("%s: %v", def.Name, err).At(def.Place("cursor")).
			WithHint("Correct the flag, or select only the models whose cursors it suits."))
		return window, false
	}
	if typed, _ := n.options.Window(cursor, ""); typed.Start != window.Start || typed.End != window.End {
		widened := decide.Options{}
		if window.Start != nil {
			widened.Start = cursor.Show(window.Start)
		}
		if window.End != nil {
			widened.End = cursor.Show(window.End)
		}
		n.report(diag.BadWindow.Noticef("the backfill of %s is widened to whole %ss: %s", def.Name, def.CursorGrain, widened.Flags()).At(def.Place("cursor")))
	}
	if window.Start != nil && n.step.FromScratch {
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
	replay := !step.Replays.Bounded.IsZero() || (step.Owed != nil && step.Owed.Replay && !n.options.Backfill())
	if now := n.cursorOf(column); (!backfill && !replay) || n.validating || !now.Valid() || now.Timed() != cursor.Timed() {
		return nil // the build checks again once the column is converted
	}
	watermark, _, err := cursor.Watermark(n.Dialect, stored.From+" AS t", "t."+n.Naming.Syntax.Quote(column.Name), n.time,
		func(query string) (any, error) { return n.Value(ctx, query) })
	if err != nil {
		return err
	}
	if gap, refused := diag.Of(decide.CheckNoGap(step.Model, window, watermark)); refused {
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
