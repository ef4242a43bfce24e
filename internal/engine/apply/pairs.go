package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/sql/schema"
)

// unpaired is the stored rows that a write does not give again, beside its rows that are new.
type unpaired struct {
	rowdiff.Sides
	stored, fresh int64
}

func (u unpaired) onBothSides() bool { return u.stored > 0 && u.fresh > 0 }

func (s *session) comparer() rowdiff.Comparer { return rowdiff.Comparer{Dialect: s.d, Query: s.lookup} }

// pairUp cancels each stored row against a fresh one that is the same. A volatile column
// is no difference, nor is a value in a column that the stored row was written without.
func (w *writer) pairUp(ctx context.Context, stored, fresh rowdiff.Set) (unpaired, error) {
	rest, err := w.pairExactly(ctx, stored, fresh)
	if err != nil {
		return rest, err
	}
	return w.pairFilled(ctx, rest, fresh)
}

// pairExactly leaves the rows that a reader would see change. Only a volatile column is no difference.
func (w *writer) pairExactly(ctx context.Context, stored, fresh rowdiff.Set) (unpaired, error) {
	sides := w.comparer().Union(stored, fresh)
	return w.pair(ctx, sides, rowdiff.Pairing{Columns: w.stable(sides.Columns)})
}

// pairFilled cancels the stored rows that only gain values in columns which they were written without.
func (w *writer) pairFilled(ctx context.Context, rest unpaired, fresh rowdiff.Set) (unpaired, error) {
	if !rest.onBothSides() {
		return rest, nil
	}
	patterns, err := w.gaps(ctx, rest, fresh)
	for _, lacking := range patterns {
		if err == nil && rest.onBothSides() {
			rest, err = w.pairWithout(ctx, rest, lacking, w.allNull(lacking))
		}
	}
	return rest, err
}

// pairIgnoring cancels the rows that are the same but for some columns, where the stored row meets a condition.
func (w *writer) pairIgnoring(ctx context.Context, rest unpaired, ignored []string, eligible string) (unpaired, error) {
	patterns, err := w.gaps(ctx, rest, rest.Set)
	for _, lacking := range slices.Concat([][]string{nil}, patterns) {
		if err == nil && rest.onBothSides() {
			rest, err = w.pairWithout(ctx, rest, slices.Concat(ignored, lacking), "("+eligible+") AND "+w.allNull(lacking))
		}
	}
	return rest, err
}

func (w *writer) pairWithout(ctx context.Context, rest unpaired, ignored []string, eligible string) (unpaired, error) {
	return w.pair(ctx, rest.Sides, rowdiff.Pairing{Columns: w.without(w.stable(rest.Columns), ignored), Eligible: eligible})
}

func (w *writer) allNull(names []string) string {
	conditions := []string{"1 = 1"}
	for _, name := range names {
		conditions = append(conditions, "t."+w.quote(name)+" IS NULL")
	}
	return strings.Join(conditions, " AND ")
}

// stable names those of some columns that are not volatile.
func (w *writer) stable(columns []schema.Column) []string {
	return w.without(schema.Names(columns), w.next.Columns.NamesOf(w.next.Volatile...))
}

// gaps lists the sets of later columns that unpaired stored rows have no values in, the smallest first.
func (w *writer) gaps(ctx context.Context, rest unpaired, fresh rowdiff.Set) (patterns [][]string, err error) {
	sparse := w.stable(w.pick(w.pick(rest.Columns, schema.Names(fresh.Columns)...), w.next.Columns.NamesOf(w.next.Sparse...)...))
	if len(sparse) == 0 {
		return nil, nil
	}
	flags := make([]string, len(sparse))
	for i, name := range sparse {
		flags[i] = fmt.Sprintf("CASE WHEN t.%s IS NULL THEN 1 ELSE 0 END AS n%d", w.quote(name), i)
	}
	rows, err := w.query(ctx, "SELECT DISTINCT "+strings.Join(flags, ", ")+" FROM "+w.comparer().Stored(rest.Sides).From+" AS t")
	for _, row := range rows.Values {
		var lacking []string
		for i, flag := range row {
			if adapters.Int(flag) == 1 {
				lacking = append(lacking, sparse[i])
			}
		}
		if len(lacking) > 0 {
			patterns = append(patterns, lacking)
		}
	}
	slices.SortFunc(patterns, func(a, b []string) int { return cmp.Or(cmp.Compare(len(a), len(b)), slices.Compare(a, b)) })
	// Each costs a statement. Rows that were written before a column came are among the emptiest.
	const mostPatterns = 16
	return patterns[max(len(patterns)-mostPatterns, 0):], err
}

// pair stages the rows that a pairing leaves over.
func (w *writer) pair(ctx context.Context, sides rowdiff.Sides, by rowdiff.Pairing) (rest unpaired, err error) {
	rest.Sides = w.comparer().Unpaired(sides, by)
	stage, rows, err := w.stage(ctx, w.m.Relation, "SELECT * FROM "+rest.From+" AS t")
	if rest.Sides = rest.At(w.d.Name(stage)); err != nil || rows == 0 {
		return rest, err
	}
	rest.stored, err = w.count(ctx, w.comparer().Stored(rest.Sides).From, "")
	rest.fresh = rows - rest.stored
	return rest, err
}

// restage stages a query that has the columns of an earlier stage.
func (w *writer) restage(ctx context.Context, like staged, query string) (_ staged, err error) {
	like.relation, like.rows, err = w.stage(ctx, w.m.Relation, query)
	like.name = w.d.Name(like.relation)
	return like, err
}

func (w *writer) stageSet(ctx context.Context, rows rowdiff.Set) (rowdiff.Set, error) {
	stage, err := w.restage(ctx, staged{columns: rows.Columns}, "SELECT * FROM "+rows.From+" AS t")
	return stage.set(), err
}

func (s staged) set() rowdiff.Set { return rowdiff.Set{From: s.name, Columns: s.columns} }

// rowsOf is a target's rows, in the columns that the build leaves it with.
func (w *writer) rowsOf(t *target) rowdiff.Set {
	return rowdiff.Set{From: t.from, Columns: w.next.Columns.Plain()}
}

// concat is the rows of several sets, in the first one's columns.
func (s *session) concat(sets ...rowdiff.Set) rowdiff.Set {
	parts := make([]string, len(sets))
	for i, set := range sets {
		parts[i] = "SELECT " + s.list("t.", schema.Names(sets[0].Columns)) + " FROM " + set.From + " AS t"
	}
	return rowdiff.Set{From: "(" + strings.Join(parts, " UNION ALL ") + ")", Columns: sets[0].Columns}
}
