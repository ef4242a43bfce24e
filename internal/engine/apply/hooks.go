package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/script"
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
		if _, err := h.run(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

// outside runs the other hooks, each with a receipt of its own.
func (h hookRunner) outside(ctx context.Context, post bool) error {
	for i, hook := range h.Step.Hooks {
		if hook.Post != post || h.joinsWrite(hook) {
			continue
		}
		if err := h.once(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

func (h hookRunner) once(ctx context.Context, index int) error {
	name, in := fmt.Sprintf("%s/hook %d", h.Step.Name, index+1), cmp.Or(h.Step.Relation, h.Plan.Home)
	if done, err := h.Store.Progress(ctx, name, in); err != nil || done.Complete() {
		return err
	}
	work := func() error {
		lasting, err := h.run(ctx, index)
		if err != nil || !lasting {
			return err // a setting ends with its session, and is made again by the next attempt
		}
		if err := h.Dialect.ResetSession(ctx, h.Conn); err != nil {
			return err
		}
		return h.Store.Receipt(ctx, name, in, state.LastBatch, 0)
	}
	if h.Can.TransactionalDDL {
		warnings := h.Warnings
		if err := h.WithWrites(ctx, work); err == nil || Transient(err) || ctx.Err() != nil {
			return err
		}
		// Some statements, such as VACUUM, refuse to run in a transaction. Any other fails again.
		h.Warnings = warnings
	}
	return work()
}

// run renders a hook and runs it. lasting says that it has done something that outlives the session.
func (h hookRunner) run(ctx context.Context, index int) (lasting bool, err error) {
	proj, err := h.build.project()
	if err != nil {
		return false, err
	}
	catalog := &watchedCatalog{Catalog: h.live(), syntax: h.Naming.Syntax}
	run := h.templateRun(catalog)
	if h.Step.Materialized == model.EndHook {
		if run.Outcomes, err = h.outcomes(ctx); err != nil {
			return false, err
		}
	}
	hook := h.Step.Hooks[index]
	// After a first build's write, the table exists.
	run.Incremental = h.Step.Materialized == model.Incremental && (hook.Post || !h.Step.FromScratch) &&
		!h.Step.Refreshes(h.Plan.Options.FullRefresh)
	rendered, err := proj.Templates.Hook(ctx, h.Step.Model, index, run)
	if h.warnAll(rendered.Messages); err != nil {
		return false, err
	}
	_, err = catalog.Run(ctx, rendered.SQL)
	if failure := adapters.Rejection(ctx, err); failure != nil {
		return false, diag.HookFailed.Errorf("a hook of %s: %s", h.Step.Name, failure.Message).At(hook.Pos)
	}
	return catalog.lasting, err
}

// header runs the statements that the model's query needs in its session.
func (h hookRunner) header(ctx context.Context) error {
	_, err := h.live().Run(ctx, h.Step.Header)
	if failure := adapters.Rejection(ctx, err); failure != nil {
		return diag.HookFailed.Errorf("the sql_header of %s: %s", h.Step.Name, failure.Message).At(h.Step.Place("sql_header"))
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

func (w *Writer) live() model.Catalog { return w.probe.catalog() }

func (w *Writer) templateRun(catalog model.Catalog) model.Run {
	return model.Run{Catalog: catalog, ID: w.Plan.RunID, Time: w.Plan.Time}
}

// errWouldWrite stops a render that is to be run again in a transaction.
var errWouldWrite = errors.New("the template writes")

// watchedCatalog notes whether a statement changes more than its session, and with readOnly runs no such statement.
type watchedCatalog struct {
	model.Catalog
	syntax            parse.Dialect
	readOnly, lasting bool
}

func (c *watchedCatalog) Run(ctx context.Context, sql string) (model.Rows, error) {
	for _, statement := range adapters.SplitScript(sql, c.syntax) {
		effect := script.Classify(statement, c.syntax).Effect
		c.lasting = c.lasting || effect == script.Annotates || effect >= script.Writes
	}
	if c.lasting && c.readOnly {
		return model.Rows{}, errWouldWrite
	}
	return c.Catalog.Run(ctx, sql)
}
