package starter

import (
	"bufio"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/report"
)

func init() { register(groupInspect, compileCommand) }

type compiledModel struct {
	Name         string                `json:"name"`
	Materialized model.Materialization `json:"materialized"`
	Path         string                `json:"path"`
	Relation     string                `json:"relation"`
	SQL          string                `json:"sql"`
}

func compileCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compile [SELECTOR...]",
		Short: "Print each model's SQL with its references resolved",
		Long: "Check the project's files and print each selected model's SQL, parents first. " +
			"It needs no connection, unless a selector is state:modified. " +
			"In a dbt project it writes target/compiled, and connects if a template asks the warehouse.",
	}
	selected := c.selectionFlags(cmd)
	preview := c.previewFlags(cmd)
	c.addEmptyFlag(cmd)
	addIdle(cmd, "inject-ephemeral-ctes", "")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c.selecting(selected, args)
		p, err := c.loadProject()
		if err != nil {
			return err
		}
		if p.dbt != nil {
			return c.compileNodes(cmd.Context(), p, preview)
		}
		models, err := p.Select(selected.selectors(args), selected.exclude,
			c.modifiedTest(cmd.Context(), p.Project, p.Config))
		if err != nil {
			return err
		}
		models = slices.DeleteFunc(models, func(m *model.Model) bool { return m.Materialized == model.Seed })
		err = c.printCompiled(models)
		for _, m := range models {
			if m.Query.Unparsed {
				c.report(native.UnparsedNotice(m))
			}
		}
		return err
	}
	return cmd
}

func (c *cli) printCompiled(models []*model.Model) error {
	if c.json {
		compiled := make([]compiledModel, len(models))
		for i, m := range models {
			compiled[i] = compiledModel{m.Name, m.Materialized, m.Path, m.Relation.String(), m.Query.SQL()}
		}
		c.result(map[string]any{"models": compiled})
		return nil
	}
	out, gap := bufio.NewWriterSize(c.stdout, 64<<10), ""
	for _, m := range models {
		_, _ = fmt.Fprintf(out, "%s-- %s (%s, %s)\n%s;\n",
			gap, report.Harmless(m.Name), m.Materialized, report.Harmless(m.Path), m.Query.SQL())
		gap = "\n"
	}
	return out.Flush() // reports the first write that failed
}

// compileNodes writes a dbt project's compiled SQL, and prints that of the nodes which a selector has named.
func (c *cli) compileNodes(ctx context.Context, p *project, preview *preview) error {
	if err := preview.check(c.dbtFlags); err != nil {
		return err
	}
	return c.direct(ctx, p, readOnly, func(d dbt.Direct) error {
		all, found := d.Compile(ctx, preview.inline)
		if c.check(found) != nil {
			return errUnparsed
		}
		listed := []map[string]string{}
		for _, one := range all {
			if one.SQL == "" {
				continue
			}
			listed = append(listed,
				map[string]string{"name": one.Node.Name, "unique_id": one.Node.UniqueID, "sql": one.SQL})
			if !one.Named {
				continue
			}
			if err := c.printNode(one.Node, "compiled", strings.TrimSpace(one.SQL), preview.output); err != nil {
				return err
			}
		}
		if c.result(map[string]any{"nodes": listed}); preview.inline == "" && preview.output == "text" {
			c.say(fmt.Sprintf("Compiled %s into %s.", diag.Count(len(listed), "node"),
				filepath.Join(filepath.Base(p.dbt.TargetDir()), "compiled")))
		}
		return nil
	})
}
