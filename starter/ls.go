package starter

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/load/dbt/selector"
	"github.com/moult/moult/internal/load/settings"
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
	forms := pflag.NewFlagSet(forDbt, pflag.ContinueOnError)
	output := forms.String("output", "selector", "dbt: the `form` of each line: selector, name, path or json")
	keys := forms.StringArray("output-keys", nil, "dbt: a `key` that json is to have")
	addForDbt(cmd.Flags(), forms)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c.selecting(selected, args)
		p, err := c.loadProject()
		if err != nil {
			return err
		}
		if p.dbt != nil {
			return c.listNodes(cmd.Context(), p, *output, strings.Fields(strings.Join(*keys, " ")))
		}
		models, err := p.Select(selected.selectors(args), selected.exclude,
			c.modifiedTest(cmd.Context(), p.Project, p.Config))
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

// listNodes prints the selected nodes of a dbt project in one of dbt's forms.
func (c *cli) listNodes(ctx context.Context, p *project, output string, keys []string) error {
	nodes, found := p.dbt.Selected(c.modifiedTest(ctx, p.Project, p.Config))
	if c.check(found) != nil {
		return errUnparsed
	}
	lines, err := selector.List(p.dbt.Manifest, nodes, output, keys)
	if err != nil {
		return unusable{err}
	}
	c.result(map[string]any{"nodes": append([]string{}, lines...)})
	for _, line := range lines {
		c.emit(line)
	}
	return p.dbt.WriteManifest(version(), nil)
}

// modifiedTest connects to the warehouse only if a selector asks what it holds.
func (c *cli) modifiedTest(
	ctx context.Context, p *model.Project, cfg *settings.Config,
) func(*model.Model) (bool, error) {
	var modified func(*model.Model) (bool, error)
	return func(m *model.Model) (bool, error) {
		if modified == nil {
			err := c.withWarehouse(ctx, cfg, readOnly, func(wh adapters.Warehouse) (err error) {
				modified, err = plan.Modified(ctx, wh, p)
				return err
			})
			if err != nil {
				return false, err
			}
		}
		return modified(m)
	}
}
