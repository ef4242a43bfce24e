package jinja_test

import (
	"errors"
	"fmt"
	"math/big"
	"strings"
	"sync"
	"testing"

	"github.com/moult/moult/internal/load/jinja"
)

var tagged = jinja.Syntax{MacroTags: []string{"test", "snapshot", "materialization", "docs"}}

func parse(t testing.TB, name, source string) *jinja.Template {
	t.Helper()
	tpl, err := tagged.Parse(name, source)
	if err != nil {
		t.Fatal(err)
	}
	return tpl
}

// hostEnv offers return(), and the macros of a template as globals.
func hostEnv(t testing.TB, macros string) *jinja.Env {
	env := &jinja.Env{Globals: jinja.Vars{"return": func(c *jinja.Call) (jinja.Value, error) {
		var v jinja.Value
		if err := c.Bind("value", &v); err != nil {
			return nil, err
		}
		return nil, jinja.Return(v)
	}}}
	for _, m := range parse(t, "macros.sql", macros).Macros() {
		env.Globals[m.Name()] = m
	}
	return env
}

// expect renders each template, and compares its output, or "error: " and its error, with the text that follows it.
func expect(t *testing.T, env *jinja.Env, vars jinja.Object, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		var out jinja.Str
		tpl, err := tagged.Parse("model.sql", pairs[i])
		if err == nil {
			out, err = env.Render(t.Context(), tpl, vars)
		}
		got := out.String()
		if err != nil {
			got = "error: " + err.Error()
		}
		if got != pairs[i+1] {
			t.Errorf("%s\n got %s\nwant %s", pairs[i], got, pairs[i+1])
		}
	}
}

func TestReturnEndsTheInnermostMacro(t *testing.T) {
	env := hostEnv(t, `
		{% macro first_over(ns, bound) %}dropped{% for n in ns %}{% if n > bound %}{% set x %}{{ return(n) }}{% endset %}
			{% endif %}{% endfor %}{{ return(none) }}{% endmacro %}
		{% macro outer() %}a{{ first_over([5], 1) }}b{% endmacro %}
		{% macro wrap() %}<{{ caller() }}>{% endmacro %}
		{% macro hosted() %}{{ apply(return, [1]) }}unreached{% endmacro %}`)
	env.Globals["apply"] = func(c *jinja.Call) (jinja.Value, error) { return c.Invoke(c.Args[0], c.Args[1:]) }
	expect(t, env, nil,
		`x{{ first_over([3, 11, 40], 10) + 1 }} {{ first_over([], 1) }}y`, `x12 Noney`,
		`{{ outer() }}{{ hosted()[0] }}`, `a5b1`,
		`{% call wrap() %}{{ return('r') }}{% endcall %}!`, `r!`,
		`{% for i in range(20000) %}{% do first_over([2], 1) %}{% endfor %}ok`, `ok`,
		`{{ return(1) }}`, `error: model.sql:1:4: cannot return outside a macro`)
}

func TestMacrosOfAnotherTemplateSeeTheCallersVariables(t *testing.T) {
	env := hostEnv(t, `{% set this = 'own' %}{% macro a() %}{{ this }}.{{ b() }}{{ local }}{% endmacro %}
		{% macro b() %}sibling{% endmacro %}`)
	expect(t, env, jinja.Vars{"this": "orders"}, `{% set local = 1 %}{{ a() }}`, `orders.sibling`)
	expect(t, env, jinja.Vars{"this": "items", "b": func(*jinja.Call) (jinja.Value, error) { return "override", nil }},
		`{{ a() }}`, `items.override`)
}

func TestMacroTags(t *testing.T) {
	tpl := parse(t, "tags.sql", `{% test unique(model, column='id') %}{{ model }}.{{ column }}{% endtest %}
{%- snapshot orders -%} select 1 {%- endsnapshot %}
{% materialization view, default, adapter='duckdb', languages=['sql'] %}{% endmaterialization %}
{% macro plain() %}{% macro inner() %}{% endmacro %}{% endmacro %}{{ unique is defined }}`)
	var got []string
	for _, m := range tpl.Macros() {
		options, _ := m.Options()
		text, _ := jinja.Repr(options)
		got = append(got, fmt.Sprintf("%s %s %v %s %s %q", m.Tag(), m.Name(), m.Params(), text, m.Span(), m.Body().Text()))
	}
	want := `test unique [model column] {} tags.sql:1:1 "{{ model }}.{{ column }}"
snapshot orders [] {} tags.sql:2:1 " select 1 "
materialization view [] {'default': True, 'adapter': 'duckdb', 'languages': ['sql']} tags.sql:3:1 ""
macro plain [] {} tags.sql:4:1 "{% macro inner() %}{% endmacro %}"`
	if strings.Join(got, "\n") != want {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	if got := tpl.Macros()[1].Span().Text(); got != `{%- snapshot orders -%} select 1 {%- endsnapshot %}` {
		t.Errorf("the span covers %q", got)
	}
	env := &jinja.Env{}
	v, err := env.Call(t.Context(), tpl.Macros()[0], nil, []jinja.Value{"t"}, jinja.Kwarg{Name: "column", Value: "c"})
	if fmt.Sprint(v) != "t.c" {
		t.Errorf("the call gave %v, %v", v, err)
	}
	if out, err := env.Render(t.Context(), tpl, nil); strings.TrimSpace(out.String()) != "False" {
		t.Errorf("a tagged macro must bind no name: %q, %v", out, err)
	}
}

func TestFunctionsFiltersAndTests(t *testing.T) {
	label := func(c *jinja.Call) (jinja.Value, error) {
		text, times, loud := "", 1, false
		if err := c.Bind("text", &text, "times?", &times, "loud?", &loud); err != nil {
			return nil, err
		}
		return fmt.Sprint(text, ":", times, ":", loud), nil
	}
	env := &jinja.Env{
		Filters: map[string]jinja.Func{"upper": label},
		Tests:   map[string]jinja.Func{"pair": func(c *jinja.Call) (jinja.Value, error) { return len(c.Args) == 2, nil }},
		Globals: jinja.Vars{
			"label":  label,
			"data":   map[string]any{"z": []string{"a"}, "a": int64(1), "big": uint64(1 << 63), "small": big.NewInt(2)},
			"broken": jinja.Vars{"part": errors.New("no such part")},
			"render": func(c *jinja.Call) (jinja.Value, error) { return c.Render(parse(t, "inner", fmt.Sprint(c.Args[0]))) },
		},
	}
	expect(t, env, jinja.Vars{"x": 7},
		`{{ label('a', loud=1) }} {{ label(times=none, text='b') }} {{ 'c' | upper(2) }}`, `a:1:true b:1:false c:2:false`,
		`{{ ['d'] | map('upper') | list }} {{ 1 is pair 2 }} {{ 'pair' is test }}`, `['d:1:false'] True True`,
		`{{ data }} {{ render('{{ x }}') }}`, `{'a': 1, 'big': 9223372036854775808, 'small': 2, 'z': ['a']} 7`,
		`{{ label() }}`, `error: model.sql:1:4: label() needs the argument 'text'`,
		`{{ label(1) }}`, `error: model.sql:1:4: the argument 'text' of label() must be a string, not int`,
		`{{ label('a', text='b') }}`, `error: model.sql:1:4: label() got two values for 'text'`,
		`{{ label('a', lod=1) }}`, `error: model.sql:1:4: label() has no parameter 'lod'`,
		`{{ broken.part }}`, `error: model.sql:1:4: no such part`,
		`{{ render('{{ y.z }}') }}`, "error: inner:1:4: 'y' is undefined\n  in macro render, called at model.sql:1:4")
}

type day int

func (d day) String() string                         { return fmt.Sprint("day ", int(d)) }
func (d day) Repr() string                           { return fmt.Sprintf("day(%d)", int(d)) }
func (d day) Key() string                            { return d.String() }
func (d day) FormatSpec(spec string) (string, error) { return spec + d.String(), nil }
func (d day) Attr(name string) (jinja.Value, bool)   { return d + 1, name == "next" }
func (d day) Operate(op string, other jinja.Value, reflected bool) (jinja.Value, bool, error) {
	if n, ok := other.(int); ok && op == "+" {
		return d + day(n), true, nil
	}
	o, ok := other.(day)
	return d < o != reflected, ok && op == "<", nil
}

type row []string

func (r row) Len() int                                  { return len(r) }
func (r row) At(i int) jinja.Value                      { return r[i] }
func (r row) Index(key jinja.Value) (jinja.Value, bool) { return r[0], fmt.Sprint(key) == "id" }

type decimal float64

func (d decimal) Number() jinja.Value { return float64(d) }
func (d decimal) String() string      { return fmt.Sprintf("%.2f", float64(d)) }

func TestValuesOfTheHost(t *testing.T) {
	expect(t, &jinja.Env{}, jinja.Vars{"d": day(1), "r": row{"a", "b"}, "n": decimal(2.5)},
		`{{ d }} {{ [d.next, 2 + d] }} {{ d + 1 == d.next }} {{ {d: 1}[d + 0] }}`, `day 1 [day(2), day(3)] True 1`,
		`{{ [d.next, d] | sort }} {{ '{:%Y}'.format(d) }} {{ d.other is defined }}`, `[day(1), day(2)] %Yday 1 False`,
		`{{ r | join }} {{ r[-1] }} {{ r.id }} {{ r[1:] }} {{ 'b' in r }} {{ r == r }}`, `ab b a ('b',) True True`,
		`{{ n }} {{ n | int }} {{ n * 2 }} {{ n > 2 }} {{ n == 2.5 }} {{ '%d' % n }} {{ n is number }}`,
		`2.50 2 5.0 True True 2 True`,
		`{{ d - 1 }}`, `error: model.sql:1:4: cannot apply - to object and int`)
}

func TestLenientUndefined(t *testing.T) {
	expect(t, &jinja.Env{Lenient: true}, nil,
		`[{{ a.b(1).c[0][1:]() }}]{% for c in a.columns() %}x{% endfor %}{{ none.x.y | default('d') }}`, `[]d`,
		`{% call a.b() %}x{% endcall %}{{ a.b is defined }}`, `False`,
		`{{ a.b + 1 }}`, `error: model.sql:1:4: 'a' is undefined`)
}

func TestEval(t *testing.T) {
	for source, want := range map[string]string{
		`{{ [1, none] }}`: `[1, None]`, `{% if 1 %}{{ 1 + 1 }}{% endif %}`: `2`, `{{ '1' }}`: `'1'`, `1`: `'1'`,
		`{{ 1 }}{{ 2 }}`: `'12'`, ` {{ 1 }}`: `' 1'`, ``: `''`, `{% set x %}{{ 1 }}{% endset %}{{ true }}`: `True`,
	} {
		v, err := (&jinja.Env{}).Eval(t.Context(), parse(t, "value", source), nil)
		if got, _ := jinja.Repr(v); got != want || err != nil {
			t.Errorf("%s gives %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestParseLiteral(t *testing.T) {
	for _, text := range []string{`-1.5`, `True`, `None`, `{'a': [1, ('b',)]}`} {
		v, ok := jinja.ParseLiteral(text)
		if got, _ := jinja.Repr(v); !ok || got != text {
			t.Errorf("%s reads as %s, %v", text, got, ok)
		}
	}
	for _, text := range []string{``, `true`, `[none]`, `name`, `1 + 1`, `1 }}{{ 2`, `1 }}`, `1 -`, `{[]: 1}`, `'a`} {
		if v, ok := jinja.ParseLiteral(text); ok {
			t.Errorf("%s reads as %v", text, v)
		}
	}
}

func TestHelpersForHosts(t *testing.T) {
	d := &jinja.Dict{}
	d.Set("z", jinja.NewList("é", nil))
	if err := d.Put(1, jinja.NewTuple(true)); err != nil || d.Put(d, 1) == nil {
		t.Errorf("a number must be a key, and a dict must not: %v", err)
	}
	if got, err := jinja.JSON(d, false); got != `{"z": ["\u00e9", null], "1": [true]}` {
		t.Errorf("JSON gives %s, %v", got, err)
	}
	clone, _ := jinja.Copy(d)
	same, _ := jinja.Compare("==", clone, d)
	list, _ := clone.(*jinja.Dict).Get("z")
	list.(*jinja.List).Append(1)
	if text, _ := jinja.ToStr(d); !same || text.String() != `{'z': ['é', None], 1: (True,)}` {
		t.Errorf("the copy is equal: %v; after a change to it, the original is %s", same, text)
	}
	if keys, err := jinja.Items(d); fmt.Sprint(keys) != "[z 1]" {
		t.Errorf("the items are %v, %v", keys, err)
	}
}

func TestRendersShareATemplate(t *testing.T) {
	env := hostEnv(t, `{% macro grow(n, seen=[]) %}{% do seen.append(n) %}{{ return(seen) }}{% endmacro %}`)
	long := strings.Repeat("x", 600)
	tpl := parse(t, "shared", `{% set ns = namespace(s='`+long+`') %}
		{%- for i in range(50) %}{% set ns.s = ns.s ~ grow(n) | join %}{% endfor %}{{ ns.s }}`)
	var group sync.WaitGroup
	for n := range 8 {
		group.Go(func() {
			for range 50 {
				out, err := env.Render(t.Context(), tpl, jinja.Vars{"n": n})
				if out.String() != long+strings.Repeat(fmt.Sprint(n), 50) {
					t.Errorf("render %d gives %s, %v", n, out, err)
				}
			}
		})
	}
	group.Wait()
}
