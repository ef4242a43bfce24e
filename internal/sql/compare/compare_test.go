package compare

import (
	"slices"
	"strings"
	"testing"

	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// scenario is an edit of a query over main.t (id, day, amount, gross) and main.u (id, tax).
// Any other table has unknown columns. Renames are written "a>b c>d".
type scenario struct {
	old, now string
	// want is "same" or "changed", then the renames, then each hint as a~b.
	want string

	dialect                     parse.Dialect
	upstream, applied, declared string // upstream renames columns of t
	oldOutputs, newOutputs      string // where binding cannot tell them
}

func parseRenames(text string) (renames []Rename) {
	for _, field := range strings.Fields(text) {
		from, to, _ := strings.Cut(field, ">")
		renames = append(renames, Rename{From: from, To: to})
	}
	return renames
}

func (s scenario) edit(t *testing.T) Edit {
	d := s.dialect
	stored := func(names string) []string { return strings.Fields(d.Stored(names, false)) }
	e := Edit{Dialect: d, Applied: parseRenames(s.applied), Declared: parseRenames(s.declared)}
	e.Old = Query{SQL: s.old, Inputs: []Input{
		{Name: stored("main t"), Columns: stored("id day amount gross")},
		{Name: stored("main u"), Columns: stored("id tax")},
	}}
	e.New = Query{SQL: s.now, Inputs: slices.Clone(e.Old.Inputs)}
	up := &e.New.Inputs[0]
	up.Renames, up.Columns = parseRenames(s.upstream), nil
	for _, name := range e.Old.Inputs[0].Columns {
		up.Columns = append(up.Columns, renamed(name, up.Renames, d))
	}
	e.Old.Outputs, e.New.Outputs = outputsOf(t, e.Old, s.oldOutputs, d), outputsOf(t, e.New, s.newOutputs, d)
	return e
}

func outputsOf(t *testing.T, query Query, given string, d parse.Dialect) (names []string) {
	if given != "" {
		return strings.Fields(given)
	}
	_, in := resolveInputs(Edit{Dialect: d, New: query})
	binding, err := bind.Bind(query.SQL, d, func(node *parse.Table) *bind.Table {
		if found := in.find(node.Name); found != nil {
			return found.table
		}
		return nil
	})
	if err != nil {
		t.Fatalf("%s: %v", query.SQL, err)
	}
	for _, column := range binding.Output.Columns {
		names = append(names, column.Name)
	}
	return names
}

func (v Verdict) String() string {
	words := []string{"same"}
	if v.Changed {
		words[0] = "changed"
	}
	for _, rename := range v.Renames {
		words = append(words, rename.From+">"+rename.To)
	}
	for _, hint := range v.Similar {
		words = append(words, hint.From+"~"+hint.To)
	}
	if v.Unparsed {
		words = append(words, "unparsed")
	}
	return strings.Join(words, " ")
}

func check(t *testing.T, scenarios []scenario) {
	t.Helper()
	for _, s := range scenarios {
		e := s.edit(t)
		if got := Compare(e).String(); got != s.want {
			t.Errorf("%s\n%s\n got %q\nwant %q", s.old, s.now, got, s.want)
		}
		e.Old.Inputs = nil
		if got := Compare(e).String(); got != s.want {
			t.Errorf("without the old inputs:\n%s\n%s\n got %q\nwant %q", s.old, s.now, got, s.want)
		}
	}
}

// edited builds a scenario from one text in which «old|new» marks each difference.
func edited(text, want string) scenario {
	var old, now strings.Builder
	for {
		head, rest, found := strings.Cut(text, "«")
		old.WriteString(head)
		now.WriteString(head)
		if !found {
			return scenario{old: old.String(), now: now.String(), want: want}
		}
		var difference string
		difference, text, _ = strings.Cut(rest, "»")
		was, is, _ := strings.Cut(difference, "|")
		old.WriteString(was)
		now.WriteString(is)
	}
}

func (s scenario) on(d parse.Dialect) scenario      { s.dialect = d; return s }
func (s scenario) carrying(renames string) scenario { s.upstream = renames; return s }
func (s scenario) after(renames string) scenario    { s.applied = renames; return s }
func (s scenario) declaring(text string) scenario   { s.declared = text; return s }
func (s scenario) giving(old, now string) scenario  { s.oldOutputs, s.newOutputs = old, now; return s }

func TestCaseCountsInAJSONKeyAlone(t *testing.T) {
	for _, d := range []parse.Dialect{parse.DuckDB, parse.BigQuery} {
		check(t, []scenario{
			edited("SELECT id, gross.«Name|name» AS n FROM t", "changed").on(d),
			edited("SELECT id FROM t WHERE t.gross.a.«Kind|kind» IS NULL", "changed").on(d),
			edited("«SELECT T.Gross.Name AS n FROM Main.T|select t.gross.Name as n from main.t»", "same").on(d),
		})
	}
}

func TestPureRenames(t *testing.T) {
	check(t, []scenario{
		edited("SELECT id, amount«| AS revenue» FROM t", "same amount>revenue"),
		edited("SELECT id, «amount AS revenue|amount» FROM t", "same revenue>amount"),
		edited("SELECT id, amount«| AS revenue» FROM elsewhere WHERE amount > 0 ORDER BY amount", "same amount>revenue"),
		edited("SELECT amount«| AS revenue» FROM here JOIN there ON true ORDER BY amount", "same amount>revenue"),
		edited("«SELECT id, amount, ROUND(amount*2, 2) AS a FROM t|select round( AMOUNT * 2,2) b, amount /* x */ c, "+
			"id, from t;»", "same amount>c a>b"),
		edited("SELECT id, sum(amount) AS «amount|revenue» FROM t WHERE amount > 0 GROUP BY id HAVING sum(amount) > 1",
			"same amount>revenue"),
		edited("SELECT id, sum(amount) AS «amount|revenue» FROM elsewhere WHERE amount > 0 GROUP BY id",
			"same amount>revenue"),
		edited("SELECT amount, amount AS «a|b» FROM t", "same a>b"),
		edited("SELECT id, count(*)«| AS n» FROM t GROUP BY 1", "same count_star()>n").giving("id count_star()", "id n"),
		edited("SELECT *, amount * 2 AS «a|b» FROM elsewhere", "same a>b").giving("amount a", "amount b"),
		edited("SELECT *«| RENAME (amount AS revenue)» FROM t", "same amount>revenue"),
		edited("SELECT * EXCLUDE (day) RENAME amount AS «a|b» FROM elsewhere", "same a>b").giving("id a", "id b"),
		edited("WITH final AS (SELECT id, amount«| AS revenue» FROM t) SELECT * FROM final", "same amount>revenue"),
		edited("SELECT id AS «a|b» FROM t UNION ALL SELECT tax AS «a|b» FROM u ORDER BY «a|b»", "same a>b"),
		edited("SELECT id AS «a|b» FROM t UNION ALL BY NAME SELECT tax AS «a|b» FROM u", "same a>b"),
		edited("SELECT «a: amount|amount AS b» FROM t", "same a>b"),
		edited("SELECT «a|b» = amount * 2 FROM t", "same a>b").on(parse.TSQL),
		edited(`SELECT amount«| AS "Amount"» FROM t`, "same amount>Amount").on(parse.Postgres),
		edited("SELECT amount::int«| AS revenue» FROM t", "same amount>revenue").on(parse.Postgres),
		edited("SELECT amount«| AS revenue» FROM t", "same AMOUNT>REVENUE").on(parse.Snowflake),
		edited("SELECT id, amount«| AS Amount» FROM t", "same"),
		edited("SELECT «id, amount|amount, id» FROM t", "same"),
	})
}

func TestTheRenameMustBeTheWholeChange(t *testing.T) {
	check(t, []scenario{
		edited("SELECT id, «amount|round(amount, 2) AS revenue» FROM t", "changed amount~revenue"),
		edited("WITH b AS (SELECT amount + «0|1» AS amount FROM t) SELECT amount«| AS revenue» FROM b",
			"changed amount~revenue"),
		edited("WITH b AS (SELECT amount«| AS revenue» FROM t) SELECT «amount|revenue» FROM b", "changed amount~revenue"),
		edited("SELECT amount«| AS revenue» FROM t «INNER|LEFT» JOIN u USING (id)", "changed amount~revenue"),
		edited("SELECT amount«| AS revenue» FROM «t|elsewhere»", "changed amount~revenue"),
		edited("SELECT amount«| AS revenue» FROM t WHERE day <> '«void|VOID»'", "changed amount~revenue"),
		edited("SELECT amount«| AS revenue», «1|2» AS batch FROM t", "changed amount~revenue"),
		edited("SELECT amount«| AS revenue, 5 AS tax» FROM t", "changed amount~revenue"),
		edited("SELECT «|DISTINCT» amount«| AS revenue» FROM t", "changed amount~revenue"),
		edited("SELECT id, «amount|gross» FROM t", "changed"),
		edited("SELECT «t.id AS a|u.id AS b» FROM t, u", "changed a~b"),
		edited("SELECT amount * 2 AS «a|b» FROM t GROUP BY «a|b»", "changed a~b"),
		edited("SELECT amount * 2 AS «a|b», «a|b» + 1 AS c FROM t", "changed a~b"),
		edited("SELECT day.«name AS a|Name AS b» FROM t", "changed a~b"),
		edited("SELECT «e.v.name.lower() AS a FROM raw.elsewhere|E.V.name.LOWER() AS b FROM RAW.ELSEWHERE» e", "same a>b"),
		edited("SELECT v:«name AS a|Name AS b» FROM elsewhere", "changed A~B").on(parse.Snowflake),
	})
}

func TestAnAliasThatChangesWhatANameMeansIsNoRename(t *testing.T) {
	check(t, []scenario{
		edited("SELECT amount * -1 AS «amount|revenue» FROM t ORDER BY amount LIMIT 1", "changed amount~revenue"),
		edited("SELECT amount AS «a|gross» FROM t ORDER BY gross LIMIT 1", "changed a~gross"),
		edited("SELECT amount AS «a|gross» FROM t QUALIFY rank() OVER (ORDER BY gross) = 1", "changed a~gross"),
		edited("SELECT amount * 2 AS «a|b» FROM elsewhere WHERE a > 0", "changed a~b"),
		edited("SELECT amount * 2 AS «a|b» FROM elsewhere WHERE b > 0", "changed a~b"),
		edited("SELECT amount % 2 AS «amount|odd» FROM t GROUP BY amount", "changed amount~odd").on(parse.BigQuery),
		edited("SELECT amount % 2 AS «amount|odd» FROM t GROUP BY amount", "same amount>odd"),
		edited("WITH f AS (SELECT id AS «a|c», day AS «b|a» FROM t) SELECT * FROM f WHERE a > 0", "changed"),
		edited("WITH f AS (SELECT amount AS «a|b» FROM t) SELECT *, to_json(f) AS j FROM f", "changed a~b"),
		edited("WITH f AS (SELECT amount AS «a|tax» FROM t) SELECT f.* FROM f NATURAL JOIN u", "changed a~tax"),
		edited("WITH f AS (SELECT amount AS «a|b», id FROM t) SELECT * FROM f WHERE COLUMNS('a|id') > 0", "changed a~b"),
		edited("SELECT id AS «a|b» FROM t UNION ALL BY NAME SELECT tax AS a FROM u", "changed"),
		edited("SELECT amount AS «a|b» FROM t FOR JSON PATH", "changed").on(parse.TSQL).giving("json", "json"),
	})
}

func TestNamesThatAreReadWithoutBeingWritten(t *testing.T) {
	check(t, []scenario{
		edited("SELECT -id AS «id|b» FROM t ORDER BY COLUMNS('id') LIMIT 1", "changed id~b"),
		edited("SELECT «id, day|day, id» FROM t ORDER BY COLUMNS(*) LIMIT 1", "changed"),
		edited("SELECT amount AS «a|b» FROM t WHERE COLUMNS(*) IS NOT NULL", "same a>b"),
		edited("SELECT alias(1) AS «a|b» FROM t", "changed a~b"),
		edited("SELECT -id AS «id|b» FROM t ORDER BY IDENTIFIER('id') LIMIT 1", "changed ID~B").on(parse.Snowflake),
		edited("SELECT amount AS «a|b» FROM IDENTIFIER('t')", "same A>B").on(parse.Snowflake),
		edited("SELECT v[0].«name AS a|Name AS b» FROM elsewhere", "changed A~B").on(parse.Snowflake),
		edited("SELECT amount AS «a|b» FROM t UNION ALL SELECT 1 FOR JSON PATH", "changed").on(parse.TSQL).giving("json",
			"json"),
	})
}

func TestEqualExpressionsMayFeedDifferentColumns(t *testing.T) {
	check(t, []scenario{
		edited("SELECT id AS «a|b» FROM t WHERE day > 0 UNION ALL BY NAME SELECT id AS «b|c» FROM t", "changed a~c"),
		edited("SELECT *, 1 AS «a|b», 1 AS «b|c» FROM here UNION ALL SELECT *, 2, 3 FROM there", "changed a~c").
			giving("x a b", "x b c"),
		edited("WITH f AS (SELECT id AS «a|b», id AS «b|c» FROM t) SELECT * REPLACE (0 AS b) FROM f ORDER BY 1 LIMIT 1",
			"changed a~c"),
		edited("SELECT *, 1 AS «a|b» FROM here UNION ALL SELECT *, 2 FROM there", "same a>b").giving("x a", "x b"),
	})
}

func TestRepeatedNames(t *testing.T) {
	check(t, []scenario{
		edited("SELECT id AS a, day AS «b|a» FROM t WHERE a > 0", "changed b~a_1").giving("a b", "a a_1"),
		edited("SELECT id AS a, day AS «a|b», gross AS «a_1|c» FROM t", "changed a_1~b a_1_1~c").giving("a a_1 a_1_1",
			"a b c"),
		edited("WITH f AS (SELECT id, day«| AS id» FROM t) SELECT * RENAME (id AS k) FROM f", "changed").
			giving("k day", "k id_1"),
		edited("SELECT «*, 1 AS a|1 AS a, *» FROM elsewhere", "changed").giving("a a_1", "a a_1"),
		edited("SELECT id AS «a|b», day AS «b|a» FROM t", "changed").giving("cut1 cut2", "cut2 cut1"),
	})
}

func TestNeverGuesses(t *testing.T) {
	check(t, []scenario{
		edited("SELECT amount AS «a|b», amount * 2 AS «b|a» FROM t", "changed"),
		edited("SELECT amount«| AS gross», gross«| AS amount» FROM t", "changed"),
		edited("SELECT amount AS «a|b», gross AS «b|c» FROM t", "changed"),
		edited("SELECT «amount AS a, amount AS b|amount AS c» FROM t", "changed a~c b~c"),
		edited("SELECT «amount AS a|amount AS b, amount AS c» FROM t", "changed a~b a~c"),
		edited("SELECT amount AS «a|c», amount AS «b|d», id AS «e|f» FROM t", "changed a~c b~c a~d b~d e~f"),
		edited("SELECT amount«| AS revenue» FROM t WHERE > >", "changed unparsed").giving("amount", "revenue"),
	})
}

func TestOrderByAndQualifyNeedProof(t *testing.T) {
	check(t, []scenario{
		edited("SELECT amount«| AS revenue» FROM t QUALIFY rank() OVER (ORDER BY «amount|revenue») = 1",
			"same amount>revenue"),
		edited("SELECT amount * 2 AS «a|b» FROM t ORDER BY «a|b» DESC, «a|b» + id", "same a>b"),
		edited("WITH c AS (SELECT amount FROM t) SELECT amount * 2 AS «a|b» FROM c ORDER BY «a|b»", "same a>b"),
		edited("SELECT amount * 2 AS «a|gross» FROM t QUALIFY rank() OVER (ORDER BY «a|gross») = 1", "changed a~gross"),
		edited("SELECT «gross AS a|gross» FROM t ORDER BY «a|gross»", "changed a~gross"),
		edited("SELECT amount * 2 AS «amount|b» FROM t ORDER BY «amount|b»", "changed amount~b"),
		edited("SELECT amount * 2 AS «a|b» FROM t, read_csv('f') ORDER BY «a|b»", "changed a~b"),
		edited("SELECT amount * 2 AS «a|b» FROM elsewhere ORDER BY «a|b»", "changed a~b"),
		edited("SELECT amount AS «a|b», id FROM t ORDER BY «id|b»", "changed a~b"),
	})
}

func TestReorderingNeedsNoPositions(t *testing.T) {
	const list = "«id, day, max(amount) AS a|day, id, max(amount) AS b» FROM t "
	check(t, []scenario{
		edited("SELECT id, day, max(amount) AS «a|b» FROM t GROUP BY 1, 2", "same a>b"),
		edited("SELECT "+list+"GROUP BY id, day LIMIT 1", "same a>b"),
		edited("SELECT "+list+"GROUP BY ALL", "same a>b"),
		edited("SELECT "+list+"GROUP BY 1, 2", "changed a~b"),
		edited("SELECT "+list+"GROUP BY (1, 2)", "changed a~b"),
		edited("SELECT "+list+"GROUP BY ROLLUP (1, 2)", "changed a~b"),
		edited("SELECT "+list+"GROUP BY ALL ORDER BY 1", "changed a~b"),
		edited("SELECT "+list+"GROUP BY ALL ORDER BY #1", "changed a~b"),
		edited("(SELECT "+list+"GROUP BY ALL) ORDER BY 1", "changed a~b"),
		edited("SELECT "+list+"GROUP BY ALL ORDER BY ALL", "changed a~b"),
		edited("SELECT DISTINCT ON (1) "+list+"GROUP BY ALL", "changed a~b"),
		edited("SELECT "+list+"GROUP BY ALL UNION ALL SELECT 1, 2, 3", "changed a~b"),
	})
}

func TestDeclaredRenames(t *testing.T) {
	check(t, []scenario{
		edited("SELECT amount«| AS revenue» FROM t", "same").declaring("amount>revenue"),
		edited("SELECT «amount|round(amount) AS revenue» FROM t", "changed").declaring("amount>revenue"),
		edited("SELECT amount AS «a|c», amount AS «b|d» FROM t", "same b>d").declaring("a>c"),
		edited("SELECT amount AS «a|c», gross AS «b|d» FROM t", "changed").declaring("a>d b>c"),
		edited("SELECT amount AS «a|b» FROM t", "changed").declaring("leftover>b"),
		edited("SELECT * FROM t", "same").carrying("amount>revenue").declaring("amount>revenue"),
	})
}

func TestRenamesOfAFailedBuild(t *testing.T) {
	check(t, []scenario{
		edited("SELECT amount«| AS revenue» FROM t", "same").after("amount>revenue"),
		edited("SELECT amount FROM t", "same revenue>amount").after("amount>revenue"),
		edited("SELECT amount«| AS net» FROM t", "same revenue>net").after("amount>revenue"),
		edited("SELECT amount FROM t«| WHERE id > 0»", "changed revenue~amount").after("amount>revenue"),
		edited("SELECT amount AS a, gross AS b FROM t", "same b>a c>b").after("b>c a>b"),
		edited("SELECT amount AS a, amount AS b FROM t", "same c>a d>b").after("a>c b>d"),
		edited("SELECT * FROM t", "same").carrying("amount>revenue").after("amount>revenue"),
		edited("SELECT * FROM t", "same revenue>amount").carrying("amount>revenue revenue>amount").after("amount>revenue"),
	})
}

func TestUpstreamRenamesAreCarried(t *testing.T) {
	scenarios := []scenario{
		edited("SELECT * FROM t", "same amount>revenue"),
		edited("WITH k AS (SELECT x.* EXCLUDE (day) FROM main.t x WHERE id > 0) SELECT * FROM k JOIN u USING (id)",
			"same amount>revenue"),
		edited("SELECT * FROM t, elsewhere", "same amount>revenue").giving("id day amount gross x", "id day revenue gross x"),
		edited("SELECT * FROM t UNION ALL SELECT 1, 2, 3, 4", "same amount>revenue"),
		edited("SELECT 1 AS a, 2 AS b, 3 AS amount, 4 AS d UNION ALL SELECT * FROM t", "same"),
		edited("SELECT * FROM t UNION ALL BY NAME SELECT 1 AS amount", "same"),
		edited("SELECT * FROM t AS x(a, b, amount)", "same"),
		edited("SELECT *, id + 1 AS «a|b» FROM t", "same amount>revenue a>b"),
		edited("SELECT * FROM t«| WHERE id > 0»", "changed amount~revenue"),
		edited("SELECT id, «amount|revenue» FROM t WHERE t.«amount|revenue» > 0 ORDER BY «amount|revenue»",
			"changed amount>revenue"),
		edited("WITH k AS (SELECT «amount|revenue» FROM t) SELECT «amount|revenue» FROM k", "changed amount>revenue"),
		edited("SELECT * REPLACE («amount|revenue» * 2 AS «amount|revenue») FROM t", "changed amount>revenue"),
		edited("SELECT «amount|revenue» FROM t JOIN elsewhere ON true", "changed amount>revenue"),
		edited("SELECT «amount|revenue» AS paid FROM t", "changed"),
		edited("SELECT «amount|revenue AS amount» FROM t", "changed"),
		edited("SELECT «amount|gross» FROM t", "changed"),
		edited("SELECT «amount|revenue AS net» FROM t", "changed amount~net"),
		edited("SELECT «amount|revenue» FROM t WHERE «amount > 0|revenue > 1»", "changed amount~revenue"),
		edited("SELECT e.«amount|revenue» FROM t, elsewhere e", "changed"),
	}
	for i := range scenarios {
		scenarios[i].upstream = "amount>revenue"
	}
	check(t, append(scenarios,
		edited("SELECT * FROM t", "same amount>net").carrying("amount>revenue revenue>net"),
		edited("SELECT * FROM t", "same gross>net amount>gross").carrying("gross>net amount>gross"),
		edited("SELECT * FROM t", "same").carrying("amount>x gross>amount x>gross"),
		edited("SELECT * FROM t, u", "same id>key id_1>id").carrying("id>key").
			giving("id day amount gross id_1 tax", "key day amount gross id tax"),
	))
}

func TestInputsThatChangeUnderAQuery(t *testing.T) {
	query := func(sql, outputs string, input Input) Query {
		return Query{SQL: sql, Outputs: strings.Fields(outputs), Inputs: []Input{input}}
	}
	orders := Input{Name: []string{"main", "orders"}, Columns: []string{"id", "amount"}}
	changed := func(columns, renames string) Input {
		return Input{Name: orders.Name, Columns: strings.Fields(columns), Renames: parseRenames(renames)}
	}
	moved := Input{Name: []string{"main", "sales"}, Formerly: orders.Name, Columns: orders.Columns}
	const star = "SELECT * FROM orders"
	for _, c := range []struct {
		old, now Query
		want     string
	}{
		{query(star, "id amount", orders), query(star, "id revenue", changed("id revenue", "")), "same"},
		{
			query(star, "id amount", orders),
			query(star, "id revenue amount", changed("id revenue amount", "amount>revenue")), "same amount>revenue",
		},
		{
			query(star, "id amount", orders), query(star, "id revenue",
				Input{Name: orders.Name, Renames: parseRenames("amount>revenue")}), "same amount>revenue",
		},
		{
			query("SELECT *, 1 AS a FROM orders", "id amount a", orders),
			query("SELECT *, 1 AS b FROM orders", "id tax b", changed("id tax", "")), "same a>b",
		},
		{
			query("SELECT orders.id, orders.* FROM main.orders", "id", orders),
			query("SELECT sales.id, sales.* FROM main.sales", "id", moved), "same",
		},
		{
			query("SELECT orders.id FROM main.orders", "id", orders),
			query("SELECT orders.id AS k FROM main.sales AS orders", "k", moved), "same id>k",
		},
		{
			query("SELECT id FROM main.orders ???", "id", orders), query("SELECT id FROM main.sales ???", "id", moved),
			"same unparsed",
		},
		{
			query("SELECT id FROM main.orders", "id", orders),
			query("SELECT id FROM main.sales", "id", Input{Name: moved.Name}), "changed",
		},
	} {
		if got := Compare(Edit{Old: c.old, New: c.now}).String(); got != c.want {
			t.Errorf("%s\n%s\n got %q\nwant %q", c.old.SQL, c.now.SQL, got, c.want)
		}
	}
}

func TestTheCaseOfAFieldCountsInAQueryThatCannotBeParsed(t *testing.T) {
	const old = "SELECT payload.name FROM t ) ("
	for sql, changed := range map[string]bool{"select PAYLOAD.name from T ) (": false,
		"SELECT payload.Name FROM t ) (": true} {
		got := Compare(Edit{Dialect: parse.DuckDB, Old: Query{SQL: old}, New: Query{SQL: sql}})
		if !got.Unparsed || got.Changed != changed {
			t.Errorf("%s: %+v", sql, got)
		}
	}
}
