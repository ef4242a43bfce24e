package schema_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/moult/moult/internal/sql/schema"
)

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		stored, query string
		want          schema.Fit
	}{
		{"INT", "INTEGER", schema.Identical},
		{"STRUCT(a INT, b DATE)", "STRUCT(B DATE, a INT)", schema.Identical},
		{"INTEGER", "BIGINT", schema.Wider},
		{`"NULL"`, "VARCHAR", schema.Wider},
		{"DATE[]", `"NULL"[]`, schema.Narrower},
		{"UINTEGER", "BIGINT", schema.Wider},
		{"INTEGER", "DECIMAL(12,2)", schema.Wider},
		{"INTEGER", "DOUBLE", schema.Wider},
		{"FLOAT", "DOUBLE", schema.Wider},
		{"character varying(10)", "text", schema.Wider},
		{"DATE", "TIMESTAMP", schema.Wider},
		{"INT[]", "BIGINT[]", schema.Wider},
		{"STRUCT(a INT)", "STRUCT(b INT, a BIGINT)", schema.Wider},
		{"DECIMAL(18,6)", "DECIMAL(10,2)", schema.Narrower},
		{"INTEGER", "DECIMAL(10,2)", schema.Overlapping},
		{"INTEGER", "UINTEGER", schema.Overlapping},
		{"DECIMAL(38,0)", "DECIMAL(38,2)", schema.Uncovered},
		{"BIGINT", "DOUBLE", schema.Unrelated},
		{"INTEGER", "FLOAT", schema.Unrelated},
		{"INTEGER", "VARCHAR", schema.Unrelated},
		{"TIMESTAMP", "TIMESTAMPTZ", schema.Unrelated},
		{"TIMESTAMP", "TIMESTAMP_NS", schema.Unrelated},
		{"UUID", "JSON", schema.Unrelated},
	} {
		if got, _ := schema.Compare(schema.ParseType(c.stored), schema.ParseType(c.query), 38); got != c.want {
			t.Errorf("%s to %s: fit %d, want %d", c.stored, c.query, got, c.want)
		}
	}
}

func anyType(t *rapid.T) schema.Type {
	name := rapid.SampledFrom([]string{
		"TINYINT", "UTINYINT", "INTEGER", "UINTEGER", "BIGINT", "UBIGINT", "HUGEINT", "FLOAT", "DOUBLE", "DECIMAL",
		"DECIMAL", "DECIMAL",
	}).Draw(t, "name")
	if name == "DECIMAL" {
		precision := rapid.IntRange(1, 38).Draw(t, "precision")
		name = fmt.Sprintf("DECIMAL(%d,%d)", precision, rapid.IntRange(0, precision).Draw(t, "scale"))
	}
	return schema.ParseType(fmt.Sprintf(rapid.SampledFrom([]string{"%s", "%s", "%s[]", "STRUCT(a %s)"}).Draw(t, "shape"), name))
}

func TestTheCommonTypeHoldsBoth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stored, query := rapid.Custom(anyType).Draw(t, "stored"), rapid.Custom(anyType).Draw(t, "query")
		fit, common := schema.Compare(stored, query, 38)
		if fit != schema.Unrelated && !schema.Holds(common, stored) {
			t.Fatalf("%+v does not hold the stored %s", common, stored.Text)
		}
		if fit != schema.Uncovered && !schema.Holds(common, query) {
			t.Fatalf("%+v does not hold the query's %s", common, query.Text)
		}
	})
}
