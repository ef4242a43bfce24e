package motherduck

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/duckdb"
	"github.com/moult/moult/internal/sql/schema"
)

type dialect struct{ duckdb.Dialect }

func newDialect() *dialect {
	d := &dialect{}
	d.Dialect = duckdb.Embedded(d)
	return d
}

// Inspect implements adapters.Operations.
func (d *dialect) Inspect(ctx context.Context, c adapters.Conn, r schema.Relation) (*adapters.Table, error) {
	return d.InspectByCatalog(ctx, c, r)
}

// Stage implements adapters.Operations with an ordinary table. A temporary one
// lives in the client, so each row would travel there and back.
func (d *dialect) Stage(
	ctx context.Context, c adapters.Conn, name, of schema.Relation, query string,
) (schema.Relation, int64, error) {
	return d.Dialect.Dialect.Stage(ctx, c, name, of, query)
}

// Tidy implements adapters.Operations.
func (d *dialect) Tidy(ctx context.Context, c adapters.Conn, in schema.Relation, buildID string) error {
	return d.Dialect.Dialect.Tidy(ctx, c, in, buildID)
}
