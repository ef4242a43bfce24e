package adaptertest

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// WithoutTransactions makes DuckDB behave as Databricks does: each statement
// commits on its own, stages are ordinary tables, and there are no indexes.
func WithoutTransactions(w adapters.Warehouse) adapters.Warehouse { return restrict(w, false) }

// WithoutTransactionalDDL makes DuckDB behave as Snowflake does: a transaction
// holds only writes. A schema change inside one, which there would commit it, fails.
func WithoutTransactionalDDL(w adapters.Warehouse) adapters.Warehouse { return restrict(w, true) }

// Wrapped is an adapter whose warehouses come through wrap.
func Wrapped(a adapters.Adapter, wrap func(adapters.Warehouse) adapters.Warehouse) adapters.Adapter {
	wrapped := a
	wrapped.Dialect = wrap(adapters.Warehouse{Dialect: a.Dialect}).Dialect
	wrapped.Open = func(ctx context.Context, settings adapters.Settings) (adapters.Pool, error) {
		pool, err := WithoutDownloads(a).Open(ctx, settings)
		if err != nil {
			return nil, err
		}
		return wrap(adapters.Warehouse{Pool: pool, Dialect: a.Dialect}).Pool, nil
	}
	return wrapped
}

// WithoutDownloads keeps a test on loopback: the adapter installs no DuckDB extension unless its settings ask.
func WithoutDownloads(a adapters.Adapter) adapters.Adapter {
	const key = "install_extensions"
	if open := a.Open; slices.Contains(a.Keys, key) {
		a.Open = func(ctx context.Context, settings adapters.Settings) (adapters.Pool, error) {
			values := map[string]string{}
			maps.Copy(values, settings.Values)
			values[key] = cmp.Or(values[key], "false")
			settings.Values = values
			return open(ctx, settings)
		}
	}
	return a
}

func restrict(w adapters.Warehouse, transactions bool) adapters.Warehouse {
	can := w.Dialect.Capabilities()
	can.TransactionalDDL, can.Transactions = false, transactions
	d := &restrictedDialect{Expressions: w.Dialect, AccessControl: w.Dialect}
	d.restrictedOperations = restrictedOperations{standard.Dialect{Self: d, Grammar: w.Dialect.Syntax(), Can: can}, w.Dialect}
	wrap := func(c adapters.Conn) adapters.Conn { return &restrictedConn{Conn: c, transactions: transactions} }
	return adapters.Warehouse{Pool: wrappedPool{w.Pool, wrap}, Dialect: d}
}

// restrictedDialect has the real expressions, which hide the standard ones.
type restrictedDialect struct {
	adapters.Expressions
	adapters.AccessControl
	restrictedOperations
}

// restrictedOperations are the standard operations, as a cloud adapter has them.
type restrictedOperations struct {
	standard.Dialect
	real adapters.Dialect
}

func (o restrictedOperations) Catalog(ctx context.Context, c adapters.Conn, in schema.Relation) ([]adapters.Table, error) {
	return o.real.Catalog(ctx, c, in)
}

func (o restrictedOperations) Inspect(ctx context.Context, c adapters.Conn, r schema.Relation) (*adapters.Table, error) {
	return o.real.Inspect(ctx, c, r)
}

func (o restrictedOperations) Lock(ctx context.Context, c adapters.Conn, claim adapters.Claim) (func(), error) {
	return o.real.Lock(ctx, c, claim)
}

func (o restrictedOperations) CreateSchema(ctx context.Context, c adapters.Conn, in schema.Relation) error {
	return o.real.CreateSchema(ctx, c, in)
}

func (o restrictedOperations) CreateTable(
	ctx context.Context, c adapters.Conn, table schema.Relation, columns []schema.Column,
) error {
	return o.real.CreateTable(ctx, c, table, columns)
}

// Merge finds the rows to delete by a subquery, as DuckDB's MERGE lets no row match twice.
func (o restrictedOperations) Merge(ctx context.Context, c adapters.Conn, m adapters.Merge) error {
	if m.DeleteMatched && m.Match != "" && !o.Can.Transactions {
		m.Sweep = "(" + cmp.Or(m.Sweep, "FALSE") + ") OR EXISTS (SELECT 1 FROM " + o.Name(m.Source) + " AS s WHERE " +
			m.Match + ")"
		m.Match = ""
	}
	return o.Dialect.Merge(ctx, c, m)
}

// Move stands in for a RENAME TO that crosses schemas, which DuckDB has only as
// several statements.
func (o restrictedOperations) Move(ctx context.Context, c adapters.Conn, from adapters.Table, to schema.Relation) error {
	if moved, err := o.Moved(ctx, c, from.Relation, to); moved || err != nil {
		return err
	}
	session, err := adapters.Session[*restrictedConn](c)
	if err != nil {
		return err
	}
	if err := session.allow("ALTER"); err != nil {
		return err
	}
	session.trusted = true
	defer func() { session.trusted = false }()
	tx, err := o.real.Begin(ctx, c)
	if err != nil {
		return err
	}
	if err := o.real.Move(ctx, c, from, to); err != nil {
		_ = tx.Rollback(ctx)
		return err
	}
	return tx.Commit(ctx)
}

type restrictedConn struct {
	adapters.Conn
	transactions, inTransaction, trusted bool
}

func (c *restrictedConn) Unwrap() adapters.Conn { return c.Conn }

func (c *restrictedConn) Exec(ctx context.Context, statement string) (int64, error) {
	if tokens, _ := parse.Lex(statement, parse.DuckDB); len(tokens) > 0 && !c.trusted {
		if err := c.allow(tokens[0].Key); err != nil {
			return 0, err
		}
	}
	return c.Conn.Exec(ctx, statement)
}

func (c *restrictedConn) allow(verb string) error {
	switch {
	case verb == "BEGIN" && !c.transactions:
		return &adapters.Error{Message: "this warehouse has no transactions", Offset: -1}
	case c.inTransaction && slices.Contains([]string{"CREATE", "ALTER", "DROP"}, verb):
		return &adapters.Error{Message: verb + " would commit the open transaction on this warehouse", Offset: -1}
	case verb == "BEGIN", verb == "COMMIT", verb == "ROLLBACK":
		c.inTransaction = verb == "BEGIN"
	}
	return nil
}

type wrappedPool struct {
	adapters.Pool
	wrap func(adapters.Conn) adapters.Conn
}

func (p wrappedPool) Connect(ctx context.Context) (adapters.Conn, error) {
	c, err := p.Pool.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return p.wrap(c), nil
}
