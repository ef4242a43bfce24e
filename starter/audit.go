package starter

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/audit"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/report"
)

func init() { register(groupBuild, auditCommand) }

type auditedModel struct {
	Name   string `json:"name"`
	Audits int    `json:"audits"`
	// Status is passed, warned or failed.
	Status string `json:"status"`
}

func auditCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit [SELECTOR...]",
		Short: "Run the audits on the tables as they are",
		Long: "Runs the selected models' audits on all of their stored rows. A build audits only the rows " +
			"that it writes.",
	}
	selected := c.selectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if _, isDbt := c.dbtRequest(); isDbt {
			return diag.Unsupported.Errorf("a dbt project has tests, and no audits").WithHint("Run `moult test`.")
		}
		p, err := c.loadNative()
		if err != nil {
			return err
		}
		models, err := p.Select(selected.selectors(args), selected.exclude, c.modifiedTest(ctx, p.Project, p.Config))
		if err != nil {
			return err
		}
		audited := []auditedModel{}
		defer func() { c.result(map[string]any{"models": audited}) }()
		if models = slices.DeleteFunc(models,
			func(m *model.Model) bool { return len(m.Audits) == 0 }); len(models) == 0 {
			c.printf("No selected model has audits.\n")
			return nil
		}
		return c.withWarehouse(ctx, p.Config, readOnly, func(wh adapters.Warehouse) error {
			conn, err := wh.Connect(ctx)
			if err != nil {
				return err
			}
			defer func() { _ = conn.Close() }() // nothing was written
			for _, m := range models {
				found, err := audit.Stored(ctx, wh.Dialect, conn, m)
				if err != nil {
					return err
				}
				result := auditedModel{m.Name, len(m.Audits), "passed"}
				if found.HasErrors() {
					result.Status = "failed"
				} else if len(found) > 0 {
					result.Status = "warned"
				}
				audited = append(audited, result)
				c.printf("%s  %s (%s)\n", result.Status, report.Harmless(m.Name), diag.Count(result.Audits, "audit"))
				c.report(found...)
			}
			return nil
		})
	}
	return cmd
}
