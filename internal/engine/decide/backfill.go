package decide

import (
	"fmt"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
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

// CheckNoGap refuses a start that lies so far above the watermark that rows between the
// two would never be loaded.
func CheckNoGap(m *model.Model, w evolve.Window, watermark any) error {
	c := w.Cursor
	if w.Start == nil || watermark == nil || c.Compare(w.Start, c.LatestStart(m, watermark)) <= 0 {
		return nil
	}
	return diag.BadWindow.Errorf("--start %s would leave a gap in %s, as it lies after the watermark", c.Show(w.Start),
		m.Name).
		At(m.Place("cursor")).For(m.Name).WithHint("Start earlier, or leave --start out.").
		WithRows(fmt.Sprintf("the watermark is %s; the latest --start is %s",
			c.Show(watermark), c.Show(c.LatestStart(m, watermark))))
}

// checkBackfill checks --start and --end against the model's cursor, and reports whether they suit it.
func (d *decider) checkBackfill() bool {
	def, cursor := d.step.Model, d.step.Cursors(d.Dialect)
	if !d.Options.Backfill() || !cursor.Valid() {
		return false
	}
	window, err := d.Options.Window(cursor, def.CursorGrain)
	if err != nil {
		d.report(diag.BadWindow.Errorf("%s: %v", def.Name, err).At(def.Place("cursor")).
			WithHint("Correct the flag, or select only the models whose cursors it suits."))
		return false
	}
	if typed, _ := d.Options.Window(cursor, ""); typed.Start != window.Start || typed.End != window.End {
		widened := Options{}
		if window.Start != nil {
			widened.Start = cursor.Show(window.Start)
		}
		if window.End != nil {
			widened.End = cursor.Show(window.End)
		}
		d.report(diag.BadWindow.Noticef("the backfill of %s is widened to whole %ss: %s",
			def.Name, def.CursorGrain, widened.Flags()).At(def.Place("cursor")))
	}
	if window.Start != nil && d.step.FromScratch {
		d.report(diag.StartsEmpty.Warnf("%s is first built from --start %s on, and no later build loads the rows before that",
			def.Name, d.Options.Start).
			WithHint("Leave out --start to load them all, or give an earlier one later."))
	}
	return true
}

// planWindow notes that a backfill or a bounded replay replaces stored rows.
func (d *decider) planWindow() {
	step := d.step
	backfill := d.checkBackfill()
	replay := !step.Replays.Bounded.IsZero() || (step.Owed != nil && step.Owed.Replay && !d.Options.Backfill())
	at := slices.IndexFunc(d.decision.StoredRows.Columns, func(c StoredColumn) bool {
		return d.Naming.Same(c.As, step.Cursor)
	})
	if (!backfill && !replay) || at < 0 {
		return
	}
	// A cursor of another kind is checked by the build, once the column is converted.
	if stored := d.cursorOf(d.decision.StoredRows.Columns[at].Column); stored.Valid() &&
		stored.Timed() == step.Cursors(d.Dialect).Timed() {
		d.risk(Hazard{Kind: WindowReplaced})
	}
}
