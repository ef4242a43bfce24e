package refactor

import (
	"fmt"
	"strings"
	"testing"
)

// wideProject has ten layers of models with 14 columns, each of which joins two of the
// layer before. The first model's column c0 passes, by name, to a tenth of them.
func wideProject(models int) map[string]string {
	files := map[string]string{"sources/raw.yml": "sources: [{name: feed, schema: raw}]\n"}
	kinds := []string{"view", "view", "table", "table", "incremental, unique_key id, cursor day"}
	width := models / 10
	for i := range models {
		left, right := `__source("feed")`, `__source("feed")`
		if i >= width {
			left, right = fmt.Sprintf("ref('m%d')", i-width), fmt.Sprintf("m%d", (i/width-1)*width+(i*7+3)%width)
		}
		if i < width/10 && i > 0 {
			left = "m0"
		}
		var query strings.Builder
		fmt.Fprintf(&query, "MODEL (materialized %s);\nWITH joined AS (\n  SELECT l.id, l.day, l.c0",
			kinds[i%len(kinds)])
		outputs := "id, day, c0"
		for column := 1; column < 12; column++ {
			fmt.Fprintf(&query, ",\n    coalesce(l.c%[1]d, r.c%[1]d) + %d AS c%[1]d", column, i)
			outputs += fmt.Sprint(", c", column)
		}
		fmt.Fprintf(&query, "\n  FROM %s AS l\n  JOIN %s AS r ON l.id = r.id\n)\nSELECT %s FROM joined WHERE c0 > 0\n",
			left, right, outputs)
		files[fmt.Sprintf("models/m%d.sql", i)] = query.String()
	}
	return files
}

// One operation reads and compiles the project, plans the rename, and compiles the result.
func BenchmarkRenameThatReaches500Of5000Models(b *testing.B) {
	f := newFolder(b, wideProject(5000))
	b.ReportAllocs()
	for b.Loop() {
		plan, err := Rename(f.load(b), nil, Request{Model: "m0", Column: "c0", NewName: "renamed"})
		must(b, err)
		if len(plan.Files) != 500 || len(plan.Blocked) > 0 {
			b.Fatalf("%d files are edited, with the blockers %q", len(plan.Files), reasons(plan.Blocked))
		}
	}
}
