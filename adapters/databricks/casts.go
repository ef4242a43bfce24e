package databricks

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// ANSI mode is left as it is found, since it also decides the types of a model's
// columns. Without it CAST wraps, caps or gives NULL, so these use try_cast.

type caster func(expr string, to schema.Type) string

func plainCast(expr string, to schema.Type) string { return standard.Cast(expr, to.Text) }

// tryCast gives NULL for a value that the type cannot take.
func tryCast(expr string, to schema.Type) string {
	if to.Kind == schema.Text {
		return plainCast(expr, to)
	}
	return "try_cast(" + expr + " AS " + to.Text + ")"
}

// strictCast fails for such a value.
func strictCast(expr string, to schema.Type) string {
	if to.Kind == schema.Text || expr == "NULL" {
		return plainCast(expr, to)
	}
	return fmt.Sprintf("CASE WHEN (%[1]s) IS NOT NULL THEN coalesce(%[2]s, raise_error(concat('the value ', "+
		"CAST(%[1]s AS STRING), %[3]s))) END",
		expr, tryCast(expr, to), literal(" cannot be cast to "+to.Text))
}

// uncappedCast is tryCast where floats take part. The float 2^63 becomes the greatest
// BIGINT in every mode, and that BIGINT the same float.
func uncappedCast(expr string, to schema.Type) string {
	if to.Kind == schema.Integer && to.Bits == 64 {
		return fmt.Sprintf("nullif(%s, %d)", tryCast(expr, to), int64(math.MaxInt64))
	}
	return tryCast(expr, to)
}

func (d *dialect) convert(expr, from, to string, cast caster) string {
	return cloud.Nested{
		Syntax: syntax, Cast: cast,
		List: func(list, variable, value string) string {
			return "transform(" + list + ", " + variable + " -> " + value + ")"
		},
		Struct: func(fields []schema.Field, values []string) string {
			for i, field := range fields {
				values[i] = literal(field.Name) + ", " + values[i]
			}
			return "named_struct(" + strings.Join(values, ", ") + ")"
		},
	}.Convert(expr, d.ParseType(from), d.ParseType(to))
}

// Convert implements adapters.Expressions. A view converts rows that no check has seen.
func (d *dialect) Convert(expr, from, to string) string {
	if schema.Holds(d.ParseType(to), d.ParseType(from)) {
		return d.convert(expr, from, to, plainCast)
	}
	return d.convert(expr, from, to, strictCast)
}

// TryConvert implements adapters.Expressions.
func (d *dialect) TryConvert(expr, from, to string) string {
	if standard.Incommensurable(d.ParseType(from), d.ParseType(to)) {
		return standard.Cast("NULL", to)
	}
	return d.convert(expr, from, to, tryCast)
}

var (
	floatType  = regexp.MustCompile(`\b(FLOAT|DOUBLE)\b`)
	quotedName = regexp.MustCompile("`(?:[^`]|``)+`")
)

// fieldsInMaps names the struct fields from a type's first map on.
func fieldsInMaps(typ string) []string {
	_, rest, _ := strings.Cut(typ, "MAP<")
	return quotedName.FindAllString(strings.ToLower(rest), -1)
}

// Altered implements adapters.Expressions.
func (d *dialect) Altered(expr, from, to string) string {
	if strings.Contains(to, "MAP<") && !slices.Equal(fieldsInMaps(from), fieldsInMaps(to)) {
		// The cast of a map pairs fields by position, so the way back would hide a swap.
		return "((" + expr + ") IS NOT NULL)"
	}
	cast := tryCast
	if floatType.MatchString(from + " " + to) {
		cast = uncappedCast
	}
	there := d.convert(expr, from, to, cast)
	altered := "(NOT " + d.Same(d.convert(there, to, from, cast), expr, from) + ")"
	if length := d.ParseType(to).Length; length > 0 {
		// A cast to VARCHAR(n) checks no length.
		return fmt.Sprintf("(%s OR coalesce(length(%s) > %d, FALSE))", altered, there, length)
	}
	return altered
}
