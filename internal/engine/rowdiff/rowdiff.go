// Package rowdiff compares stored rows with a query's, in the warehouse. Plans and
// writes ask it the same questions, so that they cannot disagree on what is at stake.
package rowdiff

import (
	"context"
	"fmt"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/audit"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/sql/schema"
)

// Set is SQL for a FROM clause, and its columns.
type Set struct {
	From    string
	Columns []schema.Column
}

// Where is the rows t of a set that meet a condition.
func (s Set) Where(condition string) Set {
	return Set{"(SELECT * FROM " + s.From + " AS t WHERE " + condition + ")", s.Columns}
}

// Comparer writes comparisons in a dialect, and runs them through Query.
type Comparer struct {
	Dialect adapters.Dialect
	Query   func(ctx context.Context, query string) (adapters.Rows, error)
}

func (c Comparer) naming() schema.Naming { return schema.Naming{Syntax: c.Dialect.Syntax()} }

func (c Comparer) quote(name string) string { return c.Dialect.Syntax().Quote(name) }

func (c Comparer) list(prefix string, names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = prefix + c.quote(name)
	}
	return strings.Join(quoted, ", ")
}

// example shows some columns of one of a set's rows, or is "" if it has none.
func (c Comparer) example(ctx context.Context, from string, names []string) (string, error) {
	rows, err := c.Query(ctx, c.Dialect.Limit("SELECT "+c.list("t.", names)+" FROM "+from+" AS t", 1))
	if len(rows.Values) == 0 {
		return "", err
	}
	return c.show(rows.Columns, rows.Values[0]), nil
}

func (c Comparer) show(columns []schema.Column, row []any) string {
	return audit.ShowRow(c.Dialect, columns, row, func(string) bool { return true })
}

// RepeatedKey shows a key that several rows of from have, or is "".
func (c Comparer) RepeatedKey(ctx context.Context, from string, key []string) (string, error) {
	rows, err := c.Query(ctx, c.Dialect.Limit(fmt.Sprintf(
		"SELECT count(*) AS %s, %s FROM %s AS t GROUP BY %[2]s HAVING count(*) > 1",
		c.quote("_moult_rows"), c.list("t.", key), from), 1))
	if len(rows.Values) == 0 {
		return "", err
	}
	return fmt.Sprintf("%d rows have %s", adapters.Int(rows.First()), c.show(rows.Columns[1:], rows.Values[0][1:])), nil
}

// shared is a column that two sets have, with its type in each.
type shared struct{ name, stored, fresh string }

// share pairs the columns of these names, as far as both sets have them.
func (c Comparer) share(stored, fresh Set, names []string) (columns []shared) {
	for _, name := range names {
		old, isStored := c.naming().Find(stored.Columns, name)
		now, isFresh := c.naming().Find(fresh.Columns, name)
		if isStored && isFresh {
			columns = append(columns, shared{old.Name, old.Type, now.Type})
		}
	}
	return columns
}

// common is a type that holds a column's values on both sides.
func (c Comparer) common(column shared) string {
	d := c.Dialect
	fit, both := schema.Compare(d.ParseType(column.stored), d.ParseType(column.fresh), d.Capabilities().MaxDecimalDigits)
	switch fit {
	case schema.Identical, schema.Narrower:
		return column.stored
	case schema.Wider:
		return column.fresh
	case schema.Overlapping:
		return d.SpellType(both)
	}
	return d.SpellType(schema.Type{Kind: schema.Text})
}

// inCommon gives a column of the stored row t and of the fresh row s, in a type that holds both.
func (c Comparer) inCommon(column shared) (stored, fresh, typ string) {
	typ, name := c.common(column), c.quote(column.name)
	return c.Dialect.Convert("t."+name, column.stored, typ), c.Dialect.Convert("s."+name, column.fresh, typ), typ
}

// hasKey is the condition that fresh has a row with the key of the stored row t.
func (c Comparer) hasKey(fresh Set, key []shared) string {
	terms := make([]string, len(key))
	for i, column := range key {
		terms[i] = c.Dialect.SameKey(c.inCommon(column))
	}
	return exists(fresh, terms)
}

func exists(fresh Set, terms []string) string {
	return "EXISTS (SELECT 1 FROM " + fresh.From + " AS s WHERE " + strings.Join(terms, " AND ") + ")"
}

func (c Comparer) cursor(typ string) evolve.Cursor {
	return evolve.Cursor{Type: c.Dialect.ParseType(typ)}
}
