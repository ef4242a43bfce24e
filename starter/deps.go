package starter

import (
	"github.com/spf13/cobra"

	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/load/dbt/deps"
)

func init() { register(groupDbt, depsCommand) }

func depsCommand(c *cli) *cobra.Command {
	var upgrade, lockOnly bool
	cmd := &cobra.Command{
		Use:   "deps",
		Short: "Install a dbt project's packages",
		Args:  cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&upgrade, "upgrade", false,
		"take the newest versions that fit, and not those of package-lock.yml")
	cmd.Flags().BoolVar(&lockOnly, "lock", false, "only write package-lock.yml")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		request, err := c.needDbt()
		if err != nil {
			return err
		}
		own, inv, found := dbt.ReadProject(request)
		if c.check(found) != nil {
			return errUnparsed
		}
		err = deps.Install(cmd.Context(), deps.Request{
			Root: request.Root, Project: own, Invocation: inv, Upgrade: upgrade, LockOnly: lockOnly, Report: c.say,
		})
		if err != nil {
			return unusable{err}
		}
		return nil
	}
	return cmd
}
