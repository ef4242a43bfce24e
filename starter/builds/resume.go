package builds

import (
	"context"
	"time"
)

// maxIdle is how long after its last sign of life a build's plan is still trusted.
const maxIdle = time.Hour

// PlanState reports whether the warehouse holds a build's plan, and whether no later build has begun there.
type PlanState func(ctx context.Context, buildID string) (stored, newest bool, err error)

// WhyNotResume says what keeps a build whose process died from going on, or nothing.
func (t Target) WhyNotResume(ctx context.Context, b *Build, planState PlanState) (string, error) {
	// Only the last run is read, so that a large build resumes as soon as a small one.
	status := NewBuildStatus(NopObserver{})
	if err := t.Read(ctx, &Build{firstRun: b.lastRun}, status); err != nil {
		return "", err
	}
	stored, newest, err := planState(ctx, b.ID)
	if err != nil {
		return "", err
	}
	return orphan{
		cancelling: b.cancelling, stored: stored, newest: newest, idle: time.Since(status.lastActive),
		planned: status.planned || b.lastRun != b.firstRun, finishing: status.finishing,
	}.whyNot(), nil
}

// orphan is what Temporal and the warehouse know of a build whose process died.
type orphan struct {
	cancelling, planned, finishing bool
	idle                           time.Duration
	stored, newest                 bool
}

func (o orphan) whyNot() string {
	switch {
	case o.cancelling:
		return "it was being cancelled"
	case o.idle > maxIdle:
		return "it has been idle for over an hour"
	case !o.planned && !o.stored, o.newest && (o.stored || o.finishing):
		return ""
	}
	return "the warehouse has moved on since"
}
