package settings

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
)

// onlySyntax is as much of a dialect as the settings need.
type onlySyntax struct {
	adapters.Dialect
	syntax parse.Dialect
}

func (d onlySyntax) Syntax() parse.Dialect { return d.syntax }

func (onlySyntax) Capabilities() adapters.Capabilities { return adapters.Capabilities{} }

var testAdapters = []adapters.Adapter{
	{Name: "duckdb", Dialect: onlySyntax{}, Keys: []string{"path"}, DefaultSchema: "main"},
	{Name: "postgres", Dialect: onlySyntax{syntax: parse.Postgres}, Keys: []string{"dsn", "password"},
		DefaultSchema: "public"},
	{Name: "bigquery", Dialect: onlySyntax{syntax: parse.BigQuery}},
}

func folderWith(t *testing.T, name, text string) string {
	t.Helper()
	root := filepath.Join(t.TempDir(), "shop")
	if err := os.MkdirAll(filepath.Join(root, "models"), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return root
}

func load(t *testing.T, name, text string, request Request) *Config {
	t.Helper()
	request.Dir, request.Adapters = filepath.Join(folderWith(t, name, text), "models"), testAdapters
	cfg, diags := Load(request)
	if len(diags) > 0 {
		t.Fatal(diags)
	}
	return cfg
}

func connection(t *testing.T, cfg *Config) map[string]string {
	t.Helper()
	settings, err := cfg.Connection()
	if err != nil {
		t.Fatal(err)
	}
	return settings.Values
}

func TestAnEmptyFileIsAProject(t *testing.T) {
	cfg := load(t, "moult.yaml", "", Request{})
	got := []any{cfg.Name, filepath.Base(cfg.Root), cfg.ModelPaths, cfg.Retention, cfg.Target.Name, cfg.Target.Schema,
		cfg.Target.MissingMigrationOrigin, connection(t, cfg)}
	want := []any{"shop", "shop", []string{"models"}, model.Retention{Archives: 14 * day, OldNameViews: 30 * day},
		"dev", "main", model.MissingOrigin(""), map[string]string{"path": "warehouse.duckdb"}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

const fullYAML = `
name: Store
default_target: Prod.EU
model_paths: [transform/, ./marts]
schema_folders: true
vars: {Rate: 1.50, region: all}
retention: {archives: 0d, old_name_views: 2w}
targets:
  dev: {adapter: postgres, dsn: "${MOULT_TEST_UNSET}"}
  Prod.EU:
    adapter: Postgres
    dsn: host=${MOULT_TEST_HOST:-localhost} x=$${HOME}$y
    password: 0123
    schema: Analytics
    concurrency: 8
    missing_migration_origin: deny
    vars: {region: eu}
temporal: {address: "localhost:7233"}
`

const fullTOML = `
name = "Store"
default_target = "Prod.EU"
model_paths = ["transform/", "./marts"]
schema_folders = true
vars = {Rate = 1.50, region = "all"}
retention.archives = "0d"
retention.old_name_views = "2w"
[targets.dev]
adapter = "postgres"
dsn = "${MOULT_TEST_UNSET}"
[targets."Prod.EU"]
adapter = "Postgres"
dsn = "host=${MOULT_TEST_HOST:-localhost} x=$${HOME}$y"
password = "0123"
schema = "Analytics"
concurrency = 8
missing_migration_origin = "deny"
vars.region = "eu"
[temporal]
address = "localhost:7233"
`

func TestEveryKey(t *testing.T) {
	for name, text := range map[string]string{"moult.yaml": fullYAML, "moult.toml": fullTOML} {
		for _, newline := range []string{"\n", "\r\n", "\r"} {
			cfg := load(t, name, "\ufeff"+strings.ReplaceAll(text, "\n", newline), Request{})
			rate, _, _ := cfg.Var("rate")
			region, _, _ := cfg.Var("region")
			cfg.Adapter = adapters.Adapter{}
			got := []any{cfg.Name, cfg.ModelPaths, cfg.SchemaFolders, rate, region, cfg.Retention, cfg.Target,
				cfg.Temporal, connection(t, cfg)}
			want := []any{
				"Store", []string{"transform", "marts"}, true, Number("1.50"), "eu",
				model.Retention{Archives: 0, OldNameViews: 14 * day},
				model.Target{Name: "Prod.EU", Schema: "analytics", Concurrency: 8,
					MissingMigrationOrigin: model.OriginDeny},
				Temporal{Address: "localhost:7233"},
				map[string]string{"dsn": "host=localhost x=${HOME}$y", "password": "0123"},
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s with %q:\n got %v\nwant %v", name, newline, got, want)
			}
		}
	}
}

func TestFlagsBeatVariablesWhichBeatTheFile(t *testing.T) {
	t.Setenv("MOULT_CONCURRENCY", "3")
	t.Setenv("MOULT_TARGETS_PROD_EU_DSN", "${kept}")
	t.Setenv("MOULT_RETENTION_ARCHIVES", "12h")
	t.Setenv("MOULT_VARS_RATE", "2")
	cfg := load(t, "moult.yaml", fullYAML, Request{})
	rate, _, _ := cfg.Var("Rate")
	if cfg.Target.Concurrency != 3 || connection(t, cfg)["dsn"] != "${kept}" ||
		cfg.Retention.Archives != 12*time.Hour || rate != Number("2") {
		t.Errorf("got %+v", cfg)
	}
	t.Setenv("MOULT_TARGET", "dev")
	if got := load(t, "moult.yaml", fullYAML, Request{}).Target.Name; got != "dev" {
		t.Errorf("with MOULT_TARGET: got %s", got)
	}
	if got := load(t, "moult.yaml", fullYAML,
		Request{Target: "prod.eu", Concurrency: 5}).Target; got.Name != "Prod.EU" || got.Concurrency != 5 {
		t.Errorf("with flags: got %+v", got)
	}
}

func TestTheEnvironmentOverridesAListWithAList(t *testing.T) {
	cfg := load(t, "moult.yaml", "vars: {countries: [US], label: x}", Request{})
	for text, want := range map[string]any{
		`[DE, "1", 2, '${kept}']`: []any{"DE", "1", Number("2"), "${kept}"},
		"[]":                      []any(nil),
		"DE":                      "DE",
		"[DE, FR":                 nil,
		"[[DE]]":                  nil,
		"[DE]\nother: 1":          nil,
	} {
		t.Setenv("MOULT_VARS_COUNTRIES", text)
		if got, _, err := cfg.Var("countries"); !reflect.DeepEqual(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%s: got %#v, %v", text, got, err)
		}
	}
	t.Setenv("MOULT_VARS_LABEL", "[draft]")
	if got, _, _ := cfg.Var("label"); got != "[draft]" {
		t.Errorf("a variable that is no list: got %#v", got)
	}
}

func TestOnlyConnectingNeedsCredentials(t *testing.T) {
	_, err := load(t, "moult.yaml", fullYAML, Request{Target: "dev"}).Connection()
	if list, _ := diag.Of(err); len(list) != 1 || list[0].Code != diag.UnsetVariable || list[0].Line != 9 {
		t.Errorf("got %v", err)
	}
}

func TestLoadRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"model-paths: [a]":                       "1:1: M004: unknown key model-paths\nDid you mean model_paths?",
		"profile: shop":                          "Connections go under `targets`",
		"name: a\nName: b":                       "2:1: M008",
		"targets: [dev]":                         "1:10: M005",
		"targets: {prod: {}}":                    "Choose prod with --target",
		"default_target: dve":                    "1:17: M006: there is no target dve\nDid you mean dev?",
		"targets: {dev: {type: duckdb}}":         "Call it adapter.",
		"targets: {dev: {adapter: postgress}}":   "Did you mean postgres?",
		"targets: {dev: {}, prod: {shema: x}}":   "1:27: M004",
		"targets: {dev: {adapter: bigquery}}":    "1:11: M005: target dev needs a schema",
		"targets: {dev: {concurrency: 0}}":       "1:30: M005: concurrency must be",
		"targets: {dev: {schema: '${MOULT_U}'}}": "M007: schema needs the environment variable MOULT_U",
		"name: \"{{ env_var('X') }}\"":           "M022",
		"retention: {archives: 14}":              "M005: archives must be a time",
		"retention: {archives: 1M}":              "M005: archives must be a time",
		"schema_folders: 1":                      "true or false",
		"model_paths: [.]":                       "other than the project's own",
		"vars: {a: {b: 1}}":                      "a value or a list",
	} {
		if _, diags := Load(Request{Dir: folderWith(t, "moult.yaml", text), Adapters: testAdapters}); len(diags) != 1 ||
			!strings.Contains(diags.Error(), want) {
			t.Errorf("%s: got %v", text, diags)
		}
	}
}

func TestFindRootRefuses(t *testing.T) {
	for dir, want := range map[string]string{
		t.TempDir():                          "moult init",
		filepath.Join(t.TempDir(), "absent"): "does not exist",
	} {
		if _, err := FindRoot(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
}

func TestNoDiagnosticShowsASecret(t *testing.T) {
	const target = "targets:\n  dev:\n    adapter: postgres\n    "
	files := map[string]string{
		"targets: {dev: {adapter: postgres, password: a,s3cret}}":          "moult.yaml",
		"targets: {dev: {adapter: postgres, dsn: s3cret, concurrency: x}}": "moult.yaml",
		"[targets.dev]\npassword = s3cret":                                 "moult.toml",
		"[targets.dev]\npasword=\"s3cret\"":                                "moult.toml",
	}
	for _, line := range []string{
		"pasword: s3cret", "password:s3cret", "password s3cret", "password=s3cret", "password: *s3cret",
		"password: !s3cret", "password: [s3cret]",
		"password: {s3cret}", "password: 's3cret", "password: @s3cret", "password: s3cret: x",
		"password: x\n    password: s3cret", "password: a, name: s3cret",
	} {
		files[target+line] = "moult.yaml"
	}
	for text := range maps.Keys(files) {
		_, diags := Load(Request{Dir: folderWith(t, files[text], text), Adapters: testAdapters})
		if len(diags) == 0 {
			t.Errorf("%q: no error", text)
		}
		for _, d := range diags {
			line := strings.Split(text, "\n")[d.Line-1]
			if shown := d.Error() + MaskSecrets(line, d.Col-1, d.Col-1+d.Width); strings.Contains(shown, "s3cret") {
				t.Errorf("%q shows %s", text, shown)
			}
		}
	}
}

func TestParseScalar(t *testing.T) {
	for text, want := range map[string]any{
		"TRUE": true, "no": "no", "+1.50": Number("1.50"), "-2e3": Number("-2e3"), "01067": "01067", "0x10": "0x10",
		"1; --":      "1; --",
		"2026-01-31": time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC), "2026-02-31": "2026-02-31",
	} {
		if got := ParseScalar(text); got != want {
			t.Errorf("%s: got %#v", text, got)
		}
	}
}
