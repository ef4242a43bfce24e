package activities

import (
	"context"

	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/engine/tasks"
	"github.com/moult/moult/internal/protocol"
)

// runOnModel is every activity that works on one model.
func (a *Activities) runOnModel(ctx context.Context, name string, step protocol.Step) (protocol.Result, error) {
	var result protocol.Result
	err := runAttempt(ctx, step.Model, func(current *attempt) error {
		return a.withUsableBuild(ctx, step.Build, step.Attached, func(s *session, b *apply.Build) error {
			done, err := tasks.Run(ctx, name, current.call(b, step.Model))
			if err == nil {
				result = done
				result.Warnings = a.publish(ctx, s, done.Warnings)
			}
			return err
		})
	})
	return result, err
}

func (a *Activities) buildViews(ctx context.Context, batch protocol.Batch) (built []protocol.Result, err error) {
	err = runAttempt(ctx, "", func(current *attempt) error {
		// The first view that is not built gets an activity of its own, which meets the same error and reports it.
		_ = a.withUsableBuild(ctx, batch.Build, batch.Attached, func(s *session, b *apply.Build) error {
			built = tasks.RunBatch(ctx, batch.Models, current.call(b, ""))
			for i := range built {
				built[i].Warnings = a.publish(ctx, s, built[i].Warnings)
			}
			return nil
		})
		return nil
	})
	return built, err
}

func (t *attempt) call(b *apply.Build, model string) tasks.Call {
	return tasks.Call{Build: b, Attempt: apply.Attempt{Model: model, Number: t.number}, Progress: t.progress}
}

// withUsableBuild is withBuild for work that carries the plan out.
func (a *Activities) withUsableBuild(ctx context.Context, buildID string, attached bool, use buildFunc) error {
	return a.withBuild(ctx, buildID, func(s *session, b *apply.Build) error {
		if err := b.Unusable(); err != nil {
			return err
		}
		s.attached.Store(attached)
		return use(s, b)
	})
}
