package apply_test

import (
	"strings"
	"testing"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/observe"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/upkeep"
	"github.com/moult/moult/internal/load/native"
)

// wantOnlyCopies lets every archive expire, runs the janitor, and checks that what is left
// is the archives that it lists as holding these.
func (w *world) wantOnlyCopies(holds ...string) {
	w.t.Helper()
	w.settings("dev", "retention: {archives: 0d}")
	kept, o := w.undisturbed().clearAway(false)
	w.succeeded(o)
	var got, listed, left []string
	for _, chore := range kept {
		text, _, _ := strings.Cut(chore.OnlyCopy.Holds, " that ")
		got, listed = append(got, text), append(listed, chore.Relation)
	}
	for _, table := range w.relations() {
		if strings.HasPrefix(table.Relation.Name, archivePrefix) {
			left = append(left, table.Relation.String())
		}
	}
	w.equal("the only copies", strings.Join(got, "; "), strings.Join(holds, "; "))
	w.equal("the archives", strings.Join(left, " "), strings.Join(listed, " "))
}

func TestTheJanitorKeepsTheOnlyCopy(t *testing.T) {
	const keyless = "materialized incremental, cursor day"
	refreshed := func(w *world, header string, before, after []string, pairs ...string) {
		w.source(before...)
		w.model("orders", header, allOrders)
		w.build()
		w.source(after...)
		w.edit("orders", pairs...)
		w.build(decide.Options{FullRefresh: true, AllowSnapshotFullRefresh: true})
	}
	two := []string{"1 1 a", "2 2 b"}
	cases{
		"as_many_other_keys": func(w *world) {
			refreshed(w, keyed, two, []string{"2 2 b", "3 3 c"})
			w.wantOnlyCopies("1 row")
			_, o := w.undisturbed().clearAway(true)
			w.succeeded(o)
			w.wantArchives("orders", "id")
		},
		"newer_values_through_a_move_a_rename_and_a_wider_key": func(w *world) {
			refreshed(w, keyed, two, []string{"1 1 A", "2 2 B"})
			renameToSales(w)
			w.edit("sales", "SELECT id", "SELECT CAST(id AS BIGINT) AS id")
			w.build()
			w.wantOnlyCopies()
		},
		"another_model_has_the_old_name": func(w *world) {
			refreshed(w, keyed, two, two[1:])
			w.move("orders", "sales")
			w.build()
			w.source(two...)
			w.model("orders", keyed, allOrders)
			w.build(only("orders"))
			w.wantOnlyCopies("1 row")
		},
		"a_dropped_column": func(w *world) {
			refreshed(w, keyed, two, two, ", amount FROM", " FROM")
			w.wantOnlyCopies("values of amount")
		},
		"a_dropped_column_without_values": func(w *world) {
			w.source(two...)
			w.sql("UPDATE src.orders SET amount = NULL")
			w.model("orders", keyed, allOrders)
			w.build()
			w.edit("orders", ", amount FROM", " FROM")
			w.build(fullRefresh)
			w.wantOnlyCopies()
		},
		"a_column_that_is_there_and_empty": func(w *world) {
			refreshed(w, keyed, two, two, "amount FROM", "nullif(amount, 10) AS amount FROM")
			w.wantOnlyCopies("values of amount")
		},
		"a_type_that_holds_the_values": func(w *world) {
			refreshed(w, keyless, two, two, "amount FROM", "CAST(amount AS TEXT) AS amount FROM")
			w.wantOnlyCopies()
		},
		"a_type_that_does_not": func(w *world) {
			refreshed(w, keyed, two, two, "note,", "id AS note,")
			w.wantOnlyCopies("values of note")
		},
		"twin_rows": func(w *world) {
			refreshed(w, keyless, []string{"1 1 a", "1 1 a", "2 2 b"}, []string{"1 1 a", "2 2 b", "2 2 b"})
			w.wantOnlyCopies("1 row")
		},
		"a_replace_key_names_no_row": func(w *world) {
			refreshed(w, keyless+", replace_key note", two, []string{"3 1 a", "2 2 b"})
			w.wantOnlyCopies("1 row")
		},
		"a_narrower_key": func(w *world) {
			refreshed(w, keyless+", unique_key [id, day]", []string{"1 1 a", "1 2 b"}, []string{"1 2 b"}, "[id, day]", "id")
			w.wantOnlyCopies("1 row")
		},
		"a_snapshots_version": func(w *world) {
			refreshed(w, timed, two, []string{"1 1 a", "2 3 B"})
			w.wantOnlyCopies("1 row")
		},
		"a_snapshot_with_all_versions": func(w *world) {
			refreshed(w, timed, two, two)
			w.wantOnlyCopies()
		},
		"rows_that_a_window_removed": func(w *world) {
			w.source("1 1 a", "2 2 b", "3 2 c")
			w.model("orders", keyless, allOrders)
			w.build()
			w.source(two...)
			w.build()
			w.wantOnlyCopies("1 row")
			w.source("2 2 b", "3 2 c")
			w.build()
			w.wantOnlyCopies()
			w.source(two...)
			w.build()
			w.wantOnlyCopies("1 row")
		},
		"displaced_rows_through_a_move_and_a_rename": func(w *world) {
			w.source("1 1 a", "2 2 b", "3 2 c")
			w.model("orders", keyless, allOrders)
			w.build()
			w.source(two...)
			w.build()
			renameToSales(w)
			w.build()
			w.wantOnlyCopies("1 row")
			w.source("2 2 b", "3 2 c")
			w.build()
			w.wantOnlyCopies()
		},
		"the_time_of_loading_is_no_difference": func(w *world) {
			w.source(two...)
			w.model("orders", keyless, "SELECT id, day, now() AS loaded FROM src.orders")
			w.build()
			w.build(fullRefresh)
			w.wantOnlyCopies()
		},
		"a_removed_model": func(w *world) {
			refreshed(w, keyed, two, two)
			w.remove("orders")
			w.settings("dev", "retention: {archives: 0d}")
			w.janitor()
			const gone = "2 rows of orders, which has no table now"
			w.wantOnlyCopies(gone, gone)
		},
		"the_table_changes_after_the_list_is_made": func(w *world) {
			refreshed(w, keyed, two, two)
			w.settings("dev", "retention: {archives: 0d}")
			o := w.undisturbed().observed(func(seen *observe.Warehouse, p *native.Project) error {
				chores, _, err := upkeep.ReviewChores(w.ctx, w.warehouse, plan.Chores(seen, p.Project), false)
				w.must(err)
				w.sql("DELETE FROM orders WHERE id = 1")
				_, err = upkeep.DoChores(w.ctx, w.warehouse, chores)
				return err
			})
			w.mentions(o, string(diag.OnlyCopy))
			w.wantArchives("orders", "id", "1;2")
		},
	}.run(t, []engine{duck, pg, noDDL})
}

func TestTheJanitorKeepsAStructsLostField(t *testing.T) {
	cases{"displaced": func(w *world) {
		w.source("1 1 a")
		w.model("orders", keyed, "SELECT id, day, {'note': note, 'amount': amount} AS detail FROM src.orders")
		w.build()
		w.edit("orders", ", 'amount': amount", "")
		w.build()
		w.wantOnlyCopies("1 row")
	}}.run(t, []engine{duck})
}
