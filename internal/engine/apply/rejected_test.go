package apply_test

import (
	"testing"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
)

func TestRejectedModels(t *testing.T) {
	const seen = "SELECT n FROM bystander"
	start := func(w *world) {
		w.model("bystander", "materialized table", "SELECT count(*) AS n FROM src.orders")
		w.history(keyed)
	}
	cases{
		"a_missing_source_fails_alone": func(w *world) {
			start(w)
			w.write("sources/raw.yml", "sources: [{name: clicks, schema: src}]")
			w.model("visits", "materialized view", "SELECT * FROM __source('clicks')")
			w.fails(diag.InputMissing)
			w.want(seen, "3")
			w.want(notes, allFour)
		},
		"an_unbuilt_parent_fails_alone": func(w *world) {
			start(w)
			w.model("parent", "materialized table", "SELECT 1 AS n")
			w.model("child", "materialized table", "SELECT * FROM parent")
			w.fails(diag.InputMissing, only("child", "bystander"))
			w.want(seen, "3")
		},
		"neither_it_nor_a_descendant_is_moved_or_renamed": func(w *world) {
			w.model("recent", "materialized view", "SELECT * FROM orders")
			w.model("copied", keyed, "SELECT id, day, amount FROM recent")
			start(w)
			w.set("orders", "schema marts")
			w.edit("orders", "note,", "ntoe,")
			w.edit("copied", "amount", "amount AS revenue")
			w.fails(diag.QueryRejected, decide.Options{Exclude: []string{"recent"}})
			w.want(seen, "3")
			w.wantTables("bystander,copied,orders")
			w.want("SELECT amount FROM copied", "10;20")
			w.edit("orders", "ntoe,", "note,")
			w.build()
			w.want("SELECT revenue FROM copied", "10;20;30;40")
		},
		"a_stored_table_in_between_lets_its_readers_go_on": func(w *world) {
			w.model("between", "materialized table", "SELECT * FROM orders")
			start(w)
			w.model("reader", "materialized table", `SELECT count(*) AS n FROM ref('between') AS b`)
			w.edit("orders", "note,", "ntoe,")
			w.fails(diag.QueryRejected, only("orders", "reader"))
			w.want("SELECT n FROM reader", "2")
		},
		"version_2_still_gets_the_plain_name": func(w *world) {
			start(w)
			w.edit("orders", "note,", "ntoe,")
			addV2("materialized table")(w)
			w.fails(diag.QueryRejected)
			w.want(notes, lastThree)
			w.want("SELECT id, note FROM orders_v1", "1,a;2,b")
		},
		"a_stop_elsewhere_shows_both": func(w *world) {
			start(w)
			w.model("typo", "materialized table", "SELECT nope FROM src.orders")
			w.edit("orders", "unique_key id", "unique_key nothing")
			w.mentions(w.fails(diag.ColumnNotProduced), "nope")
			w.want(seen, "2")
		},
		"a_reader_of_a_dropped_column_stops_all": func(w *world) {
			w.model("recent", "materialized view", "SELECT * FROM orders")
			w.model("total", "materialized table", "SELECT sum(amount) AS total FROM recent")
			start(w)
			w.edit("orders", ", amount FROM", " FROM", keyed, keyed+synced)
			w.mentions(w.fails(diag.QueryRejected), "recent.amount", "--exclude 'total+'")
			w.want(seen, "2")
			w.want("SELECT amount FROM orders", "10;20")
		},
		"a_reader_of_the_new_name_with_a_typo_stops_all": func(w *world) {
			w.model("total", "materialized view", "SELECT sum(amount) AS total FROM orders")
			start(w)
			w.edit("orders", "amount FROM", asRevenue)
			w.edit("total", "sum(amount)", "summ(revenue)")
			w.fails(diag.QueryRejected)
			w.want("SELECT total FROM total", "30")
		},
		"a_reader_of_other_columns_does_not": func(w *world) {
			start(w)
			w.edit("orders", "amount FROM", asRevenue)
			w.model("typo", "materialized table", "SELECT count(*) AS n, max(nope) AS m FROM orders")
			w.fails(diag.QueryRejected)
			w.want("SELECT revenue FROM orders", "10;20;30;40")
		},
	}.run(t, realEngines)
}
