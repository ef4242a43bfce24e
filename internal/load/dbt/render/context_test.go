package render_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/moult/moult/internal/load/dbt/adapter"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/sql/schema"
)

const (
	shopMacros = `{% macro sibling() %}shop{% endmacro %} {% macro default__which() %}shop{% endmacro %}`
	kitMacros  = `{% macro sibling() %}kit{% endmacro %} {% macro only() %}{% endmacro %}
		{% macro sees() %}{{ sibling() }} {{ only is defined }} {{ var('c', 'unset') }}{% endmacro %}
		{% macro default__which() %}kit{% endmacro %} {% macro duckdb__which() %}kit on duckdb{% endmacro %}
		{% macro default__type_int() %}not searched{% endmacro %}`
)

func TestMacrosAreFoundFromTheNodesPackage(t *testing.T) {
	p := newProject(shopMacros, kitMacros)
	p.expect(t, "shop", "{}", [][2]string{
		{"kit.sees()", "shop False unset"},
		{"['sibling' in kit, kit.get('nope'), kit is mapping, 'kit' in context]", "[True, None, True, True]"},
		{"context.get('sibling')() ~ context['kit']['sibling']() ~ shop.sibling()", "shopkitshop"},
		{"[dbt.run_query is defined, dbt.ref is defined, builtins.ref is defined]", "[True, False, True]"},
		{"['sees' in kit.keys(), 'ref' in context.keys(), 'sibling' in builtins]", "[True, True, False]"},
	})
	p.expect(t, "kit", "{}", [][2]string{
		{"kit.sees()", "kit True kitkit"},
		{"adapter.dispatch('which')()", "kit on duckdb"},
		{"adapter.dispatch('which', 'kit')()", "shop"},
		{"adapter.dispatch('which', macro_namespace='own')()", "kit on duckdb"},
		{"adapter.dispatch('which', 'absent')()", "kit on duckdb"},
		{"dbt.type_int() | lower", "integer"},
		{"project_name", "shop"},
	})
	equal(t, p.HasMacro("shop", "", "only"), false)
	equal(t, p.HasMacro("kit", "", "only"), true)
	equal(t, p.HasMacro("shop", "kit", "only"), true)
	equal(t, p.HasMacro("shop", "", "test_unique"), true)
}

func TestAProjectsRefHidesTheBuiltInOne(t *testing.T) {
	p := newProject(`{% macro ref() %}{{ return(builtins.ref(*varargs).include(database=false)) }}{% endmacro %}`, "")
	p.expect(t, "kit", "{}", [][2]string{{"ref('orders')", `"main".orders`}})
}

func TestVars(t *testing.T) {
	p := newProject("", "")
	p.expect(t, "kit", "{}", [][2]string{
		{"[var('a'), var('b'), var('c'), var('d')]", "['rootkit', 'root', 'kitkit', 'kit']"},
		{"var('scoped', 'no')", "no"},
	})
	p.expect(t, "shop", "{}", [][2]string{
		{"[var('rendered'), var('list'), var('sum'), var('cli')]", "['dev', ['{{ 1 }}'], '2', '3']"},
		{"[var('nothing', 1), var('nope', '{{ 1 }}'), var('nope', default=none)]", "[None, '{{ 1 }}', None]"},
		{"[var('scoped'), var('kit'), var('c', 'no')]", "['here', {'a': 'rootkit'}, 'no']"},
		{"[var.has_var('a'), var.has_var('c')]", "[True, False]"},
		{"var('parent')", `"w"."main".orders`},
		{"var('list').append(2) or var('list') | length", "2"},
		{"var('list') | length", "1"}, // Unlike in dbt, the change ends with its render.
		{"[env_var('REGION'), env_var('NOPE', 5)]", "['north', 5]"},
	})
}

func TestFunctions(t *testing.T) {
	t.Setenv("DBT_ENV_CUSTOM_ENV_K", "v")
	newProject("", "").expect(t, "shop", "{}", [][2]string{
		{"tojson({'b': 1, 'a': none})", `{"b": 1, "a": null}`},
		{"tojson({'b': 1, 'a': 2}, sort_keys=true)", `{"a": 2, "b": 1}`},
		{"[fromjson('{', 1), fromjson('[1]'), fromyaml('a: [', 2), fromyaml('a: yes')]", "[1, [1], 2, {'a': True}]"},
		{"toyaml({'b': [1], 'a': 2})", "b:\n- 1\na: 2\n"},
		{"[zip([1], 2), zip([1, 2, 3], 'ab') | list, zip_strict() | list]", "[None, [(1, 'a'), (2, 'b')], []]"},
		{"[set(1), set([1, 1]), set_strict('aa')]", "[None, {1}, {'a'}]"},
		{"local_md5('a')", "0cc175b9c0f1b6a831c399e269772661"},
		{
			"diff_of_two_dicts({'A': ['x', 'Y'], 'b': ['z'], 'c': ['q']}, {'a': ['y'], 'c': ['Q']})",
			"{'A': ['x'], 'b': ['z']}",
		},
		{"[render('{{ 1 }}'), write('x'), log('x'), exceptions.warn('w')]", "['1', '', '', '']"},
		{"['1' | as_number, [1] | is_list, (1,) | is_list]", "['1', True, False]"},
		{"try_or_compiler_error('no', fromjson, '2')", "2"},
		{"[flags.WHICH, flags.FULL_REFRESH, flags.FAIL_FAST]", "['build', False, True]"},
		{"[invocation_args_dict.which, invocation_args_dict.vars]", "['build', {'cli': '{{ 3 }}'}]"},
		{"[schema, database, dbt_version, sql, dbt_metadata_envs]", "['main', 'w', '1.11.17', None, {'K': 'v'}]"},
		{"[this | string, model.name, model.version is defined]", `['"w"."main".m', 'm', False]`},
		{"[results is defined, nope, execute]", "[False, Undefined, True]"},
	})
}

func TestConfigWhileExecuting(t *testing.T) {
	config := "{foo: bar, unique_key: null, meta: {mk: 1}, persist_docs: {columns: true}, post-hook: [{sql: x}]}"
	newProject("", "").expect(t, "shop", config, [][2]string{
		{"[config.get('foo'), config.get('no'), config.get('no', 1)]", "['bar', None, 1]"},
		{"config.get('unique_key', 3)", "None"},
		{"[config.get('mk'), config.meta_get('mk'), config.meta_get('no', 4)]", "[None, 1, 4]"},
		{"[config.require('foo'), config.meta_require('mk')]", "['bar', 1]"},
		{"[config(foo=1), config.set('foo', 2), config.get('foo'), config.foo]", "['', '', 'bar', Undefined]"},
		{"[config.persist_relation_docs(), config.persist_column_docs()]", "[False, True]"},
		{"[config.get('post_hook')[0].sql, post_hooks[0].sql, pre_hooks]", "['x', 'x', []]"},
		{"config.get('foo', 'baz', validator=validation.any['bar', 'baz'])", "bar"},
	})
}

func TestStatements(t *testing.T) {
	p, warehouse := newProject("", ""), &catalog{}
	compiled := p.compile(t, p.node("model.shop.m", `{% call statement('s', fetch_result=true) %}one{% endcall %}
		{%- set r = load_result('s') %}{{ r.response }} {{ r.data }} {{ r.table.columns[0].values() | length }}
		{%- call statement('t') %}two{% endcall %} {{ load_result('t').data }} {{ load_result('nope') }}
		{%- call noop_statement('u', 'MSG', 'C', 3) %}never{% endcall %} {{ load_result('u').response.rows_affected }}
		{{- ' ' ~ run_query('three')[1].b ~ adapter.execute('four', fetch=true, limit=1)[1] | length }}`, "{}"),
		render.Run{Catalog: warehouse})
	equal(t, compiled.SQL.String(), "OK [(1, 'x'), (2, 'x')] 2 [] None 3 x1")
	equal(t, strings.Join(warehouse.ran, " "), "one two three four")
	equal(t, fmt.Sprint(compiled.RanQueries, compiled.ResultValues), "true [1 x 2]")
}

func TestTrace(t *testing.T) {
	p := newProject(shopMacros, kitMacros)
	run := render.Run{
		ID: "second", Incremental: true, Selected: []string{"model.shop.m"},
		Now: func() time.Time { return time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC) },
	}
	for _, c := range [][3]string{
		{"target.name", "dev", "false false false map[] 0"},
		{"modules.datetime.date(2020, 1, 2)", "2020-01-02", "false false false map[] 0"},
		{"modules.datetime.datetime.now().year", "2030", "true false false map[] 0"},
		{"run_started_at", "2026-03-01 08:00:00+00:00", "true false false map[] 0"},
		{"invocation_id", "second", "true false false map[] 0"},
		{"dbt.is_incremental()", "True", "false true false map[] 0"},
		{"selected_resources", "['model.shop.m']", "false false true map[] 0"},
		{"kit.sees() ~ var('sum')", "shop False unset2", "false false false map[c:'unset' sum:'2'] 2"},
	} {
		got := p.compile(t, p.node("model.shop.m", "{{ "+c[0]+" }}", "{}"), run)
		equal(t, got.SQL.String(), c[1])
		equal(t, fmt.Sprint(got.UsedClock, got.AskedIncremental, got.UsedSelection, got.Vars, len(got.Macros)), c[2])
	}
}

func TestWhatARunReplaces(t *testing.T) {
	p := newProject(shopMacros, kitMacros)
	var said []string
	n := p.node("model.shop.m", `{{ is_incremental() }} {{ dbt.type_int() }} {{ kit.only(1) }} {{ var('a') }}
		{{- ' ' ~ env_var('REGION') }} {{ ref('orders') }} {{ this }}
		{{- log('a') }}{{ log('b', info=true) }}{{ print('c') }}{% do run_query('q').print_csv() %}`,
		"{}", "model.shop.orders")
	compiled := p.compile(t, n, render.Run{
		Overrides: render.Overrides{
			Macros: dict("{is_incremental: true, type_int: big, kit.only: 7}"),
			Vars:   dict("{a: other}"), EnvVars: dict("{REGION: south}"),
		},
		Relation: func(n *manifest.Node, _ *adapter.Relation) jinja.Value { return "fixture_" + n.Name },
		Extra:    jinja.Vars{"this": "mine"},
		Log:      func(level render.Level, message string) { said = append(said, string(level), message) },
	})
	equal(t, compiled.SQL.String(), "True big 7 other south fixture_orders mine")
	equal(t, strings.Join(said, " "), "debug a info b print c print a,b\n1,x\n2,x")
}

func TestOnRunEnd(t *testing.T) {
	p := newProject("", "")
	n := p.node("operation.shop.end",
		`{{ after_commit([this, results[0].status, schemas, database_schemas] | string) }}`, "{}")
	compiled := p.compile(t, n, render.Run{
		Results: []*jinja.Dict{dict("{status: success}")},
		Schemas: []schema.Relation{{Database: "w", Schema: "main"}, {Database: "x", Schema: "main"}},
	})
	equal(t, compiled.SQL.String(), "[None, 'success', ['main'], [('w', 'main'), ('x', 'main')]]")
}

func TestRendersAtOnceMayChangeTheGraph(t *testing.T) {
	p := newProject("", "")
	p.node("source.shop.till.sales", "", "{}")
	n := p.node("model.shop.m", `{% set orders = graph.nodes['model.shop.orders'] %}
		{%- for i in range(200) %}{% do orders.update({'mark': invocation_id}) %}{% endfor %}
		{{- orders.mark }} {{ graph.nodes.values() | map(attribute='name') | list }} {{ graph.sources | length }}`,
		"{}")
	var renders sync.WaitGroup
	for i := range 8 {
		renders.Go(func() {
			compiled, err := p.Compile(t.Context(), n, render.Run{Catalog: &catalog{}, ID: fmt.Sprint(i)})
			equal(t, err, nil)
			equal(t, compiled.SQL.String(), fmt.Sprint(i, " ['orders', 'm'] 1"))
		})
	}
	renders.Wait()
}
