package adaptertest

import (
	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

var indexChecks = []check{
	{"Index", withIndexes(checkIndex)},
	{"KeysSurviveAlter", withIndexes(checkKeysSurviveAlter)},
	{"KeysSurviveReplace", withIndexes(checkKeysSurviveReplace)},
	{"CheckSurvivesReplace", withIndexes(checkCheckSurvivesReplace)},
	{"KeysSurviveMove", withIndexes(checkKeysSurviveMove)},
}

func withIndexes(run func(*Fixture)) func(Suite, *Fixture) {
	return func(s Suite, f *Fixture) {
		if !s.Indexes {
			f.T.Skip("the warehouse has no indexes")
		}
		run(f)
	}
}

// adopted makes a table as another tool would: with a key, a unique index and a plain one.
func (f *Fixture) adopted() schema.Relation {
	f.Exec("CREATE TABLE {orders} (spare INTEGER, id INTEGER NOT NULL PRIMARY KEY, code INTEGER, amount INTEGER CHECK "+
		"(amount > 0))",
		"CREATE UNIQUE INDEX by_code ON {orders} (code)", "CREATE INDEX by_amount ON {orders} (amount, code)",
		"INSERT INTO {orders} VALUES (0, 1, 101, 10), (0, 2, 102, 20)")
	return f.Relation("orders")
}

func (f *Fixture) wantRefused(statement string) {
	f.T.Helper()
	if _, err := f.Conn.Exec(f.Ctx, f.SQL(statement)); err == nil {
		f.T.Errorf("no constraint stopped %s", statement)
	}
}

func checkIndex(f *Fixture) {
	orders := f.Orders("orders")
	wanted := [][]string{{"amount"}, {"id", "amount"}}
	for range 2 {
		f.Must(f.DDL(f.Conn, func() error { return f.Dialect.Index(f.Ctx, f.Conn, orders, wanted) }))
		f.Want("indexes", f.Find(orders).Indexes, wanted)
	}
	// The moved table holds the names that a new one would choose.
	f.Must(f.DDL(f.Conn, func() error { return f.Dialect.Move(f.Ctx, f.Conn, *f.Find(orders), f.Relation("moved")) }))
	for range 2 {
		f.MustReplace(adapters.Replacement{Relation: orders, Query: "SELECT * FROM {moved}",
			Storage: schema.Storage{Indexes: wanted}})
		f.Want("indexes", f.Find(orders).Indexes, wanted)
	}
	f.Want("moved indexes", f.Find(f.Relation("moved")).Indexes, wanted)
}

func checkKeysSurviveAlter(f *Fixture) {
	orders := f.adopted()
	for _, changes := range [][]adapters.Change{
		{f.Rename("id", "INTEGER", "order_id"), f.Rename("code", "INTEGER", "ref"), f.Add("note", "VARCHAR")},
		{f.Retype("spare", "INTEGER", "BIGINT")},
		{f.Retype("ref", "INTEGER", "BIGINT")},
		{f.Rename("amount", "INTEGER", "revenue"), f.Retype("order_id", "INTEGER", "BIGINT"),
			f.Retype("revenue", "INTEGER", "BIGINT")},
		{f.Drop("spare", "BIGINT"), f.Drop("note", "VARCHAR")},
	} {
		// The write shares the change's transaction, and puts back keys that it has just removed.
		f.Must(f.DDL(f.Conn, func() error {
			f.Must(f.Dialect.Alter(f.Ctx, f.Conn, adapters.Alteration{Table: orders, Changes: changes}))
			stage, _, err := f.Dialect.Stage(f.Ctx, f.Conn, f.Relation("stage"), f.Relation("orders"),
				f.SQL("SELECT * FROM {orders}"))
			f.Must(err)
			all := schema.Names(f.inspect(orders).Columns)
			f.Must(f.Dialect.Merge(f.Ctx, f.Conn, adapters.Merge{Target: orders, Source: stage,
				Match: "t.order_id = s.order_id", DeleteMatched: true, Insert: all}))
			f.Must(f.Dialect.Merge(f.Ctx, f.Conn, adapters.Merge{Target: orders, Source: stage,
				Match: "t.order_id = s.order_id", Update: all, Insert: all}))
			return f.Dialect.Drop(f.Ctx, f.Conn, adapters.Table{Relation: stage})
		}))
	}
	f.WantRows("SELECT * FROM {orders}", "1,101,10;2,102,20")
	f.Want("indexes", f.Find(orders).Indexes, [][]string{{"order_id"}, {"ref"}, {"revenue", "ref"}})
	f.wantRefused("INSERT INTO {orders} VALUES (1, 103, 30)")
	f.wantRefused("INSERT INTO {orders} VALUES (3, 101, 30)")
	f.wantRefused("INSERT INTO {orders} VALUES (3, 103, -1)")

	f.Must(f.Alter(orders, f.Drop("revenue", "BIGINT"), f.Add("revenue", "INTEGER")))
	f.Want("indexes of a replaced column", f.Find(orders).Indexes, [][]string{{"order_id"}, {"ref"}, {"revenue", "ref"}})
	f.Must(f.Alter(orders, f.Drop("ref", "BIGINT")))
	f.Want("indexes after a drop", f.Find(orders).Indexes, [][]string{{"order_id"}})
	f.WantRows("SELECT * FROM {orders}", "1,NULL;2,NULL")
}

func checkKeysSurviveReplace(f *Fixture) {
	orders := f.adopted()
	f.MustReplace(adapters.Replacement{Relation: orders, Query: "SELECT id AS order_id, code, amount FROM {orders}",
		Archive: f.Relation("kept"), Renamed: map[string]string{"id": "order_id"}})
	f.Want("indexes", f.Find(orders).Indexes, [][]string{{"amount", "code"}, {"code"}, {"order_id"}})
	f.Want("the archive's indexes", len(f.Find(f.Relation("kept")).Indexes), 0)
	f.wantRefused("INSERT INTO {orders} VALUES (3, 103, -1)")

	f.MustReplace(adapters.Replacement{Relation: orders, Query: "SELECT order_id, code FROM {orders}"})
	f.Want("indexes", f.Find(orders).Indexes, [][]string{{"code"}, {"order_id"}})
	f.wantRefused("INSERT INTO {orders} VALUES (1, 103)")
	f.wantRefused("INSERT INTO {orders} VALUES (3, 101)")
	if _, err := f.Replace(adapters.Replacement{Relation: orders,
		Query: "SELECT 1 AS order_id, code FROM {orders}"}); err == nil {
		f.T.Error("a rebuild broke the primary key")
	}
	f.WantRows("SELECT * FROM {orders}", "1,101;2,102")
}

func checkCheckSurvivesReplace(f *Fixture) {
	f.Exec("CREATE TABLE {orders} (low INTEGER, high INTEGER, spare INTEGER CHECK (spare > 0), CHECK (low < high))")
	f.MustReplace(adapters.Replacement{Relation: f.Relation("orders"), Query: "SELECT 1 AS high, 2 AS low",
		Renamed: map[string]string{"low": "high", "high": "low"}})
	f.wantRefused("INSERT INTO {orders} VALUES (2, 1)")
	f.WantRows("SELECT * FROM {orders}", "1,2")
}

func checkKeysSurviveMove(f *Fixture) {
	from := f.adopted()
	for _, to := range []schema.Relation{f.Relation("moved"), f.NewSchema().Sibling("far")} {
		f.Must(f.DDL(f.Conn, func() error { return f.Dialect.Move(f.Ctx, f.Conn, adapters.Table{Relation: from}, to) }))
		f.Want("indexes", f.Find(to).Indexes, [][]string{{"amount", "code"}, {"code"}, {"id"}})
		f.WantRows("SELECT id, amount FROM "+f.Dialect.Name(to), "1,10;2,20")
		from = to
	}
}
