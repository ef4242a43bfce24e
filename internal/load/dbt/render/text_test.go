package render_test

import (
	"strings"
	"testing"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
)

func scopes() map[string]render.Scope {
	packages := newProject("", "").manifest.Packages
	return map[string]render.Scope{
		"project":    {},
		"profile":    {Secrets: true},
		"properties": {Root: packages[0], Package: packages[1]},
		"description": {Root: packages[0], Doc: func(pkg, name string) (string, bool) {
			return pkg + ":" + name, name != "nope"
		}},
	}
}

func TestText(t *testing.T) {
	for _, c := range [][3]string{
		{"project", "x\n", "'x'"},
		{"project", "{{ 1 }}", "'1'"},
		{"project", "{{ 1 == 1 }}", "'True'"},
		{"project", "{{ target.name == 'dev' }}", "True"},
		{"project", "{{ target.name == 'dev' | as_bool }}", "True"},
		{"project", "{{ var('nope', 1) }}", "1"},
		{"project", "{{ var('nope', none) }}", "None"},
		{"project", "{{ var('nope', 1) | as_text }}", "'1'"},
		{"project", "{{ var('cli') }}", "'3'"},
		{"project", "{{ env_var('PORT') }}", "'5432'"},
		{"project", "{{ env_var('PORT') | as_number }}", "5432"},
		{"project", " {{ '1' | as_number }}", "' 1'"},
		{"project", "{{ 'False' | as_bool }}", "False"},
		{"project", "{{ ('False' | as_bool) and 'x' }}", "'x'"},
		{"project", "{{ '[1]' | as_native }}", "[1]"},
		{"project", "{{ ' 1.5' | as_native }}", "1.5"},
		{"project", "{{ 'true' | as_native }}", "'true'"},
		{"project", "{{ [ref is defined, project_name is defined] }}", "[False, False]"},
		{"profile", "key={{ env_var('DBT_ENV_SECRET_KEY') }}", "'key=hush'"},
		{"properties", "{{ [var('a'), var('c'), project_name] }}", "['rootkit', 'kitkit', 'shop']"},
		{"properties", "{{ var('rendered') }}", "'{{ target.name }}'"},
		{"description", "x\n", `'x\n'`},
		{"description", "{{ doc('a') }} {{ doc('kit', 'b') }}", "':a kit:b'"},
	} {
		v, err := render.Text(invocation(), scopes()[c[0]], c[1], diag.Pos{})
		if got := must(jinja.Repr(v)); err != nil || got != c[2] {
			t.Errorf("%s: got %s, %v, want %s", c[1], got, err, c[2])
		}
	}
}

func TestTextErrors(t *testing.T) {
	at := diag.Pos{Path: "dbt_project.yml", Line: 4, Col: 2}
	for _, c := range []struct {
		scope, text string
		code        diag.Code
		message     string
	}{
		{"project", "{{ var('a') }}", diag.UnknownVar, `"a" is not set`},
		{"project", "{{ env_var('NOPE', none) }}", diag.UnsetVariable, "NOPE is not set"},
		{"project", "{{ env_var('DBT_ENV_SECRET_KEY') }}", diag.TemplateFailed, "only in profiles.yml"},
		{"project", "{{ 'true' | as_bool }}", diag.TemplateFailed, `cannot convert "true"`},
		{"project", "{{ ref('a') }}", diag.TemplateFailed, "'ref' is undefined"},
		{"project", "{{ 1 + }}", diag.TemplateFailed, "expected"},
		{"profile", "{{ env_var('DBT_ENV_SECRET_KEY') | as_number }}", diag.TemplateFailed, "<<DBT_ENV"},
		{"description", "{{ doc('nope') }}", diag.UnknownReference, "no docs block nope"},
	} {
		_, err := render.Text(invocation(), scopes()[c.scope], c.text, at)
		list, _ := diag.Of(err)
		if len(list) != 1 || list[0].Code != c.code || list[0].Pos != at ||
			!strings.Contains(list[0].Message, c.message) {
			t.Errorf("%s: got %v", c.text, err)
		}
	}
}
