package adaptertest

import (
	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

var alterChecks = []check{
	{"Alter", checkAlter},
	{"AwkwardNames", checkAwkwardNames},
}

func checkAlter(_ Suite, f *Fixture) {
	orders := f.Orders("orders")
	rename := f.Rename("amount", "INTEGER", "revenue")
	refusal, err := f.Dialect.Refusal(f.Ctx, f.Conn, orders, rename)
	f.Must(err)
	f.Want("refusal", refusal, nil)

	f.Must(f.Alter(orders, rename, f.Add("amount", "DATE"), f.Retype("revenue", "INTEGER", "DECIMAL(12,2)"),
		f.Retype("id", "INTEGER", "VARCHAR")))
	f.WantRows("SELECT id, CASE WHEN revenue = 10 THEN 'ten' END AS r, amount FROM {orders}",
		"1,ten,NULL;2,NULL,NULL;3,NULL,NULL")
	f.Must(f.Alter(orders, f.Drop("revenue", "DECIMAL(12,2)"), f.Add("revenue", "BOOLEAN"), f.Drop("amount", "DATE"),
		f.Retype("id", "VARCHAR", "BIGINT")))
	f.wantColumns(f.inspect(orders).Columns, f.Column("id", "BIGINT"), f.Column("revenue", "BOOLEAN"))
	f.WantRows("SELECT * FROM {orders}", "1,NULL;2,NULL;3,NULL")

	if err := f.Alter(orders, f.Rename("nowhere", "INTEGER", "somewhere")); err == nil {
		f.T.Error("a missing column was renamed")
	}
}

func checkAwkwardNames(s Suite, f *Fixture) {
	orders := f.Orders("orders")
	small, large := f.Type("SMALLINT"), f.Type("DECIMAL(12,2)")
	for _, name := range s.Names {
		renamed := name + " 2"
		f.Must(f.Alter(orders, adapters.Change{Kind: adapters.Add, Column: schema.Column{Name: name, Type: small}}))
		f.Must(f.DDL(f.Conn, func() error { return f.Dialect.Index(f.Ctx, f.Conn, orders, [][]string{{name}}) }))
		f.merge(adapters.Merge{Target: orders, Match: "t.id = s.id", Update: []string{name}},
			"SELECT 1 AS id, "+f.Value(7, "SMALLINT")+" AS "+f.Dialect.Syntax().Quote(name))
		f.Must(f.Alter(orders,
			adapters.Change{Kind: adapters.Rename, Column: schema.Column{Name: name, Type: small}, To: renamed},
			adapters.Change{Kind: adapters.Retype, Column: schema.Column{Name: renamed, Type: small}, To: large}))
		f.wantColumns(f.inspect(orders).Columns, append(f.orderColumns(), schema.Column{Name: renamed, Type: large})...)
		f.WantRows("SELECT id FROM {orders} WHERE "+f.Dialect.Syntax().Quote(renamed)+" = 7", "1")
		if s.Indexes {
			f.Want("indexes", f.Find(orders).Indexes, [][]string{{renamed}})
		}
		f.Must(f.Alter(orders, adapters.Change{Kind: adapters.Drop, Column: schema.Column{Name: renamed, Type: large}}))
	}
	f.WantRows("SELECT * FROM {orders}", orderRows)
}
