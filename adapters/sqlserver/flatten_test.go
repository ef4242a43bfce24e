package sqlserver

import (
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
)

func TestFlatten(t *testing.T) {
	for statement, want := range map[string]string{
		"WITH a AS (SELECT 1 x) SELECT x FROM a WITH (NOLOCK) ORDER BY x -- stays":  "",
		"SELECT sum(x) OVER (ORDER BY x) FROM (SELECT TOP 1 x FROM t ORDER BY x) q": "",
		"SELECT * FROM (WITH unclosed AS (":                                         "",
		"SELECT * FROM (SELECT x FROM t ORDER BY x -- why\n) q":                     "SELECT * FROM (SELECT x FROM t ORDER BY x OFFSET 0 ROWS) q",
		"INSERT INTO z SELECT * FROM a, (WITH A (x) AS (SELECT a FROM s.a) SELECT a, 'a' FROM t, [a] JOIN a b ON x IS DISTINCT FROM a) q": "" +
			"WITH [A_moult_1] (x) AS (SELECT a FROM s.a) " +
			"INSERT INTO z SELECT * FROM a, (SELECT a, 'a' FROM t, [A_moult_1] AS [a] JOIN [A_moult_1] b ON x IS DISTINCT FROM a) q",
		"WITH a AS (SELECT 1 x), b AS (WITH a AS (SELECT 2 x) SELECT TRIM(x FROM a) y FROM (a CROSS JOIN c)) SELECT * FROM a, b": "" +
			"WITH a AS (SELECT 1 x), [a_moult_1] AS (SELECT 2 x), b AS (SELECT TRIM(x FROM a) y FROM ([a_moult_1] AS a CROSS JOIN c)) SELECT * FROM a, b",
	} {
		got := flatten(statement)
		if want == "" && got != statement || want != "" && strings.ReplaceAll(got, "\n", " ") != want {
			t.Errorf("%s\n got: %s\nwant: %s", statement, got, want)
		}
	}
}

func TestLimit(t *testing.T) {
	for query, want := range map[string]string{
		"WITH a AS (SELECT 1 x) SELECT DISTINCT x FROM a": "WITH a AS (SELECT 1 x) SELECT DISTINCT TOP (2) x FROM a",
		"SELECT 1 x UNION SELECT 2 ORDER BY x":            "SELECT 1 x UNION SELECT 2 ORDER BY x\nOFFSET 0 ROWS FETCH NEXT 2 ROWS ONLY",
		"SELECT 1 x UNION SELECT 2":                       "SELECT TOP (2) * FROM (\nSELECT 1 x UNION SELECT 2\n) AS q",
	} {
		if got := newDialect().Limit(query, 2); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNestedQueriesKeepTheirMeaning(t *testing.T) {
	f := adaptertest.NewFixture(t, adaptertest.Open(t, Adapter, emulator(t)))
	f.Orders("orders")
	const model = `WITH orders AS (SELECT id, amount FROM {orders} WHERE amount > 10), twice AS (SELECT orders.id * 2 AS id FROM orders)
SELECT twice.id FROM twice, orders ORDER BY 1 -- the end`
	f.WantRows("SELECT a.id + b.id AS n FROM (\n"+model+"\n) AS a CROSS JOIN (\n"+model+"\n) AS b", "8")
	for _, view := range []bool{true, false} {
		for _, query := range []string{model, "SELECT q.id FROM (\n" + model + "\n) AS q"} {
			f.MustReplace(adapters.Replacement{Relation: f.Relation("model"), View: view, Query: query})
			f.WantRows("SELECT * FROM {model}", "4")
		}
	}
}
