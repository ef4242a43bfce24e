package adaptertest

import (
	"fmt"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

var contractChecks = []check{
	{"Constraints", checkConstraints},
	{"ForeignKeys", withContracts(checkForeignKeys)},
	{"ExactStorage", withContracts(checkExactStorage)},
	{"MaterializedView", checkMaterializedView},
	{"Comments", checkComments},
	{"Grant", checkGrant},
}

func withContracts(run func(*Fixture)) func(Suite, *Fixture) {
	return func(s Suite, f *Fixture) {
		if !s.Contracts {
			f.T.Skip("the adapter makes no constraints")
		}
		run(f)
	}
}

func isUnsupported(err error) bool {
	list, _ := diag.Of(err)
	return len(list) == 1 && list[0].Code == diag.Unsupported
}

// wantBroken checks that a replacement fails for a reason.
func (f *Fixture) wantBroken(r adapters.Replacement, reason string) {
	f.T.Helper()
	if _, err := f.Replace(r); err == nil || !strings.Contains(strings.ToLower(err.Error()), reason) {
		f.T.Errorf("%s: got %v, want an error about %s", r.Query, err, reason)
	}
}

// Upsert deletes the rows whose ids a query gives and inserts its rows, in the open transaction if there is one.
func (f *Fixture) Upsert(table schema.Relation, query string, constraints ...schema.Constraint) error {
	stage, _, err := f.Dialect.Stage(f.Ctx, f.Conn, f.Relation("stage"), table, f.SQL(query))
	if err != nil {
		return err
	}
	err = f.Dialect.Merge(f.Ctx, f.Conn, adapters.Merge{Target: table, Source: stage, Match: "t.id = s.id",
		DeleteMatched: true, Insert: schema.Names(f.inspect(stage).Columns), Constraints: constraints})
	if err != nil {
		return err
	}
	return f.Dialect.Drop(f.Ctx, f.Conn, adapters.Table{Relation: stage})
}

func checkConstraints(s Suite, f *Fixture) {
	r := adapters.Replacement{Relation: f.Relation("orders"), Query: "SELECT 1 AS id, 2 AS code, 3 AS amount"}
	r.Storage.Constraints = []schema.Constraint{
		{Kind: schema.PrimaryKey, Name: "orders_key", Columns: f.Names("id")},
		{Kind: schema.Unique, Columns: f.Names("code"), OfColumn: true},
		{Kind: schema.NotNull, Columns: f.Names("code"), OfColumn: true},
		{Kind: schema.Check, Columns: f.Names("amount"), OfColumn: true, Expression: "amount > 0 -- no refunds"},
		{Kind: schema.Custom, Columns: f.Names("amount"), OfColumn: true, Expression: "DEFAULT 7"},
		{Kind: schema.Custom, Name: "small", Expression: "CHECK (amount < 100)"},
	}
	_, err := f.Replace(r)
	if !s.Contracts && isUnsupported(err) {
		return
	}
	f.Must(err)
	f.Want("rows of a second build", f.MustReplace(r), 1)
	r.Storage.Exact = true
	for rows, reason := range map[string]string{
		"(1, 1, 1), (1, 2, 1)": "duplicate", "(1, 1, 1), (2, 1, 1)": "duplicate",
		"(1, CAST(NULL AS INTEGER), 1)": "null",
		"(1, 1, 0)":                     "check", "(1, 1, 100)": "check",
	} {
		r.Query = "SELECT * FROM (VALUES " + rows + ") AS v (id, code, amount)"
		f.wantBroken(r, reason)
	}
	r.Query = "SELECT 1 AS id, 3 AS amount"
	f.wantBroken(r, "names the column code")

	side := adapters.Replacement{Relation: f.Relation("side"), Query: "SELECT id, code, 4 AS amount FROM {orders}",
		Storage: r.Storage, Private: true}
	f.MustReplace(side)
	r.Query, r.From, r.Archive = "", side.Relation, f.Relation("kept")
	f.MustReplace(r)
	f.Want("relations", f.Listing(), "kept orders")
	f.WantRows("SELECT * FROM {kept}", "1,2,3")

	f.Must(f.Alter(r.Relation, f.Rename("amount", "INTEGER", "revenue"), f.Rename("code", "INTEGER", "ref")))
	f.Must(f.DML(f.Conn, func() error { return f.Upsert(r.Relation, "SELECT 1 AS id, 2 AS ref") }))
	f.WantRows("SELECT * FROM {orders}", "1,2,7")
	f.wantRefused("INSERT INTO {orders} VALUES (2, 3, 0)")
	f.wantRefused("INSERT INTO {orders} VALUES (2, 2, 1)")
}

func checkForeignKeys(f *Fixture) {
	key := schema.Constraint{Kind: schema.PrimaryKey, Columns: f.Names("id")}
	parent := adapters.Replacement{Relation: f.Relation("parent"), Query: "SELECT 1 AS id UNION ALL SELECT 2",
		Storage: schema.Storage{Exact: true, Constraints: []schema.Constraint{key}}}
	keys := []schema.Constraint{
		{Kind: schema.ForeignKey, Name: "up", Columns: f.Names("a"), To: parent.Relation, ToColumns: f.Names("id")},
		{Kind: schema.ForeignKey, Columns: f.Names("b"), OfColumn: true, Expression: f.SQL("{parent} (id)")},
		{Kind: schema.ForeignKey, Columns: f.Names("id"), To: f.Relation("child")}, key,
	}
	child := adapters.Replacement{Relation: f.Relation("child"),
		Query:   "SELECT 1 AS id, 1 AS a, CAST(NULL AS INTEGER) AS b",
		Storage: schema.Storage{Exact: true, Constraints: keys}}
	for _, r := range []adapters.Replacement{parent, child, parent, child} {
		f.MustReplace(r)
	}
	upsert := func(table schema.Relation, query string, keys ...schema.Constraint) error {
		return f.DML(f.Conn, func() error { return f.Upsert(table, query, keys...) })
	}
	f.Must(upsert(parent.Relation, "SELECT 1 AS id"))
	parent.Query, parent.Archive = "SELECT 2 AS id", f.Relation("kept")
	f.MustReplace(parent)
	f.Must(upsert(child.Relation, "SELECT 2 AS id, 2 AS a, 2 AS b", keys...))
	for _, child.Query = range []string{"SELECT 3 AS id, 1 AS a, 2 AS b", "SELECT 3 AS id, 2 AS a, 1 AS b"} {
		f.wantBroken(child, "foreign key")
		err := upsert(child.Relation, child.Query, keys...)
		if err == nil || !strings.Contains(err.Error(), "foreign key") {
			f.T.Errorf("merging %s gave %v", child.Query, err)
		}
	}
	f.Must(f.Alter(parent.Relation, f.Rename("id", "INTEGER", "parent_id")))
	f.WantRows("SELECT * FROM {child}", "1,1,NULL;2,2,2")

	// Another tool's keys, two deep.
	f.Exec("CREATE TABLE {a} (id INTEGER PRIMARY KEY)", "CREATE TABLE {b} (id INTEGER PRIMARY KEY REFERENCES {a} (id))",
		"CREATE TABLE {c} (id INTEGER REFERENCES {b} (id))", "CREATE INDEX on_c ON {c} (id)",
		"INSERT INTO {a} VALUES (1)", "INSERT INTO {b} VALUES (1)", "INSERT INTO {c} VALUES (1)")
	f.MustReplace(adapters.Replacement{Relation: f.Relation("a"), Query: "SELECT 5 AS id", Archive: f.Relation("old_a"),
		Storage: schema.Storage{Exact: true}})
	f.WantRows("SELECT * FROM {a}, {old_a}, {b}, {c}", "5,1,1,1")
	f.Want("indexes", fmt.Sprint(f.Find(f.Relation("b")).Indexes, f.Find(f.Relation("c")).Indexes), "[[id]] [[id]]")
}

func checkExactStorage(f *Fixture) {
	r := adapters.Replacement{Relation: f.adopted(), Query: "SELECT 1 AS id, 'a' AS code, -1 AS amount"}
	r.Storage = schema.Storage{Exact: true, IndexSpecs: []schema.Index{{Columns: []string{"lower(code)"},
		Unique: true}}}
	for _, r.Archive = range []schema.Relation{{}, f.Relation("kept"), {}} {
		r.Old = f.Find(r.Relation)
		f.Must(f.DDL(f.Conn, func() error {
			_, err := f.Dialect.Replace(f.Ctx, f.Conn, r)
			f.Must(err)
			f.Exec("CREATE INDEX by_code ON {orders} (code)")
			return nil
		}))
		f.Want("indexes", len(f.Find(r.Relation).Indexes), 2)
	}
	f.wantRefused("INSERT INTO {orders} VALUES (2, 'A', 1)")
}

func checkMaterializedView(_ Suite, f *Fixture) {
	table := adapters.Replacement{Relation: f.Relation("m"), Query: "SELECT 1 AS id"}
	view, stored := table, table
	view.View, stored.View, stored.Materialized = true, true, true
	if !f.Dialect.Capabilities().MaterializedViews {
		_, err := f.Dialect.Replace(f.Ctx, f.Conn, stored)
		WantDiagnostic(f.T, err, diag.Unsupported, "materialized view")
		return
	}
	stored.Storage = schema.Storage{Exact: true, IndexSpecs: []schema.Index{{Columns: f.Names("id"), Method: "hash"}}}
	f.MustReplace(stored)
	f.Exec("CREATE VIEW {reader} AS SELECT id FROM {m}")
	for i, r := range []adapters.Replacement{stored, table, stored, view, stored} {
		r.Query = fmt.Sprint("SELECT ", i, " AS id")
		f.MustReplace(r)
		found := f.Find(r.Relation)
		f.Want("kind", []bool{found.View, found.Materialized, f.inspect(r.Relation).Materialized,
			len(found.Indexes) == 1},
			[]bool{r.View, r.Materialized, r.Materialized, r.Materialized})
		f.WantRows("SELECT * FROM {reader}", fmt.Sprint(i))
	}
	far := f.NewSchema().Sibling("far")
	f.Must(f.DDL(f.Conn, func() error { return f.Dialect.Move(f.Ctx, f.Conn, f.inspect(stored.Relation), far) }))
	f.Exec("DROP VIEW {reader}")
	f.Must(f.Dialect.Drop(f.Ctx, f.Conn, f.inspect(far)))
	f.Want("what is left", fmt.Sprint(f.Listing(), f.Find(far)), "<nil>")
}

func checkComments(s Suite, f *Fixture) {
	if s.Comments == "" {
		f.T.Skip("the suite cannot read this warehouse's comments")
	}
	const awkward = "it's $$ a\\b\n-- größe'); x"
	kinds := []adapters.Table{{Relation: f.Relation("t")}, {Relation: f.Relation("v"), View: true}}
	if f.Dialect.Capabilities().MaterializedViews {
		kinds = append(kinds, adapters.Table{Relation: f.Relation("m"), View: true, Materialized: true})
	}
	for _, table := range kinds {
		f.Must(f.DDL(f.Conn, func() error {
			_, err := f.Dialect.Replace(f.Ctx, f.Conn, adapters.Replacement{Relation: table.Relation, View: table.View,
				Materialized: table.Materialized, Query: "SELECT 1 AS id"})
			f.Must(err)
			f.Must(f.Dialect.Comment(f.Ctx, f.Conn, table, new(awkward), nil))
			return f.Dialect.Comment(f.Ctx, f.Conn, table, nil, map[string]string{f.Stored("id"): awkward, "gone": "x"})
		}))
	}
	f.WantRows(fmt.Sprintf(s.Comments, f.In.Schema), strings.Repeat(";"+awkward, 2*len(kinds))[1:])
}

// checkGrant covers what needs no second role.
func checkGrant(_ Suite, f *Fixture) {
	orders := adapters.Table{Relation: f.Orders("orders")}
	f.Must(f.Dialect.Grant(f.Ctx, f.Conn, orders, nil))
	if err := f.Dialect.Grant(f.Ctx, f.Conn, orders, map[string][]string{"select": {}}); !isUnsupported(err) {
		f.Must(err)
	}
	f.WantRows("SELECT * FROM {orders}", orderRows)
}
