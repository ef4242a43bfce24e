package apply

import (
	"cmp"
	"context"
	"time"

	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/model"
)

// noteOutcome keeps how a model or a test has ended, if a hook at the build's end may ask.
func (b *Build) noteOutcome(ctx context.Context, attempt Attempt, started time.Time, result Result, failure error,
) error {
	kind := b.models[attempt.Model].Materialized
	last := b.Plan.Models[len(b.Plan.Models)-1]
	if last.Materialized != model.EndHook || kind == model.EndHook || Transient(failure) || ctx.Err() != nil {
		return nil
	}
	outcome := model.Outcome{
		Name: attempt.Model, Verdict: cmp.Or(result.Verdict, model.Succeeded), Rows: result.Rows,
		Started: started.UTC(), Ended: time.Now().UTC(),
	}
	if failure != nil {
		outcome.Verdict, outcome.Rows = model.Errored, 0
	}
	return session.With(ctx, b.warehouse, b.id, attempt.Number, func(s *session.Session) error {
		return s.Store.AddOutcome(ctx, b.Plan.Home, outcome)
	})
}

// outcomes lists how all that comes before the last hooks has ended, in the plan's order.
func (w *Writer) outcomes(ctx context.Context) (all []model.Outcome, err error) {
	noted, err := w.Store.Outcomes(ctx, w.Plan.Home)
	for _, step := range w.Plan.Models {
		if step.Materialized != model.EndHook {
			outcome := noted[step.Name]
			outcome.Name = step.Name
			all = append(all, outcome)
		}
	}
	return all, err
}
