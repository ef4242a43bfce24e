package apply

import (
	"context"
	"slices"

	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// followed reports whether anyone is to hear of the rows that a write changes.
func (w *writer) followed() bool { return len(w.m.Followers)+len(w.m.Stale) > 0 }

// correctionsFor tells each follower how far back a write's changes go, by the rows' old and new cursors.
func (w *writer) correctionsFor(ctx context.Context, changed unpaired, s span) ([]state.Correction, error) {
	if !w.followed() || changed.stored+changed.fresh == 0 {
		return nil, nil
	}
	if len(w.m.Stale) > 0 {
		w.warn(decide.StaleWarning(w.m.Name, w.m.Stale))
	}
	cursor := w.m.Cursors(w.d)
	if w.replays() && s.ordinary != nil {
		// A replay reaches descendants by their own replay_on_change.
		changed.Set = changed.Where(evolve.Window{Cursor: cursor, Start: s.ordinary}.Holds(w.d, w.storedCursor()))
	}
	rows, err := w.query(ctx, w.comparer().Aggregates(changed.Sides, "min", w.storedCursor()))
	if len(rows.Values) == 0 {
		return nil, err
	}
	var all []state.Correction
	for side, least := range rows.Values[0] {
		// Batches come in order, so a later one seldom has anything to add.
		lowest := cursor.Decode(cursor.Encode(least))
		if posted := w.posted[side]; least == nil || (posted != nil && cursor.Lower(*posted, lowest) == *posted) {
			continue
		}
		w.posted[side] = &lowest
		for _, f := range w.m.Followers {
			all = append(all, state.Correction{Reader: f.Reader, Column: f.ReaderColumn, Lowest: cursor.Encode(lowest), Rounded: f.Rounded, Vacated: side == 0})
		}
	}
	return all, nil
}

// postDifferences tells the followers of a table that is replaced whole which rows are new or changed, and perhaps which have gone.
func (w *writer) postDifferences(ctx context.Context, stored, fresh rowdiff.Set, gone bool) error {
	stored.Columns = w.pick(stored.Columns, schema.Names(fresh.Columns)...)
	cursor, _ := w.naming.Find(stored.Columns, w.m.Cursor)
	if was := (evolve.Cursor{Type: w.d.ParseType(cursor.Type)}); !was.Valid() || !w.m.Cursors(w.d).Valid() || was.Timed() != w.m.Cursors(w.d).Timed() {
		stored = rowdiff.Set{From: fresh.Where("1 = 0").From, Columns: fresh.Columns} // all rows are new
	}
	if _, ok := w.naming.Find(fresh.Columns, w.m.Cursor); !ok || !w.followed() {
		return nil
	}
	changed, err := w.pairExactly(ctx, stored, fresh)
	if err != nil {
		return err
	}
	if !gone {
		changed.Sides = w.comparer().WithoutGone(changed.Sides, w.m.MatchKey())
	}
	corrections, err := w.correctionsFor(ctx, changed, span{})
	if err != nil {
		return err
	}
	return w.store.PostCorrections(ctx, w.build.Plan.Home, corrections)
}

// readCorrections takes up those that wait for the model, before it reads its inputs.
func (w *writer) readCorrections(ctx context.Context) (err error) {
	if w.m.Follows && !w.byHand() {
		w.corrections, err = w.store.Corrections(ctx, w.build.Plan.Home, w.places())
	}
	return err
}

// clearCorrections comes after the model's last commit. If it is lost, the next window only reaches back again.
func (w *writer) clearCorrections(ctx context.Context) error {
	return w.store.ClearCorrections(ctx, w.build.Plan.Home, w.places(), w.corrections)
}

func (w *writer) places() []schema.Relation {
	return append([]schema.Relation{w.m.Relation}, w.next.Formerly...)
}

// forwardCorrections has a rebuilt table pass on to its followers what it has been told.
func (w *writer) forwardCorrections(ctx context.Context) error {
	if w.m.Materialized != model.Table {
		return nil
	}
	var all []state.Correction
	for _, c := range w.corrections {
		for _, f := range w.m.Followers {
			next := state.Correction{Reader: f.Reader, Column: f.ReaderColumn, Lowest: c.Lowest, Rounded: c.Rounded || f.Rounded, Vacated: c.Vacated}
			if f.Column == c.Column && !slices.Contains(all, next) {
				all = append(all, next)
			}
		}
	}
	return w.store.PostCorrections(ctx, w.build.Plan.Home, all)
}

// reachBack lowers a window's start to the corrections that wait for a stored column. It
// also gives the least value from which rows have gone upstream, or nil.
func (w *writer) reachBack(ctx context.Context, t *target, name string, watermark, start any) (_, vacated any, err error) {
	column, _ := w.next.Columns.Named(w.naming, name)
	cursor := w.cursorNamed(name)
	// Only the lowest of each sort matters.
	type sort struct{ rounded, vacated bool }
	lowest := map[sort]any{}
	for _, c := range w.corrections {
		if c.Column != column.ID() || watermark == nil {
			continue
		}
		value := cursor.Decode(c.Lowest)
		if earlier, known := lowest[sort{c.Rounded, c.Vacated}]; known {
			value = cursor.Lower(earlier, value)
		}
		lowest[sort{c.Rounded, c.Vacated}] = value
	}
	for _, of := range []sort{{false, false}, {false, true}, {true, false}, {true, true}} {
		value, known := lowest[of]
		if !known {
			continue
		}
		if of.rounded && value != nil && cursor.Compare(value, watermark) < 0 {
			// However the value is rounded down, its row is no lower than the last stored one below it.
			rows, err := w.conn.Query(ctx, "SELECT max(t."+w.quote(name)+") FROM "+t.from+" AS t WHERE t."+w.quote(name)+" <= "+cursor.Literal(w.d, value))
			if err != nil {
				return nil, nil, err
			}
			value = cursor.Decode(cursor.Encode(rows.First()))
		}
		if start = cursor.Lower(start, value); of.vacated && value != nil && (vacated == nil || cursor.Compare(value, vacated) < 0) {
			vacated = value
		}
	}
	return start, vacated, nil
}
