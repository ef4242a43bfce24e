package pylib

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

func sampleTable() *Table {
	return NewTable(model.Rows{
		Columns: []schema.Column{
			{Name: "a", Type: "INTEGER"}, {Name: "b", Type: "DECIMAL(12,2)"}, {Name: "c", Type: "TEXT"},
		},
		Values: [][]any{
			{int64(1), json.Number("1.50"), "a"},
			{int64(2), json.Number("2.25"), nil},
			{int64(1), json.Number("3.00"), "b"},
		},
	})
}

// The types in capitals are DuckDB's, and the others PostgreSQL's.
func TestCellsHaveTheTypesThatDbtGives(t *testing.T) {
	moment := time.Date(2020, 1, 2, 1, 4, 5, 0, time.UTC)
	for _, c := range []struct {
		typ        string
		value      any
		kind, want string
	}{
		{"BIGINT", int64(1), "Integer", "1"},
		{"HUGEINT", json.Number("170141183460469231731"), "Integer", "170141183460469231731"},
		{"DECIMAL(10,0)", json.Number("3"), "Number", "Decimal('3')"},
		{"numeric", json.Number("0.00000001"), "Number", "Decimal('1E-8')"},
		{"numeric", "NaN", "Number", "Decimal('NaN')"},
		{"DOUBLE", 2.0, "Number", "Decimal('2.0')"},
		{"DOUBLE", 1e20, "Number", "Decimal('1E+20')"},
		{"BOOLEAN", true, "Boolean", "True"},
		{"DATE", moment, "Date", "datetime.date(2020, 1, 2)"},
		{"DATE", nil, "Integer", "None"},
		{"TIMESTAMP", moment, "DateTime", "datetime.datetime(2020, 1, 2, 1, 4, 5)"},
		{"timestamp with time zone", moment, "DateTime",
			"datetime.datetime(2020, 1, 2, 1, 4, 5, tzinfo=datetime.timezone.utc)"},
		{"TIME", "01:02:03.5", "Text", "'01:02:03.500000'"},
		{"time with time zone", "01:02:03+02", "Text", "'01:02:03+02:00'"},
		{"INTERVAL", "1 year 1 month 2 days 00:00:03", "Text", "'392 days, 0:00:03'"},
		{"interval", "1 year 1 mon 2 days 00:00:03", "Text", "'397 days, 0:00:03'"},
		{"JSON", `{"a":1.50}`, "Text", `'{"a":1.50}'`},
		{"json", `{"a":1.50}`, "Text", `'{"a": 1.5}'`},
		{"json", `12`, "Integer", `12`},
		{"DECIMAL(3,2)[]", []any{json.Number("1.50"), nil}, "Text", `'[1.5, null]'`},
		{"DATE[]", []any{moment}, "Text", `'["2020-01-02"]'`},
		{"STRUCT(z INTEGER, a VARCHAR)", map[string]any{"a": "x", "z": int64(1)}, "Text", `'{"z": 1, "a": "x"}'`},
		{"BLOB", []byte("abc"), "Text", `"b'abc'"`},
		{"VARCHAR", "12", "Text", "'12'"},
		{"VARCHAR", "", "Text", "''"},
	} {
		table := NewTable(model.Rows{Columns: []schema.Column{{Name: "a", Type: c.typ}}, Values: [][]any{{c.value}}})
		if got, kind := repr(table.cells[0][0]), jinja.TypeName(table.types[0]); got != c.want || kind != c.kind {
			t.Errorf("%s %v: got %s %s", c.typ, c.value, kind, got)
		}
	}
}

func TestRepeatedNamesAreNumbered(t *testing.T) {
	table := NewTable(model.Rows{Columns: []schema.Column{{Name: "a"}, {Name: "a"}, {Name: "a"}}})
	if got := repr(table.names); got != "['a', 'a_2', 'a_3']" {
		t.Errorf("got %s", got)
	}
}

func TestTablesPrintThroughTheHook(t *testing.T) {
	for call, want := range map[string]string{
		"print_table()": "| a |    b | c |\n| - | ---- | - |\n| 1 | 1.50 | a |\n| 2 | 2.25 |   |\n| 1 | 3.00 | b |\n",
		"print_table(max_rows=1, max_columns=2)": "| a |   b | ... |\n| - | --- | --- |\n| 1 | 1.5 | ... |\n" +
			"| ... | ... | ... |\n",
		"print_csv()":           "a,b,c\n1,1.50,a\n2,2.25,\n1,3.00,b\n",
		"limit(1).print_json()": `[{"a": 1, "b": 1.5, "c": "a"}]`,
	} {
		template, err := jinja.Parse("case", "{% do t."+call+" %}")
		if err != nil {
			t.Fatal(err)
		}
		table, got := sampleTable(), ""
		table.Print = func(text string) { got += text }
		if _, err := new(jinja.Env).Render(t.Context(), template, jinja.Vars{"t": table}); got != want {
			t.Errorf("%s: got %q, %v", call, got, err)
		}
	}
}
