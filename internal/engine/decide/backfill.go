package decide

import (
	"fmt"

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
	return diag.BadWindow.Errorf("--start %s would leave a gap in %s, as it lies after the watermark", c.Show(w.Start), m.Name).
		At(m.Place("cursor")).For(m.Name).WithHint("Start earlier, or leave --start out.").
		WithRows(fmt.Sprintf("the watermark is %s; the latest --start is %s", c.Show(watermark), c.Show(c.LatestStart(m, watermark))))
}
