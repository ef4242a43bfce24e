package model

import (
	"strings"
	"testing"

	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/sql/parse"
)

func TestPositionsLeadBackToATemplate(t *testing.T) {
	const (
		template = "{# é #}\nSELECT id,\n  {{ sums() }},\n  late FROM {{ ref('orders') }} WHERE wrong"
		sql      = "SELECT id,\n  sum(a),\nsum(b),\n  late FROM orders WHERE wrong"
	)
	span := func(text string) parse.Span {
		return parse.Span{Start: strings.Index(sql, text), End: strings.Index(sql, text) + len(text)}
	}
	r := Rendered{SQL: sql, Map: SourceMap{File: &textfile.File{Path: "m.sql", Text: template}}}
	for _, copied := range []string{"SELECT id,\n  ", ",\n  late FROM ", " WHERE wrong"} {
		segment := Segment{Span: span(copied), FileOffset: strings.Index(template, copied)}
		r.Map.Segments = append(r.Map.Segments, segment)
	}
	q := Query{Inputs: []Input{{Name: "orders"}}}
	hole := Edit{span("orders"), Part{Text: "main.orders", Hole: InputHole}}
	r.Cut(&q, 0, []Edit{hole}, func(s parse.Span) string { return s.Text(sql) })

	rendering := Rendering{Input: func(Input) string { return "SELECT *\nFROM orders" }}
	sent := q.Render(rendering)
	for text, want := range map[string]string{
		"id": "m.sql:2:8", "sum(b)": "m.sql:3:3", "late": "m.sql:4:3", "orders": "m.sql:4:13", "wrong": "m.sql:4:39",
	} {
		if got := r.Pos(span(text)).String(); got != want {
			t.Errorf("%s in the rendered SQL is at %s, not %s", text, got, want)
		}
		if got, _ := q.Locate("m.sql", rendering, strings.Index(sent, text)); got.String() != want {
			t.Errorf("%s in the SQL that is sent is at %s, not %s", text, got, want)
		}
	}
}
