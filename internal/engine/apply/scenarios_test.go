package apply_test

import (
	"fmt"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/decide"
)

const (
	keyed      = "materialized incremental, unique_key id, cursor day"
	appended   = "materialized incremental, incremental_strategy append, cursor day"
	windowed   = "materialized incremental, cursor day"
	batched    = "materialized incremental, incremental_mode microbatch, cursor day, batch_size 1d"
	checked    = "materialized snapshot, unique_key id, snapshot_strategy check, check_columns [*]"
	timed      = "materialized snapshot, unique_key id, snapshot_strategy timestamp, updated_at day"
	synced     = ", on_schema_change sync_all_columns"
	allOrders  = "SELECT id, day, note, amount FROM src.orders"
	notes      = "SELECT id, note FROM orders"
	versionsOf = "SELECT id, note, valid_from, valid_to FROM orders"
)

// source gives src.orders its rows. Each has the id, the day in March 2024, and a note;
// the amount is ten times the id.
func (w *world) source(rows ...string) {
	w.t.Helper()
	w.sql("CREATE TABLE IF NOT EXISTS src.orders (id INTEGER, day DATE, note TEXT, amount INTEGER)",
		"DELETE FROM src.orders")
	for _, row := range rows {
		var id, day int
		var note string
		_, err := fmt.Sscan(row, &id, &day, &note)
		w.must(err)
		w.sql(fmt.Sprintf("INSERT INTO src.orders (id, day, note, amount) VALUES (%d, '2024-03-%02d', '%s', %[1]d0)",
			id, day, note))
	}
}

// history builds orders from the rows 1 and 2. Then its source forgets 1, changes 2, and gains 3 and 4.
func (w *world) history(header string) {
	w.t.Helper()
	w.source("1 1 a", "2 2 b")
	w.model("orders", header, allOrders)
	w.build()
	w.source("2 2 B", "3 3 c", "4 4 d")
}

// edited is history, and then an edit of the model.
func edited(header string, pairs ...string) func(*world) {
	return func(w *world) {
		w.history(header)
		w.edit("orders", pairs...)
	}
}

func then(steps ...func(*world)) func(*world) {
	return func(w *world) {
		for _, step := range steps {
			step(w)
		}
	}
}

func built(options decide.Options) func(*world) { return func(w *world) { w.build(options) } }

func transactions(can adapters.Capabilities) bool { return can.Transactions }

func transactionalDDL(can adapters.Capabilities) bool { return can.TransactionalDDL }

func restoreOldest(r runner) outcome {
	_, o := r.restore("orders", -1)
	return o
}

func addV2(header string) func(*world) {
	return func(w *world) {
		w.model("orders_v2", "version 2, "+header, "SELECT id, day, note, amount AS revenue FROM src.orders")
	}
}

func renameToSales(w *world) {
	w.move("orders", "sales")
	w.edit("sales", "MODEL (", "MODEL (migrate_from orders, columns (revenue (migrate_from amount)), ", "amount FROM",
		"amount AS revenue FROM")
}

const (
	allFour    = "1,a;2,B;3,c;4,d"
	lastThree  = "2,B;3,c;4,d"
	asRevenue  = "amount AS revenue FROM"
	oneRename  = "amount,revenue"
	inherits   = keyed + ", history_from orders_v1, columns (revenue (migrate_from amount))"
	amountsOld = "SELECT id, note, amount FROM orders"
)

var batchByBatch = []string{"1,a;2,B", "1,a;2,B;3,c"}

var scenarios = map[string]scenario{
	"first_build": {before: func(w *world) {
		w.source("1 1 a", "2 2 b")
		w.model("orders", keyed+", indexes [id], columns (id (audits [unique]))", allOrders)
	}, reader: notes, want: "1,a;2,b"},
	"rename_and_append": {
		before: edited(appended, "amount FROM", asRevenue, "MODEL (", "MODEL (columns (revenue (migrate_from amount)), "),
		reader: notes, want: "1,a;2,B;2,b;3,c;4,d", renames: oneRename,
	},
	"two_detected_renames_under_views": {before: func(w *world) {
		w.model("recent", "materialized view", "SELECT * FROM orders")
		w.model("copied", keyed, "SELECT * FROM recent")
		w.history(keyed + ", indexes [amount]")
		w.edit("orders", "amount FROM", asRevenue, "[amount]", "[revenue]", "id, day,", "id, day AS placed,", "cursor day",
			"cursor placed")
		w.edit("copied", "cursor day", "cursor placed")
	}, reader: "SELECT id, note FROM copied", want: allFour,
		renames: "amount,revenue;amount,revenue;day,placed;day,placed"},
	"rename_with_delta": {
		before: edited(keyed+", rename_with_delta true", "amount FROM", asRevenue), needs: transactionalDDL,
		reader: "SELECT * FROM orders", want: "1,2024-03-01,a,10;2,2024-03-02,B,20;3,2024-03-03,c,30;4,2024-03-04,d,40",
		renames: oneRename,
	},
	"append_without_cursor": {
		before: edited("materialized incremental, incremental_strategy append"), needs: transactions,
		reader: notes, want: "1,a;2,B;2,b;3,c;4,d",
	},
	"merge_add_and_widen": {
		before: edited(keyed+", incremental_strategy merge", "amount FROM",
			"CAST(amount AS BIGINT) AS amount, 5 AS tax FROM"),
		reader: notes, want: allFour,
	},
	"replace_key": {before: func(w *world) {
		w.history("materialized incremental, replace_key note, cursor day")
		w.source("3 3 b", "4 4 b")
	}, reader: notes, want: "1,a;3,b;4,b", archives: 1},
	"window_removes_rows": {before: func(w *world) {
		w.history("materialized incremental, cursor day, lookback 5d")
		w.source("5 1 e")
	}, reader: notes, want: "5,e", archives: 1},
	"window_of_a_backfill": {
		before: edited(keyed), options: lossy(window("2024-03-01", "2024-03-04")), reader: notes, want: "2,B;3,c",
		archives: 1,
	},
	"drop": {before: edited(keyed+synced, ", amount FROM", " FROM"), reader: notes, want: allFour, archives: 1},
	"convert": {
		before: edited(keyed+synced, "amount FROM", "CAST(amount AS TEXT) AS amount FROM"), reader: notes, want: allFour,
	},
	"replace_and_refill": {before: func(w *world) {
		w.history(keyed + synced)
		w.source("1 1 a", "3 3 c")
		w.edit("orders", "amount FROM", "day AS amount FROM")
	}, reader: notes, want: "1,a;2,b;3,c", archives: 1},
	"refill_from_upstream": {before: func(w *world) {
		w.model("staged", "materialized view", allOrders)
		w.source("1 1 a", "2 2 b")
		w.model("orders", keyed, "SELECT * FROM staged")
		w.build()
		w.source("1 1 a", "3 3 c")
		w.edit("staged", "amount FROM", "amount, id + 1 AS tax FROM")
	}, reader: notes, want: "1,a;2,b;3,c"},
	"full_refresh": {before: edited(keyed + ", indexes [id]"), options: fullRefresh, reader: notes, want: lastThree,
		archives: 1},
	"full_replay": {
		before: edited(keyed+", replay_on_change full", "note,", "note || '!' AS note,"), options: allowLoss,
		reader: notes, want: "2,B!;3,c!;4,d!", archives: 1,
	},
	"bounded_replay_cascades": {before: func(w *world) {
		w.model("copied", keyed, "SELECT * FROM orders")
		w.history(keyed + ", replay_on_change bounded-7d")
		w.source("1 1 a", "2 2 b", "3 3 c")
		w.edit("orders", "note,", "note || '!' AS note,")
	}, reader: "SELECT id, note FROM copied", want: "1,a!;2,b!;3,c!"},
	"microbatch_first_build": {before: func(w *world) {
		w.source("1 1 a", "2 2 B", "3 3 c")
		w.model("orders", batched, allOrders)
	}, reader: notes, want: "1,a;2,B;3,c", between: append(batchByBatch, "1,a", "")},
	"microbatch": {
		before: edited(batched, "amount FROM", "amount, 5 AS tax FROM"), reader: notes, want: allFour, between: batchByBatch,
		archives: 1,
	},
	"microbatch_removes_rows": {before: func(w *world) {
		w.source("1 1 a", "2 1 b", "3 2 c", "4 2 d")
		w.model("orders", batched+", lookback 1d", allOrders)
		w.build()
		w.source("1 1 a", "3 2 c")
	}, reader: notes, want: "1,a;3,c", between: []string{"1,a;3,c;4,d"}, archives: 1},
	"microbatch_replay": {before: func(w *world) {
		w.history(batched + ", replay_on_change bounded-7d")
		w.source("1 1 a", "2 2 b")
		w.edit("orders", "note,", "note || '!' AS note,")
	}, reader: notes, want: "1,a!;2,b!", between: []string{"1,a!;2,b"}, archives: 1},
	"microbatch_rebuild": {before: edited(batched), options: fullRefresh, reader: notes, want: lastThree, archives: 1},
	"snapshot_check": {
		before: edited(checked+", invalidate_hard_deletes true", "amount FROM", asRevenue), renames: oneRename,
		reader: versionsOf, want: "1,a,now,now;2,B,now,NULL;2,b,now,now;3,c,now,NULL;4,d,now,NULL",
	},
	"snapshot_timestamp": {
		before: then(edited(timed), func(w *world) { w.source("2 5 B") }),
		reader: versionsOf, want: "1,a,2024-03-01,NULL;2,B,2024-03-05,NULL;2,b,2024-03-02,2024-03-05",
	},
	"revert_renames_back": {before: then(edited(keyed, "amount FROM", "amount AS revenue, 1 AS tax FROM", "MODEL (",
		"MODEL (columns (revenue (migrate_from amount)), "), built(decide.Options{}), func(w *world) {
		w.source("5 5 e")
		w.model("orders", keyed, allOrders)
	}), reader: notes, want: allFour + ";5,e", renames: "amount,revenue;revenue,amount"},
	"late_declaration": {before: then(edited(keyed+", on_schema_change append_new_columns", "amount FROM",
		"amount + 1 AS revenue FROM"), built(decide.Options{}), func(w *world) {
		w.set("orders", "columns (revenue (migrate_from amount))")
	}), reader: "SELECT id, revenue FROM orders", want: "1,10;2,21;3,31;4,41", renames: oneRename, archives: 1},
	"displaced_rows_follow_a_move_and_a_rename": {before: then(edited(windowed), built(decide.Options{}), renameToSales,
		func(w *world) {
			w.source("4 4 D")
			w.edit("sales", "amount AS", "CAST(amount AS BIGINT) AS")
		}), reader: notes, want: "1,a;2,B;3,c;4,D", renames: oneRename, archives: 1, vacates: true},
	"restore_displaced_twins": {before: func(w *world) {
		w.source("1 1 a", "1 1 a", "1 1 a")
		w.model("orders", windowed, allOrders)
		w.build()
		w.source("1 1 a")
		w.build()
	}, command: restoreOldest, reader: notes, want: "1,a;1,a;1,a", archives: 2},
	"correction_passes_a_table": {before: func(w *world) {
		w.model("middle", "materialized table", "SELECT * FROM orders")
		w.model("copied", keyed, "SELECT * FROM middle")
		w.history(keyed + ", lookback 9d")
		w.source("1 1 A", "3 3 c")
	}, reader: "SELECT id, note FROM copied", want: "1,A;2,b;3,c"},
	"cursor_changes_in_batches": {before: func(w *world) {
		w.source("1 1 a", "7 2 b")
		w.model("orders", batched, allOrders)
		w.build()
		w.source("1 1 a", "7 2 b", "3 3 c", "9 4 d")
		w.edit("orders", "cursor day, batch_size 1d", "cursor id, batch_size 1")
	}, reader: notes, want: "1,a;3,c;7,b;9,d", between: []string{"1,a;3,c;7,b"}},
	"snapshot_gains_valid_to_current": {
		before: then(edited(timed, "MODEL (", "MODEL (valid_to_current '9999-12-31', "),
			func(w *world) { w.source("2 5 B") }),
		reader: versionsOf, want: "1,a,2024-03-01,9999-12-31;2,B,2024-03-05,9999-12-31;2,b,2024-03-02,2024-03-05",
		needs: transactions,
	},
	"seed": {before: func(w *world) {
		w.write("seeds/orders.csv", "id,note\n1,a\n")
		w.build()
		w.write("seeds/orders.csv", "id,note\n1,A\n2,b\n")
	}, reader: notes, want: "1,A;2,b"},
	"table_under_a_view": {before: func(w *world) {
		w.model("recent", "materialized view", "SELECT * FROM orders")
		w.history("materialized table, columns (id (audits [not_null]))")
		w.edit("orders", "amount FROM", asRevenue)
	}, reader: "SELECT id, note FROM recent", want: lastThree},
	"rename_in_a_table_is_carried": {before: func(w *world) {
		w.model("copied", keyed+synced, "SELECT * FROM orders")
		edited("materialized table", "amount FROM", asRevenue)(w)
	}, options: only("orders"), reader: notes, want: lastThree},
	"incremental_to_view": {
		before: edited(keyed, keyed, "materialized view"), options: allowLoss, reader: notes, want: lastThree, archives: 1,
		vacates: true,
	},
	"view_to_incremental": {
		before: edited("materialized view", "materialized view", keyed), reader: notes, want: lastThree, vacates: true,
	},
	"incremental_to_snapshot": {
		before: edited(keyed, keyed, timed), options: allowLoss, reader: notes, want: lastThree, archives: 1,
	},
	"table_displaces_a_stranger": {before: func(w *world) {
		w.source("2 2 B")
		w.sql("CREATE TABLE orders AS SELECT 1 AS id, 'a' AS note")
		w.model("orders", "materialized table", allOrders)
	}, reader: notes, want: "2,B", archives: 1},
	"adoption": {before: func(w *world) {
		w.source("1 1 a", "2 2 b")
		w.sql("CREATE TABLE orders AS " + allOrders)
		w.source("2 2 B", "3 3 c", "4 4 d")
		w.model("orders", keyed+", columns (revenue (migrate_from amount))",
			"SELECT id, day, note, amount AS revenue FROM src.orders")
	}, reader: notes, want: allFour, renames: oneRename},
	"model_migration": {
		before: then(edited(keyed), renameToSales), renames: oneRename, vacates: true,
		reader: amountsOld, want: "1,a,10;2,B,20;3,c,30;4,d,40",
	},
	"model_moves_back": {before: then(edited(keyed), renameToSales, built(decide.Options{}), func(w *world) {
		w.source("5 5 e")
		w.remove("sales")
		w.model("orders", keyed+", migrate_from sales", "SELECT id, day, note, amount AS revenue FROM src.orders")
	}), reader: notes, want: allFour + ";5,e", renames: oneRename, vacates: true},
	"renamed_file": {
		before: then(edited(keyed), func(w *world) { w.move("orders", "sales") }), reader: notes, want: allFour,
		vacates: true,
	},
	"reverted_move": {before: then(edited(keyed), func(w *world) {
		w.move("orders", "sales")
		w.build()
		w.source("5 5 e")
		w.move("sales", "orders")
	}), reader: notes, want: allFour + ";5,e", vacates: true},
	"schema_changes": {before: edited(keyed, "MODEL (", "MODEL (schema marts, "), reader: notes, want: allFour,
		vacates: true},
	"move_to_v1": {
		before: then(edited(keyed), addV2("materialized table")),
		reader: notes, want: lastThree, between: []string{allFour}, vacates: true,
	},
	"history_from": {before: then(edited(keyed), addV2(inherits)), reader: notes, want: allFour, vacates: true},
	"back_from_v1": {before: then(edited(keyed), addV2(inherits), built(decide.Options{}), func(w *world) {
		w.source("5 5 e")
		w.remove("orders_v2")
	}), reader: notes, want: allFour + ";5,e", vacates: true},
	"restore": {
		before: then(edited(keyed, "amount FROM", asRevenue), built(fullRefresh)), command: restoreOldest,
		reader: notes, want: "1,a;2,b", archives: 2,
	},
	"restore_removed_rows": {
		before: then(edited(keyed), built(lossy(window("2024-03-01", "2024-03-04")))), command: restoreOldest,
		reader: notes, want: "1,a;2,B;3,c", archives: 2,
	},
	"janitor": {before: then(edited(keyed), renameToSales, built(decide.Options{}), func(w *world) {
		w.model("gone", "materialized table", "SELECT * FROM sales")
		w.build()
		w.remove("gone")
		w.settings("dev", "retention: {old_name_views: 0d}")
	}), command: runner.janitor, reader: "SELECT id, note FROM sales", want: allFour, renames: oneRename, archives: 1},
}
