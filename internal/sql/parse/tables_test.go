package parse

import (
	"reflect"
	"strings"
	"testing"
)

func TestTables(t *testing.T) {
	for _, c := range []struct {
		dialect Dialect
		marked  string // each table stands between ‹ and ›
	}{
		{DuckDB, `SELECT (SELECT 1 FROM ‹a›), extract(day FROM x) FROM ‹main."b"› x, ‹ref("c")› JOIN (‹d› JOIN ‹e› ON true) USING (id)`},
		{DuckDB, "WITH a AS (FROM ‹a›), b AS (FROM a, ‹c›), c AS (FROM b) FROM a, ‹main.a›, c"},
		{DuckDB, "FROM (WITH a AS (SELECT 1) FROM A), ‹a› WHERE x IS DISTINCT FROM y"},
		{DuckDB, "WITH RECURSIVE r AS (FROM ‹r› UNION ALL FROM r) FROM r"},
		{DuckDB, "WITH r AS (FROM ‹r› UNION ALL FROM ‹r›) FROM r"},
		{DuckDB, "PIVOT ‹a› ON x IN (SELECT y FROM ‹b›) USING sum(z)"},
		{Postgres, `WITH RECURSIVE a AS (SELECT * FROM b), b AS (SELECT 1) SELECT * FROM ONLY ‹"A"›, a, ONLY (‹c›)`},
		{Snowflake, "WITH r AS (SELECT 1 UNION ALL SELECT * FROM r) SELECT * FROM r, ‹db..t›, TABLE(‹f(TABLE(‹u›))›)"},
		{BigQuery, "SELECT * FROM ‹`p.d.t`›, ‹my-project-1.d.events_*›, ‹ML.PREDICT(MODEL d.m, TABLE ‹d.u›)›"},
		{Databricks, "SELECT * FROM STREAM ‹a›, ‹b›@v1 LATERAL VIEW ‹explode(l)› AS x"},
		{TSQL, "SELECT * FROM ‹[dbo].[a]› (NOLOCK) CROSS APPLY ‹f(x)›"},
		// These do not parse, so their tables are guessed.
		{DuckDB, "WITH a AS (SELECT extract(day FROM x) FROM ‹a›) SELECT ??? x y z FROM a, ‹main.b› JOIN ‹ref('c')› c WHERE 1, d"},
		{DuckDB, "SELECT x y z FROM (FROM ‹a›), LATERAL ‹f(x)› WHERE x IS NOT DISTINCT FROM y"},
	} {
		sql := strings.NewReplacer("‹", "", "›", "").Replace(c.marked)
		uses, err := Tables(sql, c.dialect)
		if (err != nil) != strings.Contains(sql, "x y z") {
			t.Errorf("%s: the error is %v", sql, err)
		}
		marks := map[int]string{}
		for _, use := range uses {
			marks[use.Start], marks[use.End] = marks[use.Start]+"‹", marks[use.End]+"›"
		}
		got := marks[0]
		for i := range len(sql) {
			got += sql[i:i+1] + marks[i+1]
		}
		if got != c.marked {
			t.Errorf("%s\n got %s\nwant %s", c.dialect, got, c.marked)
		}
	}
}

func TestArgumentsAndQualifiersOfTables(t *testing.T) {
	const sql = "SELECT main.orders.id FROM main.orders, ref('a', version = 1 + 1) r"
	uses, err := Tables(sql, DuckDB)
	if err != nil || len(uses) != 2 {
		t.Fatalf("got %v, %v", uses, err)
	}
	if orders := uses[0]; orders.HasAlias || !reflect.DeepEqual(orders.Qualifiers, []Span{{7, 18}}) {
		t.Errorf("orders is %+v", orders)
	}
	want := []TableArg{{Span{44, 47}, "", String, "a"}, {Span{59, 64}, "version", Invalid, "1 + 1"}}
	if ref := uses[1]; !ref.HasAlias || !ref.Call || !reflect.DeepEqual(ref.Args, want) {
		t.Errorf("ref is %+v", ref)
	}
}

func TestResultsOutliveThePooledMemory(t *testing.T) {
	const sql = "SELECT main.a.x + 1 FROM main.a, f(b)"
	tables, _ := Tables(sql, DuckDB)
	tree := mustParse(t, sql, DuckDB)
	for _, other := range corpus(t, DuckDB) {
		if _, err := Tables(other, DuckDB); err != nil {
			t.Fatal(err)
		}
	}
	if again, _ := Tables(sql, DuckDB); !reflect.DeepEqual(tables, again) || !reflect.DeepEqual(tree, mustParse(t, sql, DuckDB)) {
		t.Error("later calls changed an earlier result")
	}
}
