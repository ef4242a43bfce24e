package starter

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/observe"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/upkeep"
	"github.com/moult/moult/internal/report"
)

func init() { register(groupChange, janitorCommand) }

func janitorCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "janitor",
		Short: "Drop expired archives and old names, and archive the tables of removed models",
		Long: `Lists what has outlived its retention and what was built for models that are gone,
then asks. It touches only relations that this project built on this target, and keeps
an archive that is the only copy of some rows or values.`,
		Args: cobra.NoArgs,
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "only show the list")
	yes := cmd.Flags().BoolP("yes", "y", false, "go ahead without asking")
	allowLoss := cmd.Flags().Bool("allow-history-loss",
		false, "also drop the expired archives that are the only copy of what they hold")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		return c.withObserved(ctx, access(*dryRun),
			func(p *project, wh adapters.Warehouse, seen *observe.Warehouse) error {
				chores, kept, err := upkeep.ReviewChores(ctx, wh, plan.Chores(seen, p.Project), *allowLoss)
				if err != nil {
					return err
				}
				document := map[string]any{
					"chores": append([]plan.Chore{}, chores...), "kept": append([]plan.Chore{}, kept...),
					"done": []plan.Chore{},
				}
				c.result(document)
				c.listChores(chores, kept)
				if left := plan.OtherFoldersChores(seen, p.Project); left > 0 {
					c.report(diag.OtherFolder.Noticef("the janitor leaves %s alone that another folder "+
						"named %s may have built",
						diag.Count(left, "relation"), p.Config.Name).
						WithHint("If all folders of that name are this project, set `name` to it in %s.",
							p.Config.File.Path))
				}
				if len(chores) == 0 {
					c.printf("Nothing to clear away.\n")
					return nil
				}
				if *dryRun {
					return nil
				}
				if !*yes {
					if err := c.confirm(ctx, "Clear away "+diag.Count(len(chores), "relation")+"?",
						"--yes"); err != nil {
						return err
					}
				}
				done, err := upkeep.DoChores(ctx, wh, chores)
				document["done"] = append([]plan.Chore{}, done...)
				c.printf("Cleared away %d of %d.\n", len(done), len(chores))
				return err
			})
	}
	return cmd
}

func (c *cli) listChores(chores, kept []plan.Chore) {
	for _, chore := range slices.Concat(chores, kept) {
		c.printf("%-7s  %s\n", chore.Action, report.Harmless(chore.Relation+"  ("+chore.Reason+")"))
		if chore.OnlyCopy != nil {
			c.printf("%-7s  the only copy of %s\n", "", report.Harmless(chore.OnlyCopy.Holds))
		}
	}
	if len(kept) > 0 {
		c.printf("To drop what is kept as well, run `moult janitor --allow-history-loss`.\n")
	}
}
