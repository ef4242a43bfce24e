package bigquery

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

const syntax = parse.BigQuery

type dialect struct{ standard.Dialect }

func newDialect() *dialect {
	d := &dialect{}
	d.Dialect = standard.Dialect{
		Self: d, Grammar: syntax, Raced: raced,
		Can: adapters.Capabilities{Transactions: true, ViewsKeepColumns: true, MaxNameBytes: 300,
			MaxDecimalDigits: bigNumeric.Precision},
		Types: standard.Types{
			Names:        typeNames,
			Integers:     standard.Parsed(typeNames, "INT64"),
			Floats:       standard.Parsed(typeNames, "FLOAT64"),
			Timestamps:   standard.Parsed(typeNames, "DATETIME"),
			TimestampTZs: standard.Parsed(typeNames, "TIMESTAMP"),
			Boolean:      "BOOL", Date: "DATE", Text: "STRING",
			List: "ARRAY<%s>", Struct: "STRUCT<%s>", Field: "%s %s",
		},
	}
	return d
}

// SpellType implements adapters.Expressions. It gives no type a size, as no query's column has one.
func (d *dialect) SpellType(t schema.Type) string {
	switch {
	case t.Kind != schema.Decimal || t.Text != "":
		return d.Dialect.SpellType(t)
	case schema.Holds(numeric, t):
		return "NUMERIC"
	}
	return "BIGNUMERIC"
}

var typeSize = regexp.MustCompile(`\s*\([\d\s,]+\)`)

// cast leaves out the size that a column's type may have, and a CAST may not.
func cast(expr, typ string) string { return standard.Cast(expr, typeSize.ReplaceAllString(typ, "")) }

// Literal implements adapters.Expressions.
func (d *dialect) Literal(value any, t schema.Type) string {
	t.Text = typeSize.ReplaceAllString(t.Text, "")
	return d.Dialect.Literal(value, t)
}

// EmptyRow implements adapters.Expressions.
func (d *dialect) EmptyRow(columns []schema.Column) string {
	return d.Dialect.EmptyRow(standard.Map(columns, func(c schema.Column) schema.Column {
		return schema.Column{Name: c.Name, Type: typeSize.ReplaceAllString(c.Type, "")}
	}))
}

// Convert implements adapters.Expressions. It rounds as storing would, for Altered to see.
func (d *dialect) Convert(expr, from, to string) string { return d.convert(expr, from, to, cast) }

// TryConvert implements adapters.Expressions.
func (d *dialect) TryConvert(expr, from, to string) string {
	if standard.Incommensurable(d.ParseType(from), d.ParseType(to)) {
		return cast("NULL", to)
	}
	return d.convert(expr, from, to, func(expr, typ string) string { return "SAFE_" + cast(expr, typ) })
}

func (d *dialect) convert(expr, from, to string, cast func(expr, typ string) string) string {
	return cloud.Nested{
		Syntax: syntax,
		Cast: func(expr string, to schema.Type) string {
			if to.Kind == schema.Decimal && typeSize.MatchString(to.Text) {
				return cast(fmt.Sprintf("ROUND(%s, %d)", cast(expr, "BIGNUMERIC"), to.Scale), to.Text)
			}
			return cast(expr, to.Text)
		},
		List: func(list, variable, value string) string {
			return fmt.Sprintf("ARRAY(SELECT %s FROM UNNEST(%s) AS %s WITH OFFSET AS %[3]s_at ORDER BY %[3]s_at)",
				value, list, variable)
		},
		Struct: func(fields []schema.Field, values []string) string {
			for i, field := range fields {
				values[i] += " AS " + syntax.Quote(field.Name)
			}
			return "STRUCT(" + strings.Join(values, ", ") + ")"
		},
	}.Convert(expr, d.ParseType(from), d.ParseType(to))
}

// Exact implements adapters.Expressions. No window is partitioned by a float, a struct or an array.
func (d *dialect) Exact(expr, typ string) string {
	switch kind := d.ParseType(typ).Kind; {
	case kind == schema.Text:
		return cast(expr, "BYTES")
	case strings.EqualFold(typ, "GEOGRAPHY"):
		return "ST_ASBINARY(" + expr + ")"
	case kind == schema.Float || !d.Equatable(typ):
		// JSON's own null has the text of a NULL.
		return "IF((" + expr + ") IS NULL, NULL, TO_JSON_STRING(" + expr + "))"
	}
	return "(" + expr + ")"
}

// Same implements adapters.Expressions.
func (d *dialect) Same(a, b, typ string) string {
	if d.ParseType(typ).Kind == schema.Float {
		return d.Dialect.SameKey(a, b, typ)
	}
	return d.Dialect.Same(a, b, typ)
}

// SameKey implements adapters.Expressions. BigQuery joins only on a plain =.
func (d *dialect) SameKey(a, b, typ string) string {
	if d.ParseType(typ).Kind == schema.Text {
		// As JSON the value would lose its collation, which KeyMatch's = follows.
		return fmt.Sprintf("(COALESCE(%[1]s, '') = COALESCE(%[2]s, '') AND (%[1]s IS NULL) = (%[2]s IS NULL))", a, b)
	}
	return "(TO_JSON_STRING(" + a + ") = TO_JSON_STRING(" + b + "))"
}

// Bucket implements adapters.Expressions. BigQuery's / would go through a float.
func (d *dialect) Bucket(expr string, t schema.Type, size int64) string {
	switch {
	case standard.IsTime(t):
		expr = "UNIX_SECONDS(" + cast(expr, "TIMESTAMP") + ")"
	case t.Kind != schema.Integer:
		expr = cast("FLOOR("+expr+")", "INT64")
	}
	return fmt.Sprintf("DIV(%s, %d)", standard.FloorTo(expr, size), size)
}

// Merge implements adapters.Operations with one statement, which reads the table once.
func (d *dialect) Merge(ctx context.Context, c adapters.Conn, m adapters.Merge) error {
	if m.Match == "" {
		// Only for the constant does BigQuery leave the join out.
		m.Match, m.Update, m.DeleteMatched = "FALSE", nil, false
	}
	if statement := d.MergeStatement(m); statement != "" {
		return standard.Run(ctx, c, statement)
	}
	return nil
}
