package render_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
)

func (p *project) diagnose(t *testing.T, n *manifest.Node) diag.Diagnostic {
	t.Helper()
	_, err := p.Compile(t.Context(), n, render.Run{Catalog: &catalog{}})
	if err == nil {
		t.Fatalf("%s did not fail", n.Template.Source())
	}
	return render.Diagnose(err, p.manifest.Files, n.Pos)
}

func TestAnErrorStandsAtTheInnermostOwnLine(t *testing.T) {
	p := newProject("{% macro outer() %}\n{{ kit.middle() }}{% endmacro %}",
		"{% macro middle() %}{{ kit.inner() }}{% endmacro %}\n{% macro inner() %}\n"+
			"{{ exceptions.raise_compiler_error('too late', model) }}{% endmacro %}")
	d := p.diagnose(t, p.node("model.shop.m", "select\n\n  {{ outer() }}", "{}"))
	equal(t, d.Error(), `macros/all.sql:2:4: M060: too late
The calls that led here, from the innermost:
  vendor/kit/macros/all.sql:3, in inner
  vendor/kit/macros/all.sql:1, in middle
  macros/all.sql:2, in outer
  models/m.sql:3`)
	equal(t, p.diagnose(t, p.node("model.kit.k", "{{ inner() }}", "{}")).String(), "vendor/kit/macros/all.sql:3:4")

	at := diag.Pos{Path: "dbt_project.yml", Line: 9, Col: 5}
	_, _, err := p.Hook(t.Context(), p.manifest.Nodes[0], "{{ kit.inner() }}", at, render.Run{Catalog: &catalog{}})
	d = render.Diagnose(err, p.manifest.Files, diag.Pos{})
	equal(t, d.Pos, at)
	equal(t, strings.HasSuffix(d.Hint, "in inner\n  dbt_project.yml:9"), true)
}

func TestErrors(t *testing.T) {
	for _, c := range []struct {
		expression string
		code       diag.Code
		text       string
	}{
		{"ref('orders')", diag.UnknownReference, "-- depends_on: {{ ref('orders') }}"},
		{"ref('nope', v=2)", diag.UnknownReference, "ref('nope', v=2) names no enabled model"},
		{"ref(orders)", diag.TemplateFailed, "'orders' is undefined"},
		{"source('a', 'b')", diag.UnknownReference, "source('a', 'b') names no"},
		{"source('a')", diag.TemplateFailed, "got 1 argument"},
		{"source('s', 'sheet')", diag.Unsupported, "plugin excel"},
		{"source('s', 'file')", diag.TemplateFailed, "external_location"},
		{"var('nope')", diag.UnknownVar, "--vars '{nope: ...}'"},
		{"var('loop')", diag.TemplateFailed, "deep"},
		{"env_var('NOPE')", diag.UnsetVariable, "NOPE"},
		{"nope()", diag.TemplateFailed, "'nope' is undefined"},
		{"render('{{')", diag.TemplateFailed, "cannot render"},
		{"config.require('nope')", diag.TemplateFailed, `"nope" is required`},
		{"config.get('a', 'b', validator=validation.any['c'])", diag.TemplateFailed, "not one of ['c']"},
		{"adapter.dispatch('nope', 'kit')", diag.TemplateFailed, "shop.default__nope, kit.duckdb__nope"},
		{"adapter.dispatch('kit.a')", diag.TemplateFailed, "adapter.dispatch('a', 'kit')"},
		{"try_or_compiler_error('my words', set_strict, 1)", diag.TemplateFailed, "my words"},
		{"store_result('r', 'OK') ~ load_result('r') ~ load_result('r')", diag.TemplateFailed, "loaded before"},
	} {
		p := newProject("", "")
		p.node("source.shop.s.sheet", "", "{meta: {plugin: excel}}")
		p.node("source.shop.s.file", "", `{external_location: "{nope}"}`)
		d := p.diagnose(t, p.node("model.shop.m", "select\n{{ "+c.expression+" }}", "{}"))
		if d.Code != c.code || d.Path != "models/m.sql" || d.Line != 2 || !strings.Contains(d.Error(), c.text) {
			t.Errorf("%s: got %v", c.expression, d)
		}
	}
}

func TestACatalogsErrorIsPassedOn(t *testing.T) {
	p, refused := newProject("", ""), errors.New("not yet")
	p.node("model.shop.e", "{{ run_query('q') }}", "{materialized: ephemeral}")
	for _, sql := range []string{
		"{{ run_query('q') }}",
		"{% call statement() %}q{% endcall %}",
		"{{ adapter.get_columns_in_relation(this) }}",
		"{{ try_or_compiler_error('no', run_query, 'q') }}",
		"{{ render(\"{{ run_query('q') }}\") }}",
		"{{ ref('e') }}",
	} {
		n := p.node("model.shop.m", sql, "{}", "model.shop.e")
		if _, err := p.Compile(t.Context(), n, render.Run{Catalog: &catalog{err: refused}}); !errors.Is(err, refused) {
			t.Errorf("%s: got %v", sql, err)
		}
	}
}
