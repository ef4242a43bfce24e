package bind

import (
	"strconv"

	"github.com/moult/moult/internal/sql/parse"
)

func (b *binder) selectBody(s *parse.Select, outer *Scope) *Relation {
	scope := newScope(outer)
	scope.Select, scope.Output.Scopes = s, []*Scope{scope}
	b.joins(s.From, scope)
	scope.clause = parse.InSelect
	for _, item := range s.Items {
		b.item(item, scope)
	}
	b.terms(s.Terms, scope)
	if s.AsValue {
		b.Implicit = append(b.Implicit, &Implicit{Kind: WholeRow, Span: s.Span, Clause: parse.InSelect, Scope: scope,
			Columns: scope.Output.Columns, Open: scope.Output.Open()})
	}
	return scope.Output
}

func (b *binder) terms(terms []parse.Term, scope *Scope) {
	scope.Terms = append(scope.Terms, terms...)
	for _, term := range terms {
		scope.clause = term.Clause
		if column, ok := parse.Unwrap(term.Expr).(*parse.Column); ok {
			b.reference(column.Parts, scope, Read, true)
		} else {
			b.expr(term.Expr, scope)
		}
	}
}

func (b *binder) item(item *parse.Item, scope *Scope) {
	output := scope.Output
	if star, ok := item.Expr.(*parse.Star); ok && star.Of == nil && !star.Filtered && b.expandStar(star, item, scope) {
		return
	}
	implicit := len(b.Implicit)
	column := b.computed(item.Expr, item, scope)
	switch {
	case len(item.Aliases) > 0:
		for _, alias := range item.Aliases {
			output.Columns = append(output.Columns, b.name(&Column{Item: item, Expr: item.Expr, Reads: column.Reads}, alias))
		}
	case b.expands(item, b.Implicit[implicit:], scope):
		output.openWith(func(string) *Column { return &Column{Item: item, Expr: item.Expr, Reads: column.Reads} })
	case item.Alias.Present():
		output.Columns = append(output.Columns, b.name(column, item.Alias))
	default:
		output.Columns = append(output.Columns, column)
	}
}

var generators = map[string]bool{"UNNEST": true, "EXPLODE": true, "EXPLODE_OUTER": true, "POSEXPLODE": true,
	"POSEXPLODE_OUTER": true, "INLINE": true, "INLINE_OUTER": true, "STACK": true, "JSON_TUPLE": true}

// expands reports whether an entry yields columns whose names and number the text does not tell.
func (b *binder) expands(item *parse.Item, implicit []*Implicit, scope *Scope) bool {
	if _, ok := item.Expr.(*parse.Star); ok {
		return true
	}
	for _, use := range implicit {
		if use.Kind == Pattern && use.Scope == scope {
			return true
		}
	}
	call, ok := item.Expr.(*parse.Call)
	return ok && !item.Alias.Present() && b.dialect != parse.Postgres && generators[call.Function()]
}

// computed binds an expression and gives its column, under the name that it has without an alias.
func (b *binder) computed(e parse.Expr, item *parse.Item, scope *Scope) *Column {
	column := &Column{Item: item, Expr: e}
	firstRead, firstRef, aggregates := len(b.reads), len(b.Refs), b.aggregates
	b.expr(e, scope)
	if b.aggregates > aggregates {
		if scope.aggregated == nil {
			scope.aggregated = map[*Column]bool{}
		}
		scope.aggregated[column] = true
	}
	column.Reads = b.readsSince(firstRead)

	switch named := b.namingExpr(e).(type) {
	case *parse.Column:
		last := named.Parts[len(named.Parts)-1]
		b.name(column, last)
		if len(b.Refs) == firstRef || b.Refs[firstRef].Name != last {
			break // a struct's field
		}
		ref := b.Refs[firstRef]
		column.NameFrom = ref.Column
		if ref.Column != nil && !ref.Column.Assumed && b.dialect == parse.DuckDB {
			column.Name = ref.Column.Name // DuckDB keeps the table's spelling
		}
		if e == item.Expr {
			ref.Item = item
		}
		if parse.Unwrap(e) == parse.Expr(named) && ref.Column != nil {
			column.From, column.Reads = column.Reads, nil
		}
	case *parse.Field:
		b.name(column, named.Name)
	case *parse.Call:
		if b.dialect == parse.Postgres {
			b.name(column, named.Name[len(named.Name)-1])
		}
	}
	return column
}

// namingExpr strips what does not affect a column's default name: parentheses, and on PostgreSQL and Databricks also
// casts.
func (b *binder) namingExpr(e parse.Expr) parse.Expr {
	for {
		e = parse.Unwrap(e)
		if b.dialect != parse.Postgres && b.dialect != parse.Databricks {
			return e
		}
		if operation, ok := e.(*parse.Operation); ok && operation.Operator == parse.Cast {
			e = operation.Operands[0]
		} else if call, ok := e.(*parse.Call); ok && call.Function() == "CAST" && len(call.Args) == 1 {
			e = call.Args[0]
		} else {
			return e
		}
	}
}

func valuesColumnName(i int, d parse.Dialect) string {
	switch d {
	case parse.DuckDB:
		return "col" + strconv.Itoa(i)
	case parse.Databricks:
		return "col" + strconv.Itoa(i+1)
	}
	return d.Stored("column"+strconv.Itoa(i+1), false)
}
