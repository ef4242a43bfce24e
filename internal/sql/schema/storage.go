package schema

// Storage is how a table is laid out and constrained. A warehouse ignores the Indexes, partitions and clusters that it
// does not have, and refuses the Constraints and IndexSpecs that it cannot make.
type Storage struct {
	Indexes     [][]string `json:"indexes,omitempty"`
	PartitionBy []string   `json:"partition_by,omitempty"`
	ClusterBy   []string   `json:"cluster_by,omitempty"`
	// Constraints and IndexSpecs, if there are any, stand in the place of a replaced table's constraints and indexes.
	Constraints []Constraint `json:"constraints,omitempty"`
	IndexSpecs  []Index      `json:"index_specs,omitempty"`
	// Exact gives a new table only the constraints and indexes listed here, and none of the table that it replaces.
	// Grants and access policies are carried over all the same.
	Exact bool `json:"exact,omitempty"`
}

// Index is an index with more to it than a list of columns.
type Index struct {
	// Columns are SQL: names as a user would write them, or expressions.
	Columns []string `json:"columns"`
	Unique  bool     `json:"unique,omitempty"`
	// Method is the access method, such as hash or gin. If empty, it is the warehouse's default.
	Method string `json:"method,omitempty"`
}

// ConstraintKind is a kind of constraint, in the words of a contract.
type ConstraintKind string

// The kinds of constraint.
const (
	NotNull    ConstraintKind = "not_null"
	PrimaryKey ConstraintKind = "primary_key"
	Unique     ConstraintKind = "unique"
	Check      ConstraintKind = "check"
	ForeignKey ConstraintKind = "foreign_key"
	Custom     ConstraintKind = "custom"
)

// Constraint is a rule that a table's rows must keep.
type Constraint struct {
	Kind ConstraintKind `json:"kind"`
	// Name is SQL, as a user would write it. If it is empty, or with OfColumn, the warehouse chooses one.
	Name string `json:"name,omitempty"`
	// Columns, like ToColumns, are stored names.
	Columns []string `json:"columns,omitempty"`
	// Expression is SQL: a Check's condition, the whole of a Custom constraint, what a ForeignKey without To refers to,
	// or for the other kinds what follows their keywords.
	Expression string `json:"expression,omitempty"`
	// OfColumn means that the constraint is a part of the definition of its one column.
	OfColumn bool `json:"of_column,omitempty"`
	// To and ToColumns are what a ForeignKey refers to.
	To        Relation `json:"to,omitzero"`
	ToColumns []string `json:"to_columns,omitempty"`
}
