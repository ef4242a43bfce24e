package starter

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/ide/refactor"
)

func init() { register(groupChange, renameCommand) }

// renameResult is what --json prints.
type renameResult struct {
	*refactor.Plan
	Written bool `json:"written"`
}

func renameCommand(c *cli) *cobra.Command {
	var request refactor.Request
	var dryRun, force, yes bool
	cmd := &cobra.Command{
		Use:     "rename MODEL.COLUMN NEW",
		Aliases: []string{"rename-column"},
		Short:   "Rename a column everywhere, and keep its history",
		Long: `Rename a column everywhere, and keep its history.

The rename follows the column into every model that reads it, and on for as long
as it keeps its name. Headers follow, and incremental models and snapshots get a
migrate_from, so that the next build renames the stored column. Places that moult
cannot see through are listed as blockers. Every file is written, or none.

In a dbt project the edits reach templates, config(), hooks, YAML and tests, and are
proved by rendering the project again. Installed packages are never edited.

The column may also be given as MODEL COLUMN.`,
		Example: `  moult rename stg_orders.amount revenue --dry-run
  moult rename stg_orders.amount revenue --follow-stars
  moult rename fact_orders amount revenue --keep-downstream-names --yes`,
		Args:              cobra.RangeArgs(2, 3),
		ValidArgsFunction: c.completeModels,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			p, err := c.loadProject()
			if err != nil {
				return err
			}
			request.FollowStars = request.FollowStars || p.dbt != nil && !cmd.Flags().Changed("follow-stars")
			plan, err := c.planRename(ctx, p, request, args)
			if err != nil {
				return err
			}
			result := &renameResult{Plan: plan}
			c.result(result)
			c.printf("%s", plan.Text())
			c.report(plan.Notices...)
			if err := plan.Refusal(force); err != nil {
				return err
			}
			if result.Written, err = c.writeFiles(ctx, plan.Changes, dryRun, yes); !result.Written {
				return err
			}
			if len(plan.Blocked) > 0 {
				c.printf("Written. The blocked places are as they were: mend them, then run `moult validate`.\n")
			} else if p.dbt != nil {
				c.printf("Written. Next: `moult build --select %s+`.\n", plan.Model)
			} else {
				c.printf("Written. Next: `moult validate`, then `moult build state:modified+`.\n")
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&dryRun, "dry-run", false, "list the places and write nothing")
	flags.BoolVar(&force, "force", false, "rename all but the blocked places")
	flags.BoolVarP(&yes, "yes", "y", false, "write without asking")
	flags.BoolVar(&request.FollowStars, "follow-stars", false,
		"pass the rename through SELECT * (the default in a dbt project)")
	flags.BoolVar(&request.KeepDownstreamNames, "keep-downstream-names",
		false, "end the rename in the direct readers, with new AS old")
	return cmd
}

func (c *cli) planRename(ctx context.Context, p *project, request refactor.Request, args []string,
) (plan *refactor.Plan, err error) {
	warehouse := c.lineageWarehouse(ctx, p)
	defer warehouse.Close()
	models := p.Project
	rename := func(request refactor.Request) (*refactor.Plan, error) {
		return refactor.Rename(p.native, warehouse.Columns, request)
	}
	if p.dbt != nil {
		edited := c.openDbt(ctx, p, warehouse)
		models, rename = edited.Project, edited.Rename
	}
	request.Model, request.Column, request.NewName = args[0], args[1], args[len(args)-1]
	if len(args) == 2 {
		if request.Model, request.Column, err = refactor.SplitColumn(models, args[0]); err != nil {
			return nil, err
		}
	}
	if plan, err = rename(request); err != nil {
		return nil, err
	}
	if warehouse.Err != nil && ctx.Err() == nil {
		c.report(diag.WarehouseUnasked.Noticef("the warehouse could not be reached, so only the project's own files "+
			"say which columns exist: %v", warehouse.Err))
	}
	return plan, ctx.Err()
}
