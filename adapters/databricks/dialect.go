package databricks

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

const syntax = parse.Databricks

var typeNames = map[string]schema.Type{
	"TIMESTAMP":     {Kind: schema.TimestampTZ, Scale: 6},
	"TIMESTAMP_LTZ": {Kind: schema.TimestampTZ, Scale: 6},
	"TIMESTAMP_NTZ": {Kind: schema.Timestamp, Scale: 6},
	"DECIMAL":       {Kind: schema.Decimal, Precision: 10},
	"NUMERIC":       {Kind: schema.Decimal, Precision: 10},
	"LONG":          {Kind: schema.Integer, Bits: 64},
}

type dialect struct{ standard.Dialect }

func newDialect() *dialect {
	d := &dialect{}
	d.Dialect = standard.Dialect{
		Self: d, Grammar: syntax, Raced: raced, RenameTakesSchema: true,
		Can: adapters.Capabilities{ViewsKeepColumns: true, MaxNameBytes: 255, MaxDecimalDigits: 38},
		Types: standard.Types{
			Names:        typeNames,
			Integers:     standard.Parsed(typeNames, "TINYINT", "SMALLINT", "INT", "BIGINT"),
			Floats:       standard.Parsed(typeNames, "FLOAT", "DOUBLE"),
			Timestamps:   standard.Parsed(typeNames, "TIMESTAMP_NTZ"),
			TimestampTZs: standard.Parsed(typeNames, "TIMESTAMP"),
			Boolean:      "BOOLEAN", Date: "DATE", Decimal: "DECIMAL(%d,%d)", AnyDecimal: "DECIMAL(38,0)", Text: "STRING",
			List: "ARRAY<%s>", Struct: "STRUCT<%s>", Field: "%s: %s",
		},
	}
	return d
}

// typePart is a struct field's name, or a word of a type, as Spark prints them.
var typePart = regexp.MustCompile("(`(?:[^`]|``)+`|[^<>,:()`]+):|[a-z_0-9]+")

// spelled turns a type as Spark prints it, where no field's name is quoted, into SpellType's form.
func spelled(printed string) string {
	return typePart.ReplaceAllStringFunc(printed, func(part string) string {
		name, isField := strings.CutSuffix(part, ":")
		switch {
		case isField && strings.HasPrefix(name, "`"):
			return name + ": "
		case isField:
			return syntax.Quote(name) + ": "
		case part == "void":
			return "STRING"
		}
		return strings.ToUpper(part)
	})
}

// literal is a string. Spark would put a setting's value in the place of ${name}.
func literal(text string) string { return strings.ReplaceAll(syntax.QuoteString(text), "${", `$\{`) }

// Literal implements adapters.Expressions.
func (d *dialect) Literal(value any, t schema.Type) string {
	if text, ok := value.(string); ok && t.Kind == schema.Text {
		return literal(text)
	}
	return d.Dialect.Literal(value, t)
}

var (
	noEquality = regexp.MustCompile(`(?i)\bMAP<|\bVARIANT\b|^GEO(METRY|GRAPHY)\b`)
	textType   = regexp.MustCompile(`(?i)\b(STRING|VARCHAR|CHAR)\b`)
)

// Exact implements adapters.Expressions.
func (d *dialect) Exact(expr, typ string) string {
	const microseconds = `map('timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS', 'timestampNTZFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS')`
	switch text := textType.FindStringIndex(typ); {
	case text != nil && text[0] == 0:
		return standard.Cast(expr, "BINARY")
	case strings.HasPrefix(strings.ToUpper(typ), "GEO"):
		return "st_asewkb(" + expr + ")"
	case text != nil || noEquality.MatchString(typ):
		return standard.Cast("to_json("+expr+", "+microseconds+")", "BINARY")
	}
	return "(" + expr + ")"
}

// Same implements adapters.Expressions.
func (d *dialect) Same(a, b, typ string) string {
	return "(" + d.Exact(a, typ) + " <=> " + d.Exact(b, typ) + ")"
}

// SameKey implements adapters.Expressions.
func (d *dialect) SameKey(a, b, typ string) string {
	if noEquality.MatchString(typ) {
		return d.Same(a, b, typ)
	}
	return "((" + a + ") <=> (" + b + "))"
}

// Bucket implements adapters.Expressions. Spark's / would go through a double, and
// rounding down before dividing could overflow.
func (d *dialect) Bucket(expr string, t schema.Type, size int64) string {
	switch {
	case standard.IsTime(t):
		expr = "unix_seconds(" + standard.Cast(expr, "TIMESTAMP") + ")"
	case t.Kind != schema.Integer:
		expr = strictCast("floor("+expr+")", d.ParseType("BIGINT"))
	}
	return fmt.Sprintf("(%[1]s div %[2]d - CASE WHEN %[1]s %% %[2]d < 0 THEN 1 ELSE 0 END)",
		standard.Cast(expr, "BIGINT"), size)
}
