package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/model"
)

// latePlanner plans a model when its turn has come, on the connection that will write it.
type latePlanner struct{ *Writer }

// errRehearsed takes back the hooks that a model was planned after.
var errRehearsed = errors.New("the hooks were only rehearsed")

// step gives the model's step: the one that an earlier attempt has stored, or a new one, which it stores.
func (l latePlanner) step(ctx context.Context) (*decide.Step, error) {
	if err := l.Lock(ctx, "", l.Step.Relation); err != nil {
		return nil, err
	}
	store, step := l.Store.Part("step "+l.Step.Name), &decide.Step{}
	if found, _, err := store.LoadPlan(ctx, l.Plan.Home, step); found || err != nil {
		return step, err
	}
	loaded, err := l.build.project()
	if err != nil {
		return nil, err
	}
	proj := loaded.WithTemplates(&renderedOnce{Templates: loaded.Templates, w: l.Writer, done: map[bool]*model.RenderedQuery{}})
	step, found, err := l.plan(ctx, proj)
	if err == nil && slices.ContainsFunc(found, isRejection) {
		step, found, err = l.planAfterHooks(ctx, proj, step, found)
	}
	if err != nil {
		return nil, err
	}
	if found.HasErrors() {
		return nil, found
	}
	l.warnAll(found)
	l.tellDecision(step)
	return step, l.WithWrites(ctx, func() error { return store.SavePlan(ctx, l.Plan.Home, step) })
}

func isRejection(d diag.Diagnostic) bool {
	return d.Code == diag.QueryRejected || d.Code == diag.InputMissing
}

func (l latePlanner) plan(ctx context.Context, proj *model.Project) (*decide.Step, diag.List, error) {
	wh := l.build.warehouse
	wh.Pool = lentConn{l.Conn}
	return plan.Late(ctx, wh, proj, l.Plan, l.Step)
}

// planAfterHooks plans again once the model's first hooks and its header have run, as those may make what the query
// needs. The write runs the hooks of its transaction itself, so here they are rolled back.
func (l latePlanner) planAfterHooks(ctx context.Context, proj *model.Project, step *decide.Step, found diag.List,
) (_ *decide.Step, _ diag.List, err error) {
	if step.Header == "" && !slices.ContainsFunc(step.Hooks, func(hook model.Hook) bool { return !hook.Post }) {
		return step, found, nil
	}
	hooks := hookRunner{l.build.newWriter(l.Session, l.probe, step)}
	if err := hooks.outside(ctx, false); err != nil {
		return nil, nil, err
	}
	rehearse := func() error {
		if err := hooks.inside(ctx, false); err != nil {
			return err
		}
		if err := hooks.header(ctx); err != nil {
			return err
		}
		step, found, err = l.plan(ctx, proj)
		return cmp.Or(err, errRehearsed)
	}
	if l.Can.TransactionalDDL {
		err = l.WithWrites(ctx, rehearse)
	} else {
		err = rehearse()
	}
	if errors.Is(err, errRehearsed) {
		err = nil
	}
	return step, found, err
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

// renderedOnce renders each of a model's queries once. One that writes while it renders is stored in the
// transaction of those writes, so that no later attempt writes again.
type renderedOnce struct {
	model.Templates
	w    *Writer
	done map[bool]*model.RenderedQuery
}

func (r *renderedOnce) Query(ctx context.Context, m *model.Model, delta bool, run model.Run,
) (rendered model.RenderedQuery, err error) {
	if run.Rehearsal {
		return r.Templates.Query(ctx, m, delta, run)
	}
	if known := r.done[delta]; known != nil {
		return *known, nil
	}
	reading := run
	watched := &watchedCatalog{Catalog: run.Catalog, syntax: r.w.Naming.Syntax, readOnly: true}
	reading.Catalog = watched
	if rendered, err = r.Templates.Query(ctx, m, delta, reading); watched.lasting {
		rendered, err = r.writing(ctx, m, delta, run)
	}
	if err == nil {
		r.done[delta] = &rendered
	}
	return rendered, err
}

func (r *renderedOnce) writing(ctx context.Context, m *model.Model, delta bool, run model.Run,
) (rendered model.RenderedQuery, err error) {
	store, home := r.w.Store.Part(fmt.Sprint("query ", delta, " ", m.Name)), r.w.Plan.Home
	if found, _, err := store.LoadPlan(ctx, home, &rendered); found || err != nil {
		return rendered, err
	}
	work := func() (err error) {
		if rendered, err = r.Templates.Query(ctx, m, delta, run); err != nil {
			return err
		}
		return store.SavePlan(ctx, home, rendered)
	}
	if r.w.Can.TransactionalDDL {
		err = r.w.WithWrites(ctx, work)
	} else {
		err = work()
	}
	return rendered, err
}
