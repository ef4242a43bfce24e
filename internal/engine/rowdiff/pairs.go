package rowdiff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// Sides is the stored and the fresh rows of a comparison in one set. Beside Columns,
// each row has its side and its number among the identical rows (its twins) on that side.
type Sides struct {
	Set
	numbered bool
}

const sideColumn = "_moult_fresh"

// Union puts two sets side by side. The result has the stored set's columns, in types
// that hold the values of both, and NULL in those that the fresh set lacks.
func (c Comparer) Union(stored, fresh Set) Sides {
	var columns []schema.Column
	var olds, news []string
	for _, column := range stored.Columns {
		old, now := "t."+c.quote(column.Name), "CAST(NULL AS "+column.Type+")"
		if both := c.share(stored, fresh, []string{column.Name}); len(both) > 0 {
			old, now, column.Type = c.inCommon(both[0])
		}
		columns, olds, news = append(columns, column), append(olds, old+" AS "+c.quote(column.Name)), append(news, now)
	}
	from := fmt.Sprintf("(SELECT %s, 0 AS %s FROM %s AS t\nUNION ALL SELECT %s, 1 FROM %s AS s)",
		strings.Join(olds, ", "), c.quote(sideColumn), stored.From, strings.Join(news, ", "), fresh.From)
	return Sides{Set: Set{from, columns}}
}

// Pairing says which stored and fresh rows cancel each other, one for one.
type Pairing struct {
	// Columns must be identical in the two rows.
	Columns []string
	// Eligible, if set, is a condition that the stored row t must meet.
	Eligible string
	// Sole pairs only rows that are, on each side, the one row with their values in Columns.
	Sole bool
}

// Unpaired is the rows of both sides that find no partner. It needs no join, so NULLs
// and types without an equality operator are no special case.
func (c Comparer) Unpaired(sides Sides, by Pairing) Sides {
	side, twin := c.quote(sideColumn), c.quote(state.TwinColumn(c.Dialect))
	alike := c.exact(sides, by.Columns)
	crowd := ""
	if by.Sole {
		crowd = fmt.Sprintf(", count(*) OVER (%s) AS moult_pair_all", partition(alike))
	}
	if by.Eligible != "" {
		alike = append(alike, fmt.Sprintf("CASE WHEN t.%s = 1 OR (%s) THEN 0 ELSE 1 END", side, by.Eligible))
	}
	counted := fmt.Sprintf("SELECT t.*, row_number() OVER (PARTITION BY %s ORDER BY t.%s) AS moult_pair_n, "+
		"sum(t.%[2]s) OVER (%[3]s) AS moult_pair_fresh, sum(1 - t.%[2]s) OVER (%[3]s) AS moult_pair_stored%[5]s "+
		"FROM %[4]s AS t", strings.Join(append(slices.Clip(alike), "t."+side), ", "), side, partition(alike), sides.From,
		crowd)
	unpaired := fmt.Sprintf("p.moult_pair_n > CASE WHEN p.%s = 1 THEN p.moult_pair_stored ELSE p.moult_pair_fresh END",
		side)
	if by.Sole {
		unpaired += " OR p.moult_pair_all > 2"
	}
	number := "p.moult_pair_n"
	if sides.numbered {
		number = "p." + twin
	}
	from := fmt.Sprintf("(SELECT %s, p.%s, %s AS %s FROM (%s) AS p WHERE %s)",
		c.list("p.", schema.Names(sides.Columns)), side, number, twin, counted, unpaired)
	return Sides{Set{from, sides.Columns}, true}
}

// At is the same sides, read from where they have been staged.
func (s Sides) At(from string) Sides {
	s.From = from
	return s
}

// Stored is the rows of the stored side.
func (c Comparer) Stored(sides Sides) Set { return sides.Where("t." + c.quote(sideColumn) + " = 0") }

// Fresh is the rows of the fresh side.
func (c Comparer) Fresh(sides Sides) Set { return sides.Where("t." + c.quote(sideColumn) + " = 1") }

// WithoutGone leaves out the stored rows whose key no fresh row has, which is all of them if there is no key.
func (c Comparer) WithoutGone(sides Sides, key []string) Sides {
	exprs, side := c.exact(sides, key), c.quote(sideColumn)
	if len(key) == 0 || len(exprs) < len(key) {
		sides.Set = c.Fresh(sides)
		return sides
	}
	sides.From = fmt.Sprintf("(SELECT * FROM (SELECT t.*, max(t.%s) OVER (%s) AS moult_key_stays FROM %s AS t) AS p "+
		"WHERE p.moult_key_stays = 1)",
		side, partition(exprs), sides.From)
	return sides
}

// Aggregates is the query for an aggregate of a column on the stored side, and on the fresh side.
func (c Comparer) Aggregates(sides Sides, function, expr string) string {
	return fmt.Sprintf("SELECT %s(CASE WHEN t.%s = 0 THEN %s END) AS stored_side, "+
		"%[1]s(CASE WHEN t.%[2]s = 1 THEN %[3]s END) AS fresh_side FROM %[4]s AS t",
		function, c.quote(sideColumn), expr, sides.From)
}

// Lacking is the numbered rows that a table lacks: the row numbered n, if the table has fewer than n identical rows.
func (c Comparer) Lacking(numbered, table Set, columns []string) Set {
	sides, side := c.Union(numbered, table), c.quote(sideColumn)
	return Set{fmt.Sprintf("(SELECT * FROM (SELECT t.*, sum(t.%s) OVER (%s) AS moult_pair_fresh FROM %s AS t) AS p "+
		"WHERE p.%[1]s = 0 AND p.%[4]s > p.moult_pair_fresh)",
		side, partition(c.exact(sides, columns)), sides.From, c.quote(state.TwinColumn(c.Dialect))), sides.Columns}
}

// exact gives some columns of the row t in a form that tells all values apart.
func (c Comparer) exact(sides Sides, names []string) (exprs []string) {
	for _, column := range c.share(sides.Set, sides.Set, names) {
		exprs = append(exprs, c.Dialect.Exact("t."+c.quote(column.name), column.stored))
	}
	return exprs
}

func partition(exprs []string) string {
	if len(exprs) == 0 {
		return ""
	}
	return "PARTITION BY " + strings.Join(exprs, ", ")
}
