package jinja_test

import (
	"fmt"
	"testing"

	"github.com/moult/moult/internal/load/jinja"
)

const benchmarkMacros = `
{% macro cents(column, scale=2) -%} round({{ column }} / 100.0, {{ scale }}) {%- endmacro %}
{% macro surrogate_key(columns) %}
  {%- set parts = [] %}
  {%- for c in columns %}{% do parts.append("coalesce(cast(" ~ c ~ " as text), '')") %}{% endfor %}
  {{- return("md5(" ~ parts | join(" || '-' || ") ~ ")") }}
{%- endmacro %}`

const benchmarkModel = `{{ config(materialized='incremental', unique_key='id', tags=['daily']) }}
{%% set methods = ['card', 'coupon', 'transfer', 'gift'] %%}
select
    {{ surrogate_key(['customer_id', 'ordered_at']) }} as id,
    {%% for method in methods -%%}
    sum(case when method = '{{ method }}' then {{ cents('amount') }} end) as {{ method }}_amount,
    {%% endfor -%%}
    max(ordered_at) as ordered_at
from {{ ref('model_%d') }}
{%% if is_incremental() %%}where ordered_at > (select max(ordered_at) from {{ this }}){%% endif %%}
group by 1
`

func benchmarkEnv(b *testing.B) *jinja.Env {
	env := hostEnv(b, benchmarkMacros)
	env.Globals["config"] = jinja.Func(func(*jinja.Call) (jinja.Value, error) { return "", nil })
	env.Globals["ref"] = jinja.Func(func(c *jinja.Call) (jinja.Value, error) { return c.Args[0], nil })
	env.Globals["is_incremental"] = jinja.Func(func(*jinja.Call) (jinja.Value, error) { return true, nil })
	env.Globals["this"] = "main.orders"
	b.ReportAllocs()
	return env
}

func mustRender(b *testing.B, env *jinja.Env, tpl *jinja.Template) {
	if _, err := env.Render(b.Context(), tpl, nil); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkParse(b *testing.B) {
	source := fmt.Sprintf(benchmarkModel, 1)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := jinja.Parse("model.sql", source); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkRender(b *testing.B) {
	env, tpl := benchmarkEnv(b), parse(b, "model.sql", fmt.Sprintf(benchmarkModel, 1))
	for b.Loop() {
		mustRender(b, env, tpl)
	}
}

// A cold compile parses each model, and renders it twice: for its edges, and for its SQL.
func BenchmarkCompile1000Models(b *testing.B) {
	env, sources := benchmarkEnv(b), make([]string, 1000)
	for i := range sources {
		sources[i] = fmt.Sprintf(benchmarkModel, i)
	}
	for b.Loop() {
		for _, source := range sources {
			tpl, err := jinja.Parse("model.sql", source)
			if err != nil {
				b.Fatal(err)
			}
			mustRender(b, env, tpl)
			mustRender(b, env, tpl)
		}
	}
}

func BenchmarkLoopOf100000(b *testing.B) {
	env, tpl := benchmarkEnv(b), parse(b, "loop.sql", `{% set ns = namespace(n=0) %}
		{% for i in range(100000) if i is even %}{% set ns.n = ns.n + i % 7 %}{% endfor %}{{ ns.n }}`)
	for b.Loop() {
		mustRender(b, env, tpl)
	}
}
