package apply

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// corrections tells incremental descendants (followers) how far back a write has changed
// rows, and takes up what the model's own parents have told it.
type corrections struct {
	*Writer
	// waiting holds the corrections that this write acts on.
	waiting []state.Correction
	// posted holds the lowest old and the lowest new cursor that this attempt has passed on.
	posted [2]*any
}

// Followed reports whether any descendant is affected by changes to the model's stored rows.
func (w *Writer) Followed() bool { return len(w.Step.Followers)+len(w.Step.Stale) > 0 }

// forChanges gives each follower a correction for the lowest old and the lowest new cursor among changed rows.
func (cr *corrections) forChanges(ctx context.Context, changed unpaired, s span) ([]state.Correction, error) {
	if !cr.Followed() || changed.stored+changed.fresh == 0 {
		return nil, nil
	}
	if len(cr.Step.Stale) > 0 {
		cr.warn(decide.StaleWarning(cr.Step.Name, cr.Step.Stale))
	}
	cursor := cr.Step.Cursors(cr.Dialect)
	if cr.Step.ReplaysWindow() && s.ordinary != nil {
		// A replay reaches descendants by their own replay_on_change.
		changed.Set = changed.Where(evolve.Window{Cursor: cursor, Start: s.ordinary}.Holds(cr.Dialect, cr.storedCursor()))
	}
	rows, err := cr.Query(ctx, cr.Comparer().Aggregates(changed.Sides, "min", cr.storedCursor()))
	if len(rows.Values) == 0 {
		return nil, err
	}
	var all []state.Correction
	for side, least := range rows.Values[0] {
		// Batches come in order, so a later batch seldom has anything to add.
		lowest := cursor.Decode(cursor.Encode(least))
		if posted := cr.posted[side]; least == nil || (posted != nil && cursor.Lower(*posted, lowest) == *posted) {
			continue
		}
		cr.posted[side] = &lowest
		for _, f := range cr.Step.Followers {
			all = append(all, state.Correction{
				Reader: f.Reader, Column: f.ReaderColumn, Lowest: cursor.Encode(lowest), Rounded: f.Rounded,
				Vacated: side == 0,
			})
		}
	}
	return all, nil
}

// forFilledColumns gives each follower a correction for the old rows that get values in a column which the
// table already had: by the join of a split column, or by a refill. A gained column is the follower's own to refill.
func (cr *corrections) forFilledColumns(ctx context.Context, t *target, refill adapters.Merge) ([]state.Correction, error) {
	var filled []string
	refillsGaps := len(cr.Step.Returned) > 0
	for _, change := range cr.Step.Changes {
		if refillsGaps = refillsGaps || change.Empty; change.Kind == evolve.Join {
			filled = append(filled, "t."+cr.Quote(change.Into)+" IS NOT NULL")
		}
	}
	if refillsGaps && !refill.Source.IsZero() {
		filled = append(filled, cr.Matched(refill))
	}
	if len(filled) == 0 || cr.Step.Cursor == "" {
		return nil, nil
	}
	table := cr.rowsOf(t)
	sides := cr.Comparer().Union(table.Where("1 = 0"), table.Where(strings.Join(filled, " OR ")))
	return cr.forChanges(ctx, unpaired{Sides: sides, fresh: 1}, span{})
}

// PostDifferences tells the followers of a table that is replaced whole which rows are new or
// changed, and with gone also which rows have gone.
func (w *Writer) PostDifferences(ctx context.Context, stored, fresh rowdiff.Set, gone bool) error {
	stored.Columns = w.Pick(stored.Columns, schema.Names(fresh.Columns)...)
	cursor, _ := w.Naming.Find(stored.Columns, w.Step.Cursor)
	was, now := evolve.Cursor{Type: w.Dialect.ParseType(cursor.Type)}, w.Step.Cursors(w.Dialect)
	if !was.Valid() || !now.Valid() || was.Timed() != now.Timed() {
		stored = rowdiff.Set{From: fresh.Where("1 = 0").From, Columns: fresh.Columns} // all rows are new
	}
	if _, ok := w.Naming.Find(fresh.Columns, w.Step.Cursor); !ok || !w.Followed() {
		return nil
	}
	changed, err := w.pairs.pairExactly(ctx, stored, fresh)
	if err != nil {
		return err
	}
	if !gone {
		changed.Sides = w.Comparer().WithoutGone(changed.Sides, w.Step.MatchKey())
	}
	corrections, err := w.corrections.forChanges(ctx, changed, span{})
	if err != nil {
		return err
	}
	return w.Store.PostCorrections(ctx, w.Plan.Home, corrections)
}

// read takes up the corrections that wait for the model, before the model reads its inputs.
func (cr *corrections) read(ctx context.Context) (err error) {
	if cr.Step.Follows && !cr.backfills() {
		cr.waiting, err = cr.Store.Corrections(ctx, cr.Plan.Home, cr.places())
	}
	return err
}

// clear comes after the model's last commit. If a crash skips it, the next window only reaches back again.
func (cr *corrections) clear(ctx context.Context) error {
	return cr.Store.ClearCorrections(ctx, cr.Plan.Home, cr.places(), cr.waiting)
}

// places is the model's relation and its former names, under each of which corrections may wait.
func (cr *corrections) places() []schema.Relation {
	return append([]schema.Relation{cr.Step.Relation}, cr.Next.Formerly...)
}

// forward has a rebuilt table, or the view that replaces it, pass its corrections on to its followers.
func (cr *corrections) forward(ctx context.Context) error {
	if cr.Step.Materialized != model.Table && cr.Step.Materialized != model.View {
		return nil
	}
	var all []state.Correction
	for _, c := range cr.waiting {
		for _, f := range cr.Step.Followers {
			next := state.Correction{
				Reader: f.Reader, Column: f.ReaderColumn, Lowest: c.Lowest, Rounded: c.Rounded || f.Rounded,
				Vacated: c.Vacated,
			}
			if f.Column == c.Column && !slices.Contains(all, next) {
				all = append(all, next)
			}
		}
	}
	return cr.Store.PostCorrections(ctx, cr.Plan.Home, all)
}

// reachBack lowers a window's start to the corrections that wait for a stored column. It
// also gives the least value from which rows have gone upstream, or nil.
func (cr *corrections) reachBack(
	ctx context.Context, t *target, name string, watermark, start any,
) (_, vacated any, err error) {
	column, _ := cr.Next.Columns.Named(cr.Naming, name)
	cursor := cr.query.cursorNamed(name)
	// Only the lowest of each kind matters.
	type kind struct{ rounded, vacated bool }
	lowest := map[kind]any{}
	for _, c := range cr.waiting {
		if c.Column != column.ID() || watermark == nil {
			continue
		}
		value := cursor.Decode(c.Lowest)
		if earlier, known := lowest[kind{c.Rounded, c.Vacated}]; known {
			value = cursor.Lower(earlier, value)
		}
		lowest[kind{c.Rounded, c.Vacated}] = value
	}
	for _, of := range []kind{{false, false}, {false, true}, {true, false}, {true, true}} {
		value, known := lowest[of]
		if !known {
			continue
		}
		if of.rounded && value != nil && cursor.Compare(value, watermark) < 0 {
			// However the value is rounded down, its row is no lower than the last stored value below it.
			stored, bound := "t."+cr.Quote(name), cursor.Literal(cr.Dialect, value)
			rows, err := cr.Conn.Query(ctx, "SELECT max("+stored+") FROM "+t.from+" AS t WHERE "+stored+" <= "+bound)
			if err != nil {
				return nil, nil, err
			}
			value = cursor.Decode(cursor.Encode(rows.First()))
		}
		start = cursor.Lower(start, value)
		if of.vacated && value != nil && (vacated == nil || cursor.Compare(value, vacated) < 0) {
			vacated = value
		}
	}
	return start, vacated, nil
}
