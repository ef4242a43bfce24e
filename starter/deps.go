package starter

import (
	"github.com/spf13/cobra"

	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/load/dbt/deps"
	"github.com/moult/moult/internal/report"
)

func init() { register(groupChange, depsCommand) }

func depsCommand(c *cli) *cobra.Command {
	var upgrade, lockOnly bool
	cmd := &cobra.Command{
		Use:   "deps",
		Short: "Install a dbt project's packages",
		Args:  cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&upgrade, "upgrade", false, "take the newest versions that fit, and not those of package-lock.yml")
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
		return deps.Install(cmd.Context(), deps.Request{
			Root: request.Root, Project: own, Invocation: inv, Upgrade: upgrade, LockOnly: lockOnly,
			Report: func(line string) { c.printf("%s\n", report.Harmless(line)) },
		})
	}
	return cmd
}
