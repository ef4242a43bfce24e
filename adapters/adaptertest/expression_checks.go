package adaptertest

import (
	"fmt"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

var expressionChecks = []check{
	{"Types", checkTypes},
	{"Same", checkSame},
	{"Exact", checkExact},
	{"Bucket", checkBucket},
	{"Altered", checkAltered},
	{"TryConvert", checkTryConvert},
	{"Widening", checkWidening},
	{"Nested", checkNested},
}

// extremes gives types in DuckDB's spelling, each with the values at its ends.
var extremes = []struct {
	typ    string
	values []string
}{
	{"TINYINT", []string{"-128", "127"}},
	{"UTINYINT", []string{"0", "255"}},
	{"SMALLINT", []string{"-32768", "32767"}},
	{"USMALLINT", []string{"0", "65535"}},
	{"INTEGER", []string{"-2147483648", "2147483647"}},
	{"UINTEGER", []string{"0", "4294967295"}},
	{"BIGINT", []string{"-9223372036854775808", "9223372036854775807"}},
	{"UBIGINT", []string{"0", "18446744073709551615"}},
	{"DECIMAL(4,0)", []string{"-9999", "9999"}},
	{"DECIMAL(10,2)", []string{"-99999999.99", "0.01"}},
	{"DECIMAL(12,2)", []string{"9999999999.99", "-0.01"}},
	{"DECIMAL(18,0)", []string{"-999999999999999999", "999999999999999999"}},
	{"DECIMAL(38,9)", []string{"99999999999999999999999999999.999999999", "0.000000001"}},
	{"HUGEINT", []string{"-99999999999999999999999999999999999999", "1"}},
	{"FLOAT", []string{"-3.4e38", "0.1"}},
	{"DOUBLE", []string{"1.7e308", "0.1"}},
	{"VARCHAR(3)", []string{"ééé", ""}},
	{"VARCHAR(10)", []string{"0123456789", " "}},
	{"VARCHAR", []string{strings.Repeat("x", 9000), "007"}},
	{"DATE", []string{"0001-01-01", "9999-12-31"}},
	{"TIMESTAMP_MS", []string{"0001-01-01 00:00:00.001", "9999-12-31 23:59:59.999"}},
	{"TIMESTAMP", []string{"0001-01-01 00:00:00.000001", "9999-12-31 23:59:59.999999"}},
}

// checkTypes requires that a type which moult spells comes back from the catalog as itself.
func checkTypes(_ Suite, f *Fixture) {
	columns := []schema.Column{f.Column("b", "BOOLEAN"), f.Column("z", "TIMESTAMPTZ")}
	for i, e := range extremes {
		column := f.Column(fmt.Sprint("c", i), e.typ)
		if e.typ != "HUGEINT" && !schema.Holds(f.Dialect.ParseType(column.Type), schema.ParseType(e.typ)) {
			f.T.Errorf("%s is spelled %s, which does not hold it", e.typ, column.Type)
		}
		columns = append(columns, column)
	}
	table := f.Table("typed", columns)
	f.wantColumns(f.inspect(table).Columns, columns...)
	f.Want("Catalog against Inspect", f.Find(table).Columns, f.inspect(table).Columns)
}

// checkWidening retypes a column for each pair of types that schema calls wider.
func checkWidening(_ Suite, f *Fixture) {
	seen := map[[2]string]bool{}
	for n, narrow := range extremes {
		from := f.Type(narrow.typ)
		columns := []schema.Column{{Name: f.Stored("original"), Type: from}}
		var changes []adapters.Change
		for _, wide := range extremes {
			fit, common := schema.Compare(f.Dialect.ParseType(from), f.Dialect.ParseType(f.Type(wide.typ)),
				f.Dialect.Capabilities().MaxDecimalDigits)
			pair := [2]string{from, f.Dialect.SpellType(common)}
			if (fit == schema.Wider || fit == schema.Overlapping) && !seen[pair] {
				seen[pair] = true
				column := schema.Column{Name: f.Stored(fmt.Sprint("c", len(columns))), Type: from}
				columns, changes = append(columns, column),
					append(changes, adapters.Change{Kind: adapters.Retype, Column: column, To: pair[1]})
			}
		}
		if len(changes) == 0 {
			continue
		}
		var rows [][]any
		for _, value := range []any{narrow.values[0], narrow.values[1], nil} {
			row := make([]any, len(columns))
			for i := range row {
				row[i] = value
			}
			rows = append(rows, row)
		}
		table := f.Table(fmt.Sprint("t", n), columns, rows...)
		f.Must(f.Alter(table, changes...))
		var kept, want []string
		for i, change := range changes {
			same := f.Dialect.Same(f.Dialect.Convert(change.Column.Name, change.To, from), "original", from)
			kept, want = append(kept, fmt.Sprintf("COUNT(CASE WHEN %s THEN 1 END) AS k%d", same, i)), append(want, "3")
			columns[i+1].Type = change.To
		}
		f.wantColumns(f.inspect(table).Columns, columns...)
		f.WantRows("SELECT "+strings.Join(kept, ", ")+" FROM "+f.Dialect.Name(table), strings.Join(want, ","))
	}
}

func checkSame(_ Suite, f *Fixture) {
	f.Orders("orders")
	for _, same := range []func(a, b, typ string) string{f.Dialect.Same, f.Dialect.SameKey} {
		on := same("t.amount", "s.amount", f.Type("INTEGER"))
		f.WantRows("SELECT t.id AS a, s.id AS b FROM {orders} AS t JOIN {orders} AS s ON "+on, "1,1;2,2;3,3")
		f.WantRows("SELECT COUNT(*) AS n FROM {orders} AS t CROSS JOIN {orders} AS s WHERE NOT "+on, "6")
	}
}

func checkBucket(_ Suite, f *Fixture) {
	const day = 86400
	// New York's clocks go forward on this day, which must not matter.
	moment := time.Date(2026, 3, 8, 23, 59, 59, 999999e3, time.UTC)
	for _, c := range []struct {
		value      any
		typ        string
		size, want int64
	}{
		{7, "INTEGER", 5, 1}, {-1, "INTEGER", 5, -1}, {-5, "INTEGER", 5, -1}, {-2147483648, "INTEGER", 1000, -2147484},
		{9007199254740993, "BIGINT", 1, 9007199254740993}, {9223372036854775799, "BIGINT", 10, 922337203685477579},
		{"-0.5", "DECIMAL(10,2)", 2, -1},
		{moment, "DATE", day, 20520}, {moment, "TIMESTAMP", day, 20520}, {moment, "TIMESTAMPTZ", day, 20520},
		{moment, "TIMESTAMP", 3600, 20520*24 + 23}, {time.Unix(0, -5e8), "TIMESTAMP", 60, -1},
		{time.Unix(-day, 0), "DATE", 7 * day, -1},
	} {
		bucket := f.Dialect.Bucket(f.Value(c.value, c.typ), f.Dialect.ParseType(f.Type(c.typ)), c.size)
		f.WantRows("SELECT "+bucket+" AS x", fmt.Sprint(c.want))
	}
}

func checkAltered(_ Suite, f *Fixture) {
	for _, c := range []struct {
		value    any
		from, to string
		altered  bool
	}{
		{"30.75", "DECIMAL(10,2)", "INTEGER", true}, {"30.00", "DECIMAL(10,2)", "INTEGER", false},
		{"30.75", "DECIMAL(10,2)", "DECIMAL(10,1)", true}, {"30.5", "DOUBLE", "BIGINT", true},
		{"007", "VARCHAR", "INTEGER", true}, {"7", "VARCHAR", "INTEGER", false}, {"seven", "VARCHAR", "INTEGER", true},
		{"7 ", "VARCHAR", "INTEGER", true}, {7, "INTEGER", "VARCHAR", false}, {nil, "VARCHAR", "INTEGER", false},
		{"abcdef", "VARCHAR", "VARCHAR(3)", true}, {"abc", "VARCHAR", "VARCHAR(3)", false},
		{"0.1", "DOUBLE", "FLOAT", true}, {"0.5", "DOUBLE", "FLOAT", false},
		{9007199254740993, "BIGINT", "DOUBLE", true}, {3000000000, "BIGINT", "INTEGER", true},
		{"2026-01-31 08:00:00", "TIMESTAMP", "DATE", true}, {"2026-01-31 00:00:00", "TIMESTAMP", "DATE", false},
		{"2026-03-08 02:30:00", "TIMESTAMP", "TIMESTAMPTZ", false},
	} {
		from, to := f.Type(c.from), f.Type(c.to)
		// Some warehouses have one type where others have two.
		want := c.altered && !schema.Holds(f.Dialect.ParseType(to), f.Dialect.ParseType(from))
		got, err := f.holds(f.Dialect.Altered(f.Value(c.value, c.from), from, to))
		if (got || err != nil) != want {
			f.T.Errorf("%v from %s to %s: altered %v (error %v), want %v", c.value, from, to, got, err, want)
		}
	}
}

func checkTryConvert(_ Suite, f *Fixture) {
	for _, c := range []struct {
		value    any
		from, to string
		want     any
	}{
		{"7", "VARCHAR", "INTEGER", 7}, {"seven", "VARCHAR", "INTEGER", nil}, {nil, "VARCHAR", "INTEGER", nil},
		{strings.Repeat("9", 40), "VARCHAR", "BIGINT", nil}, {7, "INTEGER", "VARCHAR", "7"},
		{"1.5", "VARCHAR", "DOUBLE", "1.5"}, {"1.5.2", "VARCHAR", "DECIMAL(10,2)", nil},
		{"1e300", "DOUBLE", "BIGINT", nil}, {"30", "DOUBLE", "BIGINT", 30}, {"30.00", "DECIMAL(10,2)", "INTEGER", 30},
		{"2024-02-29", "VARCHAR", "DATE", "2024-02-29"}, {"2026-02-29", "VARCHAR", "DATE", nil},
		{"soon", "VARCHAR", "TIMESTAMP", nil},
		{"2026-01-31 08:00:00.5", "VARCHAR", "TIMESTAMP", "2026-01-31 08:00:00.5"},
		{"2026-01-31 08:00:00", "TIMESTAMP", "DATE", "2026-01-31"},
		{"true", "VARCHAR", "BOOLEAN", true}, {"perhaps", "VARCHAR", "BOOLEAN", nil}, {"2026-01-31", "DATE", "INTEGER", nil},
	} {
		converted := f.Dialect.TryConvert(f.Value(c.value, c.from), f.Type(c.from), f.Type(c.to))
		if same, err := f.holds(f.Dialect.Same(converted, f.Value(c.want, c.to), f.Type(c.to))); !same {
			f.T.Errorf("%v from %s to %s is not %v (error %v)", c.value, c.from, c.to, c.want, err)
		}
	}
}

func checkNested(s Suite, f *Fixture) {
	if s.Lists {
		table := f.Table("lists", []schema.Column{f.Column("l", "INTEGER[]")}, []any{nil})
		f.Must(f.Alter(table, f.Retype("l", "INTEGER[]", "BIGINT[]")))
		f.wantColumns(f.inspect(table).Columns, f.Column("l", "BIGINT[]"))
	}
	if !s.Structs {
		return
	}
	const narrow, wide = "STRUCT(b INTEGER, a VARCHAR)", "STRUCT(a VARCHAR, c DATE, b BIGINT)"
	table := f.Table("structs", []schema.Column{f.Column("s", narrow)}, []any{"{b: 1, a: x}"}, []any{nil})
	f.Must(f.Alter(table, f.Retype("s", narrow, wide)))
	f.WantRows("SELECT * FROM {structs}", "NULL;map[a:x b:1 c:<nil>]")
	f.WantRows("SELECT COUNT(*) AS n FROM {structs} WHERE "+f.Dialect.Altered("s", f.Type(wide), f.Type(narrow)), "0")
	dropped, err := f.holds(f.Dialect.Altered(f.Value("{a: x, c: 2026-01-01, b: 1}", wide), f.Type(wide), f.Type(narrow)))
	f.Must(err)
	f.Want("a dropped field alters", dropped, true)
}
