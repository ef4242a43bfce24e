package duckdb

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/lease"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

func (d Database) isShared() bool { return d.File == "" && d.Source != inMemory }

// ID implements lease.Session. A fence here stops all of a table's writers, so it needs none.
func (*session) ID(context.Context) (string, error) { return lease.NewID(), nil }

// tickets is a lease.Store whose tickets are views.
type tickets struct {
	lease.Views
	pool *pool
}

func (p *pool) tickets() tickets {
	return tickets{lease.Views{Connect: func(ctx context.Context) (adapters.Conn, error) { return p.connect(ctx) }}, p}
}

// change repeats a statement that met another process's change to the schema.
func (t tickets) change(ctx context.Context, statement string) error {
	return t.With(ctx, func(c adapters.Conn) error {
		return standard.Dialect{Raced: adapters.Transient}.CreateOnce(ctx, c, statement)
	})
}

func (t tickets) Put(ctx context.Context, ticket schema.Relation) error {
	return t.change(ctx, "CREATE VIEW IF NOT EXISTS "+spelling.Name(ticket)+" AS SELECT 1 AS held")
}

func (t tickets) Remove(ctx context.Context, ticket schema.Relation) error {
	return t.change(ctx, "DROP VIEW IF EXISTS "+spelling.Name(ticket))
}

func (t tickets) List(ctx context.Context, in schema.Relation, prefix string) (names []string, err error) {
	err = t.With(ctx, func(c adapters.Conn) error {
		names, err = standard.Column(ctx, c, "SELECT view_name FROM duckdb_views() WHERE "+inSchema(in)+
			" AND starts_with(view_name, "+text(prefix)+")")
		return err
	})
	return names, err
}

func (t tickets) Fence(ctx context.Context, table schema.Relation, _ string) error {
	fence := t.pool.engine.database.Fence
	if fence == nil {
		return nil
	}
	return t.With(ctx, func(c adapters.Conn) error { return fence(ctx, c, table) })
}
