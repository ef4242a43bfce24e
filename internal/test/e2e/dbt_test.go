package e2e

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/moult/moult/adapters/postgres/postgrestest"
)

const (
	// duckOutput is how a test's profiles.yml names its warehouse, and postgresOutput what takes its place.
	duckOutput     = "type: duckdb, path: warehouse.duckdb"
	postgresOutput = `type: postgres, host: 127.0.0.1, sslmode: disable, schema: main, ` +
		`port: "{{ env_var('WAREHOUSE_PORT') | int }}", dbname: "{{ env_var('WAREHOUSE_DATABASE') }}", ` +
		`user: "{{ env_var('WAREHOUSE_USER') }}", password: "{{ env_var('DBT_ENV_SECRET_PASSWORD') }}"`
	dbtProject = "name: shop\nprofile: shop\n"
)

func profile(output string) string {
	return "shop:\n  target: dev\n  outputs:\n    dev: {" + output + "}\n"
}

// outputVariables is what postgresOutput needs to reach a database.
func outputVariables(t testing.TB, dsn string) []string {
	t.Helper()
	address, err := url.Parse(dsn)
	if err != nil {
		t.Fatal(err)
	}
	password, _ := address.User.Password()
	return []string{
		"WAREHOUSE_PORT=" + address.Port(), "WAREHOUSE_DATABASE=" + strings.TrimPrefix(address.Path, "/"),
		"WAREHOUSE_USER=" + address.User.Username(), "DBT_ENV_SECRET_PASSWORD=" + password,
	}
}

// newDbtSite is newSite for a dbt project, on the PostgreSQL database at dsn or else on DuckDB. It builds one
// node at a time.
func newDbtSite(t *testing.T, dsn, archive string) *site {
	t.Helper()
	s, output := newSite(t, ""), duckOutput
	if dsn != "" {
		s, output = s.with(outputVariables(t, dsn)...), postgresOutput
		s.db = newPostgresClient(t, dsn)
	}
	s.must(os.Remove(filepath.Join(s.dir, "moult.yaml")))
	s.write("dbt_project.yml", dbtProject)
	s.write("profiles.yml", profile(output+", threads: 1"))
	s.load(archive)
	return s
}

// onDbtSites runs a test on each warehouse.
func onDbtSites(t *testing.T, archive string, test func(*testing.T, *site)) {
	t.Parallel()
	t.Run("duckdb", func(t *testing.T) {
		t.Parallel()
		test(t, newDbtSite(t, "", archive))
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, newDbtSite(t, postgrestest.Shared(t).Database(t), archive))
	})
}

type testKey struct{}

// realDbt is the script command dbt. Without that program it skips the script, or in CI fails it.
func realDbt(ts *testscript.TestScript, negated bool, args []string) {
	const missing = "dbt is not on PATH: pip install 'dbt-core==1.11.*' dbt-duckdb dbt-postgres"
	if _, err := exec.LookPath("dbt"); err != nil && os.Getenv("CI") != "" {
		ts.Fatalf(missing)
	} else if err != nil {
		ts.Value(testKey{}).(testscript.T).Skip(missing)
	}
	ts.Setenv("DO_NOT_TRACK", "1")
	ts.Setenv("DBT_SEND_ANONYMOUS_USAGE_STATS", "false")
	if err := ts.Exec("dbt", args...); (err != nil) != negated {
		ts.Fatalf("dbt ended with %v", err)
	}
}
