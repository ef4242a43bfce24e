package starter

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/report"
)

func init() {
	register(groupDbt, func(c *cli) *cobra.Command {
		return parentCommand("source", "Check a dbt project's sources", freshnessCommand(c))
	})
}

// parentCommand only holds other commands. An unknown one is an error, and not a request for help.
func parentCommand(name, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(children...)
	return cmd
}

func freshnessCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "freshness [SELECTOR...]",
		Aliases: []string{"snapshot-freshness"},
		Short:   "Check how long ago each source was loaded, and write sources.json",
	}
	selected := c.selectionFlags(cmd)
	output := cmd.Flags().StringP("output", "o", "", "the `file` to write in place of target/sources.json")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if c.selecting(selected, args); *output != "" {
			if *output, err = filepath.Abs(*output); err != nil {
				return err
			}
		}
		p, err := c.loadOnlyDbt()
		if err != nil {
			return err
		}
		return c.direct(cmd.Context(), p, readOnly, func(d dbt.Direct) error {
			sources, found := d.SourcesToCheck()
			if c.check(found) != nil {
				return errUnparsed
			}
			if events := c.events(); events != nil {
				events.Expect(len(sources))
			}
			statuses := map[string]string{}
			c.result(map[string]any{"sources": statuses})
			c.report(d.CheckFreshness(cmd.Context(), sources, *output, func(f dbt.Freshness) {
				name := f.Node.SourceName + "." + f.Node.Name
				statuses[f.Node.UniqueID] = f.Status
				if events := c.events(); events != nil {
					events.Start(f.Node, f.Started)
					events.Finish(f.Result())
				} else {
					c.say(fmt.Sprintf("%-13s  %s", f.Status, report.Harmless(name)))
				}
				for _, problem := range f.Problem {
					c.report(problem.For(name))
				}
			})...)
			c.say("Checked " + diag.Count(len(sources), "source") + ".")
			return cmd.Context().Err()
		})
	}
	return cmd
}
