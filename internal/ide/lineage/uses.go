package lineage

import (
	"slices"

	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// tableColumn is a column of an input, by its key.
type tableColumn struct {
	table *bind.Table
	key   string
}

// use is what one model does with one column of an input.
type use struct {
	Edge
	output string // empty for Filters
}

// uses gives what a model does with one column of a table.
func (g *Graph) uses(reader *model.Model, table *bind.Table, column string) (uses []use) {
	d, bound := g.project.Syntax(), g.bind(reader)
	if bound.readers == nil {
		g.indexUses(reader, bound)
	}
	wanted := tableColumn{table, d.Key(column)}
	// A star over unknown columns passes on one that nothing in the query names.
	if output := bound.Output.Column(column, d); output != nil && output.Assumed {
		g.origins(output, func(stored *bind.Column, edge Edge) {
			if (tableColumn{stored.Source.Table, d.Key(stored.Name)}) == wanted {
				edge.Uncertain = output.Expr != nil
				uses = append(uses, use{edge, output.Name})
			}
		})
	}
	return append(uses, bound.readers[wanted]...)
}

func (g *Graph) indexUses(reader *model.Model, bound *boundModel) {
	bound.readers = map[tableColumn][]use{}
	keyOf := func(stored *bind.Column) tableColumn {
		return tableColumn{stored.Source.Table, g.project.Syntax().Key(stored.Name)}
	}
	for _, output := range slices.Concat(bound.Output.Columns, g.added(reader)) {
		g.origins(output, func(stored *bind.Column, edge Edge) {
			bound.readers[keyOf(stored)] = append(bound.readers[keyOf(stored)], use{edge, g.label(reader, output)})
		})
	}
	selected := make(map[tableColumn]bool, len(bound.readers))
	for from := range bound.readers {
		selected[from] = true
	}
	note := func(columns []*bind.Column, clause parse.Clause) {
		for _, column := range columns {
			g.origins(column, func(stored *bind.Column, edge Edge) {
				// A column that is selected somewhere and reaches no output still has to exist.
				if from := keyOf(stored); !selected[from] || !yieldsColumns(clause) {
					edge.Kind, edge.Clauses = Filters, []parse.Clause{clause}
					bound.readers[from] = append(bound.readers[from], use{Edge: edge})
				}
			})
		}
	}
	for _, ref := range bound.Refs {
		note(ref.Candidates(), outermostClause(ref.Scope, ref.Clause, ref.Name.Span))
	}
	for _, implicit := range bound.Implicit {
		clause := outermostClause(implicit.Scope, implicit.Clause, implicit.Span)
		if implicit.Kind == bind.NaturalJoin {
			note(g.withSharedNames(implicit.Columns), clause)
		} else if !yieldsColumns(clause) {
			note(implicit.Columns, clause)
		}
	}
}

func yieldsColumns(clause parse.Clause) bool {
	return clause == parse.InSelect || clause == parse.InFrom
}

// outermostClause counts the select list of WHERE id IN (SELECT id ...) as part of that WHERE.
func outermostClause(scope *bind.Scope, clause parse.Clause, span parse.Span) parse.Clause {
	for ; scope != nil; scope = scope.Parent {
		holds := func(e parse.Expr) bool { return e.Range().Contains(span) }
		if i := slices.IndexFunc(scope.Terms, func(term parse.Term) bool { return holds(term.Expr) }); i >= 0 {
			clause = scope.Terms[i].Clause
		} else if scope.Select != nil &&
			slices.ContainsFunc(scope.Select.From,
				func(join *parse.Join) bool { return slices.ContainsFunc(join.On, holds) }) {
			clause = parse.InJoin
		}
	}
	return clause
}

func (g *Graph) withSharedNames(columns []*bind.Column) []*bind.Column {
	d, count := g.project.Syntax(), map[string]int{}
	for _, column := range columns {
		count[d.Key(column.Name)]++
	}
	return slices.DeleteFunc(slices.Clone(columns), func(column *bind.Column) bool {
		return count[d.Key(column.Name)] < 2
	})
}
