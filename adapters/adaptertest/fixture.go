// Package adaptertest holds the suite that every adapter passes, and wrappers that
// take transactions from a warehouse or break its sessions.
package adaptertest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// Open opens a warehouse until the test ends. With no Root it has a folder of its own.
func Open(t testing.TB, a adapters.Adapter, settings adapters.Settings) adapters.Warehouse {
	t.Helper()
	if settings.Root == "" {
		settings.Root = t.TempDir()
	}
	pool, err := WithoutDownloads(a).Open(context.Background(), settings)
	if err != nil {
		t.Fatalf("open %s: %v", a.Name, err)
	}
	t.Cleanup(func() { _ = pool.Close() })
	return adapters.Warehouse{Pool: pool, Dialect: a.Dialect}
}

// Live gives the settings of the service that MOULT_TEST_<ADAPTER>_DSN names, as
// the value of key, and skips the test if there is none.
func Live(t testing.TB, a adapters.Adapter, key string) adapters.Settings {
	t.Helper()
	variable := "MOULT_TEST_" + strings.ToUpper(a.Name) + "_DSN"
	if os.Getenv(variable) == "" {
		t.Skipf("set %s to run against a live service", variable)
	}
	return adapters.Settings{Values: map[string]string{key: os.Getenv(variable)}}
}

// Fixture is a session and an empty schema, with short ways to fill and read it.
// Its methods end the test at any error.
type Fixture struct {
	adapters.Warehouse
	T    testing.TB
	Ctx  context.Context
	Conn adapters.Conn
	// In names the schema.
	In schema.Relation
}

// NewFixture makes a schema with a random name.
func NewFixture(t testing.TB, w adapters.Warehouse) *Fixture {
	t.Helper()
	f := FixtureIn(t, w, schema.Relation{})
	f.In = f.NewSchema()
	return f
}

// FixtureIn works in a schema that is there already.
func FixtureIn(t testing.TB, w adapters.Warehouse, in schema.Relation) *Fixture {
	t.Helper()
	f := &Fixture{Warehouse: w, T: t, Ctx: context.Background(), In: in}
	f.Conn = f.Session()
	return f
}

// Session opens another session.
func (f *Fixture) Session() adapters.Conn {
	f.T.Helper()
	c, err := f.Connect(f.Ctx)
	f.Must(err)
	f.T.Cleanup(func() { _ = c.Close() })
	return c
}

// NewSchema makes another schema, which is dropped as far as the warehouse lets it.
func (f *Fixture) NewSchema() schema.Relation {
	f.T.Helper()
	in := schema.Relation{Schema: f.Stored("moult_test_" + strings.ToLower(rand.Text()[:10]))}
	f.Must(f.Dialect.CreateSchema(f.Ctx, f.Conn, in))
	f.T.Cleanup(func() {
		_, _ = f.Conn.Exec(f.Ctx, "DROP SCHEMA "+f.Dialect.Name(in)+" CASCADE")
	})
	return in
}

// Must ends the test if there is an error.
func (f *Fixture) Must(err error) {
	f.T.Helper()
	var failure *adapters.Error
	if errors.As(err, &failure) {
		f.T.Fatalf("%v\nin: %s", err, failure.Statement)
	}
	if err != nil {
		f.T.Fatal(err)
	}
}

// Stored is a bare name as the warehouse stores it.
func (f *Fixture) Stored(name string) string { return f.Dialect.Syntax().Stored(name, false) }

// Names is Stored for several.
func (f *Fixture) Names(names ...string) []string { return standard.Map(names, f.Stored) }

// Relation is a bare name in the schema.
func (f *Fixture) Relation(name string) schema.Relation { return f.In.Sibling(f.Stored(name)) }

// SQL replaces each {name} by the quoted name of that relation.
func (f *Fixture) SQL(text string) string {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "{")
		name, after, found := strings.Cut(rest, "}")
		if !found || strings.ContainsAny(name, " ':,") || name == "" {
			return out.String() + text
		}
		out.WriteString(before + f.Dialect.Name(f.Relation(name)))
		text = after
	}
}

// Exec runs statements, through SQL.
func (f *Fixture) Exec(statements ...string) {
	f.T.Helper()
	f.Must(standard.Run(f.Ctx, f.Conn, standard.Map(statements, f.SQL)...))
}

// Type is the warehouse's spelling of a type that is given in DuckDB's.
func (f *Fixture) Type(text string) string {
	return f.Dialect.SpellType(untitled(schema.ParseType(text)))
}

func untitled(t schema.Type) schema.Type {
	t.Text = ""
	if t.Element != nil {
		element := untitled(*t.Element)
		t.Element = &element
	}
	t.Fields = standard.Map(t.Fields,
		func(f schema.Field) schema.Field { return schema.Field{Name: f.Name, Type: untitled(f.Type)} })
	return t
}

// Column is a bare name with a type in DuckDB's spelling.
func (f *Fixture) Column(name, typ string) schema.Column {
	return schema.Column{Name: f.Stored(name), Type: f.Type(typ)}
}

// Value is a literal of a type in DuckDB's spelling. An int counts as an int64.
func (f *Fixture) Value(value any, typ string) string { return f.literal(value, f.Type(typ)) }

func (f *Fixture) literal(value any, spelled string) string {
	if n, ok := value.(int); ok {
		value = int64(n)
	}
	return f.Dialect.Literal(value, f.Dialect.ParseType(spelled))
}

// Table makes a table with rows.
func (f *Fixture) Table(name string, columns []schema.Column, rows ...[]any) schema.Relation {
	f.T.Helper()
	table := f.Relation(name)
	f.Must(f.Dialect.CreateTable(f.Ctx, f.Conn, table, columns))
	if len(rows) == 0 {
		return table
	}
	values := standard.Map(rows, func(row []any) string {
		cells := make([]string, len(row))
		for i, value := range row {
			cells[i] = f.literal(value, columns[i].Type)
		}
		return "(" + strings.Join(cells, ", ") + ")"
	})
	_, err := f.Conn.Exec(f.Ctx, "INSERT INTO "+f.Dialect.Name(table)+" VALUES "+strings.Join(values, ", "))
	f.Must(err)
	return table
}

// Rows gives a query's rows as sorted text: 1,a;2,NULL.
func (f *Fixture) Rows(query string) string {
	f.T.Helper()
	rows, err := f.Conn.Query(f.Ctx, f.SQL(query))
	f.Must(err)
	return rowsText(rows)
}

func rowsText(rows adapters.Rows) string {
	lines := standard.Map(rows.Values, func(row []any) string { return strings.Join(standard.Map(row, cellText), ",") })
	slices.Sort(lines)
	return strings.Join(lines, ";")
}

func cellText(value any) string {
	switch v := value.(type) {
	case nil:
		return "NULL"
	case time.Time:
		return strings.TrimSuffix(v.Format("2006-01-02 15:04:05.999999999"), " 00:00:00")
	}
	return fmt.Sprint(value)
}

// WantRows checks Rows.
func (f *Fixture) WantRows(query, want string) {
	f.T.Helper()
	if got := f.Rows(query); got != want {
		f.T.Errorf("%s\n got: %s\nwant: %s", query, got, want)
	}
}

// Want checks that two values print alike.
func (f *Fixture) Want(what string, got, want any) {
	f.T.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.T.Errorf("%s\n got: %v\nwant: %v", what, got, want)
	}
}

// Find gives a relation as Catalog has it, or nil.
func (f *Fixture) Find(r schema.Relation) *adapters.Table {
	f.T.Helper()
	tables, err := f.Dialect.Catalog(f.Ctx, f.Conn, r)
	f.Must(err)
	for _, table := range tables {
		if table.Relation.Name == r.Name {
			slices.SortFunc(table.Indexes, slices.Compare)
			return &table
		}
	}
	return nil
}

// Listing gives the schema's relations, sorted and in lower case.
func (f *Fixture) Listing() string {
	f.T.Helper()
	tables, err := f.Dialect.Catalog(f.Ctx, f.Conn, f.In)
	f.Must(err)
	names := standard.Map(tables, func(t adapters.Table) string { return strings.ToLower(t.Relation.Name) })
	slices.Sort(names)
	return strings.Join(names, " ")
}

// DDL runs schema changes as a build does: in a transaction where that is possible.
func (f *Fixture) DDL(c adapters.Conn, change func() error) error {
	return f.within(c, f.Dialect.Capabilities().TransactionalDDL, change)
}

// DML is DDL for writes.
func (f *Fixture) DML(c adapters.Conn, write func() error) error {
	return f.within(c, f.Dialect.Capabilities().Transactions, write)
}

func (f *Fixture) within(c adapters.Conn, transaction bool, work func() error) error {
	if !transaction {
		return work()
	}
	tx, err := f.Dialect.Begin(f.Ctx, c)
	if err != nil {
		return err
	}
	if err := work(); err != nil {
		_ = tx.Rollback(f.Ctx)
		return err
	}
	return tx.Commit(f.Ctx)
}

// Replace is the operation under DDL, with Old filled in and Query through SQL.
func (f *Fixture) Replace(r adapters.Replacement) (rows int64, err error) {
	f.T.Helper()
	r.Old, r.Query = f.Find(r.Relation), f.SQL(r.Query)
	err = f.DDL(f.Conn, func() error {
		rows, err = f.Dialect.Replace(f.Ctx, f.Conn, r)
		return err
	})
	return rows, err
}

// MustReplace is Replace that has to work.
func (f *Fixture) MustReplace(r adapters.Replacement) int64 {
	f.T.Helper()
	rows, err := f.Replace(r)
	f.Must(err)
	return rows
}

// Alter is the operation under DDL.
func (f *Fixture) Alter(table schema.Relation, changes ...adapters.Change) error {
	return f.DDL(f.Conn, func() error {
		return f.Dialect.Alter(f.Ctx, f.Conn, adapters.Alteration{Table: table, Changes: changes})
	})
}
