package ducklake

import (
	"context"
	"regexp"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/duckdb"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

type dialect struct{ duckdb.Dialect }

func newDialect() *dialect {
	d := &dialect{}
	d.Dialect = duckdb.Embedded(d)
	d.Types.Integers = slices.DeleteFunc(d.Types.Integers, func(t schema.Type) bool { return t.Bits > 64 })
	// A catalog in SQLite reports a race as a locked file.
	d.Raced = adapters.Transient
	return d
}

// plain is the standard operations, which need no indexes and rename no table.
func (d *dialect) plain() standard.Dialect { return d.Dialect.Dialect }

var hugeInteger = regexp.MustCompile(`(?i)\bU?HUGEINT($|[,)\[])`)

// storable replaces the type of a sum of integers, which DuckLake would round to a DOUBLE in its files.
func storable(typ string) string { return hugeInteger.ReplaceAllString(typ, "DECIMAL(38,0)$1") }

func storableColumns(columns []schema.Column) []schema.Column {
	return standard.Map(columns, func(c schema.Column) schema.Column {
		return schema.Column{Name: c.Name, Type: storable(c.Type)}
	})
}

// ParseType implements adapters.Expressions.
func (d *dialect) ParseType(spelled string) schema.Type {
	return d.Dialect.ParseType(storable(spelled))
}

// Inspect implements adapters.Operations.
func (d *dialect) Inspect(ctx context.Context, c adapters.Conn, r schema.Relation) (*adapters.Table, error) {
	return d.InspectByCatalog(ctx, c, r)
}
