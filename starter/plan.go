package starter

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/report"
)

func init() { register(groupBuild, planCommand) }

func planCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan [SELECTOR...]",
		Short: "Say what a build would do and why, without writing anything",
		Example: `  moult plan
  moult plan state:modified+ --target prod
  moult plan fact_orders --sql`,
	}
	flags := c.planningFlags(cmd)
	withSQL := cmd.Flags().Bool("sql", false, "show each model's statements")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options := flags.options(args)
		p, err := c.loadProject()
		if err != nil {
			return err
		}
		return c.withWarehouse(cmd.Context(), p.Config, readOnly, func(wh adapters.Warehouse) error {
			made, err := plan.Make(cmd.Context(), wh, p.Project, options)
			if err != nil {
				return err
			}
			outline := made.Outline(0)
			if *withSQL && !made.Diagnostics.HasErrors() {
				statements, err := apply.Statements(cmd.Context(), wh, made)
				if err != nil {
					return err
				}
				for i, m := range outline.Models {
					if m.Action != decide.Fail {
						outline.Models[i].Statements = statements[m.Name]
					}
				}
			}
			c.result(outline)
			report.Outline(c.stdout, outline, c.style(c.stdout))
			found := slices.Concat(made.Diagnostics, made.Rejections())
			c.report(found...)
			c.printf("%s\n", report.PlanEnd(outline, c.style(c.stdout)))
			if found.HasErrors() {
				return errReported
			}
			return nil
		})
	}
	return cmd
}
