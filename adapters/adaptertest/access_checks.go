package adaptertest

import (
	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

var accessChecks = []check{
	{"PrivateCopies", checkPrivateCopies},
	{"PrivateTakesAPlace", checkPrivateTakesAPlace},
	{"Inheriting", checkInheriting},
	{"AliasViews", checkAliasViews},
}

// Reader is a second role. It is granted each new table and view of a fixture's schema by default.
type Reader struct {
	Conn adapters.Conn
	// Filter shows it only the row of a table whose id is 1.
	Filter, Revoke func(table schema.Relation)
	// GrantAll grants it every table that the schema has now.
	GrantAll func()
}

// reading is a fixture with its Reader. Without a Reader, only the owner's rows are checked.
type reading struct {
	*Fixture
	Reader
}

func (s Suite) reading(f *Fixture) reading {
	if s.Reader == nil {
		return reading{f, Reader{Filter: func(schema.Relation) {}, Revoke: func(schema.Relation) {}, GrantAll: func() {}}}
	}
	return reading{f, s.Reader(f)}
}

// wantIDs checks the first column of a table's rows, for its owner and for the reader, who may be refused.
func (r reading) wantIDs(table schema.Relation, owners, readers string) {
	r.T.Helper()
	columns, err := r.Fixture.Conn.Describe(r.Ctx, "SELECT * FROM "+r.Dialect.Name(table))
	r.Must(err)
	query := "SELECT " + r.Dialect.Syntax().Quote(columns[0].Name) + " FROM " + r.Dialect.Name(table)
	r.WantRows(query, owners)
	if r.Reader.Conn == nil {
		return
	}
	rows, err := r.Reader.Conn.Query(r.Ctx, query)
	if adapters.Rejection(r.Ctx, err) == nil {
		r.Must(err)
	}
	r.Want("what the reader gets of "+table.Name, rowsText(rows), readers)
}

func (f *Fixture) ddl(change func(c adapters.Conn) error) {
	f.T.Helper()
	f.Must(f.DDL(f.Conn, func() error { return change(f.Conn) }))
}

func (f *Fixture) private(name string, of schema.Relation) schema.Relation {
	f.T.Helper()
	f.MustReplace(adapters.Replacement{Relation: f.Relation(name), Query: "SELECT * FROM " + f.Dialect.Name(of),
		Private: true, CopyOf: of})
	return f.Relation(name)
}

func checkPrivateCopies(s Suite, f *Fixture) {
	r := s.reading(f)
	orders := f.Orders("orders")
	r.Filter(orders)
	copied, archive, moved := f.Relation("_moult_copied"), f.Relation("_moult_archive"), f.Relation("_moult_moved")
	f.ddl(func(c adapters.Conn) error { return f.Dialect.Copy(f.Ctx, c, orders, copied) })
	f.private("_moult_side", orders)
	side, displaced := f.private("_moult_side", orders), f.private("_moult_displaced", orders)
	stage, _, err := f.Dialect.Stage(f.Ctx, f.Conn, f.Relation(adapters.StagePrefix+"mine"), orders,
		f.SQL("SELECT * FROM {orders}"))
	f.Must(err)
	f.MustReplace(adapters.Replacement{Relation: orders, Query: "SELECT id FROM {orders}", Archive: archive})

	f.Must(f.Alter(displaced, f.Retype("amount", "INTEGER", "DECIMAL(22,2)"), f.Add("note", "VARCHAR")))
	f.ddl(func(c adapters.Conn) error { return f.Dialect.Conceal(f.Ctx, c, displaced, orders) })
	f.Must(f.DML(f.Conn, func() error {
		return f.Dialect.Merge(f.Ctx, f.Conn, adapters.Merge{Target: displaced, Source: stage, Insert: f.Names("id")})
	}))
	f.ddl(func(c adapters.Conn) error {
		return f.Dialect.Move(f.Ctx, c, adapters.Table{Relation: displaced}, moved)
	})

	for range 2 {
		r.wantIDs(orders, "1;2;3", "1")
		r.wantIDs(moved, "1;1;2;2;3;3", "")
		for _, table := range []schema.Relation{copied, archive, side, stage} {
			r.wantIDs(table, "1;2;3", "")
		}
		r.GrantAll()
	}
}

// checkPrivateTakesAPlace checks that a private table, once swapped in, has the access of a table created there.
func checkPrivateTakesAPlace(s Suite, f *Fixture) {
	r := s.reading(f)
	raw, model := f.Orders("raw"), f.Relation("model")
	swapIn := func(name, readers string) {
		f.T.Helper()
		f.MustReplace(adapters.Replacement{Relation: model, From: f.private(name, raw)})
		r.wantIDs(model, "1;2;3", readers)
	}
	swapIn(adapters.StagePrefix+"first", "1;2;3")
	swapIn("_moult_side", "1;2;3")
	r.Filter(model)
	swapIn("_moult_side", "1")
	r.Revoke(model)
	swapIn(adapters.StagePrefix+"last", "")
	f.Want("relations", f.Listing(), "model raw")
}

func checkInheriting(s Suite, f *Fixture) {
	r := s.reading(f)
	orders, closed := f.Orders("orders"), f.Orders("closed")
	r.Filter(orders)
	r.Revoke(closed)
	const query = "SELECT id, amount FROM {orders}"
	inheriting := func(name string, with adapters.Replacement, readers string) {
		f.T.Helper()
		with.Relation = f.Relation(name)
		f.MustReplace(with)
		r.wantIDs(with.Relation, "1;2;3", readers)
	}
	inheriting("plain", adapters.Replacement{Query: query, AccessFrom: orders}, "1")
	inheriting("staged", adapters.Replacement{From: f.private(adapters.StagePrefix+"heir", orders), AccessFrom: orders}, "1")
	inheriting("renamed", adapters.Replacement{
		Query: "SELECT id AS n, 1 AS id FROM {orders}", AccessFrom: orders,
		Renamed: map[string]string{f.Stored("id"): f.Stored("n")},
	}, "1")
	inheriting("revoked", adapters.Replacement{Query: query, AccessFrom: closed}, "")
	inheriting("seen", adapters.Replacement{Query: query, View: true, AccessFrom: closed}, "")

	// What had the name has no say.
	for _, view := range []bool{true, false} {
		f.Must(f.Dialect.Drop(f.Ctx, f.Conn, adapters.Table{Relation: f.Relation("taken"), View: true}))
		f.MustReplace(adapters.Replacement{Relation: f.Relation("taken"), Query: query, View: true})
		inheriting("taken", adapters.Replacement{Query: query, View: view, AccessFrom: closed}, "")
	}

	for original, readers := range map[schema.Relation]string{orders: "1", closed: ""} {
		archive := f.Relation("_moult_archive_" + original.Name)
		f.ddl(func(c adapters.Conn) error { return f.Dialect.Copy(f.Ctx, c, original, archive) })
		inheriting("restored_"+original.Name, adapters.Replacement{Query: "SELECT * FROM " + f.Dialect.Name(archive),
			AccessFrom: archive}, readers)
	}
}

func checkAliasViews(s Suite, f *Fixture) {
	r := s.reading(f)
	orders, alias := f.Orders("orders"), f.Relation("pointer")
	point := func(columns string) {
		f.MustReplace(adapters.Replacement{Relation: alias, View: true, Query: "SELECT " + columns + " FROM {orders}",
			Shows: orders})
	}
	point("id, amount")
	r.wantIDs(alias, "1;2;3", "1;2;3")
	r.Filter(orders)
	r.wantIDs(alias, "1;2;3", "1")
	point("id")
	r.wantIDs(alias, "1;2;3", "1")
	r.Revoke(orders)
	r.wantIDs(alias, "1;2;3", "")
	f.Want("relations", f.Listing(), "orders pointer")
}
