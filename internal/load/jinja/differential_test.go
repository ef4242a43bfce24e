package jinja_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/moult/moult/internal/load/jinja"
)

var (
	update    = flag.Bool("update", false, "write Jinja2's results into "+casesFile)
	seed      = flag.Uint64("seed", 1, "of the generated templates")
	generated = flag.Int("generated", 500, "how many templates each generator makes")
)

type jinja2Result struct{ Output, Error string }

func jinja2(t *testing.T, syntax jinja.Syntax, templates []string) []jinja2Result {
	python := cmp.Or(os.Getenv("MOULT_TEST_PYTHON"), "python3")
	if err := exec.CommandContext(t.Context(), python, "-c", "import jinja2").Run(); err != nil {
		stop := t.Skipf
		if os.Getenv("CI") != "" {
			stop = t.Fatalf
		}
		stop("%s cannot import jinja2 (%v): install it, or set MOULT_TEST_PYTHON to a Python that has it", python, err)
	}
	request, err := json.Marshal(map[string]any{
		"syntax": syntax, "variables": variables, "library": library, "templates": templates,
	})
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), python, "-X", "utf8", "testdata/oracle.py")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(request), os.Stderr
	answer, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	var results []jinja2Result
	if err := json.Unmarshal(answer, &results); err != nil || len(results) != len(templates) {
		t.Fatalf("got %d results for %d templates: %v", len(results), len(templates), err)
	}
	return results
}

func TestCasesAreJinja2s(t *testing.T) {
	cases := readCases(t)
	var templates []string
	for _, c := range cases {
		templates = append(templates, c.source)
	}
	var file strings.Builder
	for i, result := range jinja2(t, jinja.Syntax{}, templates) {
		c, got := cases[i], outcome(result.Output, result.Error != "")
		fmt.Fprintf(&file, "%s%s\n\t%s\n", c.heading, c.line, got)
		if got != c.want && !*update {
			t.Errorf("%s\n  Jinja2: %s %s\nthe file: %s", c.line, got, result.Error, c.want)
		}
	}
	if *update {
		if err := os.WriteFile(casesFile, []byte(file.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// Python prints an address for a generator or a function.
var address = regexp.MustCompile(`(?i) at 0x|\+at\+0x|%20at%20`)

func TestGeneratedTemplatesRenderAsInJinja2(t *testing.T) {
	for _, kind := range []struct {
		name     string
		generate func(*generator) string
		syntax   jinja.Syntax
	}{
		{name: "expressions", generate: (*generator).typedPrint},
		{name: "mistyped", generate: (*generator).mistypedPrint},
		{name: "formats", generate: (*generator).formatPrint},
		{name: "prose", generate: (*generator).prosePrint},
		{name: "statements", generate: (*generator).program},
		{name: "tokens", generate: (*generator).tokenSoup},
		{name: "whitespace", generate: (*generator).whitespace},
		{"trimmed", (*generator).whitespace, jinja.Syntax{TrimBlocks: true, LStripBlocks: true, KeepTrailingNewline: true}},
	} {
		t.Run(kind.name, func(t *testing.T) {
			g := &generator{Rand: rand.New(rand.NewPCG(*seed, 0))}
			templates := make([]string, *generated)
			for i := range templates {
				templates[i] = kind.generate(g)
			}
			rendered, differences := 0, 0
			for i, want := range jinja2(t, kind.syntax, templates) {
				out, err := render(t, testEnv(), kind.syntax, templates[i])
				if address.MatchString(want.Output) || errors.Is(err, jinja.ErrLimit) {
					continue
				}
				if err == nil {
					rendered++
				}
				if outcome(out.String(), err != nil) != outcome(want.Output, want.Error != "") {
					if differences++; differences <= 25 {
						t.Errorf("%q\n got %q %v\nwant %q %s", templates[i], out, err, want.Output, want.Error)
					}
				}
			}
			t.Logf("%d of %d rendered; %d differ", rendered, len(templates), differences)
			if rendered < len(templates)/10 {
				t.Error("too few templates render for the comparison to mean much")
			}
		})
	}
}
