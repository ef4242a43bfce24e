package refactor

import (
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/duckdb"
	"github.com/moult/moult/internal/base/filetx"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
)

// otherSyntax lets a project be read in another warehouse's SQL, with no driver for it.
type otherSyntax struct {
	adapters.Dialect
	syntax parse.Dialect
}

func (d otherSyntax) Syntax() parse.Dialect { return d.syntax }

func testAdapters() []adapters.Adapter {
	all := []adapters.Adapter{duckdb.Adapter}
	for _, syntax := range parse.Dialects[1:] {
		all = append(all, adapters.Adapter{
			Name: syntax.String(), Dialect: otherSyntax{duckdb.Adapter.Dialect, syntax},
			DefaultSchema: syntax.Stored("main", false),
		})
	}
	return all
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder is a project on disk.
type folder string

func newFolder(t testing.TB, files map[string]string) folder {
	f := folder(t.TempDir())
	f.write(t, "moult.yaml", "")
	for path, content := range files {
		f.write(t, path, content)
	}
	return f
}

func (f folder) write(t testing.TB, path, content string) {
	t.Helper()
	path = filepath.Join(string(f), path)
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(content), 0o666))
}

func (f folder) files(t testing.TB) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(string(f)), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(path, ".moult/") {
			return err
		}
		data, err := fs.ReadFile(os.DirFS(string(f)), path)
		files[path] = string(data)
		return err
	}))
	return files
}

func (f folder) load(t testing.TB) *native.Project {
	t.Helper()
	cfg, found := settings.Load(settings.Request{Dir: string(f), Adapters: testAdapters()})
	must(t, found.Err())
	p, found := native.Load(cfg)
	must(t, found.Err())
	return p
}

func (f folder) apply(t testing.TB, changes []filetx.Change) {
	t.Helper()
	writer, err := filetx.Lock(t.Context(), string(f))
	must(t, err)
	defer writer.Close()
	must(t, writer.Apply(changes))
}

// database is a DuckDB in memory, under the name that a project's references give it.
type database struct{ *sql.DB }

func openDatabase(t testing.TB, setup string) database {
	t.Helper()
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false&threads=1")
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	db.SetMaxOpenConns(1)
	_, err = db.Exec("SET lambda_syntax = 'ENABLE_SINGLE_ARROW'; ATTACH ':memory:' AS warehouse; USE warehouse; " +
		"" + setup)
	must(t, err)
	return database{db}
}

// result is what a query gives, with its rows sorted.
type result struct{ columns, rows []string }

func (db database) run(query string) (r result, err error) {
	rows, err := db.Query(query)
	if err != nil {
		return r, err
	}
	defer func() { _ = rows.Close() }()
	if r.columns, err = rows.Columns(); err != nil {
		return r, err
	}
	values, pointers := make([]any, len(r.columns)), make([]any, len(r.columns))
	for i := range values {
		pointers[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(pointers...); err != nil {
			return r, err
		}
		r.rows = append(r.rows, strings.TrimSuffix(fmt.Sprintln(values...), "\n"))
	}
	slices.Sort(r.rows)
	return r, rows.Err()
}

// store makes a table or a view of a model.
func (db database) store(kind string, m *model.Model) error {
	_, err := db.Exec(fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS %s; CREATE OR REPLACE %s %s AS %s",
		parse.DuckDB.Quote(m.Relation.Schema), kind, duckdb.Adapter.Dialect.Name(m.Relation), m.Query.SQL()))
	return err
}

// results builds every model, and gives its rows by its name.
func (db database) results(p *native.Project) (map[string]result, error) {
	results := map[string]result{}
	for _, m := range p.Models {
		err := db.store("TABLE", m)
		if err == nil {
			results[m.Name], err = db.run("FROM " + duckdb.Adapter.Dialect.Name(m.Relation))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.Name, err)
		}
	}
	return results, nil
}

func reasons(blocked []Blocker) string {
	var all []string
	for _, b := range blocked {
		all = append(all, string(b.Reason))
	}
	return strings.Join(all, " ")
}
