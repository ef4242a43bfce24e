package bind

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/sql/parse"
)

// readsOf binds an expression and gives the columns that it reads.
func (b *binder) readsOf(e parse.Expr, scope *Scope) []*Column {
	first := len(b.reads)
	b.expr(e, scope)
	return b.readsSince(first)
}

func (b *binder) readsSince(first int) []*Column { return slices.Clip(b.reads[first:]) }

func (b *binder) exprs(list []parse.Expr, scope *Scope) {
	for _, e := range list {
		b.expr(e, scope)
	}
}

func (b *binder) expr(e parse.Expr, scope *Scope) {
	switch e := e.(type) {
	case *parse.Column:
		b.reference(e.Parts, scope, Read, false)
	case *parse.Operation:
		if e.Operator == parse.Position {
			b.reads = append(b.reads, b.withinLimit(scope.row.Columns)...)
		}
		b.exprs(e.Operands, scope)
	case *parse.Call:
		b.call(e, scope)
	case *parse.Field:
		b.expr(e.Of, scope)
	case *parse.Star:
		b.starValue(e, WholeRow, scope)
	case *parse.Lambda:
		outer := len(b.lambdaNames)
		for _, param := range e.Params {
			b.lambdaNames = append(b.lambdaNames, b.dialect.NameKey(param))
		}
		b.exprs(e.Body, scope)
		b.lambdaNames = b.lambdaNames[:outer]
	case *parse.Query:
		output := b.subquery(e, scope)
		b.reads = append(b.reads, output.Columns...)
	}
}

func (b *binder) subquery(query *parse.Query, scope *Scope) *Relation {
	inAggregate, aggregates := b.inAggregate, b.aggregates
	b.inAggregate = false
	output := b.query(query, scope, nil)
	b.inAggregate, b.aggregates = inAggregate, aggregates
	return output
}

// aggregateFunctions need not be complete: it only resolves names that would otherwise count as ambiguous.
var aggregateFunctions = strings.Fields(`SUM COUNT AVG MIN MAX MEDIAN ANY_VALUE ARRAY_AGG STRING_AGG LISTAGG
	BOOL_AND BOOL_OR COUNT_IF COUNTIF STDDEV VARIANCE MIN_BY MAX_BY ARG_MIN ARG_MAX APPROX_COUNT_DISTINCT`)

func (b *binder) call(call *parse.Call, scope *Scope) {
	function := call.Function()
	if receiver, ok := call.Receiver.(*parse.Column); !ok || !b.isSchema(receiver, scope) {
		b.expr(call.Receiver, scope)
	}
	if !call.Windowed && slices.Contains(aggregateFunctions, function) {
		b.aggregates++
		defer func(was bool) { b.inAggregate = was }(b.inAggregate)
		b.inAggregate = true
	}
	if b.treatsNameAsText(call) {
		b.Implicit = append(b.Implicit, &Implicit{Kind: NameAsText, Span: call.Span, Clause: scope.clause, Scope: scope,
			Columns: scope.row.Columns, Open: len(scope.openSources()) > 0})
	}
	switch {
	case function == "COLUMNS" && b.dialect == parse.DuckDB:
		b.columnsExpression(call, scope)
	case function == "EXISTS" && len(call.Args) == 1:
		b.exists(call.Args[0], scope)
	default:
		for _, arg := range call.Args {
			b.argument(arg, function, scope)
		}
	}
	b.exprs(call.Modifiers, scope)
}

func (b *binder) treatsNameAsText(call *parse.Call) bool {
	switch name := call.Name[len(call.Name)-1].Name; b.dialect {
	case parse.DuckDB:
		return strings.EqualFold(name, "alias")
	case parse.Snowflake, parse.Databricks:
		return strings.EqualFold(name, "identifier")
	default:
		return false
	}
}

func (b *binder) argument(arg parse.Expr, function string, scope *Scope) {
	switch arg := arg.(type) {
	case *parse.Star:
		if strings.HasPrefix(function, "COUNT") && arg.End-arg.Start == len("*") {
			return
		}
	case *parse.Column:
		if function == "STRUCT_PACK" || function == "STRUCT" || function == "STRUCT_INSERT" || function == "XMLFOREST" {
			b.reference(arg.Parts, scope, FieldName, false)
			return
		}
	}
	b.expr(arg, scope)
}

// isSchema tells main.f(x) from the method call name.lower().
func (b *binder) isSchema(receiver *parse.Column, scope *Scope) bool {
	key := b.dialect.NameKey(receiver.Parts[0])
	if len(receiver.Parts) > 1 && b.findSource(receiver.Parts[:1], scope) != nil {
		return false
	}
	for ; scope != nil; scope = scope.Parent {
		if len(scope.known(key)) > 0 || len(scope.Output.named(key)) > 0 {
			return false
		}
		if len(scope.openSources()) > 0 && b.dialect == parse.DuckDB {
			return key == "main" || key == "pg_catalog" || key == "system" || key == "temp"
		}
	}
	return true
}

func (b *binder) columnsExpression(call *parse.Call, scope *Scope) {
	if len(call.Args) == 1 {
		if star, ok := call.Args[0].(*parse.Star); ok {
			b.starValue(star, Pattern, scope)
			return
		}
	}
	b.exprs(call.Args, scope)
	b.starValue(&parse.Star{Span: call.Span}, Pattern, scope)
}

// exists binds EXISTS (SELECT * ...), whose plain star reads nothing.
func (b *binder) exists(arg parse.Expr, scope *Scope) {
	query, ok := parse.Unwrap(arg).(*parse.Query)
	if !ok {
		b.expr(arg, scope)
		return
	}
	first := len(b.Implicit)
	b.subquery(query, scope)
	kept := slices.DeleteFunc(b.Implicit[first:], func(use *Implicit) bool {
		return use.Kind == Star && parse.Body(use.Scope.Select) == query.Body
	})
	b.Implicit = b.Implicit[:first+len(kept)]
}
