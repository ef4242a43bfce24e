package starter

import (
	"github.com/spf13/cobra"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt"
)

func init() {
	register(groupDbt, func(c *cli) *cobra.Command {
		return parentCommand("docs", "Describe a dbt project for its documentation", generateCommand(c),
			refusedCommand("serve", "The site is dbt's own. `dbt docs serve` shows the files that moult writes."))
	})
}

func generateCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "generate [SELECTOR...]",
		Short: "Write catalog.json and manifest.json",
	}
	selected := c.selectionFlags(cmd)
	noCompile := cmd.Flags().Bool("no-compile", false, "write only catalog.json")
	empty := cmd.Flags().Bool("empty-catalog", false, "write catalog.json without asking the warehouse")
	cmd.Flags().Bool("compile", true, "")
	cobra.CheckErr(cmd.Flags().MarkHidden("compile"))
	addIdle(cmd, "static", "")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c.selecting(selected, args)
		p, err := c.loadOnlyDbt()
		if err != nil {
			return err
		}
		return c.direct(cmd.Context(), p, readOnly, func(d dbt.Direct) error {
			if !*noCompile {
				if _, found := d.Compile(cmd.Context(), ""); c.check(found) != nil {
					return errUnparsed
				}
			}
			relations, found := d.WriteCatalog(cmd.Context(), *empty)
			if err := c.check(found); err != nil {
				return err
			}
			c.result(map[string]int{"relations": relations})
			c.say("Described " + diag.Count(relations, "relation") + " in catalog.json.")
			return nil
		})
	}
	return cmd
}
