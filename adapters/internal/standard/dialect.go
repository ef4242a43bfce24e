// Package standard holds what the adapters share: a Dialect in standard SQL, to
// embed and override, and a Pool over database/sql.
package standard

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// Dialect is all of adapters.Dialect but Lock and AccessControl, for which there is no standard.
// Its operations are safe to repeat where DDL is not transactional.
type Dialect struct {
	// Self is the dialect that embeds this one. Methods call each other through
	// it, so that an override holds everywhere.
	Self    adapters.Dialect
	Grammar parse.Dialect
	Can     adapters.Capabilities
	Types   Types
	// Raced recognises the error of a CREATE ... IF NOT EXISTS that met another
	// session's. It may be nil.
	Raced func(error) bool
	// DeleteFrom starts a DELETE of a table's rows t. It is a format, and may be empty.
	DeleteFrom string
	// RenameTakesSchema means that RENAME TO puts a bare name in the session's schema, and not in the table's.
	RenameTakesSchema bool
}

// Capabilities implements adapters.Dialect.
func (d Dialect) Capabilities() adapters.Capabilities { return d.Can }

// Syntax implements adapters.Expressions.
func (d Dialect) Syntax() parse.Dialect { return d.Grammar }

// Name implements adapters.Expressions.
func (d Dialect) Name(r schema.Relation) string {
	return strings.Join(Map(r.Parts(), d.Grammar.Quote), ".")
}

// Literal implements adapters.Expressions.
func (d Dialect) Literal(value any, t schema.Type) string {
	text := "NULL"
	switch v := value.(type) {
	case nil:
	case bool:
		text = strings.ToUpper(strconv.FormatBool(v))
	case int64:
		text = strconv.FormatInt(v, 10)
	case time.Time:
		text = d.Grammar.QuoteString(TimeText(v, t))
	default:
		text = d.Grammar.QuoteString(fmt.Sprint(v))
		if t.Kind == schema.Text {
			// A cast would cut text that is too long, without a word.
			return text
		}
	}
	return Cast(text, d.Self.SpellType(t))
}

// TimeText writes a time in UTC, in the form that a value of type t has.
func TimeText(v time.Time, t schema.Type) string {
	switch t.Kind {
	case schema.Date:
		return v.UTC().Format(time.DateOnly)
	case schema.TimestampTZ:
		return v.UTC().Format("2006-01-02 15:04:05.999999999-07:00")
	}
	return v.UTC().Format("2006-01-02 15:04:05.999999999")
}

// Cast is the expression CAST(expr AS typ).
func Cast(expr, typ string) string { return "CAST(" + expr + " AS " + typ + ")" }

// Convert implements adapters.Expressions.
func (d Dialect) Convert(expr, from, to string) string {
	if from == to {
		return expr
	}
	return Cast(expr, to)
}

// TryConvert implements adapters.Expressions.
func (d Dialect) TryConvert(expr, from, to string) string {
	switch {
	case from == to:
		return expr
	case Incommensurable(d.Self.ParseType(from), d.Self.ParseType(to)):
		return Cast("NULL", to)
	}
	return "TRY_" + Cast(expr, to)
}

// Incommensurable reports whether one type is a time and the other a number or a
// boolean. Most warehouses refuse such a cast before they look at a value.
func Incommensurable(a, b schema.Type) bool {
	counts := func(t schema.Type) bool { return IsNumber(t) || t.Kind == schema.Boolean }
	return IsTime(a) && counts(b) || counts(a) && IsTime(b)
}

// IsNumber reports whether t is an integer, a decimal or a float.
func IsNumber(t schema.Type) bool {
	return t.Kind == schema.Integer || t.Kind == schema.Decimal || t.Kind == schema.Float
}

// Altered implements adapters.Expressions.
func (d Dialect) Altered(expr, from, to string) string {
	back := d.Self.Convert(d.Self.Convert(expr, from, to), to, from)
	return "(NOT " + d.Self.Same(back, expr, from) + ")"
}

// Exact implements adapters.Expressions, for a warehouse without collations.
func (d Dialect) Exact(expr, _ string) string { return "(" + expr + ")" }

// ExactAlready reports whether = tells all values of a type apart: it holds no text, which a
// collation may blur, and nothing that moult does not know.
func ExactAlready(t schema.Type) bool {
	switch t.Kind {
	case schema.Text, schema.Other:
		return false
	case schema.List:
		return t.Element != nil && ExactAlready(*t.Element)
	}
	return !slices.ContainsFunc(t.Fields, func(f schema.Field) bool { return !ExactAlready(f.Type) })
}

// Same implements adapters.Expressions.
func (d Dialect) Same(a, b, typ string) string {
	return "(" + d.Self.Exact(a, typ) + " IS NOT DISTINCT FROM " + d.Self.Exact(b, typ) + ")"
}

// SameKey implements adapters.Expressions.
func (d Dialect) SameKey(a, b, _ string) string {
	return "((" + a + ") IS NOT DISTINCT FROM (" + b + "))"
}

// Equatable implements adapters.Expressions. A NULL inside a value may make = unknown.
func (d Dialect) Equatable(typ string) bool {
	kind := d.Self.ParseType(typ).Kind
	return kind != schema.Other && kind != schema.List && kind != schema.Struct
}

// Bucket implements adapters.Expressions.
func (d Dialect) Bucket(expr string, t schema.Type, size int64) string {
	if IsTime(t) {
		expr = "EXTRACT(EPOCH FROM " + expr + ")"
	}
	if t.Kind != schema.Integer {
		expr = "FLOOR(" + expr + ")"
	}
	integer := d.Self.SpellType(schema.Type{Kind: schema.Integer, Bits: 64})
	return Cast(fmt.Sprintf("%s / %d", FloorTo(Cast(expr, integer), size), size), integer)
}

// IsTime reports whether t is a date or a timestamp.
func IsTime(t schema.Type) bool {
	return t.Kind == schema.Date || t.Kind == schema.Timestamp || t.Kind == schema.TimestampTZ
}

// FloorTo rounds an integer down to a multiple of size, so that dividing it is
// exact. Integer division alone rounds a negative number up.
func FloorTo(expr string, size int64) string {
	return fmt.Sprintf("(%[1]s - MOD(MOD(%[1]s, %[2]d) + %[2]d, %[2]d))", expr, size)
}

// EmptyRow implements adapters.Expressions.
func (d Dialect) EmptyRow(columns []schema.Column) string {
	nulls := Map(columns, func(c schema.Column) string {
		return Cast("NULL", c.Type) + " AS " + d.Grammar.Quote(c.Name)
	})
	return d.Self.Limit("SELECT "+strings.Join(nulls, ", "), 0)
}

// Limit implements adapters.Expressions.
func (d Dialect) Limit(query string, n int) string {
	// The line break ends a comment that the query may close with.
	return query + "\nLIMIT " + strconv.Itoa(n)
}

// List writes names, each quoted and after prefix, with commas between them.
func (d Dialect) List(prefix string, names []string) string {
	return strings.Join(Map(names, func(name string) string { return prefix + d.Grammar.Quote(name) }), ", ")
}

// Definitions writes columns as CREATE TABLE lists them.
func (d Dialect) Definitions(columns []schema.Column) string {
	return strings.Join(Map(columns, func(c schema.Column) string { return d.Grammar.Quote(c.Name) + " " + c.Type }), ", ")
}

// Map applies f to each item.
func Map[T, U any](items []T, f func(T) U) []U {
	mapped := make([]U, len(items))
	for i, item := range items {
		mapped[i] = f(item)
	}
	return mapped
}

// Filter gives the items that keep accepts, and leaves items as it is.
func Filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
