package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/moult/moult/internal/engine/tasks"
)

func execute(ctx workflow.Context, activity, summary string, input any) workflow.Future {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary: tasks.Clip(summary, tasks.MaxSummaryBytes),
		// A backfill may take days. It is the heartbeat that finds a dead worker.
		StartToCloseTimeout: 30 * 24 * time.Hour,
		HeartbeatTimeout:    10 * time.Second,
		// A build is over only once its statements have stopped.
		WaitForCancellation: true,
		// The activity sets its own back-off and a far lower bound, since only it knows
		// which attempts made progress. This policy is for attempts that fell silent.
		RetryPolicy: &temporal.RetryPolicy{
			InitialInterval:    100 * time.Millisecond,
			BackoffCoefficient: 1,
			MaximumAttempts:    1000,
		},
	})
	return workflow.ExecuteActivity(ctx, activity, input)
}
