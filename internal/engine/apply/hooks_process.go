package apply

import (
	"cmp"
	"context"

	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/script"
)

// setUpProcess repeats, once in a process that has joined a build, what the first hooks did to an embedded
// warehouse. An attached database, a loaded extension and a setting all ended with the process that ran them.
func (b *Build) setUpProcess(ctx context.Context, attempt Attempt) error {
	b.setUp.Lock()
	defer b.setUp.Unlock()
	if !b.joined {
		return nil
	}
	for _, step := range b.Plan.Models {
		if step.Name == attempt.Model || step.Materialized != model.StartHook {
			break
		}
		if !step.Hooks[0].SetsUpProcess {
			continue
		}
		err := session.With(ctx, b.warehouse, b.id, attempt.Number, func(s *session.Session) error {
			hooks := hookRunner{b.newWriter(s, newLiveProbe(s), step)}
			_, err := hooks.run(ctx, 0, onlyProcess(true), onlyProcess(false))
			return err
		})
		// Any other error shows in the models that need the hook.
		if Transient(err) || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
	}
	b.joined = false
	return nil
}

func onlyProcess(andQueries bool) statementFunc {
	return func(_ context.Context, _ string, statement script.Statement, run func() error) error {
		if statement.Process || (andQueries && statement.Effect == script.Reads) {
			return run()
		}
		return nil
	}
}
