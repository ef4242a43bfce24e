// Package session is one attempt's use of a warehouse: a connection with its locks,
// transaction and staging tables. Builds, restores and the janitor all write through it.
package session

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

const (
	// lockWait is long, as the holder may be writing a large table. A build can be cancelled meanwhile.
	lockWait = 30 * time.Minute
	// cleanupWait bounds what is done for a step that has been cancelled.
	cleanupWait = 10 * time.Second
)

// Session is one attempt's connection, with its locks, transaction and stages.
type Session struct {
	Conn    adapters.Conn
	Dialect adapters.Dialect
	Can     adapters.Capabilities
	Naming  schema.Naming
	Store   state.Store
	Attempt int
	// AccessFrom, if set, has the grants and access policies that the written table is yet to get.
	AccessFrom schema.Relation

	checks        adapters.Conn
	releases      []func()
	locked        []schema.Relation
	inTransaction bool
	stages        []schema.Relation
	stagesMade    int
}

// Connections says where a session sends each kind of statement. Only a dry run has three different ones.
type Connections struct {
	// Statements takes the writes, and the queries about what was stored before the session.
	Statements adapters.Conn
	// Checks takes the queries about rows that the session has staged or written.
	Checks adapters.Conn
	// State reads and writes moult's state tables.
	State adapters.Conn
}

// New starts a session on connections that the caller closes.
func New(wh adapters.Warehouse, conns Connections, runID string, attempt int) *Session {
	d := wh.Dialect
	return &Session{
		Conn: conns.Statements, checks: conns.Checks, Attempt: attempt,
		Dialect: d, Can: d.Capabilities(), Naming: schema.Naming{Syntax: d.Syntax()},
		Store: state.Store{Conn: conns.State, Dialect: d, Run: runID, Secrets: wh.Secrets},
	}
}

// With runs use in a session on a new connection, and then releases the session's locks.
func With(ctx context.Context, wh adapters.Warehouse, runID string, attempt int, use func(*Session) error) error {
	conn, err := wh.Connect(ctx)
	if err != nil {
		return err
	}
	s := New(wh, Connections{Statements: conn, Checks: conn, State: conn}, runID, attempt)
	defer func() {
		for _, release := range slices.Backward(s.releases) {
			release()
		}
		_ = conn.Close() // what was to be committed has been
	}()
	return use(s)
}

// Lock keeps other writers from relations until the session ends. holder tells one
// model's attempts from another's, since a later attempt may end an earlier attempt.
func (s *Session) Lock(ctx context.Context, holder string, relations ...schema.Relation) error {
	for _, relation := range relations {
		if slices.Contains(s.locked, relation) {
			continue
		}
		claim := adapters.Claim{Relation: relation, BuildID: s.Store.Run + holder, Attempt: s.Attempt, Wait: lockWait}
		release, err := s.Dialect.Lock(ctx, s.Conn, claim)
		if err != nil {
			return err
		}
		s.releases, s.locked = append(s.releases, release), append(s.locked, relation)
	}
	return nil
}

// InLockOrder sorts relations and drops repeats, so that two builds cannot wait for each other.
func InLockOrder(relations []schema.Relation) []schema.Relation {
	byName := func(a, b schema.Relation) int { return strings.Compare(a.String(), b.String()) }
	return slices.Compact(slices.SortedFunc(slices.Values(relations), byName))
}

// WithDDL runs a whole step, in one transaction if the warehouse has transactional DDL,
// and drops the stages that the step made.
func (s *Session) WithDDL(ctx context.Context, work func() error) error {
	earlier := len(s.stages)
	defer func() { s.stages = s.stages[:earlier] }()
	drop := func(ctx context.Context) error {
		for _, stage := range s.stages[earlier:] {
			if err := s.Dialect.Drop(ctx, s.Conn, adapters.Table{Relation: stage}); err != nil {
				return err
			}
		}
		return nil
	}
	if s.Can.TransactionalDDL {
		return s.WithWrites(ctx, func() error {
			if err := work(); err != nil {
				return err
			}
			return drop(ctx)
		})
	}
	err := work()
	cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupWait)
	defer cancel()
	_ = drop(cleanup) // Finish drops what is left
	return err
}

// WithWrites makes writes commit together where the warehouse can. Outside WithDDL's
// own transaction, work may neither read nor change a schema.
func (s *Session) WithWrites(ctx context.Context, work func() error) error {
	if s.inTransaction || !s.Can.Transactions {
		return work()
	}
	tx, err := s.Dialect.Begin(ctx, s.Conn)
	if err != nil {
		return err
	}
	s.inTransaction = true
	defer func() { s.inTransaction = false }()
	if err := work(); err != nil {
		_ = tx.Rollback(ctx) // closing the connection rolls back too
		return err
	}
	return tx.Commit(ctx)
}
