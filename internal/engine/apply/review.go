package apply

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// reviewer compares a write with the stored rows that it touches, and fails a write that would cost history unasked.
type reviewer struct{ *Writer }

// effects is what a write does beyond its own rows.
type effects struct {
	// displaced has the table's columns and state.TwinColumn.
	displaced   session.Staged
	corrections []state.Correction
}

// merge reviews a staged change, whatever the model's strategy.
func (r reviewer) merge(ctx context.Context, t *target, c change) (e effects, err error) {
	merge := c.merge
	if merge.Source.IsZero() || r.Step.FromScratch {
		return e, nil
	}
	fresh := rowdiff.Set{From: r.Dialect.Name(merge.Source), Columns: r.Pick(r.Next.Columns.Plain(), merge.Insert...)}
	if merge.Match != "" && (!merge.DeleteMatched || c.oneForOne) {
		e, err = r.updates(ctx, t, c, fresh)
	} else {
		e, err = r.replacements(ctx, t, c, fresh)
	}
	if err != nil || e.displaced.Rows == 0 {
		return e, err
	}
	if c.span.guarded && !r.Plan.Options.AllowHistoryLoss {
		// A row with no cursor lies in no stretch that a backfill or replay is about.
		dated := e.displaced.Set().Where(r.storedCursor() + " IS NOT NULL")
		if err := r.checkLoss(ctx, dated, fresh, evolve.Periods{}); err != nil {
			return e, err
		}
	}
	return e, r.checkRestored(ctx, e.displaced)
}

// updates reviews a merge that updates rows by their unique_key.
func (r reviewer) updates(ctx context.Context, t *target, c change, fresh rowdiff.Set) (e effects, err error) {
	merge, table := c.merge, r.rowsOf(t)
	updated, lossy := table.Where(r.Matched(merge)), r.losesFields()
	if r.Followed() || lossy != "" {
		if updated, err = r.stageSet(ctx, updated); err != nil {
			return e, err
		}
	}
	if len(merge.Update) > 0 && !c.oneForOne && r.Step.Snapshot.Stamps == nil {
		if err := r.checks.overwrites(ctx, updated.From); err != nil {
			return e, err
		}
	}
	var displaced []rowdiff.Set
	if merge.Sweep != "" {
		displaced = append(displaced, table.Where("("+merge.Sweep+") AND NOT "+r.Matched(merge)))
	}
	if lossy != "" && r.Step.Materialized != model.Snapshot {
		displaced = append(displaced, updated.Where(lossy))
	}
	if len(displaced) > 0 {
		query := "SELECT t.*, " + r.Dialect.Literal(int64(1), twinType) + " AS " + r.Quote(state.TwinColumn(r.Dialect)) +
			" FROM " + r.Concat(displaced...).From + " AS t"
		if e.displaced, err = r.Restage(ctx, session.Staged{Columns: table.Columns}, query); err != nil {
			return e, err
		}
	}
	if !r.Followed() {
		return e, nil
	}
	if e.displaced.Rows > 0 {
		updated = r.Concat(updated, e.displaced.Set())
	}
	// Columns that the query does not give keep their values.
	updated.Columns = fresh.Columns
	changed, err := r.pairs.pairExactly(ctx, updated, fresh)
	if err == nil {
		e.corrections, err = r.corrections.forChanges(ctx, changed, c.span)
	}
	return e, err
}

// replacements reviews a merge that only removes and adds rows.
func (r reviewer) replacements(ctx context.Context, t *target, c change, fresh rowdiff.Set) (e effects, err error) {
	merge, table := c.merge, r.rowsOf(t)
	var removed []rowdiff.Set
	switch {
	case merge.Match != "" && merge.Sweep != "":
		removed = []rowdiff.Set{
			table.Where(r.Matched(merge)), table.Where("(" + merge.Sweep + ") AND NOT " + r.Matched(merge)),
		}
	case merge.Match != "":
		removed = []rowdiff.Set{table.Where(r.Matched(merge))}
	case merge.Sweep != "":
		removed = []rowdiff.Set{table.Where(merge.Sweep)}
	case r.Followed():
		added := unpaired{Sides: r.Comparer().Union(table.Where("1 = 0"), fresh), fresh: c.rows}
		e.corrections, err = r.corrections.forChanges(ctx, added, c.span)
		return e, err
	default:
		return e, nil
	}
	changed, err := r.pairs.pairExactly(ctx, r.Concat(removed...), fresh)
	if err != nil {
		return e, err
	}
	if e.corrections, err = r.corrections.forChanges(ctx, changed, c.span); err != nil {
		return e, err
	}
	if changed, err = r.pairs.pairFilled(ctx, changed, fresh); err != nil {
		return e, err
	}
	if r.Step.Conventions.LooseKeys {
		changed, err = r.pairSoleRows(ctx, changed, r.Concat(removed...), fresh, merge)
	} else {
		changed, err = r.pairTotals(ctx, changed, merge)
	}
	if err != nil || changed.stored == 0 {
		return e, err
	}
	stored := r.Comparer().Stored(changed.Sides)
	e.displaced = session.Staged{Name: stored.From, Columns: table.Columns, Rows: changed.stored}
	return e, nil
}

func (r reviewer) stageSet(ctx context.Context, rows rowdiff.Set) (rowdiff.Set, error) {
	stage, err := r.Restage(ctx, session.Staged{Columns: rows.Columns}, "SELECT * FROM "+rows.From+" AS t")
	return stage.Set(), err
}

// pairTotals takes a recomputed total for an update of its GROUP BY key, unless the stored total would lose values.
func (r reviewer) pairTotals(ctx context.Context, rest unpaired, merge adapters.Merge) (unpaired, error) {
	if key := r.Step.GroupKey; len(key) == 0 || !rest.onBothSides() || len(r.Pick(rest.Columns, key...)) < len(key) {
		return rest, nil
	}
	whole := []string{"1 = 1"}
	for _, name := range r.Without(r.Next.Columns.Names(), merge.Insert) {
		whole = append(whole, "t."+r.Quote(name)+" IS NULL")
	}
	if lossy := r.losesFields(); lossy != "" {
		whole = append(whole, session.NotTrue(lossy))
	}
	return r.pairs.pair(ctx, rest.Sides, rowdiff.Pairing{
		Columns: r.Step.GroupKey, Eligible: strings.Join(whole, " AND "), Sole: true,
	})
}

// pairSoleRows is pairTotals for a key that may name a group. Only a key's one row is updated by another, so it
// starts again from all rows: what is left of a group, once its unchanged rows are paired, may look like one row.
func (r reviewer) pairSoleRows(ctx context.Context, rest unpaired, stored, fresh rowdiff.Set, merge adapters.Merge,
) (unpaired, error) {
	if !rest.onBothSides() {
		return rest, nil
	}
	rest.Sides = r.Comparer().Union(stored, fresh)
	rest, err := r.pairTotals(ctx, rest, merge)
	if err != nil || rest.stored == 0 {
		return rest, err
	}
	others := r.Comparer().Fresh(rest.Sides)
	others.Columns = r.Pick(others.Columns, schema.Names(fresh.Columns)...)
	return r.pairs.pairUp(ctx, r.Comparer().Stored(rest.Sides), others)
}

// losesFields is the condition that the stored row t has a value in a struct field that the query lacks, or "".
func (r reviewer) losesFields() string {
	var conditions []string
	for _, output := range r.Next.Outputs {
		stored, _ := r.Next.Columns.Named(r.Naming, output.Name)
		if stored.Type == output.Type || stored.Type == "" {
			continue
		}
		value := "t." + r.Quote(stored.Name)
		shared, lacks := evolve.Shared(r.Dialect.ParseType(stored.Type), r.Dialect.ParseType(output.Type))
		if lacks && shared.Kind == schema.Other {
			conditions = append(conditions, value+" IS NOT NULL")
		} else if lacks {
			conditions = append(conditions, r.Dialect.Altered(value, stored.Type, r.Dialect.SpellType(shared)))
		}
	}
	return strings.Join(conditions, " OR ")
}

// checkLoss fails a step that would remove stored rows which the query, in fresh, no longer gives.
func (r reviewer) checkLoss(ctx context.Context, stored, fresh rowdiff.Set, batches evolve.Periods) error {
	loss, err := r.Comparer().Lost(ctx, stored, fresh, r.Step.Identity(), batches)
	if err != nil || loss.Rows == 0 {
		return err
	}
	return r.Step.HistoryLoss(loss, r.Plan.Options)
}

// rebuild reviews a step that puts the rows of from in place of a whole table.
func (r reviewer) rebuild(ctx context.Context, from string) error {
	step := r.Step
	guarded := (step.Replays.Full && !r.Plan.Options.AllowHistoryLoss) || step.Leaving != nil
	// A replay reaches descendants by their own replay_on_change.
	refreshed := step.Materialized == model.Incremental && len(step.Followers) > 0 && !step.Replays.Full &&
		step.Old != nil && !step.Old.View
	if (!guarded && !refreshed) || (r.Attempt > 1 && !r.Can.TransactionalDDL && r.alreadyArchived(ctx)) {
		return nil
	}
	table, renames, err := r.renames.inspect(ctx)
	if err != nil {
		return err
	}
	stored := r.Project(table, slices.Concat(renames, step.Renamed), nil)
	fresh := rowdiff.Set{From: from, Columns: r.Next.Columns.Plain()}
	if guarded {
		if err := r.checkLoss(ctx, stored, fresh, evolve.Periods{}); err != nil {
			return err
		}
	}
	if !refreshed {
		return nil
	}
	// The rows that a refresh forgets are no correction: descendants may have the only copy.
	return r.PostDifferences(ctx, stored, fresh, false)
}

// alreadyArchived reports whether an earlier attempt has passed the review, and may have replaced the table.
func (r reviewer) alreadyArchived(ctx context.Context) bool {
	if r.Step.Loss == nil || r.Step.Loss.Archive.IsZero() {
		return false
	}
	archive, _ := r.Dialect.Inspect(ctx, r.Conn, r.Step.Loss.Archive) // the next statement meets the same error
	return archive != nil
}

// checkRestored fails the first write that would remove rows which a restore has put back.
func (r reviewer) checkRestored(ctx context.Context, displaced session.Staged) error {
	if !r.Next.Restored {
		return nil
	}
	restored, err := r.countRestored(ctx, displaced)
	switch {
	case err != nil || restored == 0:
		return err
	case r.Plan.Options.AllowHistoryLoss:
		r.Next.Restored, r.Next.RestoredFrom = false, nil
		return nil
	}
	return diag.HistoryLoss.Errorf(
		"this build would remove %s that `moult restore` has put back in %s, as its query no longer gives them",
		diag.Count(restored, "row"), r.Step.Name).
		WithHint("To keep them, give the source those rows back.\n%s", r.Step.AllowHint(r.Plan.Options))
}

// countRestored counts the displaced rows that came from an archive. If that cannot be told, all count.
func (r reviewer) countRestored(ctx context.Context, displaced session.Staged) (count int64, err error) {
	if len(r.Next.RestoredFrom) == 0 {
		return displaced.Rows, nil
	}
	for _, source := range r.Next.RestoredFrom {
		archived, err := r.ArchivedRows(ctx, source)
		if err != nil || len(archived.Columns) == 0 {
			return displaced.Rows, err
		}
		comparable := displaced.Set()
		sparse := r.Next.Columns.NamesOf(r.Next.Sparse...)
		comparable.Columns = r.Pick(comparable.Columns, r.Without(schema.Names(archived.Columns), sparse)...)
		if len(comparable.Columns) == 0 {
			return displaced.Rows, nil
		}
		rest, err := r.pairs.pairUp(ctx, comparable, archived)
		if err != nil {
			return 0, err
		}
		count += displaced.Rows - rest.stored
	}
	return min(count, displaced.Rows), nil
}
