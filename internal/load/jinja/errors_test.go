package jinja_test

import (
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/moult/moult/internal/load/jinja"
)

func TestErrorsNameThePlace(t *testing.T) {
	for _, c := range [][2]string{
		{"a\n{% if x %}\nb", `2:4: this 'if' has no 'endif'`},
		{"{% for a in b %}\n{% if a %}\n{% endfor %}", `3:4: unexpected 'endfor': the 'if' on line 2 needs its 'endif' first`},
		{"{% endif %}", `1:4: unexpected 'endif': no statement is open`},
		{"{% iff x %}", `1:4: there is no statement named 'iff'`},
		{"é\r\né {{ 'a }}", `2:6: this string has no closing quote`},
		{"{{ a", `1:1: this '{{' has no closing '}}'`},
		{"{{ f(1 2) }}", `1:8: expected ',' or ')', but found '2'`},
		{"{{ ref({{ a }}) }}", `1:8: '{{' cannot stand inside an expression; leave out the inner braces`},
		{"{% extends 'a' %}", `1:4: 'extends' is not supported: share text between templates through a macro`},
		{"{% include 'a' %}", `1:4: 'include' is not supported: share text between templates through a macro`},
		{"{% block a %}", `1:4: 'block' is not supported: share text between templates through a macro`},
		{"{% import 'a' as b %}", `1:4: templates cannot be imported here; call the macro by its name`},
		{"{% test a, b=c %}{% endtest %}", `1:14: the option 'b' must be a constant`},
		{"{{ [1,\n  {}.a.b] }}", `2:3: the dict has no attribute or item 'a'`},
		{"{{ 'a' + 1 }}", `1:4: cannot apply + to str and int; ~ joins any two values as text`},
		{"{{ 1 | uper }}", `1:8: there is no filter named 'uper'`},
		{"{% set g = [1] | map('uper') %}\n{{ g | list }}", `1:18: there is no filter named 'uper'`},
		{"{{ [] | select | length }}",
			"1:18: the result of a filter such as map or select has no length; put `| list` after it"},
		{"{% for a, b in [1] %}{% endfor %}", `1:8: cannot loop over a value of type int`},
	} {
		expect(t, &jinja.Env{}, nil, c[0], "error: model.sql:"+c[1])
	}
}

func TestErrorsShowTheChainOfMacros(t *testing.T) {
	env := hostEnv(t, "{% macro a() %}{{ b() }}{% endmacro %}\n{% macro b() %}{{ c(1) }}{% endmacro %}\n"+
		"{% macro c(x) %}\n  {{ open(x) }}{% endmacro %}")
	env.Globals["open"] = func(*jinja.Call) (jinja.Value, error) { return nil, fs.ErrPermission }
	_, err := env.Render(t.Context(), parse(t, "model.sql", "select\n  {{ a() }}"), nil)
	want := `macros.sql:4:6: permission denied
  in macro c, called at macros.sql:2:19
  in macro b, called at macros.sql:1:19
  in macro a, called at model.sql:2:6`
	e, ok := errors.AsType[*jinja.Error](err)
	if !ok || e.Error() != want || !errors.Is(err, fs.ErrPermission) || e.Span.Text() != "open(x)" {
		t.Errorf("got %v", err)
	}
}

func TestErrorsHaveCauses(t *testing.T) {
	for source, cause := range map[string]error{
		`{{ a b }}`: jinja.ErrSyntax, `{{ a.b }}`: jinja.ErrUndefined,
		`{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}`: jinja.ErrLimit,
	} {
		_, err := render(t, &jinja.Env{}, jinja.Syntax{}, source)
		if !errors.Is(err, cause) || strings.Count(err.Error(), "\n") > 13 {
			t.Errorf("%s: want a short error that is %v, got %v", source, cause, err)
		}
	}
}
