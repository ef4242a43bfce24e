package decide_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/moult/moult/internal/engine/decide"
)

var update = flag.Bool("update", false, "rewrite the decisions in testdata")

const arrow = "=>\n"

// TestGolden decides the cases in testdata. Above a case's arrow, each `model` line is a header
// and a select list that is built in turn, and other lines give facts for the next one (see
// world.note). Below the arrow is the decision on the last.
func TestGolden(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatal("no cases", err)
	}
	config := configure(t)
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for i, file := range archive.Files {
			t.Run(file.Name, func(t *testing.T) {
				story, want, _ := strings.Cut(string(file.Data), arrow)
				w := &world{t: t, config: config}
				got := w.describe(w.play(story))
				archive.Files[i].Data = []byte(story + arrow + got)
				if got != want && !*update {
					t.Errorf("got\n%swant\n%s", got, want)
				}
			})
		}
		if *update {
			if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// decidePurely fails the test if a decision changes its facts, or differs from a second one.
func decidePurely(t *testing.T, facts *decide.Facts) decide.Decision {
	snapshot := func() string {
		text, err := json.Marshal([]any{facts.Draft, facts.Stored, facts.Inputs, facts.Query, facts.Origin})
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	before := snapshot()
	decision := decide.Model(facts)
	if after := snapshot(); after != before {
		t.Errorf("the facts changed from\n%s\nto\n%s", before, after)
	}
	if again := decide.Model(facts); !reflect.DeepEqual(again, decision) {
		t.Errorf("the same facts gave\n%+v\nand\n%+v", decision, again)
	}
	return decision
}

func (w *world) describe(decision decide.Decision, asked []decide.Question) string {
	var out strings.Builder
	line := func(format string, args ...any) {
		out.WriteString(strings.TrimSpace(fmt.Sprintf(format, args...)) + "\n")
	}
	step := decision.Step
	line("%s by %s write: %s", step.Action, step.Write(w.options), step.Reason)
	for _, q := range asked {
		line("asks %s", strings.Join(strings.Fields(fmt.Sprint(q.Asks, " ", q.Kind, " ", q.Column.Name, " ", q.To)), " "))
	}
	for _, m := range step.ColumnMigrations {
		line("migration %s -> %s: %s, %s", m.From, m.To, m.Discovery, m.Decision)
	}
	for _, rename := range step.Renamed {
		line("renamed %s -> %s", rename.From, rename.To)
	}
	for _, c := range step.Changes {
		line("change %s %s: %s -> %s", c.Kind, c.Column, cmp.Or(c.From, "none"), cmp.Or(c.To, "none"))
	}
	if step.Loss != nil {
		line("loss %s; archive %s", step.Loss.Cause, cmp.Or(step.Loss.Archive.Name, "none"))
	}
	for _, hazard := range decision.Hazards {
		line("hazard %s %s", hazard.Kind, hazard.Column)
	}
	for _, d := range decision.Diagnostics {
		line("%s %s: %s", d.Severity, d.Code, d.Message)
		for hint := range strings.Lines(d.Hint) {
			out.WriteString("  " + strings.TrimSpace(hint) + "\n")
		}
	}
	line("columns %s", strings.Join(step.Next.Columns.Names(), ", "))
	return out.String()
}
