package apply_test

import (
	"testing"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
)

const (
	failing      = `audits [expression (sql "id < 4")]`
	renameRecord = "SELECT model, old_column, new_column, discovery FROM _moult_column_migrations"
)

func TestRenames(t *testing.T) {
	cases{
		"a_revert_after_a_failed_delta_renames_back": func(w *world) {
			w.history(keyed + synced + ", " + failing)
			w.edit("orders", "amount FROM", asRevenue)
			w.fails(diag.AuditFailed)
			w.want("SELECT revenue FROM orders", "10;20")
			w.edit("orders", asRevenue, "amount FROM", "id < 4", "id < 9")
			w.build()
			w.want("SELECT amount FROM orders", "10;20;30;40")
		},
		"an_old_name_is_used_again": func(w *world) {
			w.model("copied", keyed+synced, "SELECT * FROM orders")
			w.history(keyed + ", columns (revenue (description 'x'))")
			w.edit("orders", "description 'x'", "migrate_from amount", "amount FROM", asRevenue)
			w.build(only("orders"))
			w.edit("orders", "revenue FROM", "revenue, -id AS amount FROM")
			w.build()
			w.want("SELECT revenue, amount FROM copied", "10,NULL;20,NULL;30,NULL;40,-4")
		},
		"several_renames_behind": func(w *world) {
			w.history(keyed)
			w.edit("orders", "MODEL (", "MODEL (columns (net (migrate_from [revenue, amount])), ", "amount FROM",
				"amount + 1 AS net FROM")
			w.build()
			w.want("SELECT net FROM orders", "10;21;31;41")
			w.want(renameRecord, "orders,amount,net,manual")
		},
		"a_rename_passes_a_rebuilt_table_in_a_later_run": func(w *world) {
			w.model("middle", "materialized table", "SELECT * FROM orders")
			w.model("copied", keyed+synced+", replay_on_change full", "SELECT * FROM middle")
			w.history("materialized view")
			w.edit("orders", "amount FROM", asRevenue)
			w.build(only("+middle"))
			w.edit("orders", "AS revenue", "AS net")
			w.build()
			w.want("SELECT net FROM copied", "10;20;30;40")
			w.want(renameRecord, "copied,amount,net,automatic")
		},
		"a_rename_follows_a_restore": func(w *world) {
			w.model("copied", keyed+synced, "SELECT * FROM orders")
			w.history(keyed)
			w.edit("orders", "amount FROM", asRevenue)
			w.build(fullRefresh)
			w.restore("copied")
			w.build()
			w.want("SELECT revenue FROM copied", "10;20;30;40")
			w.restore("orders")
			w.build()
			w.want("SELECT revenue FROM orders", "10;20;30;40")
			w.want("SELECT revenue FROM copied", "10;20;30;40")
		},
		"a_rename_reaches_a_descendant_that_was_never_rebuilt": func(w *world) {
			w.model("passed", "materialized view", "SELECT * FROM orders")
			w.model("copied", keyed+synced, "SELECT * FROM passed")
			w.history(keyed)
			w.edit("orders", "amount FROM", asRevenue)
			w.build(only("orders"))
			w.build(only("copied"))
			w.build()
			w.want("SELECT revenue FROM copied", "10;20;30;40")
		},
		"a_rename_joins_a_change_of_materialized": func(w *world) {
			w.history("materialized table")
			w.edit("orders", "materialized table", keyed+synced, "amount FROM", asRevenue)
			w.build()
			w.want("SELECT revenue FROM orders", "10;20;30;40")
		},
		"a_column_renamed_by_hand_is_recorded": func(w *world) {
			w.model("copied", keyed+synced, "SELECT * FROM orders")
			w.history(keyed)
			w.sql("ALTER TABLE orders RENAME COLUMN amount TO revenue")
			w.edit("orders", "amount FROM", asRevenue)
			w.build()
			w.want("SELECT revenue FROM copied", "10;20;30;40")
		},
		"a_seed_is_renamed_under_a_star": func(w *world) {
			w.write("seeds/prices.csv", "id,amount\n1,10\n")
			w.model("copied", "materialized incremental, unique_key id"+synced, `SELECT * FROM __seed("prices")`)
			w.build()
			w.write("seeds/prices.csv", "id,revenue\n2,20\n")
			w.build()
			w.wantArchives("copied", "id, amount", "1,10")
		},
		"rename_with_delta_rolls_back": func(w *world) {
			w.history(batched + ", rename_with_delta true, " + failing)
			w.source("4 2 x")
			w.edit("orders", "amount FROM", asRevenue)
			w.fails(diag.AuditFailed)
			w.want(amountsOld, "1,a,10;2,b,20")
			w.want(renameRecord, "")
			w.source("2 2 B", "3 3 c")
			w.build()
			w.want("SELECT revenue FROM orders", "10;20;30")
			w.want(renameRecord, "orders,amount,revenue,automatic")
		},
	}.run(t, realEngines)
}

func TestReplays(t *testing.T) {
	guarded := func(header string) func(*world) {
		return func(w *world) {
			w.history(header)
			w.edit("orders", "note,", "note || '!' AS note,")
			w.fails(diag.HistoryLoss)
			w.want(notes, "1,a;2,b")
			w.build(allowLoss)
			w.want(notes, "2,B!;3,c!;4,d!")
			w.restore("orders")
			w.want("SELECT note FROM orders WHERE id = 1", "a")
		}
	}
	cases{
		"full":           guarded(keyed + ", replay_on_change full"),
		"full_by_keys":   guarded("materialized incremental, unique_key id, replay_on_change full"),
		"full_batches":   guarded(batched + ", replay_on_change full"),
		"bounded":        guarded(keyed + ", replay_on_change bounded-7d"),
		"bounded_append": guarded(appended + ", replay_on_change bounded-7d"),
		"a_failed_one_is_forgotten": func(w *world) {
			w.history(keyed + ", replay_on_change full")
			w.edit("orders", "note,", "note || '!' AS note,")
			w.fails(diag.HistoryLoss)
			w.edit("orders", "note || '!' AS note,", "NOTE, /* as before */")
			w.build()
			w.want(notes, allFour)
		},
		"one_that_stops_between_batches_goes_on": func(w *world) {
			w.model("copied", keyed, "SELECT * FROM orders")
			w.history(batched + ", replay_on_change bounded-1d, " + failing)
			w.source("1 1 a", "2 2 b", "3 3 c", "4 4 d")
			w.edit("orders", "note,", "note || '!' AS note,")
			w.fails(diag.AuditFailed)
			w.edit("orders", "id < 4", "id < 9")
			w.build()
			w.want("SELECT note FROM copied", "a!;b!;c!;d!")
		},
		"a_late_descendant_replays_all_that_changed": func(w *world) {
			w.model("copied", keyed, "SELECT * FROM orders")
			w.history(keyed + ", replay_on_change bounded-1d")
			w.source("1 1 a", "2 2 b", "3 9 c")
			w.edit("orders", "note,", "note || '!' AS note,")
			w.build(only("orders"))
			w.build()
			w.want("SELECT note FROM copied", "a!;b!;c!")
		},
		"a_cascade_passes_a_model_without_a_cursor": func(w *world) {
			w.model("middle", "materialized incremental, unique_key id", "SELECT * FROM orders")
			w.model("copied", keyed, "SELECT * FROM middle")
			w.history(keyed + ", replay_on_change bounded-7d")
			w.source("1 1 a", "2 2 b")
			w.edit("orders", "note,", "note || '!' AS note,")
			w.build()
			w.want("SELECT note FROM copied", "a!;b!")
		},
		"a_cascade_doubles_no_appended_row": func(w *world) {
			w.model("copied", appended, "SELECT * FROM orders")
			w.history(keyed + ", replay_on_change full")
			w.source("1 1 a", "2 2 b")
			w.edit("orders", "note,", "note || '!' AS note,")
			w.build()
			w.want("SELECT note FROM copied", "a!;b!")
		},
		"a_replay_keeps_rows_without_a_cursor": func(w *world) {
			w.source("1 1 a")
			w.sql("INSERT INTO src.orders (id, note) VALUES (3, 'c')")
			w.model("orders", keyed+", replay_on_change bounded-7d", allOrders)
			w.build()
			w.source("1 1 a")
			w.edit("orders", "note,", "note || '!' AS note,")
			w.build()
			w.want(notes, "1,a!;3,c")
		},
		"a_replay_archives_forgotten_rows_among_new_ones": func(w *world) {
			w.history(keyed + ", replay_on_change bounded-7d")
			w.source("1 1 a", "3 3 c", "4 4 d")
			w.edit("orders", "note,", "note || '!' AS note,")
			w.fails(diag.HistoryLoss)
			w.build(allowLoss)
			w.wantArchives("orders", "id", "2")
		},
		"a_restore_is_not_undone_by_a_bounded_replay": func(w *world) {
			w.history(keyed + ", replay_on_change bounded-7d")
			w.edit("orders", "note,", "note || '!' AS note,")
			w.build(allowLoss)
			w.restore("orders")
			w.build()
			w.want("SELECT note FROM orders WHERE id = 1", "a")
		},
		"a_refill_touches_only_its_column": func(w *world) {
			w.history(keyed + synced)
			w.source("1 1 changed", "3 3 c")
			w.edit("orders", "amount FROM", "day AS amount FROM")
			w.build()
			w.want(amountsOld, "1,a,2024-03-01;2,b,NULL;3,c,2024-03-03")
			w.wantArchives("orders", "amount", "10;20")
		},
	}.run(t, realEngines)
}

func TestSnapshotGuards(t *testing.T) {
	cases{"stop_before_any_write": func(w *world) {
		w.history(checked + ", invalidate_hard_deletes true")
		w.fails(diag.SnapshotRefresh, fullRefresh)
		w.source()
		w.fails(diag.HistoryLoss)
		w.source("1 1 x", "1 2 y")
		w.fails(diag.RepeatedKey)
		w.edit("orders", "unique_key id", "unique_key [id, day]")
		w.fails(diag.KeyChanged)
		w.want(versionsOf, "1,a,now,NULL;2,b,now,NULL")
		w.build(decide.Options{FullRefresh: true, AllowSnapshotFullRefresh: true})
		w.wantArchives("orders", "id, note", "1,a;2,b")
	}}.run(t, realEngines)
}

func TestMoves(t *testing.T) {
	cases{
		"old_names_outlast_later_moves_and_renames": func(w *world) {
			w.history(keyed)
			renameToSales(w)
			w.build()
			w.move("sales", "income")
			w.edit("income", "migrate_from orders, columns (revenue (migrate_from amount))",
				"migrate_from sales, schema marts", "AS revenue", "AS net")
			w.source("5 5 e")
			w.build()
			w.want("SELECT amount FROM orders", "10;20;30;40;50")
			w.want("SELECT revenue FROM sales", "10;20;30;40;50")
			w.build(fullRefresh)
			w.want("SELECT amount FROM orders", "50")
			w.restore("income")
			w.want("SELECT amount FROM orders", "10;20;30;40;50")
		},
		"an_old_name_is_used_again": func(w *world) {
			w.history(keyed)
			renameToSales(w)
			w.build()
			w.model("orders", keyed, allOrders)
			w.edit("sales", "migrate_from orders, ", "")
			w.build()
			w.edit("sales", "revenue FROM", "revenue, 1 AS tax FROM")
			w.build()
			w.want(notes, lastThree)
			w.want("SELECT id, note FROM sales", allFour)
		},
		"a_failed_delta_does_not_forget_the_move": func(w *world) {
			w.model("copied", keyed+synced, "SELECT * FROM orders")
			w.history(keyed + ", " + failing)
			renameToSales(w)
			w.edit("copied", "FROM orders", "FROM sales")
			w.fails(diag.AuditFailed, only("sales"))
			w.edit("sales", "id < 4", "id < 9")
			w.build()
			w.want("SELECT revenue FROM copied", "10;20;30;40")
		},
		"a_move_with_a_full_refresh_archives": func(w *world) {
			w.history(keyed)
			renameToSales(w)
			w.build(fullRefresh)
			w.want("SELECT amount FROM orders", "20;30;40")
			w.restore("sales")
			w.build()
			w.want("SELECT revenue FROM sales", "10;20;30;40")
		},
		"an_archive_is_found_after_a_move": func(w *world) {
			w.history(keyed)
			w.build(fullRefresh)
			addV2(inherits)(w)
			w.build()
			w.restore("orders_v1")
			w.want("SELECT id, note FROM orders_v1", "1,a;2,b")
			w.want(notes, lastThree)
		},
		"only_version_2_is_selected": func(w *world) {
			w.history(keyed)
			addV2(inherits)(w)
			w.build(only("orders_v2"))
			w.want("SELECT revenue FROM orders", "10;20;30;40")
			w.want("SELECT amount FROM orders_v1", "10;20")
		},
		"a_removed_model_comes_back": func(w *world) {
			w.history(keyed)
			w.remove("orders")
			w.janitor()
			w.model("orders", keyed, allOrders)
			w.restore("orders")
			w.build()
			w.want(notes, allFour)
		},
	}.run(t, realEngines)
}
