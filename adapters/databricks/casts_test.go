package databricks

import (
	"database/sql"
	"strconv"
	"testing"

	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/sql/schema"
)

func TestCastsChangeNoValueInEitherMode(t *testing.T) {
	f := adaptertest.NewFixture(t, warehouse(t))
	for _, ansi := range []bool{false, true} {
		// A SQL warehouse and a cluster each know one of the names.
		for _, name := range []string{"ANSI_MODE", "spark.sql.ansi.enabled"} {
			_, _ = f.Conn.Exec(f.Ctx, "SET "+name+" = "+strconv.FormatBool(ansi))
		}
		_, err := f.Conn.Query(f.Ctx, "SELECT CAST('seven' AS INT)")
		f.Want("ANSI mode", err != nil, ansi)
		checkAltered(f)
		checkStrict(f)
	}
}

func checkAltered(f *adaptertest.Fixture) {
	const ab, ba = "MAP<INT,STRUCT<`a`: INT,`b`: INT>>", "MAP<INT,STRUCT<`b`: INT,`a`: INT>>"
	for _, c := range []struct {
		value, from, to string
		altered         bool
	}{
		{"3000000000L", "BIGINT", "INT", true}, {"7L", "BIGINT", "INT", false}, {"'seven'", "STRING", "INT", true},
		{"NULL", "STRING", "INT", false},
		{"2147483647", "INT", "FLOAT", true}, {"2147483648F", "FLOAT", "INT", true}, {"'NaN'", "DOUBLE", "INT", true},
		{"9223372036854775807L", "BIGINT", "DOUBLE", true}, {"9223372036854775808D", "DOUBLE", "BIGINT", true},
		{"-9223372036854775808D", "DOUBLE", "BIGINT", false}, {"9223372036854775807L", "BIGINT", "STRING", false},
		{"1000", "DECIMAL(10,2)", "DECIMAL(4,2)", true}, {"'2026-02-30'", "STRING", "DATE", true},
		{"'abcd'", "STRING", "VARCHAR(3)", true},
		{"array(1, 2147483647)", "ARRAY<INT>", "ARRAY<FLOAT>", true}, {"array(1, NULL)", "ARRAY<BIGINT>", "ARRAY<INT>",
			false},
		{"map(1, 3000000000L)", "MAP<INT,BIGINT>", "MAP<INT,INT>", true},
		{"map(1, 3L)", "MAP<INT,BIGINT>", "MAP<INT,INT>", false},
		{"map(1, struct(1, 2))", ab, ba, true},
	} {
		altered := f.Dialect.Altered("CAST("+c.value+" AS "+c.from+")", c.from, c.to)
		f.WantRows("SELECT "+altered, strconv.FormatBool(c.altered))
	}
	least := f.Dialect.Bucket("(-9223372036854775807L)", f.Dialect.ParseType("BIGINT"), 10)
	f.WantRows("SELECT "+least, "-922337203685477581")
}

func checkStrict(f *adaptertest.Fixture) {
	d := f.Dialect
	for _, expr := range []string{
		d.Convert("3000000000L", "BIGINT", "INT"), d.Convert("'seven'", "STRING", "INT"),
		d.Convert("array(300)", "ARRAY<INT>", "ARRAY<TINYINT>"),
		d.Bucket("1e30BD", d.ParseType("DECIMAL(38,0)"), 10),
	} {
		if rows, err := f.Conn.Query(f.Ctx, "SELECT "+expr); err == nil {
			f.T.Errorf("%s gave %v", expr, rows.First())
		}
	}
	f.WantRows("SELECT "+d.Convert("v", "STRING", "INT")+" FROM VALUES ('7'), (NULL) AS t (v)", "7;NULL")

	columns := []schema.Column{{Name: "n", Type: "INT"}}
	_, err := f.Conn.Load(f.Ctx, f.Table("seed", columns), columns, func(yield func([]sql.NullString, error) bool) {
		yield([]sql.NullString{{String: "3000000000", Valid: true}}, nil)
	})
	f.Want("a seed's value that is too large fails", err != nil, true)
}
