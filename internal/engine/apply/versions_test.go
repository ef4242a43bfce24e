package apply_test

import (
	"testing"

	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
)

// buildWatched builds while a reader of orders expects the rows that it had, or want.
func (w *world) buildWatched(want string) outcome {
	w.t.Helper()
	faults := &adaptertest.Faults{}
	reading := w.watch(scenario{reader: notes, want: want, vacates: true}, faults, func(int, string, bool) {})
	o := runner{world: w, through: faults.Wrap(w.warehouse)}.build(decide.Options{})
	reading()
	w.want(notes, want)
	return o
}

// analyst is a role of the PostgreSQL server, which all databases share.
func (w *world) analyst() {
	w.sql("DO $$ BEGIN CREATE ROLE analyst; EXCEPTION WHEN duplicate_object OR unique_violation THEN END $$",
		"GRANT USAGE ON SCHEMA shop, src TO analyst")
}

func TestDeprecationWorkflow(t *testing.T) {
	onEngines(t, allEngines, func(t *testing.T, db database) {
		w := db.world(t)
		w.model("totals", "materialized view", "SELECT sum(amount) AS total FROM ref('orders')")
		w.history(keyed)
		w.sql("CREATE VIEW src.dashboard AS SELECT id, note FROM shop.orders")
		if db.name == pg.name {
			w.analyst()
			w.sql("GRANT SELECT ON orders, src.dashboard TO analyst")
		}
		step := func(want string) outcome {
			t.Helper()
			o := w.buildWatched(want)
			if db.name == pg.name {
				w.sql("SET ROLE analyst")
				defer w.sql("RESET ROLE")
			}
			w.want(notes, want)
			w.want("SELECT * FROM src.dashboard", want)
			return o
		}

		// Version 2 is introduced, and fails at first.
		w.model("orders_v2", "version 2, contract true, "+keyed+", history_from orders_v1, "+
			"columns (revenue (type INTEGER, migrate_from amount, audits [accepted_values (values [10, 20])]))",
			"SELECT id, day, note, amount AS revenue FROM src.orders")
		w.edit("totals", "'orders'", "'orders', version=1")
		if !step(allFour).has(diag.AuditFailed) {
			t.Fatal("version 2 was to fail its audit")
		}
		w.wantColumns("orders", "amount,day,id,note")
		w.edit("orders_v2", ", audits [accepted_values (values [10, 20])]", "")
		w.succeeded(step(allFour))
		w.wantColumns("orders", "day,id,note,revenue")

		// The end of version 1 is announced, and its readers move.
		w.source("5 5 e")
		w.set("orders", "deprecation_date '2020-01-01'")
		w.succeeded(step(allFour + ";5,e"))
		w.want("SELECT total FROM totals", "150")
		w.edit("totals", "amount", "revenue", "version=1", "version=2")
		w.succeeded(step(allFour + ";5,e"))

		// It is disabled, and then deleted.
		const all = allFour + ";5,e;6,f"
		w.source("6 6 f")
		w.set("orders", "enabled false")
		w.succeeded(step(all))
		w.janitor()
		w.want("SELECT id, note FROM orders_v1", allFour+";5,e")
		w.remove("orders")
		w.succeeded(step(all))
		w.janitor()
		w.succeeded(step(all))
		w.wantArchives("orders_v1", "id, note", allFour+";5,e")
		w.want("SELECT total FROM totals", "210")
	})
}
