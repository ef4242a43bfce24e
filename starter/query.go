package starter

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/report"
	"github.com/moult/moult/internal/sql/parse"
)

func init() { register(groupInspect, queryCommand) }

var queryFormats = []string{"table", "csv", "json"}

func queryCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "query SQL",
		Short: "Run SQL on the target, with references resolved",
		Long: "Runs SQL on the target, with references resolved. Of several statements, the last one's " +
			"result is printed.",
		Example: `  moult query "SELECT * FROM ref('fact_orders') LIMIT 5"
  moult query "SELECT count(*) AS n FROM fact_orders" --format json`,
		Args: cobra.ExactArgs(1),
	}
	format := cmd.Flags().String("format", "table", "print the result as a `table`, csv or json")
	verbatim := cmd.Flags().Bool("verbatim", false,
		"in csv, put no ' before text that a spreadsheet would run as a formula")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !slices.Contains(queryFormats, *format) {
			return diag.CommandFailed.Errorf("there is no format %q", *format).
				WithHint("Use %s.", suggest.Choices(queryFormats))
		}
		p, err := c.loadProject()
		if err != nil {
			return err
		}
		script, err := c.compileTyped(cmd.Context(), p, args[0])
		if err != nil {
			return err
		}
		statements := parse.SplitStatements(script, p.Syntax())
		if len(statements) == 0 {
			return diag.CommandFailed.Errorf("there is no statement to run").
				WithHint(`Give one in quotes: moult query "SELECT 1"`)
		}
		// Readers of a DuckDB file can share it, and leave a missing one uncreated.
		mode := readOnly
		if !areQueries(statements, p.Syntax()) {
			mode = readWrite
		}
		return c.withWarehouse(cmd.Context(), p.Config, mode, func(wh adapters.Warehouse) error {
			rows, err := runStatements(cmd.Context(), wh, statements)
			if err != nil {
				return err
			}
			return c.printRows(report.NewRows(wh.Dialect, rows), *format, *verbatim)
		})
	}
	return cmd
}

func areQueries(statements []string, d parse.Dialect) bool {
	return !slices.ContainsFunc(statements, func(statement string) bool {
		_, err := parse.Parse(statement, d)
		return err != nil
	})
}

// runStatements runs them on one connection, and gives the result of the last.
func runStatements(ctx context.Context, wh adapters.Warehouse, statements []string) (rows adapters.Rows, err error) {
	conn, err := wh.Connect(ctx)
	if err != nil {
		return rows, err
	}
	defer func() { _ = conn.Close() }() // each statement has answered for itself
	for i, statement := range statements {
		rows, err = conn.Query(ctx, statement)
		switch failure := adapters.Rejection(ctx, err); {
		case failure != nil && len(statements) > 1:
			return rows, diag.QueryRejected.Errorf("statement %d of %d: %s", i+1, len(statements), failure.Message)
		case failure != nil:
			return rows, diag.QueryRejected.Errorf("%s", failure.Message)
		case err != nil:
			return rows, err
		}
	}
	return rows, nil
}

func (c *cli) printRows(rows report.Rows, format string, verbatim bool) error {
	c.result(map[string]any{"columns": rows.Columns, "rows": rows})
	switch {
	case format == "json":
		encoder := json.NewEncoder(c.stdout)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(rows)
	case len(rows.Columns) == 0:
		return nil
	case format == "csv":
		// With --json the rows are in the document, exactly, and this text goes nowhere.
		marked, err := rows.CSV(c.stdout, verbatim || c.documentOut != nil)
		if marked > 0 {
			c.report(diag.FormulaMarked.Noticef("%s that a spreadsheet would run as a formula got a leading '",
				diag.Count(marked, "value")).
				WithHint("For the exact text, pass --verbatim or --format json."))
		}
		return err
	}
	return rows.Table(c.stdout, c.style(c.stdout))
}

// compileTyped resolves the references in SQL that a user typed. In a dbt project that SQL is a template.
func (c *cli) compileTyped(ctx context.Context, p *project, sql string) (string, error) {
	if p.dbt == nil {
		return p.native.CompileSQL(sql)
	}
	catalog := c.lazyCatalog(p.Config)
	compiled, err := p.dbt.CompileSQL(ctx, sql, catalog)
	return compiled, errors.Join(err, catalog.Close())
}
