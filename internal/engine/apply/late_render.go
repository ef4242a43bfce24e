package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/moult/moult/internal/model"
)

// storedRender is a query whose template has run statements, with those of them that changed only the session.
type storedRender struct {
	Query   model.RenderedQuery `json:"query"`
	Session []string            `json:"session,omitempty"`
}

// renderedOnce renders each of a model's queries once. One whose template runs statements is stored in their
// transaction, so that no later attempt writes again.
type renderedOnce struct {
	model.Templates
	w    *Writer
	done map[bool]*model.RenderedQuery
	// session holds what another attempt's session must run before it has what the queries read.
	session []string
}

func (r *renderedOnce) Query(ctx context.Context, m *model.Model, delta bool, run model.Run,
) (rendered model.RenderedQuery, err error) {
	if known := r.done[delta]; known != nil && !run.Rehearsal {
		return *known, nil
	}
	if run.Rehearsal {
		// Even a query may call a function that writes.
		err = r.w.rehearse(ctx, func() (err error) {
			rendered, err = r.Templates.Query(ctx, m, delta, run)
			return err
		})
		return rendered, err
	}
	stored, err := r.loadOrRender(ctx, m, delta, run)
	if err == nil {
		r.done[delta], r.session = &stored.Query, append(r.session, stored.Session...)
	}
	return stored.Query, err
}

func (r *renderedOnce) loadOrRender(ctx context.Context, m *model.Model, delta bool, run model.Run,
) (stored storedRender, err error) {
	store, home := r.w.part(fmt.Sprint("query ", delta, " ", m.Name)), r.w.Plan.Home
	scripts := r.w.probe.scripts()
	if found, _, err := store.LoadPlan(ctx, home, &stored); err != nil {
		return stored, err
	} else if found {
		scripts.gaveRows = true
		return stored, r.w.restoreSession(ctx, stored.Session)
	}
	planned := run.Catalog
	err = hookRunner{r.w}.atomically(ctx, "query of "+m.Name, func(each statementFunc) (*watchedCatalog, error) {
		watched := scripts.watch(planned, each)
		run.Catalog = watched
		var err error
		if stored.Query, err = r.Templates.Query(ctx, m, delta, run); err != nil || !watched.ran {
			return watched, err
		}
		stored.Session = watched.session
		return watched, store.SavePlan(ctx, home, stored)
	})
	return stored, err
}

// restoreSession makes again what an earlier attempt's templates made in its session.
func (w *Writer) restoreSession(ctx context.Context, statements []string) error {
	for _, statement := range statements {
		if _, err := w.live().Run(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

var errRehearsed = errors.New("this was only rehearsed")

// rehearse rolls back what work writes, where the warehouse can.
func (w *Writer) rehearse(ctx context.Context, work func() error) error {
	if !w.Can.TransactionalDDL {
		return work()
	}
	if err := w.WithWrites(ctx, func() error { return cmp.Or(work(), errRehearsed) }); !errors.Is(err, errRehearsed) {
		return err
	}
	return nil
}
