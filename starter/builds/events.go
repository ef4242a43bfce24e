package builds

import (
	"cmp"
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
	"github.com/moult/moult/internal/report"
)

func decode(payloads *commonpb.Payloads, into any) error {
	return converter.GetDefaultDataConverter().FromPayloads(payloads, into)
}

// add updates the status from one event of the history.
func (s *BuildStatus) add(event *historypb.HistoryEvent) error {
	at := event.GetEventTime().AsTime()
	switch event.GetEventType() {
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED:
		s.Started, s.lastActive = cmp.Or(s.Started, at), at
		s.run = event.GetWorkflowExecutionStartedEventAttributes().GetOriginalExecutionRunId()
	case enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED:
		s.pickedUp, s.lastActive = true, at
	case enums.EVENT_TYPE_WORKFLOW_TASK_FAILED:
		s.reportStuck(event.GetWorkflowTaskFailedEventAttributes())
	case enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED:
		return s.scheduled(event)
	case enums.EVENT_TYPE_ACTIVITY_TASK_STARTED:
		started := event.GetActivityTaskStartedEventAttributes()
		p := s.pending[started.GetScheduledEventId()]
		p.Since = at
		s.reportRetry(p, int(started.GetAttempt()), started.GetLastFailure())
	case enums.EVENT_TYPE_ACTIVITY_TASK_COMPLETED:
		completed := event.GetActivityTaskCompletedEventAttributes()
		return s.completed(s.removePending(completed.GetScheduledEventId()), completed.GetResult(), at)
	case enums.EVENT_TYPE_ACTIVITY_TASK_FAILED:
		failed := event.GetActivityTaskFailedEventAttributes()
		s.failed(s.removePending(failed.GetScheduledEventId()), failed.GetFailure(), at)
	case enums.EVENT_TYPE_ACTIVITY_TASK_TIMED_OUT:
		timedOut := event.GetActivityTaskTimedOutEventAttributes()
		s.failed(s.removePending(timedOut.GetScheduledEventId()), timedOut.GetFailure(), at)
	case enums.EVENT_TYPE_ACTIVITY_TASK_CANCELED:
		s.removePending(event.GetActivityTaskCanceledEventAttributes().GetScheduledEventId())
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED:
		s.close(Succeeded, at)
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED, enums.EVENT_TYPE_WORKFLOW_EXECUTION_TIMED_OUT:
		if !s.errorReported {
			why := event.GetWorkflowExecutionFailedEventAttributes().GetFailure().GetMessage()
			s.report(diag.WorkflowFailed.Errorf("the workflow failed: %s", cmp.Or(why, "it timed out")))
		}
		s.close(Failed, at)
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_CANCELED:
		s.close(Cancelled, at)
	case enums.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED:
		why := event.GetWorkflowExecutionTerminatedEventAttributes().GetReason()
		s.report(diag.BuildCancelled.Errorf("the build was terminated: %s", cmp.Or(why, "no reason was given")))
		s.close(Terminated, at)
	}
	return nil
}

// reportStuck warns of a worker that cannot run the workflow. Temporal would retry the workflow task
// for ever, in silence.
func (s *BuildStatus) reportStuck(failed *historypb.WorkflowTaskFailedEventAttributes) {
	switch failed.GetCause() {
	case enums.WORKFLOW_TASK_FAILED_CAUSE_NON_DETERMINISTIC_ERROR,
		enums.WORKFLOW_TASK_FAILED_CAUSE_WORKFLOW_WORKER_UNHANDLED_FAILURE:
		s.report(diag.WorkflowFailed.Warnf("a worker cannot run this build: %s", failed.GetFailure().GetMessage()).
			WithHint("The build waits for one that can. Run the same release of moult on every worker of " +
				"the task queue."))
	}
}

func (s *BuildStatus) scheduled(event *historypb.HistoryEvent) error {
	scheduled := event.GetActivityTaskScheduledEventAttributes()
	p := &pendingActivity{id: scheduled.GetActivityId(), name: scheduled.GetActivityType().GetName()}
	p.Since, p.Attempt = event.GetEventTime().AsTime(), 1
	s.pending[event.GetEventId()] = p
	if err := converter.GetDefaultDataConverter().FromPayload(event.GetUserMetadata().GetSummary(),
		&p.Summary); err != nil {
		return err
	}
	switch p.name {
	case protocol.Plan, protocol.ListTasks, protocol.Finish:
		s.finishing = p.name == protocol.Finish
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
	task, ok := s.migrations[step.Task]
	if !ok {
		task = s.queue.Task(step.Task)
		s.observer.ModelStarted(task.Model)
	}
	p.task = &task
	return nil
}

func (s *BuildStatus) removePending(eventID int64) *pendingActivity {
	p := s.pending[eventID]
	delete(s.pending, eventID)
	return p
}

// reportRetry warns of each retry once. The command that resumes a killed build reports the kill itself.
func (s *BuildStatus) reportRetry(p *pendingActivity, attempt int, last *failurepb.Failure) {
	if attempt <= p.Attempt {
		return
	}
	p.Attempt = attempt
	if last.GetApplicationFailureInfo().GetType() == protocol.Killed {
		return
	}
	retry := diag.Retrying.Warnf("retrying %s (attempt %d): %s", p.name, attempt, causeOf(last))
	if p.task != nil {
		retry = diag.Retrying.Warnf("retrying %s (attempt %d): %s", p.task.Model, attempt, causeOf(last)).
			For(p.task.Model)
	}
	s.report(retry)
}

func causeOf(failure *failurepb.Failure) string {
	if failure.GetTimeoutFailureInfo() != nil {
		return "the worker died or fell silent"
	}
	return failure.GetMessage()
}

func (s *BuildStatus) completed(p *pendingActivity, result *commonpb.Payloads, at time.Time) error {
	switch p.name {
	case protocol.Plan:
		var planned protocol.Planned[plan.Outline]
		if err := decode(result, &planned); err != nil {
			return err
		}
		s.planned, s.Models, s.Outline = true, planned.Models, planned.Outline
		s.observer.Planned(planned.Outline)
		s.report(planned.Outline.Diagnostics...)
		s.startPage(planned.Page)
	case protocol.ListTasks:
		var page protocol.Page
		if err := decode(result, &page); err != nil {
			return err
		}
		s.startPage(page)
	case protocol.BuildViews:
		var built []protocol.Result
		if err := decode(result, &built); err != nil {
			return err
		}
		for i, view := range built {
			s.succeeded(s.queue.Task(p.views[i]), view)
		}
	case protocol.Finish:
		// It has no result.
	default:
		var done protocol.Result
		if err := decode(result, &done); err != nil {
			return err
		}
		s.activityDone(p, done, at)
	}
	return nil
}

// activityDone takes the result of an activity that works on one model.
func (s *BuildStatus) activityDone(p *pendingActivity, result protocol.Result, at time.Time) {
	for _, r := range result.Renames {
		// What the first inspection finds is in the plan. A later activity inspects only when it is retried.
		if r.Decision == string(evolve.AlreadyRenamed) && p.name != protocol.InspectColumns {
			s.report(diag.Retrying.Noticef("%s: %s -> %s  %s", r.Model, r.From, r.To, r.Decision).For(r.Model))
		}
	}
	if task := *p.task; task.Kind == protocol.BuildTask && p.name == task.Activities[len(task.Activities)-1] {
		result.DurationMS = at.Sub(p.Since).Milliseconds()
		s.succeeded(task, result)
	} else {
		s.report(result.Warnings...)
	}
}

func (s *BuildStatus) failed(p *pendingActivity, failure *failurepb.Failure, at time.Time) {
	var found diag.List
	if err := decode(failure.GetApplicationFailureInfo().GetDetails(), &found); err != nil || len(found) == 0 {
		found = diag.List{diag.WorkflowFailed.Errorf("%s failed: %s", p.Summary, causeOf(failure))}
	}
	switch {
	case p.name == protocol.BuildViews:
		// The workflow gives the views activities of their own.
	case p.name == protocol.Finish:
		s.report(diag.CleanUpFailed.Warnf("the build could not clean up: %s", causeOf(failure)))
	case p.task == nil:
		s.report(found...)
	default:
		s.report(found...)
		s.metrics[p.task.ID] = report.ModelResult{DurationMS: at.Sub(p.Since).Milliseconds()}
		if p.task.Kind == protocol.BuildTask {
			s.queue.Settle(p.task.ID, protocol.Failed)
		} else {
			s.settled(*p.task, protocol.Failed)
		}
	}
}
