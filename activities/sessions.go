package activities

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/internal/sql/schema"
)

// Only one of a build's workers runs Finish, and none does for a terminated build.
// The others close the warehouse after this long, which is more than the longest pause of a retry.
const idleLimit = 45 * time.Second

// session is a worker's open warehouse, for the length of one build.
type session struct {
	buildID string
	// attached is set once an activity has said that a command waits for the build's failing rows.
	attached atomic.Bool

	// sessions.mu guards these.
	users int
	ended bool
	idle  *time.Timer

	mu        sync.Mutex
	config    *settings.Config
	warehouse adapters.Warehouse
	build     *apply.Build
	// project is set on the worker that plans, where a refused plan leaves no build.
	project *model.Project
}

func (s *session) connect(ctx context.Context, config func() (*settings.Config, error),
	open func(context.Context, *settings.Config) (adapters.Warehouse, error),
) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.warehouse.Pool != nil {
		return nil
	}
	if s.config, err = config(); err != nil {
		return err
	}
	s.warehouse, err = open(ctx, s.config)
	return err
}

// loadBuild reads the build's plan from the warehouse, once.
func (s *session) loadBuild(ctx context.Context, source Source) (*apply.Build, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.build != nil {
		return s.build, nil
	}
	b, err := apply.Open(ctx, s.warehouse, &s.config.Settings, s.buildID)
	if err != nil {
		return nil, err
	}
	options := protocol.Options(b.Plan.Options)
	load := sync.OnceValues(func() (*model.Project, error) {
		p, _, err := source.Project(options)
		return p, err
	})
	if options.Invocation != "" {
		// The build's variables may hold secrets that this worker's own settings do not know.
		if p, err := load(); err == nil {
			config := *s.config
			config.Secrets, s.warehouse.Secrets, s.config = p.Settings.Secrets, p.Settings.Secrets, &config
			if b, err = apply.Open(ctx, s.warehouse, &config.Settings, s.buildID); err != nil {
				return nil, err
			}
		}
	}
	b.Plan.Project = load
	s.build = b
	return b, nil
}

func (s *session) setBuild(b *apply.Build) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.build = b
}

// setProject records the project that the build is planned from.
func (s *session) setProject(p *model.Project) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.project = p
}

// relationsOf lists the tables of the models that diagnostics are about.
func (s *session) relationsOf(found diag.List) (relations []schema.Relation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	add := func(m *model.Model) {
		if slices.ContainsFunc(found, func(d diag.Diagnostic) bool { return d.Model == m.Name }) {
			relations = append(relations, m.Relation)
		}
	}
	if s.build != nil {
		for _, m := range s.build.Plan.Models {
			add(m.Model)
		}
	} else if s.project != nil {
		for _, m := range s.project.Models {
			add(m)
		}
	}
	return relations
}

// planned reports whether the build has got past its plan.
func (s *session) planned() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.build != nil
}

func (s *session) close() error {
	if s.warehouse.Pool == nil {
		return nil
	}
	return s.warehouse.Close()
}

// sessions holds the open sessions. One that has ended is closed by its last user.
type sessions struct {
	mu      sync.Mutex
	byBuild map[string]*session
}

func (all *sessions) enter(buildID string) *session {
	all.mu.Lock()
	defer all.mu.Unlock()
	s := all.byBuild[buildID]
	if s == nil {
		s = &session{buildID: buildID}
		s.idle = time.AfterFunc(idleLimit, func() { all.expire(s) })
		if all.byBuild == nil {
			all.byBuild = map[string]*session{}
		}
		all.byBuild[buildID] = s
	}
	s.users++
	s.idle.Stop()
	return s
}

func (all *sessions) leave(s *session) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s.users--; s.users > 0 {
		return nil
	}
	if s.ended {
		return s.close()
	}
	s.idle.Reset(idleLimit)
	return nil
}

func (all *sessions) expire(s *session) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s.users == 0 {
		_ = all.endLocked(s) // all is committed, and no build is there to tell
	}
}

func (all *sessions) end(buildID string) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.endLocked(all.byBuild[buildID])
}

// endAll ends every session but one build's.
func (all *sessions) endAll(except string) (err error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for buildID, s := range all.byBuild {
		if buildID != except {
			err = errors.Join(err, all.endLocked(s))
		}
	}
	return err
}

func (all *sessions) endLocked(s *session) error {
	if s == nil || s.ended {
		return nil
	}
	s.ended = true
	s.idle.Stop()
	delete(all.byBuild, s.buildID)
	if s.users > 0 {
		return nil
	}
	return s.close()
}
