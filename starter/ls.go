package starter

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/report"
)

func init() { register(groupInspect, lsCommand) }

type listedModel struct {
	Name         string                `json:"name"`
	Materialized model.Materialization `json:"materialized"`
	Path         string                `json:"path"`
	Relation     string                `json:"relation"`
	Description  string                `json:"description"`
	Tags         []string              `json:"tags"`
	Parents      []string              `json:"parents"`
}

func lsCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ls [SELECTOR...]",
		Aliases: []string{"list"},
		Short:   "List the selected models",
		Example: `  moult ls +daily_sales
  moult ls tag:reporting,fact_orders+
  moult ls state:modified+`,
	}
	selected := c.selectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := c.loadProject()
		if err != nil {
			return err
		}
		models, err := c.selectModels(cmd.Context(), p, selected, args)
		if err != nil {
			return err
		}
		slices.SortFunc(models, func(a, b *model.Model) int { return cmp.Compare(a.Name, b.Name) })
		listed := make([]listedModel, len(models))
		var names strings.Builder
		for i, m := range models {
			listed[i] = listedModel{
				m.Name, m.Materialized, m.Path, m.Relation.String(), m.Description, append([]string{}, m.Tags...),
				append([]string{}, m.Parents...),
			}
			names.WriteString(report.Harmless(m.Name) + "\n")
		}
		c.result(map[string]any{"models": listed})
		c.printf("%s", names.String())
		return nil
	}
	return cmd
}

// selectModels connects to the warehouse only if a selector asks what it holds.
func (c *cli) selectModels(ctx context.Context, p *native.Project, s *selection, args []string) ([]*model.Model, error) {
	var modified func(*model.Model) (bool, error)
	return p.Select(s.selectors(args), s.exclude, func(m *model.Model) (bool, error) {
		if modified == nil {
			err := c.withWarehouse(ctx, p.Config, readOnly, func(wh adapters.Warehouse) (err error) {
				modified, err = plan.Modified(ctx, wh, p.Project)
				return err
			})
			if err != nil {
				return false, err
			}
		}
		return modified(m)
	})
}
