package workflows

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/tasks"
	"github.com/moult/moult/internal/engine/tasks/taskstest"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/protocol"
)

// trial runs the Build workflow on activities that only note their calls.
type trial struct {
	taskstest.Case
	request protocol.Request
	// errorType is what a failing step fails with.
	errorType string
	// historyLength is what the workflow is told of each run.
	historyLength int

	mu sync.Mutex
	// calls holds "Activity model" as each starts.
	calls []string
	runs  int
}

var kindOf = map[string]protocol.Kind{
	protocol.MoveModel:      protocol.MoveTask,
	protocol.InspectColumns: "", protocol.RenameColumns: protocol.RenameTask, protocol.RecordRenames: "",
	protocol.ApplyDelta: protocol.BuildTask, protocol.BuildModel: protocol.BuildTask,
}

func newTrial(c taskstest.Case, concurrency int) *trial {
	return &trial{Case: c, request: protocol.Request{Build: "b1", Concurrency: concurrency}, errorType: protocol.Refused}
}

func (r *trial) note(call string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, call)
}

func (r *trial) environment() *testsuite.TestWorkflowEnvironment {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(quiet)
	env := suite.NewTestWorkflowEnvironment()
	env.SetCurrentHistoryLength(r.historyLength)
	env.RegisterWorkflowWithOptions(Build, workflow.RegisterOptions{Name: protocol.BuildWorkflow})
	register := func(name string, function any) {
		env.RegisterActivityWithOptions(function, activity.RegisterOptions{Name: name})
	}
	register(protocol.Plan, func(context.Context, protocol.Request) (protocol.Planned[plan.Outline], error) {
		r.note(protocol.Plan)
		return protocol.Planned[plan.Outline]{
			Outline: r.Plan.Outline(1), Models: len(r.Plan.Models), Concurrency: r.request.Concurrency,
			Page: tasks.List(r.Plan, protocol.Position{}),
		}, nil
	})
	register(protocol.ListTasks, func(_ context.Context, l protocol.Listing) (protocol.Page, error) {
		return tasks.List(r.Plan, l.Position), nil
	})
	register(protocol.Finish, func(context.Context, string) error {
		r.note(protocol.Finish)
		return nil
	})
	register(protocol.BuildViews, func(_ context.Context, views protocol.Batch) (built []protocol.Result, _ error) {
		for _, model := range views.Models {
			if r.FailsAt[model] == protocol.BuildTask {
				break
			}
			r.note(protocol.BuildViews + " " + model)
			built = append(built, protocol.Result{})
		}
		return built, nil
	})
	for name, kind := range kindOf {
		register(name, func(_ context.Context, step protocol.Step) (protocol.Result, error) {
			r.note(name + " " + step.Model)
			if kind != "" && r.FailsAt[step.Model] == kind {
				return protocol.Result{}, temporal.NewNonRetryableApplicationError("it broke", r.errorType, nil)
			}
			return protocol.Result{}, nil
		})
	}
	return env
}

// run follows continue-as-new to the build's end, and returns its tally or its error's text.
func (r *trial) run(t *testing.T) string {
	t.Helper()
	request, progress := r.request, (*protocol.Progress)(nil)
	for {
		r.runs++
		env := r.environment()
		env.ExecuteWorkflow(protocol.BuildWorkflow, request, progress)
		var tally protocol.Tally
		err := env.GetWorkflowResult(&tally)
		if next, ok := errors.AsType[*workflow.ContinueAsNewError](err); ok {
			progress = nil
			if err := converter.GetDefaultDataConverter().FromPayloads(next.Input, &request, &progress); err != nil {
				t.Fatal(err)
			}
			continue
		}
		if app, ok := errors.AsType[*temporal.ApplicationError](err); ok {
			return app.Message()
		} else if err != nil {
			t.Fatal(err)
		}
		return tally.String()
	}
}

func TestBuildsKeepTheOrderAndEndAsExpected(t *testing.T) {
	for seed := range uint64(30) {
		r := newTrial(taskstest.Random(seed, 20+5*int(seed)), 1+int(seed%5))
		r.historyLength = int(seed%2) * (eventsPerRun + 1)
		got := r.run(t)

		expected := r.Expected()
		var want protocol.Tally
		for _, status := range expected {
			want.Add(status)
		}
		if first, _, _ := strings.Cut(got, "\n"); first != want.String() {
			t.Fatalf("seed %d: got %s, want %s", seed, got, want)
		}
		if continued := r.runs > 1; continued != (r.historyLength > 0) {
			t.Errorf("seed %d: %d runs", seed, r.runs)
		}
		r.checkOrder(t, expected)
	}
}

func (r *trial) checkOrder(t *testing.T, expected map[string]protocol.Status) {
	t.Helper()
	phases := map[string]int{
		protocol.Plan: 0, protocol.MoveModel: 1,
		protocol.InspectColumns: 2, protocol.RenameColumns: 2, protocol.RecordRenames: 2,
		protocol.ApplyDelta: 3, protocol.BuildModel: 3, protocol.BuildViews: 3, protocol.Finish: 4,
	}
	phase := func(call string) int { return phases[strings.Fields(call)[0]] }
	if !slices.IsSortedFunc(r.calls, func(a, b string) int { return phase(a) - phase(b) }) ||
		r.calls[len(r.calls)-1] != protocol.Finish {
		t.Fatalf("out of order: %v", r.calls)
	}
	if len(slices.Compact(slices.Sorted(slices.Values(r.calls)))) != len(r.calls) {
		t.Fatalf("a step ran twice: %v", r.calls)
	}
	at := func(activity string, m *decide.Step) int { return slices.Index(r.calls, activity+" "+m.Name) }
	builtAt := func(m *decide.Step) int {
		return max(at(protocol.ApplyDelta, m), at(protocol.BuildModel, m), at(protocol.BuildViews, m))
	}
	for _, m := range r.Plan.Models {
		built := builtAt(m)
		failedToBuild := expected[m.Name] == protocol.Failed && r.FailsAt[m.Name] == protocol.BuildTask
		if ran := expected[m.Name] == protocol.Built || failedToBuild; ran != (built >= 0) {
			t.Fatalf("%s is %s: %v", m.Name, expected[m.Name], r.calls)
		}
		if built < 0 {
			continue
		}
		if inspected := at(protocol.InspectColumns, m); m.Renaming != nil &&
			(at(protocol.RenameColumns, m) != inspected+1 || at(protocol.RecordRenames, m) != inspected+2) {
			t.Fatalf("%s was not renamed in three steps: %v", m.Name, r.calls)
		}
		for _, parent := range m.After {
			if builtAt(r.Plan.Models[parent]) > built {
				t.Fatalf("%s was built before its parent: %v", m.Name, r.calls)
			}
		}
	}
}

// independent is a case of tables that read no other, of which the first few fail.
func independent(models, failing int) taskstest.Case {
	c := taskstest.Case{Plan: &plan.Plan{}, FailsAt: map[string]protocol.Kind{}}
	for i := range models {
		name := fmt.Sprint("m", i)
		c.Plan.Models = append(c.Plan.Models, &decide.Step{Model: &model.Model{Name: name, Materialized: model.Table},
			Action: decide.Rebuild})
		if i < failing {
			c.FailsAt[name] = protocol.BuildTask
		}
	}
	return c
}

func TestWhatStopsABuild(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*trial)
		want   string
	}{
		"failures alone do not": {func(*trial) {}, "2 built, 4 failed\nm0: it broke\n"},
		"fail-fast":             {func(r *trial) { r.request.FailFast = true }, "1 failed, 5 skipped\n"},
		"a warehouse that left": {func(r *trial) { r.errorType = protocol.GaveUp }, "3 failed, 3 skipped\n"},
	} {
		r := newTrial(independent(6, 4), 1)
		c.change(r)
		if got := r.run(t); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestViewsOfALargePlanShareActivitiesAndFailAlone(t *testing.T) {
	r := newTrial(independent(200, 0), 2)
	for _, m := range r.Plan.Models {
		m.Materialized = model.View
	}
	r.FailsAt["m5"] = protocol.BuildTask
	got := r.run(t)
	alone := slices.DeleteFunc(r.calls, func(call string) bool { return !strings.HasPrefix(call, protocol.BuildModel) })
	// The last three views are too few to share between two activities. The queue runs
	// out a second time if the views after m5 come back late.
	const mostAlone = 1 + 3 + 3
	if got != "199 built, 1 failed\nm5: it broke" || !slices.Contains(alone, "BuildModel m5") || len(alone) > mostAlone {
		t.Fatalf("got %q, with %v", got, alone)
	}
}

func TestAPlanWithErrorsRunsNothing(t *testing.T) {
	r := newTrial(independent(2, 0), 1)
	r.Plan.Diagnostics.Add(diag.CommandFailed.Errorf("both columns are stored"))
	if got := r.run(t); !strings.Contains(got, "both columns are stored") ||
		!slices.Equal(r.calls, []string{protocol.Plan}) {
		t.Fatalf("got %q after %v", got, r.calls)
	}
}

func TestConcurrencyIsUsedAndKept(t *testing.T) {
	const concurrency = 3
	r := newTrial(independent(4*concurrency, 0), concurrency)
	env := r.environment()
	running, most := 0, 0
	full := make(chan struct{})
	env.RegisterActivityWithOptions(func(context.Context, protocol.Step) (protocol.Result, error) {
		r.mu.Lock()
		if running++; running > most {
			if most = running; most == concurrency {
				close(full)
			}
		}
		r.mu.Unlock()
		<-full
		r.mu.Lock()
		defer r.mu.Unlock()
		running--
		return protocol.Result{Unchanged: true}, nil
	}, activity.RegisterOptions{Name: protocol.BuildModel, DisableAlreadyRegisteredCheck: true})
	env.ExecuteWorkflow(protocol.BuildWorkflow, r.request, (*protocol.Progress)(nil))
	var tally protocol.Tally
	if err := env.GetWorkflowResult(&tally); err != nil || most != concurrency ||
		tally != (protocol.Tally{Unchanged: 4 * concurrency}) {
		t.Fatalf("%d at once, %s: %v", most, tally, err)
	}
}
