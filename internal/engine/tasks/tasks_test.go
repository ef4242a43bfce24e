package tasks_test

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/tasks"
	"github.com/moult/moult/internal/engine/tasks/taskstest"
	"github.com/moult/moult/internal/model"
)

// walk goes through a case's pages as a workflow does, and returns how each model ended.
func walk(t *testing.T, c taskstest.Case, onPage func(tasks.Page)) map[string]tasks.Status {
	t.Helper()
	ended := map[string]tasks.Status{}
	var at tasks.Position
	run := func(task tasks.Task) tasks.Status {
		if c.FailsAt[task.Model] != task.Kind {
			return tasks.Built
		}
		at.Failed.Add(task.ID)
		return tasks.Failed
	}
	for last := false; !last; {
		page := tasks.List(c.Plan, at)
		onPage(page)
		last = page.Last
		if page.Tasks[0].Kind != tasks.Build {
			for _, task := range page.Tasks {
				if at.Next++; task.Outcome == "" && run(task) == tasks.Failed {
					break
				}
			}
			continue
		}
		queue := tasks.NewQueue(page, func(task tasks.Task, status tasks.Status) {
			if ended[task.Model] != "" {
				t.Fatalf("%s ended twice", task.Model)
			}
			ended[task.Model] = status
		})
		for next := queue.Next(2); next != nil; next = queue.Next(2) {
			for _, task := range next {
				queue.Settle(task.ID, run(task))
			}
		}
		at.Next += len(page.Tasks)
	}
	return ended
}

func TestFailuresSkipExactlyTheirDescendantsAcrossPages(t *testing.T) {
	for seed := range uint64(40) {
		c := taskstest.Random(seed, 1+int(seed*seed)*3)
		if got, want := walk(t, c, func(tasks.Page) {}), c.Expected(); !maps.Equal(got, want) {
			t.Fatalf("seed %d:\n got %v\nwant %v", seed, got, want)
		}
	}
}

func TestPagesStayUnderTemporalsWarnings(t *testing.T) {
	for _, padding := range []string{"", strings.Repeat("é", 120)} {
		c := taskstest.Random(1, 10_000)
		for _, m := range c.Plan.Models {
			m.Name += padding
		}
		walk(t, c, func(page tasks.Page) {
			encoded, err := json.Marshal(page)
			if err != nil || len(encoded) > 256<<10 {
				t.Fatalf("a page has %d bytes: %v", len(encoded), err)
			}
			events := 0
			for _, task := range page.Tasks {
				if task.Outcome == "" {
					events += map[tasks.Kind]int{tasks.Move: 6, tasks.Rename: 18, tasks.Build: 6}[task.Kind]
				}
			}
			if events > 6000 {
				t.Fatalf("a page may cost %d events", events)
			}
		})
	}
}

func TestAnUnchangedViewRunsOnlyForItsAudits(t *testing.T) {
	view := func(audits int) *decide.Step {
		return &decide.Step{Model: &model.Model{Name: "v", Materialized: model.View, Audits: make([]model.Audit, audits)}, Action: decide.Skip}
	}
	page := tasks.List(&plan.Plan{Models: []*decide.Step{view(0), view(1)}}, tasks.Position{})
	if page.Tasks[0].Outcome != tasks.Unchanged || page.Tasks[1].Outcome != "" {
		t.Fatalf("got %+v", page.Tasks)
	}
}

func TestClipCutsBetweenCharacters(t *testing.T) {
	const text = "größe 日本語 ok"
	for limit := 3; limit < len(text); limit++ {
		got := tasks.Clip(text, limit)
		kept, marked := strings.CutSuffix(got, "…")
		if len(got) > limit || !utf8.ValidString(got) || !marked || !strings.HasPrefix(text, kept) {
			t.Errorf("limit %d: %q", limit, got)
		}
	}
	if got := tasks.Clip(text, len(text)); got != text {
		t.Errorf("a text that fits became %q", got)
	}
}
