package bind

import (
	"cmp"
	"slices"

	"github.com/moult/moult/internal/sql/parse"
)

// maxColumns bounds the work: each SELECT *, * FROM previous doubles the columns.
const maxColumns = 1_000_000

type binder struct {
	*Binding
	dialect parse.Dialect
	catalog Catalog
	ctes    map[*parse.CTE]*boundCTE
	// reads collects the columns that expressions read; an expression's own are those added while it was bound.
	reads       []*Column
	lambdaNames []string
	inAggregate bool
	aggregates  int // counts the aggregate calls bound so far
	columns     int // counts the columns copied so far
}

type boundCTE struct {
	outer   *Scope
	output  *Relation // while a recursive CTE is being bound, its first branch
	started bool
}

// Bind parses a query and resolves its names. The catalog may be nil. The error is
// a *parse.Error. An unresolved name is not an error: it gets a Ref with no Column.
func Bind(sql string, d parse.Dialect, catalog Catalog) (*Binding, error) {
	query, err := parse.Parse(sql, d)
	if err != nil {
		return nil, err
	}
	b := &binder{Binding: &Binding{Query: query}, dialect: d, catalog: catalog, ctes: map[*parse.CTE]*boundCTE{}}
	b.Output = b.query(query, nil, nil)
	if b.columns > maxColumns {
		return nil, &parse.Error{
			Offset:  query.Start,
			Message: "the query's stars expand to more than a million columns",
		}
	}
	slices.SortStableFunc(b.Refs, func(x, y *Ref) int { return cmp.Compare(x.Name.Start, y.Name.Start) })
	return b.Binding, nil
}

// withinLimit counts columns against maxColumns. It returns them, or nil once the limit is passed.
func (b *binder) withinLimit(columns []*Column) []*Column {
	if b.columns += len(columns); b.columns > maxColumns {
		return nil
	}
	return columns
}

func newScope(parent *Scope) *Scope {
	scope := &Scope{Parent: parent, Output: &Relation{}}
	if parent != nil {
		scope.Depth = parent.Depth + 1
	}
	return scope
}

// query binds a query. If the query is cte's body, cte can be read once the first branch is bound.
func (b *binder) query(query *parse.Query, outer *Scope, cte *parse.CTE) *Relation {
	for _, declared := range query.With {
		b.ctes[declared] = &boundCTE{outer: outer}
	}
	for _, declared := range query.With {
		b.cte(declared)
	}
	output := b.body(query.Body, outer, cte)
	if len(query.Terms) == 0 && !query.OrderByAll {
		return output
	}
	scope := newScope(outer)
	if scope.Output = output; len(output.Scopes) == 1 && output.Scopes[0].Output == output {
		scope = output.Scopes[0]
	}
	scope.OrderByAll = scope.OrderByAll || query.OrderByAll
	b.terms(query.Terms, scope)
	return output
}

func (b *binder) body(body parse.Body, outer *Scope, cte *parse.CTE) *Relation {
	switch body := body.(type) {
	case *parse.Select:
		return b.selectBody(body, outer)
	case *parse.SetOperation:
		return b.setOperation(body, outer, cte)
	case *parse.Values:
		return b.values(body, outer)
	}
	return b.query(body.(*parse.Query), outer, cte)
}

func (b *binder) cte(cte *parse.CTE) *Relation {
	bound := b.ctes[cte]
	if !bound.started {
		bound.started = true
		bound.output = b.cteColumns(cte, b.query(cte.Query, bound.outer, cte))
		scope := newScope(nil)
		scope.Output, scope.clause = bound.output, parse.InFrom
		for _, key := range cte.Keys {
			b.expr(key, scope)
		}
	}
	if bound.output == nil { // CTEs that read each other
		return &Relation{makeAssumed: func(string) *Column { return &Column{} }}
	}
	return bound.output
}

func (b *binder) cteColumns(cte *parse.CTE, output *Relation) *Relation {
	if len(cte.Columns) == 0 && len(cte.Adds) == 0 {
		return output
	}
	renamed := &Relation{}
	b.copyColumns(renamed, output, cte.Columns, nil)
	for _, name := range cte.Adds {
		renamed.Columns = append(renamed.Columns, b.name(&Column{}, name))
	}
	return renamed
}

// copyColumns gives dst a column for each of src's. The leading columns are renamed to names.
func (b *binder) copyColumns(dst, src *Relation, names []parse.Ident, owner *Source) {
	replaced := 0
	for i, name := range names {
		column := b.name(&Column{Source: owner, From: nonNil(src.at(i))}, name)
		if column.From == nil {
			column.Reads = src.Columns[min(src.certainPrefix, len(src.Columns)):]
		}
		replaced += len(column.From)
		dst.Columns = append(dst.Columns, column)
	}
	rest := b.withinLimit(src.Columns[replaced:])
	copies := make([]Column, len(rest))
	for i, column := range rest {
		copies[i] = Column{Name: column.Name, key: column.key, Source: owner, NameFrom: column, From: rest[i : i+1 : i+1]}
		dst.Columns = append(dst.Columns, &copies[i])
	}
	if src.Open() {
		dst.certainPrefix = max(src.certainPrefix, len(names))
		dst.makeAssumed = func(name string) *Column {
			column := passThrough(nonNil(src.assume(name, b.dialect)))
			if column != nil {
				column.Source = owner
			}
			return column
		}
	}
}

// name gives a column the name that an identifier spells.
func (b *binder) name(column *Column, id parse.Ident) *Column {
	column.Name = b.stored(id)
	column.key, column.NamedBy, column.NameFrom = b.dialect.Key(column.Name), id, nil
	return column
}

func (b *binder) setOperation(set *parse.SetOperation, outer *Scope, cte *parse.CTE) *Relation {
	first := b.body(set.Branches[0].Body, outer, nil)
	if cte != nil {
		b.ctes[cte].output = b.cteColumns(cte, first)
	}
	output := &Relation{Scopes: slices.Clone(first.Scopes)}
	b.copyColumns(output, first, nil, nil)
	outputs, open := slices.Clone(first.Columns), first.Open()
	var byName *Implicit
	for _, branch := range set.Branches[1:] {
		next := b.body(branch.Body, outer, nil)
		output.Scopes = append(output.Scopes, next.Scopes...)
		outputs, open = append(outputs, next.Columns...), open || next.Open()
		switch {
		case branch.ByName:
			b.mergeByName(output, next)
			if byName == nil {
				byName = &Implicit{Kind: ByName, Span: branch.Operator, Clause: parse.InSelect}
			}
		case !branch.Filters:
			b.mergeByPosition(output, next)
		}
	}
	if byName != nil {
		byName.Columns, byName.Open = outputs, open
		b.Implicit = append(b.Implicit, byName)
	}
	return output
}

func (b *binder) mergeByPosition(output, next *Relation) {
	for i, column := range b.withinLimit(output.Columns) {
		if from := next.at(i); from != nil && output.at(i) != nil {
			column.From = append(column.From, from)
		} else { // behind a star over unknown columns, the same name is the likeliest partner
			column.Reads = append(column.Reads, nonNil(next.Column(column.Name, b.dialect))...)
		}
	}
	if earlier := output.makeAssumed; earlier != nil {
		output.makeAssumed = func(name string) *Column {
			column := earlier(name)
			if column != nil {
				column.Reads = append(column.Reads, nonNil(next.Column(name, b.dialect))...)
			}
			return column
		}
	}
}

func (b *binder) mergeByName(output, next *Relation) {
	for _, column := range b.withinLimit(output.Columns) {
		column.From = append(column.From, nonNil(next.Column(column.Name, b.dialect))...)
	}
	for _, column := range next.Columns {
		if len(output.named(column.key)) == 0 {
			output.Columns = append(output.Columns, passThrough(nonNil(column, output.assume(column.Name, b.dialect))))
		}
	}
	if next.Open() {
		output.openWith(func(name string) *Column { return passThrough(nonNil(next.assume(name, b.dialect))) })
	}
}

func (b *binder) values(values *parse.Values, outer *Scope) *Relation {
	scope := newScope(outer)
	scope.clause = parse.InSelect
	output := &Relation{}
	for _, row := range values.Rows {
		for i, e := range row {
			if i == len(output.Columns) {
				name := valuesColumnName(i, b.dialect)
				output.Columns = append(output.Columns, &Column{Name: name, key: b.dialect.Key(name), Expr: e})
			}
			output.Columns[i].Reads = append(output.Columns[i].Reads, b.readsOf(e, scope)...)
		}
	}
	return output
}
