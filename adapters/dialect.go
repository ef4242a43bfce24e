package adapters

import (
	"context"
	"time"

	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// Dialect knows one warehouse's SQL. It decides nothing about a build.
//
// With TransactionalDDL every operation runs inside its caller's transaction and
// never commits. Without, readers see each operation whole or not at all, and it
// is safe to run again after a failure at any of its statements.
type Dialect interface {
	Expressions
	Operations
	AccessControl
	Capabilities() Capabilities
}

// Capabilities is what shared code may ask about a warehouse.
type Capabilities struct {
	// TransactionalDDL means that schema changes and writes commit together.
	TransactionalDDL bool
	// Transactions means that several writes commit together.
	Transactions bool
	// ViewsKeepColumns means that a view's columns are fixed when the view is created, whatever happens to the tables
	// under it. Otherwise the view's query is resolved at each read.
	ViewsKeepColumns bool
	// LookupsNeedIndexes means that finding a few rows of a large table takes an index.
	LookupsNeedIndexes bool
	// MaterializedViews means that Replace can make one.
	MaterializedViews bool
	// MaxNameBytes is the longest table or column name, 0 if there is no limit.
	MaxNameBytes int
	// MaxDecimalDigits is the greatest precision of a decimal.
	MaxDecimalDigits int
	// RenameCaution, if set, is the warehouse's own warning about any renamed column.
	RenameCaution string
}

// Expressions spells pieces of SQL. Arguments named expr or query are SQL already.
type Expressions interface {
	// Syntax quotes and compares names.
	Syntax() parse.Dialect
	// Name is the quoted name of a relation.
	Name(schema.Relation) string
	// RenameCommand is the statement with which a user renames a column, or the relation within its schema if column is "".
	RenameCommand(table Table, column, to string) string
	// ParseType reads a type as Describe or Catalog spelled it, and SpellType is
	// the reverse: the smallest type of the warehouse that holds every value of t.
	ParseType(text string) schema.Type
	SpellType(t schema.Type) string
	// Literal spells nil, a bool, an int64, a string or a time.Time as type t.
	Literal(value any, t schema.Type) string
	// Convert casts expr between two types, matching struct fields by name.
	Convert(expr, from, to string) string
	// TryConvert is Convert, but NULL for a value that has no counterpart in the type.
	// For a nested type, or one that only this warehouse has, the statement may fail instead.
	TryConvert(expr, from, to string) string
	// Altered is a condition: converting expr and back would not give the same value.
	// For a value that cannot be converted it is true, or the statement fails.
	Altered(expr, from, to string) string
	// Exact gives a form of expr that GROUP BY and PARTITION BY take for every type, and
	// that is equal only for identical values, whatever their collation. NULL equals only
	// NULL. A number counts by its value, and a time with a zone by its instant.
	Exact(expr, typ string) string
	// Same is a condition: two values of a type are identical, as for Exact, or both NULL.
	Same(a, b, typ string) string
	// SameKey is a condition for a join, in a form that the warehouse can hash: two keys
	// are equal as the warehouse sees it, by their collation, or both NULL.
	SameKey(a, b, typ string) string
	// Equatable reports whether = is SameKey for two values of a type that are not NULL.
	Equatable(typ string) bool
	// Bucket is floor(expr / size) as an integer, where a date or timestamp counts
	// as its seconds since 1970 in UTC.
	Bucket(expr string, t schema.Type, size int64) string
	// EmptyRow is a query with these columns and no rows.
	EmptyRow(columns []schema.Column) string
	// Limit keeps the first n rows of a SELECT that has no limit.
	Limit(query string, n int) string
}

// Operations reads and changes a warehouse through a Conn. Indexes, keys, grants
// and dependent views outlive every operation, or it fails and names them.
type Operations interface {
	// Catalog lists the relations of in's schema, none if the schema is missing.
	Catalog(ctx context.Context, c Conn, in schema.Relation) ([]Table, error)
	// Inspect reads one relation cheaply and freshly; it is nil if missing. It
	// leaves an open transaction usable, and need not fill in Indexes.
	Inspect(ctx context.Context, c Conn, relation schema.Relation) (*Table, error)
	// Refusal says why a change cannot be made to a table, or is nil if it can.
	Refusal(ctx context.Context, c Conn, table schema.Relation, change Change) (*Refusal, error)

	// Lock waits until no other session, in any process, writes a relation. It is
	// taken outside a transaction.
	Lock(ctx context.Context, c Conn, claim Claim) (release func(), err error)
	// Begin starts a transaction; it is called only with Transactions.
	Begin(ctx context.Context, c Conn) (Transaction, error)

	// CreateSchema makes in's schema, and CreateTable a table, unless it exists. Both
	// are called outside a transaction and may race with other sessions.
	CreateSchema(ctx context.Context, c Conn, in schema.Relation) error
	CreateTable(ctx context.Context, c Conn, table schema.Relation, columns []schema.Column) error
	// Stage stores a query's rows for this session, without committing, in a table with this name or a name derived
	// from it. The table is private, as for Replacement's CopyOf. The caller drops the table, unless a rollback did.
	Stage(ctx context.Context, c Conn, name, copyOf schema.Relation, query string) (stage schema.Relation, rows int64,
		err error)
	// Replace makes a relation from scratch, whatever has its name now.
	Replace(ctx context.Context, c Conn, r Replacement) (rows int64, err error)
	// Alter changes a table's columns in order. It comes before any write to that
	// table in the same transaction.
	Alter(ctx context.Context, c Conn, a Alteration) error
	// Index creates those of the indexes that the table lacks.
	Index(ctx context.Context, c Conn, table schema.Relation, indexes [][]string) error
	// Merge writes rows, in one statement if there are no Transactions.
	Merge(ctx context.Context, c Conn, m Merge) error
	// Move gives a table or view a free name, perhaps in another schema.
	Move(ctx context.Context, c Conn, from Table, to schema.Relation) error
	// Copy makes a private table with another's rows, by a clone where there are clones.
	Copy(ctx context.Context, c Conn, from, to schema.Relation) error
	// Drop removes a table or view if it exists.
	Drop(ctx context.Context, c Conn, relation Table) error
	// Grant gives each privilege in grants to its roles, and takes it from all others but the owner. If grants has
	// any entry, the privileges that it does not name are taken too. A relation that this session has just replaced
	// keeps the warehouse's default privileges. A warehouse without roles does nothing.
	Grant(ctx context.Context, c Conn, table Table, grants map[string][]string) error
	// Comment sets the comment of a relation, unless it is nil, and those of the columns that the relation has.
	Comment(ctx context.Context, c Conn, table Table, comment *string, columns map[string]string) error
	// Settle follows a user's script that may have changed the session. It undoes only what would mislead moult's own
	// statements, and leaves the rest for the user's later ones. RunScript calls it.
	Settle(ctx context.Context, c Conn) error
	// ResetSession gives a session its first role, search path and time zone again, once a user's statements are over.
	// Its transaction, locks and temporary tables stay.
	ResetSession(ctx context.Context, c Conn) error
	// Tidy ends a build, outside a transaction: it removes the build's leftovers from in's schema, and nothing that
	// another build is using.
	Tidy(ctx context.Context, c Conn, in schema.Relation, buildID string) error
}

// Transaction is ended by exactly one of its methods.
type Transaction interface {
	Commit(ctx context.Context) error
	Rollback(ctx context.Context) error
}

// StagePrefix starts the name of every stage; the build's id follows it.
const StagePrefix = "_moult_stage_"

// Table is a table or view as the warehouse has it.
type Table struct {
	Relation schema.Relation `json:"relation"`
	View     bool            `json:"view,omitempty"`
	// Materialized marks a View that stores its rows.
	Materialized bool            `json:"materialized,omitempty"`
	Columns      []schema.Column `json:"columns,omitempty"`
	// Indexes lists the columns of each index and key; an expression is its text.
	Indexes [][]string `json:"indexes,omitempty"`
	// Constrained is set, by a Catalog whose Replace would not look for itself, for a
	// table with a NOT NULL, a check or a key.
	Constrained bool `json:"constrained,omitempty"`
}

// Claim asks for the right to write a relation.
type Claim struct {
	Relation schema.Relation
	// A claim may end the session of an earlier Attempt of the same BuildID, which
	// has been given up on but may still be running. It never ends a later one.
	BuildID string
	Attempt int
	// Wait bounds the wait, after which the error is Transient.
	Wait time.Duration
}

// Refusal is why a warehouse cannot make a change, and what would allow the change.
type Refusal struct {
	Reason string `json:"reason"`
	Remedy string `json:"remedy"`
	// LocksOut marks an answer of AccessRefusal that stops nothing: the relation will be
	// harder to read than its readers are used to.
	LocksOut bool `json:"-"`
}

// Views gives the new query of a view that this build will recreate. An operation
// turns to it when a dependent view's old query no longer fits. It may be nil.
// The query is "" if it is not known yet: the view may then be dropped, with those over it that will be recreated too.
type Views func(view schema.Relation) (query string, ok bool)

// Replacement describes a relation to make from scratch.
type Replacement struct {
	Relation schema.Relation
	View     bool
	// Materialized makes a View that stores its rows, and has Storage's indexes.
	Materialized bool
	// The contents are Query's, or those of the ordinary table From, which is used up.
	Query   string
	From    schema.Relation
	Storage schema.Storage
	// Old is the relation that has the name now, or nil. Take it from Catalog: DuckDB looks only for the indexes and
	// constraints that Old shows.
	Old *Table
	// Archive, if set, is where the old table's rows are kept: private, with no view or index.
	// If a table is there already, an earlier try put it there, and it stays.
	Archive schema.Relation
	// Renamed maps old column names to new, so that an index can follow its column.
	Renamed map[string]string
	Views   Views
	// Shows, if set, is the relation that this view shows under another name, by a Query of
	// the form SELECT columns FROM relation. The view gives no reader more than that would.
	// With KeepsReaders that has just left this name, and the views that went along come back.
	Shows        schema.Relation
	KeepsReaders bool
	// Private closes a new table to everyone but its owner, as a copy of a model's rows must be. CopyOf is that
	// model's table, which may be missing: a warehouse that cannot simply close a table goes by the access policies
	// of CopyOf. Without CopyOf, the rows may be any table's. Storage's Constraints and IndexSpecs wait until the table
	// is another Replacement's From.
	Private bool
	CopyOf  schema.Relation
	// AccessFrom, if set, is the table whose rows or name a new table takes. The new table has AccessFrom's grants,
	// policies and masks, and none of Old's, before anyone can read it. An archive stands for its original.
	AccessFrom schema.Relation
}

// ChangeKind is a way to change a column.
type ChangeKind string

// The changes. Retype keeps the values, and its caller has checked that they fit.
const (
	Rename ChangeKind = "rename"
	Add    ChangeKind = "add"
	Drop   ChangeKind = "drop"
	Retype ChangeKind = "retype"
)

// Change is one change to one column.
type Change struct {
	Kind ChangeKind
	// Column is the column as it is, or for Add as it will be.
	Column schema.Column
	// To is the new name for Rename and the new type for Retype.
	To string
}

// Alteration is changes to one table. A column that is dropped and added again keeps its indexes; a column that is
// only dropped loses them.
type Alteration struct {
	Table   schema.Relation
	Changes []Change
	Views   Views
}

// Merge is the one form of every write to a table that keeps its other rows. Its
// conditions call the target's row t and the source's row s. Each target row is
// matched by at most one source row, unless DeleteMatched is set.
type Merge struct {
	Target schema.Relation
	// Source is a stage. It has every column named below, in the target's types.
	Source schema.Relation
	// Match is a condition on t and s; if empty, nothing matches.
	Match string
	// A matched target row takes the source's values in the Update columns, or with
	// DeleteMatched is removed, and its source row then counts as unmatched.
	Update        []string
	DeleteMatched bool
	// Sweep is a condition on t: an unmatched target row that meets it is removed.
	Sweep string
	// Insert lists the columns written for each unmatched source row; if empty, none is.
	Insert []string
	// Constraints are those of the target's Storage. A warehouse that does not store one of them checks it by a query.
	Constraints []schema.Constraint
}
