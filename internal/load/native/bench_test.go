package native

import (
	"fmt"
	"strings"
	"testing"
)

// layeredProject has ten layers, in which each model joins two of the layer before.
func layeredProject(models int) string {
	var files strings.Builder
	files.WriteString("-- sources/raw.yml --\nsources: [{name: feed, schema: raw}]\n")
	kinds := []string{"view", "view", "table", "incremental, unique_key id, cursor day"}
	width := models / 10
	for i := range models {
		left, right := `__source("feed")`, `__source("feed")`
		if i >= width {
			left, right = fmt.Sprintf("ref('m%d')", i-width), fmt.Sprintf("m%d", (i/width-1)*width+i*7%width)
		}
		fmt.Fprintf(&files, "-- models/m%d.sql --\nMODEL (materialized %s);\nWITH joined AS (\n  SELECT l.id, l.day", i, kinds[i%len(kinds)])
		for column := range 12 {
			fmt.Fprintf(&files, ",\n    coalesce(l.c%[1]d, r.c%[1]d) + %d AS c%[1]d", column, i)
		}
		fmt.Fprintf(&files, "\n  FROM %s AS l\n  JOIN %s AS r ON l.id = r.id\n)\nSELECT * FROM joined WHERE id > 0\n", left, right)
	}
	return files.String()
}

func BenchmarkLoad(b *testing.B) {
	for _, models := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(models), func(b *testing.B) {
			cfg := configure(b, layeredProject(models))
			b.ReportAllocs()
			for b.Loop() {
				if p := overlaid(b, cfg, nil); len(p.Models) != models {
					b.Fatalf("got %d models", len(p.Models))
				}
			}
		})
	}
}
