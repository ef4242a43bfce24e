package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/session"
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
	w.Next.Owed = w.Built().Owed // no window has caught up
	return w.commitLast(ctx, t, change{})
}

// stage runs the whole query for the key and those columns, and gives the merge that updates the stored rows.
func (w refill) stage(ctx context.Context, t *target) (adapters.Merge, error) {
	step := w.Step
	columns := w.Pick(step.QueryColumns, slices.Concat(step.UniqueKey, w.Without(step.Refills, step.UniqueKey))...)
	whole := session.Nested(w.query.render(w.query.openWindow()))
	if step.Conventions.LooseKeys && !step.OnlyRefill {
		// A key that names a group cannot tell which stored row is which.
		whole = fmt.Sprintf("(SELECT * FROM (SELECT g.*, count(*) OVER (PARTITION BY %s) AS moult_group_size FROM %s AS g) AS g "+
			"WHERE moult_group_size = 1)", w.List("g.", step.UniqueKey), whole)
	}
	query := "SELECT " + w.List("q.", schema.Names(columns)) + " FROM " + whole + " AS q"
	stage, err := w.casts.stage(ctx, query, columns)
	if err != nil {
		return adapters.Merge{}, err
	}
	if err := w.checks.repeatedKey(ctx, stage.Name, "the whole query, which a refill runs"); err != nil {
		return adapters.Merge{}, err
	}
	match, err := w.matchKey(ctx, stage, step.UniqueKey)
	merge := adapters.Merge{Target: step.Relation, Source: stage.Relation, Match: match, Update: step.Refills}
	if err != nil || len(step.Returned) == 0 {
		return merge, err
	}
	if err := w.checks.overwrites(ctx, w.rowsOf(t).Where(w.Matched(merge)).From); err != nil {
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
