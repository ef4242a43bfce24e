package refactor

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// findObstacles blocks each place where the column is used without being named, or
// is named without certainty, and holds what lies behind it.
func (q *query) findObstacles() {
	for _, use := range q.binding.Implicit {
		if slices.ContainsFunc(use.Columns, q.reached) {
			q.checkImplicit(use)
		}
	}
	for _, ref := range q.binding.Refs {
		q.checkReference(ref)
	}
	q.checkJoins()
	q.checkRepeatedOutput()
}

func (q *query) checkImplicit(use *bind.Implicit) {
	switch use.Kind {
	case bind.Star:
		// A join in parentheses has a star that nobody wrote, and no select list.
		if use.Scope.Select != nil && q.blocksAtStar(use) {
			q.heldSpans = append(q.heldSpans, use.Span)
		}
	case bind.Pattern:
		q.heldSpans = append(q.heldSpans, use.Span)
		q.block(ColumnsExpression, use.Span, "this picks columns by their names, and %s is among those it sees. "+
			"List them",
			q.from)
	case bind.NameAsText:
		q.heldSpans = append(q.heldSpans, use.Span)
		q.block(ColumnsExpression, use.Span,
			"this takes or gives a column's name as text, and %s is among those it sees. Write the name out",
			q.from)
	case bind.WholeRow:
		q.block(WholeRow, use.Span, "the whole row is one value here, and its field %s would be renamed. "+
			"Build the value from named columns",
			q.from)
	case bind.NaturalJoin:
		q.checkNaturalJoin(use)
	case bind.ByName:
		q.holdAll(use.Columns)
		q.block(UnionByName, use.Span,
			"the branches are matched by name, so renaming %s in one changes the rows. Give it an alias in each",
			q.from)
	case bind.Reshaped:
		q.checkReshape(use)
	}
}

// blocksAtStar blocks a star unless stars are followed, as those of the column's own model always are.
func (q *query) blocksAtStar(use *bind.Implicit) bool {
	if q.FollowStars || q.defined != nil {
		return false
	}
	for _, c := range use.Scope.Output.Columns {
		if starOf(c) == use.Star && c.NameFrom != nil && q.reached(c) {
			q.held[c] = true
		}
	}
	q.block(SelectStar, use.Span, "a star reads %s without naming it, so the column's name would change unseen", q.from)
	return true
}

// holdAll holds the reached columns, and the references that give them their names.
func (q *query) holdAll(columns []*bind.Column) {
	for _, c := range columns {
		if q.reached(c) {
			q.held[c] = true
			q.heldSpans = append(q.heldSpans, c.NamedBy.Span)
		}
	}
}

// checkReshape lets a column pass a PIVOT or UNPIVOT, as through a star, only if that does not read it.
func (q *query) checkReshape(use *bind.Implicit) {
	reads := slices.ContainsFunc(q.binding.Refs, func(ref *bind.Ref) bool {
		return ref.Scope == use.Scope && q.touches(ref)
	})
	picks := slices.ContainsFunc(q.binding.Implicit, func(other *bind.Implicit) bool {
		return other != use && other.Scope == use.Scope
	})
	opaque := slices.ContainsFunc(q.binding.Sources, func(s *bind.Source) bool {
		return s.Node.Span == use.Span && s.Node.Reshape != nil && s.Node.Reshape.Kind == parse.Opaque
	})
	if !reads && !picks && !opaque {
		q.blocksAtStar(use)
		return
	}
	for _, c := range use.Columns {
		q.held[c] = q.reached(c)
	}
	q.block(Pivot, use.Span, "the name %s may become a value or a part of a new column's name here. "+
		"Give it an alias in a subquery",
		q.from)
}

func (q *query) checkReference(ref *bind.Ref) {
	switch {
	case ref.Name.Quoted && (ref.Column == nil || ref.Column.Assumed) && strings.Contains(ref.Name.Name, "(") &&
		q.findOld(ref.Name.Name) != nil:
		q.block(UnnamedColumn, ref.Name.Span,
			"this reads a column that is named after an expression on %s. Give that an alias", q.from)
	case !q.touches(ref):
	case q.functionBeside(ref) != nil:
		q.hold(ref)
		q.block(OpaqueRelation, ref.Name.Span, "%s could be a column of %s, whose columns are not visible. Qualify it",
			q.from, strings.Join(strings.Fields(q.functionBeside(ref).Text(q.text)), " "))
	case q.isUncertain(ref):
		q.hold(ref)
		q.block(UnresolvedReference, ref.Name.Span,
			"%s could belong to more than one relation here. Qualify it, or build the project so that their columns "+
				"are known",
			q.from)
	}
}

func (q *query) isUncertain(ref *bind.Ref) bool {
	return slices.ContainsFunc(ref.Rivals, func(c *bind.Column) bool {
		return q.reached(c) != q.reached(ref.Column)
	}) ||
		q.functionBeside(ref) != nil
}

// checkRepeatedOutput blocks a model that has the old name twice, for two columns: its readers cannot be told apart.
func (q *query) checkRepeatedOutput() {
	outputs := q.binding.Output.Columns
	other := slices.IndexFunc(outputs, func(c *bind.Column) bool { return q.from.is(c.Name) && !q.reached(c) })
	if other >= 0 && slices.ContainsFunc(outputs, q.reached) &&
		(len(q.models.Children(q.model.Name)) > 0 || q.model.Materialized.KeepsHistory()) {
		q.holdAll(outputs)
		q.block(UnresolvedReference, q.spanOf(outputs[other]), "%s has two columns named %s. Give one of them an alias",
			q.model.Name, q.from)
	}
}

// spanOf gives the text that brings a column into the query.
func (q *query) spanOf(c *bind.Column) parse.Span {
	for ; c != nil; c = c.NameFrom {
		switch {
		case c.NamedBy.Present():
			return c.NamedBy.Span
		case c.Item != nil:
			return c.Item.Span
		}
	}
	return parse.Span{Start: q.start, End: q.start}
}
