package schema

import (
	"strconv"
	"strings"
)

var plainTypes = map[string]Type{
	"BOOLEAN": {Kind: Boolean}, "BOOL": {Kind: Boolean},

	"TINYINT": {Kind: Integer, Bits: 8}, "INT1": {Kind: Integer, Bits: 8},
	"SMALLINT": {Kind: Integer, Bits: 16}, "INT2": {Kind: Integer, Bits: 16},
	"INTEGER": {Kind: Integer, Bits: 32}, "INT": {Kind: Integer, Bits: 32}, "INT4": {Kind: Integer, Bits: 32},
	"BIGINT": {Kind: Integer, Bits: 64}, "INT8": {Kind: Integer, Bits: 64},
	"HUGEINT":   {Kind: Integer, Bits: 128},
	"UTINYINT":  {Kind: Integer, Bits: 8, Unsigned: true},
	"USMALLINT": {Kind: Integer, Bits: 16, Unsigned: true},
	"UINTEGER":  {Kind: Integer, Bits: 32, Unsigned: true},
	"UBIGINT":   {Kind: Integer, Bits: 64, Unsigned: true},
	"UHUGEINT":  {Kind: Integer, Bits: 128, Unsigned: true},

	"DECIMAL": {Kind: Decimal}, "NUMERIC": {Kind: Decimal},

	"FLOAT": {Kind: Float, Bits: 32}, "REAL": {Kind: Float, Bits: 32}, "FLOAT4": {Kind: Float, Bits: 32},
	"DOUBLE": {Kind: Float, Bits: 64}, "DOUBLE PRECISION": {Kind: Float, Bits: 64}, "FLOAT8": {Kind: Float, Bits: 64},

	"VARCHAR": {Kind: Text}, "CHARACTER VARYING": {Kind: Text}, "TEXT": {Kind: Text}, "STRING": {Kind: Text},

	"DATE":        {Kind: Date},
	"TIMESTAMP_S": {Kind: Timestamp}, "TIMESTAMP_MS": {Kind: Timestamp, Scale: 3},
	"TIMESTAMP_NS": {Kind: Timestamp, Scale: 9},
	"TIMESTAMP":    {Kind: Timestamp, Scale: 6}, "DATETIME": {Kind: Timestamp, Scale: 6},
	"TIMESTAMP WITHOUT TIME ZONE": {Kind: Timestamp, Scale: 6},
	"TIMESTAMPTZ":                 {Kind: TimestampTZ, Scale: 6},
	"TIMESTAMP WITH TIME ZONE":    {Kind: TimestampTZ, Scale: 6},
}

// ParseType reads a type as DuckDB or PostgreSQL spell it. What it does not know
// is of kind Other.
func ParseType(text string) Type { return ParseTypeWith(text, nil) }

// ParseTypeWith is ParseType for a warehouse that has names of its own, or gives
// a name another meaning. The names are upper case and have no arguments. Lists
// and structs may also be written ARRAY<t> and STRUCT<name t> or STRUCT<name: t>.
func ParseTypeWith(text string, names map[string]Type) Type {
	text = strings.TrimSpace(text)
	t := parseParts(text, names)
	t.Text = text
	return t
}

func parseParts(text string, names map[string]Type) Type {
	upper := strings.ToUpper(text)
	switch {
	case strings.HasSuffix(text, "[]"):
		return listOf(text[:len(text)-2], names)
	case strings.HasPrefix(upper, "ARRAY<") && strings.HasSuffix(text, ">"):
		return listOf(text[len("ARRAY<"):len(text)-1], names)
	case strings.HasPrefix(upper, "STRUCT(") && strings.HasSuffix(text, ")"),
		strings.HasPrefix(upper, "STRUCT<") && strings.HasSuffix(text, ">"):
		return structOf(text[len("STRUCT("):len(text)-1], names)
	}

	name, arguments, ok := splitArguments(upper)
	t, known := names[name]
	if !known {
		t = plainTypes[name]
	}
	if !ok {
		return Type{}
	}
	if len(arguments) == 0 {
		return t
	}
	switch t.Kind {
	case Decimal:
		t.Precision, t.Scale = arguments[0], 0
		if len(arguments) > 1 {
			t.Scale = arguments[1]
		}
	case Text:
		t.Length = arguments[0]
	case Timestamp, TimestampTZ:
		t.Scale = arguments[0]
	default:
		return Type{}
	}
	return t
}

// splitArguments takes the numbers out of a name such as TIMESTAMP(3) WITH TIME ZONE.
func splitArguments(text string) (name string, arguments []int, ok bool) {
	before, rest, found := strings.Cut(text, "(")
	inside, after, _ := strings.Cut(rest, ")")
	name = strings.Join(strings.Fields(before+" "+after), " ")
	if !found || inside == "MAX" {
		return name, nil, true
	}
	for argument := range strings.SplitSeq(inside, ",") {
		n, err := strconv.Atoi(strings.TrimSpace(argument))
		if err != nil {
			return name, nil, false
		}
		arguments = append(arguments, n)
	}
	return name, arguments, true
}

func listOf(element string, names map[string]Type) Type {
	parsed := ParseTypeWith(element, names)
	return Type{Kind: List, Element: &parsed}
}

func structOf(fields string, names map[string]Type) Type {
	t := Type{Kind: Struct}
	for _, field := range splitFields(fields) {
		name, rest := cutFieldName(strings.TrimSpace(field))
		rest = strings.TrimLeft(rest, ": ")
		if name == "" || rest == "" {
			return Type{}
		}
		t.Fields = append(t.Fields, Field{Name: name, Type: ParseTypeWith(rest, names)})
	}
	return t
}

// splitFields cuts at the commas that are outside quotes and brackets.
func splitFields(text string) []string {
	var fields []string
	var quote rune
	depth, start := 0, 0
	for i, char := range text {
		switch {
		case quote != 0:
			if char == quote {
				quote = 0
			}
		case strings.ContainsRune("\"'`", char):
			quote = char
		case char == '(' || char == '<':
			depth++
		case char == ')' || char == '>':
			depth--
		case char == ',' && depth == 0:
			fields = append(fields, text[start:i])
			start = i + 1
		}
	}
	return append(fields, text[start:])
}

func cutFieldName(field string) (name, rest string) {
	if field == "" || (field[0] != '"' && field[0] != '`') {
		end := strings.IndexAny(field, ": ")
		if end < 0 {
			return "", ""
		}
		return field[:end], field[end:]
	}
	quote := field[:1]
	for i := 1; i < len(field); i++ {
		if field[i] != quote[0] {
			continue
		}
		if !strings.HasPrefix(field[i+1:], quote) {
			return strings.ReplaceAll(field[1:i], quote+quote, quote), field[i+1:]
		}
		i++
	}
	return "", ""
}
