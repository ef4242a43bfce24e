package dbt

import (
	"context"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/model"
)

// flaggedTemplates applies --empty and the flags for warnings to what the engine renders.
type flaggedTemplates struct{ templates }

// withInputs has ref and source give no rows under --empty.
func (p *Project) withInputs(ctx context.Context) context.Context {
	if p.Flags.Empty {
		return render.WithEmptyInputs(ctx)
	}
	return ctx
}

// Select implements model.Templates.
func (t flaggedTemplates) Select(modified func(*model.Model) (bool, error)) ([]model.Selected, diag.List) {
	order, found := t.templates.Select(modified)
	return order, t.judgeSelection(found, len(order))
}

// Query implements model.Templates. --empty is no change of a query, so the stable form reads its inputs whole.
func (t flaggedTemplates) Query(
	ctx context.Context, m *model.Model, delta bool, run model.Run,
) (model.RenderedQuery, error) {
	if !t.Flags.Empty {
		return t.templates.Query(ctx, m, delta, run)
	}
	if err := t.checkEmptySnapshot(ctx, m, run.Catalog); err != nil {
		return model.RenderedQuery{}, err
	}
	rendered, err := t.templates.Query(t.withInputs(ctx), m, delta, run)
	if err != nil {
		return rendered, err
	}
	whole, err := t.render(ctx, t.Node(m), delta, stableRun(withoutQueries{run.Catalog}))
	sameInput := func(a, b model.Input) bool { return a.SQL == b.SQL }
	if err == nil && slices.EqualFunc(whole.cutter.query.Inputs, rendered.Query.Inputs, sameInput) {
		rendered.Stable = new(whole.cutter.cut())
	}
	return rendered, nil
}

// withoutQueries keeps a second render from running a template's statements again.
type withoutQueries struct{ model.Catalog }

func (withoutQueries) Run(context.Context, string) (model.Rows, error) {
	return model.Rows{}, errOffline
}

// checkEmptySnapshot refuses a run that would record every stored key as deleted.
func (p *Project) checkEmptySnapshot(ctx context.Context, m *model.Model, catalog model.Catalog) error {
	if m.Materialized != model.Snapshot || !m.Snapshot.HardDeletes {
		return nil
	}
	table, err := catalog.Relation(ctx, m.Relation)
	if table == nil {
		return err
	}
	dialect := p.Config.Adapter.Dialect
	rows, err := catalog.Run(ctx, dialect.Limit("SELECT 1 AS stored FROM "+dialect.Name(m.Relation), 1))
	if len(rows.Values) == 0 {
		return err
	}
	return diag.FlagRefused.Errorf("under --empty the snapshot %s would record every row as deleted", m.Name).
		At(m.Place("hard_deletes")).WithHint("Leave it out with --exclude, or use a target without its history.")
}

// Hook implements model.Templates.
func (t flaggedTemplates) Hook(ctx context.Context, m *model.Model, index int, run model.Run) (model.Script, error) {
	return t.templates.Hook(t.withInputs(ctx), m, index, run)
}

// Test implements model.Templates.
func (t flaggedTemplates) Test(ctx context.Context, m *model.Model, run model.Run) (model.TestQuery, error) {
	test, err := t.templates.Test(t.withInputs(ctx), m, run)
	test.WarningFails = t.warnings.fails("LogTestResult")
	return test, err
}
