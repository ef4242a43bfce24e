package bind

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/moult/moult/internal/sql/parse"
)

// bind knows the tables t (id, a, b) and u (id, x).
func bind(t *testing.T, sql string, d parse.Dialect) *Binding {
	t.Helper()
	binding, err := Bind(sql, d, func(node *parse.Table) *Table {
		name := node.Name[len(node.Name)-1].Name
		if columns, known := map[string]string{"t": "id a b", "u": "id x"}[name]; known {
			return &Table{Name: name, Columns: strings.Fields(d.Stored(columns, false))}
		}
		return nil
	})
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return binding
}

// origins lists the stored columns behind these, with f() around those that are computed with.
func origins(columns ...*Column) string {
	var names []string
	for _, column := range columns {
		column.Origins(func(stored *Column, unchanged bool) {
			name := stored.Source.Table.Name + "." + stored.Name
			if !unchanged {
				name = "f(" + name + ")"
			}
			names = append(names, name)
		})
	}
	slices.Sort(names)
	return strings.ToLower(strings.Join(slices.Compact(names), "+"))
}

func TestOutputs(t *testing.T) {
	const duckDB, postgres = parse.DuckDB, parse.Postgres
	for _, c := range []struct {
		dialect   parse.Dialect
		sql, want string // … stands for further columns that are unknown
	}{
		{duckDB, "SELECT A, t.b AS c, a + id AS d, count(*) FROM main.t", "a=t.a c=t.b d=f(t.a)+f(t.id) ?="},
		{duckDB, "WITH c(k, v) AS (FROM t) SELECT * FROM (FROM c) s(key)", "key=t.id v=t.a b=t.b"},
		{duckDB, "SELECT * EXCLUDE (id) REPLACE (-b AS a) RENAME (b AS c) FROM t", "a=f(t.b) c=t.b"},
		{duckDB, "SELECT * FROM (SELECT a, id FROM t) JOIN u USING (id)", "a=t.a id=t.id+u.id x=u.x"},
		{postgres, "SELECT * FROM (SELECT a, id FROM t) s NATURAL JOIN u", "id=t.id+u.id a=t.a x=u.x"},
		{duckDB, "SELECT * FROM u ANTI JOIN t ON a = x", "id=u.id x=u.x"},
		{duckDB, "SELECT a FROM t UNION SELECT x FROM u EXCEPT SELECT b FROM t", "a=t.a+u.x"},
		{duckDB, "SELECT a, id FROM t UNION BY NAME FROM u", "a=t.a id=t.id+u.id x=u.x"},
		{duckDB, "WITH RECURSIVE r(n) AS (SELECT a FROM t UNION SELECT n + x FROM r, u) FROM r", "n=f(t.a)+f(u.x)"},
		{duckDB, "SELECT a AS p, p + 1 AS q, b AS a, a AS r FROM t", "p=t.a q=f(t.a) a=t.b r=t.a"},
		{duckDB, "SELECT (SELECT max(x) FROM u WHERE x < a) AS m FROM t", "m=f(t.a)+f(u.x)"},
		{duckDB, "SELECT v FROM t, LATERAL (SELECT b AS v)", "v=t.b"},
		{duckDB, "SELECT list_transform(a, b -> b + id) AS l, a.city FROM t", "l=f(t.a)+f(t.id) city=f(t.a)"},
		{duckDB, "FROM t UNPIVOT (v FOR k IN (a, b))", "id=t.id k=f(t.a)+f(t.b) v=f(t.a)+f(t.b)"},
		{duckDB, "PIVOT t ON a USING sum(b)", "id=t.id …"},
		{duckDB, "SELECT *, y AS z FROM elsewhere", "z=elsewhere.y …"},
		{duckDB, "SELECT y FROM here, there", "y=here.y+there.y"},
		{postgres, `SELECT A::text, upper(b), a AS "Big" FROM t`, "a=f(t.a) upper=f(t.b) Big=t.a"},
		{postgres, "SELECT a + interval '7 days' weeks FROM t", "weeks=f(t.a)"},
		{parse.Databricks, "SELECT country FROM codes country", "country=codes.country"},
		{parse.Snowflake, "SELECT f.value AS v, t.a FROM t, LATERAL FLATTEN(input => b) f", "V=f(t.b) A=t.a"},
		{parse.BigQuery, "SELECT item.sku FROM t, UNNEST(a) AS item", "sku=f(t.a)"},
		{parse.BigQuery, "FROM t |> EXTEND a + 1 AS c |> AGGREGATE sum(c) AS s GROUP BY b", "b=t.b s=f(t.a)"},
		{parse.Databricks, "SELECT e FROM t LATERAL VIEW explode(a) v AS e", "e=f(t.a)"},
		{parse.TSQL, "SELECT total = s.v FROM t CROSS APPLY (SELECT v = t.b) s", "total=t.b"},
	} {
		output := bind(t, c.sql, c.dialect).Output
		var got []string
		for _, column := range output.Columns {
			got = append(got, cmp.Or(column.Name, "?")+"="+origins(column))
		}
		if output.Open() {
			got = append(got, "…")
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.sql, strings.Join(got, " "), c.want)
		}
	}
}

func TestWhatTheLastNameOfAQueryReads(t *testing.T) {
	const clash = "SELECT b AS a FROM t "
	for _, c := range []struct {
		dialect   parse.Dialect
		sql, want string // after "or" comes what another engine might read
	}{
		{parse.DuckDB, clash + "WHERE a", "t.a"},
		{parse.DuckDB, clash + "GROUP BY a", "t.a"},
		{parse.BigQuery, clash + "GROUP BY a", "t.b or t.a"},
		{parse.DuckDB, clash + "HAVING a", "t.b or t.a"},
		{parse.DuckDB, clash + "QUALIFY a", "t.a or t.b"},
		{parse.DuckDB, clash + "ORDER BY a", "t.b or t.a"},
		{parse.DuckDB, clash + "ORDER BY -a", "t.a or t.b"},
		{parse.DuckDB, clash + "ORDER BY t.a", "t.a"},
		{parse.Postgres, clash + "ORDER BY -a", "t.a"},
		{parse.DuckDB, "SELECT b AS c FROM t WHERE c", "t.b"},
		{parse.Postgres, "SELECT b AS c FROM t WHERE c", ""},
		{parse.DuckDB, "SELECT a AS c, b AS c FROM t ORDER BY c", "t.a+t.b"},
		{parse.DuckDB, "SELECT sum(b) AS a FROM t HAVING sum(a)", "t.a"},
		{parse.DuckDB, "FROM t WHERE EXISTS (FROM u WHERE id)", "u.id"},
		{parse.DuckDB, "FROM t WHERE EXISTS (FROM elsewhere WHERE a)", "elsewhere.a+t.a"},
		{parse.Postgres, "SELECT 1 FROM t, (SELECT a) s", ""},
		{parse.DuckDB, "FROM t WHERE t.x", ""},
	} {
		refs := bind(t, c.sql, c.dialect).Refs
		ref := refs[len(refs)-1]
		got := origins(ref.Candidates()...)
		if ref.Shadowed != nil {
			got += " or " + origins(ref.Shadowed)
		}
		if got != c.want {
			t.Errorf("%s: %s\n got %q\nwant %q", c.dialect, c.sql, got, c.want)
		}
	}
}

func TestColumnsThatAreReadWithoutTheirNames(t *testing.T) {
	for sql, want := range map[string][]ImplicitKind{
		"SELECT count(*) FROM t WHERE EXISTS (SELECT * FROM u)": nil,
		"SELECT t.*, to_json(u) FROM t, u":                      {Star, WholeRow},
		"SELECT min(COLUMNS('a')), alias(b) FROM t":             {Pattern, NameAsText},
		"SELECT a FROM t NATURAL JOIN u UNION BY NAME SELECT 1": {NaturalJoin, ByName},
		"SELECT id FROM t PIVOT (sum(a) FOR b IN (1))":          {Reshaped},
	} {
		var got []ImplicitKind
		for _, use := range bind(t, sql, parse.DuckDB).Implicit {
			got = append(got, use.Kind)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", sql, got, want)
		}
	}
}

func TestStarsThatDoubleWithoutEndAreAnError(t *testing.T) {
	sql := "WITH c0 AS (SELECT 1 AS a)"
	for i := range 60 {
		sql += fmt.Sprintf(", c%d AS (SELECT *, * FROM c%d)", i+1, i)
	}
	if _, err := Bind(sql+" FROM c60", parse.DuckDB, nil); err == nil || !strings.Contains(err.Error(), "million columns") {
		t.Errorf("got %v", err)
	}
}
