package starter

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/report"
)

func init() { register(groupDbt, showCommand) }

func showCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show [SELECTOR...]",
		Short: "Print the first rows of a dbt node's query, without building it",
		Example: `  moult show --select orders --limit 10
  moult show --inline "select count(*) from {{ ref('orders') }}" --output json`,
	}
	selected, preview := c.selectionFlags(cmd), c.previewFlags(cmd)
	limit := cmd.Flags().Int("limit", 5, "print at most `N` rows, or all for -1")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c.selecting(selected, args)
		if err := preview.check(c.dbtFlags); err != nil {
			return err
		}
		if preview.inline == "" && len(c.dbtFlags.Select) == 0 && c.dbtFlags.Selector == "" {
			return unusable{diag.Usage.Errorf("there is nothing to show").WithHint("Pass --select or --inline.")}
		}
		p, err := c.loadOnlyDbt()
		if err != nil {
			return err
		}
		return c.direct(cmd.Context(), p, readOnly, func(d dbt.Direct) error {
			all, found := d.Compile(cmd.Context(), preview.inline)
			if c.check(found) != nil {
				return errUnparsed
			}
			shown := []map[string]any{}
			for _, one := range nodesToShow(all) {
				got, err := d.Preview(cmd.Context(), one, *limit)
				if err != nil {
					return unusable{err}
				}
				rows := report.NewRows(p.Config.Adapter.Dialect,
					adapters.Rows{Columns: got.Columns, Values: got.Values})
				if err := c.printPreview(one.Node, rows, preview.output); err != nil {
					return err
				}
				shown = append(shown, map[string]any{"name": one.Node.Name, "rows": rows})
			}
			c.result(map[string]any{"nodes": shown})
			return nil
		})
	}
	return cmd
}

// nodesToShow gives the nodes that a selector spells out, or else all but the tests that came with them.
func nodesToShow(all []dbt.Compiled) []dbt.Compiled {
	for _, leftOut := range []func(dbt.Compiled) bool{
		func(one dbt.Compiled) bool { return !one.Named },
		func(one dbt.Compiled) bool { return one.Node.Type == manifest.Test },
	} {
		if kept := slices.DeleteFunc(slices.Clone(all), leftOut); len(kept) > 0 {
			return kept
		}
	}
	return all
}

func (c *cli) printPreview(n *manifest.Node, rows report.Rows, output string) error {
	var text bytes.Buffer
	var err error
	if output == "json" {
		rows.ISOTimes = true
		err = json.NewEncoder(&text).Encode(rows)
	} else {
		err = rows.Table(&text, report.Style{})
	}
	if err != nil {
		return err
	}
	return c.printNode(n, "preview", strings.TrimSuffix(text.String(), "\n"), output)
}
