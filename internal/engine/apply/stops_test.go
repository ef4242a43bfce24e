package apply_test

import (
	"testing"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
)

const revenues = "SELECT id, revenue FROM orders"

func TestLikelyRenames(t *testing.T) {
	cases{
		"one_upstream_stops_a_reader_with_a_star": func(w *world) {
			w.model("staged", "materialized view", allOrders)
			w.source("1 1 a")
			w.model("orders", keyed, "SELECT * FROM staged")
			w.build()
			w.source("2 2 b")
			w.edit("staged", "amount FROM", "amount AS revenue, 1 AS tax FROM")
			w.fails(diag.LikelyRename)
			w.set("orders", "columns (revenue (migrate_from amount))")
			w.build()
			w.want(revenues, "1,10;2,20")
			// Both files are reverted.
			w.model("staged", "materialized view", allOrders)
			w.model("orders", keyed, "SELECT * FROM staged")
			w.build()
			w.want("SELECT id, amount FROM orders", "1,10;2,20")
		},
		"a_swap_upstream_stops_too": func(w *world) {
			w.model("staged", "materialized view", "SELECT id, day, amount AS gross, amount - 1 AS net FROM src.orders")
			w.source("1 1 a")
			w.model("orders", keyed, "SELECT * FROM staged")
			w.build()
			w.edit("staged", "amount AS gross, amount - 1 AS net", "amount AS net, amount - 1 AS gross")
			w.fails(diag.LikelyRename)
			w.set("orders", "columns (net (migrate_from []), gross (migrate_from []))")
			w.build()
		},
		"a_swap_stops_though_the_expressions_change": func(w *world) {
			w.source("1 1 a")
			w.model("orders", keyed, "SELECT id, day, amount AS gross, id AS net FROM src.orders")
			w.build()
			w.edit("orders", "amount AS gross, id AS net", "amount + 1 AS net, id + 1 AS gross")
			w.fails(diag.LikelyRename)
		},
		"an_empty_column_cannot_take_the_name_of_one_with_values": func(w *world) {
			w.source("1 1 a")
			w.model("orders", keyed, "SELECT id, day, amount AS cost, NULLIF(id, 1) AS charge FROM src.orders")
			w.build()
			w.edit("orders", "amount AS cost, NULLIF(id, 1) AS charge", "NULLIF(id, 1) AS cost")
			w.fails(diag.LikelyRename)
		},
		"a_column_with_no_values_may_go": func(w *world) {
			w.source("1 1 a")
			w.model("orders", keyed, "SELECT id, day, NULLIF(amount, 10) AS amount FROM src.orders")
			w.build()
			w.edit("orders", "NULLIF(amount, 10) AS amount", "amount AS revenue")
			w.build()
		},
		"branches_that_differ_by_a_new_column": func(w *world) {
			w.history(keyed)
			for range 2 {
				w.model("orders", keyed+", columns (doubled (migrate_from []))",
					"SELECT id, day, note, amount * 2 AS doubled FROM src.orders")
				w.build()
				w.model("orders", keyed, allOrders)
				w.build()
			}
			w.want("SELECT id, amount, doubled FROM orders", "1,10,NULL;2,20,40;3,30,60;4,40,80")
		},
		"a_new_version_is_asked_too": func(w *world) {
			w.history(keyed)
			addV2(keyed + ", history_from orders_v1")(w)
			w.fails(diag.LikelyRename)
		},
		"a_target_may_allow_a_missing_origin": func(w *world) {
			w.history(keyed)
			w.edit("orders", "amount FROM", "amount + 1 AS revenue FROM", "MODEL (",
				"MODEL (columns (revenue (migrate_from amuont)), ")
			w.fails(diag.LikelyRename)
			w.write("moult.yaml", "targets:\n  dev: {adapter: "+w.adapter.Name+
				", schema: shop, missing_migration_origin: allow}\n")
			w.warns(diag.MigrationOriginMissing)
		},
		"a_former_name_that_reads_another_column_stops": func(w *world) {
			w.history(keyed + synced)
			w.edit("orders", "amount FROM", asRevenue)
			w.build()
			w.edit("orders", "amount AS revenue", "id AS amount")
			w.fails(diag.LikelyRename)
			w.want(revenues, "1,10;2,20;3,30;4,40")
		},
		"a_revert_follows_its_source_back": func(w *world) {
			w.history(keyed)
			w.sql("ALTER TABLE src.orders RENAME COLUMN amount TO revenue")
			w.edit("orders", "amount FROM", "revenue FROM", "MODEL (", "MODEL (columns (revenue (migrate_from amount)), ")
			w.build()
			w.sql("ALTER TABLE src.orders RENAME COLUMN revenue TO amount")
			w.model("orders", keyed, allOrders)
			w.build()
			w.want(amountsOld, "1,a,10;2,B,20;3,c,30;4,d,40")
		},
		"a_split_is_joined_under_an_index_and_a_view": func(w *world) {
			w.model("recent", "materialized view", "SELECT * FROM orders")
			w.history(keyed + ", indexes [id], on_schema_change append_new_columns")
			w.edit("orders", "amount FROM", "CAST(amount AS BIGINT) + 1 AS revenue FROM")
			w.build()
			w.build()
			w.edit("orders", "revenue FROM", "revenue, 1 AS tax FROM", "MODEL (",
				"MODEL (columns (revenue (migrate_from amount)), ")
			w.build()
			w.build()
			w.want("SELECT id, revenue FROM recent", "1,10;2,21;3,31;4,41")
			w.wantColumns("orders", "day,id,note,revenue,tax")
			w.wantArchives("orders", "amount", "10;20;NULL;NULL")
		},
		"a_column_that_left_later_is_no_split": func(w *world) {
			w.history(keyed)
			w.edit("orders", "amount FROM", "amount, id + 1 AS revenue FROM")
			w.build()
			w.edit("orders", "amount, ", "")
			w.build()
			w.set("orders", "columns (revenue (migrate_from amount))")
			w.fails(diag.MigrationConflict)
		},
		"a_returning_column_loses_no_value": func(w *world) {
			w.history(keyed)
			w.edit("orders", ", amount FROM", " FROM")
			w.build()
			w.sql("UPDATE src.orders SET amount = NULL WHERE id = 2")
			w.edit("orders", "note FROM", "note, amount FROM")
			w.build()
			w.want(amountsOld, "1,a,10;2,B,20;3,c,30;4,d,40")
		},
	}.run(t, []engine{duck, pg, noDDL})
}

func TestKeysThatAreNewToATable(t *testing.T) {
	retyped := func(before, after string, stops bool) func(*world) {
		return func(w *world) {
			w.source("1 1 a")
			w.model("staged", "materialized view", "SELECT "+before+" AS k, note FROM src.orders")
			w.model("orders", "materialized incremental, unique_key k"+synced, "SELECT * FROM staged")
			w.build()
			w.source("1 1 A", "2 2 b")
			w.edit("staged", before, after)
			if !stops {
				w.build()
				w.want("SELECT note FROM orders", "A;b")
				return
			}
			w.fails(diag.KeyChanged)
			w.want("SELECT note FROM orders", "a")
		}
	}
	cases{
		"integer_to_text":        retyped("id", "CASE id WHEN 2 THEN 'x2' ELSE CAST(id AS TEXT) END", false),
		"integer_to_padded_text": retyped("id", "'00' || id", true),
		"integer_to_wider":       retyped("id", "CAST(id AS BIGINT)", false),
		"date_to_midnight":       retyped("day", "CAST(day AS TIMESTAMP)", false),
		"date_gains_a_time":      retyped("day", "day + INTERVAL '8 hours'", true),
		"time_is_cut_off":        retyped("day + INTERVAL '8 hours'", "day", true),
		"a_table_becomes_incremental": func(w *world) {
			w.source("1 1 a", "1 2 b")
			w.model("orders", "materialized table", allOrders)
			w.build()
			w.edit("orders", "materialized table", keyed)
			w.fails(diag.RepeatedKey)
		},
		"a_version_inherits_rows": func(w *world) {
			w.source("1 1 a", "1 2 b")
			w.model("orders", appended, allOrders)
			w.build()
			addV2(inherits)(w)
			w.fails(diag.RepeatedKey)
		},
		"a_later_column_joins_the_key": func(w *world) {
			w.history(keyed)
			w.edit("orders", "amount FROM", "amount, 1 AS shop FROM")
			w.build()
			w.edit("orders", "unique_key id", "unique_key [id, shop]")
			w.fails(diag.KeyChanged)
		},
		"an_empty_key_takes_any_type": func(w *world) {
			w.source()
			w.model("orders", keyed, allOrders)
			w.build()
			w.source("1 1 a")
			w.edit("orders", "SELECT id,", "SELECT day AS id,")
			w.build()
			w.want(notes, "2024-03-01,a")
		},
		"a_snapshot_with_two_current_versions": func(w *world) {
			w.history(checked)
			w.sql("INSERT INTO orders SELECT * FROM orders WHERE id = 2")
			w.fails(diag.RepeatedKey)
		},
	}.run(t, realEngines)
}

func TestLeavingHistory(t *testing.T) {
	cases{
		"behind_a_parent_that_changes_the_write_decides": func(w *world) {
			w.source("1 1 a", "2 2 b")
			w.model("staged", "materialized table", allOrders)
			w.model("orders", keyed, "SELECT * FROM staged")
			w.build()
			w.source("2 2 b")
			w.edit("orders", keyed, "materialized view")
			w.fails(diag.HistoryLoss)
			w.want(notes, "1,a;2,b")
			w.source("1 1 A", "2 2 b")
			w.build()
			w.want(notes, "1,A;2,b")
		},
		"a_snapshot_must_keep_its_versions": func(w *world) {
			w.history(checked)
			w.source("1 1 a", "2 2 B")
			w.build()
			w.edit("orders", checked, keyed)
			w.fails(diag.HistoryLoss)
			w.edit("orders", keyed, "materialized table")
			w.fails(diag.HistoryLoss, fullRefresh)
		},
		"a_seed_takes_the_name": func(w *world) {
			w.history(keyed)
			w.remove("orders")
			w.write("seeds/orders.csv", "id,note\n2,b\n")
			w.fails(diag.HistoryLoss)
			w.write("seeds/orders.csv", "id,note\n1,a\n2,b\n")
			w.build()
		},
	}.run(t, []engine{duck, pg, noTransactions})
}

func TestSnapshotSettingsChange(t *testing.T) {
	const current = "SELECT id, note, valid_to FROM orders WHERE valid_to IS NULL OR valid_to > '2100-01-01'"
	cases{
		"valid_to_current_comes_and_goes": func(w *world) {
			w.history(timed + ", columns (id (audits [unique]))")
			w.source("2 5 B")
			w.set("orders", "valid_to_current '9999-12-31'")
			w.build()
			w.want(current, "1,a,9999-12-31;2,B,9999-12-31")
			w.edit("orders", "valid_to_current '9999-12-31', ", "")
			w.source("2 6 C")
			w.build()
			w.want(current, "1,a,NULL;2,C,NULL")
		},
		"a_change_is_recorded_with_the_change_of_strategy": func(w *world) {
			w.history(checked)
			w.edit("orders", checked, timed)
			w.build()
			w.want(current, "1,a,NULL;2,B,NULL;3,c,NULL;4,d,NULL")
			w.source("2 2 X")
			w.build()
			w.want(current, "1,a,NULL;2,B,NULL;3,c,NULL;4,d,NULL")
			w.want("SELECT id FROM orders WHERE valid_to < valid_from", "")
		},
	}.run(t, realEngines)
}

func TestColumnsThatDependOnRows(t *testing.T) {
	const pivot = "PIVOT staged ON note USING sum(amount) GROUP BY day"
	cases{
		"readers_of_a_new_column_build_at_once": func(w *world) {
			w.source("1 1 a")
			w.model("staged", "materialized table", allOrders)
			w.model("orders", "materialized incremental, unique_key day, cursor day, cursor_inputs (staged day)"+synced, pivot)
			w.model("kept", "materialized incremental, unique_key day, cursor day", "SELECT day, a FROM orders")
			w.build()
			w.source("1 1 a", "2 2 b")
			w.edit("kept", "a FROM", "a, b FROM")
			w.model("total", "materialized table", "SELECT sum(b) AS b FROM orders")
			w.build()
			w.source("1 1 a", "2 2 c")
			w.edit("staged", "amount FROM", "amount, 1 AS tax FROM")
			w.build(decide.Options{Select: []string{"+orders"}})
			w.want("SELECT * FROM kept", "2024-03-01,10,NULL;2024-03-02,NULL,20")
			w.want("SELECT * FROM total", "20")
			w.want("SELECT day, a, c FROM orders", "2024-03-01,10,NULL;2024-03-02,NULL,20")
			w.wantArchives("orders", "day")
		},
	}.run(t, []engine{duck})
}
