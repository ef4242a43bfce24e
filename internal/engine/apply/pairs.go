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

// pairer finds which of a write's fresh rows are the same as stored rows, and so change nothing.
type pairer struct{ *Writer }

// unpaired is the stored rows that a write does not give again, beside the write's new rows.
type unpaired struct {
	rowdiff.Sides
	stored, fresh int64
}

func (u unpaired) onBothSides() bool { return u.stored > 0 && u.fresh > 0 }

// pairUp cancels each stored row against an identical fresh row. A volatile column is no
// difference, nor is a value in a column that the stored row was written without.
func (p pairer) pairUp(ctx context.Context, stored, fresh rowdiff.Set) (unpaired, error) {
	rest, err := p.pairExactly(ctx, stored, fresh)
	if err != nil {
		return rest, err
	}
	return p.pairFilled(ctx, rest, fresh)
}

// pairExactly leaves the rows that a reader would see change. Only a volatile column is no difference.
func (p pairer) pairExactly(ctx context.Context, stored, fresh rowdiff.Set) (unpaired, error) {
	sides := p.Comparer().Union(stored, fresh)
	return p.pair(ctx, sides, rowdiff.Pairing{Columns: p.StableColumns(sides.Columns)})
}

// pairFilled cancels the stored rows that only gain values in columns that they were written without.
func (p pairer) pairFilled(ctx context.Context, rest unpaired, fresh rowdiff.Set) (unpaired, error) {
	if !rest.onBothSides() {
		return rest, nil
	}
	patterns, err := p.nullPatterns(ctx, rest, fresh)
	for _, lacking := range patterns {
		if err == nil && rest.onBothSides() {
			rest, err = p.pairWithout(ctx, rest, lacking, p.allNull(lacking))
		}
	}
	return rest, err
}

// pairIgnoring cancels the rows that differ only in the ignored columns, where the stored row is eligible.
func (p pairer) pairIgnoring(ctx context.Context, rest unpaired, ignored []string, eligible string) (unpaired, error) {
	patterns, err := p.nullPatterns(ctx, rest, rest.Set)
	for _, lacking := range slices.Concat([][]string{nil}, patterns) {
		if err == nil && rest.onBothSides() {
			rest, err = p.pairWithout(ctx, rest, slices.Concat(ignored, lacking), "("+eligible+") AND "+p.allNull(lacking))
		}
	}
	return rest, err
}

func (p pairer) pairWithout(ctx context.Context, rest unpaired, ignored []string, eligible string) (unpaired, error) {
	return p.pair(ctx, rest.Sides, rowdiff.Pairing{
		Columns: p.Without(p.StableColumns(rest.Columns), ignored), Eligible: eligible,
	})
}

func (p pairer) allNull(names []string) string {
	conditions := []string{"1 = 1"}
	for _, name := range names {
		conditions = append(conditions, "t."+p.Quote(name)+" IS NULL")
	}
	return strings.Join(conditions, " AND ")
}

// nullPatterns lists the sets of later-added columns that are NULL in some unpaired stored row, the smallest first.
func (p pairer) nullPatterns(ctx context.Context, rest unpaired, fresh rowdiff.Set) (patterns [][]string, err error) {
	shared := p.Pick(rest.Columns, schema.Names(fresh.Columns)...)
	sparse := p.StableColumns(p.Pick(shared, p.Next.Columns.NamesOf(p.Next.Sparse...)...))
	if len(sparse) == 0 {
		return nil, nil
	}
	flags := make([]string, len(sparse))
	for i, name := range sparse {
		flags[i] = fmt.Sprintf("CASE WHEN t.%s IS NULL THEN 1 ELSE 0 END AS n%d", p.Quote(name), i)
	}
	stored := p.Comparer().Stored(rest.Sides)
	rows, err := p.Query(ctx, "SELECT DISTINCT "+strings.Join(flags, ", ")+" FROM "+stored.From+" AS t")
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
func (p pairer) pair(ctx context.Context, sides rowdiff.Sides, by rowdiff.Pairing) (rest unpaired, err error) {
	rest.Sides = p.Comparer().Unpaired(sides, by)
	stage, rows, err := p.Stage(ctx, p.Step.Relation, "SELECT * FROM "+rest.From+" AS t")
	if rest.Sides = rest.At(p.Dialect.Name(stage)); err != nil || rows == 0 {
		return rest, err
	}
	rest.stored, err = p.Count(ctx, p.Comparer().Stored(rest.Sides).From, "")
	rest.fresh = rows - rest.stored
	return rest, err
}
