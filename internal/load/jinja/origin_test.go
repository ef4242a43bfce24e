package jinja_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/moult/moult/internal/load/jinja"
)

// checkOrigins checks what holds for any output: the origins cover it, lie within their templates, and tell the truth.
func checkOrigins(t testing.TB, source string, out jinja.Str) {
	t.Helper()
	text, covered := out.String(), 0
	for _, o := range out.Origins(0, len(text)) {
		if o.Start != covered || o.End <= o.Start || o.Span.Text() == "" {
			t.Fatalf("%q: after byte %d comes %+v", source, covered, o)
		}
		if o.Verbatim && o.Span.Text() != text[o.Start:o.End] {
			t.Fatalf("%q: %q is said to be a copy of %q", source, text[o.Start:o.End], o.Span.Text())
		}
		covered = o.End
	}
	if covered != len(text) {
		t.Fatalf("%q: the origins end at byte %d of %d", source, covered, len(text))
	}
}

type relation struct{ name jinja.Str }

func (r relation) Str() jinja.Str { return r.name }

func TestOrigins(t *testing.T) {
	env := hostEnv(t, "{% macro total(c) %}sum({{ c }}){% endmacro %}\n{% macro outer(c) %}{{ total(c) }}{% endmacro %}")
	env.Globals["ref"] = func(c *jinja.Call) (jinja.Value, error) { return relation{jinja.StrAt("db.t", c.Span())}, nil }
	// Each origin is text=place if it is verbatim and else text~source, with <place for each expression on the way.
	for source, want := range map[string]string{
		`a {{ 1 + 1 }}`:                `a =model.sql:1:1 | 2~1 + 1`,
		`{{ 'ab\tc' }}`:                "ab=model.sql:1:5<1:4 | \t~\\t<1:4 | c=model.sql:1:9<1:4",
		"a\r\nb\rc":                    "a=model.sql:1:1 | \nb=model.sql:1:2 | \n~\r | c=model.sql:3:1",
		`{{ ('a' ~ 'B') | upper }}`:    `A~a<1:4 | B=model.sql:1:12<1:4`,
		`{{ ['id'] }}`:                 `['~['id'] | id=model.sql:1:6<1:4 | ']~['id']`,
		`{{ 'x=%d' % 1 }}`:             `x==model.sql:1:5<1:4 | 1~'x=%d' % 1`,
		`{{ 'from ' ~ ref('t') }}`:     `from =model.sql:1:5<1:4 | db.t~ref('t')<1:4`,
		`{% raw %}{{ a }}{% endraw %}`: `{{ a }}=model.sql:1:10`,
		`{{ outer('amount') }}`: `sum(=macros.sql:1:21<2:24<1:4 | amount=model.sql:1:11<1:28<2:24<1:4 | ` +
			`)=macros.sql:1:32<2:24<1:4`,
	} {
		out, err := render(t, env, jinja.Syntax{}, source)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, o := range out.Origins(0, len(out.String())) {
			text := out.String()[o.Start:o.End]
			if o.Verbatim {
				text += "=" + o.Span.String()
			} else {
				text += "~" + o.Span.Text()
			}
			for _, via := range o.Via {
				line, column := via.Position()
				text += fmt.Sprintf("<%d:%d", line, column)
			}
			got = append(got, text)
		}
		if strings.Join(got, " | ") != want {
			t.Errorf("%s\n got %q\nwant %q", source, strings.Join(got, " | "), want)
		}
	}
}

func TestAHostKeepsOrigins(t *testing.T) {
	out, _ := render(t, &jinja.Env{}, jinja.Syntax{}, "abc")
	swapped, _ := jinja.Concat(out.Slice(2, 3), out.Slice(0, 2))
	if o, ok := swapped.Origin(2); swapped.String() != "cab" || !ok || o.Span.Start != 1 || o.Span.End != 2 {
		t.Errorf("the last byte of %s comes from %+v", swapped, o)
	}
	if o, ok := swapped.Origin(3); ok {
		t.Errorf("a byte beyond the end comes from %+v", o)
	}
}

func TestEveryByteHasATrueOrigin(t *testing.T) {
	g := &generator{Rand: rand.New(rand.NewPCG(*seed, 1))}
	for range *generated {
		for _, source := range []string{g.expand("{{ $S }}", 4), g.program(), g.whitespace()} {
			if out, err := render(t, testEnv(), jinja.Syntax{}, source); err == nil {
				checkOrigins(t, source, out)
			}
		}
	}
}

// A rename edits the source of an output byte, and counts on that byte, and only copies of it, to change.
func TestEditingAnOriginEditsTheOutput(t *testing.T) {
	g := &generator{Rand: rand.New(rand.NewPCG(*seed, 2))}
	for range *generated {
		source := g.expand(`{% macro m(x) %} (q{{ x }}) {% endmacro %}{% set b %}q {{ $q }}{% endset %}`+
			`{% set long = '`+strings.Repeat("é", 300)+`' ~ $q %}{{ $q }}{{ b }}{{ long ~ $q }}{{ long ~ $q }}`, 3)
		out, err := render(t, &jinja.Env{}, jinja.Syntax{}, source)
		if err != nil {
			t.Fatal(source, err)
		}
		checkOrigins(t, source, out)
		copies := map[int][]int{} // of each q in the source
		var places []int
		for i, c := range []byte(out.String()) {
			if o, _ := out.Origin(i); c == 'q' {
				if !o.Verbatim {
					t.Fatalf("%s: byte %d of %q lost its place", source, i, out)
				}
				copies[o.Span.Start], places = append(copies[o.Span.Start], i), append(places, o.Span.Start)
			}
		}
		place, want := places[g.IntN(len(places))], []byte(out.String())
		for _, i := range copies[place] {
			want[i] = 'z'
		}
		edited, err := render(t, &jinja.Env{}, jinja.Syntax{}, source[:place]+"z"+source[place+1:])
		if edited.String() != string(want) {
			t.Fatalf("%s with byte %d edited\n got %q, %v\nwant %q", source, place, edited, err, want)
		}
	}
}
