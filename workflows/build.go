// Package workflows runs the order of a build on Temporal. It is deterministic: it
// touches no warehouse, file or clock, and it knows activities only by name.
package workflows

import (
	"errors"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/internal/protocol/order"
)

// Build plans a project, migrates its models and columns, and builds its models.
// Progress is nil, except after continue-as-new.
func Build(ctx workflow.Context, request protocol.Request, progress *protocol.Progress) (protocol.Tally, error) {
	b := &order.Build{Request: request}
	activities := &executor{ctx: ctx, selector: workflow.NewSelector(ctx), build: b}
	b.Executor = activities
	run := b.Run
	if progress != nil {
		b.Progress, run = *progress, b.Resume
	}
	err := run()
	if activities.finished {
		showProgress(ctx, b)
		if err := workflow.UpsertMemo(ctx, map[string]any{protocol.MemoTally: b.Tally}); err != nil {
			return b.Tally, err
		}
	}
	switch {
	case errors.Is(err, order.ErrSuspended):
		err = workflow.NewContinueAsNewError(ctx, protocol.BuildWorkflow, request, &b.Progress)
	case errors.Is(err, order.ErrCancelled):
		err = ctx.Err()
	case err != nil:
		err = temporal.NewNonRetryableApplicationError(err.Error(), protocol.BuildFailed, nil)
	}
	return b.Tally, err
}
