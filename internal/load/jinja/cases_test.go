package jinja_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/moult/moult/internal/load/jinja"
)

const casesFile = "testdata/cases.txt"

// Every template of the cases and of the generators can use these variables, and import this library.
const (
	variables = `{'name': 'orders', 'numbers': [3, 1, 2], 'words': ['pear', 'Fig', 'apple'],
		'table': {'k': 'v', 'list': [1, 2]},
		'rows': [{'id': 2, 'kind': 'b'}, {'id': 1, 'kind': 'a', 'note': 'x'}, {'id': 3, 'kind': 'B'}]}`
	library = `{% set version = 2 %}{% set _hidden = 1 %}{% macro twice(x) %}{{ x }}{{ x }}{% endmacro %}text`
)

func testEnv() *jinja.Env {
	return &jinja.Env{
		Import: func(name string) (*jinja.Template, error) { return jinja.Parse(name, library) },
		Globals: jinja.Vars{"set": func(c *jinja.Call) (jinja.Value, error) {
			var items jinja.Value
			if err := c.Bind("items", &items); err != nil {
				return nil, err
			}
			return jinja.NewSet(items)
		}},
	}
}

func testVars() jinja.Vars {
	d, _ := jinja.ParseLiteral(variables)
	vars := jinja.Vars{}
	for name, v := range d.(*jinja.Dict).All() {
		vars[name.(jinja.Str).String()] = v
	}
	return vars
}

func render(t testing.TB, env *jinja.Env, syntax jinja.Syntax, source string) (jinja.Str, error) {
	tpl, err := syntax.Parse("model.sql", source)
	if err != nil {
		return jinja.Str{}, err
	}
	return env.Render(t.Context(), tpl, testVars())
}

// outcome is how the cases file writes a result.
func outcome(output string, failed bool) string {
	if failed {
		return "fails"
	}
	return strconv.Quote(output)
}

type testCase struct {
	heading            string // the comments and empty lines before it
	line, source, want string
}

func readCases(t testing.TB) (cases []testCase) {
	data, err := os.ReadFile(casesFile)
	if err != nil {
		t.Fatal(err)
	}
	heading := ""
	for line := range strings.Lines(string(data)) {
		line = strings.TrimSuffix(line, "\n")
		switch {
		case line == "" || strings.HasPrefix(line, "# "):
			heading += line + "\n"
		case line[0] == '\t':
			cases[len(cases)-1].want = line[1:]
		default:
			source := strings.NewReplacer("⏎", "\n", "␍", "\r").Replace(line)
			cases, heading = append(cases, testCase{heading: heading, line: line, source: source}), ""
		}
	}
	return cases
}

func TestCases(t *testing.T) {
	for _, c := range readCases(t) {
		out, err := render(t, testEnv(), jinja.Syntax{}, c.source)
		if got := outcome(out.String(), err != nil); got != c.want {
			t.Errorf("%s\n got %s (error: %v)\nwant %s", c.line, got, err, c.want)
		}
	}
}
