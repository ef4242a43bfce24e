// Package activities joins Temporal to the engine. An activity heartbeats,
// makes one call, and says whether its error is worth another attempt.
package activities

import (
	"context"
	"errors"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/engine/tasks"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/protocol"
)

// Source is where a worker gets its project and its warehouse from. It is asked
// again for each build.
type Source struct {
	Config func() (*settings.Config, error)
	// Project loads the project for a build's flags.
	Project func(protocol.Options) (*model.Project, *settings.Config, error)
	Open    func(context.Context, *settings.Config) (adapters.Warehouse, error)
	// Withheld is set if this process also follows the builds. It takes the diagnostics
	// that quote rows, which then need not pass through the warehouse.
	Withheld func(diag.List)
}

// Activities serves one target.
type Activities struct {
	source   Source
	sessions sessions
}

// New returns the activities of a worker. Close them when it has stopped.
func New(source Source) *Activities { return &Activities{source: source} }

// Close closes the warehouse.
func (a *Activities) Close() error { return a.sessions.endAll("") }

// ByName returns the functions to register.
func (a *Activities) ByName() map[string]any {
	byName := map[string]any{
		protocol.Plan:       a.plan,
		protocol.ListTasks:  a.listTasks,
		protocol.BuildViews: a.buildViews,
		protocol.Finish:     a.finish,
	}
	for _, name := range tasks.Activities() {
		byName[name] = func(ctx context.Context, step protocol.Step) (protocol.Result, error) {
			return a.runOnModel(ctx, name, step)
		}
	}
	return byName
}

func (a *Activities) listTasks(ctx context.Context, listing protocol.Listing) (page protocol.Page, err error) {
	err = runAttempt(ctx, "", func(*attempt) error {
		return a.withBuild(ctx, listing.Build, func(_ *session, b *apply.Build) error {
			if err := b.Unusable(); errors.Is(err, apply.ErrNoBuild) {
				return err
			}
			page = tasks.List(b.Plan, listing.Position)
			return nil
		})
	})
	return page, err
}

func (a *Activities) finish(ctx context.Context, buildID string) error {
	return runAttempt(ctx, "", func(*attempt) error { return a.CleanUp(ctx, buildID) })
}

// CleanUp drops what a build that has ended kept in the warehouse, and closes its session.
func (a *Activities) CleanUp(ctx context.Context, buildID string) error {
	err := a.withBuild(ctx, buildID, func(s *session, b *apply.Build) error {
		return errors.Join(b.Finish(ctx), s.withheld().DeleteOthers(ctx))
	})
	if errors.Is(err, apply.ErrNoBuild) {
		err = nil
	}
	return errors.Join(err, a.sessions.end(buildID))
}

// PlanState reports whether the warehouse holds a build's plan, and whether nothing
// has begun there since that build did.
func (a *Activities) PlanState(ctx context.Context, buildID string) (stored, newest bool, err error) {
	err = a.withSession(ctx, buildID, a.source.Config, func(s *session) error {
		_, err := s.loadBuild(ctx, a.source)
		if stored = err == nil; !stored && !errors.Is(err, apply.ErrNoBuild) {
			return err
		}
		newest, err = apply.Resumable(ctx, s.warehouse, &s.config.Settings, buildID)
		return err
	})
	return stored, newest, err
}

type buildFunc func(*session, *apply.Build) error

func (a *Activities) withBuild(ctx context.Context, buildID string, use buildFunc) error {
	return a.withSession(ctx, buildID, a.source.Config, func(s *session) error {
		b, err := s.loadBuild(ctx, a.source)
		if err != nil {
			return err
		}
		return use(s, b)
	})
}

func (a *Activities) withSession(
	ctx context.Context, buildID string, config func() (*settings.Config, error), use func(*session) error,
) (err error) {
	s := a.sessions.enter(buildID)
	defer func() { err = errors.Join(err, a.sessions.leave(s)) }()
	if err = s.connect(ctx, config, a.source.Open); err == nil {
		err = use(s)
	}
	return a.withholdError(ctx, s, err)
}
