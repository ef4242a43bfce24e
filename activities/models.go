package activities

import (
	"context"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/protocol"
)

func (a *Activities) moveModel(ctx context.Context, step protocol.Step) error {
	return a.onModel(ctx, step, func(b *apply.Build, step apply.Attempt, _ *try) error { return b.MoveModel(ctx, step) })
}

func (a *Activities) inspectColumns(ctx context.Context, step protocol.Step) (found []decide.ColumnMigration, err error) {
	err = a.onModel(ctx, step, func(b *apply.Build, step apply.Attempt, _ *try) error {
		found, err = b.InspectColumns(ctx, step)
		return err
	})
	return found, err
}

// renaming makes an activity whose retry returns how the attempt before it left the columns.
func (a *Activities) renaming(do func(*apply.Build, context.Context, apply.Attempt) error) any {
	return func(ctx context.Context, step protocol.Step) (found []decide.ColumnMigration, err error) {
		err = a.onModel(ctx, step, func(b *apply.Build, step apply.Attempt, _ *try) error {
			if step.Number > 1 {
				if found, err = b.InspectColumns(ctx, step); err != nil {
					return err
				}
			}
			return do(b, ctx, step)
		})
		return found, err
	}
}

func (a *Activities) buildModel(ctx context.Context, step protocol.Step) (written protocol.Written, err error) {
	err = a.onModel(ctx, step, func(b *apply.Build, step apply.Attempt, t *try) error {
		written, err = t.write(ctx, b, step)
		return err
	})
	return written, err
}

func (t *try) write(ctx context.Context, b *apply.Build, step apply.Attempt) (protocol.Written, error) {
	result, err := b.BuildModel(ctx, step, t.progress)
	if err != nil {
		return protocol.Written{}, err
	}
	return protocol.Written{
		Rows: result.Rows, Warnings: t.publish(result.Warnings), Unchanged: result.Unchanged,
		Displaced: result.Displaced, DisplacedTo: result.DisplacedTo,
	}, nil
}

// sharedFor is how long views that are built may keep their children waiting for the rest.
const sharedFor = 2 * time.Second

// buildViews keeps an error to itself: the workflow gives that view an activity of its
// own. It also stops after warnings, of which a payload holds only so many.
func (a *Activities) buildViews(ctx context.Context, views protocol.Views) (built []protocol.Shared, err error) {
	began := time.Now()
	err = attempt(ctx, "", func(t *try) error {
		_ = a.withSteps(ctx, t, views.Build, views.Attached, func(b *apply.Build) error {
			for _, model := range views.Models {
				since := time.Now()
				written, err := t.write(ctx, b, apply.Attempt{Model: model, Number: t.number})
				if err != nil {
					break
				}
				built = append(built, protocol.Shared{Written: written, DurationMS: time.Since(since).Milliseconds()})
				// A retry goes on, as only it can take a lock from the attempt before.
				if len(written.Warnings) > 0 || (time.Since(began) > sharedFor && t.number == 1) {
					break
				}
			}
			return nil
		})
		return nil
	})
	return built, err
}

func (a *Activities) onModel(ctx context.Context, step protocol.Step, do func(*apply.Build, apply.Attempt, *try) error) error {
	return attempt(ctx, step.Model, func(t *try) error {
		return a.withSteps(ctx, t, step.Build, step.Attached, func(b *apply.Build) error {
			return do(b, apply.Attempt{Model: step.Model, Number: t.number}, t)
		})
	})
}

// withSteps is withBuild for work that carries the plan out.
func (a *Activities) withSteps(ctx context.Context, t *try, buildID string, attached bool, use func(*apply.Build) error) error {
	return a.withBuild(ctx, buildID, func(s *session, b *apply.Build) error {
		if err := b.Unusable(); err != nil {
			return err
		}
		s.attached.Store(attached)
		t.publish = func(found diag.List) diag.List { return a.publish(ctx, s, found) }
		return use(b)
	})
}
