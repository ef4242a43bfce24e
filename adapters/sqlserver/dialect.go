package sqlserver

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

const grammar = parse.TSQL

var (
	quote = grammar.Quote
	text  = grammar.QuoteString
)

// The scales of datetime and smalldatetime only rank them: they count in 300ths of
// a second and in minutes. TIMESTAMP is a row's version, and TEXT has no operators.
var typeNames = map[string]schema.Type{
	"BIT": {Kind: schema.Boolean}, "TINYINT": {Kind: schema.Integer, Bits: 8, Unsigned: true},
	"FLOAT":   {Kind: schema.Float, Bits: 64},
	"DECIMAL": {Kind: schema.Decimal, Precision: 18}, "NUMERIC": {Kind: schema.Decimal, Precision: 18},
	"NVARCHAR": {Kind: schema.Text}, "VARCHAR": {Kind: schema.Text, CodePage: true},
	"DATETIME2": {Kind: schema.Timestamp, Scale: 7, AllYears: true}, "DATETIMEOFFSET": {Kind: schema.TimestampTZ,
		Scale: 7, AllYears: true},
	"DATETIME": {Kind: schema.Timestamp, Scale: 2}, "SMALLDATETIME": {Kind: schema.Timestamp, Scale: -1},
	"TIMESTAMP": {}, "TEXT": {},
}

const longestSizedText = 4000

type dialect struct{ standard.Dialect }

func newDialect() *dialect {
	d := &dialect{}
	d.Dialect = standard.Dialect{
		Self:    d,
		Grammar: grammar,
		Can: adapters.Capabilities{
			TransactionalDDL: true, Transactions: true, MaxNameBytes: 128, MaxDecimalDigits: 38,
			RenameCaution: "sp_rename can break scripts and stored procedures that use the old name",
		},
		DeleteFrom: "DELETE t FROM %s AS t",
		Types: standard.Types{
			Names:        typeNames,
			Integers:     standard.Parsed(typeNames, "tinyint", "smallint", "int", "bigint"),
			Floats:       standard.Parsed(typeNames, "real", "float"),
			Timestamps:   standard.Parsed(typeNames, "datetime2(6)", "datetime2(7)"),
			TimestampTZs: standard.Parsed(typeNames, "datetimeoffset(6)", "datetimeoffset(7)"),
			Boolean:      "bit", Date: "date",
			Decimal: "decimal(%d,%d)", AnyDecimal: "decimal(38,9)",
			Text: "nvarchar(max)", SizedText: "nvarchar(%d)",
		},
	}
	return d
}

// ParseType implements adapters.Expressions.
func (d *dialect) ParseType(spelled string) schema.Type {
	t := d.Dialect.ParseType(spelled)
	if strings.EqualFold(t.Text, "datetime2(2)") {
		// The type would pass for a datetime, and rounds a datetime's values.
		return schema.Type{Text: t.Text}
	}
	return t
}

// SpellType implements adapters.Expressions.
func (d *dialect) SpellType(t schema.Type) string {
	if t.Length > longestSizedText {
		t.Length = 0
	}
	return d.Dialect.SpellType(t)
}

// Literal implements adapters.Expressions.
func (d *dialect) Literal(value any, t schema.Type) string {
	switch v := value.(type) {
	case bool:
		value = fmt.Sprint(v)
	case time.Time:
		// Text with more than three digits after the point is no datetime.
		value = v.Round(100 * time.Nanosecond)
		if t.Kind == schema.Timestamp && t.Scale < 3 {
			return standard.Cast(d.Literal(value, d.ParseType("datetime2(7)")), d.SpellType(t))
		}
	}
	return d.Dialect.Literal(value, t)
}

// losesOffset reports whether a cast would keep a value's local time and forget its zone.
func (d *dialect) losesOffset(from, to string) bool {
	kind := d.ParseType(to).Kind
	return d.ParseType(from).Kind == schema.TimestampTZ && (kind == schema.Timestamp || kind == schema.Date)
}

func inUTC(expr string) string { return "SWITCHOFFSET(" + expr + ", '+00:00')" }

// Convert implements adapters.Expressions.
func (d *dialect) Convert(expr, from, to string) string {
	if d.losesOffset(from, to) {
		expr = inUTC(expr)
	}
	return d.Dialect.Convert(expr, from, to)
}

// TryConvert implements adapters.Expressions. A cast cuts text that is too long.
func (d *dialect) TryConvert(expr, from, to string) string {
	if d.losesOffset(from, to) {
		expr = inUTC(expr)
	}
	converted := d.Dialect.TryConvert(expr, from, to)
	if length := d.ParseType(to).Length; length > 0 {
		return fmt.Sprintf("CASE WHEN LEN(%s) <= %d THEN %s END", standard.Cast(expr, "nvarchar(max)"), length, converted)
	}
	return converted
}

// Altered implements adapters.Expressions. A cast that fails would end the transaction.
func (d *dialect) Altered(expr, from, to string) string {
	value := expr
	if d.losesOffset(from, to) {
		value = inUTC(expr)
	}
	return "(NOT " + d.Same(fmt.Sprintf("TRY_CAST(TRY_CAST(%s AS %s) AS %s)", value, to, from), expr, from) + ")"
}

// isText reports whether a type has a collation.
func isText(typ string) bool {
	typ = strings.ToLower(typ)
	return strings.Contains(typ, "char") || strings.HasSuffix(typ, "text")
}

// equatable gives a value in a type that has an =.
func equatable(expr, typ string) string {
	switch typ = strings.ToLower(typ); {
	case slices.Contains([]string{"text", "ntext", "xml", "json"}, typ):
		return standard.Cast(expr, "nvarchar(max)")
	case slices.Contains([]string{"image", "geography", "geometry"}, typ):
		return standard.Cast(expr, "varbinary(max)")
	}
	return "(" + expr + ")"
}

// Exact implements adapters.Expressions. Text goes by its bytes, as = takes 'a ' for 'A'
// under the usual collations. Bytes get an end mark, as = takes 0x0100 for 0x01.
func (d *dialect) Exact(expr, typ string) string {
	switch name, _, _ := strings.Cut(strings.ToLower(typ), "("); {
	case isText(name) || slices.Contains([]string{"xml", "json", "vector"}, name):
		return standard.Cast(standard.Cast(expr, "nvarchar(max)")+" + N'.'", "varbinary(max)")
	case slices.Contains([]string{"varbinary", "image", "geography", "geometry", "sql_variant"}, name):
		return "(" + standard.Cast(expr, "varbinary(max)") + " + 0x01)"
	}
	return "(" + expr + ")"
}

// Same implements adapters.Expressions. IS NOT DISTINCT FROM needs SQL Server 2022.
func (d *dialect) Same(a, b, typ string) string {
	a, b = d.Exact(a, typ), d.Exact(b, typ)
	return fmt.Sprintf("(CASE WHEN %[1]s = %[2]s OR %[1]s IS NULL AND %[2]s IS NULL THEN 1 ELSE 0 END = 1)", a, b)
}

// SameKey implements adapters.Expressions, in the form that the optimizer joins by.
// Keys follow the collation, as GROUP BY and a unique index do.
func (d *dialect) SameKey(a, b, typ string) string {
	return "EXISTS (SELECT " + equatable(a, typ) + " INTERSECT SELECT " + equatable(b, typ) + ")"
}

// Bucket implements adapters.Expressions.
func (d *dialect) Bucket(expr string, t schema.Type, size int64) string {
	switch {
	case standard.IsTime(t):
		expr = "DATEDIFF_BIG(second, CAST('1970-01-01' AS datetime2(6)), " + d.Convert(expr, t.Text, "datetime2(7)") + ")"
	case t.Kind != schema.Integer:
		expr = "FLOOR(" + expr + ")"
	}
	// A literal beyond int would be a decimal.
	n, step := standard.Cast(expr, "bigint"), standard.Cast(fmt.Sprint(size), "bigint")
	return fmt.Sprintf("((%[1]s - (%[1]s %% %[2]s + %[2]s) %% %[2]s) / %[2]s)", n, step)
}
