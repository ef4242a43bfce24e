package header

import (
	"strings"
	"testing"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/sql/parse"
)

var testKeys = []string{"materialized", "description", "tags", "columns", "unique_key", "contract"}

func fileOf(text string) *textfile.File { return &textfile.File{Path: "f", Text: text} }

// outline writes a key and its value as key=value, and a String between < and >.
func outline(nodes ...*Node) string {
	var parts []string
	for _, n := range nodes {
		text := map[Kind]string{Word: n.Text, String: "<" + n.Text + ">"}[n.Kind]
		switch n.Kind {
		case List:
			text = "[" + outline(n.Items...) + "]"
		case Group:
			text = "(" + outline(n.Items...) + ")"
		}
		if n.Value != nil {
			text += "=" + outline(n.Value)
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " ")
}

var headers = []struct{ text, want string }{
	{"", ""},
	{"MODEL ();", ""},
	{"model(a 1,b 'x')", "a=1 b=<x>"},
	{"/* a /* nested */ banner */ MODEL ( -- why\n a /* c */ 1 , ) ;\n-- next\n", "a=1"},
	{"MODEL (a [x, (y, z),], b (c (d e)));", "a=[x (y z)] b=(c=(d=e))"},
	{`MODEL (a "say ""hi""; (ok) -- no", b 'it''s');`, `a=<say "hi"; (ok) -- no> b=<it's>`},
	{"MODEL (a 'two\r\nlines');", "a=<two\nlines>"},
	{"MODEL (c (type DECIMAL(10, 2), d 1));", "c=(type=DECIMAL(10, 2) d=1)"},
	{"MODEL (c (type TIMESTAMP(3)\n  WITH TIME ZONE));", "c=(type=TIMESTAMP(3) WITH TIME ZONE)"},
	{"MODEL (c (type MAP<STRING, INT>), d (type INT[]));", "c=(type=MAP<STRING, INT>) d=(type=INT[])"},
	{"MODEL (columns (type (type TEXT)));", "columns=(type=(type=TEXT))"},
	{`MODEL (a marts."Old Orders", b bounded-7d, c [*], to ref('x'));`, `a=marts."Old Orders" b=bounded-7d c=[*] to=ref=(<x>)`},
	{"MODEL\u00a0(a\u00a01,\u200b\tb\u30002);", "a=1 b=2"},
	{"-- materialized: view\r-- Owner: me\r--tags:a, b -- why\r", "materialized=view tags=[a b]"},
	{"-- description: It's 5\" -- really\n", `description=<It's 5" -- really>`},
	{"-- description: \"quoted\" -- why\n", "description=<quoted>"},
	{"-- columns: (a (type INT),\n--   b)\n-- CONTRACT : true\n", "columns=(a=(type=INT) b) CONTRACT=true"},
	{"-- tags: [a]\nMODEL (b 1);", "tags=[a] b=1"},
	{"-- Tags are for people: see the wiki\n-- Contact: me\n", ""},
}

func TestParse(t *testing.T) {
	const query = "SELECT model FROM t -- tags: not a key"
	for _, c := range headers {
		text := c.text + query
		h, diags := Parse(fileOf(text), testKeys)
		if got := outline(h.Entries()...); got != c.want || len(diags) > 0 || text[h.End:] != query {
			t.Errorf("%q: got %s before %q, %v", c.text, got, text[h.End:], diags)
		}
	}
}

// In a broken text, ^ stands before the place of the error.
func wantErrorAt(t *testing.T, marked, message string, parse func(*textfile.File) diag.List) {
	t.Helper()
	at := strings.Index(marked, "^")
	file := fileOf(strings.Replace(marked, "^", "", 1))
	diags := parse(file)
	if len(diags) != 1 || diags[0].String() != file.Pos(at, at).String() || !strings.Contains(diags[0].Error(), message) || diags[0].Hint == "" {
		t.Errorf("%q: got %v", marked, diags)
	}
}

func TestParseRefuses(t *testing.T) {
	for text, message := range map[string]string{
		"^MODEL materialized view;":      "expected ( after MODEL",
		"MODEL ^(a 1":                    "never closed",
		"MODEL ^(a 1;\nSELECT 1":         "never closed",
		"MODEL (a 1\n^SELECT 1":          "before the query",
		"MODEL (a 1,^, b 2)":             "Remove the comma",
		"MODEL (a [1^))":                 "expected ]",
		"MODEL (é 'it'^s')":              "written twice",
		"MODEL (a ^'x)":                  "quote is never closed",
		"^/* banner":                     "comment is never closed",
		"-- tags: ^[a,\nSELECT 1":        "never closed",
		"-- tags: a^]":                   "closes nothing",
		"-- tags: ^'a\n-- contract: 'b'": "quote is never closed",
	} {
		wantErrorAt(t, text, message, func(file *textfile.File) diag.List {
			_, diags := Parse(file, testKeys)
			return diags
		})
	}
}

func TestParseSchemas(t *testing.T) {
	groups, diags := ParseSchemas(fileOf("-- rows\nSCHEMA (name a);\nschema (name b)\nSELECT 1"))
	if got := outline(groups...); got != "(name=a) (name=b)" || len(diags) != 1 || diags[0].Line != 4 {
		t.Errorf("got %s, %v", got, diags)
	}
}

func TestName(t *testing.T) {
	for text, want := range map[string]parse.Ident{
		"Amount":   {Name: "Amount"},
		"größe_2":  {Name: "größe_2"},
		`"A""b.c"`: {Name: `A"b.c`, Quoted: true},
		"Line No":  {Name: "Line No", Quoted: true},
		"2026":     {Name: "2026", Quoted: true},
		"a.b":      {Name: "a.b", Quoted: true},
	} {
		if got := Name(text); got != want {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}

// checkSpans requires what an edit of a file relies on: every span lies in the text, and a bare word's spells it.
func checkSpans(t *testing.T, file *textfile.File, nodes ...*Node) {
	for _, n := range nodes {
		if n == nil {
			continue
		}
		if n.Start < 0 || n.End < n.Start || n.End > len(file.Text) {
			t.Fatalf("the span of %+v is outside the text", *n)
		}
		if written := n.Span.Text(file.Text); !n.YAML && n.Kind == Word && !strings.Contains(n.Text, " ") && written != n.Text {
			t.Fatalf("%q is written %q", n.Text, written)
		}
		if inner := n.Locate(file.Text, parse.Span{End: len(n.Text)}); n.IsScalar() && !n.Contains(inner) {
			t.Fatalf("the text of %+v is located at %v", *n, inner)
		}
		n.Path()
		checkSpans(t, file, n.Value)
		checkSpans(t, file, n.Items...)
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range headers {
		f.Add([]byte(c.text + "SELECT 1"))
	}
	for _, c := range documents {
		f.Add([]byte(c.text))
	}
	f.Add([]byte("SCHEMA (name a, columns (id (type INT)));"))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := textfile.Decode("f", data)
		if err != nil {
			return
		}
		h, diags := Parse(file, testKeys)
		if !diags.HasErrors() {
			checkSpans(t, file, h.Entries()...)
			// The header does not depend on the query, nor on how its lines end.
			again, _ := Parse(fileOf(textfile.UnixLines(file.Text[:h.End])+"\nSELECT 2"), testKeys)
			if got, want := outline(again.Entries()...), outline(h.Entries()...); got != textfile.UnixLines(want) {
				t.Fatalf("read as %q, and alone as %q", want, got)
			}
		}
		groups, schemaDiags := ParseSchemas(file)
		checkSpans(t, file, groups...)
		root, yamlDiags := ParseYAML(file)
		checkSpans(t, file, root)
		for _, d := range append(append(diags, schemaDiags...), yamlDiags...) {
			if line, _ := file.Line(d.Line); d.Line < 1 || d.Col < 1 || d.Col+d.Width > len([]rune(line))+1 {
				t.Fatalf("the place is outside its line: %v", d)
			}
		}
	})
}
