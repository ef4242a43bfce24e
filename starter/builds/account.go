package builds

import (
	"cmp"
	"maps"
	"slices"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	failurepb "go.temporal.io/api/failure/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/converter"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/internal/protocol/order"
	"github.com/moult/moult/internal/report"
)

// Observer hears what a build does, in order and on the caller's goroutine.
type Observer interface {
	Planned(plan.Outline)
	ModelEnded(report.ModelResult)
	Say(...diag.Diagnostic)
	// Tick comes several times a second while a build is followed.
	Tick()
}

// Account is what a build has done so far, as read from its history. A history is
// the only record of a build: it needs no worker, and has room for any number of models.
type Account struct {
	Status         Status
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
	// read counts the events that were added, so that a second reading adds none twice.
	read int
	// run is the workflow run that the last event was of.
	run string
	// taken is set once a worker has begun.
	taken bool
	// alive is when a worker last did something.
	alive              time.Time
	planned, finishing bool
	// explained is set once an error has been told.
	explained  bool
	pending    map[int64]*pending
	migrations map[int]protocol.Task
	queue      *order.Queue
	// measured holds the figures of the task that is being settled.
	measured map[int]report.ModelResult
	ended    map[string]bool
}

// pending is an activity that is scheduled or running.
type pending struct {
	report.Running
	id, kind string
	task     *protocol.Task
	// views holds the tasks of a BuildViews.
	views []int
}

// NewAccount returns an empty account, to be filled by Read or Follow.
func NewAccount(observer Observer) *Account {
	return &Account{
		Status:     Running,
		Results:    []report.ModelResult{},
		observer:   observer,
		pending:    map[int64]*pending{},
		migrations: map[int]protocol.Task{},
		measured:   map[int]report.ModelResult{},
		ended:      map[string]bool{},
	}
}

// UnderWay reports whether the build has a plan that it will go on with.
func (a *Account) UnderWay() bool { return a.planned && !a.explained }

// Running returns the activities that have not ended, the oldest first.
func (a *Account) Running() []report.Running {
	running := []report.Running{}
	for _, id := range slices.Sorted(maps.Keys(a.pending)) {
		running = append(running, a.pending[id].Running)
	}
	return running
}

func decode(payloads *commonpb.Payloads, into any) error {
	return converter.GetDefaultDataConverter().FromPayloads(payloads, into)
}

func (a *Account) add(event *historypb.HistoryEvent) error {
	at := event.GetEventTime().AsTime()
	switch event.GetEventType() {
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED:
		a.Started, a.alive = cmp.Or(a.Started, at), at
		a.run = event.GetWorkflowExecutionStartedEventAttributes().GetOriginalExecutionRunId()
	case enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED:
		a.taken, a.alive = true, at
	case enums.EVENT_TYPE_WORKFLOW_TASK_FAILED:
		a.noteStuck(event.GetWorkflowTaskFailedEventAttributes())
	case enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED:
		return a.scheduled(event)
	case enums.EVENT_TYPE_ACTIVITY_TASK_STARTED:
		started := event.GetActivityTaskStartedEventAttributes()
		p := a.pending[started.GetScheduledEventId()]
		p.Since = at
		a.noteAttempt(p, int(started.GetAttempt()), started.GetLastFailure())
	case enums.EVENT_TYPE_ACTIVITY_TASK_COMPLETED:
		completed := event.GetActivityTaskCompletedEventAttributes()
		return a.completed(a.take(completed.GetScheduledEventId()), completed.GetResult(), at)
	case enums.EVENT_TYPE_ACTIVITY_TASK_FAILED:
		failed := event.GetActivityTaskFailedEventAttributes()
		a.failed(a.take(failed.GetScheduledEventId()), failed.GetFailure(), at)
	case enums.EVENT_TYPE_ACTIVITY_TASK_TIMED_OUT:
		timedOut := event.GetActivityTaskTimedOutEventAttributes()
		a.failed(a.take(timedOut.GetScheduledEventId()), timedOut.GetFailure(), at)
	case enums.EVENT_TYPE_ACTIVITY_TASK_CANCELED:
		a.take(event.GetActivityTaskCanceledEventAttributes().GetScheduledEventId())
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED:
		a.close(Succeeded, at)
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED, enums.EVENT_TYPE_WORKFLOW_EXECUTION_TIMED_OUT:
		if !a.explained {
			why := event.GetWorkflowExecutionFailedEventAttributes().GetFailure().GetMessage()
			a.say(diag.WorkflowFailed.Errorf("the workflow failed: %s", cmp.Or(why, "it timed out")))
		}
		a.close(Failed, at)
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_CANCELED:
		a.close(Cancelled, at)
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED:
		why := event.GetWorkflowExecutionTerminatedEventAttributes().GetReason()
		a.say(diag.BuildCancelled.Errorf("the build was terminated: %s", cmp.Or(why, "no reason was given")))
		a.close(Terminated, at)
	}
	return nil
}

// noteStuck tells of a worker that cannot run the workflow. Temporal would offer it
// again for ever, in silence.
func (a *Account) noteStuck(failed *historypb.WorkflowTaskFailedEventAttributes) {
	switch failed.GetCause() {
	case enums.WORKFLOW_TASK_FAILED_CAUSE_NON_DETERMINISTIC_ERROR, enums.WORKFLOW_TASK_FAILED_CAUSE_WORKFLOW_WORKER_UNHANDLED_FAILURE:
		a.say(diag.WorkflowFailed.Warnf("a worker cannot run this build: %s", failed.GetFailure().GetMessage()).
			WithHint("The build waits for one that can. Run the same release of moult on every worker of the task queue."))
	}
}

func (a *Account) scheduled(event *historypb.HistoryEvent) error {
	scheduled := event.GetActivityTaskScheduledEventAttributes()
	p := &pending{id: scheduled.GetActivityId(), kind: scheduled.GetActivityType().GetName()}
	p.Since, p.Attempt = event.GetEventTime().AsTime(), 1
	a.pending[event.GetEventId()] = p
	if err := converter.GetDefaultDataConverter().FromPayload(event.GetUserMetadata().GetSummary(), &p.Summary); err != nil {
		return err
	}
	switch p.kind {
	case protocol.Plan, protocol.ListTasks, protocol.Finish:
		a.finishing = p.kind == protocol.Finish
		return nil
	case protocol.BuildViews:
		var views protocol.Batch
		err := decode(scheduled.GetInput(), &views)
		p.views = views.Tasks
		return err
	}
	var step protocol.Step
	if err := decode(scheduled.GetInput(), &step); err != nil {
		return err
	}
	task, ok := a.migrations[step.Task]
	if !ok {
		task = a.queue.Task(step.Task)
	}
	p.task = &task
	return nil
}

func (a *Account) take(eventID int64) *pending {
	p := a.pending[eventID]
	delete(a.pending, eventID)
	return p
}

// noteAttempt tells of each retry once. A kill is told by whoever resumes the build.
func (a *Account) noteAttempt(p *pending, attempt int, last *failurepb.Failure) {
	if attempt <= p.Attempt {
		return
	}
	p.Attempt = attempt
	if last.GetApplicationFailureInfo().GetType() == protocol.Killed {
		return
	}
	retry := diag.Retrying.Warnf("retrying %s (attempt %d): %s", p.kind, attempt, causeOf(last))
	if p.task != nil {
		retry = diag.Retrying.Warnf("retrying %s (attempt %d): %s", p.task.Model, attempt, causeOf(last)).For(p.task.Model)
	}
	a.say(retry)
}

func causeOf(failure *failurepb.Failure) string {
	if failure.GetTimeoutFailureInfo() != nil {
		return "the worker died or fell silent"
	}
	return failure.GetMessage()
}

func (a *Account) completed(p *pending, result *commonpb.Payloads, at time.Time) error {
	switch p.kind {
	case protocol.Plan:
		var planned protocol.Planned[plan.Outline]
		if err := decode(result, &planned); err != nil {
			return err
		}
		a.planned, a.Models, a.Outline = true, planned.Models, planned.Outline
		a.observer.Planned(planned.Outline)
		a.say(planned.Outline.Diagnostics...)
		a.turnTo(planned.Page)
	case protocol.ListTasks:
		var page protocol.Page
		if err := decode(result, &page); err != nil {
			return err
		}
		a.turnTo(page)
	case protocol.BuildViews:
		var built []protocol.Result
		if err := decode(result, &built); err != nil {
			return err
		}
		for i, view := range built {
			a.succeeded(a.queue.Task(p.views[i]), view)
		}
	case protocol.Finish:
	default:
		var done protocol.Result
		if err := decode(result, &done); err != nil {
			return err
		}
		a.activityDone(p, done, at)
	}
	return nil
}

// activityDone takes the result of an activity that works on one model.
func (a *Account) activityDone(p *pending, result protocol.Result, at time.Time) {
	for _, r := range result.Renames {
		// What the first inspection finds is in the plan. A later activity inspects only when it is retried.
		if r.Decision == string(evolve.AlreadyRenamed) && p.kind != protocol.InspectColumns {
			a.say(diag.Retrying.Noticef("%s: %s -> %s  %s", r.Model, r.From, r.To, r.Decision).For(r.Model))
		}
	}
	if task := *p.task; task.Kind == protocol.BuildTask && p.kind == task.Activities[len(task.Activities)-1] {
		result.DurationMS = at.Sub(p.Since).Milliseconds()
		a.succeeded(task, result)
	} else {
		a.say(result.Warnings...)
	}
}

func (a *Account) succeeded(task protocol.Task, result protocol.Result) {
	a.measured[task.ID] = report.ModelResult{
		Rows: max(result.Rows, 0), DurationMS: result.DurationMS,
		Displaced: result.Displaced, DisplacedTo: result.DisplacedTo,
	}
	a.say(result.Warnings...)
	a.queue.Settle(task.ID, result.Status())
}

func (a *Account) failed(p *pending, failure *failurepb.Failure, at time.Time) {
	var found diag.List
	if err := decode(failure.GetApplicationFailureInfo().GetDetails(), &found); err != nil || len(found) == 0 {
		found = diag.List{diag.WorkflowFailed.Errorf("%s failed: %s", p.Summary, causeOf(failure))}
	}
	switch {
	case p.kind == protocol.BuildViews:
		// Its views are tried again.
	case p.kind == protocol.Finish:
		a.say(diag.CleanUpFailed.Warnf("the build could not clean up: %s", causeOf(failure)))
	case p.task == nil:
		a.say(found...)
	default:
		a.say(found...)
		a.measured[p.task.ID] = report.ModelResult{DurationMS: at.Sub(p.Since).Milliseconds()}
		if p.task.Kind == protocol.BuildTask {
			a.queue.Settle(p.task.ID, protocol.Failed)
		} else {
			a.settled(*p.task, protocol.Failed)
		}
	}
}

func (a *Account) turnTo(page protocol.Page) {
	if a.queue != nil {
		a.queue.SkipRest()
	}
	for _, task := range page.Tasks {
		a.NameWidth = max(a.NameWidth, len([]rune(task.Model)))
		if task.Kind != protocol.BuildTask {
			a.migrations[task.ID] = task
		}
	}
	if len(page.Tasks) > 0 && !page.HasMigrations() {
		a.queue = order.NewQueue(page, a.settled)
	}
}

func (a *Account) settled(task protocol.Task, status protocol.Status) {
	if a.ended[task.Model] {
		return
	}
	a.ended[task.Model] = true
	result := a.measured[task.ID]
	delete(a.measured, task.ID)
	result.Name, result.Status, result.Materialized, result.Action = task.Model, status, task.Materialized, task.Action
	a.Tally.Add(status)
	a.Results = append(a.Results, result)
	a.observer.ModelEnded(result)
}

func (a *Account) close(status Status, at time.Time) {
	a.turnTo(protocol.Page{})
	clear(a.pending)
	// A build that was stopped never listed its later pages.
	a.Tally.Skipped += a.Models - a.Tally.Total()
	a.Status, a.Ended = status, at
}

func (a *Account) say(found ...diag.Diagnostic) {
	a.explained = a.explained || diag.List(found).HasErrors()
	if len(found) > 0 {
		a.observer.Say(found...)
	}
}
