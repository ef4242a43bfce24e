package apply_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
)

func hooked(kind, config, query string) string {
	return fmt.Sprintf("{{ config(materialized='%s', %s) }}\n%s", kind, config, query)
}

func TestHooksBeforeAModel(t *testing.T) {
	cases{
		"on-run-start makes and replaces a source": func(w *world) {
			w.templated("orders", merged+"select * from {{ source('src', 'orders') }}",
				"seen", table+"select '{{ names(source('src', 'orders')) }}' as names")
			w.sql("DROP SCHEMA src CASCADE")
			start := func(columns string) {
				w.project("on-run-start: [create schema if not exists src, drop table if exists src.orders, " +
					"'create table src.orders as select " + columns + "']")
			}
			start("1 as id")
			w.wantLate(w.quiet(), "orders seen")
			start("2 as id, 5 as n")
			w.quiet()
			w.want("SELECT id, n, names FROM orders, seen", "1,NULL,id+n;2,5,id+n")
		},
		"on-run-start loads a source through a function": func(w *world) {
			if w.name != pg.name {
				w.t.Skip("DuckDB has no function that writes rows")
			}
			w.templated("counted", "select {{ ask('select count(*) from src.log') }} as n")
			w.sql("CREATE FUNCTION src.fill() RETURNS void LANGUAGE sql AS $$INSERT INTO src.log VALUES ('x')$$")
			w.project("on-run-start: select src.fill()")
			w.quiet()
			w.want("SELECT n FROM counted", "1")
		},
		"on-run-start replaces a function": func(w *world) {
			w.templated("orders", merged+"select id, src.fee(amount) as fee from src.orders")
			start := func(typ, body string) {
				w.project(fmt.Sprintf(w.either("on-run-start: create or replace macro src.fee(n) as cast(%[2]s as %[1]s)",
					"on-run-start: drop function if exists src.fee; "+
						"create function src.fee(n int) returns %s language sql as $$select %s$$"), typ, body))
			}
			start("int", "n")
			w.quiet()
			w.source("3 3 c")
			start("bigint", "n * 10000000000")
			w.quiet()
			w.want("SELECT id, fee FROM orders", "1,10;2,20;3,300000000000")
		},
		"a pre-hook and a header make what the query reads": func(w *world) {
			twice := w.either("create temp macro twice(n) as 2 * n;",
				"create function pg_temp.twice(n int) returns int language sql as $$select 2 * n$$;")
			const delta = " {% if is_incremental() %} where id > {{ ask('select max(id) from ' ~ this) }} {% endif %}"
			w.templated(
				"inside", hooked("incremental", "pre_hook=['create temp table t as select * from src.orders', "+
					`"insert into src.log values ('{{ is_incremental() }}')"]`, "select id from t"+delta),
				"outside", hooked("table", "pre_hook=before_begin('create temp table t as select 7 as id')", "select id from t"),
				"headed", hooked("incremental", "sql_header='"+twice+"'",
					"select id, "+w.either("", "pg_temp.")+"twice(id) as n from src.orders"+delta))
			w.quiet()
			w.source("3 3 c")
			w.quiet()
			w.want("SELECT i.id, n, o.id FROM inside AS i JOIN headed USING (id), outside AS o", "1,2,7;2,4,7;3,6,7")
			w.want("SELECT what FROM src.log", "False;True")
			w.edit("inside", "select id", "select nothing")
			failed := w.fails(diag.QueryRejected)
			if last := failed.found[len(failed.found)-1]; !strings.Contains(last.Message+last.Rows, "nothing") {
				w.t.Fatal(last)
			}
			if w.can().TransactionalDDL {
				w.want("SELECT count(*) FROM src.log", "2")
			}
		},
		"a pre-hook changes an input": func(w *world) {
			w.templated("orders", hooked("incremental", "pre_hook='alter table src.log add column if not exists n int'",
				"select * from src.log"))
			w.quiet(only())
			w.sql("ALTER TABLE src.log DROP COLUMN n", "INSERT INTO src.log VALUES ('x')")
			w.quiet()
			w.want("SELECT what, n FROM orders", "x,NULL")
		},
		"a pre-hook drops or widens its own table": func(w *world) {
			w.templated("dropped", hooked("table", "pre_hook='drop table if exists {{ this }}'", "select id from src.orders"),
				"orders", hooked("incremental", "pre_hook='{% if is_incremental() %}"+
					"alter table {{ this }} add column if not exists amount int{% endif %}'", "select id from src.orders"))
			w.quiet()
			w.source("3 3 c")
			w.edit("orders", "select id", "select id, amount")
			w.build()
			w.want("SELECT id FROM dropped", "3")
			w.want("SELECT id, amount FROM orders", "1,NULL;2,NULL;3,30")
		},
	}.run(t, []engine{duck, pg, noDDL})
}

func TestHooksAfterAModel(t *testing.T) {
	cases{
		"a post-hook alters its table": func(w *world) {
			const adds = "post_hook=['alter table {{ this }} add column if not exists n int', 'update {{ this }} set n = id']"
			w.templated("whole", hooked("table", adds, "select id from src.orders"),
				"orders", hooked("incremental", "unique_key='id', "+adds, "select id, amount from src.orders"),
				"child", "select o.*, w.n as m from {{ ref('orders') }} as o left join {{ ref('whole') }} as w using (id)")
			w.wantLate(w.quiet(), "child")
			w.source("3 3 c")
			w.build()
			w.want("SELECT id, n, m FROM child", "1,1,NULL;2,2,NULL;3,3,3")
			w.edit("orders", "id, amount", "id, amount as revenue")
			w.build()
			w.edit("orders", "as revenue", "as revenue, day")
			w.build()
			w.want("SELECT id, revenue, n, day FROM child", "1,10,1,NULL;2,20,2,NULL;3,30,3,2024-03-03")
		},
		"a post-hook commits and vacuums": func(w *world) {
			w.templated("orders", hooked("incremental", `post_hook=["insert into src.log values ('a')", "commit", "`+
				w.either("checkpoint", "vacuum {{ this }}")+`", "insert into src.log values ('b'); commit"]`,
				"select id from src.orders"))
			w.quiet()
			w.quiet()
			w.want("SELECT count(*) FROM orders", "4")
			w.want("SELECT what FROM src.log", "a;a;b;b")
		},
		"a hook that fails leaves nothing of its own": func(w *world) {
			const failing = `"insert into src.log values ('a'); select * from nowhere"`
			w.templated("inside", hooked("incremental", "post_hook="+failing, "select id from src.orders"),
				"outside", hooked("incremental", "post_hook=after_commit("+failing+")", "select id from src.orders"))
			w.fails(diag.HookFailed)
			w.want("SELECT what FROM src.log", "")
			w.want("SELECT table_name FROM information_schema.tables WHERE table_name LIKE '%side'", "outside")
		},
		"on-run-end runs after --fail-fast": func(w *world) {
			w.templated("a", table+"select cast(note as int) as n from src.orders", "b", table+"select 1 as n")
			w.project(`on-run-end: "{% for r in results %}` +
				`insert into src.log values ('{{ r.node.name }} {{ r.status }}');{% endfor %}"`)
			r := w.undisturbed()
			r.failFast = true
			r.build(decide.Options{})
			w.want("SELECT what FROM src.log", "a error;b skipped")
		},
	}.run(t, realEngines)
}
