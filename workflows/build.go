// Package workflows orders the activities of a build. It is deterministic: it
// touches no warehouse, file or clock, and it knows activities only by name.
package workflows

import (
	"errors"
	"fmt"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/tasks"
	"github.com/moult/moult/internal/protocol"
)

// A run continues as new after the page that takes it past this many events. That
// also bounds the replay which a resumed build starts with.
const eventsPerRun = 3000

// Build plans a project, migrates its models and columns, and builds its models.
// Progress is nil, except after continue-as-new.
func Build(ctx workflow.Context, request protocol.Request, progress *protocol.Progress) (tasks.Tally, error) {
	b := &build{request: request}
	var page tasks.Page
	var err error
	if progress == nil {
		if page, err = b.plan(ctx); err != nil {
			return tasks.Tally{}, err
		}
	} else {
		b.Progress = *progress
		page, err = b.nextPage(ctx)
	}
	for err == nil {
		b.runPage(ctx, page)
		if page.Last || ctx.Err() != nil {
			break
		}
		if info := workflow.GetInfo(ctx); info.GetCurrentHistoryLength() > eventsPerRun || info.GetContinueAsNewSuggested() {
			return tasks.Tally{}, workflow.NewContinueAsNewError(ctx, protocol.BuildWorkflow, request, &b.Progress)
		}
		page, err = b.nextPage(ctx)
	}
	return b.Tally, b.finish(ctx, err)
}

type build struct {
	protocol.Progress
	request protocol.Request
	running []tasks.Task
}

func (b *build) plan(ctx workflow.Context) (tasks.Page, error) {
	workflow.SetCurrentDetails(ctx, "Planning")
	var planned protocol.Planned
	summary := fmt.Sprintf("Plan %s on %s", b.request.Place.Project, b.request.Place.Target)
	if err := execute(ctx, protocol.Plan, summary, b.request).Get(ctx, &planned); err != nil {
		if ctx.Err() != nil {
			return tasks.Page{}, ctx.Err()
		}
		return tasks.Page{}, failure("Planning failed: " + reason(err))
	}
	for _, d := range planned.Outline.Diagnostics {
		if d.Severity == diag.Error {
			b.noteFailure(d.Error())
		}
	}
	if len(b.Failures) > 0 {
		return tasks.Page{}, failure("The build stopped before it changed anything.\n" + strings.Join(b.Failures, "\n"))
	}
	b.Models, b.Concurrency = planned.Models, planned.Concurrency
	return planned.Page, nil
}

func (b *build) nextPage(ctx workflow.Context) (tasks.Page, error) {
	var page tasks.Page
	listing := protocol.Listing{Build: b.request.Build, Position: b.Position}
	err := execute(ctx, protocol.ListTasks, "Read the next part of the plan", listing).Get(ctx, &page)
	return page, err
}

// finish cleans up however the build ended, and returns the workflow's error.
func (b *build) finish(ctx workflow.Context, cause error) error {
	cancelled := ctx.Err()
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	if err := execute(ctx, protocol.Finish, "Drop staging tables and the stored plan", b.request.Build).Get(ctx, nil); err != nil {
		// The models stand as they are; whoever follows the history warns of what is left over.
		workflow.GetLogger(ctx).Warn("cannot clean up", "error", err)
	}
	b.Tally.Skipped += b.Models - b.Tally.Total()
	b.showProgress(ctx)
	if err := workflow.UpsertMemo(ctx, map[string]any{protocol.MemoTally: b.Tally}); err != nil {
		return err
	}
	switch {
	case cancelled != nil:
		return cancelled
	case cause != nil:
		return failure("The stored plan cannot be read: " + reason(cause))
	case b.Tally.Failed > 0:
		return failure(b.Tally.String() + "\n" + strings.Join(b.Failures, "\n"))
	}
	return nil
}

func failure(message string) error {
	return temporal.NewNonRetryableApplicationError(message, protocol.BuildFailed, nil)
}

// reason is an activity's own message, without the wrapping that Temporal adds.
func reason(err error) string {
	if app, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return app.Message()
	}
	return err.Error()
}
