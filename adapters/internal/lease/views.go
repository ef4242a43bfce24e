package lease

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// Views is the half of a Store that makes tickets as views, which hold no data
// and leave none to be retained.
type Views struct {
	Dialect adapters.Dialect
	// Connect gives a session that has no guard.
	Connect func(ctx context.Context) (adapters.Conn, error)
}

// With lends work a session.
func (v Views) With(ctx context.Context, work func(adapters.Conn) error) error {
	c, err := v.Connect(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = c.Close() }()
	return work(c)
}

// Put implements Store.
func (v Views) Put(ctx context.Context, ticket schema.Relation) error {
	return v.With(ctx, func(c adapters.Conn) error {
		return standard.Run(ctx, c, "CREATE VIEW "+v.Dialect.Name(ticket)+" AS SELECT 1 AS held")
	})
}

// Remove implements Store.
func (v Views) Remove(ctx context.Context, ticket schema.Relation) error {
	return v.With(ctx, func(c adapters.Conn) error {
		return v.Dialect.Drop(ctx, c, adapters.Table{Relation: ticket, View: true})
	})
}

// Names runs a SHOW VIEWS, whose second column is the names.
func (v Views) Names(ctx context.Context, show string) (names []string, err error) {
	err = v.With(ctx, func(c adapters.Conn) error {
		rows, err := standard.Texts(ctx, c, show)
		names = standard.Map(rows, func(row []string) string { return row[1] })
		return err
	})
	return names, err
}
