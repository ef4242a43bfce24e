package dbt

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// unitTestRun is one run of a unit test.
type unitTestRun struct {
	*Project
	test, tested *manifest.Node
	// run has none of the test's overrides, which are for the tested model alone.
	run render.Run
	// header is the tested model's sql_header.
	header string
}

// unitTest runs the model's query on the test's fixtures and compares the rows here, since not every type has an
// equality in SQL. The TestQuery only carries the verdict, and its messages have the rows that differ.
func (t templates) unitTest(ctx context.Context, n *manifest.Node, run model.Run) (model.TestQuery, error) {
	asked, messages := t.renderRun(n, run)
	u := &unitTestRun{Project: t.Project, test: n, tested: t.Manifest.ByID[n.DependsOn[0]], run: asked}
	differences, err := u.compare(ctx)
	if _, isDiagnostic := diag.Of(err); err != nil && !isDiagnostic {
		err = t.failure(ctx, n, asked, err)
	}
	failures := min(len(differences), 1)
	if failures > 0 {
		messages.Add(diag.UnitTestDiffers.Errorf("in the unit test %s, %s gives other rows than expected",
			n.Name, nameOf(u.tested)).At(n.Pos).WithRows(differences...))
	}
	return model.TestQuery{
		Count:    fmt.Sprintf("SELECT %d AS failures, 0 AS should_warn, %[1]d AS should_error", failures),
		Messages: *messages,
	}, err
}

// compare gives a line for each row that only the model gives, or only the test expects.
func (u *unitTestRun) compare(ctx context.Context) ([]string, error) {
	if u.tested.Language == "python" {
		return nil, u.invalid("its model is written in Python").WithHint("Only a model in SQL can have unit tests.")
	}
	fixtures, err := u.fixtures(ctx)
	if err != nil {
		return nil, err
	}
	actual, err := u.render(ctx, fixtures, u.overrides())
	if err != nil {
		return nil, err
	}
	u.compiled.Store(u.test.UniqueID, actual)
	columns, err := u.columnsOf(ctx, actual)
	if err != nil {
		return nil, err
	}
	columns, expected, err := u.expectation(ctx, columns)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = u.Syntax().Quote(column.Name)
	}
	// In one result, a column has one type on both sides.
	const side = "SELECT %d AS moult_side, %s FROM (\n%s\n) AS moult_rows"
	list := strings.Join(names, ", ")
	rows, err := u.query(ctx,
		fmt.Sprintf(side, 1, list, actual)+"\nUNION ALL\n"+fmt.Sprintf(side, -1, list, expected))
	if err != nil {
		return nil, err
	}
	return differingRows(rows, u.Config.Adapter.Dialect), nil
}

func (u *unitTestRun) overrides() render.Overrides {
	of := func(key string) *jinja.Dict {
		d, _ := manifest.Lookup(u.test.Extra, "overrides", key).(*jinja.Dict)
		return d
	}
	return render.Overrides{Macros: of("macros"), Vars: of("vars"), EnvVars: of("env_vars")}
}

// render gives the model's query, reading the fixtures in place of its inputs.
func (u *unitTestRun) render(
	ctx context.Context, fixtures map[*manifest.Node]string, overrides render.Overrides,
) (string, error) {
	run := u.run
	run.Overrides = overrides
	compiled, missing, err := u.Renderer.WithFixtures(ctx, u.tested, fixtures, run)
	if missing != nil {
		return "", u.invalid("%s reads %s, which is not among the inputs", nameOf(u.tested), nameOf(missing)).
			WithHint("Add it under `given`. `rows: []` makes it empty.")
	}
	u.header = compiled.Header
	return compiled.SQL.String(), err
}

// fixtures gives the query that stands for each input.
func (u *unitTestRun) fixtures(ctx context.Context) (map[*manifest.Node]string, error) {
	fixtures := map[*manifest.Node]string{}
	given := manifest.Elements(manifest.Lookup(u.test.Extra, "given"))
	own := slices.Index(u.test.Inputs, u.tested.UniqueID)
	for i, fixture := range given {
		input := u.Manifest.ByID[u.test.Inputs[i]]
		if input == nil {
			return nil, u.invalid("its input %s names nothing that is enabled", textAt(fixture, "input")).
				WithHint("An input is ref('model'), source('source', 'table') or this.")
		}
		if i == own {
			continue
		}
		var err error
		if fixtures[input], err = u.inputSQL(ctx, input, fixture, nil); err != nil {
			return nil, err
		}
	}
	if own < 0 {
		return fixtures, nil
	}
	var err error
	fixtures[u.tested], err = u.inputSQL(ctx, u.tested, given[own], u.comingColumns(ctx, fixtures))
	return fixtures, err
}

// comingColumns gives the columns of the model's full query, if that can be run. The test comes before the build
// that adds or renames a column, and `this` shows the table as it will be.
func (u *unitTestRun) comingColumns(ctx context.Context, fixtures map[*manifest.Node]string) []schema.Column {
	overrides, macros := u.overrides(), &jinja.Dict{}
	if overrides.Macros != nil {
		for name, value := range overrides.Macros.All() {
			macros.Set(manifest.Text(name), value)
		}
	}
	macros.Set("is_incremental", false)
	overrides.Macros = macros
	sql, err := u.render(ctx, fixtures, overrides)
	if err != nil {
		return nil
	}
	columns, _ := u.columnsOf(ctx, sql) // the test's own query will say what is wrong
	return columns
}

func (u *unitTestRun) columnsOf(ctx context.Context, sql string) ([]schema.Column, error) {
	rows, err := u.query(ctx, "SELECT * FROM (\n"+sql+"\n) AS moult_rows WHERE 1 = 0")
	return rows.Columns, err
}

func (u *unitTestRun) query(ctx context.Context, sql string) (model.Rows, error) {
	rows, err := u.run.Catalog.Run(ctx, strings.TrimSpace(u.header+"\n"+sql))
	if rejected := adapters.Rejection(ctx, err); rejected != nil {
		return rows, u.invalid("the warehouse rejects its query").WithRows(rejected.Message).
			WithHint("Check the model's SQL, and the fixtures' columns and types.")
	}
	return rows, err
}

func (u *unitTestRun) invalid(format string, args ...any) diag.Diagnostic {
	return diag.BadUnitTest.Errorf("the unit test %s cannot run: %s", u.test.Name, fmt.Sprintf(format, args...)).
		At(u.test.Pos)
}
