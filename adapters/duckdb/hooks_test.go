package duckdb

import (
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

func TestScripts(t *testing.T) {
	f := fixture(t, adapters.Settings{})
	f.Orders("o")
	for _, c := range [][2]string{
		{"PIVOT o ON id USING sum(amount)", "10,20,NULL (1)"},
		{"SET VARIABLE x = 3; SELECT getvariable('x')", "3 (1)"},
		{"PRAGMA database_size; CALL range(2)", "0;1 (2)"},
		{"INSERT INTO o VALUES (7, 7) RETURNING id", "7 (1)"},
		{"UPDATE o SET amount = 1", " (4)"},
		{"ATTACH ':memory:' AS other; USE other; CREATE TABLE o AS SELECT 99; FROM o", "99 (1)"},
		{"SELECT count(*) FROM {o}", "4 (1)"},
		{"RESET search_path", " (-1)"},
		{"CREATE SCHEMA raw; USE raw; SET TimeZone = 'Asia/Kolkata'; CREATE TEMP TABLE o AS SELECT 1", " (1)"},
		{"SELECT current_database(), current_schema()", "warehouse,raw (1)"},
	} {
		f.Want(c[0], f.Script(c[0]), c[1])
	}
	_, err := f.Replace(adapters.Replacement{Relation: f.Relation("o"), Query: "SELECT 1"})
	adaptertest.WantDiagnostic(t, err, diag.ObjectInTheWay, "hides main.o")

	const state = "SELECT current_schema(), current_setting('TimeZone'), getvariable('x'), count(*) FROM o"
	f.Must(f.Dialect.ResetSession(f.Ctx, f.Conn))
	f.WantRows(state, "main,UTC,3,1")
	f.Must(f.Conn.Close())
	f.Conn = f.Session()
	f.WantRows(state, "main,UTC,NULL,4")
}

func TestDescribeOfAMissingFileKeepsTheTransaction(t *testing.T) {
	f := fixture(t, adapters.Settings{})
	f.Must(f.DML(f.Conn, func() error {
		for _, query := range []string{
			"FROM read_csv('missing.csv')", "FROM range('x'::INTEGER)", "SELECT strptime('a', '%Q')",
		} {
			if _, err := f.Conn.Describe(f.Ctx, query); adapters.Rejection(f.Ctx, err) == nil {
				t.Errorf("%s gave %v", query, err)
			}
			f.Exec("SELECT " + text(query))
		}
		return nil
	}))
}

// The columns are those of dbt's tables, whose DuckDB has the type NULL.
func TestColumnsAsUnderDbt(t *testing.T) {
	const nullType = "SET GLOBAL legacy_disable_null_type = false"
	f := fixture(t, adapters.Settings{Values: map[string]string{"init_sql": nullType}})
	f.Orders("o")
	r := adapters.Replacement{Relation: f.Relation("t"), Storage: schema.Storage{Exact: true}}
	for _, c := range [][2]string{
		{"SELECT 1 a, 2 a, 3 A, 4 a_1", "[{a INTEGER} {a_1 INTEGER} {A_2 INTEGER} {a_1_1 INTEGER}]"},
		{"PIVOT o ON id USING max(amount)", "[{1 INTEGER} {2 INTEGER} {3 INTEGER}]"},
		{"SELECT NULL a, 'x' b, 1.5 c, sum(1) id, [NULL] e",
			`[{a "NULL"} {b VARCHAR} {c DECIMAL(2,1)} {id HUGEINT} {e "NULL"[]}]`},
	} {
		r.Query = c[0]
		f.MustReplace(r)
		f.Want(c[0], f.Find(r.Relation).Columns, c[1])
	}
	f.Must(f.DML(f.Conn, func() error { return f.Upsert(r.Relation, r.Query) }))
	f.WantRows("SELECT "+f.Dialect.Same("a", "a", `"NULL"`)+", "+f.Dialect.Altered("a", `"NULL"`, "DATE")+" FROM t",
		"true,false")
	f.Must(f.Alter(r.Relation, adapters.Change{Kind: adapters.Retype, Column: schema.Column{Name: "a",
		Type: `"NULL"`}, To: "DATE"}))

	r.Storage.IndexSpecs = []schema.Index{{Columns: []string{"id"}, Method: "hash"}}
	_, err := f.Replace(r)
	adaptertest.WantDiagnostic(t, err, diag.Unsupported, "type hash")
}
