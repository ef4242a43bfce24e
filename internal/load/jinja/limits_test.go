package jinja_test

import (
	"context"
	"errors"
	"flag"
	"runtime"
	"strings"
	"testing"

	"github.com/moult/moult/internal/load/jinja"
)

var defaultLimits = flag.Bool("default-limits", false, "try the runaway templates under the default limits, which is slow")

func TestRunawayTemplatesAreRefused(t *testing.T) {
	forever := func(start, body string) string {
		return "{% set ns = namespace(v=" + start + ") %}{% for i in range(99999) %}{% for j in range(99999) %}" + body +
			"{% endfor %}{% endfor %}"
	}
	grow := func(start, next string) string { return forever(start, "{% set ns.v = "+next+" %}") }
	after := func(times, start, next, use string) string {
		return "{% set ns = namespace(v=" + start + ", w=" + start + ") %}{% for i in range(" + times + ") %}" +
			"{% set ns.v = " + next + " %}{% set ns.w = " + strings.ReplaceAll(next, ".v", ".w") + " %}{% endfor %}" +
			"{{ " + use + " }}"
	}
	limits := jinja.Limits{Steps: 1_000_000, Memory: 32 << 20, String: 4 << 20}
	if *defaultLimits {
		limits = jinja.Limits{}
	}
	for name, source := range map[string]string{
		"recursion":          `{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}`,
		"wide recursion":     `{% macro m(n) %}{% if n %}{% do m(n - 1), m(n - 1) %}{% endif %}{% endmacro %}{{ m(99) }}`,
		"recursive loop":     `{% for i in [1] recursive %}{{ loop([1]) }}{% endfor %}`,
		"growing loop":       `{% for i in numbers %}{% do numbers.append(i) %}{% endfor %}`,
		"idle loops":         forever("0", ""),
		"output":             forever("0", "select 1 union all "),
		"output of bits":     forever("0", "{{ 1 }}"),
		"range":              `{{ range(10 ** 12) }}`,
		"range beyond int":   `{{ range(10 ** 30) }}`,
		"range of all ints":  `{{ range(-9223372036854775807, 9223372036854775807) }}`,
		"string":             `{{ 'x' * 10 ** 12 }}`,
		"string overflow":    `{{ 'abcd' * 2 ** 62 }}`,
		"list":               `{{ [1, 2, 3, 4] * 2 ** 62 }}`,
		"power":              `{{ 10 ** (10 ** 10) }}`,
		"squaring":           grow("3", "ns.v * ns.v"),
		"big arithmetic":     forever("3 ** 40000", "{% do ns.v // (7 ** 9000) %}"),
		"doubled string":     grow("'x'", "ns.v ~ ns.v"),
		"doubled list":       grow("[1]", "ns.v + ns.v"),
		"extended list":      forever("[1]", "{% do ns.v.extend(ns.v) %}"),
		"replace":            grow("'xx'", "ns.v.replace('x', ns.v)"),
		"join":               grow("'xx'", "ns.v | join(ns.v)"),
		"escapes":            grow(`'\\'`, "[ns.v] | string"),
		"many strings":       forever("'x' * 1000000", "{% do numbers.append(ns.v ~ j) %}"),
		"many keys":          forever("0", "{% do table.update({(i, j): j}) %}"),
		"chained namespaces": forever("0", "{% set n = namespace() %}{% set n.v = ns.v %}{% set ns.v = n %}"),
		"searching":          forever("'x' * 1000000", "{% do 'xy' in ns.v %}"),
		"sorting":            forever("range(99999) | list", "{% do ns.v | sort(true) %}"),
		"inserting":          forever("[]", "{% do ns.v.insert(0, 1) %}"),
		"width":              `{{ '%999999999999d' % 1 }}`,
		"precision":          `{{ '{:.999999999999f}'.format(1) }}`,
		"padding":            `{{ 'x' | center(10 ** 12) }}`,
		"indent":             `{{ [[1]] | tojson(10 ** 12) }}`,
		"batch":              `{{ [1] | batch(10 ** 12, 0) | list }}`,
		"slices":             `{{ [1] | slice(10 ** 12) | list }}`,
		"lipsum":             `{{ lipsum(10 ** 12) }}`,
		"shared printed":     after("99", "[]", "[ns.v, ns.v]", "ns.v"),
		"shared compared":    after("99", "[]", "[ns.v, ns.v]", "ns.v == ns.w"),
		"shared hashed":      after("99", "()", "(ns.v, ns.v)", "{ns.v: 1}"),
		"shared as JSON":     after("99", "[]", "[ns.v, ns.v]", "ns.v | tojson"),
		"deep list":          after("20000", "[]", "[ns.v]", "ns.v"),
		"deep generator":     after("20000", "[1]", "ns.v | select", "ns.v | list"),
		"cycle as JSON":      `{% do numbers.append(numbers) %}{{ numbers | tojson }}`,
		"brackets":           "{{ " + strings.Repeat("(", 100_000),
		"signs":              "{{ " + strings.Repeat("- ", 100_000),
		"blocks":             strings.Repeat("{% if 1 %}", 100_000),
		"long sum":           "{{ 1" + strings.Repeat("+1", 100_000) + " }}",
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := render(t, &jinja.Env{Limits: limits}, jinja.Syntax{}, source); !errors.Is(err, jinja.ErrLimit) {
				t.Errorf("got %v", err)
			}
			runtime.GC() // so that the peak of the process is that of one template
		})
	}
}

func TestLargeTemplatesFitTheDefaultLimits(t *testing.T) {
	expect(t, &jinja.Env{}, nil,
		`{% set ns = namespace(a='', b='') %}{% for i in range(50000) %}{% set ns.a = ns.a ~ 'select ' ~ i ~ ' union all ' %}
			{%- set ns.b = ns.b + 'x' %}{% endfor %}{{ ns.a | length }} {{ ns.b | length }}`, `1138890 50000`,
		`{% macro m(n) %}{{ m(n - 1) if n else 'end' }}{% endmacro %}{{ m(240) }}`, `end`)
}

func TestARenderEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	vars := jinja.Vars{"cancel": func(*jinja.Call) (jinja.Value, error) { cancel(); return nil, nil }}
	_, err := (&jinja.Env{}).Render(ctx, parse(t, "slow", `{{ cancel() }}{% for i in range(99999) %}{% endfor %}`), vars)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
