package workflows

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/internal/protocol/order"
)

// A run continues as new after the page that takes it past this many events. That
// also bounds the replay which a resumed build starts with.
const eventsPerRun = 3000

// executor is the order.Executor that schedules activities on Temporal.
type executor struct {
	ctx      workflow.Context
	selector workflow.Selector
	build    *order.Build
	// finished is set once the build has cleaned up.
	finished bool
}

func (e *executor) Plan(request protocol.Request) (planned protocol.Planned[protocol.OutlineDiagnostics], err error) {
	workflow.SetCurrentDetails(e.ctx, "Planning")
	summary := fmt.Sprintf("Plan %s on %s", request.Place.Project, request.Place.Target)
	err = e.get(execute(e.ctx, protocol.Plan, summary, request), &planned)
	return planned, err
}

func (e *executor) ListTasks(listing protocol.Listing) (page protocol.Page, err error) {
	err = e.get(execute(e.ctx, protocol.ListTasks, "Read the next part of the plan", listing), &page)
	return page, err
}

func (e *executor) Start(activity, summary string, step protocol.Step, done func(protocol.Result, error)) {
	e.selector.AddFuture(execute(e.ctx, activity, summary, step), func(ended workflow.Future) {
		var result protocol.Result
		err := e.get(ended, &result)
		done(result, err)
	})
}

func (e *executor) StartBatch(summary string, batch protocol.Batch, done func([]protocol.Result)) {
	e.selector.AddFuture(execute(e.ctx, protocol.BuildViews, summary, batch), func(ended workflow.Future) {
		var built []protocol.Result
		_ = e.get(ended, &built) // after an error no view counts as built
		done(built)
	})
}

func (e *executor) Wait() {
	showProgress(e.ctx, e.build)
	e.selector.Select(e.ctx)
}

func (e *executor) Finish(buildID string) {
	ctx, _ := workflow.NewDisconnectedContext(e.ctx)
	cleanUp := execute(ctx, protocol.Finish, "Drop staging tables and the stored plan", buildID)
	if err := cleanUp.Get(ctx, nil); err != nil {
		// The models stand as they are; whoever follows the history warns of what is left over.
		workflow.GetLogger(ctx).Warn("cannot clean up", "error", err)
	}
	e.finished = true
}

func (e *executor) Cancelled() bool { return e.ctx.Err() != nil }

func (e *executor) ShouldSuspend() bool {
	info := workflow.GetInfo(e.ctx)
	return info.GetCurrentHistoryLength() > eventsPerRun || info.GetContinueAsNewSuggested()
}

// get waits for an activity. Its error has the activity's own message, without the wrapping that Temporal adds.
func (e *executor) get(activity workflow.Future, result any) error {
	err := activity.Get(e.ctx, result)
	switch app, fromActivity := errors.AsType[*temporal.ApplicationError](err); {
	case temporal.IsCanceledError(err) && e.Cancelled():
		return order.ErrCancelled
	case !fromActivity:
		return err
	case app.Type() == protocol.GaveUp:
		return order.GaveUpError{Message: app.Message()}
	default:
		return errors.New(app.Message())
	}
}

func execute(ctx workflow.Context, activity, summary string, input any) workflow.Future {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary: protocol.Clip(summary, protocol.MaxSummaryBytes),
		// A backfill may take days. It is the heartbeat that finds a dead worker.
		StartToCloseTimeout: 30 * 24 * time.Hour,
		HeartbeatTimeout:    10 * time.Second,
		// A build is over only once its statements have stopped.
		WaitForCancellation: true,
		// The activity sets its own back-off and a far lower limit, since only the activity knows
		// which attempts made progress. This policy is for attempts that timed out.
		RetryPolicy: &temporal.RetryPolicy{
			InitialInterval:    100 * time.Millisecond,
			BackoffCoefficient: 1,
			MaximumAttempts:    1000,
		},
	})
	return workflow.ExecuteActivity(ctx, activity, input)
}
