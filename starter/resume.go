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
func (c *cli) resumeOrEnd(
	ctx context.Context, t *connection, acts *activities.Activities, fingerprint string,
) (*builds.Build, error) {
	orphan, err := t.Current(ctx)
	if orphan == nil {
		return nil, err
	}
	why := "its files or flags were different"
	if fingerprint == "" || fingerprint == orphan.Fingerprint {
		if why, err = t.WhyNotResume(ctx, orphan, acts.PlanState); err != nil {
			return nil, err
		}
	}
	if why != "" {
		c.report(diag.BuildReplaced.Noticef("ended the unfinished build %s, as %s", orphan.ID, why))
		return nil, c.terminateOrphan(ctx, t, acts, orphan, why)
	}
	c.report(diag.Resuming.Noticef("resuming build %s, whose process died", orphan.ID))
	return orphan, t.server.Reclaim(ctx, t.Place.WorkflowID())
}

// terminateOrphan ends a build without a worker, which would first run what it had queued.
func (c *cli) terminateOrphan(
	ctx context.Context, t *connection, acts *activities.Activities, orphan *builds.Build, why string,
) error {
	if err := t.Terminate(ctx, orphan, "its process died, and "+why); err != nil {
		return err
	}
	if err := acts.CleanUp(ctx, orphan.ID); err != nil {
		c.report(diag.CleanUpFailed.Warnf("cannot clean up after build %s: %v", orphan.ID, err))
	}
	return nil
}
