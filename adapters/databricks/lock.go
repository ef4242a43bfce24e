package databricks

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/lease"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// Lock implements adapters.Operations.
func (d *dialect) Lock(ctx context.Context, c adapters.Conn, claim adapters.Claim) (func(), error) {
	return lease.Lock(ctx, c, claim)
}

// tickets is a lease.Store.
type tickets struct{ lease.Views }

func (t tickets) List(ctx context.Context, in schema.Relation, prefix string) ([]string, error) {
	return t.Names(ctx, "SHOW TABLES IN "+t.Dialect.Name(in.Sibling(""))+" LIKE "+literal(prefix+"*"))
}

// Fence changes the table's metadata, since no statement stops another session.
// Delta then refuses to commit any write that began before.
func (t tickets) Fence(ctx context.Context, name schema.Relation, _ string) error {
	return t.With(ctx, func(c adapters.Conn) error {
		table, err := t.Dialect.Inspect(ctx, c, name)
		if table == nil || table.View {
			return err
		}
		return standard.Run(ctx, c, "ALTER TABLE "+t.Dialect.Name(name)+" SET TBLPROPERTIES ("+
			literal(ownPrefix+"fence")+" = "+literal(lease.NewID())+")")
	})
}
