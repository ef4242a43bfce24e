package sqlserver

import (
	"context"
	"errors"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// recorder writes statements down, and answers as the catalog of a table with keys,
// indexes and grants, which the emulator does not have.
type recorder struct {
	adapters.Conn
	written, read []string
	// failure is the error of a statement that starts with failing.
	failing string
	failure mssql.Error
	// replies come before the catalog's.
	replies []reply
}

// reply gives the rows of a query that holds all of its words.
type reply struct {
	words []string
	rows  [][]any
}

var orders = schema.Relation{Database: "shop", Schema: "dbo", Name: "orders"}

// catalog gives rows by words of their query. The first that fits counts.
var catalog = []struct {
	words string
	rows  [][]any
}{
	{"kept", nil},
	{"SELECT USER_NAME()", [][]any{{"moult"}}},
	{"sys.objects", [][]any{{"orders", "USER_TABLE", "id", "int"}, {"orders", "USER_TABLE", "code", "varchar(5)"},
		{"orders", "USER_TABLE", "amount", "int"}}},
	{"sys.indexes", [][]any{
		{"orders", "pk", "CLUSTERED", "PRIMARY KEY", nil, "id", "ASC"},
		{"orders", "by_code", "NONCLUSTERED", "UNIQUE INDEX", "([amount]>(0))", "amount", "INCLUDE"},
		{"orders", "by_code", "NONCLUSTERED", "UNIQUE INDEX", "([amount]>(0))", "code", "DESC"},
		{"orders", "store", "NONCLUSTERED COLUMNSTORE", "INDEX", nil, "code", "INCLUDE"},
	}},
	{"sys.check_constraints", [][]any{{"positive", "([amount]>=abs([amount]))", nil, "CHECK"},
		{"one", "((1))", "amount", nil}}},
	{"sys.foreign_keys", [][]any{
		{"of_line", "[dbo].[lines]", "[dbo].[orders]", "[id]", "[id]", "SET_NULL", "NO_ACTION", "CHECK", false},
		{"to_codes", "[dbo].[orders]", "[dbo].[codes]", "[code]", "[id]", "NO_ACTION", "CASCADE", "NOCHECK", true},
	}},
	{"sys.database_permissions", [][]any{{"GRANT_WITH_GRANT_OPTION", "SELECT", nil, "bi team"},
		{"DENY", "SELECT", "amount", "bi team"}, {"DENY", "SELECT", "code", "guest"}}},
	{"c.name = N'code'", [][]any{{"varchar(5)", "Latin1_General_BIN2", false}}},
	{"entities(N'[dbo].[orders]'", [][]any{{"dbo", "near"}, {"dbo", "broken"}}},
	{"entities(N'[dbo].[near]'", [][]any{{"dbo", "far"}}},
}

func (r *recorder) Query(_ context.Context, query string) (adapters.Rows, error) {
	r.read = append(r.read, query)
	for _, entry := range r.replies {
		if !slices.ContainsFunc(entry.words, func(words string) bool { return !strings.Contains(query, words) }) {
			return adapters.Rows{Values: entry.rows}, nil
		}
	}
	for _, entry := range catalog {
		if strings.Contains(query, entry.words) {
			return adapters.Rows{Values: entry.rows}, nil
		}
	}
	if strings.Contains(query, "c.is_nullable FROM") {
		isNewTable := len(r.written) > 0 && strings.Contains(r.written[0], " INTO ")
		return adapters.Rows{Values: [][]any{{"int", nil, isNewTable}}}, nil
	}
	return adapters.Rows{}, nil
}

func (r *recorder) Describe(_ context.Context, query string) ([]schema.Column, error) {
	if strings.Contains(query, "broken") {
		return nil, &adapters.Error{Message: "binding errors"}
	}
	return []schema.Column{{Name: "n", Type: "int"}, {Name: "revenue", Type: "int"}}, nil
}

func (r *recorder) Exec(ctx context.Context, statement string) (int64, error) {
	r.written = append(r.written, statement)
	if r.failing != "" && strings.HasPrefix(statement, r.failing) {
		return 0, sqlDriver.Error(ctx, r.failure, statement)
	}
	return 0, nil
}

func change(kind adapters.ChangeKind, name, typ, to string) adapters.Change {
	return adapters.Change{Kind: kind, Column: schema.Column{Name: name, Type: typ}, To: to}
}

func alter(table schema.Relation, changes ...adapters.Change) func(adapters.Conn) error {
	return func(c adapters.Conn) error {
		return newDialect().Alter(context.Background(), c, adapters.Alteration{Table: table, Changes: changes})
	}
}

func rebuild(c adapters.Conn) error {
	_, err := newDialect().Replace(context.Background(), c, adapters.Replacement{
		Relation: orders, Old: &adapters.Table{}, Query: "SELECT 1 AS n, 2 AS revenue", Archive: orders.Sibling("kept"),
		Renamed: map[string]string{"id": "n", "amount": "revenue"}, Storage: schema.Storage{Indexes: [][]string{{"revenue"}}},
	})
	return err
}

func replace(r adapters.Replacement) func(adapters.Conn) error {
	return func(c adapters.Conn) error {
		_, err := newDialect().Replace(context.Background(), c, r)
		return err
	}
}

var side = orders.Sibling("_moult_side")

var operations = []struct {
	name string
	run  func(adapters.Conn) error
}{
	{"an awkward rename", alter(schema.Relation{Schema: "it's", Name: "a.b]"},
		change(adapters.Rename, "x]'y", "int", "[new] it's"))},
	{"a rename that the key follows", alter(orders, change(adapters.Rename, "id", "int", "n"))},
	{"a rename under a filter and a check", alter(orders, change(adapters.Rename, "amount", "int", "revenue"))},
	{"a longer text", alter(orders, change(adapters.Retype, "code", "varchar(5)", "nvarchar(9)"))},
	{"a renamed and wider key", alter(orders, change(adapters.Rename, "id", "int", "n"),
		change(adapters.Retype, "n", "int", "bigint"))},
	{"a drop", alter(orders, change(adapters.Drop, "code", "varchar(5)", ""))},
	{"a replaced column", alter(orders, change(adapters.Drop, "amount", "int", ""),
		change(adapters.Add, "amount", "real", ""))},
	{"a zone that goes", alter(orders, change(adapters.Retype, "at", "datetimeoffset(7)", "datetime2(7)"))},
	{"a rebuild that renames two columns and loses one", rebuild},
	{"a view where the table was", func(c adapters.Conn) error {
		r := adapters.Replacement{Relation: orders.Sibling("old"), View: true, Query: "SELECT id, code FROM dbo.orders",
			Shows: orders}
		_, err := newDialect().Replace(context.Background(), c, r)
		return err
	}},
	{"a move to another schema", func(c adapters.Conn) error {
		return newDialect().Move(context.Background(), c, adapters.Table{Relation: orders},
			schema.Relation{Schema: "sales", Name: "facts"})
	}},
	{"a stage from an identity column", given(func(c adapters.Conn) error {
		_, _, err := newDialect().Stage(context.Background(), c, orders, orders, "SELECT id FROM raw")
		return err
	}, reply{[]string{"tempdb.sys.columns", "N'tempdb..[#orders]'"}, [][]any{{"id", "int", nil}}})},
	{"a guarded table: a rebuild", given(rebuild, protected...)},
	{"a guarded table: a rename and a wider type", given(
		alter(orders, change(adapters.Rename, "id", "int", "n"), change(adapters.Retype, "n", "int", "bigint")),
		protected...)},
	{"a guarded table: a new version", given(replace(adapters.Replacement{
		Relation: orders.Sibling("kept"), Query: "SELECT 1 AS n, 2 AS amount", AccessFrom: orders,
		Renamed: map[string]string{"id": "n"},
	}), append([]reply{{[]string{"sys.objects", "kept"}, [][]any{{"kept", "USER_TABLE", "n", "int"},
		{"kept", "USER_TABLE", "amount", "int"}}}}, protected...)...)},
	{"a private table", given(replace(adapters.Replacement{Relation: side, Query: "SELECT 1 AS n", Private: true}),
		reply{[]string{"sys.database_permissions"}, [][]any{{"GRANT", "SELECT", "n", "guest"}}})},
	{"a private table takes a place", given(replace(adapters.Replacement{Relation: orders, From: side}),
		reply{[]string{"sys.database_permissions"}, [][]any{{"DENY", "SELECT", nil, "public"}}})},
	{"a guarded table: a copy and a drop", given(func(c adapters.Conn) error {
		return errors.Join(archive(c), newDialect().Drop(context.Background(), c, adapters.Table{Relation: orders}))
	}, protected...)},
}

func recordAll(t *testing.T) (script string, statements []string) {
	t.Helper()
	for _, operation := range operations {
		r := &recorder{}
		if err := operation.run(r); err != nil {
			t.Fatal(operation.name, err)
		}
		script += "-- " + operation.name + "\n" + strings.Join(r.written, "\n") + "\n\n"
		statements = slices.Concat(statements, r.written, r.read)
	}
	return script, statements
}

var update = flag.Bool("update", false, "rewrite testdata/statements.sql")

func TestStatements(t *testing.T) {
	const path = "testdata/statements.sql"
	got, _ := recordAll(t)
	if *update {
		_ = os.WriteFile(path, []byte(got), 0o644)
	}
	if want, err := os.ReadFile(path); err != nil || got != string(want) {
		t.Errorf("%s does not hold these statements (%v):\n%s", path, err, got)
	}
}

func TestStatementsParse(t *testing.T) {
	f := adaptertest.FixtureIn(t, adaptertest.Open(t, Adapter, emulator(t)), orders)
	_, statements := recordAll(t)
	f.Must(standard.Run(f.Ctx, f.Conn, append([]string{"SET PARSEONLY ON"}, statements...)...))
}

func TestObstaclesAreNamed(t *testing.T) {
	bound := mssql.Error{Number: 5074, Message: "The object 'totals' is dependent on column 'code'."}
	err := alter(orders, change(adapters.Drop, "code", "int",
		""))(&recorder{failing: "ALTER TABLE [dbo].[orders] DROP COLUMN", failure: bound})
	adaptertest.WantDiagnostic(t, err, diag.ObjectInTheWay, "totals")
	adaptertest.WantDiagnostic(t, rebuild(&recorder{failing: "ALTER TABLE [dbo].[lines] WITH CHECK"}),
		diag.ObjectInTheWay, "referring key of_line")
	adaptertest.WantDiagnostic(t, rebuild(&recorder{failing: "EXEC sp_refreshview"}), diag.ViewInTheWay, "dbo.near")
}

func TestTypes(t *testing.T) {
	d := newDialect()
	for _, c := range []struct {
		stored, query, common string
	}{
		{"varchar(50)", "nvarchar(50)", "nvarchar(50)"}, {"varchar(50)", "nvarchar(10)", "nvarchar(50)"},
		{"nvarchar(50)", "varchar(10)", "nvarchar(50)"},
		{"varchar(8000)", "nvarchar(1)", "nvarchar(max)"}, {"datetime", "datetime2(7)", "datetime2(7)"},
		{"datetime", "datetime2(3)", "datetime2(3)"},
		{"smalldatetime", "datetime2(0)", "datetime2(0)"}, {"tinyint", "smallint", "smallint"},
		{"int", "decimal(5,2)", "decimal(12,2)"},
	} {
		fit, common := schema.Compare(d.ParseType(c.stored), d.ParseType(c.query), 38)
		if got := d.SpellType(common); got != c.common || fit == schema.Unrelated {
			t.Errorf("%s and %s give %s (fit %d), want %s", c.stored, c.query, got, fit, c.common)
		}
	}
	got := d.Literal(time.Date(2026, 1, 31, 8, 0, 0, 3333333, time.UTC), d.ParseType("datetime"))
	if want := "CAST(CAST(N'2026-01-31 08:00:00.0033333' AS datetime2(7)) AS datetime)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
