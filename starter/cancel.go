package starter

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/moult/moult/activities"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/starter/builds"
)

func init() { register(groupOperate, cancelCommand) }

func cancelCommand(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "cancel [ID]",
		Short: "Stop the target's running build and roll its running statements back",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := c.loadConfig()
			if err != nil {
				return err
			}
			return c.withTemporal(cmd.Context(), cfg, dialOptions{}, func(t *connection) error {
				return c.cancel(cmd.Context(), t, cfg, args)
			})
		},
	}
}

func (c *cli) cancel(ctx context.Context, t *connection, cfg *settings.Config, args []string) (err error) {
	var build *builds.Build
	if len(args) == 1 {
		build, err = t.Find(ctx, args[0])
	} else {
		build, err = t.Current(ctx)
	}
	switch {
	case err != nil:
		return err
	case build == nil:
		return diag.NoSuchBuild.Errorf("no build of the target %s is running", t.Place.Target)
	case build.State != builds.Running:
		return diag.NoSuchBuild.Errorf("build %s is not running: its status is %s", build.ID, build.State)
	}
	status := builds.NewBuildStatus(builds.NopObserver{})
	if t.server == nil {
		err = cancelAndWait(ctx, t, build, status)
	} else {
		acts := activities.New(c.liveSource(cfg))
		err = errors.Join(c.terminateOrphan(ctx, t, acts, build, "it was cancelled"), acts.Close(),
			t.Read(ctx, build, status))
	}
	c.result(documentOf(build, status))
	switch {
	case err != nil:
		return err
	case status.State == builds.Succeeded || status.State == builds.Failed:
		c.printf("Build %s %s before it could be cancelled: %s\n", build.ID, status.State, status.Tally)
	default:
		c.printf("Build %s cancelled: %s\n", build.ID, status.Tally)
	}
	return nil
}
