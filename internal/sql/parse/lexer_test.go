package parse

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestTokensFollowTheDialect(t *testing.T) {
	for _, c := range []struct {
		dialect Dialect
		marked  string // each token stands between ‹ and ›
	}{
		{DuckDB, `‹'a''b'› ‹'\'› ‹e'\''› ‹"a""b"› ‹$x$ $$ $x$› ‹$1› ‹1_000.5e-3›‹::›‹größe› /* /* */ */ ‹t›‹.›‹1› -- x`},
		{DuckDB, "‹a›‹<›‹-›‹1›\u00a0‹a›‹->>›‹b›‹//›‹2›‹*›/* */‹.5›"},
		{Postgres, `‹a›‹<›‹-›‹1› ‹a›‹#>>›‹b›‹?|›‹c›‹@-›‹d›‹+›-- x`},
		{Snowflake, "‹'\\''› ‹$$'$$› ‹v›‹:›‹a$b› /* /* */ ‹@stage› // x"},
		{BigQuery, "‹\"a\"› ‹'''a'b'''› ‹r'\\''› ‹`a\\`b`› ‹@@x› # x"},
		{Databricks, "‹`a``b`› ‹r'\\'› ‹1BD› ‹1st›‹?::›‹int›"},
		{TSQL, `‹[a]]b]› ‹N'\'› ‹#temp› ‹@v› ‹$1.5›`},
	} {
		sql := strings.NewReplacer("‹", "", "›", "").Replace(c.marked)
		tokens, err := Lex(sql, c.dialect)
		got, copied := "", 0
		for _, token := range tokens {
			got, copied = got+sql[copied:token.Start]+"‹"+token.Text(sql)+"›", token.End
		}
		if got += sql[copied:]; got != c.marked || err != nil {
			t.Errorf("%s: %v\n got %s\nwant %s", c.dialect, err, got, c.marked)
		}
	}
}

func TestQuotedTextIsOneTokenWithTheSameValue(t *testing.T) {
	pieces := []string{"a", "B", "é", " ", "'", `"`, "`", "[", "]", `\`, "n", "\n", "$$", "--", "/*", ";", "select"}
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		text := ""
		for range 1 + random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		for _, d := range Dialects {
			written := []string{d.Quote(text), d.QuoteIfNeeded(text)}
			if d != TSQL || !strings.Contains(text, "\\\n") { // the server drops one of these pairs, and the lexer does not
				written = append(written, d.QuoteString(text))
			}
			for _, sql := range written {
				tokens, err := Lex(sql, d)
				if err != nil || len(tokens) != 1 || d.Stored(tokens[0].Value(sql, d), tokens[0].Kind != Word) != text {
					t.Fatalf("%s: %q is written %s, which is read as %v: %v", d, text, sql, tokens, err)
				}
			}
		}
	}
}

func TestCaseOfNames(t *testing.T) {
	bare, lower, upper := Ident{Name: "Amount"}, Ident{Name: "amount", Quoted: true}, Ident{Name: "AMOUNT", Quoted: true}
	for _, d := range Dialects {
		if d.SameName(bare, lower) != (d != Snowflake) || d.SameName(bare, upper) != (d != Postgres) {
			t.Errorf(`%s: Amount is "amount": %t, and "AMOUNT": %t`, d, d.SameName(bare, lower), d.SameName(bare, upper))
		}
	}
}

func TestFingerprint(t *testing.T) {
	for _, c := range []struct {
		dialect Dialect
		a, b    string
		same    bool
	}{
		{DuckDB, "select Round(a*2,1e3) from t", "SELECT round( A * 2, 1E3 ) -- why\nFROM /* x */ T;", true},
		{DuckDB, "SELECT 'a'", "SELECT 'A'", false},
		{DuckDB, "SELECT 'a b'", "SELECT 'a  b'", false},
		{DuckDB, "SELECT 'a -- b'", "SELECT 'a -- c'", false},
		{DuckDB, "SELECT a b", "SELECT ab", false},
		{DuckDB, "SELECT 1.0", "SELECT 1.00", false},
		{DuckDB, "SELECT 'open", "SELECT 'OPEN", false},
		{Postgres, `SELECT "a"`, `SELECT "A"`, false},
		{Snowflake, "SELECT v:a.b[0].c::int x", "select V:a.b[0].c::INT X", true},
		{Snowflake, "SELECT v:a.b[0].c", "SELECT v:a.b[0].C", false},
		{Snowflake, "SELECT v[i + 1].c", "SELECT v[i + 1].C", false},
	} {
		if same := Fingerprint(c.a, c.dialect) == Fingerprint(c.b, c.dialect); same != c.same {
			t.Errorf("%s: %q and %q: same is %t", c.dialect, c.a, c.b, same)
		}
	}
}

// Fingerprints are stored, so another way of computing them would make every model look modified.
func TestFingerprintsStayAsTheyAreStored(t *testing.T) {
	if got, want := Fingerprint(`select "a", 'b', 1e3 from t`, DuckDB), "f64d5393ffc535f971b05f5935831ca4"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSplitStatements(t *testing.T) {
	got := SplitStatements("-- first\nSELECT ';';; /* ; */ SELECT $$;$$ -- last\n; -- nothing", Postgres)
	if want := []string{"SELECT ';'", "SELECT $$;$$"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
