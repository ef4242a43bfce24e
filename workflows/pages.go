package workflows

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/moult/moult/internal/engine/tasks"
	"github.com/moult/moult/internal/protocol"
)

// When this many tasks in a row run out of attempts, the warehouse is taken to be
// gone. Each remaining model would otherwise wait through its own retries.
const maxGivenUp = 3

// runPage runs a page's tasks and moves the position past them.
func (b *build) runPage(ctx workflow.Context, page tasks.Page) {
	if len(page.Tasks) > 0 && page.Tasks[0].Kind != tasks.Build {
		b.migrate(ctx, page)
	} else {
		b.buildModels(ctx, page)
	}
}

// migrate takes one model at a time. A failure ends the page, so that the next
// one is listed with that model's descendants skipped.
func (b *build) migrate(ctx workflow.Context, page tasks.Page) {
	for _, task := range page.Tasks {
		b.Position.Next = task.ID + 1
		if task.Outcome != "" {
			continue
		}
		activities := []string{protocol.InspectColumns, protocol.RenameColumns, protocol.RecordRenames}
		if task.Kind == tasks.Move {
			activities = []string{protocol.MoveModel}
		}
		for _, activity := range activities {
			if b.ended(ctx, task, b.start(ctx, activity, task)) != tasks.Built {
				return
			}
		}
	}
}

func (b *build) buildModels(ctx workflow.Context, page tasks.Page) {
	queue := tasks.NewQueue(page, func(_ tasks.Task, status tasks.Status) { b.Tally.Add(status) })
	selector := workflow.NewSelector(ctx)
	for {
		for len(b.running) < b.Concurrency && !b.Position.Stopped && ctx.Err() == nil {
			next := queue.Next(b.Concurrency)
			if len(next) == 0 {
				break
			} else if len(next) == 1 {
				selector.AddFuture(b.buildModel(ctx, queue, next[0]))
			} else {
				selector.AddFuture(b.buildViews(ctx, queue, next))
			}
		}
		if len(b.running) == 0 {
			break
		}
		b.showProgress(ctx)
		selector.Select(ctx)
	}
	queue.SkipRest()
	b.Position.Next += len(page.Tasks)
}

// buildModel starts a model's activity, and returns what to do when it has ended.
func (b *build) buildModel(ctx workflow.Context, queue *tasks.Queue, task tasks.Task) (workflow.Future, func(workflow.Future)) {
	activity := protocol.BuildModel
	if task.Materialized == "incremental" {
		activity = protocol.ApplyDelta
	}
	return b.start(ctx, activity, task), func(result workflow.Future) { queue.Settle(task.ID, b.ended(ctx, task, result)) }
}

// buildViews is buildModel for views that share an activity. It fails no view: one
// that does not build there gets an activity of its own, with its retries and its error.
func (b *build) buildViews(ctx workflow.Context, queue *tasks.Queue, views []tasks.Task) (workflow.Future, func(workflow.Future)) {
	input := protocol.Views{Build: b.request.Build, Attached: b.request.Attached}
	for _, view := range views {
		input.Models, input.Tasks = append(input.Models, view.Model), append(input.Tasks, view.ID)
	}
	summary := tasks.Clip(fmt.Sprintf("%d views: %s", len(views), strings.Join(input.Models, ", ")), tasks.MaxSummaryBytes)
	b.running = append(b.running, tasks.Task{ID: views[0].ID, Summary: summary})
	return execute(ctx, protocol.BuildViews, summary, input), func(result workflow.Future) {
		b.forget(views[0])
		var built []protocol.Shared
		_ = result.Get(ctx, &built) // after an error none counts as built
		queue.PutBack(views[len(built):])
		for i, view := range built {
			queue.Settle(views[i].ID, view.Status())
		}
	}
}

func (b *build) forget(task tasks.Task) {
	b.running = slices.DeleteFunc(b.running, func(t tasks.Task) bool { return t.ID == task.ID })
}

func (b *build) start(ctx workflow.Context, activity string, task tasks.Task) workflow.Future {
	b.running = append(b.running, task)
	if task.Kind != tasks.Build {
		b.showProgress(ctx)
	}
	step := protocol.Step{Build: b.request.Build, Model: task.Model, Task: task.ID, Attached: b.request.Attached}
	return execute(ctx, activity, task.Summary, step)
}

// ended waits for a task's activity and takes note of a failure.
func (b *build) ended(ctx workflow.Context, task tasks.Task, result workflow.Future) tasks.Status {
	var written protocol.Written
	var into any
	if task.Kind == tasks.Build {
		into = &written
	}
	err := result.Get(ctx, into)
	b.forget(task)
	if temporal.IsCanceledError(err) && ctx.Err() != nil {
		return tasks.Skipped
	}
	if app, ok := errors.AsType[*temporal.ApplicationError](err); ok && app.Type() == protocol.GaveUp {
		b.GivenUp++
	} else {
		b.GivenUp = 0
	}
	if err == nil {
		return written.Status()
	}
	b.Position.Failed.Add(task.ID)
	b.Position.Stopped = b.Position.Stopped || b.request.FailFast || b.GivenUp >= maxGivenUp
	b.noteFailure(task.Model + ": " + strings.TrimPrefix(reason(err), task.Model+": "))
	return tasks.Failed
}
