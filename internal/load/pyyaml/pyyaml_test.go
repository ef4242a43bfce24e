package pyyaml_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pylib"
	"github.com/moult/moult/internal/load/pyyaml"
)

// recorded reads pairs of an input and what PyYAML made of it.
func recorded(t *testing.T, path string) (pairs [][2]string) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &pairs)
	}
	if err != nil {
		t.Fatal(err)
	}
	return pairs
}

func TestLoadGivesWhatPyYAMLGives(t *testing.T) {
	for _, pair := range recorded(t, "testdata/load.json") {
		got := "error"
		v, err := pyyaml.Load(pair[0])
		if err == nil {
			got, err = jinja.Repr(v)
		}
		if got != pair[1] {
			t.Errorf("%q: got %s, want %s (%v)", pair[0], got, pair[1], err)
		}
	}
}

func TestDumpGivesWhatPyYAMLGives(t *testing.T) {
	for _, pair := range recorded(t, "testdata/dump.json") {
		v, err := pylib.FromJSON(pair[0])
		if err != nil {
			t.Fatal(err)
		}
		if got, err := pyyaml.Dump(v, false); got != pair[1] {
			t.Errorf("got %q, want %q (%v)", got, pair[1], err)
		}
	}
}

func TestDumpSortsKeysAndAnchorsWhatIsShared(t *testing.T) {
	shared, dict := jinja.NewList(1), &jinja.Dict{}
	dict.Set("b", shared)
	dict.Set("a", shared)
	if got, err := pyyaml.Dump(dict, true); got != "a: &id001\n- 1\nb: *id001\n" {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := pyyaml.Dump(jinja.Vars{}, false); err == nil {
		t.Errorf("an object was written as %q", got)
	}
}

func TestAScalarKnowsItsBytes(t *testing.T) {
	for _, c := range [][3]string{
		{"k: ", "plain text", "  # comment"},
		{"k: ", "two\r\n  lines", "\r\nz: 1"},
		{"{é😀: why?, y: \"\\/\", k: ", "é?", " , z: 1}"},
		{"k: ", `'it''s'`, " # '"},
		{"k: ", `"a\"b\\"`, ` # "`},
		{"k: &x !!str # comment\n  ", "12", ""},
		{"k: ", "|- # a\n  a\n\n   # b", "\n\nz: 1"},
		{"k: ", ">", "\nz: 1"},
		{"a: 'x\u2028 y'\nk:\t", "b", ""},
		{"a: &x ", "b", "\nk: *x"},
		{"<<: {k: ", "b", "}"},
		{"k: a\nk: ", "b", ""},
		{"k:", "", "\nz: 1"},
	} {
		root, err := pyyaml.Parse(&textfile.File{Text: c[0] + c[1] + c[2]})
		if n := root.Get("k"); n == nil || n.Start != len(c[0]) || n.End != len(c[0]+c[1]) {
			t.Errorf("%q: got %+v, %v", c, n, err)
		}
	}
}

func TestErrorsHaveAPlaceAndAHint(t *testing.T) {
	bomb := "a0: &a0 [x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	for _, c := range []struct {
		text string
		code diag.Code
		line int
		hint string
	}{
		{"a:\n  b: 1\n  c: 2\n d: 3\ne: 4\n", diag.BadSyntax, 4, "indentation"},
		{"a:\r\n\tb: 1\r\n", diag.BadSyntax, 2, "spaces"},
		{"a: 1\nb: {{ var('x') }}\n", diag.BadSyntax, 2, "quotes"},
		{"a: 1\nb: *hunter2\n", diag.BadSyntax, 2, "anchor"},
		{"a: 1\nb: !hunter2\n", diag.BadSyntax, 2, "quotes"},
		{"a: 1\nb: 2021-02-29\n", diag.BadSyntax, 2, "quotes"},
		{"a: 1\n---\nb: 2\n", diag.BadSyntax, 2, "---"},
		{"a: &a\n  - *a\n", diag.BadSyntax, 2, "Write"},
		{bomb, diag.OverLimit, 7, "aliases"},
	} {
		_, err := pyyaml.Parse(&textfile.File{Path: "a.yml", Text: c.text})
		var d diag.Diagnostic
		if !errors.As(err, &d) || d.Code != c.code || d.Line != c.line || !strings.Contains(d.Hint, c.hint) ||
			strings.Contains(d.Message, "hunter2") {
			t.Errorf("%.40q: got %v", c.text, err)
		}
	}
}

func TestAnEmptyFileHasNoNode(t *testing.T) {
	for _, text := range []string{"", "# comment\n", "---\n"} {
		if root, err := pyyaml.Parse(&textfile.File{Text: text}); root != nil || err != nil {
			t.Errorf("%q: got %+v, %v", text, root, err)
		}
	}
}
