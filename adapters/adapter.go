// Package adapters is the boundary between moult's one build logic and the
// warehouses. It imports no driver; each warehouse has a folder below it.
//
// An adapter has two halves. A Conn only carries statements, so that a test or
// `plan --sql` can stand between it and the warehouse. A Dialect holds no state
// and knows which statements do a job.
//
// The package is a part of the moult binary and no library: its types name
// internal ones, so another module cannot implement them.
package adapters

import (
	"context"
	"database/sql"
	"fmt"
	"iter"

	"github.com/moult/moult/internal/sql/schema"
	"github.com/moult/moult/internal/sql/secret"
)

// Adapter is one value of a target's `adapter` key.
type Adapter struct {
	Name    string
	Dialect Dialect
	// Keys are the target keys that this adapter reads, such as path or dsn.
	Keys          []string
	DefaultSchema string
	// OwnDatabase, if set, names the database that a target's Keys open, where a
	// schema of the same name is ambiguous. A relation in that schema must have it
	// as its Database.
	OwnDatabase func(values map[string]string) string
	// Open connects. It fails within seconds, and its errors hold no secret.
	Open func(ctx context.Context, settings Settings) (Pool, error)
}

// Settings is what an adapter needs to connect.
type Settings struct {
	// Root is the project's folder, where relative paths start.
	Root string
	// Values holds the adapter's Keys, with environment variables expanded.
	Values   map[string]string
	Database string
	Schema   string
	// ReadOnly promises that nothing will be written. A missing database file is
	// then read as an empty one, and is not created.
	ReadOnly bool
	// Holder describes this process to another that finds the warehouse locked.
	Holder string
}

// Pool hands out connections to an open warehouse. It is safe for concurrent use.
type Pool interface {
	Connect(ctx context.Context) (Conn, error)
	Close() error
}

// Warehouse is an open pool with the dialect that it speaks.
type Warehouse struct {
	Pool
	Dialect Dialect
	// Secrets are the target's values from the environment, which no state table may hold.
	Secrets *secret.Set
}

// Conn is one session, in UTC unless Settings.LikeDbt. A cancelled context stops the running statement.
// Every error from the warehouse is an *Error.
type Conn interface {
	// Exec runs one statement and returns the rows that it wrote, or -1 if unknown.
	Exec(ctx context.Context, statement string) (int64, error)
	// Query runs one statement and reads its whole result.
	Query(ctx context.Context, query string) (Rows, error)
	// Describe checks a query against the warehouse without running it. The columns are those of a table made from
	// the query, except that a repeated name stays repeated.
	Describe(ctx context.Context, query string) ([]schema.Column, error)
	// Load appends rows to a table in bulk and in bounded memory. Values are text in
	// SQL's plain forms: 12.50, true, 2026-01-31, 2026-01-31 08:00:00.5.
	Load(ctx context.Context, table schema.Relation, columns []schema.Column,
		rows iter.Seq2[[]sql.NullString, error]) (int64, error)
	// Close gives the session back. An open transaction is rolled back, and locks
	// and temporary tables do not reach the next user.
	Close() error
}

// Session finds the adapter's own Conn, for a job that no statement can do. A
// Conn that wraps another lets it through with a method Unwrap() Conn.
func Session[T any](c Conn) (session T, err error) {
	for {
		if session, ok := c.(T); ok {
			return session, nil
		}
		wrapper, ok := c.(interface{ Unwrap() Conn })
		if !ok {
			return session, fmt.Errorf("a %T is no %T and has no Unwrap method", c, session)
		}
		c = wrapper.Unwrap()
	}
}

// Rows is a whole result. A value is nil, bool, int64, float64, string, []byte,
// time.Time (in UTC, unless Settings.LikeDbt), json.Number for a decimal or an integer beyond int64, or for
// nested types []any or map[string]any of these. Other types come as their text.
type Rows struct {
	Columns []schema.Column
	Values  [][]any
}

// Error is a failure that a warehouse or its driver reported.
type Error struct {
	// Message is the warehouse's text, with no secret and no echo of the statement.
	Message string
	// Transient marks what a retry may mend: a lost connection, a deadlock, a lock
	// timeout, a rate limit.
	Transient bool
	// Offset is the byte of the statement that the warehouse pointed at, or -1.
	Offset int
	// Statement is the text that Offset counts in. It is never shown.
	Statement string
	Cause     error
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Cause }
