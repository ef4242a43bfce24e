package compare_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/parse"
)

func analyze(t *testing.T, d parse.Dialect, sql, outputs string) *compare.Analysis {
	t.Helper()
	query := compare.Query{SQL: sql, Outputs: strings.Fields(outputs), Inputs: []compare.Input{
		{Name: []string{"raw"}, Columns: strings.Fields("id ts day amount now seen")},
		{Name: []string{"other"}, Columns: strings.Fields("id ts")},
	}}
	a := compare.Analyze(query, d, func(input int, column string) compare.Derivation {
		derivation := compare.SourceColumn(fmt.Sprint(input, ".", column))
		derivation.Volatile = column == "seen"
		return derivation
	})
	if a == nil {
		t.Fatalf("%s does not parse", sql)
	}
	return a
}

func TestVolatileColumns(t *testing.T) {
	for expr, want := range map[string]bool{
		"now()": true, "CURRENT_DATE - day": true, "md5(uuid()::TEXT)": true, "seen::DATE": true, "(SELECT now())": true,
		"now": false, "'now()'": false, "amount": false, "CAST(id AS UUID)": false,
	} {
		sql := "WITH q AS (SELECT " + expr + " AS y FROM raw WHERE ts < now()) SELECT y AS x FROM q"
		if got, _ := analyze(t, parse.DuckDB, sql, "x").Derive("x"); got.Volatile != want {
			t.Errorf("%s: volatile is %t", expr, got.Volatile)
		}
	}
}

func TestAnExpressionKeepsItsHashThroughNamesAndCTEs(t *testing.T) {
	derive := func(sql string) compare.Derivation {
		derivation, _ := analyze(t, parse.DuckDB, sql, "x").Derive("x")
		return derivation
	}
	plain := derive("SELECT amount * 2 - id AS x FROM raw")
	const respelled = "WITH q AS (SELECT amount AS a, id FROM raw) SELECT q.a*2-ID x FROM q WHERE id > 0"
	if got := derive(respelled); got.Expression != plain.Expression {
		t.Error("a CTE has changed the expression")
	}
	for _, expr := range []string{"amount * 3 - id", "id * 2 - amount", "amount * 2 + id"} {
		got := derive("SELECT " + expr + " AS x FROM raw")
		if got.Expression == plain.Expression ||
			fmt.Sprint(got.Sources, got.Inputs) != "[0.amount 0.id] [raw.amount raw.id]" {
			t.Errorf("%s: %+v", expr, got)
		}
	}
}

func TestPasses(t *testing.T) {
	for _, c := range []struct {
		dialect   parse.Dialect
		sql, want string
	}{
		{parse.DuckDB, "SELECT ts AS x FROM raw UNION ALL SELECT ts FROM other", "[{0 ts false } {1 ts false }]"},
		{parse.DuckDB, "SELECT date_trunc('week', d)::DATE AS x FROM (SELECT CAST(ts AS DATE) d FROM raw)",
			"[{0 ts true week}]"},
		{parse.DuckDB, "SELECT date_trunc('MONTH', day) AS x FROM raw", "[{0 day true month}]"},
		{parse.DuckDB, "SELECT time_bucket(INTERVAL 5 MINUTE, ts) AS x FROM raw", "[{0 ts true }]"},
		{parse.DuckDB, "SELECT coalesce(raw.ts, other.ts) AS x FROM raw, other", "[{0 ts false } {1 ts false }]"},
		{parse.BigQuery, "SELECT DATE_TRUNC(day, MONTH) AS x FROM raw", "[{0 day true month}]"},
		{parse.BigQuery, "SELECT DATE_TRUNC(day, WEEK) AS x FROM raw", "[{0 day true }]"},
		{parse.DuckDB, "SELECT day + 1 AS x FROM raw", "[]"},
		{parse.DuckDB, "SELECT max(ts) AS x FROM raw", "[]"},
		{parse.DuckDB, "SELECT ts.field AS x FROM raw", "[]"},
	} {
		if got := fmt.Sprint(analyze(t, c.dialect, c.sql, "x").Passes("x")); got != c.want {
			t.Errorf("%s: %s", c.sql, got)
		}
	}
}

func TestGroupKey(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT day AS a, id AS b, sum(amount) AS c FROM raw GROUP BY 1, id":                                  "a b",
		"SELECT ts::DATE AS a, 1 AS b, sum(amount) AS c FROM raw GROUP BY ts::DATE":                           "a",
		"SELECT ts::DATE AS a, 1 AS b, sum(amount) AS c FROM raw GROUP BY a":                                  "a",
		"SELECT day AS a, id AS b, sum(amount) AS c FROM raw GROUP BY ALL":                                    "a b",
		"WITH q AS (SELECT day, sum(amount) s FROM raw GROUP BY 1) SELECT s AS a, day AS b, s + 1 c FROM q":   "b",
		"SELECT day AS a, 1 AS b, sum(amount) AS c FROM raw GROUP BY day, id":                                 "",
		"SELECT day AS a, id AS b, amount AS c FROM raw":                                                      "",
		"WITH q AS (SELECT day, sum(amount) s FROM raw GROUP BY 1) SELECT day a, id b, s c FROM q, other":     "",
		"SELECT day a, 1 b, sum(amount) c FROM raw GROUP BY 1 UNION ALL SELECT day, 2, 3 FROM raw GROUP BY 1": "",
	} {
		if got := strings.Join(analyze(t, parse.DuckDB, sql, "a b c").GroupKey(), " "); got != want {
			t.Errorf("%s: the key is %q", sql, got)
		}
	}
}
