package compare

import (
	"slices"
	"strconv"

	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// GroupKey names the outputs that the query's GROUP BY makes unique, or is nil. It looks
// through CTEs and subqueries that are read without a join.
func (a *Analysis) GroupKey() []string {
	if a == nil {
		return nil
	}
	scope := a.groupingScope()
	if scope == nil {
		return nil
	}
	var key []string
	for _, grouped := range a.groupedBy(scope) {
		at := slices.IndexFunc(a.outputs, func(name string) bool {
			return passesThrough(a.byName[a.dialect.Key(name)], grouped)
		})
		if at < 0 {
			return nil
		}
		key = append(key, a.outputs[at])
	}
	return key
}

func (a *Analysis) groupingScope() *bind.Scope {
	for relation, depth := a.Output, 0; relation != nil && len(relation.Scopes) == 1 && depth <= len(a.Sources); depth++ {
		scope := relation.Scopes[0]
		if scope.Select.GroupByAll || slices.ContainsFunc(scope.Terms, isGrouping) {
			return scope
		}
		if len(scope.Sources) != 1 {
			break
		}
		relation = scope.Sources[0].Inner
	}
	return nil
}

func isGrouping(term parse.Term) bool { return term.Clause == parse.InGroup }

// groupedBy gives the output of a scope for each term of its GROUP BY, and nil for a term that is not an output.
func (a *Analysis) groupedBy(scope *bind.Scope) (grouped []*bind.Column) {
	outputs := scope.Output.Columns
	if scope.Select.GroupByAll {
		return slices.DeleteFunc(slices.Clone(outputs), scope.Aggregates)
	}
	for _, term := range scope.Terms {
		if !isGrouping(term) {
			continue
		}
		id := a.identifyExpr(a.atoms(term.Expr.Range()))
		named := a.names[term.Expr.Range().Start]
		at := slices.IndexFunc(outputs, func(output *bind.Column) bool {
			if len(named.refs) > 0 && named.end == term.Expr.Range().End {
				return passesThrough(output, named.refs[0].Column)
			}
			return output.Expr != nil && a.identifyExpr(a.atoms(output.Expr.Range())) == id
		})
		if position, err := strconv.Atoi(term.Expr.Range().Text(a.sql)); err == nil && position <= len(outputs) {
			at = position - 1
		}
		if at < 0 {
			return []*bind.Column{nil}
		}
		grouped = append(grouped, outputs[at])
	}
	return grouped
}

// passesThrough reports whether a column is another, unchanged.
func passesThrough(column, other *bind.Column) bool {
	for seen := map[*bind.Column]bool{}; column != nil && !seen[column]; column = column.From[0] {
		if seen[column] = true; column == other {
			return true
		}
		if len(column.From) != 1 {
			break
		}
	}
	return false
}
