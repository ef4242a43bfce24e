package apply

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/model"
)

// hookRunner runs a user's statements around a write, or at the start or the end of a build.
type hookRunner struct{ *Writer }

// joinsWrite reports whether a hook commits together with the model's write.
func (h hookRunner) joinsWrite(hook model.Hook) bool {
	return hook.InTransaction && h.Can.TransactionalDDL && h.Step.BatchSize.IsZero()
}

// inside runs the hooks that belong in the write's transaction, which is open.
func (h hookRunner) inside(ctx context.Context, post bool) error {
	for i, hook := range h.Step.Hooks {
		if hook.Post != post || !h.joinsWrite(hook) {
			continue
		}
		if _, err := h.run(ctx, i, nil, nil); err != nil {
			return err
		}
	}
	return nil
}

// run renders a hook and runs it. The statements of its template pass through one function, and its own through
// another. Either may be nil.
func (h hookRunner) run(ctx context.Context, index int, rendering, own statementFunc) (*watchedCatalog, error) {
	proj, err := h.build.project()
	if err != nil {
		return nil, err
	}
	scripts := h.probe.scripts()
	catalog := scripts.watch(scripts.Catalog, rendering)
	run := h.templateRun(catalog)
	if h.Step.Materialized == model.EndHook {
		if run.Outcomes, err = h.outcomes(ctx); err != nil {
			return nil, err
		}
	}
	hook := h.Step.Hooks[index]
	// After a first build's write, the table exists.
	run.Incremental = h.Step.Materialized == model.Incremental && (hook.Post || !h.Step.FromScratch) &&
		!h.Step.Refreshes(h.Plan.Options.FullRefresh)
	rendered, err := proj.Templates.Hook(ctx, h.Step.Model, index, run)
	if h.warnAll(rendered.Messages); err != nil {
		return catalog, err
	}
	catalog.each = own
	_, err = catalog.Run(ctx, rendered.SQL)
	if failure := adapters.Rejection(ctx, err); failure != nil {
		return catalog, diag.HookFailed.Errorf("a hook of %s: %s", h.Step.Name, failure.Message).At(hook.Pos)
	}
	return catalog, err
}

// header runs the statements that the model's query needs in its session.
func (h hookRunner) header(ctx context.Context) error {
	scripts := h.probe.scripts()
	if scripts.ranHeader {
		return nil
	}
	scripts.ranHeader = !h.Can.TransactionalDDL
	_, err := h.live().Run(ctx, h.Step.Header)
	if failure := adapters.Rejection(ctx, err); failure != nil {
		return diag.HookFailed.Errorf("the sql_header of %s: %s", h.Step.Name, failure.Message).
			At(h.Step.Place("sql_header"))
	}
	return err
}

// publish gives the model's relation its grants and comments.
func (h hookRunner) publish(ctx context.Context) error {
	step := h.Step
	table := adapters.Table{
		Relation: step.Relation, View: step.Materialized == model.View, Materialized: step.MaterializedView,
		Columns: h.Next.Columns.Plain(),
	}
	if len(step.Grants) > 0 {
		if err := h.Dialect.Grant(ctx, h.Conn, table, step.Grants); err != nil {
			return err
		}
	}
	if step.Comments == nil {
		return nil
	}
	return h.Dialect.Comment(ctx, h.Conn, table, step.Comments.Relation, step.Comments.Columns)
}

func (w *Writer) live() model.Catalog {
	scripts := w.probe.scripts()
	return scripts.watch(scripts.Catalog, nil)
}

func (w *Writer) templateRun(catalog model.Catalog) model.Run {
	return model.Run{Catalog: catalog, ID: w.Plan.RunID, Time: w.Plan.Time}
}
