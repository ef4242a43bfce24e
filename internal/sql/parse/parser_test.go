package parse

import (
	"errors"
	"strings"
	"testing"
)

// What the parser reads, and which names it takes for columns, is tested in package lineage.

func TestErrorsHaveAPlace(t *testing.T) {
	for _, c := range []struct {
		dialect   Dialect
		sql, want string // ‸ marks the place
	}{
		{DuckDB, "‸", "expected SELECT, found the end of the query"},
		{DuckDB, "‸UPDATE t SET a = 1", `expected SELECT, found "UPDATE"`},
		{DuckDB, "WITH c AS (SELECT 1) ‸INSERT INTO t FROM c", "expected SELECT"},
		{DuckDB, "SELECT 1; ‸SELECT 2", "expected the end of the query"},
		{DuckDB, "SELECT a b ‸c FROM t", "expected the end of the query"},
		{DuckDB, "SELECT a + ‸FROM t", "expected an expression"},
		{DuckDB, "SELECT a AS ‸FROM t", "expected a name"},
		{DuckDB, "SELECT (a‸", `expected ")"`},
		{DuckDB, "SELECT a FROM ‸WHERE b", "expected a table"},
		{DuckDB, "SELECT a BETWEEN 1 ‸FROM t", "expected the AND of BETWEEN"},
		{DuckDB, "SELECT CASE WHEN a THEN 1 ‸FROM t", `expected "END"`},
		{DuckDB, "SELECT a FROM t x(a ‸int)", `expected ")"`},
		{DuckDB, "SELECT a FROM t TABLESAMPLE ((‸SELECT 1))", `expected ")"`},
		{DuckDB, "SELECT 'é', ‸'open", "this string is never closed"},
		{DuckDB, `SELECT ‸"open`, "this quoted name is never closed"},
		{DuckDB, "SELECT 1 ‸/* a /* b */", "this comment is never closed"},
		{DuckDB, "SELECT ‸`a`", "unexpected character"},
		{DuckDB, "SELECT {{ name ‸}}", `expected ":"`},
		{DuckDB, "FROM (‸SHOW TABLES)", "expected a table"},
		{Postgres, "SELECT a, ‸FROM t", "expected an expression"},
		{Postgres, "‸FROM t", "expected SELECT"},
		{Postgres, `SELECT ‸U&"\0061"`, "Unicode escapes"},
		{Snowflake, "SELECT * FROM t RESAMPLE(USING ‸ts INCREMENT BY 1)", `expected ")"`},
		{BigQuery, "FROM t |> ‸SHUFFLE", "expected a pipe operator"},
		{Databricks, "SELECT TRANSFORM(a) ‸USING 'cat' FROM t", "expected the end of the query"},
		{TSQL, "SELECT ‸[open", "this quoted name is never closed"},
	} {
		sql := strings.Replace(c.sql, "‸", "", 1)
		_, parseErr := Parse(sql, c.dialect)
		_, tablesErr := Tables(sql, c.dialect)
		for _, err := range []error{parseErr, tablesErr} {
			got, ok := errors.AsType[*Error](err)
			if !ok || got.Offset != strings.Index(c.sql, "‸") || !strings.Contains(got.Message, c.want) {
				t.Errorf("%s: %s\n got %#v\nwant %q", c.dialect, c.sql, err, c.want)
			}
		}
	}
}

func TestNestingIsBounded(t *testing.T) {
	for _, shape := range [][3]string{
		{"(", "1", ")"}, {"f(", "1", ")"}, {"(SELECT ", "1", ")"}, {"* FROM (SELECT ", "1", ")"},
		{"CASE WHEN ", "a", " THEN 1 END"}, {"", "a", "::int"}, {"", "f()", ".f()"}, {"", "* FROM t", " PIVOT (count(*) FOR a IN (1))"},
	} {
		nested := func(depth int) string {
			return "SELECT " + strings.Repeat(shape[0], depth) + shape[1] + strings.Repeat(shape[2], depth)
		}
		mustParse(t, nested(MaxDepth-10), DuckDB)
		if _, err := Parse(nested(20*MaxDepth), DuckDB); !errors.Is(err, ErrTooDeep) {
			t.Errorf("%q: got %v, want ErrTooDeep", shape, err)
		}
	}
}

func TestLengthIsNotNesting(t *testing.T) {
	for _, shape := range longQueries {
		mustParse(t, longQuery(shape.head, shape.part, shape.tail, 4*MaxDepth), DuckDB)
	}
}
