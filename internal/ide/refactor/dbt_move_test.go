package refactor

import (
	"testing"

	"github.com/moult/moult/internal/base/diag"
)

func TestDbtMove(t *testing.T) {
	for _, c := range []struct {
		name, target string
		files        dbtCase
	}{
		{"references, entries and configs", "sales", `
== models/«orders|sales».sql
select id from raw
== macros/m.sql
{% macro count_of(name) %}select count(*) as n from {{ ref(name) }}{% endmacro %}
== models/n.sql
{{ count_of('«orders|sales»') }}
== models/a.sql
{# ref('orders') #}
select «orders|sales».id, 'orders' as label from {{ ref( "«orders|sales»" ) }}
{% if false %} join {{ ref('shop', '«orders|sales»') }} {% endif %}
== dbt_project.yml
name: shop
profile: shop
models: {shop: {«orders|sales»: {+materialized: table}}}
== models/s.yml
models:
  - name: '«orders|sales»'
    config:
      tags: orders«|
      meta: {moult: {migrate_from: orders}}»
  - {name: a, columns: [{name: id, data_tests: [{relationships: {to: 'ref(''«orders|sales»'')', field: id}}]}]}
exposures: [{name: e, type: dashboard, owner: {name: me}, depends_on: ["ref('«orders|sales»')"]}]
unit_tests: [{name: u, model: «orders|sales», given: [], expect: {rows: []}}]
`},
		{"to another folder", "models/marts/eu/sales.sql", `
== models/«staging/orders|marts/eu/sales».sql
select id from raw
== dbt_project.yml
name: shop
profile: shop
models:
  shop:
    staging:
      +materialized: view
«      orders: # large
        +materialized: table
|»    marts:
«|      eu:
        sales: # large
          +materialized: table
»      +schema: marts
== «|models/marts/eu/sales.yml»
version: 2

models:
  - name: sales
    config:
      meta: {moult: {migrate_from: main.orders}}
`},
		{"an alias keeps the table", "sales", "\n== models/«orders|sales».sql\n{{ config(alias='o') }} select 1 as " +
			"id\n"},
		{"versions", "sales", `
== models/«orders|sales»_v1.sql
select 1 as id
== models/«orders|sales».sql
select * from {{ ref('«orders|sales»', v=1) }}
== models/s.yml
models:
  - name: «orders|sales»
    versions:
      - {v: 1«|, config: {meta: {moult: {migrate_from: orders_v1}}}»}
      - v: 2
        config: {meta: {moult: {migrate_from: [«sales_v2|orders_v2», older]}}}
`},
		{"a snapshot", "sales", `
== snapshots/«orders|sales».sql
{% snapshot «orders|sales» %}{{ config(unique_key='id', strategy='check', check_cols='all') }} select 1 as id
{% endsnapshot %}
== snapshots/s.yml
snapshots:
  - name: «orders|sales»
    config:«| {meta: {moult: {migrate_from: orders}}}»
`},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, newline := range []string{"\n", "\r\n"} {
				w := c.files.open(t, newline, "")
				move, err := w.Move("orders", c.target)
				must(t, err)
				c.files.check(t, w, newline, move.Changes)
			}
		})
	}
}

func TestDbtMoveGuardsValues(t *testing.T) {
	const orders = "\n== models/orders.sql\nselect '{{ this.name }}' as origin\n"
	move, err := dbtCase(orders).open(t, "\n", "").Move("orders", "sales")
	must(t, err)
	if len(move.Notices) != 1 || move.Notices[0].Code != diag.MoveChanges {
		t.Errorf("the notices are %v", move.Notices)
	}
	_, err = dbtCase(orders+`== models/a.sql
{% for m in ['orders'] %}select '{{ m }}' as kind from {{ ref(m) }}{% endfor %}
`).open(t, "\n", "").Move("orders", "sales")
	if found := diag.From(err, diag.BadQuery); len(found) != 1 || found[0].Code != diag.MoveBlocked ||
		found[0].Path != "models/a.sql" {
		t.Errorf("a name that is also a value gave %v", err)
	}
}
