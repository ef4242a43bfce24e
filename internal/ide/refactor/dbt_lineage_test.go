package refactor

import (
	"slices"
	"testing"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/ide/lineage"
)

// A rename follows the graph that lineage draws, so the two share their fixtures.
func TestDbtLineage(t *testing.T) {
	w := dbtCase("\n"+starMacro+`== seeds/rates.csv
id,rate
1,2
== models/s.yml
sources: [{name: files, tables: [{name: raw, meta: {external_location: raw.csv}}]}]
== models/mid.sql
{{ config(materialized='ephemeral') }}
select id,
  {{ dbt.safe_cast('amount', 'int') }} * rate as price
from {{ source('files', 'raw') }} join {{ ref('rates') }} using (id)
== models/wide.sql
select * from {{ ref('mid') }}
== snapshots/snap.sql
{% snapshot snap %}{{ config(unique_key='id', strategy='timestamp', updated_at='price') }}
select {{ star(ref('wide')) }} from {{ ref('wide') }}
{% endsnapshot %}
== models/pivoted.sql
{% set rows = run_query('select note from ' ~ ref('wide')) %}
select 1 as id {% if execute %}{% for row in rows %}, 1 as {{ row[0] }}{% endfor %}{% endif %}
`).open(t, "\n", "")
	price := []string{"wide.price", "mid.price", "files.raw.amount", "rates.rate"}
	for subject, want := range map[string][]string{"snap.price": price, "snap.dbt_valid_from": price} {
		input, column, err := w.graph.Resolve(subject)
		must(t, err)
		trace := w.graph.Trace(input, column, lineage.Reach{})
		if !slices.Equal(trace.Upstream, want) {
			t.Fatalf("%s comes from %v, want %v", subject, trace.Upstream, want)
		}
		if mid := trace.Nodes[2]; mid.Kind != "ephemeral" || mid.Path != "models/mid.sql" || mid.Line != 3 {
			t.Errorf("the node is %+v", mid)
		}
	}
	input, column, err := w.graph.Resolve("rates.rate")
	must(t, err)
	if got := w.graph.Trace(input, column, lineage.Reach{}).Downstream; !slices.Contains(got, "snap.dbt_scd_id") {
		t.Errorf("rates.rate reaches %v", got)
	}
	if notices := w.graph.Notices(); len(notices) != 1 || notices[0].Code != diag.LineageUnrendered ||
		!w.graph.Table(lineage.InputOf(w.Model("pivoted"))).Open {
		t.Errorf("a model that needs rows gave the notices %v", notices)
	}
}
