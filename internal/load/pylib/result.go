package pylib

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// NewTable returns a result as run_query gives it. Integers are ints, and other numbers Decimals. Booleans, dates and
// timestamps keep their types, and all else is text. A repeated column name gets a suffix, from _2 on.
func NewTable(rows model.Rows) *Table {
	return NewTableWith(rows, func(text string) schema.Type { return schema.ParseTypeWith(text, otherTypeNames) })
}

// otherTypeNames mean the same in each warehouse that has them.
var otherTypeNames = map[string]schema.Type{
	"TIMESTAMP_TZ": {Kind: schema.TimestampTZ}, "TIMESTAMP_LTZ": {Kind: schema.TimestampTZ},
	"DATETIMEOFFSET": {Kind: schema.TimestampTZ}, "NUMBER": {Kind: schema.Decimal},
	"BIGNUMERIC": {Kind: schema.Decimal},
}

// NewTableWith is NewTable for a warehouse that names its types in its own way, as where TIMESTAMP has a zone.
func NewTableWith(rows model.Rows, parseType func(string) schema.Type) *Table {
	names, seen := make([]jinja.Value, len(rows.Columns)), map[string]int{}
	types := make([]jinja.Value, len(rows.Columns))
	cells := make([][]jinja.Value, len(rows.Values))
	for i := range cells {
		cells[i] = make([]jinja.Value, len(rows.Columns))
	}
	for j, column := range rows.Columns {
		name, t := column.Name, parseType(column.Type)
		if seen[name]++; seen[name] > 1 {
			name = fmt.Sprintf("%s_%d", name, seen[name])
		}
		for i, row := range rows.Values {
			cells[i][j] = jinja.ValueOf(cell(row[j], t))
		}
		names[j], types[j] = jinja.ValueOf(name), settleColumn(cells, j)
	}
	return newTable(names, types, cells, nil)
}

var columnTypes = map[string]columnType{
	"int": "Integer", "Decimal": "Number", "bool": "Boolean", "date": "Date", "datetime": "DateTime", "str": "Text",
}

// settleColumn gives a column the one type that holds all its values. With no values that is Integer.
func settleColumn(cells [][]jinja.Value, j int) columnType {
	found := map[columnType]bool{}
	for _, row := range cells {
		if row[j] != nil {
			found[columnTypes[jinja.TypeName(row[j])]] = true
		}
	}
	switch kinds := slices.Collect(maps.Keys(found)); len(kinds) {
	case 0:
		return "Integer"
	case 1:
		return kinds[0]
	}
	numeric := len(found) == 2 && found["Integer"] && found["Number"]
	for _, row := range cells {
		if n := integer(row[j]); numeric && n != nil {
			row[j] = decimal{coefficient: n}
		} else if !numeric && row[j] != nil {
			row[j] = jinja.ValueOf(text(row[j]))
		}
	}
	if numeric {
		return "Number"
	}
	return "Text"
}

func cell(v any, t schema.Type) jinja.Value {
	switch v := native(v, t).(type) {
	case float64:
		d, _ := Decimal(repr(v)) // any float prints as one
		return d
	case *jinja.List, *jinja.Dict:
		out, err := ToJSON(v)
		if err != nil {
			return text(v)
		}
		return string(out)
	case timeDelta, timeOfDay:
		return text(v)
	default:
		return v
	}
}

// native returns the value that a Python driver gives.
func native(v any, t schema.Type) jinja.Value {
	switch v := v.(type) {
	case json.Number:
		// Snowflake's driver gives ints for NUMBER(38,0), where others give Decimals.
		whole := t.Kind != schema.Decimal || t.Scale == 0 && strings.HasPrefix(strings.ToUpper(t.Text), "NUMBER")
		if n, ok := new(big.Int).SetString(string(v), 10); ok && whole {
			return jinja.ValueOf(n)
		}
		return fromText(string(v), schema.Type{Kind: schema.Decimal})
	case string:
		return fromText(v, t)
	case []byte:
		return bytesRepr(v)
	case time.Time:
		if t.Kind == schema.Date {
			return dateOf(v)
		}
		_, offset := v.Zone()
		return DateTime(v.In(time.FixedZone("", offset)), t.Kind == schema.TimestampTZ)
	case []any:
		if t.Element != nil {
			t = *t.Element
		}
		list := jinja.NewList()
		for _, item := range v {
			list.Append(native(item, t))
		}
		return list
	case map[string]any:
		dict := &jinja.Dict{}
		for _, field := range t.Fields {
			dict.Set(field.Name, native(v[field.Name], field.Type))
		}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if _, ok := dict.Get(key); !ok {
				dict.Set(key, native(v[key], schema.Type{}))
			}
		}
		return dict
	}
	return v
}

// fromText reads the values that an adapter gives as text and a Python driver does not.
func fromText(s string, t schema.Type) jinja.Value {
	switch name := strings.ToLower(t.Text); {
	case t.Kind == schema.Decimal:
		if d, ok := Decimal(s); ok {
			return d
		}
	case t.Text == "json" || t.Text == "jsonb": // PostgreSQL's spelling: DuckDB's JSON stays text
		if v, err := FromJSON(s); err == nil {
			return v
		}
	case strings.HasPrefix(name, "interval"):
		if d, ok := parseInterval(s, t.Text == "INTERVAL"); ok {
			return d
		}
	case strings.HasPrefix(name, "time"):
		if clock, err := parseISOTime(s); err == nil {
			return clock
		}
	}
	return s
}

var intervalForm = regexp.MustCompile(`^(?:([-+]?\d+) years? ?)?(?:([-+]?\d+) mon(?:th)?s? ?)?` +
	`(?:([-+]?\d+) days? ?)?(?:([-+]?)(\d+):(\d\d):(\d\d)(?:\.(\d+))?)?$`)

// parseInterval counts 30 days for a month. A year is twelve of those to DuckDB's driver, and 365 days to PostgreSQL's.
func parseInterval(s string, yearOfMonths bool) (timeDelta, bool) {
	m := intervalForm.FindStringSubmatch(s)
	if m == nil {
		return 0, false
	}
	year := 365
	if yearOfMonths {
		year = 360
	}
	clock := timeDelta(atoi(m[5])*3600+atoi(m[6])*60+atoi(m[7]))*second + timeDelta(microseconds(m[8]))
	if m[4] == "-" {
		clock = -clock
	}
	days := atoi(m[1])*year + atoi(m[2])*30 + atoi(m[3])
	return timeDelta(days)*day + clock, max(days, -days) < 1e7
}

func bytesRepr(data []byte) string {
	quote := byte('\'')
	if slices.Contains(data, '\'') && !slices.Contains(data, '"') {
		quote = '"'
	}
	out := []byte{'b', quote}
	for _, b := range data {
		switch i := strings.IndexByte("\t\n\r", b); {
		case i >= 0:
			out = append(out, '\\', "tnr"[i])
		case b == quote || b == '\\':
			out = append(out, '\\', b)
		case b < ' ' || b > '~':
			out = fmt.Appendf(out, `\x%02x`, b)
		default:
			out = append(out, b)
		}
	}
	return string(append(out, quote))
}
