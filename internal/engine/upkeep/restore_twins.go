package upkeep

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/sql/schema"
)

// placeWithoutKey adds the staged rows that the table lacks. A row that was displaced only for its value in a kept
// column takes the place of one stored row that is equal in the query's columns, as it would otherwise count twice.
func (r *restorer) placeWithoutKey(ctx context.Context, stage *session.Staged) (merge adapters.Merge, err error) {
	columns := schema.Names(stage.Columns)
	numbered := rowdiff.Set{From: stage.Name, Columns: append(slices.Clip(stage.Columns), apply.TwinColumn(r.Dialect))}
	lacking := r.Comparer().Lacking(numbered, r.Rows(), r.StableColumns(stage.Columns))
	*stage, err = r.Restage(ctx, *stage, "SELECT "+r.List("t.", columns)+" FROM "+lacking.From+" AS t")
	merge = adapters.Merge{Target: r.Step.Relation, Source: stage.Relation, Insert: columns}
	kept := r.keptColumns(*stage)
	if err != nil || stage.Rows == 0 || len(kept) == 0 {
		return merge, err
	}
	fuller := stage.Set().Where(r.hasAny("t", kept))
	compared, err := r.writtenColumns(ctx, fuller, kept)
	if err != nil || len(compared) == 0 {
		return merge, err
	}
	terms := []string{"NOT " + r.hasAny("t", kept), r.hasAny("s", kept)}
	for _, column := range compared {
		terms = append(terms, r.Dialect.Same("t."+r.Quote(column.Name), "s."+r.Quote(column.Name), column.Type))
	}
	merge.Match, merge.DeleteMatched, merge.Insert = strings.Join(terms, " AND "), true, r.Next.Columns.Names()

	// The merge removes all twins of a row, so those that outnumber the archived ones are written again.
	twins := r.Rows().Where(r.Matched(merge))
	surplus := r.Comparer().Stored(
		r.Comparer().Unpaired(r.Comparer().Union(twins, fuller), rowdiff.Pairing{Columns: schema.Names(compared)}))
	archived := r.Comparer().Fresh(r.Comparer().Union(twins.Where("1 = 0"), stage.Set()))
	whole, err := r.Restage(ctx, session.Staged{Columns: twins.Columns},
		"SELECT * FROM "+r.Concat(archived, surplus).From+" AS t")
	merge.Source, r.rewritten = whole.Relation, whole.Rows-stage.Rows
	*stage = whole
	return merge, err
}

// keptColumns names the staged columns that the table has kept, and that its query does not write.
func (r *restorer) keptColumns(stage session.Staged) []string {
	produced := r.Next.Produced(r.Naming).Names()
	if len(produced) == 0 {
		return nil
	}
	return r.Without(schema.Names(stage.Columns), produced)
}

// writtenColumns gives the query's columns that some archived rows were written with.
func (r *restorer) writtenColumns(ctx context.Context, rows rowdiff.Set, kept []string) ([]schema.Column, error) {
	names := r.Without(r.StableColumns(rows.Columns), kept)
	for _, column := range r.Pick(r.Pick(rows.Columns, names...), r.Next.Columns.NamesOf(r.Next.Sparse...)...) {
		values, err := r.Count(ctx, rows.From, r.hasAny("t", []string{column.Name}))
		if err != nil {
			return nil, err
		}
		if values == 0 {
			names = r.Without(names, []string{column.Name})
		}
	}
	return r.Pick(rows.Columns, names...), nil
}

// hasAny is the condition that the row of an alias has a value in one of some columns.
func (r *restorer) hasAny(alias string, names []string) string {
	terms := make([]string, len(names))
	for i, name := range names {
		terms[i] = alias + "." + r.Quote(name) + " IS NOT NULL"
	}
	return "(" + strings.Join(terms, " OR ") + ")"
}

// namesGroups reports whether the model's key may name a group of rows, to which the staged rows are to be added.
// It does not where each was the one row of its key, and was displaced for its value in a kept column.
func (r *restorer) namesGroups(ctx context.Context, stage session.Staged, key []string) (bool, error) {
	kept := r.keptColumns(stage)
	if len(kept) == 0 || len(r.Pick(stage.Columns, key...)) < len(key) {
		return true, nil
	}
	if others, err := r.Count(ctx, stage.Name, "NOT "+r.hasAny("t", kept)); others > 0 || err != nil {
		return true, err
	}
	sameKey := adapters.Merge{Source: stage.Relation, Match: r.SameKey("t", "s", r.Pick(stage.Columns, key...))}
	for _, rows := range []string{stage.Name, r.Rows().Where(r.Matched(sameKey)).From} {
		if repeated, err := r.Comparer().RepeatedKey(ctx, rows, key); repeated != "" || err != nil {
			return true, err
		}
	}
	return false, nil
}
