// Package order is the one place that says in which order a build runs its activities. The workflow runs it on
// Temporal, and tests run it in their own process. It is deterministic, because Temporal replays it.
package order

import (
	"errors"
	"fmt"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/protocol"
)

// Executor runs a build's activities, with their retries. An activity that the build's cancellation
// stopped fails with ErrCancelled, and one that ran out of attempts with a GaveUpError.
type Executor interface {
	Plan(protocol.Request) (protocol.Planned[protocol.OutlineDiagnostics], error)
	ListTasks(protocol.Listing) (protocol.Page, error)
	// Start and StartBatch return at once. Their done is called from Wait.
	Start(activity, summary string, step protocol.Step, done func(protocol.Result, error))
	StartBatch(summary string, batch protocol.Batch, done func([]protocol.Result))
	// Wait returns once one of the started activities has ended.
	Wait()
	// Finish cleans up, even after a cancellation. If that fails, the build's result stands.
	Finish(buildID string)

	Cancelled() bool
	// ShouldSuspend is asked between pages.
	ShouldSuspend() bool
}

var (
	// ErrCancelled ends an activity, or the build, after a cancellation.
	ErrCancelled = errors.New("the build was cancelled")
	// ErrSuspended asks the caller of Run to go on with Resume, on a Build that has the same Progress.
	ErrSuspended = errors.New("the build was suspended")
)

// GaveUpError is a transient error that lasted through every attempt.
type GaveUpError struct{ Message string }

func (e GaveUpError) Error() string { return e.Message }

// Build is one build in progress.
type Build struct {
	protocol.Progress
	Request  protocol.Request
	Executor Executor
	// OnSettle, if set, is called with the status of each model that has been listed.
	OnSettle func(protocol.Task, protocol.Status)

	running []runningActivity
}

// Run plans the build, moves models, renames columns, builds the models and cleans up. The text of an error,
// other than ErrCancelled and ErrSuspended, tells the user why the build failed.
func (b *Build) Run() error {
	planned, err := b.Executor.Plan(b.Request)
	if err != nil && b.Executor.Cancelled() {
		return ErrCancelled
	} else if err != nil {
		return failed("Planning failed: %v", err)
	}
	for _, d := range planned.Outline.Diagnostics {
		if d.Severity == diag.Error {
			b.addFailure(d.Error())
		}
	}
	if len(b.Failures) > 0 {
		return failed("The build stopped before it changed anything.\n%s", strings.Join(b.Failures, "\n"))
	}
	b.Models, b.Concurrency = planned.Models, planned.Concurrency
	return b.runFrom(planned.Page, nil)
}

// Resume is Run for a build that was suspended.
func (b *Build) Resume() error { return b.runFrom(b.nextPage()) }

func (b *Build) runFrom(page protocol.Page, listErr error) error {
	for ; listErr == nil; page, listErr = b.nextPage() {
		if page.HasMigrations() {
			b.migrate(page)
		} else {
			b.buildModels(page)
		}
		if page.Last || b.Executor.Cancelled() {
			break
		}
		if b.Executor.ShouldSuspend() {
			return ErrSuspended
		}
	}
	return b.finish(listErr)
}

func (b *Build) nextPage() (protocol.Page, error) {
	return b.Executor.ListTasks(protocol.Listing{Build: b.Request.Build, Position: b.Position})
}

// finish cleans up however the build ended, and returns the build's error.
func (b *Build) finish(listErr error) error {
	cancelled := b.Executor.Cancelled()
	b.Executor.Finish(b.Request.Build)
	b.Tally.Skipped += b.Models - b.Tally.Total()
	switch {
	case cancelled:
		return ErrCancelled
	case listErr != nil:
		return failed("The stored plan cannot be read: %v", listErr)
	case b.Tally.Failed > 0:
		return failed("%s\n%s", b.Tally, strings.Join(b.Failures, "\n"))
	}
	return nil
}

// failed words the build's error. It is shown as it is, and so is a sentence.
func failed(format string, args ...any) error { return fmt.Errorf(format, args...) }

// These keep the web UI's details of a build under the 20 KB that Temporal allows them.
const (
	maxFailures     = 10
	maxFailureBytes = 1000
)

func (b *Build) addFailure(text string) {
	if len(b.Failures) < maxFailures {
		b.Failures = append(b.Failures, protocol.Clip(text, maxFailureBytes))
	}
}
