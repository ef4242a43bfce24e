package standard

import (
	"fmt"
	"strings"

	"github.com/moult/moult/internal/sql/schema"
)

// Types is how a warehouse spells its types. The fields that hold a % are formats.
type Types struct {
	// Names is passed to schema.ParseTypeWith.
	Names map[string]schema.Type
	// Integers, Floats and the timestamps are in order of size. Text is set in each.
	Integers, Floats, Timestamps, TimestampTZs []schema.Type

	Boolean, Date string
	// Decimal takes a precision and a scale. AnyDecimal stands for no limit.
	Decimal, AnyDecimal string
	// SizedText takes a length, and is empty where lengths mean nothing.
	Text, SizedText string
	// List takes a type, Struct the list of fields, and Field a name and a type.
	List, Struct, Field string
}

// Parsed reads types as schema.ParseTypeWith does, to fill the lists in Types.
func Parsed(names map[string]schema.Type, texts ...string) []schema.Type {
	return Map(texts, func(text string) schema.Type { return schema.ParseTypeWith(text, names) })
}

// ParseType implements adapters.Expressions.
func (d Dialect) ParseType(text string) schema.Type { return schema.ParseTypeWith(text, d.Types.Names) }

// SpellType implements adapters.Expressions.
func (d Dialect) SpellType(t schema.Type) string {
	if t.Text != "" {
		return t.Text
	}
	types := d.Types
	switch t.Kind {
	case schema.Boolean:
		return types.Boolean
	case schema.Integer:
		return d.spellInteger(t)
	case schema.Decimal:
		if t.Precision == 0 || d.Can.MaxDecimalDigits > 0 && t.Precision > d.Can.MaxDecimalDigits {
			return types.AnyDecimal
		}
		return fmt.Sprintf(types.Decimal, t.Precision, t.Scale)
	case schema.Float:
		return smallest(types.Floats, func(f schema.Type) bool { return f.Bits >= t.Bits })
	case schema.Date:
		return types.Date
	case schema.Timestamp:
		return smallest(types.Timestamps, func(s schema.Type) bool { return s.Scale >= t.Scale })
	case schema.TimestampTZ:
		return smallest(types.TimestampTZs, func(s schema.Type) bool { return s.Scale >= t.Scale })
	case schema.List:
		if types.List != "" {
			return fmt.Sprintf(types.List, d.Self.SpellType(*t.Element))
		}
	case schema.Struct:
		if types.Struct != "" {
			return fmt.Sprintf(types.Struct, strings.Join(Map(t.Fields, d.spellField), ", "))
		}
	case schema.Text:
		if t.Length > 0 && types.SizedText != "" {
			return fmt.Sprintf(types.SizedText, t.Length)
		}
	}
	return types.Text
}

func (d Dialect) spellField(f schema.Field) string {
	return fmt.Sprintf(d.Types.Field, d.Grammar.Quote(f.Name), d.Self.SpellType(f.Type))
}

func (d Dialect) spellInteger(t schema.Type) string {
	for _, candidate := range d.Types.Integers {
		if candidate.Unsigned == t.Unsigned && candidate.Bits >= t.Bits || !candidate.Unsigned && candidate.Bits > t.Bits {
			return candidate.Text
		}
	}
	// A bit is a little over 0.301 decimal digits.
	return d.Self.SpellType(schema.Type{Kind: schema.Decimal, Precision: t.Bits*301/1000 + 1})
}

// smallest gives the first type that fits, or else the largest there is.
func smallest(types []schema.Type, fits func(schema.Type) bool) string {
	for _, t := range types {
		if fits(t) {
			return t.Text
		}
	}
	return types[len(types)-1].Text
}

// Greatest spells the greatest value of a decimal that has a precision.
func Greatest(t schema.Type) string {
	return strings.TrimSuffix(strings.Repeat("9", t.Precision-t.Scale)+"."+strings.Repeat("9", t.Scale), ".")
}
