package adaptertest

import (
	"strings"

	"github.com/moult/moult/adapters"
)

var relationChecks = []check{
	{"Catalog", checkCatalog},
	{"Replace", checkReplace},
	{"ReplaceFails", checkReplaceFails},
	{"Archive", checkArchive},
	{"ReplaceFrom", checkReplaceFrom},
	{"DependentView", checkDependentView},
	{"Move", checkMove},
	{"Stage", checkStage},
	{"LongNames", checkLongNames},
}

func checkCatalog(_ Suite, f *Fixture) {
	orders, view := f.Orders("orders"), f.Relation("big")
	f.MustReplace(adapters.Replacement{Relation: view, View: true, Query: "SELECT id FROM {orders}"})
	f.Want("relations", f.Listing(), "big orders")
	f.Want("kinds", []bool{f.Find(orders).View, f.Find(view).View, f.inspect(orders).View, f.inspect(view).View},
		[]bool{false, true, false, true})
	f.wantColumns(f.Find(orders).Columns, f.orderColumns()...)
	f.wantColumns(f.inspect(view).Columns, f.Column("id", "INTEGER"))

	elsewhere := orders
	elsewhere.Schema += f.Stored("_missing")
	missing, err := f.Dialect.Inspect(f.Ctx, f.Conn, elsewhere)
	f.Must(err)
	f.Want("in a missing schema", []any{missing, f.Find(elsewhere)}, []any{nil, nil})

	for range 2 {
		f.Must(f.Dialect.Drop(f.Ctx, f.Conn, adapters.Table{Relation: view, View: true}))
		f.Must(f.Dialect.Drop(f.Ctx, f.Conn, adapters.Table{Relation: orders}))
	}
	f.Want("after Drop", f.Listing(), "")
}

func checkReplace(_ Suite, f *Fixture) {
	f.Orders("orders")
	model := f.Relation("model")
	for _, step := range []struct {
		view        bool
		query, want string
	}{
		{false, "SELECT * FROM {orders} -- the end", orderRows},
		{false, "SELECT id + 1 AS later FROM {model}", "2;3;4"},
		{true, "SELECT amount FROM {orders} WHERE id = 1 -- the end", "10"},
		{true, "WITH w AS (SELECT id FROM {orders}) SELECT MAX(id) AS most, 'x' AS word FROM w", "3,x"},
		{false, "SELECT word FROM {model}", "x"},
	} {
		rows := f.MustReplace(adapters.Replacement{Relation: model, View: step.view, Query: step.query})
		f.WantRows("SELECT * FROM {model}", step.want)
		f.Want("is a view", f.inspect(model).View, step.view)
		f.Want("relations", f.Listing(), "model orders")
		if !step.view {
			f.Want("rows", rows, strings.Count(step.want, ";")+1)
		}
	}
}

func checkReplaceFails(_ Suite, f *Fixture) {
	orders, view := f.Orders("orders"), f.Relation("seen")
	f.MustReplace(adapters.Replacement{Relation: view, View: true, Query: "SELECT * FROM {orders}"})
	for _, r := range []adapters.Replacement{
		{Relation: orders}, {Relation: orders, View: true}, {Relation: view}, {Relation: view, View: true},
	} {
		r.Query = "SELECT nowhere FROM {missing}"
		if _, err := f.Replace(r); err == nil {
			f.T.Errorf("%+v did not fail", r)
		}
		f.WantRows("SELECT * FROM {seen}", orderRows)
	}
	f.Want("relations", f.Listing(), "orders seen")
}

func checkArchive(_ Suite, f *Fixture) {
	orders := f.Orders("orders")
	f.MustReplace(adapters.Replacement{Relation: orders, Query: "SELECT id FROM {orders} WHERE id = 1",
		Archive: f.Relation("first")})
	f.MustReplace(adapters.Replacement{Relation: orders, Query: "SELECT 2 AS id", Archive: f.Relation("first")})
	f.MustReplace(adapters.Replacement{Relation: orders, View: true, Query: "SELECT 3 AS id", Archive: f.Relation("second")})
	f.Must(f.DDL(f.Conn, func() error { return f.Dialect.Copy(f.Ctx, f.Conn, f.Relation("first"), f.Relation("third")) }))
	f.Want("relations", f.Listing(), "first orders second third")
	f.WantRows("SELECT * FROM {first}", orderRows)
	f.WantRows("SELECT * FROM {second}", "2")
	f.WantRows("SELECT * FROM {third}", orderRows)
	f.WantRows("SELECT * FROM {orders}", "3")
}

func checkReplaceFrom(_ Suite, f *Fixture) {
	model := f.Relation("model")
	f.Want("rows", f.MustReplace(adapters.Replacement{Relation: model, From: f.Orders("side")}), 3)
	side := f.Table("side", f.orderColumns(), []any{9, 90})
	f.MustReplace(adapters.Replacement{Relation: model, From: side, Archive: f.Relation("kept")})
	f.Want("relations", f.Listing(), "kept model")
	f.WantRows("SELECT * FROM {model}", "9,90")
	f.WantRows("SELECT * FROM {kept}", orderRows)
}

func checkDependentView(_ Suite, f *Fixture) {
	orders := f.Orders("orders")
	f.MustReplace(adapters.Replacement{Relation: f.Relation("near"), View: true, Query: "SELECT id, amount FROM {orders}"})
	f.MustReplace(adapters.Replacement{Relation: f.Relation("far"), View: true,
		Query: "SELECT amount FROM {near} WHERE id = 1"})
	f.MustReplace(adapters.Replacement{Relation: orders,
		Query: "SELECT amount + 1 AS amount, id, 0 AS spare FROM {orders}", Archive: f.Relation("kept")})
	f.WantRows("SELECT * FROM {far}", "11")
	f.Must(f.Alter(orders, f.Retype("amount", "INTEGER", "BIGINT"), f.Drop("spare", "INTEGER")))
	f.WantRows("SELECT * FROM {far}", "11")
	f.Must(f.Dialect.Drop(f.Ctx, f.Conn, adapters.Table{Relation: f.Relation("kept")}))
	f.MustReplace(adapters.Replacement{Relation: f.Relation("near"), Query: "SELECT 1 AS id, 12 AS amount"})
	f.WantRows("SELECT * FROM {far}", "12")
	f.Want("relations", f.Listing(), "far near orders")
}

func checkMove(_ Suite, f *Fixture) {
	f.Orders("source")
	f.MustReplace(adapters.Replacement{Relation: f.Relation("seen"), View: true, Query: "SELECT * FROM {source}"})
	other := f.NewSchema()
	for _, table := range []adapters.Table{{Relation: f.Orders("orders")}, {Relation: f.Relation("seen"), View: true}} {
		name := table.Relation.Name
		for _, to := range []adapters.Table{{Relation: f.Relation(name + "_2")}, {Relation: other.Sibling(name)}} {
			f.Must(f.DDL(f.Conn, func() error { return f.Dialect.Move(f.Ctx, f.Conn, table, to.Relation) }))
			table.Relation = to.Relation
			f.WantRows("SELECT * FROM "+f.Dialect.Name(to.Relation), orderRows)
			f.Want("is a view", f.inspect(to.Relation).View, table.View)
		}
	}
	f.Want("left behind", f.Listing(), "source")
}

func checkStage(_ Suite, f *Fixture) {
	f.Orders("orders")
	name := func(build string) string { return adapters.StagePrefix + build + "_orders" }
	f.Must(f.DDL(f.Conn, func() error {
		stage, rows, err := f.Dialect.Stage(f.Ctx, f.Conn, f.Relation(name("mine")), f.Relation("orders"),
			f.SQL("SELECT * FROM {orders} WHERE id < 3 -- the end"))
		if err != nil {
			return err
		}
		f.Want("rows", rows, 2)
		f.WantRows("SELECT * FROM "+f.Dialect.Name(stage), "1,10;2,20")
		return f.Dialect.Drop(f.Ctx, f.Conn, adapters.Table{Relation: stage})
	}))

	crashed, running := f.Session(), f.Session()
	_, _, err := f.Dialect.Stage(f.Ctx, crashed, f.Relation(name("mine")), f.Relation("orders"),
		f.SQL("SELECT * FROM {orders}"))
	f.Must(err)
	f.Must(crashed.Close())
	theirs, _, err := f.Dialect.Stage(f.Ctx, running, f.Relation(name("theirs")), f.Relation("orders"),
		f.SQL("SELECT * FROM {orders}"))
	f.Must(err)
	f.Must(f.Dialect.Tidy(f.Ctx, f.Conn, f.In, "mine"))
	rows, err := running.Query(f.Ctx, "SELECT * FROM "+f.Dialect.Name(theirs))
	f.Must(err)
	f.Want("another build's stage", rowsText(rows), orderRows)
	f.Must(f.Dialect.Drop(f.Ctx, running, adapters.Table{Relation: theirs}))
	f.Want("relations", f.Listing(), "orders")
}

// checkLongNames gives two tables the longest names, alike but for the last letter.
func checkLongNames(_ Suite, f *Fixture) {
	length := f.Dialect.Capabilities().MaxNameBytes
	if length == 0 || length > 200 {
		length = 200
	}
	stem := strings.Repeat("n", length-1)
	for _, name := range []string{stem + "a", stem + "b"} {
		for _, view := range []bool{true, false, false} {
			r := adapters.Replacement{Relation: f.Relation(name), View: view, Query: "SELECT 1 AS id"}
			r.Storage.Indexes = [][]string{f.Names("id")}
			f.MustReplace(r)
		}
	}
	f.Want("relations", f.Listing(), stem+"a "+stem+"b")
}
