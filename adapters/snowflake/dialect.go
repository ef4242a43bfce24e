package snowflake

import (
	"fmt"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

const syntax = parse.Snowflake

type dialect struct{ standard.Dialect }

func newDialect() *dialect {
	d := &dialect{}
	d.Dialect = standard.Dialect{
		Self: d, Grammar: syntax, RenameTakesSchema: true,
		Can: adapters.Capabilities{Transactions: true, ViewsKeepColumns: true, MaxNameBytes: 255, MaxDecimalDigits: 38},
		Types: standard.Types{
			Names:        typeNames,
			Floats:       standard.Parsed(typeNames, "FLOAT"),
			Timestamps:   standard.Parsed(typeNames, "TIMESTAMP_NTZ(9)"),
			TimestampTZs: standard.Parsed(typeNames, "TIMESTAMP_TZ(9)"),
			Boolean:      "BOOLEAN", Date: "DATE", Decimal: "NUMBER(%d,%d)", AnyDecimal: integer, Text: "VARCHAR",
			SizedText: "VARCHAR(%d)",
		},
	}
	return d
}

// SpellType implements adapters.Expressions. Snowflake has one type for all integers.
func (d *dialect) SpellType(t schema.Type) string {
	if t.Kind == schema.Integer && t.Text == "" {
		return integer
	}
	return d.Dialect.SpellType(t)
}

// Literal implements adapters.Expressions.
func (d *dialect) Literal(value any, t schema.Type) string {
	if at, timed := value.(time.Time); timed {
		value = standard.TimeText(at, t)
	}
	if text, isText := value.(string); isText && t.Kind != schema.Text {
		return plainCast(syntax.QuoteString(text), d.SpellType(t))
	}
	return d.Dialect.Literal(value, t)
}

// plainCast converts text in SQL's plain form, whatever the account's input formats
// for dates and times are. Those stay as they are, for the models' own conversions.
func plainCast(text, typ string) string {
	switch name, _, _ := strings.Cut(strings.ToUpper(typ), "("); name {
	case "DATE", "TIME", "TIMESTAMP", "TIMESTAMP_NTZ", "TIMESTAMP_LTZ", "TIMESTAMP_TZ":
		text = "TO_" + name + "(" + text + ", 'AUTO')"
	}
	return standard.Cast(text, typ)
}

// Convert implements adapters.Expressions. A plain cast would drop a time's offset
// and keep the hour on its clock.
func (d *dialect) Convert(expr, from, to string) string {
	if kind := d.ParseType(to).Kind; d.ParseType(from).Kind == schema.TimestampTZ &&
		(kind == schema.Timestamp || kind == schema.Date) {
		expr = "CONVERT_TIMEZONE('UTC', " + expr + ")"
	}
	return d.Dialect.Convert(expr, from, to)
}

// TryConvert implements adapters.Expressions. Snowflake's TRY_CAST takes only text.
func (d *dialect) TryConvert(expr, from, to string) string {
	switch source, target := d.ParseType(from), d.ParseType(to); {
	case source.Kind == schema.Text || standard.Incommensurable(source, target):
		return d.Dialect.TryConvert(expr, from, to)
	case target.Length > 0:
		return "TRY_" + standard.Cast(standard.Cast(expr, "VARCHAR"), to)
	case standard.IsNumber(source) && target.Kind == schema.Decimal && !schema.Holds(target, source):
		return fmt.Sprintf("CASE WHEN ABS(ROUND(%s, %d)) <= %s THEN %s END", expr, target.Scale,
			standard.Greatest(target), standard.Cast(expr, to))
	}
	return d.Convert(expr, from, to)
}

// Exact implements adapters.Expressions. Text inside another type has no collation.
func (d *dialect) Exact(expr, typ string) string {
	switch upper := strings.ToUpper(typ); {
	case d.ParseType(typ).Kind == schema.Text:
		return "COLLATE(" + expr + ", 'utf8')"
	case strings.HasPrefix(upper, "GEO"):
		return "ST_ASEWKB(" + expr + ")"
	case strings.HasPrefix(upper, "VECTOR"):
		return standard.Cast(expr, "ARRAY")
	}
	return "(" + expr + ")"
}

// SameKey implements adapters.Expressions with plain equalities. Snowflake evaluates a
// correlated subquery on those, and calls many others an unsupported subquery type.
func (d *dialect) SameKey(a, b, typ string) string {
	var forNull string
	switch t := d.ParseType(typ); {
	case standard.IsTime(t):
		forNull = d.Literal(time.Unix(0, 0), t)
	case t.Kind == schema.Text:
		forNull = "'0'"
	case t.Kind == schema.Boolean:
		forNull = "FALSE"
	case t.Kind == schema.Decimal || t.Kind == schema.Float:
		forNull = "0"
	case strings.HasPrefix(strings.ToUpper(typ), "BINARY"):
		forNull = "TO_BINARY('00', 'HEX')"
	default:
		return d.Same(a, b, typ)
	}
	return fmt.Sprintf("(COALESCE(%[1]s, %[3]s) = COALESCE(%[2]s, %[3]s) AND (%[1]s IS NULL) = (%[2]s IS NULL))", a, b,
		forNull)
}

// Bucket implements adapters.Expressions.
func (d *dialect) Bucket(expr string, t schema.Type, size int64) string {
	if standard.IsTime(t) {
		const plain = "TIMESTAMP_NTZ(9)"
		// DATEDIFF counts the starts of seconds, and so rounds down before 1970 too.
		expr = "DATEDIFF(SECOND, " + plainCast("'1970-01-01'", plain) + ", " + d.Convert(expr, d.SpellType(t), plain) + ")"
	} else if t.Scale > 0 || t.Kind == schema.Float {
		expr = "FLOOR(" + expr + ")"
	}
	return standard.Cast(fmt.Sprintf("%s / %d", standard.FloorTo(standard.Cast(expr, integer), size), size), integer)
}
