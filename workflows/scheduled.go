package workflows

import (
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/moult/moult/internal/protocol"
)

// Scheduler holds the workflow that schedules start.
type Scheduler struct {
	NewBuildID func() string
}

// ScheduledBuild runs a build as its child. Temporal gives each firing of a schedule
// a workflow ID of its own, and only the child's ID keeps a target's builds apart.
// While another build is running it waits.
func (s Scheduler) ScheduledBuild(ctx workflow.Context, request protocol.Request) (protocol.Tally, error) {
	var tally protocol.Tally
	for pause := time.Second; ; pause = min(2*pause, 30*time.Second) {
		id := workflow.SideEffect(ctx, func(workflow.Context) any { return s.NewBuildID() })
		if err := id.Get(&request.Build); err != nil {
			return tally, err
		}
		workflow.SetCurrentDetails(ctx, "Running build "+protocol.Code(request.Build))
		child := workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
			WorkflowID:          request.Place.WorkflowID(),
			TaskQueue:           request.Place.TaskQueue,
			Memo:                map[string]any{protocol.MemoLabel: request.Label()},
			StaticSummary:       request.Summary(),
			StaticDetails:       request.Details(),
			ParentClosePolicy:   enums.PARENT_CLOSE_POLICY_REQUEST_CANCEL,
			WaitForCancellation: true,
		})
		err := workflow.ExecuteChildWorkflow(child, protocol.BuildWorkflow, request, (*protocol.Progress)(nil)).Get(ctx,
			&tally)
		if !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
			return tally, err
		}
		workflow.SetCurrentDetails(ctx, "Waiting for another build of this target to end")
		if err := workflow.Sleep(ctx, pause); err != nil {
			return tally, err
		}
		if workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			return tally, workflow.NewContinueAsNewError(ctx, protocol.ScheduledWorkflow, request)
		}
	}
}
