package starter

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/ide/lineage"
)

func init() { register(groupInspect, lineageCommand) }

var lineageFormats = []string{"tree", "json", "mermaid"}

// lineageFormat is the value of --format. Asking for json is the same as --json.
type lineageFormat struct {
	name string
	json *bool
}

func (f *lineageFormat) Set(text string) error {
	if !slices.Contains(lineageFormats, text) {
		return errors.New("it must be " + suggest.Choices(lineageFormats))
	}
	f.name, *f.json = text, *f.json || text == "json"
	return nil
}

func (f *lineageFormat) String() string { return f.name }

func (f *lineageFormat) Type() string { return "string" }

func lineageCommand(c *cli) *cobra.Command {
	format := &lineageFormat{name: "tree", json: &c.json}
	var upstream, downstream bool
	var depth positive
	cmd := &cobra.Command{
		Use:   "lineage MODEL[.COLUMN]",
		Short: "Show where a model or a column comes from, and what reads it",
		Long: `Show where a model or a column comes from, and what reads it.

A column is followed through CTEs, stars, joins and unions, to the sources and to
every model that selects it or only filters by it. MODEL may also be a source.
Nothing needs to be built: the warehouse is asked only for the columns of sources.`,
		Example: `  moult lineage fact_orders
  moult lineage stg_orders.amount --downstream
  moult lineage fact_orders.revenue --format mermaid`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: c.completeModels,
		RunE: func(cmd *cobra.Command, args []string) error {
			reach := lineage.Reach{
				NoUpstream: downstream && !upstream, NoDownstream: upstream && !downstream, Depth: int(depth),
			}
			trace, err := c.traceLineage(cmd.Context(), args[0], reach)
			if err != nil {
				return err
			}
			c.result(trace)
			if format.name == "mermaid" {
				c.printf("%s", trace.Mermaid())
			} else {
				c.printf("%s", trace.Tree(reach))
			}
			return nil
		},
	}
	cmd.Flags().Var(format, "format", "`form` of the output: "+suggest.Choices(lineageFormats))
	cmd.Flags().BoolVar(&upstream, "upstream", false, "show only what it comes from")
	cmd.Flags().BoolVar(&downstream, "downstream", false, "show only what reads it")
	cmd.Flags().Var(&depth, "depth", "follow at most `N` models each way (default: all)")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format",
		cobra.FixedCompletions(lineageFormats, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func (c *cli) traceLineage(ctx context.Context, subject string, reach lineage.Reach) (*lineage.Trace, error) {
	p, err := c.loadProject()
	if err != nil {
		return nil, err
	}
	warehouse := c.lineageWarehouse(ctx, p)
	defer warehouse.Close()
	options := lineage.Options{Stored: warehouse.Columns, Catalog: warehouse}
	graph := lineage.New(p.Project, options)
	if p.dbt != nil {
		graph = lineage.NewDbt(ctx, p.dbt.Outline(), options)
	}
	input, column, err := graph.Resolve(subject)
	if err != nil {
		return nil, err
	}
	trace := graph.Trace(input, column, reach)
	c.report(graph.Notices()...)
	if warehouse.Err != nil {
		c.report(diag.LineageOffline.Noticef("the warehouse could not be reached, so the columns of sources are not "+
			"all known: %v", warehouse.Err))
	}
	return trace, ctx.Err()
}

// lineageWarehouse connects for reading, once something is asked of it.
func (c *cli) lineageWarehouse(ctx context.Context, p *project) *lineage.Warehouse {
	return lineage.NewWarehouse(ctx, func() (adapters.Warehouse, error) {
		return c.openWarehouse(ctx, p.Config, readOnly)
	})
}
