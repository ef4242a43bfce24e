package apply

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// effects is what a write does beyond its own rows.
type effects struct {
	// displaced has the table's columns and state.TwinColumn.
	displaced   staged
	corrections []state.Correction
}

// review compares a staged write with the stored rows that it touches, whatever its strategy.
// It fails the write if that would cost history unasked.
func (w *writer) review(ctx context.Context, t *target, c change) (e effects, err error) {
	merge := c.merge
	if merge.Source.IsZero() || w.m.FromScratch {
		return e, nil
	}
	fresh := rowdiff.Set{From: w.d.Name(merge.Source), Columns: w.pick(w.next.Columns.Plain(), merge.Insert...)}
	if merge.Match != "" && !merge.DeleteMatched {
		e, err = w.reviewUpdates(ctx, t, c, fresh)
	} else {
		e, err = w.reviewReplacements(ctx, t, c, fresh)
	}
	if err != nil || e.displaced.rows == 0 {
		return e, err
	}
	if c.span.guarded && !w.options.AllowHistoryLoss {
		// A row with no cursor lies in no stretch that a backfill or replay is about.
		if err := w.checkLoss(ctx, e.displaced.set().Where(w.storedCursor()+" IS NOT NULL"), fresh, evolve.Periods{}); err != nil {
			return e, err
		}
	}
	return e, w.checkRestored(ctx, e.displaced)
}

// reviewUpdates is review for a merge that updates rows by their unique_key.
func (w *writer) reviewUpdates(ctx context.Context, t *target, c change, fresh rowdiff.Set) (e effects, err error) {
	merge, table := c.merge, w.rowsOf(t)
	updated, lossy := table.Where(w.matched(merge)), w.losesFields()
	if w.followed() || lossy != "" {
		if updated, err = w.stageSet(ctx, updated); err != nil {
			return e, err
		}
	}
	if len(merge.Update) > 0 {
		if err := w.checkOverwrites(ctx, updated.From); err != nil {
			return e, err
		}
	}
	var displaced []rowdiff.Set
	if merge.Sweep != "" {
		displaced = append(displaced, table.Where("("+merge.Sweep+") AND NOT "+w.matched(merge)))
	}
	if lossy != "" && w.m.Materialized != model.Snapshot {
		displaced = append(displaced, updated.Where(lossy))
	}
	if len(displaced) > 0 {
		query := "SELECT t.*, " + w.d.Literal(int64(1), twinType) + " AS " + w.quote(state.TwinColumn(w.d)) + " FROM " + w.concat(displaced...).From + " AS t"
		if e.displaced, err = w.restage(ctx, staged{columns: table.Columns}, query); err != nil {
			return e, err
		}
	}
	if !w.followed() {
		return e, nil
	}
	if e.displaced.rows > 0 {
		updated = w.concat(updated, e.displaced.set())
	}
	// Columns that the query does not give keep their values.
	updated.Columns = fresh.Columns
	changed, err := w.pairExactly(ctx, updated, fresh)
	if err == nil {
		e.corrections, err = w.correctionsFor(ctx, changed, c.span)
	}
	return e, err
}

// reviewReplacements is review for a merge that only removes and adds rows.
func (w *writer) reviewReplacements(ctx context.Context, t *target, c change, fresh rowdiff.Set) (e effects, err error) {
	merge, table := c.merge, w.rowsOf(t)
	var removed []rowdiff.Set
	switch {
	case merge.Match != "" && merge.Sweep != "":
		removed = []rowdiff.Set{table.Where(w.matched(merge)), table.Where("(" + merge.Sweep + ") AND NOT " + w.matched(merge))}
	case merge.Match != "":
		removed = []rowdiff.Set{table.Where(w.matched(merge))}
	case merge.Sweep != "":
		removed = []rowdiff.Set{table.Where(merge.Sweep)}
	case w.followed():
		e.corrections, err = w.correctionsFor(ctx, unpaired{Sides: w.comparer().Union(table.Where("1 = 0"), fresh), fresh: c.rows}, c.span)
		return e, err
	default:
		return e, nil
	}
	changed, err := w.pairExactly(ctx, w.concat(removed...), fresh)
	if err != nil {
		return e, err
	}
	if e.corrections, err = w.correctionsFor(ctx, changed, c.span); err != nil {
		return e, err
	}
	if changed, err = w.pairFilled(ctx, changed, fresh); err != nil {
		return e, err
	}
	if changed, err = w.pairTotals(ctx, changed, merge); err != nil || changed.stored == 0 {
		return e, err
	}
	stored := w.comparer().Stored(changed.Sides)
	e.displaced = staged{name: stored.From, columns: table.Columns, rows: changed.stored}
	return e, nil
}

// pairTotals takes a recomputed total for an update of its GROUP BY key, unless the stored one has values that would go.
func (w *writer) pairTotals(ctx context.Context, rest unpaired, merge adapters.Merge) (unpaired, error) {
	if len(w.m.GroupKey) == 0 || !rest.onBothSides() || len(w.pick(rest.Columns, w.m.GroupKey...)) < len(w.m.GroupKey) {
		return rest, nil
	}
	whole := []string{"1 = 1"}
	for _, name := range w.without(w.next.Columns.Names(), merge.Insert) {
		whole = append(whole, "t."+w.quote(name)+" IS NULL")
	}
	if lossy := w.losesFields(); lossy != "" {
		whole = append(whole, notTrue(lossy))
	}
	return w.pair(ctx, rest.Sides, rowdiff.Pairing{Columns: w.m.GroupKey, Eligible: strings.Join(whole, " AND "), Sole: true})
}

// losesFields is the condition that the stored row t has a value in a struct's field which the query lacks, or "".
func (w *writer) losesFields() string {
	var conditions []string
	for _, output := range w.next.Outputs {
		stored, _ := w.next.Columns.Named(w.naming, output.Name)
		if stored.Type == output.Type || stored.Type == "" {
			continue
		}
		value := "t." + w.quote(stored.Name)
		if shared, lacks := evolve.Shared(w.d.ParseType(stored.Type), w.d.ParseType(output.Type)); lacks && shared.Kind == schema.Other {
			conditions = append(conditions, value+" IS NOT NULL")
		} else if lacks {
			conditions = append(conditions, w.d.Altered(value, stored.Type, w.d.SpellType(shared)))
		}
	}
	return strings.Join(conditions, " OR ")
}

// checkOverwrites fails if a key repeats among the stored rows that a write would update.
func (w *writer) checkOverwrites(ctx context.Context, updated string) error {
	repeated, err := w.comparer().RepeatedKey(ctx, updated, w.m.UniqueKey)
	if repeated == "" {
		return err
	}
	return diag.RepeatedKey.Errorf("the unique_key of %s repeats among its stored rows, so one new row would overwrite several", w.m.Name).
		At(w.m.Place("unique_key")).WithRows(repeated).
		WithHint("Add columns to unique_key until it names one stored row, or correct those rows in %s.", w.m.Relation)
}

// checkLoss fails a step that would remove stored rows which the query, in fresh, no longer gives.
func (w *writer) checkLoss(ctx context.Context, stored, fresh rowdiff.Set, batches evolve.Periods) error {
	loss, err := w.comparer().Lost(ctx, stored, fresh, w.m.Identity(), batches)
	if err != nil || loss.Rows == 0 {
		return err
	}
	return w.m.HistoryLoss(loss, w.options)
}

// reviewRebuild is review for a step that puts the rows of from in place of a whole table.
func (w *writer) reviewRebuild(ctx context.Context, from string) error {
	m := w.m
	guarded := (m.Replays.Full && !w.options.AllowHistoryLoss) || m.Leaving != nil
	// A replay reaches descendants by their own replay_on_change.
	refreshed := m.Materialized == model.Incremental && len(m.Followers) > 0 && !m.Replays.Full && m.Old != nil && !m.Old.View
	if (!guarded && !refreshed) || (w.attempt > 1 && !w.can.TransactionalDDL && w.alreadyArchived(ctx)) {
		return nil
	}
	table, renames, err := w.inspect(ctx)
	if err != nil {
		return err
	}
	stored, fresh := w.project(table, slices.Concat(renames, m.Renamed), nil), rowdiff.Set{From: from, Columns: w.next.Columns.Plain()}
	if guarded {
		if err := w.checkLoss(ctx, stored, fresh, evolve.Periods{}); err != nil {
			return err
		}
	}
	if !refreshed {
		return nil
	}
	// The rows that a refresh forgets are no correction: descendants may have the only copy.
	return w.postDifferences(ctx, stored, fresh, false)
}

// alreadyArchived reports whether an earlier attempt has passed the review, and may have replaced the table.
func (w *writer) alreadyArchived(ctx context.Context) bool {
	if w.m.Loss == nil || w.m.Loss.Archive.IsZero() {
		return false
	}
	archive, _ := w.d.Inspect(ctx, w.conn, w.m.Loss.Archive) // the next statement meets the same error
	return archive != nil
}

// checkRestored fails the first write that would remove rows which a restore has put back.
func (w *writer) checkRestored(ctx context.Context, displaced staged) error {
	if !w.next.Restored {
		return nil
	}
	restored, err := w.countRestored(ctx, displaced)
	switch {
	case err != nil || restored == 0:
		return err
	case w.options.AllowHistoryLoss:
		w.next.Restored, w.next.RestoredFrom = false, nil
		return nil
	}
	return diag.HistoryLoss.Errorf("this build would remove %s that `moult restore` has put back in %s, as its query no longer gives them",
		diag.Count(restored, "row"), w.m.Name).WithHint("To keep them, give the source those rows back.\n%s", w.m.AllowHint(w.options))
}

// countRestored counts the displaced rows that came from an archive. If that cannot be told, all count.
func (w *writer) countRestored(ctx context.Context, displaced staged) (count int64, err error) {
	if len(w.next.RestoredFrom) == 0 {
		return displaced.rows, nil
	}
	for _, source := range w.next.RestoredFrom {
		archived, err := w.archivedRows(ctx, source)
		if err != nil || len(archived.Columns) == 0 {
			return displaced.rows, err
		}
		comparable := displaced.set()
		comparable.Columns = w.pick(comparable.Columns, w.without(schema.Names(archived.Columns), w.next.Columns.NamesOf(w.next.Sparse...))...)
		if len(comparable.Columns) == 0 {
			return displaced.rows, nil
		}
		rest, err := w.pairUp(ctx, comparable, archived)
		if err != nil {
			return 0, err
		}
		count += displaced.rows - rest.stored
	}
	return min(count, displaced.rows), nil
}
