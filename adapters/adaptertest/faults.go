package adaptertest

import (
	"context"
	"database/sql"
	"iter"
	"sync/atomic"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// Faults counts the statements of all sessions, and breaks the session at one statement: the transaction is rolled
// back, the locks are freed, and that statement and each later one in the session fail with a Transient error.
type Faults struct {
	// At is the number of that statement, from 1. With 0 none fails.
	At int
	// LoseReply lets the statement run before its session breaks.
	LoseReply bool
	// OnlyWrites leaves queries out of the count.
	OnlyWrites bool
	// After, if set, is called after each statement, by the goroutine that sent it.
	After func(n int, statement string)

	count atomic.Int64
}

// Wrap is w with the faults.
func (f *Faults) Wrap(w adapters.Warehouse) adapters.Warehouse {
	w.Pool = wrappedPool{w.Pool, func(c adapters.Conn) adapters.Conn { return &faultyConn{Conn: c, faults: f} }}
	return w
}

// Count is the number of statements so far.
func (f *Faults) Count() int { return int(f.count.Load()) }

// Fired reports whether statement At has been reached.
func (f *Faults) Fired() bool { return f.At > 0 && f.Count() >= f.At }

type faultyConn struct {
	adapters.Conn
	faults *Faults
	broken bool
}

func (c *faultyConn) Unwrap() adapters.Conn { return c.Conn }

func send[T any](c *faultyConn, statement string, run func() (T, error)) (result T, err error) {
	if c.broken {
		return result, standard.Transient("the connection is lost")
	}
	n := int(c.faults.count.Add(1))
	if c.faults.After != nil {
		defer c.faults.After(n, statement)
	}
	if n != c.faults.At {
		return run()
	}
	if c.faults.LoseReply {
		_, _ = run()
	}
	c.broken = true
	_ = c.Conn.Close()
	return result, standard.Transient("the connection was lost at statement %d", n)
}

func (c *faultyConn) Exec(ctx context.Context, statement string) (int64, error) {
	return send(c, statement, func() (int64, error) { return c.Conn.Exec(ctx, statement) })
}

func (c *faultyConn) Query(ctx context.Context, query string) (adapters.Rows, error) {
	if c.faults.OnlyWrites && !c.broken {
		return c.Conn.Query(ctx, query)
	}
	return send(c, query, func() (adapters.Rows, error) { return c.Conn.Query(ctx, query) })
}

func (c *faultyConn) Describe(ctx context.Context, query string) ([]schema.Column, error) {
	if c.faults.OnlyWrites && !c.broken {
		return c.Conn.Describe(ctx, query)
	}
	return send(c, query, func() ([]schema.Column, error) { return c.Conn.Describe(ctx, query) })
}

func (c *faultyConn) Load(
	ctx context.Context, table schema.Relation, columns []schema.Column, rows iter.Seq2[[]sql.NullString, error],
) (int64, error) {
	return send(c, "load "+table.String(), func() (int64, error) { return c.Conn.Load(ctx, table, columns, rows) })
}

func (c *faultyConn) Close() error {
	if c.broken {
		return nil
	}
	return c.Conn.Close()
}
