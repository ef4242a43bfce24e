package refactor

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/moult/moult/internal/base/diag"
)

const (
	staging = "\n== models/stg.sql\nselect id, amount«| as revenue», note from raw\n"
	// starMacro lists a relation's columns from the catalog.
	starMacro = `== macros/star.sql
{% macro star(of, except=[]) %}{% if execute %}
{% for c in adapter.get_columns_in_relation(of) if c.name not in except %}{{ c.quoted }}{{ ',' if not loop.last }}
{% endfor %}{% endif %}{% endmacro %}
{% macro casts(of) %}{% if execute %}{% for c in adapter.get_columns_in_relation(of) %}
cast({{ c.quoted }} as text) as {{ c.quoted }}{{ ',' if not loop.last }}{% endfor %}{% endif %}{% endmacro %}
`
	sharedMacro = "\n== macros/m.sql\n{% macro price() %}id * 2 as amount{% endmacro %}\n" +
		"== models/other.sql\nselect {{ price() }} from raw\n"
)

// Each case renames stg.amount to revenue.
var dbtRenames = map[string]dbtCase{
	"both branches, config, hooks and a new entry": staging + `== models/mid.sql
{{ config(materialized='ephemeral') }}
select * from {{ ref('stg') }} where «amount|revenue» > 0 -- amount
== models/fact.sql
` + ByteOrderMark + `{{ config(materialized='incremental', unique_key=['id', "«amount|revenue»"], tags='amount',
    post_hook=["create index i on {{ this }} («amount|revenue»)", "update raw set amount = 0"]) }}
{# amount #}
select id, «amount|revenue», 'amount' as kind from {{ ref('mid') }}
{% if is_incremental() %} where «amount|revenue» > (select max(«amount|revenue») from {{ this }})
{% else %} where «amount|revenue» > 1 {% endif %}
== «|models/fact.yml»
version: 2

models:
  - name: fact
    columns:
      - name: revenue
        config:
          meta: {moult: {migrate_from: amount}}
`,
	"entries, constraints and tests": `
== models/stg.sql
select id, amount«| as revenue», note from raw
== models/twin.sql
select id, amount from raw
== tests/positive.sql
select * from {{ ref('stg') }} s join {{ ref('twin') }} t using (id) where s.«amount|revenue» < t.amount
== macros/t.sql
{% test rising(model, column_name) %}select '{{ column_name }}' as label, previous_{{ column_name }} from (
select lag({{ column_name }}) over () as previous_{{ column_name }} from {{ model }}){% endtest %}
== models/schema.yml
models:
  - name: stg # amount
    config: {materialized: incremental, unique_key: «amount|revenue»,
      contract: {enforced: true}, on_schema_change: fail}
    constraints: [{type: check, expression: "«amount|revenue» > 0 and note <> 'amount'"}]
    data_tests:
      - unique: {arguments: {column_name: "id + «amount|revenue»"}}
    columns:
      - {name: id, data_type: int}
      - name: «amount|revenue»  # in cents«|
        config:
          meta: {moult: {migrate_from: amount}}»
        data_type: int
        description: The amount.
        data_tests:
          - rising
          - relationships: {arguments: {to: ref('twin'), field: amount}}
      - name: note
        data_type: text
        data_tests:
          - accepted_values:
              arguments: {values: [amount]}
              config:
                where: >
                  «amount|revenue» > 0 and note <> 'amount'
  - name: twin
    columns:
      - name: amount
        constraints: [{type: foreign_key, to: ref('stg'), to_columns: [«amount|revenue»]}]
        data_tests:
          - relationships: {to: ref('stg'), field: '«amount|revenue»'}
`,
	"unit tests and semantic models": staging + `== models/total.sql
select sum(«amount|revenue») as amount from {{ ref('stg') }}
== tests/fixtures/few.csv
id,«amount|revenue»,net amount
1,amount,2
== models/schema.yml
unit_tests:
  - name: a
    model: total
    given: [{input: ref('stg'), rows: [{«amount|revenue»: 1, note: amount}]}]
    expect: {rows: [{amount: 1}]}
  - name: b
    model: total
    given: [{input: ref('stg'), format: csv, fixture: few}]
    expect: {rows: [{amount: 1}]}
  - name: c
    model: stg
    given: []
    expect:
      format: csv
      rows: |
        «amount|revenue»,note
        1,amount
  - name: d
    model: total
    given: [{input: ref('stg'), format: sql, rows: "select 1 as «amount|revenue», 'amount' as note"}]
    expect: {rows: []}
semantic_models:
  - name: sales
    model: ref('stg')
    measures:
      - name: amount«|
        expr: revenue»
        agg: sum
      - {name: twice, agg: sum, expr: «amount|revenue» * 2}
`,
	"a snapshot that declares a former name": staging + `== snapshots/s.sql
{% snapshot snap %}
{{ config(unique_key='id', strategy='check', check_cols=['«amount|revenue»']) }}
select * from {{ ref('stg') }}
{% endsnapshot %}
== snapshots/s.yml
snapshots:
  - name: snap
    columns:
      - {name: «amount|revenue», meta: {owner: me, moult: {migrate_from: «cents|[amount, cents]»}}}
`,
	"names that follow the catalog": staging + starMacro + `== models/all.sql
select {{ star(ref('stg')) }} from {{ ref('stg') }}
== models/some.sql
select {{ star(ref('stg'), except=['«amount|revenue»']) }} from {{ ref('stg') }}
== models/texts.sql
select {{ casts(ref('all')) }} from {{ ref('all') }}
== models/last.sql
select «amount|revenue» as a from {{ ref('texts') }}
`,
	"a loop that reads and names": staging + `== models/sums.sql
with s as (select {% for c in ['id', '«amount|revenue»'] %}sum({{ c }}) as {{ c }}, {% endfor %}
  1 as n from {{ ref('stg') }})
select «amount|revenue» + 1 as a, {{ '«amount|revenue»' | upper }} as b from s
`,
	"a seed of expected rows": staging + starMacro + `== macros/t.sql
{% test equal(model, to) %}select {{ star(model) }} from {{ model }} except select {{ star(model) }} from {{ to }}
{% endtest %}
== seeds/wanted.csv
id,«amount|revenue»,note
1,2,amount
== dbt_project.yml
name: shop
profile: shop
seeds: {+column_types: {amount: "decimal(9, 2)"}}
== models/s.yml
models: [{name: stg, data_tests: [{equal: {arguments: {to: "ref('wanted')"}}}]}]
seeds:
  - name: wanted«|
    config:
      column_types:
        revenue: "decimal(9, 2)"»
`,
	"the latest of two versions": `
== models/stg_v1.sql
select id, «amount|revenue as amount» from {{ ref('stg', v=2) }}
== models/stg_v2.sql
select id, amount«| as revenue» from raw
== models/s.yml
models:
  - name: stg
    columns: [{name: «amount|revenue», data_tests: [unique]}]
    versions:
      - {v: 1, columns: [{include: all, exclude: [«amount|revenue»]}]}
      - {v: 2}
`,
	"a query while rendering": staging + `== models/asks.sql
{% set sql %}select max(«amount|revenue») as m from {{ ref('stg') }}{% endset %}
{% do run_query(sql) %}
select 1 as one
`,
	"a macro of one model": staging + `== macros/m.sql
{% macro total() %}sum(«amount|revenue»){% endmacro %}
== models/total.sql
select {{ total() }} as total from {{ ref('stg') }}
`,
	"a name passed to a macro in its own model": `
== models/stg.sql
select {{ adapter.quote('amount') }}«| as revenue»
from raw
`,
	"a shared macro before a star": sharedMacro + `== models/stg.sql
with final as (select {{ price() }} from raw)
select *«| rename (amount as revenue)» from final
`,
	"a shared macro in the last select": sharedMacro + `== models/stg.sql
{{ config(materialized='table') }}
«|select * rename (amount as revenue) from (
»select id, {{ price() }} from raw«|
) as renamed»
`,
	"postgres: a loop makes the name": `
== models/stg.sql
«|select id, amount as revenue from (
»select {% for c in ['id', 'amount'] %}sum({{ c }}) as {{ c }}{{ ',' if not loop.last }} {% endfor %} from raw«|
) as renamed»
`,
	"a string shares the name": `
== models/stg.sql
«|select * rename (amount as revenue) from (
»{% set kind = 'amount' %}
select count(*) filter (note = '{{ kind }}') as {{ kind }} from raw«|
) as renamed»
`,
}

func TestDbtRename(t *testing.T) {
	for name, c := range dbtRenames {
		for _, newline := range []string{"\n", "\r\n"} {
			t.Run(fmt.Sprintf("%s %q", name, newline), func(t *testing.T) {
				adapter := ""
				if strings.HasPrefix(name, "postgres") {
					adapter = "postgres"
				}
				w := c.open(t, newline, adapter)
				plan, err := w.Rename(Request{Model: "stg", Column: "amount", NewName: "revenue", FollowStars: true})
				must(t, err)
				if len(plan.Blocked) > 0 {
					t.Fatal(plan.Text())
				}
				c.check(t, w, newline, plan.Changes)
				if told := slices.ContainsFunc(plan.Notices, func(d diag.Diagnostic) bool {
					return d.Code == diag.ExpectedRowsRenamed
				}); told != strings.Contains(string(c), "== seeds/") {
					t.Errorf("the notices are %v", plan.Notices)
				}
			})
		}
	}
}

const installed = `== packages.yml
packages: [{local: kit}]
== dbt_packages/kit/dbt_project.yml
name: kit
== dbt_packages/kit/macros/m.sql
{% macro total() %}sum(amount){% endmacro %}
== dbt_packages/kit/models/theirs.sql
select 1 as amount
`

func TestDbtRenameBlockers(t *testing.T) {
	for want, c := range map[string]dbtCase{
		"shared_macro macros/m.sql:2": `== macros/m.sql
{% macro total() %}
sum(amount){% endmacro %}
== models/a.sql
select {{ total() }} as t from {{ ref('stg') }}
== models/b.sql
select {{ total() }} as t from raw`,
		"package models/a.sql:1": installed + "== models/a.sql\nselect {{ kit.total() }} as t from {{ ref('stg') }}",
		"template_text models/a.sql:2": `== models/a.sql
{% set c = 'amount' %}
select '{{ c }}' as kind, {{ c }} as v from {{ ref('stg') }}`,
		"unrendered_branch models/a.sql:2": `== models/a.sql
select id from {{ ref('stg') }}
{% if target.name == 'prod' %} where amount > 0 {% endif %}`,
		"hook models/a.sql:1": `== models/a.sql
{{ config(post_hook="update raw set amount = 1 from {{ this }}") }} select * from {{ ref('stg') }}`,
		"test_argument models/s.yml:1": `== macros/t.sql
{% test same(model, column_name) %}select {{ column_name }} from {{ model }} except select {{ column_name }} from raw
{% endtest %}
== models/s.yml
models: [{name: stg, columns: [{name: amount, data_tests: [same]}]}]`,
		"shared_declaration models/s.yml:2": `== models/twin.sql
select amount from raw
== models/s.yml
models:
  - {name: stg, columns: &columns [{name: amount}]}
  - {name: twin, columns: *columns}`,
		"shared_declaration dbt_project.yml:3": `== models/twin.sql
select amount from raw
== dbt_project.yml
name: shop
profile: shop
models: {+unique_key: amount}`,
		"unparsed models/p.py:1": "== models/p.py\ndef model(dbt, session):\n    return dbt.ref('stg')\n",
	} {
		t.Run(want, func(t *testing.T) {
			plan, err := (staging + c).open(t, "\n", "").
				Rename(Request{Model: "stg", Column: "amount", NewName: "revenue", FollowStars: true})
			must(t, err)
			if len(plan.Blocked) != 1 || plan.Refusal(false) == nil ||
				fmt.Sprintf("%s %s:%d", plan.Blocked[0].Reason, plan.Blocked[0].Path, plan.Blocked[0].Line) != want {
				t.Error(plan.Text())
			}
		})
	}
}

func TestDbtRenameRefusesAndNotes(t *testing.T) {
	w := dbtCase(staging+installed+`== models/off.sql
{{ config(enabled=false) }} select amount from {{ ref('stg') }}`).open(t, "\n", "")
	for _, c := range [][3]string{{"theirs", "revenue", string(diag.InstalledModel)},
		{"stg", "order", string(diag.BadRename)}} {
		_, err := w.Rename(Request{Model: c[0], Column: "amount", NewName: c[1]})
		if found := diag.From(err, diag.BadQuery); len(found) != 1 || string(found[0].Code) != c[2] {
			t.Errorf("%v gave %v", c, err)
		}
	}
	plan, err := w.Rename(Request{Model: "stg", Column: "amount", NewName: "revenue"})
	must(t, err)
	if len(plan.Notices) != 1 || plan.Notices[0].Code != diag.LeftUnedited || plan.Notices[0].Path != "models/off.sql" {
		t.Errorf("the notices are %v", plan.Notices)
	}
}
