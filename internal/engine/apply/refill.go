package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// refill fills columns that the stored rows lack from the model's whole query, by key.
type refill struct{ *Writer }

// alone is the write that only refills.
func (w refill) alone(ctx context.Context) (int64, error) {
	t, err := w.table.deltaTarget(ctx)
	if err != nil {
		return 0, err
	}
	// No window catches up with what is owed, or with the parents' corrections.
	w.Next.Owed, w.corrections.waiting = w.Built().Owed, nil
	return w.commitLast(ctx, t, change{})
}

// stage runs the whole query for the key and those columns, and gives the merge that updates the stored rows.
func (w refill) stage(ctx context.Context, t *target) (adapters.Merge, error) {
	step := w.Step
	columns := w.Pick(step.QueryColumns, slices.Concat(step.UniqueKey, w.Without(step.Refills, step.UniqueKey))...)
	query := "SELECT " + w.List("q.", schema.Names(columns)) + " FROM " +
		session.Nested(w.query.render(w.query.openWindow())) + " AS q"
	stage, err := w.casts.stage(ctx, query, columns)
	if err == nil && step.Conventions.LooseKeys {
		stage, err = w.Restage(ctx, stage, w.identifiable(stage, t))
	}
	if err != nil {
		return adapters.Merge{}, err
	}
	if err := w.checks.repeatedKey(ctx, stage.Name, "the whole query, which a refill runs"); err != nil {
		return adapters.Merge{}, err
	}
	match, err := w.matchKey(ctx, stage, step.UniqueKey)
	merge := adapters.Merge{Target: step.Relation, Source: stage.Relation, Match: match, Update: step.Refills}
	if err != nil || (len(step.Returned) == 0 && !step.OnlyRefill) {
		return merge, err
	}
	if err := w.checks.overwrites(ctx, w.rowsOf(t).Where(w.Matched(merge)).From); err != nil || len(step.Returned) == 0 {
		return merge, err
	}
	list := make([]string, len(columns))
	for i, column := range columns {
		name := w.Quote(column.Name)
		switch list[i] = "s." + name; {
		case !w.Naming.Has(step.Returned, column.Name):
		case step.OnlyGaps:
			list[i] = "COALESCE(t." + name + ", s." + name + ") AS " + name
		default:
			list[i] = "COALESCE(s." + name + ", t." + name + ") AS " + name
		}
	}
	stage, err = w.Restage(ctx, stage,
		"SELECT "+strings.Join(list, ", ")+" FROM "+stage.Name+" AS s JOIN "+t.from+" AS t ON "+match)
	merge.Source = stage.Relation
	return merge, err
}

// identifiable is the query for the staged rows that a loose key finds a stored row for. A key that names a group
// cannot tell which stored row is which, so it is left out, unless the refill was asked for and has to say so.
func (w refill) identifiable(stage session.Staged, t *target) string {
	key, match := w.List("g.", w.Step.UniqueKey), looseKey(w).match()
	query := "SELECT * FROM " + stage.Name + " AS s WHERE EXISTS (SELECT 1 FROM " + t.from + " AS t WHERE " + match + ")"
	if w.Step.OnlyRefill {
		return query
	}
	for _, rows := range []string{stage.Name, t.from} {
		query += fmt.Sprintf(" AND NOT EXISTS (SELECT 1 FROM (SELECT %s FROM %s AS g GROUP BY %[1]s "+
			"HAVING count(*) > 1) AS t WHERE %[3]s)", key, rows, match)
	}
	return query
}

// forFollowers gives each follower a correction for the stored rows whose values an asked refill changes.
func (w refill) forFollowers(ctx context.Context, t *target, merge adapters.Merge) ([]state.Correction, error) {
	step := w.Step
	if !step.OnlyRefill || !w.Followed() || step.Cursor == "" {
		return nil, nil
	}
	stored := w.rowsOf(t).Where(w.Matched(merge))
	unchanged := w.Without(append(w.Without(step.UniqueKey, []string{step.Cursor}), step.Cursor), step.Refills)
	stored.Columns = w.Pick(stored.Columns, slices.Concat(unchanged, step.Refills)...)
	fresh := rowdiff.Set{Columns: stored.Columns, From: fmt.Sprintf("(SELECT %s, %s FROM %s AS s JOIN %s AS t ON %s)",
		w.List("t.", unchanged), w.List("s.", step.Refills), w.Dialect.Name(merge.Source), t.from, merge.Match)}
	changed, err := w.pairs.pairExactly(ctx, stored, fresh)
	if err != nil {
		return nil, err
	}
	return w.corrections.forChanges(ctx, changed, span{})
}
