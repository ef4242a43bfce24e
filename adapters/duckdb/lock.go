package duckdb

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/lease"
	"github.com/moult/moult/adapters/internal/standard"
)

// locks keeps apart the writers of one engine. The file's lock, or a lease, keeps out all others.
type locks struct {
	mu   sync.Mutex
	held map[string]*hold
}

type hold struct {
	claim    adapters.Claim
	session  *session
	released chan struct{}
}

// Lock implements adapters.Operations.
func (Dialect) Lock(ctx context.Context, c adapters.Conn, claim adapters.Claim) (func(), error) {
	s, err := adapters.Session[*session](c)
	if err != nil {
		return nil, err
	}
	release, err := s.pool.engine.locks.acquire(ctx, s, claim)
	if err != nil || !s.pool.engine.database.isShared() {
		return release, err
	}
	releaseLease, err := lease.Lock(ctx, c, claim)
	if err != nil {
		release()
		return nil, err
	}
	return func() {
		releaseLease()
		release()
	}, nil
}

func (l *locks) acquire(ctx context.Context, s *session, claim adapters.Claim) (func(), error) {
	key := strings.ToLower(quote(claim.Relation.Schema) + quote(claim.Relation.Name))
	mine := &hold{claim: claim, session: s, released: make(chan struct{})}
	for timeout := time.After(claim.Wait); ; {
		holder := l.take(key, mine)
		switch {
		case holder == mine:
			return func() { l.release(key, mine) }, nil
		case holder.session == s:
			return func() {}, nil
		case holder.claim.BuildID == claim.BuildID && holder.claim.Attempt < claim.Attempt:
			_ = holder.session.Close()
			l.release(key, holder)
			continue
		}
		select {
		case <-holder.released:
		case <-timeout:
			return nil, standard.Busy(claim)
		case <-ctx.Done():
			return nil, standard.Cancelled(ctx)
		}
	}
}

// take gives the hold on key, which is mine if there was none.
func (l *locks) take(key string, mine *hold) *hold {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held == nil {
		l.held = map[string]*hold{}
	}
	if l.held[key] == nil {
		l.held[key] = mine
	}
	return l.held[key]
}

func (l *locks) release(key string, h *hold) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held[key] == h {
		delete(l.held, key)
		close(h.released)
	}
}

func (l *locks) releaseAll(s *session) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, h := range l.held {
		if h.session == s {
			delete(l.held, key)
			close(h.released)
		}
	}
}
