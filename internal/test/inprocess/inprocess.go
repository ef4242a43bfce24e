// Package inprocess runs a build without Temporal, for tests: the workflow's order, and the activities' work, one
// activity at a time.
package inprocess

import (
	"context"
	"errors"

	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/engine/tasks"
	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/internal/protocol/order"
)

// Build is a build, with the parts that differ between tests. Only Start and Try are required.
type Build struct {
	// Start does the work of the Plan activity.
	Start func() (*apply.Build, error)
	// Try takes the place of Temporal's retries, and is how a test learns of errors. It makes attempts at one
	// activity, counted from 1, and reports whether one succeeded. The model is empty for work on the whole build.
	Try func(model string, attempt func(number int) error) bool
	// Crashed reports whether the process is taken to have died. No further task is then started.
	Crashed  func() bool
	FailFast bool

	// OnResult is called for each activity of a model that succeeds, and OnSettle with the status of each model.
	OnResult func(protocol.Result)
	OnSettle func(protocol.Task, protocol.Status)
}

// Run runs the build to its end.
func (b Build) Run(ctx context.Context) {
	build := order.Build{
		Request:  protocol.Request{FailFast: b.FailFast},
		Executor: &executor{ctx: ctx, test: b},
		OnSettle: b.OnSettle,
	}
	_ = build.Run() // it only sums up the errors that Try has seen
}

var errFailed = errors.New("the activity failed")

type executor struct {
	ctx   context.Context
	test  Build
	build *apply.Build
	// started runs the one activity that has been started.
	started func()
}

func (e *executor) Plan(protocol.Request) (planned protocol.Planned[protocol.OutlineDiagnostics], err error) {
	start := func(int) (err error) {
		e.build, err = e.test.Start()
		return err
	}
	if !e.test.Try("", start) {
		return planned, errFailed
	}
	planned.Models, planned.Concurrency = len(e.build.Plan.Models), 1
	planned.Page, err = e.ListTasks(protocol.Listing{})
	return planned, err
}

func (e *executor) ListTasks(listing protocol.Listing) (protocol.Page, error) {
	return tasks.List(e.build.Plan, listing.Position), nil
}

func (e *executor) Start(activity, _ string, step protocol.Step, done func(protocol.Result, error)) {
	e.started = func() {
		var result protocol.Result
		run := func(number int) (err error) {
			result, err = tasks.Run(e.ctx, activity, e.call(step.Model, number))
			return err
		}
		if !e.test.Try(step.Model, run) {
			done(protocol.Result{}, errFailed)
			return
		}
		e.report(result)
		done(result, nil)
	}
}

func (e *executor) StartBatch(_ string, batch protocol.Batch, done func([]protocol.Result)) {
	e.started = func() {
		built := tasks.RunBatch(e.ctx, batch.Models, e.call("", 1))
		for _, result := range built {
			e.report(result)
		}
		done(built)
	}
}

func (e *executor) Wait() { e.started() }

func (e *executor) Finish(string) {
	e.test.Try("", func(int) error { return e.build.Finish(e.ctx) })
}

func (e *executor) Cancelled() bool { return e.test.Crashed != nil && e.test.Crashed() }

func (*executor) ShouldSuspend() bool { return false }

func (e *executor) call(model string, number int) tasks.Call {
	return tasks.Call{Build: e.build, Attempt: apply.Attempt{Model: model, Number: number}, Progress: func(int, int) {}}
}

func (e *executor) report(result protocol.Result) {
	if e.test.OnResult != nil {
		e.test.OnResult(result)
	}
}
