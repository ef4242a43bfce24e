package parse

// The tree records what each name in a query could refer to. It leaves out what
// no name depends on, such as operator precedence, types and sort directions:
// whoever needs those reads the text through the spans.

// Query is a SELECT statement with its CTEs and the clauses that follow its last branch.
type Query struct {
	Span
	With       []*CTE
	Body       Body
	Terms      []Term // of ORDER BY and LIMIT
	OrderByAll bool
}

// Body is a *Select, a *SetOperation, a *Values or a *Query in parentheses.
type Body interface{ Range() Span }

// CTE is one entry of a WITH clause.
type CTE struct {
	Name    Ident
	Columns []Ident
	Query   *Query
	Keys    []Expr  // its own columns, named by USING KEY, SEARCH or CYCLE
	Adds    []Ident // the columns that SEARCH and CYCLE append
}

// SetOperation is a chain of UNION, INTERSECT and EXCEPT, however long, as one flat list.
type SetOperation struct {
	Span
	Branches []Branch
}

// Branch is one query of a SetOperation, with the operator before it.
type Branch struct {
	Body     Body
	Operator Span // empty for the first branch
	ByName   bool
	Filters  bool // EXCEPT: the branch takes rows away and supplies no values
}

// Values is a list of rows.
type Values struct {
	Span
	Rows [][]Expr
}

// Select is one SELECT. Statements that mean SELECT * FROM something, such as
// TABLE t, FROM t and PIVOT t, become a Select whose star has an empty span.
type Select struct {
	Span
	Items []*Item
	From  []*Join
	Terms []Term // of every clause but the select list and FROM
	// GroupByAll groups by every entry that holds no aggregate.
	GroupByAll bool
	AsValue    bool // SELECT AS STRUCT, AS VALUE, FOR XML or FOR JSON: the row is one value
}

// Item is one entry of a select list, or of a star's REPLACE or RENAME list.
type Item struct {
	Span
	Expr    Expr
	Alias   Ident
	Aliases []Ident // of a generator: explode(m) AS (k, v)
}

// Clause names the part of a query that an expression stands in.
type Clause string

// The clauses.
const (
	InSelect   Clause = "select"
	InDistinct Clause = "distinct"
	InFrom     Clause = "from"
	InJoin     Clause = "join"
	InWhere    Clause = "where"
	InGroup    Clause = "group"
	InHaving   Clause = "having"
	InWindow   Clause = "window"
	InQualify  Clause = "qualify"
	InOrder    Clause = "order"
	InLimit    Clause = "limit"
)

// Term is one expression of a clause.
type Term struct {
	Clause Clause
	Expr   Expr
}

// JoinKind says which sides of a join keep their rows and columns.
type JoinKind uint8

// The kinds of join.
const (
	CommaJoin JoinKind = iota // also the first table of a FROM clause
	InnerJoin                 // also CROSS and POSITIONAL
	LeftJoin
	RightJoin
	FullJoin
	FilterJoin // SEMI and ANTI: only the left side's columns come out
)

// Join is one table of a FROM clause and how it joins those before it.
type Join struct {
	Kind    JoinKind
	Table   *Table
	Natural Span // of the keyword; empty without it
	On      []Expr
	Using   []Ident
	// UsingSpan covers USING (a, b).
	UsingSpan Span
}

// TableKind says which fields of a Table are set.
type TableKind uint8

// The kinds of table.
const (
	NamedTable    TableKind = iota // Name, and CTE if one of that name is in scope
	FunctionTable                  // Name and Call
	FileTable                      // 'orders.parquet', @stage or @variable
	DerivedTable                   // Query
	JoinedTable                    // Joins, in parentheses
	ReshapedTable                  // Reshape
)

// Table is one item of a FROM clause.
type Table struct {
	Span    // of the name, call or parentheses, without the alias
	Kind    TableKind
	Name    []Ident
	CTE     *CTE
	Call    *Call
	Query   *Query
	Joins   []*Join
	Reshape *Reshape
	Lateral bool
	Alias   Ident
	Columns []Ident // of the alias: t(a, b)
	Offset  Ident   // the column of WITH OFFSET, or the keyword when it has no alias
	Options []Expr  // of time travel and the like
}

// ReshapeKind is the operator of a Reshape.
type ReshapeKind uint8

// The kinds of Reshape.
const (
	Pivot ReshapeKind = iota
	Unpivot
	Opaque // MATCH_RECOGNIZE, DESCRIBE, SUMMARIZE and |> CALL: no input column comes out as it is
)

// Reshape turns a table into one with other columns.
type Reshape struct {
	Kind    ReshapeKind
	Input   *Table
	Reads   []Expr  // the columns that these name do not come out
	GroupBy []Expr  // if given, the only input columns that come out
	Adds    []Ident // new columns whose names are written out
	Symbols []Ident // of a PATTERN; each qualifies the input's columns
}

// Expr is a *Column, *Star, *Literal, *Call, *Operation, *Field, *Lambda or *Query.
type Expr interface{ Range() Span }

// Column is a dotted name. Which part is the column, after the qualifiers and
// before any struct fields, is for binding to say.
type Column struct {
	Span
	Parts []Ident
}

// Star is *, t.* or (expression).* with its modifiers.
type Star struct {
	Span
	Qualifier []Ident
	Of        Expr
	Exclude   []*Column
	Replace   []*Item // each Alias names the column that is replaced
	Rename    []*Item // each Expr is a *Column
	Filtered  bool    // by a pattern: * ILIKE '%id'
}

// Literal is a constant, a parameter, or a keyword that stands for a value.
type Literal struct {
	Span
	Kind TokenKind
}

// Call is a function call.
type Call struct {
	Span
	Name []Ident
	// Receiver is x in x.lower(). It may be a schema's name if it is a *Column.
	Receiver Expr
	Args     []Expr
	// Modifiers holds the expressions of ORDER BY, FILTER, WITHIN GROUP and OVER.
	Modifiers []Expr
	Windowed  bool
}

// Operator is the kind of an Operation.
type Operator uint8

// The kinds of Operation.
const (
	Compute     Operator = iota // any operators, CASE, a subscript or a constructor
	Parentheses                 // around one operand
	Row                         // (a, b)
	Cast
	Named    // name => operand, or operand AS name, as an argument
	Position // DuckDB's #2 and Snowflake's $2: an input column by its number
)

// Operation combines its operands. A chain of operators, however long, is one Operation.
type Operation struct {
	Span
	Operator Operator
	Operands []Expr
}

// Field is a struct field of anything but a plain name: (address).city.
type Field struct {
	Span
	Of   Expr
	Name Ident
}

// Lambda declares names for its body: x -> x + 1, and the variables of a list comprehension.
type Lambda struct {
	Span
	Params []Ident
	Body   []Expr
}

// Unwrap strips the parentheses around an expression.
func Unwrap(e Expr) Expr {
	for {
		operation, ok := e.(*Operation)
		if !ok || operation.Operator != Parentheses {
			return e
		}
		e = operation.Operands[0]
	}
}

// Function is the function's own name, without its schema, in upper case.
func (c *Call) Function() string { return upperASCII(c.Name[len(c.Name)-1].Name) }
