package schema

import (
	"slices"
	"strings"
)

// Fit is how a query's type stands to a stored type.
type Fit uint8

// The ways in which two types can stand.
const (
	// Identical types hold the same values.
	Identical Fit = iota
	// Wider: the query's type holds every stored value exactly.
	Wider
	// Narrower: the stored type holds every value of the query's.
	Narrower
	// Overlapping: neither holds the other, but a third type holds both.
	Overlapping
	// Uncovered: exact numbers that no type holds both of.
	Uncovered
	// Unrelated types need a conversion.
	Unrelated
)

// Compare says how the query's type stands to the stored one, and gives the type
// that the column should then have. maxDigits is the warehouse's largest decimal.
func Compare(stored, query Type, maxDigits int) (fit Fit, common Type) {
	wider, narrower := Holds(query, stored), Holds(stored, query)
	switch {
	case wider && narrower:
		return Identical, stored
	case wider:
		return Wider, query
	case narrower:
		return Narrower, stored
	}
	if both, ok := cover(stored, query, maxDigits); ok {
		return Overlapping, both
	}
	if stored.exact() && query.exact() {
		return Uncovered, stored
	}
	return Unrelated, query
}

// Holds is the one table of what is wider than what: it reports whether every
// value of inner fits exactly in outer.
func Holds(outer, inner Type) bool {
	switch {
	case inner.Kind == Other && inner.Text == `"NULL"`:
		// DuckDB's type for a bare NULL has no values.
		return true
	case outer.Kind == Integer && inner.Kind == Integer:
		return (inner.Unsigned || !outer.Unsigned) && outer.magnitudeBits() >= inner.magnitudeBits()
	case outer.Kind == Integer && inner.Kind == Decimal:
		// An integer type holds every number that has a digit less than its largest.
		return !outer.Unsigned && inner.Precision > 0 && inner.Scale == 0 && inner.Precision < outer.wholeDigits()
	case outer.Kind == Decimal && inner.exact():
		if outer.unlimited() || inner.unlimited() {
			return outer.unlimited()
		}
		return outer.wholeDigits() >= inner.wholeDigits() && outer.Scale >= inner.Scale
	case outer.Kind == Float && inner.Kind == Integer:
		return outer.Bits == 64 && inner.Bits <= 32
	case outer.Kind == Timestamp && inner.Kind == Date:
		return outer.holdsAllYears()
	case outer.Kind == Text && inner.Kind == Other:
		return holdsLabels(outer, inner)
	case outer.Kind != inner.Kind:
		return false
	}
	switch outer.Kind {
	case Float:
		return outer.Bits >= inner.Bits
	case Text:
		return (inner.CodePage || !outer.CodePage) &&
			(outer.Length == 0 || (inner.Length != 0 && outer.Length >= inner.Length))
	case Timestamp, TimestampTZ:
		return outer.Scale == inner.Scale || (outer.Scale > inner.Scale && outer.holdsAllYears())
	case List:
		return Holds(*outer.Element, *inner.Element)
	case Struct:
		return !slices.ContainsFunc(inner.Fields, func(field Field) bool {
			match, found := outer.Field(field.Name)
			return !found || !Holds(match, field.Type)
		})
	case Other:
		return outer.Text == inner.Text || holdsEnums(outer, inner)
	}
	return true
}

// holdsAllYears is false for a timestamp that pays for its digits with a shorter range.
func (t Type) holdsAllYears() bool {
	const microseconds = 6
	return t.Scale <= microseconds || t.AllYears
}

// cover finds a type that holds both a and b. Where enums disagree on their order, b's counts.
func cover(a, b Type, maxDigits int) (Type, bool) {
	switch {
	case Holds(a, b):
		return a, true
	case Holds(b, a):
		return b, true
	case a.exact() && b.exact():
		return coverExact(a, b, maxDigits)
	case a.Kind == Text && b.Kind == Text:
		both := Type{Kind: Text}
		if a.Length != 0 && b.Length != 0 {
			both.Length = max(a.Length, b.Length)
		}
		return both, true
	case a.Kind == List && b.Kind == List:
		element, ok := cover(*a.Element, *b.Element, maxDigits)
		return Type{Kind: List, Element: &element}, ok
	case a.Kind == Struct && b.Kind == Struct:
		return coverStructs(a, b, maxDigits)
	case a.Kind == Other && b.Kind == Other:
		return coverEnums(a, b)
	}
	return Type{}, false
}

func coverExact(a, b Type, maxDigits int) (Type, bool) {
	if a.Kind == Integer && b.Kind == Integer {
		for bits := 16; bits <= 64; bits *= 2 {
			if signed := (Type{Kind: Integer, Bits: bits}); Holds(signed, a) && Holds(signed, b) {
				return signed, true
			}
		}
	}
	scale := max(a.Scale, b.Scale)
	precision := max(a.wholeDigits(), b.wholeDigits()) + scale
	return Type{Kind: Decimal, Precision: precision, Scale: scale}, precision <= maxDigits
}

// coverStructs keeps every field of both, as append_new_columns does with columns.
func coverStructs(a, b Type, maxDigits int) (Type, bool) {
	both := Type{Kind: Struct}
	for _, field := range a.Fields {
		if other, shared := b.Field(field.Name); shared {
			var ok bool
			if field.Type, ok = cover(field.Type, other, maxDigits); !ok {
				return Type{}, false
			}
		}
		both.Fields = append(both.Fields, field)
	}
	for _, field := range b.Fields {
		if _, shared := a.Field(field.Name); !shared {
			both.Fields = append(both.Fields, field)
		}
	}
	return both, true
}

// Field returns the type of a struct's field, whatever the case of its name.
func (t Type) Field(name string) (Type, bool) {
	for _, field := range t.Fields {
		if strings.EqualFold(field.Name, name) {
			return field.Type, true
		}
	}
	return Type{}, false
}

func (t Type) exact() bool { return t.Kind == Integer || t.Kind == Decimal }

func (t Type) unlimited() bool { return t.Kind == Decimal && t.Precision == 0 }

func (t Type) magnitudeBits() int {
	if t.Unsigned {
		return t.Bits
	}
	return t.Bits - 1
}

// wholeDigits is the digits before the point in the type's largest value.
func (t Type) wholeDigits() int {
	if t.Kind == Decimal {
		return t.Precision - t.Scale
	}
	const log10Of2 = 0.30103
	return int(float64(t.magnitudeBits())*log10Of2) + 1
}
