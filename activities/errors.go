package activities

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/protocol"
)

// The pauses double, and add up to about a minute: enough for a warehouse to restart.
const (
	maxAttempts = 9
	firstPause  = 250 * time.Millisecond
)

// nonRetryable marks an error that is not retried, whatever its cause.
type nonRetryable struct{ error }

func (e nonRetryable) Unwrap() error { return e.error }

// classify is the one place that decides what is retried.
func classify(ctx context.Context, model string, err error, attemptsWithoutProgress int) error {
	found := diag.From(err, diag.CommandFailed)
	if errors.Is(err, apply.ErrNoBuild) {
		found = diag.List{diag.BuildEnded.Errorf("%v", apply.ErrNoBuild).
			WithHint("The build has ended before, or this worker is connected to another warehouse. " +
				"Start a new one with `moult build`.")}
	}
	_, isFinal := errors.AsType[nonRetryable](err)
	switch cause := context.Cause(ctx); {
	case temporal.IsCanceledError(cause):
		return cause
	case cause != nil:
		stopped := diag.Interrupted.Errorf("the worker stopped")
		return failure(protocol.Transient, model, diag.List{stopped}, time.Millisecond)
	case isFinal || !apply.Transient(err):
		return failure(protocol.Refused, model, found, 0)
	case attemptsWithoutProgress >= maxAttempts:
		gaveUp := diag.RetriesUsedUp.Errorf("gave up after %d attempts: %s", maxAttempts, headline(found).Message).
			WithHint("Mend the cause, then build again. Finished models and batches are kept.")
		return failure(protocol.GaveUp, model, diag.List{gaveUp}, 0)
	default:
		return failure(protocol.Transient, model, found, firstPause<<max(attemptsWithoutProgress-1, 0))
	}
}

// failure makes the error that Temporal records. With no pause it is not retried.
func failure(kind, model string, found diag.List, pause time.Duration) error {
	found = bounded(found)
	for i := range found {
		if found[i].Model == "" {
			found[i].Model = model
		}
	}
	return temporal.NewApplicationErrorWithOptions(headline(found).Message, kind, temporal.ApplicationErrorOptions{
		NonRetryable:   pause == 0,
		NextRetryDelay: pause,
		Details:        []any{found},
	})
}

func headline(found diag.List) diag.Diagnostic {
	return found[max(slices.IndexFunc(found, isError), 0)]
}

func isError(d diag.Diagnostic) bool { return d.Severity == diag.Error }

// A warehouse's message may echo a value of any size.
const (
	maxDiagnostics = 50
	maxTextBytes   = 2000
)

// bounded makes a list fit in a payload. Warnings are dropped before errors.
func bounded(found diag.List) diag.List {
	found = slices.Clone(found)
	if len(found) > maxDiagnostics && found.HasErrors() {
		found = slices.DeleteFunc(found, func(d diag.Diagnostic) bool { return !isError(d) })
	}
	found = found[:min(len(found), maxDiagnostics)]
	for i, d := range found {
		found[i] = clipped(d)
	}
	return found
}

func clipped(d diag.Diagnostic) diag.Diagnostic {
	d.Message, d.Hint = protocol.Clip(d.Message, maxTextBytes), protocol.Clip(d.Hint, maxTextBytes)
	d.Rows = protocol.Clip(d.Rows, maxTextBytes)
	return d
}
