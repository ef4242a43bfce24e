package observe

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
	"github.com/moult/moult/internal/sql/script"
)

// Live is the model.Catalog of a warehouse as it is now. It keeps moult's own tables from templates.
type Live struct {
	Conn    adapters.Conn
	Dialect adapters.Dialect
}

// Relation implements model.Catalog.
func (l Live) Relation(ctx context.Context, r schema.Relation) (*model.CatalogEntry, error) {
	table, err := l.Dialect.Inspect(ctx, l.Conn, r)
	if table == nil {
		return nil, err
	}
	return &model.CatalogEntry{Relation: r, View: table.View, Columns: table.Columns}, nil
}

// Relations implements model.Catalog.
func (l Live) Relations(ctx context.Context, in schema.Relation) (entries []model.CatalogEntry, err error) {
	tables, err := l.Dialect.Catalog(ctx, l.Conn, in.Sibling(""))
	for _, table := range tables {
		if name := table.Relation.Name; !isOwn(name) {
			entries = append(entries, model.CatalogEntry{Relation: in.Sibling(name), View: table.View, Columns: table.Columns})
		}
	}
	return entries, err
}

// Run implements model.Catalog. It leaves out BEGIN and COMMIT, since its caller has the transaction.
func (l Live) Run(ctx context.Context, sql string) (result model.Rows, err error) {
	syntax := l.Dialect.Syntax()
	for _, statement := range adapters.SplitScript(sql, syntax) {
		effect := script.Classify(statement, syntax).Effect
		if effect == script.Transaction {
			continue
		}
		listing := effect == script.Reads && IsCatalog(statement)
		if listing {
			statement = withoutOwnTables(statement, syntax)
		}
		rows, affected, err := adapters.RunScript(ctx, l.Conn, l.Dialect, statement)
		if err != nil {
			return model.Rows{}, err
		}
		if listing {
			// No filter fits into SHOW TABLES.
			rows.Values = slices.DeleteFunc(rows.Values, func(row []any) bool {
				return slices.ContainsFunc(row, func(value any) bool { return isOwn(adapters.Text(value)) })
			})
		}
		result = model.Rows{Columns: rows.Columns, Values: rows.Values, Affected: affected}
	}
	return result, nil
}

// ErrWrites is Read's error for a query that calls a function which writes.
var ErrWrites = errors.New("the query writes")

var aboutReadOnly = regexp.MustCompile(`(?i)read.only`)

// Read is Run for one query, outside a transaction, and keeps it from writing if the warehouse can.
func (l Live) Read(ctx context.Context, query string) (rows model.Rows, err error) {
	if l.Dialect.Capabilities().TransactionalDDL {
		if _, refusal := l.Conn.Exec(ctx, "BEGIN TRANSACTION READ ONLY"); refusal == nil {
			defer func() {
				_, ended := l.Conn.Exec(ctx, "ROLLBACK")
				err = cmp.Or(err, ended)
			}()
		} else if adapters.Rejection(ctx, refusal) == nil {
			return rows, refusal
		}
	}
	rows, err = l.Run(ctx, query)
	if failure := adapters.Rejection(ctx, err); failure != nil && aboutReadOnly.MatchString(failure.Message) {
		return rows, ErrWrites
	}
	return rows, err
}
