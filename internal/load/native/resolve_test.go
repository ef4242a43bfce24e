package native

import (
	"strings"
	"testing"

	"github.com/moult/moult/internal/model"
)

const surroundings = `
-- moult.yaml --
vars: {low: -5, who: "O'Neil", zip: 01067, since: 2026-01-31, open: true, kinds: [a, 2], none: [], nothing: null}
-- sources/raw.yml --
sources:
  - {name: feed, schema: "${MOULT_TEST_UNSET:-raw}", table: tbl}
  - {name: file, expression: "read_csv('a.csv')"}
  - {name: inline, expression: "SELECT __var('low') AS n;"}
-- seeds/rates.csv --
a
-- models/base.sql --
SELECT 1
-- models/orders.sql --
SELECT 1
-- models/orders_v2.sql --
MODEL (version 2); SELECT 2
`

func TestReferences(t *testing.T) {
	cfg := configure(t, surroundings)
	for _, c := range []struct{ query, sql, parents string }{
		{`FROM ref('base'), __ref("BASE") b`, `FROM "main"."base", "main"."base" b`, "base"},
		{`FROM __seed('rates') JOIN Base USING (a)`, `FROM "main"."rates" JOIN "main"."base" USING (a)`, "base rates"},
		{`FROM ref('base')b`, `FROM "main"."base" b`, "base"},
		{`SELECT main.base.id FROM main.base`, `SELECT "base".id FROM "main"."base"`, "base"},
		{`FROM warehouse.main.base`, `FROM "main"."base"`, "base"},
		{`FROM other.base, elsewhere`, "", ""},
		{`SELECT feed.id FROM __source("feed")`, `SELECT feed.id FROM "raw"."tbl" AS "feed"`, ""},
		{`SELECT tbl.id FROM __source("feed")`, `SELECT tbl.id FROM "raw"."tbl"`, ""},
		{`FROM __source("file"), __source("inline") i`, `FROM read_csv('a.csv') AS "file", (SELECT (-5) AS n) i`, ""},
		{`SELECT orders.id FROM orders`, `SELECT orders.id FROM "main"."orders_v2" AS "orders"`, "orders_v2"},
		{`FROM ref('orders', version=1) o`, `FROM "main"."orders_v1" o`, "orders_v1"},
		{`FROM ref('base', version=1)`, `FROM "main"."base"`, "base"},
		{`SELECT 'ref(''base'')', ref(x), t.ref('y') /* FROM base */ FROM t`, "", ""},
		{`WITH base AS (SELECT 1) FROM base`, "", ""},
		{`WITH RECURSIVE base AS (SELECT 1 UNION ALL FROM base) FROM base`, "", ""},
		{`WITH base AS (FROM base) FROM base`, `WITH base AS (FROM "main"."base") FROM base`, "base"},
		{`WITH base AS (SELECT 1) FROM ref('base')`, `WITH base AS (SELECT 1) FROM "main"."base"`, "base"},
		{`FROM (WITH base AS (SELECT 1) FROM base) a, base`, `FROM (WITH base AS (SELECT 1) FROM base) a, "main"."base"`, "base"},
		{`SELECT extract(year FROM base) AS base FROM t`, "", ""},
		{`SELECT ?? FROM ref('base') JOIN rates ON ??`, `SELECT ?? FROM "main"."base" JOIN "main"."rates" ON ??`, "base rates"},
		{`SELECT 1-__var("low"), __var('who'), __var('zip')`, `SELECT 1-(-5), 'O''Neil', '01067'`, ""},
		{
			`SELECT __var('since'), __var('open'), __var('nothing')`,
			`SELECT CAST('2026-01-31' AS DATE), CAST(TRUE AS BOOLEAN), NULL`, "",
		},
		{`SELECT DATE __var('since')`, `SELECT DATE '2026-01-31'`, ""},
		{
			`SELECT k IN __var('kinds'), k IN (__var('kinds')), [__var('kinds')]`,
			`SELECT k IN ('a', 2), k IN ('a', 2), ['a', 2]`, "",
		},
		{`SELECT k NOT IN __var('none')`, `SELECT k NOT IN (SELECT NULL FROM (SELECT 1 AS one) AS one WHERE 1 = 0)`, ""},
		{`SELECT __var('absent', "x"), 2 * __var('absent', 1 + 2), __var('low', 0)`, `SELECT 'x', 2 * (1 + 2), (-5)`, ""},
		{"SELECT\u00a0'a\u00a0b'\r\nFROM\u00a0t; -- done", "SELECT 'a\u00a0b'\nFROM t", ""},
	} {
		if c.sql == "" {
			c.sql = c.query
		}
		m := overlaid(t, cfg, map[string][]byte{"models/m.sql": []byte(c.query)}).Model("m")
		if sql, parents := m.Query.SQL(), strings.Join(m.Parents, " "); sql != c.sql || parents != c.parents {
			t.Errorf("%s\n got %s, reading [%s]\nwant %s, reading [%s]", c.query, sql, parents, c.sql, c.parents)
		}
	}
}

func TestRenderAndLocate(t *testing.T) {
	query := compiled(t, surroundings+`-- models/m.sql --
MODEL (materialized incremental, cursor day);
SELECT 'é' FROM ref('base'), __source('feed') f
WHERE day >= __cursor_start() AND wrong
`).Model("m").Query
	rendering := model.Rendering{CursorStart: "7", Input: func(input model.Input) string { return "SELECT '" + input.Name + "'" }}
	sql := query.Render(rendering)
	if want := "SELECT 'é' FROM (SELECT 'base') AS \"base\", (SELECT 'feed') f\nWHERE day >= 7 AND wrong"; sql != want ||
		!query.UsesCursorBounds() {
		t.Fatalf("got %s", sql)
	}
	for text, want := range map[string]string{"FROM": "m:2:12", "'feed'": "m:2:30", "wrong": "m:3:35"} {
		if got, _ := query.Locate("m", rendering, strings.Index(sql, text)); got.String() != want {
			t.Errorf("%s is at %s, not %s", text, got, want)
		}
	}
}

func TestCompileSQL(t *testing.T) {
	p := compiled(t, surroundings)
	for typed, want := range map[string]string{
		`DELETE FROM ref('orders') WHERE n = __var('low'); SELECT 1`: `DELETE FROM "main"."orders_v2" WHERE n = (-5); SELECT 1`,
		`SELECT * FROM orders`: `SELECT * FROM orders`,
	} {
		if got, err := p.CompileSQL(typed); err != nil || got != want {
			t.Errorf("%s: got %s, %v", typed, got, err)
		}
	}
	if _, err := p.CompileSQL(`FROM ref('bsae')`); err == nil || !strings.Contains(err.Error(), "Did you mean base?") {
		t.Errorf("got %v", err)
	}
}

func TestQualifiedNames(t *testing.T) {
	cfg := configure(t, `
-- moult.yaml --
targets:
  dev: {schema_prefix: dev_}
  prod: {schema: prod, database: live}
  ci: {schema: "${MOULT_TEST_UNSET}"}
-- models/base.sql --
SELECT 1
-- models/facts.sql --
MODEL (schema marts); SELECT 1
-- models/orders_v2.sql --
MODEL (version 2); SELECT 2
`)
	for name, want := range map[string]string{
		"main.m": "error M020", "warehouse.main.M": "error M020", "warehouse.m": "error M020",
		"prod.base": "warning M144", "live.prod.base": "warning M144", "marts.facts": "warning M144",
		"prod.orders": "warning M144",
		"main.base":   "", "dev_marts.facts": "", "raw.m": "", "other.main.m": "", "other.prod.base": "", "prod.facts": "",
	} {
		_, found := LoadOverlay(cfg, map[string][]byte{"models/m.sql": []byte("SELECT * FROM " + name)})
		var got []string
		for _, d := range found {
			got = append(got, string(d.Severity)+" "+string(d.Code))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %v, want %q", name, found, want)
		}
	}
}

func TestAnAliasMadeOfASchemaFollowsTheResolver(t *testing.T) {
	const files = `-- models/gold/c.sql --
SELECT 1 AS id
-- models/silver/c.sql --
SELECT 1 AS id
-- models/m.sql --
SELECT gold.c.id FROM gold.c JOIN silver.c ON gold.c.id = silver.c.id
-- moult.yaml --
schema_folders: true
`
	plain, prefixed := compiled(t, files), compiled(t, files+"targets: {dev: {schema_prefix: dev_}}\n")
	from, to := plain.Model("m"), prefixed.Model("m")
	got := from.Query.Resolve(prefixed.Config.Adapter.Dialect, prefixed.Relation).SQL()
	if got != to.Query.SQL() || !strings.Contains(got, `"dev_gold_c".id`) || from.Definition != to.Definition {
		t.Errorf("got %s, and the definitions %s and %s", got, from.Definition, to.Definition)
	}
}
