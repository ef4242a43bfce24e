package apply_test

import (
	"fmt"
	"testing"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
)

func lossy(options decide.Options) decide.Options {
	options.AllowHistoryLoss = true
	return options
}

const grouped = "materialized incremental, replace_key note, cursor day"

func TestWindows(t *testing.T) {
	// The group a has a row beyond --end, which must not carry the watermark over b.
	endOfGroups := func(header string, first bool) func(*world) {
		return func(w *world) {
			w.source("1 1 a")
			w.model("orders", header, allOrders)
			if !first {
				w.build()
			}
			w.source("1 1 a", "2 5 b", "3 9 a")
			w.build(window("", "2024-03-03"))
			w.build()
			w.want(notes, "1,a;2,b;3,a")
		}
	}
	// The stored rows of the last day lie at midnight, below the same rows with their times.
	dateToTimestamp := func(header string) func(*world) {
		return func(w *world) {
			w.history(header)
			w.edit("orders", "id, day,", "id, day + INTERVAL '8 hours' AS day,")
			w.build()
			w.build()
			w.want(notes, allFour)
		}
	}
	cases{
		"an_appended_date_gains_a_time":     dateToTimestamp(appended),
		"a_date_gains_a_time":               dateToTimestamp("materialized incremental, cursor day"),
		"groups_stop_at_the_end":            endOfGroups(grouped, false),
		"groups_of_a_first_build":           endOfGroups(grouped, true),
		"groups_of_batches_stop_at_the_end": endOfGroups(batched+", replace_key note", false),
		"groups_keep_stored_rows_beyond_end": func(w *world) {
			w.source("1 1 a", "2 5 b", "3 9 a")
			w.model("orders", grouped, allOrders)
			w.build()
			w.build(window("2024-03-01", "2024-03-03"))
			w.want(notes, "1,a;2,b;3,a")
			w.wantArchives("orders", "id")
		},
		"a_key_moves_into_the_window": func(w *world) {
			w.history(keyed)
			w.source("1 2 A", "2 2 B")
			w.build(window("2024-03-02", "2024-03-03"))
			w.want(notes, "1,A;2,B")
		},
		"a_gap_is_refused": func(w *world) {
			w.history(keyed)
			w.fails(diag.BadWindow, window("2024-03-04", ""))
			w.build(window("2024-03-03", ""))
			w.want(notes, "1,a;2,b;3,c;4,d")
		},
		"an_empty_delta_deletes_only_in_a_backfill": func(w *world) {
			w.history("materialized incremental, cursor day, lookback 9d")
			w.source()
			w.build()
			w.want(notes, "1,a;2,b")
			w.fails(diag.HistoryLoss, window("2024-03-01", "2024-03-02"))
			w.build(lossy(window("2024-03-01", "2024-03-02")))
			w.want(notes, "2,b")
			w.restore("orders")
			w.want(notes, "1,a;2,b")
		},
		"lookback_spares_forgotten_rows": func(w *world) {
			w.history("materialized incremental, cursor day, lookback 9d")
			w.build()
			w.want(notes, allFour)
		},
		"a_backfill_of_an_append_doubles_nothing": func(w *world) {
			w.history(appended)
			w.build(window("2024-03-02", "2024-03-04"))
			w.build()
			w.want(notes, allFour)
			w.wantArchives("orders", "id, note", "2,b")
		},
		"null_cursors_load_once": func(w *world) {
			w.source("1 1 a", "2 2 b")
			w.sql("INSERT INTO src.orders (id, note) VALUES (3, 'c')")
			w.model("orders", batched, allOrders)
			w.model("added", appended, allOrders)
			w.build()
			w.build()
			w.want(notes, "1,a;2,b;3,c")
			w.want("SELECT id FROM added", "1;2;3")
		},
		"far_times_hold_nothing_back": func(w *world) {
			w.source("1 1 a")
			w.sql("INSERT INTO src.orders VALUES (8, '2999-01-01', 'y', 0), (9, 'infinity', 'z', 0), (0, '-infinity', 'x', 0)")
			w.model("orders", keyed, allOrders)
			w.build()
			w.source("2 2 b")
			w.warns(diag.OddCursor)
			w.want(notes, "0,x;1,a;2,b;8,y;9,z")
		},
		"restoring_a_part_of_a_group": func(w *world) {
			w.source("1 1 a", "2 5 a")
			w.model("orders", grouped, allOrders)
			w.build()
			w.source()
			w.build(lossy(window("2024-03-01", "2024-03-03")))
			w.restore("orders")
			w.want(notes, "1,a;2,a")
		},
		"restoring_a_group_that_two_batches_cut": func(w *world) {
			w.source("1 1 a", "2 1 a", "3 2 a", "4 2 a", "5 3 b")
			w.model("orders", batched+", replace_key note, lookback 2d", allOrders)
			w.build()
			w.source("6 1 c", "7 2 d")
			w.build()
			w.wantArchives("orders", "id", "1;2;3;4")
		},
		"a_batch_that_the_source_has_begun_to_forget": func(w *world) {
			w.source("1 1 a", "2 2 b")
			w.model("orders", "materialized incremental, incremental_mode microbatch, cursor id, batch_size 10", allOrders)
			w.build()
			w.source("2 2 b", "3 3 c", "4 4 d")
			w.build()
			w.wantArchives("orders", "id", "1")
		},
		"a_changed_cursor_doubles_nothing": func(w *world) {
			w.history(appended)
			w.source("2 2 b", "3 3 c", "4 4 d")
			w.edit("orders", "cursor day", "cursor id")
			w.build()
			w.want(notes, "1,a;2,b;3,c;4,d")
		},
		"a_failed_rebuild_is_not_mixed_with_another": func(w *world) {
			w.history(batched + `, audits [expression (sql "id < 4")]`)
			w.fails(diag.AuditFailed, fullRefresh)
			w.want(notes, "1,a;2,b")
			w.edit("orders", "id < 4", "id < 9", "note,", "note || '!' AS note,")
			w.build(fullRefresh)
			w.want(notes, "2,B!;3,c!;4,d!")
			w.equal("relations", fmt.Sprint(len(w.relations())), "2")
		},
	}.run(t, realEngines)
}

func TestWrites(t *testing.T) {
	cases{
		"awkward_names": func(w *world) {
			const columns = `id AS t, day AS "select", note AS "it's ""%s"" {é}", amount AS s, id AS moult_rows, id AS q`
			const odd = `"it's ""%s"" {é}"`
			w.source("1 1 a", "2 2 b")
			w.model("t", `materialized incremental, unique_key [t, `+odd+`], cursor "select", columns (`+odd+
				` (audits [unique]))`, "SELECT "+columns+" FROM src.orders -- end")
			w.model("order", `materialized snapshot, unique_key t, snapshot_strategy check, check_columns [*]`,
				"SELECT "+columns+" FROM src.orders;")
			w.model("s", batched[:len(batched)-len("day, batch_size 1d")]+`"select", batch_size 1d, replace_key `+odd,
				"SELECT "+columns+" FROM src.orders")
			w.build()
			w.source("3 3 c")
			for _, name := range []string{"t", "order", "s"} {
				w.edit(name, "amount AS s", `amount AS "S; --"`)
			}
			w.build()
			for _, table := range []string{"t", `"order"`, "s"} {
				w.want(`SELECT x."S; --", x.`+odd+" FROM "+table+" AS x", "10,a;20,b;30,c")
			}
		},
		"null_keys_are_equal": func(w *world) {
			w.source("1 1 a", "2 1 b")
			w.model("orders", "materialized incremental, unique_key [k, note]",
				"SELECT NULLIF(id, 1) AS k, note, amount FROM src.orders")
			w.build()
			w.sql("UPDATE src.orders SET amount = 0")
			w.build()
			w.want("SELECT * FROM orders", "2,b,0;NULL,a,0")
			w.source("1 1 a", "1 2 a")
			w.fails(diag.RepeatedKey)
		},
		"a_failed_audit_changes_nothing": func(w *world) {
			w.history(keyed + synced + ", columns (note (audits [unique]))")
			before := fmt.Sprint(w.contents())
			w.source("3 3 a")
			w.edit("orders", "amount FROM", "CAST(id AS BIGINT) AS tax FROM")
			w.fails(diag.AuditFailed)
			w.equal("the warehouse", fmt.Sprint(w.contents()), before)
			w.source("3 3 a", "1 3 A")
			w.build()
			w.want(notes, "1,A;2,b;3,a")
		},
		"no_value_is_rounded": func(w *world) {
			w.history(keyed + ", columns (amount (type INTEGER))")
			w.edit("orders", "amount FROM", "amount + 0.5 AS amount FROM")
			w.fails(diag.LossyCast)
			w.fails(diag.LossyCast, fullRefresh)
			w.want(amountsOld, "1,a,10;2,b,20")
		},
		"a_gone_column_is_archived_with_replaced_rows": func(w *world) {
			w.history("materialized incremental, cursor day")
			w.edit("orders", ", amount FROM", " FROM")
			w.build()
			w.build()
			w.want(amountsOld, "1,a,10;2,B,NULL;3,c,NULL;4,d,NULL")
			w.wantArchives("orders", "id, amount", "2,20")
		},
		"a_gone_column_keeps_its_values": func(w *world) {
			w.history(keyed)
			w.edit("orders", ", amount FROM", " FROM")
			w.warns(diag.ColumnLeft)
			w.build(window("2024-03-02", ""))
			w.want(amountsOld, "1,a,10;2,B,20;3,c,NULL;4,d,NULL")
		},
	}.run(t, []engine{duck, pg, noTransactions})
}

func TestChangingMaterialized(t *testing.T) {
	kinds := map[string]string{
		"view": "materialized view", "table": "materialized table", "incremental": keyed, "snapshot": checked,
	}
	all := cases{}
	for from, old := range kinds {
		for to, header := range kinds {
			if from == to {
				continue
			}
			all[from+"_to_"+to] = func(w *world) {
				w.model("reader", "materialized view", notes)
				w.history(old)
				w.edit("orders", old, header)
				if from == "incremental" || from == "snapshot" {
					w.fails(diag.HistoryLoss)
					w.want("SELECT * FROM reader", "1,a;2,b")
				}
				w.build(allowLoss)
				if from == "table" && to == "incremental" {
					w.want("SELECT * FROM reader", allFour)
					return
				}
				w.want("SELECT * FROM reader", lastThree)
				if from == "view" || from == "table" {
					w.wantArchives("orders", "id")
					return
				}
				w.restore("orders")
				w.fails(diag.RestoredGuard)
				w.want("SELECT * FROM reader", "1,a;2,b")
			}
		}
	}
	all.run(t, realEngines)
}

func TestRelationsOfOthers(t *testing.T) {
	// Someone has put a table where the model's view was.
	overView := func(header string) func(*world) {
		return func(w *world) {
			w.history("materialized view")
			w.sql("DROP VIEW orders", "CREATE TABLE orders AS SELECT 7 AS id")
			w.edit("orders", "materialized view", header)
			w.warns(diag.Displaced)
			w.wantArchives("orders", "id", "7")
		}
	}
	cases{
		"view_over_a_table":        overView("materialized view"),
		"table_over_a_table":       overView("materialized table"),
		"incremental_over_a_table": overView(keyed),
		"adoption_keeps_constraints": func(w *world) {
			w.sql("CREATE TABLE orders (id INTEGER PRIMARY KEY, day DATE NOT NULL, note TEXT, "+
				"amount INTEGER CHECK (amount > 0), origin TEXT DEFAULT 'load')",
				"INSERT INTO orders VALUES (1, '2024-03-01', 'a', 10, 'old'), (2, '2024-03-02', 'b', 20, 'old')")
			w.source("2 2 B", "3 3 c")
			w.model("orders", keyed+", replay_on_change full, columns (revenue (migrate_from amount), code (migrate_from id))",
				"SELECT CAST(id AS BIGINT) AS code, day, note, amount AS revenue FROM src.orders")
			w.edit("orders", "unique_key id", "unique_key code")
			w.build()
			w.want("SELECT code, note, revenue, origin FROM orders", "1,a,10,old;2,B,20,old;3,c,30,load")
			for _, values := range []string{"1, '2024-03-01', 1", "9, NULL, 1", "9, '2024-03-01', 0"} {
				if _, err := w.conn.Exec(w.ctx, "INSERT INTO orders (code, day, revenue) VALUES ("+values+")"); err == nil {
					w.t.Errorf("no constraint refuses %s", values)
				}
			}
		},
		"a_snapshot_is_adopted": func(w *world) {
			w.sql("CREATE TABLE orders (id INTEGER, day DATE, note TEXT, amount INTEGER, since TIMESTAMP, until TIMESTAMP)",
				"INSERT INTO orders VALUES (2, '2024-03-01', 'x', 20, '2024-03-01', '2024-03-02'), (2, '2024-03-02', "+
					"'b', 20, '2024-03-02', NULL)")
			w.source("2 3 B")
			w.model("orders", timed, allOrders)
			w.fails(diag.KeyChanged)
			w.set("orders", "valid_from_column since, valid_to_column until")
			w.build()
			w.edit("orders", "valid_from_column since, valid_to_column until, ", "")
			w.build()
			w.want(versionsOf, "2,B,2024-03-03,NULL;2,b,2024-03-02,2024-03-03;2,x,2024-03-01,2024-03-02")
		},
		"another_target": func(w *world) {
			w.history(keyed)
			w.settings("prod", "")
			w.fails(diag.ForeignRelation)
			w.move("orders", "sales")
			w.janitor()
			w.set("sales", "migrate_from orders")
			w.fails(diag.ForeignRelation)
			w.want(notes, "1,a;2,b")
			w.build(decide.Options{Adopt: true})
			w.want("SELECT id, note FROM sales", allFour)
		},
		"the_janitor_spares_a_table_made_at_a_gone_name": func(w *world) {
			w.history(keyed)
			renameToSales(w)
			w.build()
			w.sql("DROP VIEW orders", "CREATE TABLE orders AS SELECT 7 AS id")
			w.settings("dev", "retention: {old_name_views: 0d, archives: 0d}")
			w.edit("sales", "revenue FROM", "revenue, 1 AS tax FROM")
			w.build()
			w.janitor()
			w.want("SELECT * FROM orders", "7")
		},
	}.run(t, realEngines)
}
