package snowflake

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

const (
	nanoseconds = 9
	// defaultLength is that of a plain VARCHAR. Expressions may claim a greater one.
	defaultLength = 16 << 20
	integer       = "NUMBER(38,0)"
)

var typeNames = func() map[string]schema.Type {
	names := map[string]schema.Type{}
	for t, aliases := range map[*schema.Type]string{
		{
			Kind: schema.Decimal, Precision: 38,
		}: "NUMBER DECIMAL NUMERIC INT INTEGER BIGINT SMALLINT TINYINT BYTEINT",
		{Kind: schema.Float, Bits: 64}:                                 "FLOAT FLOAT4 REAL",
		{Kind: schema.Timestamp, Scale: nanoseconds, AllYears: true}:   "TIMESTAMP_NTZ TIMESTAMP DATETIME",
		{Kind: schema.TimestampTZ, Scale: nanoseconds, AllYears: true}: "TIMESTAMP_TZ TIMESTAMP_LTZ TIMESTAMPTZ",
	} {
		for name := range strings.FieldsSeq(aliases) {
			names[name] = *t
		}
	}
	return names
}()

// columnType is a type as a result's metadata gives it.
type columnType struct {
	Name, Type, ExtTypeName  string
	Precision, Scale, Length int

	// Fields is the parts of a structured type in a result.
	Fields          []columnType
	VectorDimension int
}

// spelled is the type as a column definition has it.
func (t columnType) spelled() string {
	switch name := strings.ToUpper(cmp.Or(t.ExtTypeName, t.Type)); name {
	case "FIXED", "NUMBER":
		return fmt.Sprintf("NUMBER(%d,%d)", t.Precision, t.Scale)
	case "REAL":
		return "FLOAT"
	case "TEXT":
		if t.Length == 0 || t.Length >= defaultLength {
			return "VARCHAR"
		}
		return fmt.Sprintf("VARCHAR(%d)", t.Length)
	case "TIME", "TIMESTAMP_NTZ", "TIMESTAMP_LTZ", "TIMESTAMP_TZ":
		return fmt.Sprintf("%s(%d)", name, t.Scale)
	default:
		return name + t.parts(name)
	}
}

func (t columnType) parts(name string) string {
	if len(t.Fields) == 0 {
		return ""
	}
	parts := standard.Map(t.Fields, func(field columnType) string {
		switch name {
		case "OBJECT":
			return syntax.Quote(field.Name) + " " + field.spelled()
		case "VECTOR":
			if field.spelled() == "FLOAT" {
				return fmt.Sprintf("FLOAT, %d", t.VectorDimension)
			}
			return fmt.Sprintf("INT, %d", t.VectorDimension)
		}
		return field.spelled()
	})
	return "(" + strings.Join(parts, ", ") + ")"
}
