package refactor

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// usingJoin is a join with USING. For each name, sides holds the left reference and then the right one.
type usingJoin struct {
	*parse.Join
	sides []*bind.Ref
}

// joinIndex finds a query's joins with USING.
type joinIndex struct {
	// all is in the order of the text.
	all     []*usingJoin
	byName  map[int]*usingJoin
	byRight map[*bind.Column]*usingJoin
}

func indexJoins(binding *bind.Binding) (index joinIndex) {
	if !slices.ContainsFunc(binding.Refs, func(ref *bind.Ref) bool { return ref.Role == bind.UsingLeft }) {
		return index
	}
	index.byName, index.byRight = map[int]*usingJoin{}, map[*bind.Column]*usingJoin{}
	for _, source := range binding.Sources {
		if s := source.Scope.Select; s != nil && source.Index == 0 {
			index.add(s.From)
		}
	}
	for _, ref := range binding.Refs {
		join := index.byName[ref.Name.Start]
		if join == nil {
			continue
		}
		if join.sides = append(join.sides, ref); len(join.sides) == 1 {
			index.all = append(index.all, join)
		}
		if ref.Role == bind.UsingRight && ref.Column != nil {
			index.byRight[ref.Column] = join
		}
	}
	return index
}

func (index joinIndex) add(joins []*parse.Join) {
	for _, join := range joins {
		table := join.Table
		for table.Reshape != nil {
			table = table.Reshape.Input
		}
		index.add(table.Joins)
		using := &usingJoin{Join: join}
		for _, name := range join.Using {
			index.byName[name.Start] = using
		}
	}
}

// merging gives the join that merged a column from its two sides, or nil.
func (index joinIndex) merging(c *bind.Column) *usingJoin {
	if c == nil || c.Source != nil || c.Item != nil || len(c.From) != 2 {
		return nil
	}
	return index.byRight[c.From[1]]
}

// standsFor gives the side whose values a merged column has. In a full join that is neither.
func (index joinIndex) standsFor(c *bind.Column) *bind.Column {
	switch join := index.merging(c); {
	case join == nil || join.Kind == parse.FullJoin:
		return nil
	case join.Kind == parse.RightJoin:
		return c.From[1]
	}
	return c.From[0]
}

// checkJoins turns USING into ON where only one side is renamed, and where an earlier
// such join no longer merges the left side's column. A join that cannot be rewritten is a blocker.
func (q *query) checkJoins() {
	for _, join := range q.joins.all {
		for pair := range slices.Chunk(join.sides, 2) {
			left, right := pair[0], pair[1]
			if q.reached(left.Column) != q.reached(right.Column) || q.dissolved[q.joins.merging(left.Column)] ||
				q.joinsNewName(left) {
				q.dissolved[join] = true
			}
		}
	}
	stuck := map[*bind.Scope]string{}
	for _, join := range q.joins.all {
		if scope := join.sides[0].Scope; q.dissolved[join] && stuck[scope] == "" {
			stuck[scope] = q.whyNotOn(join)
		}
	}
	for _, join := range q.joins.all {
		if why := stuck[join.sides[0].Scope]; why != "" && q.dissolved[join] {
			delete(q.dissolved, join)
			q.heldSpans = append(q.heldSpans, join.UsingSpan)
			for _, side := range join.sides {
				q.heldSides[side.Column] = q.from.is(side.Name.Name) || q.touches(side)
			}
			q.block(JoinUsing, join.UsingSpan,
				"%s is renamed on one side of this join, and %s. Write the condition with ON", q.from, why)
		}
	}
}

// joinsNewName reports whether a name of USING would become ambiguous, as its left side will have it twice.
func (q *query) joinsNewName(left *bind.Ref) bool {
	if left.Column == nil || !q.reached(left.Column) && !q.to.is(left.Column.Name) {
		return false
	}
	var hasOld, hasNew bool
	for _, source := range left.Scope.Sources {
		if source.Node.Start < q.joins.byName[left.Name.Start].Table.Start {
			hasOld = hasOld || slices.ContainsFunc(source.Columns, q.reached)
			hasNew = hasNew || slices.ContainsFunc(source.Columns, func(c *bind.Column) bool { return q.to.is(c.Name) })
		}
	}
	return hasOld && hasNew
}

// whyNotOn says why ON would not mean what a join's USING means, or gives "".
func (q *query) whyNotOn(join *usingJoin) string {
	scope := join.sides[0].Scope
	for steps := -5; steps < 0; steps++ {
		if q.keyNear(join.Table.Start, steps) == "ASOF" {
			return "an ASOF join reads USING as an inequality"
		}
	}
	if slices.ContainsFunc(q.binding.Implicit, func(use *bind.Implicit) bool {
		return use.Scope == scope && use.Source == nil
	}) &&
		join.Kind != parse.FilterJoin {
		return "a star or NATURAL depends on the columns that USING merges"
	}
	merges := func(c *bind.Column) bool { return q.joins.merging(c) == join }
	if slices.ContainsFunc(q.binding.Refs, func(ref *bind.Ref) bool {
		return (join.Kind == parse.FullJoin || len(ref.Rivals) > 0) && slices.ContainsFunc(ref.Candidates(), merges)
	}) {
		return "the query reads a merged column that no one side can stand for"
	}
	if slices.ContainsFunc(join.sides, func(side *bind.Ref) bool {
		return len(side.Rivals) > 0 || q.qualifier(side.Column) == ""
	}) {
		return "a side has no name of its own to qualify its column with"
	}
	return ""
}

// condition spells a join's USING with ON.
func (q *query) condition(join *usingJoin) splice {
	var equalities []string
	for pair := range slices.Chunk(join.sides, 2) {
		equalities = append(equalities,
			q.qualifier(pair[0].Column)+q.nameOf(pair[0])+" = "+q.qualifier(pair[1].Column)+q.nameOf(pair[1]))
	}
	return splice{join.UsingSpan, q.after(join.UsingSpan.End,
		q.keyword("ON ")+strings.Join(equalities, q.keyword(" AND "))).text}
}

// checkNaturalJoin blocks a NATURAL JOIN unless it is sure to match the same columns afterwards.
func (q *query) checkNaturalJoin(use *bind.Implicit) {
	matches := func(c *bind.Column) bool { return q.to.is(c.Name) || q.from.is(c.Name) && !q.reached(c) }
	if !use.Open && !slices.ContainsFunc(use.Columns, matches) {
		return
	}
	for _, c := range use.Columns {
		q.heldSides[c] = q.reached(c)
	}
	q.block(JoinUsing, use.Span, "a NATURAL JOIN matches columns by name, so renaming %s may change its condition. "+
		"Write the condition with ON",
		q.from)
}
