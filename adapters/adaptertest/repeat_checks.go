package adaptertest

import (
	"fmt"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

var repeatChecks = []check{{"Repeat", checkRepeat}}

// checkRepeat loses the reply of each write of an operation in turn, and then runs it
// again with the same arguments, as a retry without transactional DDL does. To lose a
// query's reply would leave the warehouse as the write before it did.
func checkRepeat(_ Suite, f *Fixture) {
	if f.Dialect.Capabilities().TransactionalDDL {
		f.T.Skip("a failed operation is rolled back")
	}
	orders, kept, side := f.Relation("orders"), f.Relation("kept"), f.Relation("side")
	old := &adapters.Table{Relation: orders, Columns: f.orderColumns()}
	replace := func(r adapters.Replacement) func(adapters.Conn) error {
		r.Relation, r.Old, r.Archive = orders, old, kept
		return func(c adapters.Conn) error {
			_, err := f.Dialect.Replace(f.Ctx, c, r)
			return err
		}
	}
	changes := []adapters.Change{f.Rename("amount", "INTEGER", "revenue"), f.Add("tax", "INTEGER"),
		f.Retype("id", "INTEGER", "VARCHAR")}
	for _, c := range []struct {
		name          string
		run           func(adapters.Conn) error
		listing, want string
	}{
		{"table", replace(adapters.Replacement{Query: "SELECT 9 AS id"}), "kept orders", "9"},
		{"view", replace(adapters.Replacement{Query: "SELECT 9 AS id", View: true}), "kept orders", "9"},
		{"from", replace(adapters.Replacement{From: side}), "kept orders", "8,80"},
		{"alter", func(c adapters.Conn) error {
			if err := f.Dialect.Copy(f.Ctx, c, orders, kept); err != nil {
				return err
			}
			return f.Dialect.Alter(f.Ctx, c, adapters.Alteration{Table: orders, Changes: changes})
		}, "kept orders", "1,10,NULL;2,20,NULL;3,NULL,NULL"},
		{"move", func(c adapters.Conn) error { return f.Dialect.Move(f.Ctx, c, *old, kept) }, "kept", ""},
	} {
		for at, fired := 1, true; fired; at++ {
			f.reset(orders, kept, side)
			if c.name == "from" {
				f.Table("side", f.orderColumns(), []any{8, 80})
			}
			faults := &Faults{At: at, LoseReply: true, OnlyWrites: true}
			conn, err := faults.Wrap(f.Warehouse).Connect(f.Ctx)
			f.Must(err)
			err = c.run(conn)
			f.Must(conn.Close())
			if fired = faults.Fired(); fired {
				err = c.run(f.Conn)
			}
			f.Must(err)
			what := fmt.Sprintf("%s, with reply %d lost", c.name, at)
			f.Want(what, f.Listing(), c.listing)
			f.Want(what, f.Rows("SELECT * FROM {kept}"), orderRows)
			if c.want != "" {
				f.Want(what, f.Rows("SELECT * FROM {orders}"), c.want)
			}
		}
	}
}

func (f *Fixture) reset(relations ...schema.Relation) {
	for _, r := range relations {
		table, err := f.Dialect.Inspect(f.Ctx, f.Conn, r)
		f.Must(err)
		if table != nil {
			f.Must(f.Dialect.Drop(f.Ctx, f.Conn, *table))
		}
	}
	f.Orders("orders")
}
