package profile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/duckdb"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/sql/parse"
)

// onlySyntax is as much of a dialect as the settings need.
type onlySyntax struct {
	adapters.Dialect
	syntax parse.Dialect
}

func (d onlySyntax) Syntax() parse.Dialect { return d.syntax }

func (onlySyntax) Capabilities() adapters.Capabilities { return adapters.Capabilities{} }

func testAdapters() []adapters.Adapter {
	all := []adapters.Adapter{duckdb.Adapter, {Name: "snowflake", Dialect: onlySyntax{syntax: parse.Snowflake}}}
	for _, name := range words("postgres bigquery databricks sqlserver motherduck ducklake") {
		all = append(all, adapters.Adapter{Name: name, Dialect: onlySyntax{}})
	}
	return all
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path, text string) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

func profileWith(output string) string { return "shop:\n  outputs:\n    default: {" + output + "}\n" }

// newProject makes a project with one target, and makes it the working folder.
func newProject(t *testing.T, output string) Request {
	root := must(filepath.EvalSymlinks(t.TempDir()))
	t.Chdir(root)
	t.Setenv("HOME", t.TempDir())
	write(t, "dbt_project.yml", "name: store\nprofile: \"{{ env_var('NO_SUCH_VARIABLE', 'shop') }}\"\n")
	write(t, "profiles.yml", profileWith(output))
	return Request{Root: root, Adapters: testAdapters()}
}

func mustLoad(t *testing.T, request Request) (*settings.Config, *jinja.Dict) {
	t.Helper()
	config, target, diags := Load(request)
	if len(diags) > 0 {
		t.Fatal(diags)
	}
	return config, target
}

// The values are those that dbt 1.11 printed.
func TestTarget(t *testing.T) {
	const names = "'threads': 1, 'name': 'default', 'target_name': 'default', 'profile_name': 'shop'}"
	for output, want := range map[string]string{
		"type: duckdb": "{'database': 'memory', 'schema': 'main', 'path': ':memory:', 'config_options': None, " +
			"'extensions': None, 'extension_repositories': None, 'settings': {}, 'external_root': '.', " +
			"'use_credential_provider': None, 'attach': None, 'filesystems': None, 'plugins': None, " +
			"'disable_transactions': False, 'type': 'duckdb', " + names,
		`type: postgres, host: h, port: "{{ '5' | as_number }}", user: u, password: "a{{b", dbname: d, schema: s`: "" +
			"{'host': 'h', 'port': 5, 'user': 'u', 'database': 'd', 'schema': 's', 'connect_timeout': 10, 'role': None, " +
			"'search_path': None, 'keepalives_idle': 0, 'sslmode': None, 'sslcert': None, 'sslkey': None, " +
			"'sslrootcert': None, 'application_name': 'dbt', 'autocommit': False, 'retries': 1, 'dbname': 'd', " +
			"'type': 'postgres', " + names,
	} {
		if _, target := mustLoad(t, newProject(t, output)); manifest.Text(target) != want {
			t.Errorf("%s:\n got %s\nwant %s", output, manifest.Text(target), want)
		}
	}
}

func TestConnections(t *testing.T) {
	const credential = "hunter2-hunter2"
	for output, want := range map[string]string{
		"type: duckdb, path: my.data.duckdb, retries: {connect_attempts: 2}, extensions: [httpfs]": "duckdb my.main " +
			"map[init_sql:" + keepNullType + ";  path:./my.data.duckdb]",
		"type: duckdb, path: 'md:sales?motherduck_token=PW'": "motherduck sales.main map[token:PW]",
		"type: duckdb, database: l, attach: [{path: 'ducklake:sqlite:c.db', alias: l, options: {data_path: d}}]": "" +
			"ducklake l.main map[catalog:sqlite:./c.db data_path:./d]",
		"type: duckdb, path: a.db, extensions: [{name: h3, repo: community}], secrets: [{type: s3, secret: PW}], " +
			"attach: [{path: 'postgres://u:PW@h/d', type: postgres, alias: p, read_only: true}]": "duckdb a.main " +
			"map[init_sql:INSTALL 'h3' FROM community; " + keepNullType + "; LOAD 'h3'; " +
			"CREATE OR REPLACE SECRET \"_dbt_secret_1\" " +
			"(type s3, secret 'PW'); ATTACH IF NOT EXISTS 'postgres://u:PW@h/d' AS \"p\" (TYPE postgres, READ_ONLY);  " +
			"path:./a.db]",
		"type: postgres, host: h, user: u, pass: PW, dbname: D, schema: S, role: r, keepalives_idle: 9": "postgres D.S " +
			"map[dsn:connect_timeout=10 role='r' host:h password:PW port:5432 user:u]",
		"type: snowflake, account: a, user: u, private_key_path: k, private_key_passphrase: PW, database: d, schema: s": "" +
			"snowflake D.S map[account:a private_key_file:./k private_key_passphrase:PW user:u]",
		"type: snowflake, account: a, user: u, password: PW, database: d, schema: s, query_tag: q": "snowflake D.S " +
			"map[dsn:u:PW@a?query_tag=q]",
		"type: bigquery, method: oauth, project: p, dataset: d, execution_project: e, priority: batch": "bigquery p.d " +
			"map[project:e]",
		"type: bigquery, method: service-account-json, project: p, dataset: d, keyfile_json: {private_key: PW}": "" +
			`bigquery p.d map[credentials:{"private_key":"PW"}]`,
		"type: databricks, host: h, http_path: /p, catalog: c, schema: s, token: PW": "databricks c.s " +
			"map[host:h http_path:/p token:PW]",
		"type: sqlserver, server: h, database: d, schema: s, authentication: ServicePrincipal, client_id: c, " +
			"tenant_id: t, client_secret: PW": "sqlserver d.s map[authentication:ActiveDirectoryServicePrincipal " +
			"encrypt:true host:h password:PW port:1433 trust_server_certificate:false user:c@t]",
	} {
		config, target := mustLoad(t, newProject(t, strings.ReplaceAll(output, "PW", credential)))
		connection := must(config.Connection())
		if keepsZone := strings.Contains(output, "duckdb") || strings.HasPrefix(output, "type: postgres"); keepsZone {
			if !connection.LikeDbt() {
				t.Errorf("%s: its sessions would be in UTC", output)
			}
			delete(connection.Values, adapters.LikeDbtKey)
		}
		got := fmt.Sprint(config.Adapter.Name, " ", connection.Database, ".", connection.Schema, " ", connection.Values)
		if strings.Contains(manifest.Text(target)+config.Secrets.Redact(got), credential) {
			t.Errorf("%s: the credential shows", output)
		}
		if got = strings.NewReplacer(config.Root, ".", credential, "PW", "\n", " ").Replace(got); got != want {
			t.Errorf("%s:\n got %s\nwant %s", output, got, want)
		}
		if config.Target.Database != "" || config.Target.OwnDatabase != connection.Database {
			t.Errorf("%s: got %+v", output, config.Target)
		}
	}
}

func TestDuckDBOpens(t *testing.T) {
	const query = "SELECT concat_ws(' ', current_database(), current_setting('TimeZone') = 'Etc/GMT+11', " +
		"(SELECT string_agg(database_name) FROM duckdb_tables()))"
	for output, want := range map[string]string{
		"": "memory false memory",
		"path: w.duckdb, settings: {TimeZone: Etc/GMT+11, enable_progress_bar: true}, config_options: {threads: 1}, " +
			"extensions: [parquet], attach: [{path: o.db, options: {block_size: 16384}}]": "w true w",
		"path: w.duckdb, database: other, attach: [{path: o.db, alias: other}]": "other false other",
	} {
		config, _ := mustLoad(t, newProject(t, "type: duckdb, "+output))
		// The table must outlive the pool that made it.
		for _, statement := range []string{"CREATE TABLE " + config.Target.OwnDatabase + ".main.t (i int)", "FROM t"} {
			pool := must(config.Adapter.Open(t.Context(), must(config.Connection())))
			conn := must(pool.Connect(t.Context()))
			must(conn.Exec(t.Context(), statement))
			if got := must(conn.Query(t.Context(), query)).Values[0][0]; got != want {
				t.Errorf("%s: got %v, want %s", output, got, want)
			}
			_, _ = conn.Close(), pool.Close()
		}
		if (config.Temporary != "") != (output == "") {
			t.Errorf("%s: the temporary folder is %q", output, config.Temporary)
		}
	}
}

func TestSearchOrder(t *testing.T) {
	request := newProject(t, "type: duckdb, schema: project")
	t.Chdir(t.TempDir())
	check := func(want string) {
		t.Helper()
		if config, _ := mustLoad(t, request); config.Target.Schema != want {
			t.Errorf("got %s, want %s", config.Target.Schema, want)
		}
	}
	for folder, name := range map[string]string{os.Getenv("HOME") + "/.dbt": "home", "v": "variable", "f": "flag"} {
		write(t, folder+"/profiles.yml", profileWith("type: duckdb, schema: "+name))
	}
	check("project")
	if err := os.Remove(filepath.Join(request.Root, "profiles.yml")); err != nil {
		t.Fatal(err)
	}
	check("home")
	write(t, "profiles.yml", profileWith("type: duckdb, schema: working"))
	check("working")
	t.Setenv("DBT_PROFILES_DIR", "v")
	check("variable")
	request.ProfilesDir = "f"
	check("flag")
	request.ProfilesDir = "absent"
	if _, _, diags := Load(request); len(diags) != 1 || diags[0].Code != diag.NoProfile {
		t.Errorf("got %v", diags)
	}
}

func TestOnlyTheChosenTargetIsRendered(t *testing.T) {
	request := newProject(t, "")
	write(t, "profiles.yml", `other:
  target: broken
  outputs:
    broken: {type: duckdb, path: "{{ env_var('NO_SUCH_VARIABLE') }}"}
    ci: {type: duckdb, threads: 3, path: "{{ env_var('DBT_ENV_SECRET_FOLDER') }}/w.db"}`)
	for name, value := range map[string]string{"DBT_PROFILE": "other", "DBT_TARGET": "ci",
		"DBT_ENV_SECRET_FOLDER": "very-secret"} {
		t.Setenv(name, value)
	}
	config, _ := mustLoad(t, request)
	path := config.Secrets.Redact(must(config.Connection()).Values["path"])
	if config.Name != "store" || config.Target.Concurrency != 3 || !strings.HasSuffix(path, "_FOLDER}/w.db") {
		t.Errorf("got %+v, %s", config.Settings, path)
	}
	request.Concurrency = 7
	if _, target := mustLoad(t, request); textIn(target, "threads") != "7" {
		t.Errorf("got %s", manifest.Text(target))
	}
	request.Target = "broken"
	if _, _, diags := Load(request); !strings.Contains(diags.Error(), "profiles.yml:4:28") {
		t.Errorf("got %v", diags)
	}
}

func TestBadProfiles(t *testing.T) {
	for output, want := range map[string]string{
		"path: x":                                "needs a value for type",
		"type: redshift":                         "no adapter for the type redshift",
		"type: postgres, dbname: d":              "needs a value for schema",
		"type: duckdb, threads: many":            "3:29: M005: threads must be a whole number",
		"type: duckdb, path: x.db, database: y":  "neither the target's path nor attached",
		"type: duckdb, dbname: a, database: a":   "another name for database",
		"type: duckdb, settings: {'a; DROP': 1}": "letters, digits and _",
		"type: duckdb, shema: x":                 "shema of the target default is unknown",
	} {
		if _, _, diags := Load(newProject(t, output)); !strings.Contains(fmt.Sprint([]diag.Diagnostic(diags)), want) {
			t.Errorf("%s: got %v", output, diags)
		}
	}
	request := newProject(t, "type: duckdb")
	request.Target = "prod"
	if _, _, diags := Load(request); len(diags) != 1 || diags[0].Code != diag.UnknownTarget {
		t.Errorf("got %v", diags)
	}
}

func TestOnlyAConnectionIsRefused(t *testing.T) {
	for _, output := range []string{
		"type: duckdb, plugins: [{module: excel}]",
		"type: duckdb, path: 's3://bucket/w.db'",
		"type: duckdb, settings: {search_path: x}",
		"type: snowflake, account: a, database: d, schema: s, proxy_host: p",
		"type: bigquery, method: service-account, project: p, dataset: d",
		"type: sqlserver, database: d, schema: s, windows_login: true",
	} {
		config, _ := mustLoad(t, newProject(t, output))
		if _, err := config.Connection(); err == nil || diag.From(err, "")[0].Code != diag.Unsupported {
			t.Errorf("%s: got %v", output, err)
		}
	}
}

func TestSettingsFileBesideTheProject(t *testing.T) {
	request := newProject(t, "type: duckdb, path: w.db, extensions: [spatial]")
	write(t, "moult.yaml", `dbt: true
retention: {archives: 2h}
targets:
  default: {missing_migration_origin: deny, install_extensions: false, init_sql: SELECT 1}
  elsewhere: {lock_timeout: 1s}`)
	t.Setenv("MOULT_TEMPORAL_NAMESPACE", "ours")
	config, _ := mustLoad(t, request)
	if script := must(config.Connection()).Values["init_sql"]; script != keepNullType+";\nLOAD 'spatial';\nSELECT 1" ||
		config.Retention.Archives != 2*time.Hour || config.Target.MissingMigrationOrigin != "deny" ||
		config.Temporal.Namespace != "ours" {
		t.Errorf("got %q, %+v", script, config)
	}
	for _, text := range []string{"vars: {a: 1}", "targets: {default: {path: x}}", "targets: {prod: {schema: x}}"} {
		write(t, "moult.yaml", "dbt: true\n"+text)
		if _, _, diags := Load(request); !strings.Contains(diags.Error(), "a dbt project does not take") {
			t.Errorf("%s: got %v", text, diags)
		}
	}
}
