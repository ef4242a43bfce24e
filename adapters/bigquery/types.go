package bigquery

import (
	"fmt"
	"math/big"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/civil"

	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

var (
	int64Type  = schema.Type{Kind: schema.Integer, Bits: 64}
	numeric    = schema.Type{Kind: schema.Decimal, Precision: 38, Scale: 9}
	bigNumeric = schema.Type{Kind: schema.Decimal, Precision: 76, Scale: 38}

	typeNames = map[string]schema.Type{
		"INT64": int64Type, "INT": int64Type, "INTEGER": int64Type, "SMALLINT": int64Type, "TINYINT": int64Type,
		"BYTEINT": int64Type,
		"NUMERIC": numeric, "DECIMAL": numeric, "BIGNUMERIC": bigNumeric, "BIGDECIMAL": bigNumeric,
		"FLOAT64":   {Kind: schema.Float, Bits: 64},
		"TIMESTAMP": {Kind: schema.TimestampTZ, Scale: 6},
	}
	// sqlNames are the types that the API calls by another name than SQL does.
	sqlNames = map[bigquery.FieldType]string{bigquery.IntegerFieldType: "INT64", bigquery.FloatFieldType: "FLOAT64",
		bigquery.BooleanFieldType: "BOOL"}
)

func columnsOf(fields bigquery.Schema) []schema.Column {
	return standard.Map(fields, func(f *bigquery.FieldSchema) schema.Column {
		return schema.Column{Name: f.Name, Type: spelled(f)}
	})
}

func spelled(f *bigquery.FieldSchema) string {
	text := string(f.Type)
	switch {
	case sqlNames[f.Type] != "":
		text = sqlNames[f.Type]
	case f.Type == bigquery.RecordFieldType:
		text = "STRUCT<" + strings.Join(standard.Map(f.Schema, func(part *bigquery.FieldSchema) string {
			return syntax.Quote(part.Name) + " " + spelled(part)
		}), ", ") + ">"
	case f.RangeElementType != nil:
		text += "<" + string(f.RangeElementType.Type) + ">"
	case f.MaxLength > 0:
		text += fmt.Sprintf("(%d)", f.MaxLength)
	case f.Precision > 0:
		text += fmt.Sprintf("(%d,%d)", f.Precision, f.Scale)
	}
	if f.Repeated {
		return "ARRAY<" + text + ">"
	}
	return text
}

func plainRow(row []bigquery.Value, fields bigquery.Schema) []any {
	values := make([]any, len(row))
	for i, value := range row {
		values[i] = plainValue(value, *fields[i])
	}
	return values
}

func plainValue(value bigquery.Value, field bigquery.FieldSchema) any {
	switch v := value.(type) {
	case []bigquery.Value:
		if field.Repeated {
			field.Repeated = false
			return standard.Map(v, func(element bigquery.Value) any { return plainValue(element, field) })
		}
		record := map[string]any{}
		for i, part := range plainRow(v, field.Schema) {
			record[field.Schema[i].Name] = part
		}
		return record
	case *big.Rat:
		digits, _ := v.FloatPrec()
		return cloud.Exact(v.FloatString(digits))
	case civil.Date:
		return v.In(time.UTC)
	case civil.DateTime:
		return v.In(time.UTC)
	}
	return standard.Plain(value)
}
