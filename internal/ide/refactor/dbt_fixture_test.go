package refactor

import (
	"cmp"
	"regexp"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/duckdb"
	"github.com/moult/moult/adapters/postgres"
	"github.com/moult/moult/internal/base/filetx"
	"github.com/moult/moult/internal/ide/lineage"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/model"
)

// A dbtCase is a project's files before and after an edit. Each starts with a line `== path`, and «old|new» marks
// what changes, in a path too.
type dbtCase string

var fileStart = regexp.MustCompile(`(?m)^== `)

// files gives the files before the edit for side $1, and after it for $2.
func (c dbtCase) files(side, newline string) map[string]string {
	files := map[string]string{projectFile: "name: shop\nprofile: shop\n"}
	for _, file := range fileStart.Split(string(c), -1)[1:] {
		if name, text, _ := strings.Cut(marked.ReplaceAllString(file, side), "\n"); name != "" {
			files[name] = strings.ReplaceAll(text, "\n", newline)
		}
	}
	return files
}

// open loads the files before the edit. The table raw has the columns id, amount and note.
func (c dbtCase) open(t *testing.T, newline, adapter string) *Dbt {
	t.Helper()
	root := folder(t.TempDir())
	target := map[string]string{
		"duckdb":   "{type: duckdb, path: w.duckdb}",
		"postgres": "{type: postgres, host: localhost, port: 5432, user: u, password: p, dbname: w, schema: main}",
	}
	root.write(t, "profiles.yml", "shop: {target: dev, outputs: {dev: "+target[cmp.Or(adapter, "duckdb")]+"}}")
	for name, text := range c.files("$1", newline) {
		root.write(t, name, text)
	}
	request := dbt.Request{Root: string(root), Adapters: []adapters.Adapter{duckdb.Adapter, postgres.Adapter}}
	p, found := dbt.Load(t.Context(), request)
	if found.HasErrors() {
		t.Fatal(found)
	}
	return OpenDbt(t.Context(), p, request, lineage.Options{Stored: func(input model.Input) []string {
		if input.Relation.Name != "raw" {
			return nil
		}
		return []string{"id", "amount", "note"}
	}})
}

// check requires that the changes give the files after the edit, byte for byte.
func (c dbtCase) check(t *testing.T, w *Dbt, newline string, changes []filetx.Change) {
	t.Helper()
	must(t, filetx.Check(w.Settings.Root, changes))
	got, want := c.files("$1", newline), c.files("$2", newline)
	for _, change := range changes {
		if got[change.Path] = string(change.Content); change.Remove {
			delete(got, change.Path)
		}
	}
	for name := range got {
		if _, wanted := want[name]; !wanted {
			t.Errorf("%s is unexpected:\n%s", name, got[name])
		}
	}
	for name, text := range want {
		if got[name] != text {
			t.Errorf("%s is\n%s\nwant\n%s", name, got[name], text)
		}
	}
}
