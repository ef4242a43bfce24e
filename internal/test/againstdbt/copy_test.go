package againstdbt

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/postgres/postgrestest"
	"github.com/moult/moult/internal/load/dbt"
)

// step is a project's files at one step, by path.
type step map[string]string

func readSteps(t *testing.T, path, warehouse string) (steps []step) {
	functions := template.FuncMap{"list": func(items ...any) []any { return items }}
	project, err := template.New(filepath.Base(path)).Delims("<%", "%>").Funcs(functions).ParseFiles(path)
	check(t, err)
	for {
		var text bytes.Buffer
		check(t, project.Execute(&text, map[string]any{
			"Step": len(steps) + 1, "Postgres": warehouse == "postgres", "DuckDB": warehouse == "duckdb",
		}))
		files := step{}
		for _, file := range txtar.Parse(text.Bytes()).Files {
			files[file.Name] = string(file.Data)
		}
		if strings.TrimSpace(files["command"]) == "" {
			return steps
		}
		steps = append(steps, files)
	}
}

// workingCopy is a project's folder with a warehouse of its own.
type workingCopy struct {
	dir, warehouse string
	files          step
	// spans holds when each step began and ended.
	spans [][2]time.Time
}

func newCopy(t *testing.T, warehouse string) *workingCopy {
	c := &workingCopy{dir: t.TempDir(), warehouse: warehouse}
	output := fmt.Sprintf("type: duckdb, path: %q, keep_open: false, attach: [{path: %q}], settings: {threads: 1}",
		filepath.Join(c.dir, "own.duckdb"), filepath.Join(c.dir, "other.duckdb"))
	if warehouse == "postgres" {
		server := postgrestest.Shared(t)
		database, err := server.CreateDatabase()
		check(t, err)
		output = fmt.Sprintf("type: postgres, host: 127.0.0.1, port: %d, user: %q, password: %q, dbname: %s",
			server.Port, postgrestest.User, postgrestest.Password, database)
	}
	c.write(t, "profiles.yml", "p: {target: dev, outputs: {dev: {schema: dw, threads: 1, "+output+"}}}\n")
	return c
}

func (c *workingCopy) write(t *testing.T, name, text string) {
	path := filepath.Join(c.dir, name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, []byte(text), 0o666))
}

// run takes the copy through its next step.
func (c *workingCopy) run(t *testing.T, files step, build tool) outcome {
	for name := range c.files {
		check(t, os.Remove(filepath.Join(c.dir, name)))
	}
	for name, text := range files {
		c.write(t, name, text)
	}
	c.files = files
	c.connected(t, func(conn adapters.Conn, dialect adapters.Dialect) {
		for _, statement := range adapters.SplitScript(files["sources.sql"], dialect.Syntax()) {
			_, err := conn.Exec(t.Context(), statement)
			check(t, err)
		}
	})
	began := time.Now()
	nodes := build(t, c.dir, strings.Fields(files["command"]))
	c.spans = append(c.spans, [2]time.Time{began, time.Now()})
	return c.observe(t, nodes)
}

func (c *workingCopy) connected(t *testing.T, use func(adapters.Conn, adapters.Dialect)) {
	cfg, found := dbt.LoadConfig(requestFor(t, c.dir, []string{"build"}))
	check(t, found.Err())
	warehouse := open(t, cfg)
	defer func() { check(t, warehouse.Close()) }()
	conn, err := warehouse.Connect(t.Context())
	check(t, err)
	defer func() { check(t, conn.Close()) }()
	_, err = conn.Exec(t.Context(), "SET TimeZone = 'UTC'")
	check(t, err)
	use(conn, warehouse.Dialect)
}
