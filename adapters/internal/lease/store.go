package lease

import (
	"context"

	"github.com/moult/moult/internal/sql/schema"
)

// Store keeps tickets: empty objects in a warehouse's catalog, whose names say all.
// A listing has to show every change that ended before it began. A Store is safe
// for concurrent use, and never uses the session that holds the lock.
type Store interface {
	Put(ctx context.Context, ticket schema.Relation) error
	// Remove takes a ticket away if it is there.
	Remove(ctx context.Context, ticket schema.Relation) error
	// List gives the names of the tickets that start with prefix, and perhaps of others.
	List(ctx context.Context, in schema.Relation, prefix string) ([]string, error)
	// Fence makes sure that nothing which a session has already sent for a table commits later.
	Fence(ctx context.Context, table schema.Relation, session string) error
}
