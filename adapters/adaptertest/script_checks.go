package adaptertest

import (
	"fmt"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

var scriptChecks = []check{
	{"Script", checkScript},
	{"HooksAfterWrites", withContracts(checkHooksAfterWrites)},
	{"DescribeInTransaction", withContracts(checkDescribeInTransaction)},
	{"QueryShapes", withContracts(checkQueryShapes)},
}

// opaque has only the methods of the interface.
type opaque struct{ adapters.Conn }

func (c opaque) Unwrap() adapters.Conn { return c.Conn }

// Script runs a user's statements, through SQL and a wrapping Conn. It gives the rows as Rows does, and their count
// or that of the rows written: "1,a;2,b (2)".
func (f *Fixture) Script(script string) string {
	f.T.Helper()
	rows, affected, err := adapters.RunScript(f.Ctx, opaque{f.Conn}, f.Dialect, f.SQL(script))
	f.Must(err)
	return fmt.Sprintf("%s (%d)", rowsText(rows), affected)
}

func checkScript(_ Suite, f *Fixture) {
	f.Orders("orders")
	f.Want("a script", f.Script("; DELETE FROM {orders} WHERE id = 1; -- a;\nSELECT id FROM {orders};\n/* b; */"),
		"2;3 (2)")
	f.Want("a comment", f.Script("-- nothing"), " (-1)")
}

func checkHooksAfterWrites(f *Fixture) {
	r := adapters.Replacement{Relation: f.Orders("orders"), Query: "SELECT 1 AS id, 1 AS amount UNION ALL SELECT 2, 2",
		Storage: schema.Storage{Exact: true}}
	const hooks = "UPDATE {orders} SET amount = amount + 1; DELETE FROM {orders} WHERE id = 2; "
	for range 2 {
		r.Old = f.Find(r.Relation)
		f.Must(f.DDL(f.Conn, func() error {
			_, err := f.Dialect.Replace(f.Ctx, f.Conn, r)
			f.Must(err)
			f.Script(hooks + "ALTER TABLE {orders} ADD CONSTRAINT pk PRIMARY KEY (id)")
			f.Script("CREATE INDEX i ON {orders} (amount)")
			return nil
		}))
	}
	f.Must(f.DDL(f.Conn, func() error {
		f.Script(hooks)
		f.Must(f.Dialect.Alter(f.Ctx, f.Conn, adapters.Alteration{Table: r.Relation,
			Changes: []adapters.Change{f.Rename("amount", "INTEGER", "n"), f.Add("amount", "INTEGER")}}))
		f.Must(f.Upsert(r.Relation, "SELECT 1 AS id, 5 AS amount UNION ALL SELECT 2, 6"))
		f.Script(hooks + "DROP INDEX {i}; CREATE INDEX i ON {orders} (amount)")
		return nil
	}))
	f.WantRows("SELECT * FROM {orders}", "1,NULL,6")
}

func checkDescribeInTransaction(f *Fixture) {
	f.Orders("orders")
	f.Must(f.DML(f.Conn, func() error {
		f.Exec("DELETE FROM {orders} WHERE id > 1")
		for _, query := range []string{
			"SELEC 1", "SELECT gone FROM {orders}", "SELECT * FROM {gone}", "SELECT gone(1)",
		} {
			if _, err := f.Conn.Describe(f.Ctx, f.SQL(query)); adapters.Rejection(f.Ctx, err) == nil {
				f.T.Errorf("%s gave %v", query, err)
			}
			f.Exec("UPDATE {orders} SET amount = amount + 1")
		}
		return nil
	}))
	f.WantRows("SELECT * FROM {orders}", "1,14")
}

// checkQueryShapes has what dbt takes between the parentheses of CREATE ... AS ( ).
func checkQueryShapes(f *Fixture) {
	f.Orders("orders")
	keyed := schema.Storage{Exact: true, Constraints: []schema.Constraint{{Kind: schema.Unique,
		Columns: f.Names("id")}}}
	for _, query := range []string{
		"\n-- before\n/* too */ SELECT id FROM {orders} ORDER BY id DESC -- after",
		"((SELECT id FROM {orders} ORDER BY id DESC))",
		"(WITH o AS (SELECT id FROM {orders}) SELECT * FROM o) UNION (SELECT 1) ORDER BY 1 DESC",
	} {
		columns, err := f.Conn.Describe(f.Ctx, f.SQL(query))
		f.Must(err)
		for _, r := range []adapters.Replacement{{}, {Storage: keyed}, {View: true}} {
			r.Relation, r.Query = f.Relation("shaped"), query
			f.MustReplace(r)
			f.Want("columns", f.inspect(r.Relation).Columns, columns)
			rows, err := f.Conn.Query(f.Ctx, f.SQL("SELECT * FROM {shaped}"))
			f.Must(err)
			f.Want("rows in order", rows.Values, "[[3] [2] [1]]")
		}
	}
}
