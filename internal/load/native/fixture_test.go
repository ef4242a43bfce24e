package native

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
)

func testAdapters() []adapters.Adapter {
	duck := adaptertest.Offline("duckdb", parse.DuckDB, adapters.Capabilities{Transactions: true, TransactionalDDL: true})
	duck.Keys = []string{"path"}
	duck.OwnDatabase = func(map[string]string) string { return "warehouse" }
	return []adapters.Adapter{
		duck,
		adaptertest.Offline("postgres", parse.Postgres, adapters.Capabilities{Transactions: true, TransactionalDDL: true, MaxNameBytes: 63}),
		adaptertest.Offline("snowflake", parse.Snowflake, adapters.Capabilities{Transactions: true}),
		adaptertest.Offline("databricks", parse.Databricks, adapters.Capabilities{}),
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
func configure(t testing.TB, archive string) *settings.Config {
	t.Helper()
	root := t.TempDir()
	writeFile(t, root, "moult.yaml", nil)
	for _, file := range txtar.Parse([]byte(archive)).Files {
		writeFile(t, root, file.Name, file.Data)
	}
	cfg, diags := settings.Load(settings.Request{Dir: root, Adapters: testAdapters()})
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

func overlaid(t failer, cfg *settings.Config, files map[string][]byte) *Project {
	t.Helper()
	p, diags := LoadOverlay(cfg, files)
	for _, d := range diags {
		if d.Severity != diag.Notice {
			t.Fatalf("%v", diags)
		}
	}
	return p
}

func names(models []*model.Model) []string {
	var all []string
	for _, m := range models {
		all = append(all, m.Name)
	}
	return all
}
