package apply_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/model"
)

// mentions checks that the diagnostics have each text, in a message or a hint.
func (w *world) mentions(o outcome, texts ...string) {
	w.t.Helper()
	for _, text := range texts {
		if !strings.Contains(o.found.Error(), text) {
			w.t.Fatalf("%q is not in:\n%v", text, o.found)
		}
	}
}

// buildsQuietly runs a build that has to succeed with no more than notices.
func (w *world) buildsQuietly(options ...decide.Options) outcome {
	w.t.Helper()
	o := w.build(options...)
	for _, d := range o.found {
		if d.Severity != diag.Notice {
			w.t.Fatalf("the build says %v", d)
		}
	}
	return o
}

// wantTables checks which tables there are, besides views and moult's own.
func (w *world) wantTables(names string) {
	w.t.Helper()
	var tables []string
	for _, table := range w.relations() {
		if !table.View && !strings.HasPrefix(table.Relation.Name, model.ReservedPrefix) {
			tables = append(tables, strings.TrimPrefix(table.Relation.String(), homeSchema+"."))
		}
	}
	w.equal("the tables", strings.Join(tables, ","), names)
}

// asFormat1 takes out of every record what format 1 did not have.
func (w *world) asFormat1(schemas ...string) {
	for _, in := range append(schemas, homeSchema) {
		for _, pattern := range []string{
			`,"folder":"\w+"`, `,"schema":"\w+"(,"schema_prefix":"\w+")?(\},"model")`, `,"key":\[[^]]*\]`, `,"cursor":"\w+"`,
			`,"strategy":"\w+"`,
		} {
			kept := ""
			if strings.Contains(pattern, "model") {
				kept = `\2`
			}
			w.sql("UPDATE " + in + "._moult_relations SET format = 1, record = regexp_replace(record, '" + pattern + "', '" +
				kept + "', 'g')")
		}
	}
}

// copyTo goes on in a copy of the project's folder, of some name.
func (w *world) copyTo(name string) {
	root := filepath.Join(w.t.TempDir(), name)
	w.tell("copy the folder to %s", root)
	w.must(os.CopyFS(root, os.DirFS(w.root)))
	w.root = root
}

const salesNotes = "SELECT id, note FROM sales"

func TestRenamedFiles(t *testing.T) {
	cases{
		"with_parents_and_a_reader_that_would_replay": func(w *world) {
			w.model("staged", "materialized view", allOrders)
			w.model("copied", keyed+", replay_on_change full", "SELECT orders.* FROM orders")
			w.source("1 1 a", "2 2 b")
			w.model("orders", keyed, "SELECT staged.id, day, note FROM staged")
			w.build()
			w.source("2 2 B", "3 3 c", "4 4 d")
			w.move("staged", "cleaned")
			w.move("orders", "sales")
			w.edit("sales", "staged", "cleaned", "staged", "cleaned")
			w.edit("copied", "orders", "sales", "orders", "sales")
			w.buildsQuietly()
			w.want(salesNotes, allFour)
			w.want("SELECT id, note FROM copied", allFour)
			w.wantTables("copied,sales")
		},
		"a_snapshot_into_another_schema_and_back": func(w *world) {
			w.history(timed)
			w.move("orders", "sales")
			w.set("sales", "schema marts")
			w.buildsQuietly()
			w.wantTables("marts.sales")
			w.remove("sales")
			w.model("orders", timed, allOrders)
			w.buildsQuietly()
			w.want(notes, "1,a;2,b;3,c;4,d")
			w.wantTables("orders")
		},
		"not_selected_and_passed_by_the_janitor": func(w *world) {
			w.model("total", "materialized table", "SELECT count(*) AS n FROM orders")
			w.history(keyed)
			w.move("orders", "sales")
			w.edit("total", "orders", "sales")
			w.janitor()
			w.buildsQuietly(only("total"))
			w.want("SELECT n FROM total", "2")
			w.buildsQuietly()
			w.want(salesNotes, allFour)
		},
		"with_another_key": func(w *world) {
			w.history(keyed)
			w.move("orders", "sales")
			w.edit("sales", "unique_key id", "unique_key [id, day]")
			w.mentions(w.fails(diag.MaybeRenamedModel), "2 rows", "`migrate_from orders`", "`migrate_from []`")
			w.janitor()
			w.wantTables("orders")
			w.set("sales", "migrate_from []")
			w.buildsQuietly()
			w.want(salesNotes, lastThree)
			w.want(notes, "1,a;2,b")
		},
		"with_most_columns_renamed": func(w *world) {
			w.history(keyed)
			w.move("orders", "sales")
			w.edit("sales", "day, note, amount", "day AS placed, note AS remark, amount AS revenue", "cursor day",
				"cursor placed")
			w.fails(diag.MaybeRenamedModel)
			w.set("sales", "migrate_from orders")
			w.build()
			w.want("SELECT id, remark FROM sales", allFour)
		},
		"behind_a_new_staging_view": func(w *world) {
			w.history(keyed)
			w.remove("orders")
			w.model("staged", "materialized view, migrate_from []", allOrders)
			w.model("sales", keyed, "SELECT * FROM staged")
			w.mentions(w.fails(diag.MaybeRenamedModel), "sales is new")
		},
		"two_tables_for_one_file": func(w *world) {
			w.model("twin", keyed, allOrders)
			w.history(keyed)
			w.move("orders", "sales")
			w.remove("twin")
			w.mentions(w.fails(diag.MaybeRenamedModel), "`migrate_from orders`", "`migrate_from twin`")
		},
		"two_files_for_one_table": func(w *world) {
			w.history(keyed)
			w.move("orders", "sales")
			w.model("twin", keyed, allOrders)
			w.mentions(w.fails(diag.MaybeRenamedModel), "sales is new", "twin is new")
			w.set("twin", "migrate_from []")
			w.buildsQuietly()
			w.want(salesNotes, allFour)
			w.want("SELECT id, note FROM twin", lastThree)
		},
		"other_columns_of_the_same_source": func(w *world) {
			w.history(keyed)
			w.remove("orders")
			w.model("daily", "materialized incremental, cursor day",
				"SELECT day, sum(amount) AS total FROM src.orders GROUP BY day")
			w.buildsQuietly()
			w.wantTables("daily,orders")
		},
		"a_copy_of_a_disabled_model": func(w *world) {
			w.history(keyed)
			w.set("orders", "enabled false")
			w.model("sales", keyed, allOrders)
			w.buildsQuietly()
			w.wantTables("orders,sales")
		},
		"a_leftover_declaration_comes_along": func(w *world) {
			w.history(keyed + ", migrate_from []")
			w.warns(diag.MigrationDone)
			w.move("orders", "sales")
			w.buildsQuietly()
			w.want(salesNotes, allFour)
			w.edit("sales", "[]", "orders")
			w.build()
			w.move("sales", "orders")
			w.edit("orders", "migrate_from orders", "migrate_from []")
			w.buildsQuietly()
			w.want(notes, allFour)
		},
		"a_copy_that_is_declared_new": func(w *world) {
			w.history(keyed)
			w.move("orders", "sales")
			w.set("sales", "migrate_from []")
			w.buildsQuietly()
			w.wantTables("orders,sales")
		},
		"a_file_returns_after_the_janitor": func(w *world) {
			w.history(keyed)
			w.remove("orders")
			w.janitor()
			w.model("orders", keyed, allOrders)
			w.mentions(w.fails(diag.MaybeRenamedModel), "moult restore orders", "2 rows")
			w.set("orders", "migrate_from []")
			w.warns(diag.StartsEmpty)
			w.want(notes, lastThree)
			w.model("sales", keyed, allOrders)
			w.buildsQuietly()
		},
		"its_declared_origin_was_archived": func(w *world) {
			w.history(keyed)
			w.remove("orders")
			w.janitor()
			w.sql("CREATE TABLE src.moved AS " + allOrders)
			w.model("sales", keyed+", migrate_from orders", "SELECT * FROM src.moved")
			w.mentions(w.fails(diag.MaybeRenamedModel), "moult restore orders")
			w.restore("orders")
			w.build()
			w.want(salesNotes, allFour)
		},
		"a_swap": func(w *world) {
			w.model("sales", keyed, allOrders+" WHERE id > 1")
			w.history(keyed)
			w.move("orders", "free")
			w.move("sales", "orders")
			w.move("free", "sales")
			w.fails(diag.ExchangedNames)
			w.set("orders", "migrate_from []")
			w.set("sales", "migrate_from []")
			w.build()
		},
		"its_old_name_is_taken_at_once": func(w *world) {
			w.history(keyed)
			w.sql("CREATE TABLE src.returns AS " + allOrders)
			w.move("orders", "sales")
			w.model("orders", keyed, "SELECT * FROM src.returns")
			w.fails(diag.ExchangedNames)
		},
		"built_in_format_1": func(w *world) {
			w.settings("dev", "name: shop")
			w.history(keyed)
			w.asFormat1()
			w.move("orders", "sales")
			w.fails(diag.MaybeRenamedModel)
			w.set("sales", "migrate_from orders")
			w.buildsQuietly()
			w.want(salesNotes, allFour)
		},
	}.run(t, realEngines)
}

func TestRevertedMoves(t *testing.T) {
	moveAndBuild := func(w *world) {
		w.history(keyed)
		w.move("orders", "sales")
		w.set("sales", "migrate_from orders")
		w.edit("sales", "amount FROM", "amount, 5 AS tax FROM")
		w.build()
		w.source("5 5 e")
	}
	revert := func(w *world) {
		w.remove("sales")
		w.model("orders", keyed, allOrders)
	}
	cases{
		"there_and_back_twice": func(w *world) {
			moveAndBuild(w)
			revert(w)
			w.buildsQuietly()
			w.remove("orders")
			w.model("sales", keyed+", migrate_from orders", "SELECT id, day, note, amount, 5 AS tax FROM src.orders")
			w.buildsQuietly()
			w.wantTables("sales")
			revert(w)
			w.buildsQuietly()
			w.want(notes, allFour+";5,e")
			w.wantTables("orders")
		},
		"after_the_old_name_has_expired": func(w *world) {
			moveAndBuild(w)
			w.settings("dev", "retention: {old_name_views: 0d}")
			w.janitor()
			revert(w)
			w.janitor()
			w.buildsQuietly()
			w.want(notes, allFour+";5,e")
		},
		"after_the_table_was_archived": func(w *world) {
			moveAndBuild(w)
			w.remove("sales")
			w.janitor()
			w.model("orders", keyed, allOrders)
			w.mentions(w.fails(diag.MaybeRenamedModel), "moult restore sales --target dev --from", "4 rows")
			w.restore("sales")
			w.build()
			w.want(notes, allFour+";5,e")
		},
		"an_unlike_model_takes_the_old_name": func(w *world) {
			moveAndBuild(w)
			w.remove("sales")
			w.model("orders", "materialized table", "SELECT 1 AS n")
			w.mentions(w.fails(diag.MaybeRenamedModel), "had this name before")
		},
		"after_the_old_name_was_used_again": func(w *world) {
			moveAndBuild(w)
			w.edit("sales", "migrate_from orders, ", "", ", 5 AS tax", "")
			w.model("orders", keyed, allOrders+" WHERE id > 4")
			w.build()
			revert(w)
			w.mentions(w.fails(diag.ExchangedNames), `RENAME TO "orders_old"`)
			w.sql("ALTER TABLE orders RENAME TO orders_old")
			w.build()
			w.want(notes, allFour+";5,e")
		},
	}.run(t, realEngines)
}

func TestOwners(t *testing.T) {
	withPrefix := func(w *world, home, prefix string) {
		w.write("moult.yaml", "name: shop\ntargets:\n  dev: {adapter: "+w.adapter.Name+", schema: "+home+", schema_prefix: '"+
			prefix+"'}\n")
	}
	cases{
		"a_renamed_folder": func(w *world) {
			w.history(keyed)
			w.copyTo("store")
			w.mentions(w.fails(diag.ForeignRelation), "`name: shop`")
			w.settings("dev", "name: shop")
			w.move("orders", "sales")
			w.buildsQuietly()
			w.want(salesNotes, allFour)
		},
		"adopting_does_not_leave_a_renamed_model_behind": func(w *world) {
			w.model("one", "materialized table", "SELECT 1 AS n")
			w.history(keyed)
			w.copyTo("store")
			w.move("orders", "sales")
			w.fails(diag.MaybeRenamedModel, decide.Options{Adopt: true})
		},
		"a_project_gets_a_name": func(w *world) {
			w.model("recent", "materialized view", "SELECT * FROM orders")
			w.history(keyed)
			w.settings("dev", "name: store")
			w.buildsQuietly()
			w.asFormat1()
			w.buildsQuietly()
			w.remove("recent")
			w.janitor()
			w.want("SELECT count(*) FROM information_schema.tables WHERE table_name = 'recent'", "0")
		},
		"a_clone_builds_but_takes_nothing_for_gone": func(w *world) {
			w.history(keyed)
			w.copyTo("shop")
			w.remove("orders")
			w.janitor()
			w.model("sales", keyed, allOrders)
			w.fails(diag.MaybeRenamedModel)
			w.move("sales", "orders")
			w.buildsQuietly()
			w.remove("orders")
			w.janitor()
			w.wantArchives("orders", "id, note", allFour)
		},
		"format_1_has_no_folder": func(w *world) {
			w.model("old", "materialized table", "SELECT 1 AS n")
			w.history(keyed)
			w.source("1 1 a", "2 2 b")
			w.build(fullRefresh)
			w.asFormat1()
			w.remove("old")
			w.settings("dev", "retention: {archives: 0d}")
			w.buildsQuietly()
			w.janitor()
			w.wantTables("old,orders")
			w.wantArchives("orders", "id")
			w.settings("dev", "name: shop")
			w.janitor()
			w.wantTables("orders")
		},
		"another_schema_shares_a_models_schema": func(w *world) {
			withPrefix(w, homeSchema, "")
			w.history(keyed + ", schema marts")
			withPrefix(w, "src", "")
			w.mentions(w.fails(diag.ForeignRelation), "its own `schema_prefix`")
			w.remove("orders")
			w.janitor()
			w.wantTables("marts.orders")
		},
		"another_prefix_in_format_1": func(w *world) {
			withPrefix(w, homeSchema, "m")
			w.history(keyed + ", schema arts")
			w.asFormat1(otherSchema)
			withPrefix(w, homeSchema, "x")
			w.janitor()
			w.equal("the moves", w.plan().model("orders").MoveSummary(), "orders: ")
			withPrefix(w, homeSchema, "")
			w.janitor()
			w.mentions(w.fails(diag.MaybeRenamedModel), "migrate_from marts.orders")
			withPrefix(w, homeSchema, "m")
			w.buildsQuietly()
			w.want("SELECT id, note FROM marts.orders", allFour)
		},
	}.run(t, []engine{duck})
}
