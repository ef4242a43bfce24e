package state

import (
	"context"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
	"github.com/moult/moult/internal/sql/secret"
)

var (
	text    = schema.Type{Kind: schema.Text}
	integer = schema.Type{Kind: schema.Integer, Bits: 64}
	instant = schema.Type{Kind: schema.Timestamp, Scale: 6}
)

// table is a state table. Each row also has format, run_id and recorded_at.
type table struct {
	name    string
	columns []schema.Field
	// lookup is the columns that rows are found by while building.
	lookup []string
}

func field(name string, t schema.Type) schema.Field { return schema.Field{Name: name, Type: t} }

// The tables in each schema that holds a model.
var (
	relations = table{"_moult_relations", []schema.Field{
		field("relation", text), field("seq", integer), field("model", text), field("record", text),
	}, []string{"relation"}}
	migrations = table{"_moult_column_migrations", []schema.Field{
		field("model", text), field("relation", text), field("old_column", text), field("new_column", text),
		field("discovery", text), field("decision", text), field("migration_id", text),
	}, nil}
	receipts = table{"_moult_receipts", []schema.Field{
		field("model", text), field("batch", integer), field("row_count", integer),
	}, []string{"run_id", "model"}}
)

// The tables in a target's own schema.
var (
	schemas = table{"_moult_schemas", []schema.Field{field("database_name", text), field("schema_name", text)}, nil}
	runs    = table{"_moult_runs", []schema.Field{field("project", text), field("target", text),
		field("command", text)}, nil}
	plans = table{"_moult_plans", []schema.Field{field("part", integer), field("content", text)}, nil}
)

func (t table) allColumns() []schema.Field {
	return append(t.columns[:len(t.columns):len(t.columns)],
		field("run_id", text), field("recorded_at", instant), field("format", integer))
}

// Store reads and appends state through one connection, inside whatever
// transaction that has open.
type Store struct {
	Conn    adapters.Conn
	Dialect adapters.Dialect
	// Run is the build or command that writes.
	Run string
	// Secrets are stored as markers, in records and in plans.
	Secrets *secret.Set

	private bool
}

// Ready reports whether a schema has its state tables, given a way to look one up.
func Ready(d adapters.Dialect, in schema.Relation, home bool, exists func(schema.Relation) bool) bool {
	for _, t := range tablesOf(home) {
		if !exists(t.in(d, in)) {
			return false
		}
	}
	return true
}

func tablesOf(home bool) []table {
	if home {
		return []table{relations, migrations, receipts, schemas, runs, plans, corrections}
	}
	return []table{relations, migrations, receipts}
}

// Prepare creates a schema and its state tables, outside a transaction.
func (s Store) Prepare(ctx context.Context, in schema.Relation, home bool) error {
	if err := s.Dialect.CreateSchema(ctx, s.Conn, in); err != nil {
		return err
	}
	for _, t := range tablesOf(home) {
		if err := s.Dialect.CreateTable(ctx, s.Conn, t.in(s.Dialect, in), s.columnsOf(t)); err != nil {
			return err
		}
		if err := s.index(ctx, t, in); err != nil {
			return err
		}
	}
	return nil
}

func (s Store) columnsOf(t table) (columns []schema.Column) {
	for _, column := range t.allColumns() {
		columns = append(columns, schema.Column{Name: s.stored(column.Name), Type: s.Dialect.SpellType(column.Type)})
	}
	return columns
}

func (s Store) index(ctx context.Context, t table, in schema.Relation) error {
	if t.lookup == nil || !s.Dialect.Capabilities().LookupsNeedIndexes {
		return nil
	}
	relation := t.in(s.Dialect, in)
	release, err := s.Dialect.Lock(ctx, s.Conn,
		adapters.Claim{Relation: relation, BuildID: s.Run, Attempt: 1, Wait: time.Minute})
	if err != nil {
		return err
	}
	defer release()
	return s.Dialect.Index(ctx, s.Conn, relation, [][]string{t.lookup})
}

func (t table) in(d adapters.Dialect, in schema.Relation) schema.Relation {
	return in.Sibling(d.Syntax().Stored(t.name, false))
}

func (s Store) name(t table, in schema.Relation) string { return s.Dialect.Name(t.in(s.Dialect, in)) }

func (s Store) stored(name string) string { return s.Dialect.Syntax().Stored(name, false) }

func (s Store) text(value string) string { return s.Dialect.Literal(value, text) }
