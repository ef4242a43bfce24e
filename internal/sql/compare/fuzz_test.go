package compare

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// FuzzCompare takes any text through parsing, binding and every rule, by giving one of its names a suffix.
func FuzzCompare(f *testing.F) {
	for _, d := range parse.Dialects {
		text, err := os.ReadFile(filepath.Join("..", "bind", "testdata", "references", d.String()+".txt"))
		if err != nil {
			f.Fatal(err)
		}
		for line := range strings.Lines(strings.NewReplacer("«", "", "»", "").Replace(string(text))) {
			f.Add(line, uint8(d), uint8(1), false)
			f.Add("WITH f AS ("+line+") SELECT *, 1 AS n FROM f", uint8(d), uint8(5), true)
		}
	}
	f.Fuzz(func(t *testing.T, sql string, dialect, token uint8, upstream bool) {
		d := parse.Dialects[int(dialect)%len(parse.Dialects)]
		tokens, _ := parse.Lex(sql, d)
		if len(tokens) == 0 {
			return
		}
		at := tokens[int(token)%len(tokens)].End
		e := Edit{Dialect: d, Old: Query{SQL: sql}, New: Query{SQL: sql[:at] + "2" + sql[at:]}}
		e.New.Inputs = []Input{{Name: []string{d.Stored("t", false)}, Columns: strings.Fields(d.Stored("a2 b c", false))}}
		if upstream {
			e.New.Inputs[0].Renames = parseRenames(d.Stored("a>a2", false))
		}
		stored := map[string]bool{}
		for _, query := range []*Query{&e.Old, &e.New} {
			if binding, err := bind.Bind(query.SQL, d, nil); err == nil {
				for _, column := range binding.Output.Columns {
					query.Outputs = append(query.Outputs, column.Name)
				}
			}
		}
		for _, name := range e.Old.Outputs {
			stored[d.Key(name)] = true
		}
		for _, rename := range Compare(e).Renames {
			from, to := d.Key(rename.From), d.Key(rename.To)
			if _, had := stored[from]; !had || stored[to] {
				t.Fatalf("%v cannot be applied to %v", rename, stored)
			}
			stored[from], stored[to] = false, true
		}
	})
}
