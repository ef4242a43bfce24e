package adapters

import (
	"context"

	"github.com/moult/moult/internal/sql/schema"
)

// A Conn may have cheaper ways to do what a build does for each of thousands of
// models. A wrapper hides them, and so sees the ordinary statements.

// Lookup is c.Query for a query that is cheap and safe to run twice, and that mostly
// gives only text and 64-bit integers, or no rows. Without rows, types may be left out.
func Lookup(ctx context.Context, c Conn, query string) (Rows, error) {
	if quick, ok := c.(interface {
		Lookup(context.Context, string) (Rows, error)
	}); ok {
		return quick.Lookup(ctx, query)
	}
	return c.Query(ctx, query)
}

// StandIn is d.EmptyRow for a query that is only described, by any session of c's pool.
func StandIn(ctx context.Context, c Conn, d Dialect, columns []schema.Column) string {
	if quick, ok := c.(interface {
		StandIn(context.Context, []schema.Column) (string, error)
	}); ok {
		if query, err := quick.StandIn(ctx, columns); err == nil {
			return query
		}
	}
	return d.EmptyRow(columns)
}
