package order

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/internal/protocol"
)

// When this many consecutive tasks run out of attempts, the warehouse is taken to be
// gone. Each remaining model would otherwise wait through its own retries.
const maxGivenUp = 3

// migrate takes one model at a time. A failure ends the page, so that the next
// page is listed with that model's descendants skipped.
func (b *Build) migrate(page protocol.Page) {
	for _, task := range page.Tasks {
		b.Position.Next = task.ID + 1
		if task.Outcome != "" {
			continue
		}
		var status protocol.Status
		b.startTask(task, task.Activities, func(ended protocol.Status) { status = ended })
		for len(b.running) > 0 {
			b.Executor.Wait()
		}
		if !status.Succeeded() {
			return
		}
	}
}

// buildModels keeps up to Concurrency tasks running, parents first.
func (b *Build) buildModels(page protocol.Page) {
	queue := NewQueue(page, b.settled)
	closing := len(page.Tasks) > 0 && page.Tasks[0].Closing
	for {
		for len(b.running) < b.Concurrency && (closing || !b.Position.Stopped) && !b.Executor.Cancelled() {
			next := queue.Next(b.Concurrency)
			if len(next) == 0 {
				break
			} else if task := next[0]; len(next) == 1 {
				b.startTask(task, task.Activities, func(status protocol.Status) { queue.Settle(task.ID, status) })
			} else {
				b.startBatch(queue, next)
			}
		}
		if len(b.running) == 0 {
			break
		}
		b.Executor.Wait()
	}
	queue.SkipRest()
	b.Position.Next += len(page.Tasks)
}

func (b *Build) settled(task protocol.Task, status protocol.Status) {
	b.Tally.Add(status)
	if b.OnSettle != nil {
		b.OnSettle(task, status)
	}
}

// startTask runs a task's remaining activities one after another, and calls done with the status of the last to run.
func (b *Build) startTask(task protocol.Task, remaining []string, done func(protocol.Status)) {
	step := protocol.Step{Build: b.Request.Build, Model: task.Model, Task: task.ID, Attached: b.Request.Attached}
	untrack := b.track(task.ID, task.Summary)
	b.Executor.Start(remaining[0], task.Summary, step, func(result protocol.Result, err error) {
		untrack()
		if status := b.activityEnded(task, result, err); status.Succeeded() && len(remaining) > 1 {
			b.startTask(task, remaining[1:], done)
		} else {
			done(status)
		}
	})
}

// startBatch fails no view. A view that does not build in the batch gets an activity of its own, with its
// own retries and its own error.
func (b *Build) startBatch(queue *Queue, views []protocol.Task) {
	batch := protocol.Batch{Build: b.Request.Build, Attached: b.Request.Attached}
	for _, view := range views {
		batch.Models, batch.Tasks = append(batch.Models, view.Model), append(batch.Tasks, view.ID)
	}
	kinds := "views"
	if slices.ContainsFunc(views, func(task protocol.Task) bool { return task.Materialized != "view" }) {
		kinds = "views and tests"
	}
	summary := fmt.Sprintf("%d %s: %s", len(views), kinds, strings.Join(batch.Models, ", "))
	summary = protocol.Clip(summary, protocol.MaxSummaryBytes)
	untrack := b.track(views[0].ID, summary)
	b.Executor.StartBatch(summary, batch, func(built []protocol.Result) {
		untrack()
		queue.PutBack(views[len(built):])
		for i, result := range built {
			queue.Settle(views[i].ID, b.activityEnded(views[i], result, nil))
		}
	})
}

// activityEnded records a failure, and stops the build if that failure calls for it.
func (b *Build) activityEnded(task protocol.Task, result protocol.Result, err error) protocol.Status {
	if errors.Is(err, ErrCancelled) {
		return protocol.Skipped
	}
	if _, gaveUp := errors.AsType[GaveUpError](err); gaveUp {
		b.GivenUp++
	} else {
		b.GivenUp = 0
	}
	if err == nil && result.Status() != protocol.Failed {
		return result.Status()
	}
	if err == nil {
		err = errors.New("the test found rows")
	}
	b.Position.Failed.Add(task.ID)
	b.Position.Stopped = b.Position.Stopped || b.Request.FailFast || b.GivenUp >= maxGivenUp
	b.addFailure(task.Model + ": " + strings.TrimPrefix(err.Error(), task.Model+": "))
	return protocol.Failed
}

type runningActivity struct {
	// task is the ID of the activity's first task.
	task    int
	summary string
}

func (b *Build) track(task int, summary string) (untrack func()) {
	b.running = append(b.running, runningActivity{task, summary})
	return func() {
		b.running = slices.DeleteFunc(b.running, func(r runningActivity) bool { return r.task == task })
	}
}

// Running returns the summaries of the activities that have not ended, the oldest first.
func (b *Build) Running() []string {
	summaries := make([]string, len(b.running))
	for i, activity := range b.running {
		summaries[i] = activity.summary
	}
	return summaries
}
