package duckdb

import (
	"context"
	"fmt"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// Dialect is DuckDB's SQL.
type Dialect struct {
	standard.Dialect
	standard.NoAccessControl
}

var (
	quote    = parse.DuckDB.Quote
	text     = parse.DuckDB.QuoteString
	spelling = standard.Dialect{Grammar: parse.DuckDB}
)

// Embedded is the Dialect for self to embed.
func Embedded(self adapters.Dialect) Dialect {
	return Dialect{Dialect: standard.Dialect{
		Self:    self,
		Grammar: parse.DuckDB,
		Can:     adapters.Capabilities{TransactionalDDL: true, Transactions: true, MaxDecimalDigits: 38},
		Raced:   isConflict,
		Types: standard.Types{
			Integers: standard.Parsed(nil, "UTINYINT", "TINYINT", "USMALLINT", "SMALLINT", "UINTEGER", "INTEGER",
				"UBIGINT", "BIGINT", "UHUGEINT", "HUGEINT"),
			Floats:       standard.Parsed(nil, "FLOAT", "DOUBLE"),
			Timestamps:   standard.Parsed(nil, "TIMESTAMP", "TIMESTAMP_NS"),
			TimestampTZs: standard.Parsed(nil, "TIMESTAMP WITH TIME ZONE"),
			Boolean:      "BOOLEAN", Date: "DATE", Text: "VARCHAR",
			Decimal: "DECIMAL(%d,%d)", AnyDecimal: "DECIMAL(38,9)",
			List: "%s[]", Struct: "STRUCT(%s)", Field: "%s %s",
		},
	}}
}

// Grant implements adapters.Operations. DuckDB has no roles.
func (Dialect) Grant(context.Context, adapters.Conn, adapters.Table, map[string][]string) error {
	return nil
}

// ParseType implements adapters.Expressions.
func (d Dialect) ParseType(spelled string) schema.Type {
	t := d.Dialect.ParseType(spelled)
	// DuckDB reads a length and forgets it, and has a default where others have no limit.
	t.Length = 0
	if t.Kind == schema.Decimal && t.Precision == 0 {
		t.Precision, t.Scale = 18, 3
	}
	return t
}

// Exact implements adapters.Expressions.
func (d Dialect) Exact(expr, typ string) string {
	t, bytes := d.ParseType(typ), "encode("+standard.Cast(expr, "VARCHAR")+")"
	switch {
	case standard.ExactAlready(t):
		return "(" + expr + ")"
	case t.Kind == schema.Text:
		return bytes
	}
	// The text alone would not tell 1 from '1' in a UNION or a VARIANT.
	return "struct_pack(v := " + expr + ", b := " + bytes + ")"
}

// Altered implements adapters.Expressions.
func (d Dialect) Altered(expr, from, to string) string {
	return fmt.Sprintf("(TRY_CAST(TRY_CAST(%[1]s AS %[2]s) AS %[3]s) IS DISTINCT FROM (%[1]s))", expr, to, from)
}

// Bucket implements adapters.Expressions. DuckDB's / would give a DOUBLE.
func (d Dialect) Bucket(expr string, t schema.Type, size int64) string {
	switch {
	case t.Kind == schema.Timestamp && t.Scale > 6:
		expr = floorDivide("epoch_ns("+expr+")", 1e9)
	case standard.IsTime(t):
		expr = floorDivide("epoch_us("+expr+")", 1e6)
	case t.Kind != schema.Integer:
		expr = standard.Cast("floor("+expr+")", "HUGEINT")
	default:
		expr = standard.Cast(expr, "HUGEINT")
	}
	return standard.Cast(floorDivide(expr, size), "BIGINT")
}

func floorDivide(expr string, size int64) string {
	return fmt.Sprintf("(%s // %d)", standard.FloorTo(expr, size), size)
}
