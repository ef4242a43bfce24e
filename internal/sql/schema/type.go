package schema

// Kind is a family of types whose members differ only in size or parts.
type Kind uint8

// The kinds. Two types of kind Other are alike only if their Text is, but for the labels of enums.
const (
	Other Kind = iota
	Boolean
	Integer
	Decimal
	Float
	Text
	Date
	Timestamp
	TimestampTZ
	List
	Struct
)

// Type is a warehouse's type in terms that shared code can compare.
type Type struct {
	Kind Kind `json:"kind"`
	// Text is the warehouse's spelling. It is empty for a type that moult worked
	// out itself, which an adapter then spells from the other fields.
	Text string `json:"text,omitempty"`

	// Bits is the size of an Integer (8 to 128) or a Float (32 or 64).
	Bits     int  `json:"bits,omitempty"`
	Unsigned bool `json:"unsigned,omitempty"`
	// Precision is a Decimal's number of digits, 0 if it has no limit.
	Precision int `json:"precision,omitempty"`
	// Scale is the digits after the point, of a Decimal or of a timestamp's seconds.
	Scale int `json:"scale,omitempty"`
	// AllYears marks a timestamp that has the years 1 to 9999 however fine it is.
	AllYears bool `json:"all_years,omitempty"`
	// Length is the most characters that Text holds, 0 if it has no limit.
	Length int `json:"length,omitempty"`
	// CodePage marks Text that turns the letters which its code page lacks into others.
	CodePage bool `json:"code_page,omitempty"`

	Element *Type   `json:"element,omitempty"`
	Fields  []Field `json:"fields,omitempty"`
}

// Field is a named part of a Struct.
type Field struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
}

// HasFewYears reports whether t is a timestamp that lacks the early and late years.
func (t Type) HasFewYears() bool {
	return (t.Kind == Timestamp || t.Kind == TimestampTZ) && !t.holdsAllYears()
}
