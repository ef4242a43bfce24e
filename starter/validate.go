package starter

import (
	"github.com/spf13/cobra"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/plan"
)

func init() { register(groupBuild, validateCommand) }

func validateCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate [SELECTOR...]",
		Short: "Bind every model through the warehouse, without building",
		Long: `Compiles the project and has the warehouse bind each query, against its parents'
files, whether or not they are built. It reads no rows and writes nothing.`,
	}
	selected := c.selectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c.selecting(selected, args)
		p, err := c.loadProject()
		if err != nil {
			return err
		}
		return c.withWarehouse(cmd.Context(), p.Config, readOnly, func(wh adapters.Warehouse) error {
			models, found, err := plan.Validate(cmd.Context(), wh, p.Project, decide.Options{
				Select: selected.selectors(args), Exclude: selected.exclude,
			})
			if err != nil {
				return err
			}
			c.result(map[string]any{"models": models, "valid": !found.HasErrors()})
			if err := c.check(found); err != nil {
				return err
			}
			c.printf("No errors in %s.\n", diag.Count(models, "model"))
			return nil
		})
	}
	return cmd
}
