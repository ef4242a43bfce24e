package starter

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/ide/lineage"
	"github.com/moult/moult/internal/ide/refactor"
	"github.com/moult/moult/internal/load/native"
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

The column may also be given as MODEL COLUMN.`,
		Example: `  moult rename stg_orders.amount revenue --dry-run
  moult rename stg_orders.amount revenue --follow-stars
  moult rename fact_orders amount revenue --keep-downstream-names --yes`,
		Args:              cobra.RangeArgs(2, 3),
		ValidArgsFunction: c.completeModels,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			p, err := c.loadNative()
			if err != nil {
				return err
			}
			plan, err := c.planRename(ctx, p, request, args)
			if err != nil {
				return err
			}
			result := &renameResult{Plan: plan}
			c.result(result)
			c.printf("%s", plan.Text())
			if err := plan.Refusal(force); err != nil {
				return err
			}
			if result.Written, err = c.writeFiles(ctx, plan.Changes, dryRun, yes); !result.Written {
				return err
			}
			if len(plan.Blocked) > 0 {
				c.printf("Written. The blocked places are as they were: mend them, then run `moult validate`.\n")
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
	flags.BoolVar(&request.FollowStars, "follow-stars", false, "pass the rename through SELECT *")
	flags.BoolVar(&request.KeepDownstreamNames, "keep-downstream-names",
		false, "end the rename in the direct readers, with new AS old")
	return cmd
}

func (c *cli) planRename(ctx context.Context, p *native.Project, request refactor.Request, args []string,
) (plan *refactor.Plan, err error) {
	request.Model, request.Column, request.NewName = args[0], args[1], args[len(args)-1]
	if len(args) == 2 {
		if request.Model, request.Column, err = refactor.SplitColumn(p, args[0]); err != nil {
			return nil, err
		}
	}
	warehouse := lineage.NewWarehouse(ctx, func() (adapters.Warehouse, error) { return c.openWarehouse(ctx, p.Config, readOnly) })
	defer warehouse.Close()
	if plan, err = refactor.Rename(p, warehouse.Columns, request); err != nil {
		return nil, err
	}
	if warehouse.Err != nil && ctx.Err() == nil {
		c.report(diag.WarehouseUnasked.Noticef("the warehouse could not be reached, so only the project's own files "+
			"say which columns exist: %v", warehouse.Err))
	}
	return plan, ctx.Err()
}
