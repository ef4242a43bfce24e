package project

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/standard"
	"github.com/moult/moult/internal/config"
	"github.com/moult/moult/internal/diag"
	"github.com/moult/moult/internal/sqlparse"
)

// offlineDialect spells standard SQL. Compiling needs no driver, and the tests link none.
type offlineDialect struct {
	standard.Dialect
	standard.NoAccessControl
}

func (offlineDialect) Lock(context.Context, adapters.Conn, adapters.Claim) (func(), error) {
	panic("compiling takes no lock")
}

func offline(name string, grammar sqlparse.Dialect, can adapters.Capabilities) adapters.Adapter {
	d := &offlineDialect{}
	d.Dialect = standard.Dialect{Self: d, Grammar: grammar, Can: can, Types: standard.Types{Boolean: "BOOLEAN", Date: "DATE"}}
	return adapters.Adapter{Name: name, Dialect: d, Keys: []string{"path"}, DefaultSchema: grammar.Stored("main", false)}
}

func testAdapters() []adapters.Adapter {
	duck := offline("duckdb", sqlparse.DuckDB, adapters.Capabilities{Transactions: true, TransactionalDDL: true})
	duck.OwnDatabase = func(map[string]string) string { return "warehouse" }
	return []adapters.Adapter{
		duck,
		offline("postgres", sqlparse.Postgres, adapters.Capabilities{Transactions: true, TransactionalDDL: true, MaxNameBytes: 63}),
		offline("snowflake", sqlparse.Snowflake, adapters.Capabilities{Transactions: true}),
		offline("databricks", sqlparse.Databricks, adapters.Capabilities{}),
	}
}

// failer is a test, a benchmark or a run of a property.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func writeFile(t failer, root, name string, data []byte) {
	t.Helper()
	path := filepath.Join(root, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatalf("%v", err)
	}
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatalf("%v", err)
	}
}

// configure writes a project that is given in txtar's form, and reads its settings.
func configure(t testing.TB, archive string) *config.Config {
	t.Helper()
	root := t.TempDir()
	writeFile(t, root, "moult.yaml", nil)
	for _, file := range txtar.Parse([]byte(archive)).Files {
		writeFile(t, root, file.Name, file.Data)
	}
	cfg, diags := config.Load(config.Request{Dir: root, Adapters: testAdapters()})
	if len(diags) > 0 {
		t.Fatal(diags)
	}
	return cfg
}

// compiled loads a project that must give no error or warning.
func compiled(t testing.TB, archive string) *Project {
	t.Helper()
	return overlaid(t, configure(t, archive), nil)
}

func overlaid(t failer, cfg *config.Config, files map[string][]byte) *Project {
	t.Helper()
	p, diags := LoadOverlay(cfg, files)
	for _, d := range diags {
		if d.Severity != diag.Notice {
			t.Fatalf("%v", diags)
		}
	}
	return p
}

func names(models []*Model) []string {
	var all []string
	for _, m := range models {
		all = append(all, m.Name)
	}
	return all
}
