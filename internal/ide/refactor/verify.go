package refactor

import (
	"maps"
	"slices"
	"strings"

	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// verified gives edits after which every name binds as it did. It qualifies a
// reference that the new name would capture, and blocks if that does not help.
func (q *query) verified() []splice {
	if q.collides() {
		return nil
	}
	for {
		splices := q.splices()
		c, err := q.rebind(splices)
		if err != nil {
			q.block(NameCollision, parse.Span{Start: q.start, End: q.start},
				"the query could not be parsed with the name %s: %v", q.to, err)
			return nil
		}
		qualified := len(q.qualifiers)
		span, differs := c.firstDifference()
		switch {
		case len(q.qualifiers) > qualified:
		case differs:
			q.block(NameCollision, span, "with the name %s this would mean something else, and no qualifier "+
				"prevents it",
				q.to)
			return nil
		default:
			return splices
		}
	}
}

// collides blocks if the output, a CTE or a subquery would have the new name twice.
func (q *query) collides() bool {
	relations := []*bind.Relation{q.binding.Output}
	for _, source := range q.binding.Sources {
		if source.Inner != nil || len(source.Node.Columns) > 0 {
			relations = append(relations, &source.Relation)
		}
	}
	for _, relation := range relations {
		taken := slices.IndexFunc(relation.Columns, func(c *bind.Column) bool { return q.to.is(c.Name) })
		if taken >= 0 && slices.ContainsFunc(relation.Columns, q.reached) {
			q.block(NameCollision, q.spanOf(relation.Columns[taken]), "%s already has a column %s beside %s",
				q.model.Name, q.to, q.from)
			return true
		}
	}
	return false
}

// hasNewName reports whether the query, or anything that it reads, has the new name already.
func (q *query) hasNewName() bool {
	return wordFinder(q.to.stored)(q.text[q.start:]) != nil ||
		slices.ContainsFunc(q.binding.Sources, func(source *bind.Source) bool {
			return slices.ContainsFunc(source.Columns, func(c *bind.Column) bool { return q.to.is(c.Name) })
		})
}

// comparison holds a query before and after the splices.
type comparison struct {
	*query
	splices []splice
	// starts holds where each splice begins in the new text.
	starts        []int
	before, after view
}

// view tells the columns of one binding apart, in terms that the other shares.
type view struct {
	*bind.Binding
	joins   joinIndex
	sources map[*bind.Source]int
	// key gives a column's name after the rename, and offset a place in the old text.
	key    func(*bind.Column) string
	offset func(int) int
}

// identity is a column of a FROM item, of a select list, or with neither set of a set operation.
type identity struct {
	source, item int
	key          string
}

func newView(binding *bind.Binding, key func(*bind.Column) string, offset func(int) int) view {
	v := view{Binding: binding, joins: indexJoins(binding), sources: map[*bind.Source]int{}, key: key, offset: offset}
	for i, source := range binding.Sources {
		v.sources[source] = i + 1
	}
	return v
}

// values gives the column that c only passes on within its SELECT, or c.
func (v view) values(c *bind.Column) *bind.Column {
	for {
		if side := v.joins.standsFor(c); side != nil {
			c = side
		} else if c.Item != nil && len(c.From) > 0 {
			c = c.From[0]
		} else {
			return c
		}
	}
}

func (v view) identity(c *bind.Column) identity {
	if c == nil {
		return identity{source: -1}
	}
	c = v.values(c)
	id := identity{source: v.sources[c.Source], key: v.key(c)}
	if c.Item != nil {
		id.item = v.offset(c.Item.Start) + 1
	}
	return id
}

// refs groups the references by their place in the old text.
func (v view) refs() map[int][]*bind.Ref {
	byPlace := make(map[int][]*bind.Ref, len(v.Refs))
	for _, ref := range v.Refs {
		at := v.offset(ref.Name.Start)
		byPlace[at] = append(byPlace[at], ref)
	}
	return byPlace
}

func (q *query) rebind(splices []splice) (*comparison, error) {
	c := &comparison{query: q, splices: splices, starts: spliceStarts(splices)}
	tables := map[int]*bind.Table{}
	for _, source := range q.binding.Sources {
		if tables[source.Node.Start] = source.Table; q.tables[source.Table] != nil {
			tables[source.Node.Start] = q.tables[source.Table]
		}
	}
	text := strings.Repeat(" ", q.start) + spliced(q.text, splices)[q.start:]
	binding, err := bind.Bind(text, q.dialect, func(node *parse.Table) *bind.Table {
		return tables[c.oldOffset(node.Start)]
	})
	if err != nil {
		return nil, err
	}
	key := func(column *bind.Column) string { return q.dialect.Key(column.Name) }
	c.after = newView(binding, key, c.oldOffset)
	c.before = newView(q.binding, func(column *bind.Column) string {
		if q.reached(column) {
			return q.to.key
		}
		return key(column)
	}, c.spliceStart)
	return c, nil
}

// oldOffset turns an offset in the new text into one in the old. All that a splice
// wrote lies at its start, and what was only inserted at -1.
func (c *comparison) oldOffset(offset int) int {
	i, _ := slices.BinarySearch(c.starts, offset+1)
	if i == 0 {
		return offset
	}
	s, beyond := c.splices[i-1], offset-c.starts[i-1]-len(c.splices[i-1].text)
	switch {
	case beyond >= 0:
		return s.End + beyond
	case s.Start == s.End:
		return -1
	}
	return s.Start
}

// spliceStart moves an offset in the old text to the start of the splice that covers it.
func (c *comparison) spliceStart(offset int) int {
	i, _ := slices.BinarySearchFunc(c.splices, offset+1, func(s splice, start int) int { return s.Start - start })
	if i > 0 && offset < c.splices[i-1].End {
		return c.splices[i-1].Start
	}
	return offset
}

// firstDifference finds a place that changed its meaning, and qualifies each reference for which that may help.
func (c *comparison) firstDifference() (first parse.Span, differs bool) {
	note := func(span parse.Span) {
		if !differs {
			first, differs = span, true
		}
	}
	before, after := c.before.refs(), c.after.refs()
	for _, at := range slices.Sorted(maps.Keys(before)) {
		for i, ref := range before[at] {
			var now *bind.Ref
			if i < len(after[at]) {
				now = after[at][i]
			}
			if same, contested := c.sameMeaning(ref, now); !same || contested {
				// Only a name that is in use can capture. Beside a blocker, any other difference is that blocker's.
				captured := len(c.obstacles) == 0 || c.keyAfter(ref) == c.to.key && c.hasNewName()
				if !c.qualify(ref) && !same && captured {
					note(ref.Name.Span)
				}
			}
		}
	}
	for _, at := range slices.Sorted(maps.Keys(after)) {
		if at >= 0 && len(after[at]) > len(before[at]) { // a table's name has become a column's
			note(parse.Span{Start: at, End: at})
		}
	}
	if len(c.obstacles) == 0 && !c.sameOutputs() {
		note(parse.Span{Start: c.start, End: c.start})
	}
	return first, differs
}

// sameMeaning compares a reference with what it has become. It is contested if an
// input and an output now share its name: warehouses differ on which of them wins.
func (c *comparison) sameMeaning(ref, now *bind.Ref) (same, contested bool) {
	blocked := len(c.obstacles) > 0
	switch {
	case blocked && ref.Column != nil && (c.isLeftAlone(ref) || c.isHeld(c.before.values(ref.Column)) ||
		c.heldItems[ref.Column.Item]):
		return true, false
	case now == nil:
		return false, false
	case blocked && now.Column == nil: // a blocked place broke it, which validate will show
		return true, false
	}
	known := func(r *bind.Ref) int {
		return len(slices.DeleteFunc(slices.Clone(r.Rivals), func(rival *bind.Column) bool { return rival.Assumed }))
	}
	same = c.before.identity(ref.Column) == c.after.identity(now.Column) && known(now) <= known(ref) &&
		(len(ref.Qualifier) == 0 || len(now.Qualifier) > 0)
	if now.Shadowed == nil {
		return same, false
	}
	contested = ref.Shadowed == nil && c.after.identity(now.Shadowed) != c.after.identity(now.Column)
	// In ORDER BY a name alone means the output everywhere.
	if now.Column.Item == nil || ref.Clause == parse.InOrder || ref.Clause == parse.InDistinct {
		return same, contested
	}
	// Elsewhere a warehouse may look at the inputs first, and find the name ambiguous.
	ambiguous := c.sourcesWithName(now) > 1 && (c.sourcesWithName(now) > c.sourcesWithName(ref) || len(c.dissolved) > 0)
	return same && !contested && !ambiguous, contested
}

// qualify gives a reference its table's name, and reports whether that is new.
func (c *comparison) qualify(ref *bind.Ref) bool {
	if ref.Column == nil || len(ref.Rivals) > 0 || len(ref.Qualifier) > 0 || c.qualifiers[ref] != "" ||
		ref.Role != bind.Read && ref.Role != bind.FieldName && ref.Role != bind.Excluded {
		return false
	}
	column := c.before.values(ref.Column)
	// An alias of another name cannot be qualified.
	if qualifier := c.qualifier(column); qualifier != "" && c.before.key(column) == c.keyAfter(ref) {
		c.qualifiers[ref] = qualifier
		return true
	}
	return false
}

func (c *comparison) keyAfter(ref *bind.Ref) string {
	if c.touches(ref) {
		return c.to.key
	}
	return c.dialect.NameKey(ref.Name)
}

// sourcesWithName counts the FROM items beside a reference that have its name.
func (c *comparison) sourcesWithName(ref *bind.Ref) (n int) {
	key := c.dialect.NameKey(ref.Name)
	for _, source := range ref.Scope.Sources {
		if slices.ContainsFunc(source.Columns,
			func(column *bind.Column) bool { return c.dialect.Key(column.Name) == key }) {
			n++
		}
	}
	return n
}

func (c *comparison) sameOutputs() bool {
	return slices.EqualFunc(c.before.Output.Columns, c.after.Output.Columns, func(was, is *bind.Column) bool {
		return c.before.key(was) == c.after.key(is) && c.before.identity(was) == c.after.identity(is)
	})
}
