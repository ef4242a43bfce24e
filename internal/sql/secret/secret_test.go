package secret

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/moult/moult/internal/sql/parse"
)

var dialects = []parse.Dialect{parse.DuckDB, parse.Postgres, parse.Snowflake, parse.BigQuery, parse.Databricks, parse.TSQL}

func document(sql string) []byte {
	encoded, _ := json.Marshal(map[string]any{"name": "12345678", "rows": 12345678, "sql": sql})
	return encoded
}

func TestAnyValueIsSealedAndComesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		syntax := rapid.SampledFrom(dialects).Draw(t, "syntax")
		odd := rapid.StringOfN(rapid.RuneFrom([]rune("a'\"\\\n\r<&é $-")), 0, 6, -1)
		value := odd.Draw(t, "before") + "pepper77" + odd.Draw(t, "after")
		sql := "SELECT md5(a || " + syntax.QuoteString(value) + "),\n12345678, 123456789 FROM t"
		s := NewSet(syntax)
		s.Add("SALT", value)
		s.AddLiteral("SALT", syntax.QuoteString(value))
		s.AddLiteral("PIN", "12345678")

		sealed, _ := s.Seal(document(sql))
		if text := string(sealed); strings.Contains(text, "pepper") || strings.Count(text, "12345678") != 3 || !json.Valid(sealed) {
			t.Fatalf("sealed as %s", sealed)
		}
		stranger := NewSet(syntax)
		for _, back := range [][]byte{
			s.Unseal(sealed),
			stranger.Knowing(slices.Values([]string{sql})).Unseal(sealed),
			stranger.Knowing(slices.Values([]string{sql})).Unseal(stranger.SealAll(document(sql))),
		} {
			if string(back) != string(document(sql)) {
				t.Fatalf("came back as %s", back)
			}
		}
		if shown := string(stranger.Unseal(sealed)) + s.Redact("cannot read "+value+" in "+sql); strings.Contains(shown, "pepper") {
			t.Fatalf("shown as %s", shown)
		}
	})
}

func TestAShortCredentialIsRedactedOnlyInQuotes(t *testing.T) {
	if !Is("an", "DB_PASSWORD") || Is("1234567", "REGION") || !Is("12345678") || Is("", "password") {
		t.Error("Is draws the line elsewhere")
	}
	s := NewSet(parse.DuckDB)
	s.Add("DB_PASSWORD", "an")
	if got := s.Redact(`cannot use 'an' as an "an"`); got != `cannot use '${DB_PASSWORD}' as an "${DB_PASSWORD}"` {
		t.Error(got)
	}
}

func TestPasswordSpills(t *testing.T) {
	for dsn, want := range map[string]bool{
		"postgres://u:p@host:5432/db?sslmode=require":  false,
		"postgres://u:p%2F%40@host/db":                 false,
		"postgres://host:5432/db?user=me@corp":         false,
		"sqlserver://host:1433?user+id=me@corp":        false,
		"sqlserver://u:p@ss@host?database=d":           false,
		"host=h password=a/b@c":                        false,
		"u:p@account/db":                               false,
		"postgres://u:12/34@host/db":                   true,
		"postgres://u:p@decoy:1/tail@host/db":          true,
		"postgres://u:p@decoy/x?user=tail@host/db":     true,
		"sqlserver://u:p@decoy?a=tail@host?database=d": true,
		"sqlserver://u:p@decoy#tail@host":              true,
		"token:p@decoy/a://b@host/path":                true,
	} {
		if PasswordSpills(dsn) != want {
			t.Errorf("%s: want %v", dsn, want)
		}
	}
}
