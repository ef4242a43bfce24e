package postgres

import (
	"fmt"
	"math"

	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// PostgreSQL 15 has no cast that gives NULL, so text is matched with these first.
const (
	integerText = `[+-]?[0-9]{1,200}`
	numberText  = `[+-]?([0-9]{1,200}\.?[0-9]{0,200}|\.[0-9]{1,200})(e[+-]?[0-9]{1,3})?`
	booleanText = `t|true|y|yes|on|1|f|false|n|no|off|0`
	uuidText    = `^[0-9a-f]{4}(-?[0-9a-f]{4}){7}$`
	timeText    = `(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])` +
		`([ t]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,9})?)? ?(z|[+-](0[0-9]|1[0-5])(:?[0-5][0-9])?)?)?`
)

// TryConvert implements adapters.Expressions.
func (d *dialect) TryConvert(expr, from, to string) string {
	source, target, asText := d.ParseType(from), d.ParseType(to), standard.Cast(expr, "text")
	matches := func(pattern string) string { return "(" + asText + ` COLLATE "C") ~* ` + text(pattern) }
	spells := func(pattern string) string { return matches("^ *(" + pattern + ") *$") }
	switch {
	case schema.Holds(target, source) || from == to || standard.IsTime(source) && standard.IsTime(target):
	case standard.Incommensurable(source, target):
		return standard.Cast("NULL", to)
	case target.Length > 0:
		return only(fmt.Sprintf("length(%s) <= %d", asText, target.Length), standard.Cast(expr, to))
	case standard.IsNumber(target) && source.Kind == schema.Boolean:
		return d.TryConvert(standard.Cast(expr, "integer"), "integer", to)
	case standard.IsNumber(target) && standard.IsNumber(source):
		return inRange(expr, target)
	case target.Kind == schema.Integer:
		return only(spells(integerText), inRange(asText, target))
	case standard.IsNumber(target):
		return only(spells(numberText), inRange(asText, target))
	case target.Kind == schema.Boolean:
		return only(spells(booleanText), standard.Cast(asText, to))
	case to == "uuid":
		return only(matches(uuidText), standard.Cast(asText, to))
	case standard.IsTime(target):
		// The pattern lets 30 February through.
		month, day := "CAST(left(btrim("+asText+"), 8) || '01' AS date)", "CAST(substr(btrim("+asText+"), 9, 2) AS integer)"
		return only(spells(timeText), only(fmt.Sprintf("EXTRACT(DAY FROM %s + %s - 1) = %[2]s", month, day),
			standard.Cast(asText, to)))
	}
	return d.Convert(expr, from, to)
}

// only is a CASE, as AND would not keep the server from casting first.
func only(condition, value string) string {
	return "CASE WHEN " + condition + " THEN " + value + " END"
}

// inRange casts a number, or its text, unless it would overflow.
func inRange(expr string, to schema.Type) string {
	number, converted := standard.Cast(expr, "numeric"), standard.Cast(expr, to.Text)
	switch {
	case to.Kind == schema.Integer:
		greatest := int64(math.MaxInt64) >> (64 - to.Bits)
		return only(fmt.Sprintf("round(%s) BETWEEN %d AND %d", number, -greatest-1, greatest), converted)
	case to.Kind == schema.Float && to.Bits == 32:
		return only(fmt.Sprintf("%[1]s = 0 OR abs(%[1]s) BETWEEN 1.5e-45 AND 3.4028234e38", number), converted)
	case to.Kind == schema.Float:
		return only(fmt.Sprintf("%[1]s = 0 OR abs(%[1]s) BETWEEN 5e-324 AND 1.7976931348623157e308", number), converted)
	case to.Precision > 0:
		return only(fmt.Sprintf("abs(round(%s, %d)) < 1e%d", number, to.Scale, to.Precision-to.Scale), converted)
	}
	return converted
}
