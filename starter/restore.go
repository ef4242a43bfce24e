package starter

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/observe"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/engine/upkeep"
	"github.com/moult/moult/internal/report"
)

func init() { register(groupChange, restoreCommand) }

func restoreCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore MODEL",
		Short: "Put back an archived table, or the rows that a build displaced",
		Long: `Puts a model's newest archive back: a whole table, with the state that belonged to it, or
the rows that the last build to do so has displaced. The archive is kept, and the table as it
was is archived too, so a second restore undoes the first.`,
		Example: `  moult restore fact_orders --list
  moult restore fact_orders
  moult restore fact_orders --from 20260131_080000`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: c.completeModels,
	}
	list := cmd.Flags().Bool("list", false, "list the model's archives, newest first")
	from := cmd.Flags().String("from", "",
		"restore the archive of this `name`, or the rows that the build of this id displaced")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.withObserved(cmd.Context(), access(*list),
			func(p *project, wh adapters.Warehouse, seen *observe.Warehouse) error {
				past, err := plan.PastOf(seen, p.Project, args[0])
				if err != nil {
					return err
				}
				if *list {
					return c.listArchives(cmd.Context(), wh, past)
				}
				archive, err := past.Archive(*from)
				if err != nil {
					return err
				}
				restored, err := upkeep.Restore(cmd.Context(), wh, seen, state.OwnerOf(&p.Config.Settings), past,
					archive)
				if err == nil {
					c.reportRestore(p, restored)
				}
				return err
			})
	}
	return cmd
}

// withObserved compiles the project and reads the target's catalog and records.
func (c *cli) withObserved(ctx context.Context, mode access,
	use func(*project, adapters.Warehouse, *observe.Warehouse) error) error {
	p, err := c.loadProject()
	if err != nil {
		return err
	}
	return c.withWarehouse(ctx, p.Config, mode, func(wh adapters.Warehouse) error {
		seen, err := observe.Read(ctx, wh, p.Project)
		if err != nil {
			return err
		}
		seen.Close()
		return use(p, wh, seen)
	})
}

type listedArchive struct {
	Name  string    `json:"name"`
	Made  time.Time `json:"made"`
	Cause string    `json:"cause"`
	// Whole is false for an archive of only the rows that a write removed.
	Whole bool `json:"whole"`
	// Builds lists whose displaced rows it holds.
	Builds []upkeep.Displacement `json:"builds,omitempty"`
}

func (c *cli) listArchives(ctx context.Context, wh adapters.Warehouse, past plan.Past) (err error) {
	listed := []listedArchive{}
	for _, r := range past.Archives {
		archive := listedArchive{Name: r.Relation.Name, Made: r.Since, Cause: r.Cause, Whole: r.Is(state.Archive)}
		if r.Is(state.Displaced) {
			if archive.Builds, err = upkeep.Displacements(ctx, wh, r); err != nil {
				return err
			}
		}
		listed = append(listed, archive)
		c.printf("%s  %s UTC  %s\n", report.Harmless(r.Relation.Name), r.Since.Format(time.DateTime),
			report.Harmless(r.Cause))
		for _, build := range archive.Builds {
			c.printf("  %s  %s\n", report.Harmless(build.Build), diag.Count(build.Rows, "row"))
		}
	}
	if len(listed) == 0 {
		c.report(diag.NoArchive.Noticef("%s has no archive", past.Name))
	}
	c.result(map[string]any{"model": past.Name, "archives": listed})
	return nil
}

func (c *cli) reportRestore(p *project, restored upkeep.Restored) {
	stale := []string{}
	if p.Model(restored.Model) != nil {
		for queue := []string{restored.Model}; len(queue) > 0; queue = queue[1:] {
			for _, child := range p.Children(queue[0]) {
				if !slices.Contains(stale, child.Name) {
					stale, queue = append(stale, child.Name), append(queue, child.Name)
				}
			}
		}
	}
	c.result(struct {
		upkeep.Restored
		Stale []string `json:"stale"`
	}{restored, stale})

	say := func(line string) { c.printf("%s\n", report.Harmless(line)) }
	from := restored.From
	if restored.Build != "" {
		from += ", which the build " + restored.Build + " had displaced"
	}
	if restored.Build != "" && restored.Rows == 0 {
		say(restored.Model + " already has the rows in " + from + ".")
		return
	}
	say("Restored " + diag.Count(restored.Rows, "row") + " of " + restored.Model + " from " + from + ".")
	if restored.SetAside != "" {
		newer := ""
		if restored.NewerRows > 0 || restored.Build == "" {
			newer = ", with " + diag.Count(restored.NewerRows, "newer row") + " that this sets aside"
		}
		say("The table as it was is archived as " + restored.SetAside + newer + ".")
	}
	if len(stale) > 0 {
		say("Now stale: " + strings.Join(stale, ", ") + ".")
	}
	c.report(restored.Warnings...)
	c.report(diag.Restored.Noticef("the next build of %s that would remove these rows, or is destructive, "+
		"stops unless --allow-history-loss is given", restored.Model).
		WithHint("Revert the change that made the archive, or give the source its rows back, then run "+
			"`moult build %s+`.",
			restored.Model))
}
