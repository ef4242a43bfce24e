package apply_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/moult/moult/internal/base/diag"
)

const (
	table  = "{{ config(materialized='table') }}\n"
	merged = "{{ config(materialized='incremental', unique_key='id') }}\n"
	macros = `
-- macros/ask.sql --
{% macro ask(sql) %}{{ return(run_query(sql)[0][0] if execute else 0) }}{% endmacro %}
{% macro values_of(sql) %}{{ return(run_query(sql).columns[0].values() if execute else []) }}{% endmacro %}
{% macro names(r) %}{{ adapter.get_columns_in_relation(r) | map(attribute='name') | join('+') }}{% endmacro %}
{% macro has(name, schema=target.schema) -%}
{{ adapter.get_relation(target.database, schema, name) is not none }}
{%- endmacro %}
`
)

// templated makes a dbt project of models, given as names and texts in turn, over the source rows 1 and 2.
func (w *world) templated(models ...string) {
	w.t.Helper()
	w.dbt(macros)
	w.source("1 1 a", "2 2 b")
	w.sql("CREATE TABLE src.log (what TEXT)")
	for pair := range slices.Chunk(models, 2) {
		w.write(modelPath(pair[0]), pair[1])
	}
}

func TestQueriesWhileRendering(t *testing.T) {
	cases{
		"on a parent and on a source": func(w *world) {
			w.templated("orders", table+allOrders,
				"counted", "select {{ ask('select count(*) from ' ~ ref('orders')) }} as n",
				"child", "select n + 1 as n from {{ ref('counted') }}",
				"early", "select {{ ask('select max(id) from ' ~ source('src', 'orders')) }} as n")
			w.wantLate(w.quiet(), "counted child")
			w.source("3 3 c", "4 4 d", "5 5 e")
			w.quiet()
			w.want("SELECT child.n, early.n FROM child, early", "4,5")
			w.wantLate(w.quiet(only("counted+")), "")
		},
		"on this, in the build that renames the column": func(w *world) {
			w.templated("orders", merged+`select id, day from src.orders {% if is_incremental() %}
				where day > '{{ ask('select max(day) from ' ~ this) }}' and '{{ names(this) }}' = 'id+day' {% endif %}`)
			w.quiet()
			w.source("1 3 a", "9 1 z")
			w.edit("orders", "id, day", "id, day as placed", "max(day)", "max(placed)", "id+day", "id+placed")
			w.wantLate(w.quiet(), "")
			w.want("SELECT id, placed FROM orders", "1,2024-03-03;2,2024-03-02")
		},
		"on this, in a late model that renames": func(w *world) {
			w.templated("up", table+allOrders, "orders", merged+`select id, day from {{ ref('up') }}
				where id <= {{ ask('select max(id) from ' ~ ref('up')) }}
				{% if is_incremental() %} and day > '{{ ask('select max(o.day) from ' ~ this ~ ' o') }}' {% endif %}`)
			w.quiet()
			w.source("1 3 a", "9 1 z")
			w.edit("orders", "id, day", "id, day as placed", "o.day", "o.placed")
			w.wantLate(w.warns(diag.PlannedLate), "orders")
			w.want("SELECT id, placed FROM orders", "1,2024-03-03;2,2024-03-02")
		},
		"on the catalog, which has none of moult's tables": func(w *world) {
			const where = " where table_schema = 'shop'"
			w.templated("orders", merged+"select id from src.orders", "seen", table+`-- {{ ref('orders') }}
				select {{ ask("select count(*) from information_schema.tables`+where+` and table_name <> 'seen'") }} as n,
				'{{ values_of("select c.column_name from information_schema.columns c`+where+
				` and table_name <> 'seen'") | join }}' as names,
				{{ ask("select count(*) from `+w.either("duckdb_tables() where table_name", "pg_class where relname")+
				` like '%moult%'") }} as own`)
			w.wantLate(w.quiet(), "seen")
			w.source("3 3 c")
			w.build(fullRefresh)
			w.wantArchives("orders", "id", "1;2")
			w.want("SELECT * FROM seen", "1,id,0")
		},
		"catalog calls": func(w *world) {
			w.templated("orders", table+"select id, note from src.orders", "seen", table+`select
				'{{ names(ref('orders')) }}' as parent, '{{ names(source('src', 'orders')) }}' as src,
				'{{ names(this) }}' as own, '{{ names(api.Relation.create(target.database, 'src', 'log')) }}' as other,
				'{{ has('orders') }} {{ has('seen') }} {{ has('log', 'src') }} {{ has('none', 'nowhere') }}' as found`)
			w.quiet()
			w.want("SELECT * FROM seen", "id+note,id+day+note+amount,,what,True False True False")
			w.edit("orders", "note", "amount")
			w.edit("seen", "{{ has('none', 'nowhere') }}", "False")
			w.wantLate(w.quiet(), "")
			w.want("SELECT parent, own, found FROM seen", "id+amount,parent+src+own+other+found,True True True False")
		},
		"a hand-made is_incremental": func(w *world) {
			w.templated("orders", `{{ config(materialized='incremental') }} select id, amount from src.orders
				{% if has('orders') == 'True' and not flags.FULL_REFRESH %}
				where id > {{ ask('select max(id) from ' ~ this) }} {% endif %}`)
			w.quiet()
			w.source("2 2 b", "3 3 c")
			w.edit("orders", "id, amount", "id, amount as revenue")
			w.quiet()
			w.want("SELECT id, revenue FROM orders", "1,10;2,20;3,30")
			w.build(fullRefresh)
			w.want("SELECT id FROM orders", "2;3")
		},
		"a full query that binds no more": func(w *world) {
			w.templated("orders", merged+"select id from src.{{ 'orders' if is_incremental() else 'past' }}")
			w.sql("CREATE TABLE src.past AS SELECT 7 AS id")
			w.quiet()
			w.sql("DROP TABLE src.past")
			w.quiet()
			w.want("SELECT id FROM orders", "1;2;7")
			w.fails(diag.QueryRejected, fullRefresh)
			w.want("SELECT id FROM orders", "1;2;7")
		},
		"a query that calls a function which writes": func(w *world) {
			w.templated("orders", merged+`select {{ ask("select nextval('src.counter')") if is_incremental() else 0 }} as id`)
			w.sql("CREATE SEQUENCE src.counter")
			w.quiet()
			w.wantLate(w.plan(), "orders")
			w.quiet()
			w.want("SELECT id FROM orders", "0;1")
		},
		"a late likely rename fails its branch": func(w *world) {
			w.templated("up", table+allOrders, "other", table+"select max(id) as n from {{ ref('up') }}",
				"orders", merged+"select id, amount from {{ ref('up') }} where id <= {{ ask('select max(id) from ' ~ "+
					"ref('up')) }}",
				"child", table+"select count(*) as n from {{ ref('orders') }}")
			w.quiet()
			w.source("3 3 c")
			w.edit("orders", "id, amount", "id, abs(amount) as revenue")
			w.fails(diag.LikelyRename)
			w.want("SELECT id, amount FROM orders", "1,10;2,20")
			w.want("SELECT child.n, other.n FROM child, other", "2,3")
		},
		"a pivot's columns are no renames": func(w *world) {
			w.templated("orders", merged+`select id {% for note in values_of('select distinct note from src.orders') %}
				, count(case when note = '{{ note }}' then 1 end) as n_{{ note | upper }} {% endfor %}
				from src.orders group by 1`)
			w.source("1 1 a")
			w.quiet()
			w.source("2 2 b")
			w.build()
			w.want("SELECT id, n_a, n_b FROM orders", "1,1,NULL;2,NULL,1")
		},
		"PIVOT over a parent": func(w *world) {
			if w.name == pg.name {
				w.t.Skip("PostgreSQL has no PIVOT")
			}
			w.templated("up", table+"select id, note from src.orders",
				"orders", merged+"pivot {{ ref('up') }} on note using count(*) group by id",
				"child", "select * from {{ ref('orders') }}",
				"asked", "select {{ ask('select max(b) from (pivot src.orders on note using sum(id))') }} as n")
			w.source("1 1 a", "2 2 b")
			w.wantLate(w.quiet(), "orders child")
			w.source("2 2 b", "3 3 c")
			w.build()
			w.want("SELECT n FROM asked", "2")
			w.want("SELECT id, a, c FROM child", "1,1,NULL;2,0,0;3,NULL,1")
		},
		"a late view under a table that changes": func(w *world) {
			w.templated("up", table+"select id, amount from src.orders",
				"top", "select *, {{ ask('select count(*) from ' ~ ref('up')) }} as n from {{ ref('up') }}",
				"above", "select * from {{ ref('top') }}")
			w.quiet()
			w.edit("up", "id, amount", "cast(id as text) as id, note")
			w.wantLate(w.build(), "top above")
			w.want("SELECT id, note, n FROM above", "1,a,2;2,b,2")
		},
		"results and the clock are no change": func(w *world) {
			w.templated("orders", merged+`{% set notes = values_of('select note from src.orders') %}
				-- {{ notes | join }} at {{ run_started_at }}
				select id, amount, {{ 2 - ask('select max(id) from src.orders') }} as rest from src.orders
				where upper(note) in ('{{ notes | map('upper') | join("', '") }}')`,
				"other", "select 1 as n", "stamped", table+"select '{{ run_started_at }} {{ invocation_id }}' as at")
			w.source("1 1 rowmark")
			w.quiet()
			w.source("3 3 c", "4 4 d")
			w.edit("other", "1", "2")
			w.equal("modified", fmt.Sprint(len(w.build(only("state:modified")).plan.Models)), "1")
			w.edit("orders", "id, amount", "id, amount as revenue")
			w.quiet()
			w.want("SELECT id, revenue, rest FROM orders", "1,10,1;3,30,-2;4,40,-2")
			w.want("SELECT count(*) FROM _moult_relations WHERE lower(record) LIKE '%rowmark%'", "0")
		},
	}.run(t, realEngines)
}
