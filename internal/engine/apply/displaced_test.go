package apply_test

import (
	"testing"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
)

const (
	reaching  = windowed + ", lookback 9d"
	displaced = "SELECT id, note FROM _moult_archive__orders__removed"
)

// undated adds rows with no cursor to the source. Each has an id and a note.
func (w *world) undated(rows ...string) {
	w.t.Helper()
	for _, row := range rows {
		w.sql("INSERT INTO src.orders (id, note) VALUES (" + row[:1] + ", '" + row[2:] + "')")
	}
}

func TestDisplacedRows(t *testing.T) {
	cases{
		"twins_count_separately": func(w *world) {
			w.source("1 1 a", "1 1 a", "1 1 a", "2 1 b")
			w.model("orders", reaching, allOrders)
			w.build()
			w.source("1 1 a", "2 1 b", "2 1 b")
			w.build()
			w.want(displaced, "1,a;1,a")
			w.restore("orders")
			w.want(notes, "1,a;1,a;1,a;2,b;2,b")
		},
		"a_row_that_has_come_back_is_not_restored_twice": func(w *world) {
			w.source("1 1 a", "2 1 b")
			w.model("orders", reaching, "SELECT *, now() AS loaded FROM src.orders")
			w.build()
			w.source("1 1 a")
			w.build()
			w.source("1 1 a", "2 1 b")
			w.build()
			w.restore("orders")
			w.want(notes, "1,a;2,b")
		},
		"only_restored_rows_are_guarded": func(w *world) {
			w.source("1 1 a", "2 1 b")
			w.model("orders", windowed, allOrders)
			w.build()
			w.source("1 1 a", "3 2 c", "4 2 d")
			w.build()
			w.restore("orders")
			w.source("1 1 a", "3 2 c")
			w.build()
			w.want(notes, "1,a;2,b;3,c")
			w.fails(diag.HistoryLoss, window("2024-03-01", ""))
			w.build(lossy(window("2024-03-01", "")))
			w.want(displaced, "2,b;2,b;4,d")
		},
		"a_gained_column_is_no_difference_in_a_later_build": func(w *world) {
			w.source("1 1 a", "2 2 b", "3 3 c")
			w.model("orders", windowed, "SELECT id, day FROM src.orders")
			w.build()
			w.edit("orders", "day FROM", "day, note FROM")
			w.build()
			w.build(window("2024-03-02", ""))
			w.edit("orders", "note FROM", "note, amount FROM")
			w.build(window("2024-03-01", ""))
			w.wantArchives("orders", "id")
			w.source("1 1 a", "2 2 b", "3 3 C")
			w.build()
			w.want(displaced, "3,c")
		},
		"a_volatile_column_of_a_parent_is_no_difference": func(w *world) {
			w.model("staged", "materialized table", "SELECT *, random() AS luck FROM src.orders")
			w.source("1 1 a")
			w.model("orders", windowed, "SELECT id, day, note, luck + 1 AS luck FROM staged")
			w.model("log", appended, "SELECT * FROM staged")
			w.build()
			w.build()
			w.wantArchives("orders", "id")
			w.want("SELECT id FROM log", "1")
		},
		"totals_do_not_pile_up_and_rows_do_not_pass_for_them": func(w *world) {
			w.source("1 1 a", "2 1 b")
			w.model("orders", windowed, "SELECT day, CAST(amount AS BIGINT) AS amount FROM src.orders")
			w.build()
			w.edit("orders", "CAST(amount AS BIGINT) AS amount FROM src.orders",
				"CAST(sum(amount) AS BIGINT) AS amount FROM src.orders GROUP BY day")
			w.build()
			w.source("1 1 a", "2 1 b", "3 1 c")
			w.build()
			w.want("SELECT amount FROM orders", "60")
			w.wantArchives("orders", "amount", "10;20")
		},
		"they_keep_values_that_the_model_drops_or_replaces": func(w *world) {
			w.history(windowed + synced)
			w.build()
			w.edit("orders", "note, amount FROM", "CAST(id AS TEXT) AS id, day, day AS amount FROM",
				"SELECT id, day, ", "SELECT ")
			w.build()
			w.source("4 4 d", "5 4 e")
			w.build()
			w.source("5 4 e")
			w.build()
			w.want("SELECT id || '!', note, amount, amount_1 FROM _moult_archive__orders__removed",
				"2!,b,NULL,20;4!,NULL,2024-03-04,NULL")
		},
		"archive_false_keeps_none": func(w *world) {
			w.history(windowed + ", archive false")
			w.build()
			w.wantArchives("orders", "id")
			w.fails(diag.HistoryLoss, window("2024-03-01", ""))
		},
		"a_key_that_moves_to_a_later_batch_is_updated": func(w *world) {
			w.source("1 1 a", "2 1 b", "3 1 c")
			w.model("orders", batched+", unique_key id", allOrders)
			w.build()
			w.edit("orders", ", amount FROM", " FROM")
			w.source("1 1 a", "2 2 B", "3 3 C")
			w.build()
			w.want(amountsOld, "1,a,10;2,B,20;3,C,30")
			w.wantArchives("orders", "id")
		},
		"a_backfill_of_batches_fails_before_the_first": func(w *world) {
			w.source("1 1 a", "2 2 b", "3 3 c", "4 3 d")
			w.model("orders", batched+", unique_key id", allOrders)
			w.build()
			w.source("2 2 B", "3 3 C")
			w.fails(diag.HistoryLoss, window("2024-03-01", ""))
			w.want(notes, "1,a;2,b;3,c;4,d")
			// The batch of the forgotten first row has no rows, and is left alone.
			w.build(window("2024-03-01", "2024-03-03"))
			w.want(notes, "1,a;2,B;3,c;4,d")
		},
		"a_backfill_goes_by_periods": func(w *world) {
			w.source("1 4 a", "2 5 b", "3 12 c")
			w.model("orders", windowed+", cursor_grain week", allOrders)
			w.build()
			w.source("2 5 b", "3 12 c")
			w.build(window("2024-03-05", "2024-03-06"))
			w.want(displaced, "1,a")
			w.source("3 12 c")
			w.fails(diag.HistoryLoss, window("2024-03-05", ""))
		},
		"a_backfill_leaves_a_replay_for_later": func(w *world) {
			w.source("1 1 a", "2 2 b")
			w.model("orders", keyed+", replay_on_change full", allOrders)
			w.build()
			w.edit("orders", "note,", "1 AS tax, note || '!' AS note,")
			w.build(window("2024-03-02", ""))
			w.want(notes, "1,a;2,b!")
			w.build()
			w.want(notes, "1,a!;2,b!")
		},
	}.run(t, []engine{duck, pg, noTransactions})
}

func TestNoRowIsOutOfReach(t *testing.T) {
	const five = "1,a;2,b;3,c;4,d;5,e"
	undated := func(header, atLast string) func(*world) {
		return func(w *world) {
			w.write("sources/src.yml", "sources:\n  - {name: raw, schema: src, table: orders}\n")
			w.source("1 1 a", "2 2 b")
			w.undated("3 c")
			w.model("orders", header+", cursor_inputs (raw day)", `SELECT id, day, note, amount FROM __source("raw")`)
			w.build()
			w.undated("4 d")
			w.build()
			w.build()
			w.want(notes, "1,a;2,b;3,c;4,d")
			w.wantArchives("orders", "id")
			w.undated("5 e")
			w.build(window("2024-03-01", "2024-03-03"))
			w.want(notes, five)
			w.sql("DELETE FROM src.orders WHERE id = 3", "UPDATE src.orders SET amount = 1 WHERE id = 4")
			w.build(window("2024-03-01", "2024-03-03"))
			w.want(notes, five)
			w.sql("UPDATE src.orders SET day = '2024-03-04' WHERE id = 4")
			w.build()
			w.want(notes, atLast)
		}
	}
	cases{
		"undated_by_key":    undated(keyed, five),
		"undated_by_group":  undated(grouped, five),
		"undated_by_window": undated(windowed, "1,a;2,b;4,d;5,e"),
		"undated_by_batch":  undated(batched, "1,a;2,b;4,d;5,e"),
		"undated_by_keyed":  undated(batched+", unique_key id", five),
		"undated_by_append": undated(appended, "1,a;2,b;3,c;4,d;4,d;5,e"),
		"append_counts_twins": func(w *world) {
			w.source("1 1 a")
			w.model("orders", appended, allOrders)
			w.build()
			w.source("1 1 a", "1 1 a")
			w.build()
			w.build()
			w.want(notes, "1,a;1,a")
		},
		"append_repeats_nothing_after_an_edit_upstream": func(w *world) {
			w.source("1 1 a")
			w.model("staged", "materialized view", allOrders)
			w.model("orders", appended, "SELECT * FROM staged")
			w.build()
			w.edit("staged", "amount FROM", "amount * 2 AS amount, 1 AS tax FROM")
			w.build(only("staged"))
			w.build()
			w.source("1 1 a", "2 1 b")
			w.build()
			w.build()
			w.want(amountsOld, "1,a,10;2,b,40")
		},
		"append_is_not_held_back_by_the_future": func(w *world) {
			w.source("1 1 a")
			w.sql("INSERT INTO src.orders VALUES (8, '2999-01-01', 'y', 0)")
			w.model("orders", appended, allOrders)
			w.build()
			w.sql("INSERT INTO src.orders VALUES (2, '2024-03-02', 'b', 0)")
			w.warns(diag.OddCursor)
			w.want(notes, "1,a;2,b;8,y")
		},
		"a_backfill_does_not_forget_a_change_of_cursor": func(w *world) {
			w.source("7 1 a")
			w.model("orders", keyed, allOrders)
			w.build()
			w.source("7 1 a", "3 2 b", "8 9 c")
			w.edit("orders", "cursor day", "cursor id")
			w.build(window("8", ""))
			w.build()
			w.want(notes, "3,b;7,a;8,c")
		},
		"a_lookback_keeps_periods_whole": func(w *world) {
			weekly(w, windowed+", cursor_grain week, lookback 2d")
		},
		"monthly_batches_follow_the_calendar": func(w *world) {
			w.write("sources/src.yml", "sources:\n  - {name: raw, schema: src, table: orders}\n")
			w.source("1 1 a", "2 31 b")
			w.sql("INSERT INTO src.orders VALUES (3, '2024-02-29', 'c', 30), (4, '2024-02-01', 'd', 40)")
			w.model("orders", batched+", cursor_inputs (raw day)",
				`SELECT CAST(date_trunc('month', day) AS DATE) AS day, CAST(sum(amount) AS INTEGER) AS amount `+
					`FROM __source("raw") GROUP BY 1`)
			w.build()
			w.want("SELECT * FROM orders", "2024-02-01,70;2024-03-01,30")
		},
		"a_failed_backfill_is_replayed_after_a_revert": func(w *world) {
			w.source("1 1 a", "2 2 b", "4 4 d")
			w.model("orders", batched+`, audits [expression (sql "note <> 'd!'")]`, allOrders)
			w.build()
			w.edit("orders", "day, note,", "day, note || '!' AS note,")
			if o := w.fails(diag.AuditFailed, window("2024-03-01", "")); !o.has(diag.BatchesStayed) {
				w.t.Errorf("no word of the batches that stayed: %v", o.found)
			}
			w.want(notes, "1,a!;2,b!;4,d")
			w.edit("orders", "note || '!' AS note,", "note,")
			w.build()
			w.want(notes, "1,a;2,b;4,d")
			w.source("1 1 x", "4 4 d")
			w.build()
			w.want(notes, "1,a;2,b;4,d")
		},
	}.run(t, realEngines)
}

func weekly(w *world, header string) {
	w.write("sources/src.yml", "sources:\n  - {name: raw, schema: src, table: orders}\n")
	w.source("1 4 a", "2 10 b", "3 11 c")
	w.model("orders", header+", cursor_inputs (raw day)",
		`SELECT max(day) AS day, CAST(sum(amount) AS INTEGER) AS amount `+
			`FROM __source("raw") GROUP BY date_trunc('week', day)`)
	w.build()
	w.build()
	w.want("SELECT amount FROM orders", "30;30")
}

func TestCorrectionsFlowDown(t *testing.T) {
	const totals = "SELECT CAST(date_trunc('week', day) AS DATE) AS day, CAST(sum(amount) AS INTEGER) AS amount FROM " +
		"middle GROUP BY 1"
	graph := func(w *world, middle, child string) {
		w.source("1 1 a", "2 5 b", "3 12 c")
		w.model("orders", keyed+", lookback 30d", allOrders)
		w.model("middle", middle, "SELECT id, CAST(day AS TIMESTAMP) AS day, amount FROM orders")
		w.model("weeks", child, totals)
		w.build()
	}
	through := func(middle string) func(*world) {
		return func(w *world) {
			graph(w, middle, windowed)
			w.source("1 1 a", "2 5 b", "3 12 c", "4 6 d")
			w.build(only("orders"))
			w.build(only("weeks"))
			w.build(only("middle"))
			w.build(only("weeks"))
			w.want("SELECT * FROM weeks", "2024-02-26,10;2024-03-04,60;2024-03-11,30")
			// The only row of the first week moves away.
			w.source("1 13 a")
			w.build()
			w.want("SELECT * FROM weeks", "2024-03-04,60;2024-03-11,40")
			w.want("SELECT * FROM _moult_corrections", "")
		}
	}
	cases{
		"through_a_view":        through("materialized view"),
		"through_a_table":       through("materialized table"),
		"through_another_model": through(keyed),
		"to_a_model_of_another_branch": func(w *world) {
			graph(w, "materialized view", windowed)
			w.remove("weeks")
			w.source("4 1 d")
			w.build()
			w.model("weeks", windowed, totals)
			w.build()
			w.want("SELECT amount FROM weeks", "20;30;50")
		},
		"from_a_restore": func(w *world) {
			graph(w, "materialized view", windowed)
			w.source("2 5 b", "3 12 c")
			w.build(lossy(decide.Options{Select: []string{"orders"}, Start: "2024-03-01"}))
			w.build()
			w.want("SELECT amount FROM weeks", "20;30")
			w.restore("orders")
			w.build()
			w.want("SELECT amount FROM weeks", "10;20;30")
		},
		"a_refresh_costs_a_descendant_no_history": func(w *world) {
			graph(w, "materialized view", windowed)
			w.source("2 5 b", "3 12 c", "4 6 d")
			w.build(decide.Options{Select: []string{"orders"}, FullRefresh: true})
			w.build()
			w.want("SELECT amount FROM weeks", "10;30;60")
		},
		"a_replay_is_no_correction": func(w *world) {
			graph(w, "materialized view", windowed+", replay_on_change forward")
			w.edit("orders", "lookback 30d", "replay_on_change bounded-30d", "amount FROM", "amount * 2 AS amount FROM")
			w.build()
			w.want("SELECT amount FROM weeks", "10;20;60")
		},
		"an_appending_descendant_is_named": func(w *world) {
			graph(w, "materialized view", appended)
			backfill := decide.Options{Select: []string{"orders"}, Start: "2024-03-01"}
			if w.build(backfill).has(diag.StaleDescendants) {
				w.t.Error("a backfill that changes nothing leaves something stale")
			}
			w.source("1 1 a", "2 5 b", "3 12 c", "4 1 d")
			w.warns(diag.StaleDescendants, backfill)
			w.build(decide.Options{Select: []string{"weeks"}, Start: "1900-01-01"})
			w.want("SELECT amount FROM weeks", "20;30;50")
		},
	}.run(t, []engine{duck, pg, noTransactions})
}
