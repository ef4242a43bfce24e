// Package lease keeps the writers of a table apart in a warehouse that has no
// locks to offer. The right to write is a ticket in the table's schema, which its
// holder renews and looks for before each write.
package lease

import (
	"context"
	"crypto/rand"
	"database/sql"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// Session is a connection that a Store can fence.
type Session interface {
	adapters.Conn
	// ID is what Fence is given: digits and lower-case letters.
	ID(ctx context.Context) (string, error)
}

// NewID makes an ID for a session that has none in the warehouse.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }

// Conn is a session that writes only while it still has every lock that it took.
type Conn struct {
	Session
	store Store
	term  time.Duration
	holds map[schema.Relation]*hold
	// unsure means that a statement may be running although its call has returned.
	unsure bool
}

// Guard lets a session take locks.
func Guard(s Session, store Store) *Conn {
	return &Conn{Session: s, store: store, term: defaultTerm, holds: map[schema.Relation]*hold{}}
}

// Unwrap gives the session.
func (c *Conn) Unwrap() adapters.Conn { return c.Session }

// Lock does the job of adapters.Operations' Lock on a session from Guard.
func Lock(ctx context.Context, conn adapters.Conn, claim adapters.Claim) (release func(), err error) {
	c, err := adapters.Session[*Conn](conn)
	if err != nil {
		return nil, err
	}
	table := claim.Relation
	if c.holds[table] != nil {
		return func() {}, nil
	}
	session, err := c.ID(ctx)
	if err != nil {
		return nil, err
	}
	h := &hold{store: c.store, table: table, term: c.term, ticket: ticket{
		table: tablePrefix(table), build: standard.Digest(claim.BuildID), attempt: claim.Attempt, session: session,
	}}
	if err := h.acquire(ctx, claim); err != nil {
		return nil, err
	}
	h.keepAlive()
	c.holds[table] = h
	return func() { c.release(h) }, nil
}

// Held gives the tables that a session has locked.
func Held(conn adapters.Conn) []schema.Relation {
	c, err := adapters.Session[*Conn](conn)
	if err != nil {
		return nil
	}
	return slices.Collect(maps.Keys(c.holds))
}

func (c *Conn) release(h *hold) {
	if c.holds[h.table] == h {
		delete(c.holds, h.table)
		h.release(c.unsure)
	}
}

func (c *Conn) write(ctx context.Context, send func() (int64, error)) (int64, error) {
	for _, h := range c.holds {
		if err := h.check(ctx); err != nil {
			return 0, err
		}
	}
	rows, err := send()
	c.unsure = c.unsure || err != nil && (ctx.Err() != nil || adapters.Transient(err))
	return rows, err
}

// Exec implements adapters.Conn.
func (c *Conn) Exec(ctx context.Context, statement string) (int64, error) {
	if statement == "ROLLBACK" {
		return c.Session.Exec(ctx, statement)
	}
	return c.write(ctx, func() (int64, error) { return c.Session.Exec(ctx, statement) })
}

// Load implements adapters.Conn.
func (c *Conn) Load(
	ctx context.Context, table schema.Relation, columns []schema.Column, rows iter.Seq2[[]sql.NullString, error],
) (int64, error) {
	return c.write(ctx, func() (int64, error) { return c.Session.Load(ctx, table, columns, rows) })
}

// Close implements adapters.Conn.
func (c *Conn) Close() error {
	for _, h := range c.holds {
		c.release(h)
	}
	return c.Session.Close()
}
