package starter

import (
	"bufio"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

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
			"It needs no connection, unless a selector is state:modified.",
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
