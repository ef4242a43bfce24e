package header

import (
	"fmt"
	"strings"
	"testing"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/sql/parse"
)

var documents = []struct{ text, want string }{
	{"# nothing\n", "()"},
	{"a: 0123\nB: no\nc:\nd: ~\ne: 'null'", "(a=0123 B=no c d e=<null>)"},
	{"a: [x, {y: z}]\r\nb:\r\n- c: 1\r\n", "(a=[x (y=z)] b=[(c=1)])"},
	{"a: 1\n---\nb: 2\n", "(a=1 b=2)"},
	{"a: |\n  x\n  y\nb: >\n  x\n  y\n", "(a=<x\ny\n> b=<x y\n>)"},
	{"a: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}\nc: *base", "(a=(x=1 y=2) b=(y=3 x=1) c=(x=1 y=2))"},
	{"a:\n\t- b:\t1\n\t\tc: \"\t\"\n", "(a=[(b=1 c=<\t>)])"},
	{"a:\n    b:\n\tc: 1\n\td:\n\t    e: 2\n    f: 3\n    g:\n      h: 4\n\t# why\n", ""},
	{"a:\n\u00a0\u00a0b:\u00a0x\u00a0y\u00a0# why", "(a=(b=x\u00a0y))"},
}

func TestParseYAML(t *testing.T) {
	for _, c := range documents {
		root, diags := ParseYAML(fileOf(c.text))
		switch {
		case c.want == "":
			if len(diags) != 1 || !strings.Contains(diags[0].Message, "tab's width") {
				t.Errorf("%q: got %v", c.text, diags)
			}
		case len(diags) > 0:
			t.Errorf("%q: %v", c.text, diags)
		case outline(root) != c.want:
			t.Errorf("%q: got %q", c.text, outline(root))
		}
	}
}

func TestParseYAMLRefuses(t *testing.T) {
	parse := func(file *textfile.File) diag.List {
		_, diags := ParseYAML(file)
		return diags
	}
	for text, message := range map[string]string{
		"a:\n  - b: 1\n    c: 2\n   ^d: 3\ne: 4\n": "not valid YAML",
		"a: 1\n^b: x: y\n":                         "not valid YAML",
		"a: 1\n^b: *secret\n":                      "names no anchor",
		"a: !env ^X":                               "is a tag",
		"a: {^{ var('x') }}":                       "templates",
		"^just words":                              "key: value",
		"a: &x [^*x]":                              "holds itself",
	} {
		wantErrorAt(t, text, message, parse)
	}
	doubling := "k0: &a0 [x, x]\n"
	for i := 1; i < 60; i++ {
		doubling += fmt.Sprintf("k%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	if diags := parse(fileOf(doubling)); len(diags) != 1 || !strings.Contains(diags[0].Message, "too far") {
		t.Errorf("got %v", diags)
	}
}

func TestLocateFindsWhatSpellsAWord(t *testing.T) {
	for _, text := range []string{
		"é: {ü: x, k: it is amount}", "k: &name 'it''s amount'", `k: "\u00e9\n amount"`, "k: >\n  one\n  amount\n", "k: one\r\n  amount", "a:\n\t\tk: the amount",
	} {
		root, diags := ParseYAML(fileOf(text))
		if len(diags) > 0 {
			t.Fatal(diags)
		}
		value := root
		for value.Kind == Group {
			value = value.Items[len(value.Items)-1].Value
		}
		start := strings.Index(value.Text, "amount")
		if got := value.Locate(text, parse.Span{Start: start, End: start + len("amount")}); got.Text(text) != "amount" {
			t.Errorf("%q: got %q", text, got.Text(text))
		}
	}
}
