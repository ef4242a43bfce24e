package apply

import (
	"cmp"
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

// session is one attempt's connection, with its locks, transaction and stages.
type session struct {
	conn    adapters.Conn
	d       adapters.Dialect
	can     adapters.Capabilities
	naming  schema.Naming
	store   state.Store
	attempt int

	releases      []func()
	inTransaction bool
	stages        []schema.Relation
	stagesMade    int
	// accessFrom stands for the table that is written, while that does not have its access yet.
	accessFrom schema.Relation
	// script is set if statements are only written down, for `plan --sql`.
	script *script
}

func newSession(conn adapters.Conn, d adapters.Dialect, runID string, attempt int) *session {
	return &session{
		conn: conn, d: d, can: d.Capabilities(), naming: schema.Naming{Syntax: d.Syntax()},
		store: state.Store{Conn: conn, Dialect: d, Run: runID}, attempt: attempt,
	}
}

func withSession(ctx context.Context, wh adapters.Warehouse, runID string, attempt int, use func(*session) error) error {
	conn, err := wh.Connect(ctx)
	if err != nil {
		return err
	}
	s := newSession(conn, wh.Dialect, runID, attempt)
	s.store.Secrets = wh.Secrets
	defer func() {
		for _, release := range slices.Backward(s.releases) {
			release()
		}
		_ = conn.Close() // what was to be committed has been
	}()
	return use(s)
}

// lock keeps other writers from relations until the session ends. holder tells one
// model's attempts from another's, since a later attempt may end an earlier one.
func (s *session) lock(ctx context.Context, holder string, relations ...schema.Relation) error {
	if s.script != nil {
		return nil
	}
	for _, relation := range relations {
		claim := adapters.Claim{Relation: relation, BuildID: s.store.Run + holder, Attempt: s.attempt, Wait: lockWait}
		release, err := s.d.Lock(ctx, s.conn, claim)
		if err != nil {
			return err
		}
		s.releases = append(s.releases, release)
	}
	return nil
}

// inLockOrder gives each relation once, in one order, so that two builds cannot wait for each other.
func inLockOrder(relations []schema.Relation) []schema.Relation {
	return slices.Compact(slices.SortedFunc(slices.Values(relations), func(a, b schema.Relation) int { return strings.Compare(a.String(), b.String()) }))
}

// withDDL runs a whole step, in one transaction if schema changes can be a part of
// one, and drops the stages that it made.
func (s *session) withDDL(ctx context.Context, work func() error) error {
	earlier := len(s.stages)
	defer func() { s.stages = s.stages[:earlier] }()
	drop := func(ctx context.Context) error {
		for _, stage := range s.stages[earlier:] {
			if err := s.d.Drop(ctx, s.conn, adapters.Table{Relation: stage}); err != nil {
				return err
			}
		}
		return nil
	}
	if s.can.TransactionalDDL {
		return s.withWrites(ctx, func() error {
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

// withWrites makes writes commit together where the warehouse can. Outside withDDL's
// own transaction, work may neither read nor change a schema.
func (s *session) withWrites(ctx context.Context, work func() error) error {
	if s.inTransaction || !s.can.Transactions {
		return work()
	}
	tx, err := s.d.Begin(ctx, s.conn)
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

func (s *session) stageName(beside schema.Relation) schema.Relation {
	s.stagesMade++
	return state.StageName(s.d, beside, s.store.Run, s.attempt, s.stagesMade)
}

// original is the table that a private copy of a table's rows must be no easier to read than.
func (s *session) original(table schema.Relation) schema.Relation { return cmp.Or(s.accessFrom, table) }

// stage stores a query's rows until the enclosing withDDL ends.
func (s *session) stage(ctx context.Context, beside schema.Relation, query string) (schema.Relation, int64, error) {
	stage, rows, err := s.d.Stage(ctx, s.conn, s.stageName(beside), s.original(beside), query)
	if err == nil {
		s.stages = append(s.stages, stage)
	}
	return stage, rows, err
}

// stageTable is stage in an ordinary table, which may be larger than memory and can
// take the place of another.
func (s *session) stageTable(ctx context.Context, beside schema.Relation, query string) (schema.Relation, error) {
	table := s.stageName(beside)
	s.stages = append(s.stages, table)
	_, err := s.d.Replace(ctx, s.conn, adapters.Replacement{Relation: table, Query: query, Private: true, CopyOf: s.original(beside)})
	return table, err
}

// query reads rows that a step has written, or is about to.
func (s *session) query(ctx context.Context, query string) (adapters.Rows, error) {
	if s.script != nil {
		s.script.add(query)
		return adapters.Rows{}, nil
	}
	return s.conn.Query(ctx, query)
}

// lookup is query for what adapters.Lookup suits.
func (s *session) lookup(ctx context.Context, query string) (adapters.Rows, error) {
	if s.script != nil {
		return s.query(ctx, query)
	}
	return adapters.Lookup(ctx, s.conn, query)
}

// count counts the rows of something that can stand in a FROM clause, as t.
func (s *session) count(ctx context.Context, from, where string) (int64, error) {
	rows, err := s.lookup(ctx, "SELECT count(*) FROM "+from+" AS t"+clause(" WHERE ", where))
	return adapters.Int(rows.First()), err
}

func (s *session) quote(name string) string { return s.naming.Syntax.Quote(name) }

// list writes columns' names, each after prefix.
func (s *session) list(prefix string, names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = prefix + s.quote(name)
	}
	return strings.Join(quoted, ", ")
}

func (s *session) null(typ string) string {
	return "CAST(NULL AS " + typ + ")"
}

// sameKey is the condition that the rows a and b have one key, NULL equal to NULL.
func (s *session) sameKey(a, b string, key []schema.Column) string {
	conditions := make([]string, len(key))
	for i, column := range key {
		conditions[i] = s.d.SameKey(a+"."+s.quote(column.Name), b+"."+s.quote(column.Name), column.Type)
	}
	return strings.Join(conditions, " AND ")
}

// pick returns the columns of these names, as far as there are such.
func (s *session) pick(columns []schema.Column, names ...string) []schema.Column {
	var picked []schema.Column
	for _, name := range names {
		if column, ok := s.naming.Find(columns, name); ok {
			picked = append(picked, column)
		}
	}
	return picked
}

// nested makes a query fit in a FROM clause. It may end in a comment.
func nested(query string) string { return "(\n" + query + "\n)" }

func clause(keyword, body string) string {
	if body == "" {
		return ""
	}
	return keyword + body
}
