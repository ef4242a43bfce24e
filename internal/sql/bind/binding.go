// Package bind binds every column reference of a query to the column that it
// reads, through CTEs, stars, joins and set operations. It needs no warehouse:
// where the columns of a table are unknown it says what a name could be.
package bind

import (
	"github.com/moult/moult/internal/sql/parse"
)

// Table is a stored relation, as a Catalog describes it.
type Table struct {
	// Name is the catalog's own name for the table. Binding does not interpret it.
	Name string
	// Qualifiers holds the dotted names, in stored spelling, that may qualify the table's columns
	// when it has no alias, besides the name as written: orders in SELECT orders.id FROM ref("orders").
	Qualifiers [][]string
	// Columns holds stored spellings, in order.
	Columns []string
	// Open means that the table may have other columns too. An unknown table is open and has no Columns.
	Open bool
}

// Catalog describes a named table or a table function, or gives nil for an unknown one.
// The arguments of a function that it knows, such as ref("orders"), are not bound.
type Catalog func(*parse.Table) *Table

// Binding is a query with all of its names resolved.
type Binding struct {
	Query  *parse.Query
	Output *Relation
	// Refs holds every written reference to a column, in the order of the text.
	Refs []*Ref
	// Implicit holds every place that reads columns without naming them.
	Implicit []*Implicit
	// Sources holds every FROM item of every SELECT.
	Sources []*Source
}

// Scope is one SELECT.
type Scope struct {
	Select  *parse.Select // nil for the clauses that follow a set operation
	Parent  *Scope        // where a correlated name is looked up next
	Depth   int           // the number of parents
	Sources []*Source
	Output  *Relation
	// Terms holds the expressions of all its clauses but the select list and FROM.
	Terms      []parse.Term
	OrderByAll bool

	row    Relation // the known columns that a bare name or a star can reach
	clause parse.Clause
	// implicitLateral marks a scope that a derived table sees although it does not say LATERAL.
	implicitLateral bool
	aggregated      map[*Column]bool // outputs that hold an aggregate
	patternSymbols  []parse.Ident    // the pattern variables of MATCH_RECOGNIZE, which all stand for its input
}

// Aggregates reports whether an output of the scope holds a common aggregate function.
func (s *Scope) Aggregates(output *Column) bool { return s.aggregated[output] }

// Source is one FROM item, with columns of its own: two uses of a table share none.
type Source struct {
	Relation
	Node  *parse.Table
	Scope *Scope
	Index int // in Scope.Sources
	// Table is set for a stored relation, also one that the catalog does not know.
	Table *Table
	// Inner is the output of the CTE or subquery that it reads.
	Inner *Relation

	hidden bool // the right side of a SEMI or ANTI join
}

// Column is a column of a Source or an output of a query.
type Column struct {
	// Name is the stored spelling, and empty where the warehouse makes one up.
	Name string
	// Source is the FROM item that the column belongs to. Source is nil for an output and for
	// the column that USING or NATURAL merges.
	Source *Source
	// Stored marks the column of Source.Table with this Name.
	Stored bool
	// Assumed means that the column is known only from a reference to an open relation.
	Assumed bool

	// Item is the entry of a select list that gives an output.
	Item *parse.Item
	// Expr computes the column, unless the column comes through a star unchanged.
	Expr parse.Expr
	// NamedBy is the alias, entry of a column list or bare reference that spells its name.
	NamedBy parse.Ident
	// NameFrom is the column from which this column inherits its name, and so any rename.
	NameFrom *Column

	// From holds the columns that this one passes through unchanged: several for a set
	// operation, a merged column or an uncertain reference.
	From []*Column
	// Reads holds the columns that this one is computed from.
	Reads []*Column

	key       string
	confirmed bool // Assumed, and some reference could mean nothing else
	ambiguous bool // Assumed, and some reference could mean something else
}

// Doubtful reports whether every reference that assumed c could mean another column instead.
func (c *Column) Doubtful() bool { return c.ambiguous && !c.confirmed }

// Root follows NameFrom to the column that first had this name.
func (c *Column) Root() *Column {
	for c.NameFrom != nil {
		c = c.NameFrom
	}
	return c
}

// Origins gives the stored columns that c's values come from. It calls visit once
// for each, saying whether the values arrive unchanged on every path.
func (c *Column) Origins(visit func(stored *Column, unchanged bool)) {
	computed := map[*Column]bool{}
	var found []*Column
	var walk func(column *Column, viaExpr bool)
	walk = func(column *Column, viaExpr bool) {
		was, seen := computed[column]
		if seen && (was || !viaExpr) {
			return
		}
		if computed[column] = viaExpr; column.Stored && !seen {
			found = append(found, column)
		}
		for _, from := range column.From {
			walk(from, viaExpr)
		}
		for _, read := range column.Reads {
			walk(read, true)
		}
	}
	walk(c, false)
	for _, stored := range found {
		visit(stored, !computed[stored])
	}
}

// Role is what a reference does with its column.
type Role uint8

// The roles.
const (
	Read       Role = iota
	UsingLeft       // a name in USING, as a column of the left side
	UsingRight      // the same name and span, as a column of the right side
	Excluded        // in a star's EXCLUDE or EXCEPT list
	Replaced        // the name after AS in a star's REPLACE list
	Renamed         // the name before AS in a star's RENAME list
	FieldName       // an argument that also names a struct's field: struct_pack(amount)
)

// Ref is one written reference to a column.
type Ref struct {
	// Name is the part that names the column: b in t.b.field.
	Name      parse.Ident
	Qualifier []parse.Ident
	Clause    parse.Clause
	Role      Role
	Scope     *Scope
	// Item is set when the reference is the whole expression of a select list's entry.
	Item *parse.Item

	// Column is what the reference reads, and nil if nothing in scope has the name.
	Column *Column
	// Rivals holds the other candidates, if the name is ambiguous or a table in scope has unknown columns.
	Rivals []*Column
	// Shadowed is set where the clause can see both an input and an output of this name.
	// Column is the one that wins in this dialect, and Shadowed the other. Engines differ on which wins.
	Shadowed *Column
}

// Span covers the qualifier and the name.
func (r *Ref) Span() parse.Span {
	if len(r.Qualifier) == 0 {
		return r.Name.Span
	}
	return parse.Span{Start: r.Qualifier[0].Start, End: r.Name.End}
}

// Candidates gives Column, if there is one, and its Rivals.
func (r *Ref) Candidates() []*Column {
	if r.Column == nil {
		return nil
	}
	return append([]*Column{r.Column}, r.Rivals...)
}

// ImplicitKind is a way of reading columns without naming them.
type ImplicitKind uint8

// The kinds. With all but Star, the columns' names decide what the query computes.
const (
	Star        ImplicitKind = iota // * or t.* in a select list; not count(*) or EXISTS (SELECT *)
	Pattern                         // COLUMNS(...), or a star with LIKE
	WholeRow                        // a table as one value: to_json(t), struct(t.*), SELECT AS STRUCT
	NaturalJoin                     // Columns holds those of both sides
	ByName                          // UNION BY NAME: Columns holds the outputs of every branch
	Reshaped                        // PIVOT, UNPIVOT and MATCH_RECOGNIZE: Columns holds the input's
	NameAsText                      // names used as text or made from it: DuckDB's alias(amount), IDENTIFIER('amount')
)

// Implicit is a place that reads columns without naming them.
type Implicit struct {
	Kind   ImplicitKind
	Span   parse.Span // empty for the star that FROM t implies
	Clause parse.Clause
	Scope  *Scope
	// Columns holds the known columns within its reach, those that a star excludes too.
	Columns []*Column
	// Open means that columns which are not known are within its reach as well.
	Open bool
	// Star is set for a star, and Source for t.* and for a whole row.
	Star   *parse.Star
	Source *Source
}
