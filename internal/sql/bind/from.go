package bind

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/sql/parse"
)

// joinStart marks where a run of joined tables begins in a scope.
type joinStart struct{ column, source int }

func (s *Scope) end() joinStart { return joinStart{len(s.row.Columns), len(s.Sources)} }

func (b *binder) joins(joins []*parse.Join, scope *Scope) {
	left := scope.end()
	for _, join := range joins {
		right := scope.end()
		if join.Kind == parse.CommaJoin && b.dialect != parse.BigQuery && b.dialect != parse.Databricks {
			left = right // a comma binds more loosely than JOIN
		}
		b.table(join.Table, scope)
		scope.clause = parse.InJoin
		for _, condition := range join.On {
			b.expr(condition, scope)
		}
		pairs := b.usingPairs(join, scope, left, right)
		if join.Kind == parse.FilterJoin {
			scope.setRow(scope.row.Columns[:right.column:right.column])
			for _, source := range scope.Sources[right.source:] {
				source.hidden = true
			}
		} else if len(pairs) > 0 {
			b.mergeColumns(pairs, scope, left)
		}
	}
}

func (s *Scope) setRow(columns []*Column) { s.row.Columns, s.row.index = columns, nil }

// usingPairs gives the columns, from both sides, that each name of USING or NATURAL joins.
func (b *binder) usingPairs(join *parse.Join, scope *Scope, left, right joinStart) (pairs [][]*Column) {
	if len(join.Using) == 0 && join.Natural.End == 0 {
		return nil
	}
	row := b.withinLimit(scope.row.Columns)
	if row == nil && len(scope.row.Columns) > 0 {
		return nil
	}
	leftRow, rightRow := &Relation{Columns: row[left.column:right.column]}, &Relation{Columns: row[right.column:]}
	find := func(row *Relation, sources []*Source, name string) []*Column {
		if known := row.named(b.dialect.Key(name)); len(known) > 0 {
			return known
		}
		return b.assumeInOpenSources(name, &Scope{Sources: sources})
	}
	for _, name := range join.Using {
		l := &Ref{Name: name, Clause: parse.InJoin, Role: UsingLeft, Scope: scope}
		r := &Ref{Name: name, Clause: parse.InJoin, Role: UsingRight, Scope: scope}
		l.choose(find(leftRow, scope.Sources[left.source:right.source], b.stored(name)))
		r.choose(find(rightRow, scope.Sources[right.source:], b.stored(name)))
		b.Refs = append(b.Refs, l, r)
		if pair := append(l.Candidates(), r.Candidates()...); len(pair) > 0 {
			pairs = append(pairs, pair)
		}
	}
	if join.Natural.End > 0 {
		b.Implicit = append(b.Implicit, &Implicit{Kind: NaturalJoin, Span: join.Natural, Clause: parse.InJoin, Scope: scope,
			Columns: row[left.column:], Open: len((&Scope{Sources: scope.Sources[left.source:]}).openSources()) > 0})
		for _, column := range leftRow.Columns {
			if partners := rightRow.named(column.key); len(partners) > 0 && column.key != "" {
				pairs = append(pairs, []*Column{column, partners[0]})
			}
		}
	}
	return pairs
}

// mergeColumns puts one column in the place of each pair: where the left one stood
// on DuckDB, and elsewhere before the others of the join.
func (b *binder) mergeColumns(pairs [][]*Column, scope *Scope, left joinStart) {
	merged := map[*Column]*Column{}
	row := slices.Clone(scope.row.Columns[:left.column])
	for _, pair := range pairs {
		column := passThrough(pair)
		for _, member := range pair {
			merged[member] = nil
		}
		if b.dialect == parse.DuckDB && !pair[0].Assumed {
			merged[pair[0]] = column
		} else {
			row = append(row, column)
		}
	}
	for _, column := range scope.row.Columns[left.column:] {
		if replacement, isMerged := merged[column]; !isMerged {
			row = append(row, column)
		} else if replacement != nil {
			row = append(row, replacement)
		}
	}
	scope.setRow(row)
}

func (b *binder) table(node *parse.Table, scope *Scope) {
	if node.Kind == parse.JoinedTable && !node.Alias.Present() {
		b.joins(node.Joins, scope)
		return
	}
	scope.clause = parse.InFrom
	for _, option := range node.Options {
		b.expr(option, scope)
	}
	source := &Source{Node: node, Scope: scope, Index: len(scope.Sources)}
	switch node.Kind {
	case parse.DerivedTable:
		source.Inner = b.derived(node, scope)
	case parse.JoinedTable:
		inner := newScope(scope)
		b.joins(node.Joins, inner)
		b.expandStar(&parse.Star{Span: parse.Span{Start: node.Start, End: node.Start}}, nil, inner)
		source.Inner = inner.Output
	case parse.ReshapedTable:
		source.Inner = b.reshape(node, scope)
	default:
		b.namedSource(source, scope)
	}
	if source.Inner != nil {
		b.copyColumns(&source.Relation, source.Inner, node.Columns, source)
	}
	scope.Sources, b.Sources = append(scope.Sources, source), append(b.Sources, source)
	scope.row.Columns = append(scope.row.Columns, source.Columns...)
}

func (b *binder) derived(node *parse.Table, scope *Scope) *Relation {
	if !node.Lateral && b.dialect != parse.DuckDB {
		return b.query(node.Query, scope.Parent, nil)
	}
	scope.implicitLateral = !node.Lateral
	defer func() { scope.implicitLateral = false }()
	return b.query(node.Query, scope, nil)
}

func (b *binder) namedSource(source *Source, scope *Scope) {
	node := source.Node
	if node.CTE != nil {
		source.Inner = b.cte(node.CTE)
		return
	}
	if b.catalog != nil && node.Kind != parse.FileTable {
		source.Table = b.catalog(node)
	}
	firstRead := len(b.reads)
	switch {
	case source.Table != nil:
	case node.Kind == parse.FunctionTable && b.treatsNameAsText(node.Call): // the name of a table
	case node.Kind == parse.FunctionTable:
		b.expr(node.Call, scope)
	case b.dialect == parse.BigQuery && len(node.Name) > 1 && b.findSource(node.Name[:1], scope) != nil:
		b.reference(node.Name, scope, Read, false) // FROM orders o, o.items
	case node.Kind == parse.NamedTable:
		parts := make([]string, len(node.Name))
		for i, part := range node.Name {
			parts[i] = b.stored(part)
		}
		source.Table = &Table{Name: strings.Join(parts, "."), Open: true}
	}
	if source.Table == nil {
		b.generatedColumns(source, b.readsSince(firstRead))
		return
	}
	if len(node.Columns) == 0 {
		b.storedColumns(&source.Relation, source)
		return
	}
	stored := &Relation{}
	b.storedColumns(stored, source)
	b.copyColumns(&source.Relation, stored, node.Columns, source)
}

func (b *binder) storedColumns(relation *Relation, source *Source) {
	columns := make([]Column, len(source.Table.Columns))
	relation.Columns = make([]*Column, len(columns))
	for i, name := range source.Table.Columns {
		columns[i] = Column{Name: name, key: b.dialect.Key(name), Source: source, Stored: true}
		relation.Columns[i] = &columns[i]
	}
	if source.Table.Open {
		relation.makeAssumed = func(string) *Column { return &Column{Source: source, Stored: true} }
	}
}

// generatedColumns gives a table function, or a file, the columns that its alias names and leaves it open.
func (b *binder) generatedColumns(source *Source, reads []*Column) {
	node := source.Node
	names := node.Columns
	if len(names) == 0 && node.Alias.Present() && b.dialect == parse.BigQuery {
		names = []parse.Ident{node.Alias} // UNNEST(items) AS item
	}
	if node.Offset.Present() {
		names = append(slices.Clip(names), node.Offset)
	}
	for _, name := range names {
		source.Columns = append(source.Columns, b.name(&Column{Source: source, Reads: reads}, name))
	}
	source.openWith(func(string) *Column { return &Column{Source: source, Reads: reads} })
}

func (b *binder) reshape(node *parse.Table, outer *Scope) *Relation {
	r, scope := node.Reshape, newScope(outer)
	b.table(r.Input, scope)
	scope.clause, scope.patternSymbols = parse.InFrom, r.Symbols
	b.Implicit = append(b.Implicit, &Implicit{Kind: Reshaped, Span: node.Span, Clause: parse.InFrom, Scope: scope,
		Columns: scope.row.Columns, Open: len(scope.openSources()) > 0})
	firstRead := len(b.reads)
	for _, e := range r.Reads {
		b.expr(e, scope)
	}
	reads, output := b.readsSince(firstRead), scope.Output
	consumed := map[*Column]bool{}
	for _, column := range reads {
		consumed[column] = true
	}
	for _, key := range r.GroupBy {
		output.Columns = append(output.Columns, b.computed(key, &parse.Item{}, scope))
	}
	if len(r.GroupBy) == 0 && r.Kind != parse.Opaque {
		for _, column := range b.withinLimit(scope.row.Columns) {
			if !consumed[column] {
				output.Columns = append(output.Columns, passThrough([]*Column{column}))
			}
		}
	}
	if r.Kind != parse.Unpivot || len(r.Adds) == 0 || len(scope.openSources()) > 0 {
		output.openWith(func(string) *Column { return &Column{Reads: reads} })
	}
	for _, name := range r.Adds {
		output.Columns = append(output.Columns, b.name(&Column{Reads: reads}, name))
	}
	return output
}
