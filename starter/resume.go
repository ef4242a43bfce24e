package starter

import (
	"context"

	"github.com/moult/moult/activities"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/starter/builds"
)

// resumeOrEnd deals with a build that the embedded server's last process left
// open. It returns the build if it is to go on. An empty fingerprint accepts any
// files and flags.
func (c *cli) resumeOrEnd(ctx context.Context, t *connection, served *activities.Activities, fingerprint string) (*builds.Build, error) {
	left, err := t.Current(ctx)
	if left == nil {
		return nil, err
	}
	why := "its files or flags were different"
	if fingerprint == "" || fingerprint == left.Fingerprint {
		if why, err = t.WhyNotResume(ctx, left, served.PlanState); err != nil {
			return nil, err
		}
	}
	if why != "" {
		c.report(diag.BuildReplaced.Noticef("ended the unfinished build %s, as %s", left.ID, why))
		return nil, c.endLeftOver(ctx, t, served, left, why)
	}
	c.report(diag.Resuming.Noticef("resuming build %s, whose process died", left.ID))
	return left, t.server.Reclaim(ctx, t.Place.WorkflowID())
}

// endLeftOver ends a build without a worker, which would first run what it had queued.
func (c *cli) endLeftOver(ctx context.Context, t *connection, served *activities.Activities, left *builds.Build, why string) error {
	if err := t.Terminate(ctx, left, "its process died, and "+why); err != nil {
		return err
	}
	if err := served.CleanUp(ctx, left.ID); err != nil {
		c.report(diag.CleanUpFailed.Warnf("cannot clean up after build %s: %v", left.ID, err))
	}
	return nil
}
