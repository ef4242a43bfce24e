package builds

import (
	"context"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/report"
)

// maxIdle is how long after its last sign of life a build's plan is still trusted.
const maxIdle = time.Hour

// Unheard is an Observer that hears nothing.
type Unheard struct{}

func (Unheard) Planned(plan.Outline)          {}
func (Unheard) ModelEnded(report.ModelResult) {}
func (Unheard) Say(...diag.Diagnostic)        {}
func (Unheard) Tick()                         {}

// Standing says whether the warehouse holds a build's plan, and whether it is the last to have begun there.
type Standing func(ctx context.Context, buildID string) (stored, newest bool, err error)

// WhyNotResume says what keeps a build whose process died from going on, or nothing.
func (t Target) WhyNotResume(ctx context.Context, b *Build, standing Standing) (string, error) {
	// Only the last run is read, so that a large build resumes as soon as a small one.
	account := NewAccount(Unheard{})
	if err := t.Read(ctx, &Build{firstRun: b.lastRun}, account); err != nil {
		return "", err
	}
	stored, newest, err := standing(ctx, b.ID)
	if err != nil {
		return "", err
	}
	return leftOver{
		cancelling: b.cancelling, idle: time.Since(account.alive),
		planned: account.planned || b.lastRun != b.firstRun, finishing: account.finishing, stored: stored, newest: newest,
	}.whyNot(), nil
}

// leftOver is what Temporal and the warehouse know of a build whose process died.
type leftOver struct {
	cancelling, planned, finishing bool
	idle                           time.Duration
	stored, newest                 bool
}

func (l leftOver) whyNot() string {
	switch {
	case l.cancelling:
		return "it was being cancelled"
	case l.idle > maxIdle:
		return "it has been idle for over an hour"
	case !l.planned && !l.stored, l.newest && (l.stored || l.finishing):
		return ""
	}
	return "the warehouse has moved on since"
}
