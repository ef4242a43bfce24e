package motherduck

import (
	"context"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/lease"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// No statement ends another client's transaction, so a worker that freezes just after its
// last look at its lease can still commit. Its successor has to wait for that instead.
//
// Of two open transactions that create one name, DuckDB fails the second, even if the
// first has dropped it again. A transaction therefore takes a name before its last look.
// If it did so before its lease was taken away, the successor finds the name in use. If
// after, the look fails.

func (d *dialect) gate(table schema.Relation) string {
	return d.Name(table.Sibling(lease.Prefix + standard.Digest(strings.ToLower(table.Name)) + "_commit"))
}

func (d *dialect) enterGate(table schema.Relation) string {
	return "CREATE VIEW " + d.gate(table) + " AS SELECT 1 AS held"
}

// Lock implements adapters.Operations. It returns when no earlier holder can commit any more.
func (d *dialect) Lock(ctx context.Context, c adapters.Conn, claim adapters.Claim) (func(), error) {
	release, err := d.Dialect.Lock(ctx, c, claim)
	if err != nil {
		return nil, err
	}
	if err := standard.Await(ctx, claim, func() (bool, error) { return d.gateIsFree(ctx, c, claim.Relation) }); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (d *dialect) gateIsFree(ctx context.Context, c adapters.Conn, table schema.Relation) (bool, error) {
	tx, err := d.Dialect.Begin(ctx, c)
	if err != nil {
		return false, err
	}
	err = standard.Run(ctx, c, d.enterGate(table))
	undone := tx.Rollback(ctx)
	if err != nil && !d.Raced(err) {
		return false, err
	}
	return err == nil, undone
}

// Begin implements adapters.Operations.
func (d *dialect) Begin(ctx context.Context, c adapters.Conn) (adapters.Transaction, error) {
	tx, err := d.Dialect.Begin(ctx, c)
	if err != nil {
		return nil, err
	}
	return gatedTransaction{tx, d, c}, nil
}

type gatedTransaction struct {
	adapters.Transaction
	d *dialect
	c adapters.Conn
}

func (t gatedTransaction) Commit(ctx context.Context) error {
	for _, table := range lease.Held(t.c) {
		if err := standard.Run(ctx, t.c, t.d.enterGate(table), "DROP VIEW "+t.d.gate(table)); err != nil {
			_ = t.Rollback(ctx) // closing the connection rolls back too
			return err
		}
	}
	return t.Transaction.Commit(ctx)
}
