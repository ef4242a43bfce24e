package builds

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/internal/protocol/order"
	"github.com/moult/moult/internal/report"
)

// BuildStatus is what a build has done so far, as read from its history. A history is
// the only record of a build: it needs no worker, and has room for any number of models.
type BuildStatus struct {
	State          State
	Started, Ended time.Time
	// Models is the size of the plan, once there is one.
	Models int
	// Outline is what the build said that it would do.
	Outline plan.Outline
	// NameWidth is the length of the longest name so far.
	NameWidth int
	Tally     protocol.Tally
	Results   []report.ModelResult

	observer Observer
	// eventsRead counts the events that were added, so that a second reading adds none twice.
	eventsRead int
	// run is the workflow run that the last event was of.
	run string
	// pickedUp is set once a worker has begun the build.
	pickedUp bool
	// lastActive is when a worker last did something.
	lastActive         time.Time
	planned, finishing bool
	// errorReported is set once the observer has had an error.
	errorReported bool
	pending       map[int64]*pendingActivity
	migrations    map[int]protocol.Task
	queue         *order.Queue
	// metrics holds the rows and the duration of the task that is being settled.
	metrics map[int]report.ModelResult
	ended   map[string]bool
}

// pendingActivity is an activity that is scheduled or running.
type pendingActivity struct {
	report.Running
	id, name string
	task     *protocol.Task
	// views holds the tasks of a BuildViews.
	views []int
}

// NewBuildStatus returns a empty status, to be filled by Read or Follow.
func NewBuildStatus(observer Observer) *BuildStatus {
	return &BuildStatus{
		State:      Running,
		Results:    []report.ModelResult{},
		observer:   observer,
		pending:    map[int64]*pendingActivity{},
		migrations: map[int]protocol.Task{},
		metrics:    map[int]report.ModelResult{},
		ended:      map[string]bool{},
	}
}

// Underway reports whether the build has a plan that it will go on with.
func (s *BuildStatus) Underway() bool { return s.planned && !s.errorReported }

// Running returns the activities that have not ended, the oldest first.
func (s *BuildStatus) Running() []report.Running {
	running := []report.Running{}
	for _, id := range slices.Sorted(maps.Keys(s.pending)) {
		running = append(running, s.pending[id].Running)
	}
	return running
}

func (s *BuildStatus) succeeded(task protocol.Task, result protocol.Result) {
	s.metrics[task.ID] = report.ModelResult{
		Rows: max(result.Rows, 0), DurationMS: result.DurationMS,
		Action: result.Action, Verdict: result.Outcome != "", Displaced: result.Displaced,
		DisplacedTo: result.DisplacedTo,
	}
	s.report(result.Warnings...)
	s.queue.Settle(task.ID, result.Status())
}

func (s *BuildStatus) startPage(page protocol.Page) {
	if s.queue != nil {
		s.queue.SkipRest()
	}
	for _, task := range page.Tasks {
		s.NameWidth = max(s.NameWidth, len([]rune(task.Model)))
		if task.Kind != protocol.BuildTask {
			s.migrations[task.ID] = task
		}
	}
	if len(page.Tasks) > 0 && !page.HasMigrations() {
		s.queue = order.NewQueue(page, s.settled)
	}
}

func (s *BuildStatus) settled(task protocol.Task, status protocol.Status) {
	if s.ended[task.Model] {
		return
	}
	s.ended[task.Model] = true
	result := s.metrics[task.ID]
	delete(s.metrics, task.ID)
	result.Name, result.Status = task.Model, status
	result.Materialized, result.Action = task.Materialized, cmp.Or(result.Action, task.Action)
	s.Tally.Add(status)
	s.Results = append(s.Results, result)
	s.observer.ModelEnded(result)
}

func (s *BuildStatus) close(state State, at time.Time) {
	s.startPage(protocol.Page{})
	clear(s.pending)
	// A build that was stopped never listed its later pages.
	s.Tally.Skipped += s.Models - s.Tally.Total()
	s.State, s.Ended = state, at
}

func (s *BuildStatus) report(found ...diag.Diagnostic) {
	s.errorReported = s.errorReported || diag.List(found).HasErrors()
	if len(found) > 0 {
		s.observer.Report(found...)
	}
}
