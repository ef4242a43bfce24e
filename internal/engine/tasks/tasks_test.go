package tasks_test

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/tasks"
	"github.com/moult/moult/internal/engine/tasks/taskstest"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/internal/protocol/order"
)

// scripted is an executor whose activities do nothing, and fail where a case says.
type scripted struct {
	taskstest.Case
	onPage  func(protocol.Page)
	kinds   map[int]protocol.Kind
	started []func()
}

func (s *scripted) Plan(protocol.Request) (protocol.Planned[protocol.OutlineDiagnostics], error) {
	page, err := s.ListTasks(protocol.Listing{})
	return protocol.Planned[protocol.OutlineDiagnostics]{Models: len(s.Case.Plan.Models), Concurrency: 2, Page: page}, err
}

func (s *scripted) ListTasks(listing protocol.Listing) (protocol.Page, error) {
	page := tasks.List(s.Case.Plan, listing.Position)
	s.onPage(page)
	for _, task := range page.Tasks {
		s.kinds[task.ID] = task.Kind
	}
	return page, nil
}

func (s *scripted) Start(_, _ string, step protocol.Step, done func(protocol.Result, error)) {
	var err error
	if s.FailsAt[step.Model] == s.kinds[step.Task] {
		err = errors.New("it broke")
	}
	s.started = append(s.started, func() { done(protocol.Result{}, err) })
}

func (s *scripted) StartBatch(_ string, batch protocol.Batch, done func([]protocol.Result)) {
	var built []protocol.Result
	for _, name := range batch.Models {
		if s.FailsAt[name] == protocol.BuildTask {
			break
		}
		built = append(built, protocol.Result{})
	}
	s.started = append(s.started, func() { done(built) })
}

func (s *scripted) Wait() {
	end := s.started[0]
	s.started = s.started[1:]
	end()
}

func (*scripted) Finish(string)       {}
func (*scripted) Cancelled() bool     { return false }
func (*scripted) ShouldSuspend() bool { return false }

// walk runs a case in the order of a build, and returns how each model ended.
func walk(t *testing.T, c taskstest.Case, onPage func(protocol.Page)) map[string]protocol.Status {
	t.Helper()
	ended := map[string]protocol.Status{}
	b := order.Build{Executor: &scripted{Case: c, onPage: onPage, kinds: map[int]protocol.Kind{}}}
	b.OnSettle = func(task protocol.Task, status protocol.Status) {
		if ended[task.Model] != "" {
			t.Fatalf("%s ended twice", task.Model)
		}
		ended[task.Model] = status
	}
	if err := b.Run(); (err != nil) != (b.Tally.Failed > 0) {
		t.Fatalf("%s, and the error is %v", b.Tally, err)
	}
	return ended
}

func TestFailuresSkipExactlyTheirDescendantsAcrossPages(t *testing.T) {
	for seed := range uint64(40) {
		c := taskstest.Random(seed, 1+int(seed*seed)*3)
		if got, want := walk(t, c, func(protocol.Page) {}), c.Expected(); !maps.Equal(got, want) {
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
		walk(t, c, func(page protocol.Page) {
			encoded, err := json.Marshal(page)
			if err != nil || len(encoded) > 256<<10 {
				t.Fatalf("a page has %d bytes: %v", len(encoded), err)
			}
			events := 0
			for _, task := range page.Tasks {
				events += 6 * len(task.Activities)
			}
			if events > 6000 {
				t.Fatalf("a page may cost %d events", events)
			}
		})
	}
}

func TestAnUnchangedViewRunsOnlyForItsAudits(t *testing.T) {
	view := func(audits int) *decide.Step {
		return &decide.Step{
			Model: &model.Model{Name: "v", Materialized: model.View, Audits: make([]model.Audit, audits)}, Action: decide.Skip,
		}
	}
	page := tasks.List(&plan.Plan{Models: []*decide.Step{view(0), view(1)}}, protocol.Position{})
	if page.Tasks[0].Outcome != protocol.Unchanged || page.Tasks[1].Outcome != "" {
		t.Fatalf("got %+v", page.Tasks)
	}
}

func TestEveryActivityIsNamedByATaskAndCanBeRun(t *testing.T) {
	var named []string
	walk(t, taskstest.Random(1, 200), func(page protocol.Page) {
		for _, task := range page.Tasks {
			if named = append(named, task.Activities...); (task.Outcome == "") == (task.Activities == nil) {
				t.Errorf("a task needs either activities or an outcome: %+v", task)
			}
		}
	})
	var steps []*decide.Step
	for _, kind := range []model.Materialization{model.StartHook, model.Test, model.EndHook} {
		steps = append(steps, &decide.Step{Model: &model.Model{Name: string(kind), Materialized: kind}, Action: decide.Run})
	}
	// The hooks at either end have pages of their own.
	for next := range steps {
		page := tasks.List(&plan.Plan{Models: steps}, protocol.Position{Next: next})
		if len(page.Tasks) != 1 || page.Tasks[0].Closing != page.Last {
			t.Fatalf("got %+v", page)
		}
		named = append(named, page.Tasks[0].Activities...)
	}
	if named = slices.Compact(slices.Sorted(slices.Values(named))); !slices.Equal(named, tasks.Activities()) {
		t.Errorf("tasks name %v, and Run takes %v", named, tasks.Activities())
	}
}
