package starter

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/moult/moult/internal/ide/refactor"
)

func init() { register(groupChange, mvCommand) }

// mvResult is what --json prints.
type mvResult struct {
	*refactor.Move
	Written bool `json:"written"`
}

func mvCommand(c *cli) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "mv MODEL NEW",
		Short: "Rename a model everywhere, and keep its history",
		Long: `Rename a model everywhere, and keep its history.

The file is renamed, every reference follows, and the model gets a migrate_from.
The next build moves its table and leaves a view at the old name. A model that has
versions is renamed with all of them.

In a dbt project, YAML entries, unit tests and the model's block in dbt_project.yml
follow too.

NEW is a name, or the path of the file from the project's root.`,
		Example: `  moult mv orders fact_orders --dry-run
  moult mv orders models/marts/fact_orders.sql`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: c.completeModels,
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := c.loadProject()
			if err != nil {
				return err
			}
			move, err := c.planMove(cmd.Context(), p, args[0], filepath.ToSlash(args[1]))
			if err != nil {
				return err
			}
			result := &mvResult{Move: move}
			c.result(result)
			c.printf("%s", move.Text())
			c.report(move.Notices...)
			if result.Written, err = c.writeFiles(cmd.Context(), move.Changes, dryRun, true); result.Written &&
				move.Model != move.NewName {
				c.printf("Written. The next build moves what is stored, and leaves a view at the old name.\n")
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list the edits and write nothing")
	return cmd
}

func (c *cli) planMove(ctx context.Context, p *project, name, target string) (*refactor.Move, error) {
	if p.dbt == nil {
		return refactor.MoveModel(p.native, name, target)
	}
	warehouse := c.lineageWarehouse(ctx, p)
	defer warehouse.Close()
	return c.openDbt(ctx, p, warehouse).Move(name, target)
}
