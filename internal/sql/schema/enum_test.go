package schema_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/moult/moult/internal/sql/schema"
)

func TestCompareEnums(t *testing.T) {
	for _, c := range []struct {
		stored, query string
		want          schema.Fit
		common        string
	}{
		{"ENUM('a', 'b')", "enum ('a','b')", schema.Identical, ""},
		{"ENUM('a', 'b')", "ENUM('a', 'b', 'c')", schema.Wider, ""},
		{"ENUM('a', 'c')", "ENUM('', 'a', 'b', 'c')", schema.Wider, ""},
		{"ENUM('a', 'b')", "ENUM('b')", schema.Narrower, ""},
		{"ENUM('a', 'b')", "ENUM('b', 'a')", schema.Overlapping, "ENUM('b', 'a')"},
		{"ENUM('a', 'b', 'c')", "ENUM('a', 'c', 'd')", schema.Overlapping, "ENUM('a', 'b', 'c', 'd')"},
		{"ENUM('a')", "ENUM('A')", schema.Overlapping, "ENUM('a', 'A')"},
		{`ENUM('it''s', '"), (')`, "ENUM('it')", schema.Overlapping, `ENUM('it''s', '"), (', 'it')`},
		{"ENUM('a')[]", "ENUM('a', 'b')[]", schema.Wider, ""},
		{"ENUM('a')[2]", "ENUM('a', 'b')[2]", schema.Wider, ""},
		{"ENUM('a')[2]", "ENUM('a', 'b')[3]", schema.Unrelated, ""},
		{"STRUCT(s ENUM('a', '>'), n INTEGER)", "STRUCT(s ENUM('a', '>', 'b'), n BIGINT)", schema.Wider, ""},
		{"MAP(ENUM('a'), ENUM('x'))", "MAP(ENUM('a', 'b'), ENUM('y'))", schema.Overlapping, "MAP(ENUM('a', 'b'), ENUM('x', 'y'))"},
		{`UNION("ENUM('a')" INTEGER)`, `UNION("ENUM('a', 'b')" INTEGER)`, schema.Unrelated, ""},
		{"ENUM('abc')", "VARCHAR", schema.Wider, ""},
		{"ENUM('abc')", "VARCHAR(2)", schema.Unrelated, ""},
		{"VARCHAR", "ENUM('a')", schema.Narrower, ""},
		{"VARCHAR", "ENUM('a')[2]", schema.Unrelated, ""},
		{"ENUM('1')", "INTEGER", schema.Unrelated, ""},
		{"mood", "VARCHAR", schema.Unrelated, ""},
	} {
		fit, common := schema.Compare(schema.ParseType(c.stored), schema.ParseType(c.query), 38)
		if fit != c.want || c.common != "" && common.Text != c.common {
			t.Errorf("%s to %s: fit %d and %s, want %d and %s", c.stored, c.query, fit, common.Text, c.want, c.common)
		}
	}
}

func TestAnEnumLosesNoLabelAndChangesOnce(t *testing.T) {
	labels := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"'a'", "'b'", "'c'", `'x''y'`, "', '"}), 1, 5, rapid.ID)
	enum := func(labels ...string) schema.Type {
		return schema.ParseType("ENUM(" + strings.Join(labels, ", ") + ")")
	}
	rapid.Check(t, func(t *rapid.T) {
		stored, query := labels.Draw(t, "stored"), enum(labels.Draw(t, "query")...)
		_, common := schema.Compare(enum(stored...), query, 38)
		for _, label := range stored {
			if !schema.Holds(common, enum(label)) {
				t.Fatalf("%s lacks %s", common.Text, label)
			}
		}
		if fit, _ := schema.Compare(common, query, 38); fit != schema.Identical && fit != schema.Narrower {
			t.Fatalf("%s changes again for %s", common.Text, query.Text)
		}
	})
}
