package parse

import (
	"fmt"
	"strings"
	"testing"
)

func BenchmarkCorpus(b *testing.B) {
	type sample struct {
		sql     string
		dialect Dialect
	}
	var samples []sample
	for _, d := range Dialects {
		for _, sql := range corpus(b, d) {
			samples = append(samples, sample{sql, d})
		}
	}
	for _, step := range []struct {
		name string
		run  func(sql string, d Dialect)
	}{
		{"Lex", func(sql string, d Dialect) { _, _ = Lex(sql, d) }},
		{"Parse", func(sql string, d Dialect) { _, _ = Parse(sql, d) }},
		{"Tables", func(sql string, d Dialect) { _, _ = Tables(sql, d) }},
		{"Fingerprint", func(sql string, d Dialect) { Fingerprint(sql, d) }},
	} {
		b.Run(step.name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				step.run(samples[i%len(samples)].sql, samples[i%len(samples)].dialect)
			}
		})
	}
}

// longQueries grows a query in each of the ways that real ones grow.
var longQueries = []struct{ name, head, part, tail string }{
	{"columns", "SELECT 1", ", round(t.a%[1]d * 2) AS b%[1]d", " FROM t"},
	{"operators", "SELECT 1 FROM t WHERE true", " OR a BETWEEN %[1]d AND (b + 1)", ""},
	{"cases", "SELECT CASE", " WHEN a = %[1]d THEN 'v'", " END FROM t"},
	{"unions", "SELECT 0", " UNION ALL (SELECT a FROM t%[1]d)", ""},
	{"ctes", "WITH c AS (SELECT 1)", ", c%[1]d AS (SELECT a FROM c)", " FROM c"},
	{"joins", "SELECT 1 FROM t", " JOIN t%[1]d ON t.a = t%[1]d.a", ""},
	{"rows", "VALUES (0, 'v')", ", (%[1]d, 'v')", ""},
}

func longQuery(head, part, tail string, parts int) string {
	var sql strings.Builder
	sql.WriteString(head)
	for i := range parts {
		fmt.Fprintf(&sql, part, i)
	}
	return sql.String() + tail
}

// Time is linear in a query's length if MB/s stays level as the parts grow.
func BenchmarkLength(b *testing.B) {
	for _, shape := range longQueries {
		for _, parts := range []int{100, 1000, 10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d", shape.name, parts), func(b *testing.B) {
				sql := longQuery(shape.head, shape.part, shape.tail, parts)
				b.SetBytes(int64(len(sql)))
				for b.Loop() {
					mustParse(b, sql, DuckDB)
				}
			})
		}
	}
}
