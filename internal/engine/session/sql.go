package session

import (
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/sql/schema"
)

// Quote quotes a column's name.
func (s *Session) Quote(name string) string { return s.Naming.Syntax.Quote(name) }

// List joins quoted column names, each after prefix.
func (s *Session) List(prefix string, names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = prefix + s.Quote(name)
	}
	return strings.Join(quoted, ", ")
}

// Null is a NULL of a type.
func (s *Session) Null(typ string) string {
	return "CAST(NULL AS " + typ + ")"
}

// SameKey is the condition that the rows a and b have one key, NULL equal to NULL.
func (s *Session) SameKey(a, b string, key []schema.Column) string {
	conditions := make([]string, len(key))
	for i, column := range key {
		conditions[i] = s.Dialect.SameKey(a+"."+s.Quote(column.Name), b+"."+s.Quote(column.Name), column.Type)
	}
	return strings.Join(conditions, " AND ")
}

// Matched is the condition that a merge's source has the key of the stored row t.
func (s *Session) Matched(merge adapters.Merge) string {
	return "EXISTS (SELECT 1 FROM " + s.Dialect.Name(merge.Source) + " AS s WHERE " + merge.Match + ")"
}

// Pick returns the columns with these names, and skips a name that no column has.
func (s *Session) Pick(columns []schema.Column, names ...string) []schema.Column {
	var picked []schema.Column
	for _, name := range names {
		if column, ok := s.Naming.Find(columns, name); ok {
			picked = append(picked, column)
		}
	}
	return picked
}

// Without returns the names that are not among others.
func (s *Session) Without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return s.Naming.Has(others, name) })
}

// Concat is the rows of several sets, in the first set's columns.
func (s *Session) Concat(sets ...rowdiff.Set) rowdiff.Set {
	parts := make([]string, len(sets))
	for i, set := range sets {
		parts[i] = "SELECT " + s.List("t.", schema.Names(sets[0].Columns)) + " FROM " + set.From + " AS t"
	}
	return rowdiff.Set{From: "(" + strings.Join(parts, " UNION ALL ") + ")", Columns: sets[0].Columns}
}

// Project reads a table as if renames and then changes had been made.
func (s *Session) Project(table *adapters.Table, renames []schema.Rename, changes []adapters.Change) rowdiff.Set {
	if len(renames)+len(changes) == 0 {
		return rowdiff.Set{From: s.Dialect.Name(table.Relation), Columns: table.Columns}
	}
	var columns []schema.Column
	var list []string
	add := func(expr string, column schema.Column) {
		columns, list = append(columns, column), append(list, expr+" AS "+s.Quote(column.Name))
	}
	for _, column := range table.Columns {
		expr := "t." + s.Quote(column.Name)
		column.Name = s.Naming.After(renames, column.Name)
		at := slices.IndexFunc(changes, func(c adapters.Change) bool { return s.Naming.Same(c.Column.Name, column.Name) })
		switch {
		case at < 0:
			add(expr, column)
		case changes[at].Kind == adapters.Retype:
			to := changes[at].To
			add(s.Dialect.Convert(expr, column.Type, to), schema.Column{Name: column.Name, Type: to})
		}
	}
	for _, change := range changes {
		if change.Kind == adapters.Add {
			add(s.Null(change.Column.Type), change.Column)
		}
	}
	from := "(SELECT " + strings.Join(list, ", ") + " FROM " + s.Dialect.Name(table.Relation) + " AS t)"
	return rowdiff.Set{From: from, Columns: columns}
}

// Nested makes a query fit in a FROM clause. The query may end in a comment.
func Nested(query string) string { return "(\n" + query + "\n)" }

// NotTrue negates a condition that may be NULL.
func NotTrue(condition string) string { return "CASE WHEN " + condition + " THEN 1 ELSE 0 END = 0" }
