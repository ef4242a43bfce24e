package duckdb

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"

	"github.com/duckdb/duckdb-go/v2/mapping"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

// Lookup serves adapters.Lookup. A result with other values is read again by the driver.
func (s *session) Lookup(ctx context.Context, query string) (rows adapters.Rows, err error) {
	plain := true
	err = s.direct(ctx, query, func(result *mapping.Result) {
		for i := range mapping.ColumnCount(result) {
			typ := plainType(result, i)
			plain = plain && typ != ""
			rows.Columns = append(rows.Columns, schema.Column{Name: mapping.ColumnName(result, i), Type: typ})
		}
		rows.Values = cells(result, len(rows.Columns))
	})
	if plain || len(rows.Values) == 0 {
		return rows, err
	}
	return s.Query(ctx, query)
}

// plainType spells the type of a column that cells can read, and is "" for any other.
func plainType(result *mapping.Result, column mapping.IdxT) string {
	typ := mapping.ColumnLogicalType(result, column)
	defer mapping.DestroyLogicalType(&typ)
	switch id := mapping.GetTypeId(typ); {
	case mapping.LogicalTypeGetAlias(typ) != "":
	case id == mapping.TypeVarchar:
		return "VARCHAR"
	case id == mapping.TypeBigInt:
		return "BIGINT"
	}
	return ""
}

// StandIn serves adapters.StandIn with an empty table in the engine's own memory,
// which binds in less than half the time that a row of casts does.
func (s *session) StandIn(ctx context.Context, columns []schema.Column) (string, error) {
	definitions := spelling.Definitions(columns)
	table := fmt.Sprintf("memory.main._moult_shape_%.16x", sha256.Sum256([]byte(definitions)))
	create, _ := s.pool.engine.shapes.LoadOrStore(table, sync.OnceValue(func() error {
		_, err := s.Exec(ctx, "CREATE TABLE "+table+" ("+definitions+")")
		return err
	}))
	return "FROM " + table, create.(func() error)()
}
