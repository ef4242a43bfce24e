package parse

import (
	"errors"
	"testing"
)

func FuzzParse(f *testing.F) {
	for _, d := range Dialects {
		for _, sql := range corpus(f, d) {
			f.Add(sql, uint8(d))
		}
	}
	f.Fuzz(func(t *testing.T, sql string, dialect uint8) {
		d := Dialects[int(dialect)%len(Dialects)]
		inText := func(span Span) {
			if span.Start > span.End || !(Span{0, len(sql)}).Contains(span) {
				t.Fatalf("%v is no span of %d bytes", span, len(sql))
			}
		}
		tokens, _ := Lex(sql, d)
		end := 0
		for _, token := range tokens {
			if inText(token.Span); token.Start < end || token.Start == token.End {
				t.Fatalf("token %v follows byte %d", token, end)
			}
			if end = token.End; token.IsName() && token.Value(sql, d) == "" && token.End-token.Start > len(`U&""""`) {
				t.Fatalf("the name %s has no value", token.Text(sql))
			}
		}
		query, err := Parse(sql, d)
		if failure, ok := errors.AsType[*Error](err); ok {
			inText(Span{failure.Offset, failure.Offset})
		} else {
			inText(query.Span)
		}
		uses, tablesErr := Tables(sql, d)
		if (err == nil) != (tablesErr == nil) {
			t.Fatalf("Parse says %v, and Tables %v", err, tablesErr)
		}
		for _, use := range uses {
			inText(use.Span)
		}
		if Fingerprint("/* a comment */\n"+sql, d) != Fingerprint(sql, d) {
			t.Fatal("a comment changes the fingerprint")
		}
	})
}
