package apply

import (
	"context"
	"fmt"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
)

// latePlanner plans a model when its turn has come, on the connection that will write it.
type latePlanner struct{ *Writer }

// storedStep is a step that was planned late, with what its templates made in their session.
type storedStep struct {
	Step    *decide.Step `json:"step"`
	Session []string     `json:"session,omitempty"`
}

// step gives the model's step: the one that an earlier attempt has stored, or a new one, which it stores.
func (l latePlanner) step(ctx context.Context) (*decide.Step, error) {
	if err := l.Lock(ctx, "", l.Step.Relation); err != nil {
		return nil, err
	}
	store, stored := l.part("step "+l.Step.Name), storedStep{}
	if found, _, err := store.LoadPlan(ctx, l.Plan.Home, &stored); err != nil {
		return nil, err
	} else if found {
		return stored.Step, l.restoreSession(ctx, stored.Session)
	}
	loaded, err := l.build.project()
	if err != nil {
		return nil, err
	}
	templates := &renderedOnce{Templates: loaded.Templates, w: l.Writer, done: map[bool]*model.RenderedQuery{}}
	proj := loaded.WithTemplates(templates)
	late, err := l.plan(ctx, proj)
	if err == nil && late.NeedsHooks {
		late, err = l.planAfterHooks(ctx, proj, late.Step)
	}
	if err != nil {
		return nil, err
	}
	if late.Diagnostics.HasErrors() {
		return nil, late.Diagnostics
	}
	l.warnAll(late.Diagnostics)
	l.tellDecision(late.Step)
	stored = storedStep{late.Step, templates.session}
	return late.Step, l.WithWrites(ctx, func() error { return store.SavePlan(ctx, l.Plan.Home, stored) })
}

// part is where the build keeps something that it has decided while running.
func (w *Writer) part(key string) state.Store { return w.Store.Private().Part(key) }

func (l latePlanner) plan(ctx context.Context, proj *model.Project) (plan.LateStep, error) {
	wh := l.build.warehouse
	wh.Pool = lentConn{l.Conn}
	return plan.Late(ctx, wh, proj, l.Plan, l.Step)
}

// planAfterHooks plans again once the model's first hooks and its header have run, as those may make what the query
// needs. The write runs the hooks of its transaction itself, so here they are rolled back.
func (l latePlanner) planAfterHooks(ctx context.Context, proj *model.Project, step *decide.Step,
) (late plan.LateStep, err error) {
	if step.Action == decide.Skip {
		// The step was not decided, and the hooks ask whether the model is incremental.
		draft := *step
		table, err := l.Dialect.Inspect(ctx, l.Conn, step.Relation)
		if err != nil {
			return late, err
		}
		draft.FromScratch, step = table == nil || table.View, &draft
	}
	hooks := hookRunner{l.build.newWriter(l.Session, l.probe, step)}
	if err := hooks.outside(ctx, false); err != nil {
		return late, err
	}
	l.warnAll(hooks.Warnings)
	err = l.rehearse(ctx, func() error {
		if err := hooks.inside(ctx, false); err != nil {
			return err
		}
		if err := hooks.header(ctx); err != nil {
			return err
		}
		late, err = l.plan(ctx, proj)
		return err
	})
	return late, err
}

// tellDecision says what the plan would have said of the model's history.
func (l latePlanner) tellDecision(step *decide.Step) {
	var decided []string
	for _, m := range step.ColumnMigrations {
		decided = append(decided, fmt.Sprintf("%s -> %s  %s", m.From, m.To, m.Decision))
	}
	for _, change := range step.Changes {
		if step.Materialized.KeepsHistory() && change.Kind != evolve.Keep {
			decided = append(decided, string(change.Kind)+" "+change.Column)
		}
	}
	if loss := step.Loss; loss != nil && !loss.Archive.IsZero() {
		decided = append(decided, "the table is archived as "+loss.Archive.Name+": "+loss.Cause)
	}
	if len(decided) > 0 {
		l.warn(diag.PlannedLate.Noticef("%s is planned now:\n%s", step.Name, strings.Join(decided, "\n")))
	}
}

// lentConn is a pool of one connection, which stays its owner's.
type lentConn struct{ adapters.Conn }

func (c lentConn) Connect(context.Context) (adapters.Conn, error) { return c, nil }
func (c lentConn) Close() error                                   { return nil }
func (c lentConn) Unwrap() adapters.Conn                          { return c.Conn }
