package render_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
)

func TestParse(t *testing.T) {
	p := newProject("", "{% macro parent() %}{{ ref('kit', 'b', v=2) }}{% do type_int() %}{% endmacro %}")
	n := p.node("model.shop.m", `{{ config(materialized='table', pre_hook='a') }}{{ config({'x': [1]}) }}
{{ ref('a') }} {{ kit.parent() }} {{ source('s', 't') }}
{% call set_sql_header(config) %}set x = {{ execute }};{% endcall %}
{%- call statement('s') %}{{ ref('unseen') }}{% endcall %}{{ log('hello', info=true) }}
{{- [config.get('x', 1), var('nope'), graph, is_incremental(), run_query('q') is none, nope.a().b[0]] }}`, "{}")
	parsed := must(p.Parse(t.Context(), n, n.Template))
	equal(t, parsed.SQL.String(),
		"\n"+`"w"."main".m "w"."main".m "w"."main".m`+"\n['', None, {}, False, False, Undefined]")
	equal(t, fmt.Sprint(parsed.Refs, parsed.Sources),
		"[{a  <nil> models/m.sql:2:4} {b kit 2 models/m.sql:2:19}] [{s t models/m.sql:2:38}]")
	var configs []string
	for _, call := range parsed.Configs {
		configs = append(configs, fmt.Sprint(call.Pos.Line, must(jinja.Repr(call.Values))))
	}
	equal(t, strings.Join(configs, " "),
		"1{'materialized': 'table', 'pre-hook': 'a'} 1{'x': [1]} 3{'sql_header': 'set x = False;'}")
	equal(t, fmt.Sprint(parsed.Macros),
		"[macro.kit.parent macro.dbt.set_sql_header macro.dbt.statement macro.dbt.is_incremental macro.dbt.run_query]")
	equal(t, parsed.Messages[0].Code, diag.MacroMessage)
	equal(t, parsed.Messages[0].Message, "hello")
}

func TestName(t *testing.T) {
	p := newProject(
		`{% macro generate_schema_name(custom, node) %} {{ custom or node.config.materialized }} {% endmacro %}`,
		`{% macro generate_alias_name(custom, node) %}{{ node.name }}_{{ var('c') }}{% endmacro %}`)
	own, packaged := p.manifest.ByID["model.shop.orders"], p.node("model.kit.units", "", "{materialized: view}")
	equal(t, must(p.Name(t.Context(), "schema", nil, own)), "table")
	equal(t, must(p.Name(t.Context(), "schema", "shelf", packaged)), "shelf")
	equal(t, must(p.Name(t.Context(), "alias", nil, own)), "orders")
	equal(t, must(p.Name(t.Context(), "alias", nil, packaged)), "units_kitkit")
	equal(t, must(p.Name(t.Context(), "database", nil, own)), "w")
}

func TestGenericTestArguments(t *testing.T) {
	p := newProject("", `{% test shown(model, column_name) %}{{ model }} {{ column_name }} {{ kwargs }}{% endtest %}`)
	n := p.node("test.shop.shown", "", "{}", "model.shop.orders")
	n.Template, n.Generic = nil, &manifest.GenericTest{Name: "shown", Namespace: "kit", Kwargs: dict(`{
		model: "{{ get_where_subquery(ref('orders')) }}", column_name: "{{ 1 }}", b: "{{ 5 }}",
		c: ["var('sum')", {k: "{{ var('nope', 5) }}"}], d: "x\n", e: "env_var('REGION') ~ var('a')",
		f: "{{ '5' | as_number }}"}`)}
	equal(t, p.compile(t, n, render.Run{}).SQL.String(),
		`"w"."main".orders {{ 1 }} {'b': '5', 'c': ['2', {'k': 5}], 'd': 'x', 'e': 'northroot', 'f': 5}`)
	parsed := must(p.Parse(t.Context(), n, nil))
	equal(t, fmt.Sprint(parsed.Refs), "[{orders  <nil> models/shown.sql:1:1}]")
	equal(t, fmt.Sprint(parsed.Macros), "[macro.kit.test_shown macro.dbt.get_where_subquery]")
}

func TestSnapshotBlock(t *testing.T) {
	p := newProject("", "")
	n := p.node("snapshot.shop.b", "{% snapshot a %}1{% endsnapshot %}{% snapshot b %}2{% endsnapshot %}",
		"{sql_header: h}")
	compiled := p.compile(t, n, render.Run{})
	equal(t, compiled.Header+compiled.SQL.String(), "h2")
}

func TestEphemeralParents(t *testing.T) {
	p := newProject("", "")
	p.node("model.shop.e", "select {{ var('sum') }} -- end", "{materialized: ephemeral}").Alias = "alias"
	p.node("model.shop.f", "from {{ ref('e') }}", "{materialized: ephemeral}", "model.shop.e")
	const e, f = " __dbt__cte__alias as (\nselect 2 -- end\n)", " __dbt__cte__f as (\nfrom __dbt__cte__alias\n)"
	for _, c := range [][2]string{
		{
			"\n-- with\nfrom {{ ref('f') }}, {{ ref('e') }}",
			"\nwith" + e + ", " + f + " -- with\nfrom __dbt__cte__f, __dbt__cte__alias",
		},
		{"WITH\n\n  x {{ ref('e') }}", "WITH\n\n  " + e + ", x __dbt__cte__alias"},
		{"/* a */ with /* b */ x {{ ref('e') }}", "/* a */ with " + e + ", /* b */ x __dbt__cte__alias"},
		{"-- a\nwith recursive x {{ ref('e') }}", "-- a\nwith recursive " + e + ", x __dbt__cte__alias"},
		{"(with x {{ ref('e') }})", "with" + e + " (with x __dbt__cte__alias)"},
		{`with"x" {{ ref('e') }}`, "with" + e + `, "x" __dbt__cte__alias`},
	} {
		compiled := p.compile(t, p.node("model.shop.m", c[0], "{}", "model.shop.e", "model.shop.f"), render.Run{})
		equal(t, compiled.SQL.String(), c[1])
		equal(t, compiled.Vars["sum"], "'2'")
		origin, _ := compiled.SQL.Origin(strings.Index(c[1], "select"))
		equal(t, origin.Span.String(), "models/e.sql:1:1")
	}
	inline := must(p.Inline(t.Context(), "from {{ ref('e') }}", render.Run{Catalog: &catalog{}}))
	equal(t, inline.SQL.String(), "with"+e+" from __dbt__cte__alias")
}

func TestSources(t *testing.T) {
	for _, c := range [][3]string{
		{"{}", "{}", `"w"."main"."t"`},
		{"{}", "{quoting: {schema: false, database: null}}", `"w".main."t"`},
		{"{meta: {ext: csv}}", `{source_meta: {external_location: "a'/{schema}.{ext}"}}`, "'a''/main.csv'"},
		{`{external_location: "a/{name}", meta: {external_location: b}}`, "{}", "'a/t'"},
		{`{external_location: "'a.csv'"}`, "{}", "'a.csv'"},
		{`{external_location: "f('%(name)s', {'a': 1})", formatter: oldstyle}`, "{}", "f('t', {'a': 1})"},
		{`{external_location: "f('$name ${schema}x $$ {a}')", formatter: template}`, "{}", "f('t mainx $ {a}')"},
	} {
		p := newProject("", "")
		p.node("source.shop.s.t", "", c[0]).Extra = dict(c[1])
		p.expect(t, "shop", "{}", [][2]string{{"source('s', 't')", c[2]}})
	}
}

func TestHooks(t *testing.T) {
	p := newProject("", "")
	for _, c := range [][3]string{
		{"analyze {{ this }} -- {{ sql }}", `analyze "w"."main".orders -- select 1`, "unsaid"},
		{"select '{{ '{{ 1 }}' }}'", "select '{{ 1 }}'", "unsaid"},
		{`{"sql": "vacuum {{ this.name }}", "transaction": false}`, "vacuum orders", "false"},
		{"{{ after_commit('vacuum {{ this.name }}') }}", "vacuum orders", "false"},
		{"{{ in_transaction('select 1') }}", "select 1", "true"},
	} {
		compiled, inTransaction, err := p.Hook(t.Context(), p.manifest.ByID["model.shop.orders"], c[0], diag.Pos{},
			render.Run{Catalog: &catalog{}, CompiledCode: "select 1"})
		equal(t, err, nil)
		equal(t, compiled.SQL.String(), c[1])
		said := "unsaid"
		if inTransaction != nil {
			said = fmt.Sprint(*inTransaction)
		}
		equal(t, said, c[2])
	}
}

func TestMacroWithoutANode(t *testing.T) {
	p := newProject("",
		`{% macro op(a, b) %}{{ return([a, b, var('c'), ref('orders').name, this is defined]) }}{% endmacro %}`)
	for _, name := range []string{"op", "kit.op"} {
		v := must(p.Macro(t.Context(), nil, name, []jinja.Value{1}, dict("{b: 2}"), render.Run{Catalog: &catalog{}}))
		equal(t, must(jinja.Repr(v)), "[1, 2, 'kitkit', 'orders', False]")
	}
	_, err := p.Macro(t.Context(), nil, "shop.op", nil, nil, render.Run{Catalog: &catalog{}})
	equal(t, render.Diagnose(err, nil, diag.Pos{}).Code, diag.UnknownReference)
}

func BenchmarkParseAndCompile(b *testing.B) {
	p := newProject("", "")
	n := p.node("model.shop.m", "{{ config(materialized='table') }} select {{ var('a') }} from {{ ref('orders') }}",
		"{}", "model.shop.orders")
	for b.Loop() {
		must(p.Parse(b.Context(), n, n.Template))
		for _, kind := range []string{"database", "schema", "alias"} {
			must(p.Name(b.Context(), kind, nil, n))
		}
		must(p.Compile(b.Context(), n, render.Run{Catalog: &catalog{}}))
	}
}
