// Package apply runs the steps of a plan against a warehouse. Each step looks at
// the warehouse first, and is safe to run twice or to stop at any statement.
//
// steps.go has what a worker calls. Each kind of write is a small type in a write_*.go
// file, over the Writer that all kinds share.
package apply

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// ErrNoBuild means that the warehouse has no plan for a build: it has ended, or never began.
var ErrNoBuild = errors.New("the warehouse holds no plan for this build")

// Build is a plan that is being carried out. It is safe for concurrent use.
type Build struct {
	Plan *plan.Plan

	id        string
	warehouse adapters.Warehouse
	models    map[string]*decide.Step
	views     map[schema.Relation]*decide.Step
	// unusable is why this process may clean up after the plan, but not carry it out.
	unusable error
	// private is set if the plan is in a table of its own.
	private bool
	// joined is set, under setUp, until a process that has not started the build has been set up for it.
	setUp  sync.Mutex
	joined bool
	// project loads the project, once, if a template is to be rendered.
	project func() (*model.Project, error)
}

// NewID names a build. It sorts by time, which keeps a build's receipts together,
// and can be a part of a table's name.
func NewID() string {
	var random [4]byte
	_, _ = rand.Read(random[:]) // it never fails
	return fmt.Sprintf("%s_%x", time.Now().UTC().Format("20060102_150405"), random)
}

// Transient reports whether another attempt may succeed.
func Transient(err error) bool { return adapters.Transient(err) }

func newBuild(wh adapters.Warehouse, p *plan.Plan, id string) *Build {
	b := &Build{
		Plan: p, id: id, warehouse: wh, models: map[string]*decide.Step{}, views: map[schema.Relation]*decide.Step{},
	}
	b.private = isPrivate(p)
	b.project = sync.OnceValues(b.loadProject)
	naming := schema.Naming{Syntax: wh.Dialect.Syntax()}
	for _, m := range p.Models {
		b.models[m.Name] = m
		// The provisional query of a view that was not planned is no query to give it.
		if m.Materialized == model.View && (!m.Unrendered || m.NeedsActivity() && m.Action != decide.Fail) {
			b.views[viewKey(naming, m.Relation)] = m
		}
	}
	return b
}

func (b *Build) loadProject() (*model.Project, error) {
	proj, err := b.Plan.Project()
	if err == nil && proj.Digest != b.Plan.Digest {
		return nil, diag.FilesDiffer.Errorf("this worker's files or variables are not those that the build was planned from").
			WithHint("Give every worker of the target the same files and environment, and build again.")
	}
	return proj, err
}

// Start makes the schemas and state tables that a plan needs, and stores the plan.
func Start(ctx context.Context, wh adapters.Warehouse, p *plan.Plan, buildID string) (*Build, error) {
	if err := p.Diagnostics.Err(); err != nil {
		return nil, err
	}
	return newBuild(wh, p, buildID), session.With(ctx, wh, buildID, 1, func(s *session.Session) error {
		for _, in := range p.Unprepared {
			if err := s.Prepare(ctx, p.Home, in); err != nil {
				return err
			}
		}
		if len(p.Models) == 0 {
			return nil // no worker will ask for the plan, and DuckDB need not write its file
		}
		// Temporal's web UI can run a workflow again, and its old receipts would pass for writes.
		if ended, err := s.Store.Ended(ctx, p.Home); err != nil {
			return err
		} else if ended || buildID == "" {
			return diag.BuildEnded.Errorf("the build %q has already run", buildID).
				WithHint("Start a new one with `moult build`.")
		}
		if err := sealOldRecords(ctx, s.Store, p); err != nil {
			return err
		}
		return savePlan(ctx, s, p)
	})
}

// sealOldRecords takes secrets out of an earlier release's records. A role that may only append to the
// state tables gets a warning.
func sealOldRecords(ctx context.Context, store state.Store, p *plan.Plan) error {
	if store.Secrets == nil || !store.Secrets.InQueries {
		return nil
	}
	err := store.SealOldRecords(ctx, p.Home)
	if failure := adapters.Rejection(ctx, err); failure != nil {
		p.Diagnostics.Add(diag.OldSecretsKept.Warnf("records of an earlier release cannot be rewritten: %s",
			failure.Message).
			WithHint("They may hold values from the environment in clear. Build once as the owner of the state tables."))
		return nil
	}
	return err
}

// Open joins a build that has been started, perhaps by another worker.
func Open(ctx context.Context, wh adapters.Warehouse, cfg *model.Settings, buildID string) (*Build, error) {
	p := &plan.Plan{Root: cfg.Root, Seeds: cfg.Seeds}
	var loaded loadedPlan
	err := session.With(ctx, wh, buildID, 1, func(s *session.Session) (err error) {
		loaded, err = loadPlan(ctx, s.Store, cfg.Home(), p)
		return err
	})
	if err != nil {
		return nil, err
	}
	if p.Format > state.Format {
		return nil, diag.NewerState.Errorf("this build was planned in format %d, and this worker reads up to %d",
			p.Format, state.Format).
			WithHint("Upgrade moult on every worker.")
	}
	b := newBuild(wh, p, buildID)
	if b.private, b.joined = loaded.private, true; loaded.ended {
		b.unusable = ErrNoBuild
	} else if len(loaded.unknown) > 0 {
		b.unusable = diag.OtherEnvironment.Errorf("the build was planned with another value of %s than this worker has",
			strings.Join(loaded.unknown, " and ")).
			WithHint("Give every worker of the target the same value, and build again.")
	}
	return b, nil
}

// Unusable says why this process must not run the plan's steps, or is nil.
func (b *Build) Unusable() error { return b.unusable }

// Resumable reports whether no other build or restore has begun since this one.
func Resumable(ctx context.Context, wh adapters.Warehouse, cfg *model.Settings, buildID string) (ok bool, err error) {
	err = session.With(ctx, wh, buildID, 1, func(s *session.Session) error {
		newest, err := s.Store.NewestRun(ctx, cfg.Home(), cfg.Target.Name)
		ok = newest == buildID
		return err
	})
	return ok, err
}

// Finish clears away the build's plan, and stages that a dead attempt left.
func (b *Build) Finish(ctx context.Context) error {
	return session.With(ctx, b.warehouse, b.id, 1, func(s *session.Session) error {
		for _, in := range b.Plan.Schemas {
			if err := s.Dialect.Tidy(ctx, s.Conn, in, b.id); err != nil {
				return err
			}
		}
		if b.private {
			if err := s.Store.DropPrivate(ctx, b.Plan.Home); err != nil {
				return err
			}
		}
		return s.Store.DeletePlan(ctx, b.Plan.Home)
	})
}
