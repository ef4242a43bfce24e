package bind

import (
	"slices"

	"github.com/moult/moult/internal/sql/parse"
)

// precedence is what wins where an input and an output have the same name.
type precedence uint8

const (
	inputAlways  precedence = iota // in every engine
	inputFirst                     // in this dialect, as far as its documentation says
	outputFirst                    // likewise
	outputAlways                   // in every engine
)

// visibleOutputs finds the outputs with a key, if the clause being bound can see them.
// It gives them all, because engines differ: one takes the first, another the last, and a third refuses.
func (b *binder) visibleOutputs(scope *Scope, key string, wholeTerm bool) ([]*Column, precedence) {
	if scope.Select == nil {
		return b.setOperationOutputs(scope.Output, key), outputAlways
	}
	order, visible := b.precedenceIn(scope.clause, wholeTerm)
	if !visible {
		return nil, inputAlways
	}
	outputs := scope.Output.named(key)
	if b.inAggregate && len(outputs) > 0 {
		// An aggregate cannot hold another, so in sum(total) the name is not that of sum(x) AS total.
		outputs = slices.DeleteFunc(slices.Clone(outputs), func(output *Column) bool { return scope.aggregated[output] })
	}
	return outputs, order
}

// setOperationOutputs finds the columns of a set operation that have a name in any branch, as DuckDB does.
func (b *binder) setOperationOutputs(output *Relation, key string) (found []*Column) {
	if found = output.named(key); len(found) > 0 {
		return found
	}
	for _, column := range output.Columns {
		if slices.ContainsFunc(column.From, func(from *Column) bool { return from.key == key }) {
			found = append(found, column)
		}
	}
	if found == nil {
		return nonNil(output.assume(key, b.dialect))
	}
	return found
}

func (b *binder) precedenceIn(clause parse.Clause, wholeTerm bool) (order precedence, visible bool) {
	d := b.dialect
	strict := d == parse.Postgres || d == parse.TSQL // aliases are seen only as whole terms
	switch clause {
	case parse.InSelect:
		return inputAlways, !strict && d != parse.BigQuery
	case parse.InWhere:
		return inputAlways, d == parse.DuckDB || d == parse.Snowflake
	case parse.InGroup:
		if d == parse.BigQuery {
			return outputFirst, true
		}
		return inputAlways, !strict || wholeTerm && d == parse.Postgres
	case parse.InOrder, parse.InDistinct:
		if wholeTerm {
			return outputAlways, true
		}
		if d == parse.Databricks && !b.inAggregate {
			return outputFirst, true
		}
	case parse.InHaving:
		if d == parse.DuckDB && !b.inAggregate {
			return outputFirst, true
		}
	case parse.InQualify, parse.InWindow:
	default:
		return inputAlways, false
	}
	if d == parse.BigQuery {
		return outputFirst, true
	}
	return inputFirst, !strict
}
