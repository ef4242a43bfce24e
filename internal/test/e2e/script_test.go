package e2e

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/moult/moult/adapters/postgres/postgrestest"
)

func TestScripts(t *testing.T) {
	runScripts(t, "duckdb", func(*txtar.Archive) {}, func(_ *testing.T, env *testscript.Env) client {
		return duckClient{filepath.Join(env.WorkDir, "warehouse.duckdb")}
	})
}

func TestScriptsOnPostgres(t *testing.T) {
	runScripts(t, "postgres", retarget, func(t *testing.T, env *testscript.Env) client {
		server := postgrestest.Shared(t)
		c := newPostgresClient(t, server.Database(t))
		env.Setenv("WAREHOUSE_DSN", c.dsn)
		env.Vars = append(env.Vars, outputVariables(t, c.dsn)...)
		env.Defer(func() {
			if files, _ := filepath.Glob(filepath.Join(env.WorkDir, "*.duckdb")); len(files) > 0 {
				t.Errorf("the script did not run on PostgreSQL, as it left %s", files)
			}
		})
		return c
	})
}

var (
	// optOut keeps a script to one warehouse. Without a reason the line counts for nothing.
	optOut     = regexp.MustCompile(`(?m)^# only (duckdb|postgres): \S`)
	duckTarget = regexp.MustCompile(`(adapter: duckdb, )?path: (\.\./)*warehouse\.duckdb`)
	// testscript's own "!" would accept a crash or an unknown flag.
	mustFail = regexp.MustCompile(`(?m)^((?:\[\S+\] )*)! exec (moult\b)`)
)

// retarget points a script's project at PostgreSQL.
func retarget(script *txtar.Archive) {
	for i, file := range script.Files {
		settings := string(file.Data)
		if filepath.Base(file.Name) == "profiles.yml" {
			script.Files[i].Data = []byte(strings.ReplaceAll(settings, duckOutput, postgresOutput))
		}
		if filepath.Base(file.Name) != "moult.yaml" || strings.Contains(settings, "dbt: true") {
			continue
		}
		if !strings.Contains(settings, "targets:") {
			settings += "targets:\n  dev: {" + postgresTarget + ", schema: main}\n"
		}
		script.Files[i].Data = []byte(duckTarget.ReplaceAllLiteralString(settings, postgresTarget))
	}
}

// addProfile gives a dbt project the usual profiles.yml, unless the script has one.
func addProfile(script *txtar.Archive) {
	has := func(name string) bool {
		return slices.ContainsFunc(script.Files, func(file txtar.File) bool { return filepath.Base(file.Name) == name })
	}
	if has("dbt_project.yml") && !has("profiles.yml") {
		script.Files = append(script.Files, txtar.File{Name: "profiles.yml", Data: []byte(profile(duckOutput))})
	}
}

type clientKey struct{}

type connector func(*testing.T, *testscript.Env) client

func runScripts(t *testing.T, warehouse string, prepare func(*txtar.Archive), connect connector) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/*/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	areas := map[string][]string{}
	prepared := t.TempDir()
	for _, path := range paths {
		script, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if only := optOut.FindSubmatch(script.Comment); only != nil && string(only[1]) != warehouse {
			continue
		}
		addProfile(script)
		prepare(script)
		script.Comment = mustFail.ReplaceAll(script.Comment, []byte("${1}exits 1 $2"))
		area := filepath.Base(filepath.Dir(path))
		areas[area] = append(areas[area], writeFile(t, filepath.Join(prepared, path), string(txtar.Format(script))))
	}
	for area, files := range areas {
		t.Run(area, func(t *testing.T) {
			t.Parallel()
			if warehouse == "postgres" {
				postgrestest.Shared(t) // skips the area if there is no server
			}
			testscript.Run(t, testscript.Params{
				Files: files,
				Cmds:  scriptCommands,
				Condition: func(name string) (bool, error) {
					switch name {
					case "duckdb", "postgres":
						return name == warehouse, nil
					case "namespaces":
						return exec.Command("unshare", "-rm", "true").Run() == nil, nil
					}
					return false, errors.New("unknown condition")
				},
				Setup: func(env *testscript.Env) error {
					env.Vars = append(env.Vars, environment(filepath.Join(env.WorkDir, ".tmp"))...)
					env.Values[clientKey{}], env.Values[testKey{}] = connect(t, env), env.T()
					return nil
				},
			})
		})
	}
}

func writeFile(t testing.TB, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
		t.Fatal(err)
	}
	return path
}

var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){
	"dbt": realDbt,
	"sql": command(1, func(ts *testscript.TestScript, args []string) {
		ts.Check(ts.Value(clientKey{}).(client).exec(args[0]))
	}),
	"rows": command(2, func(ts *testscript.TestScript, args []string) { wantRows(ts, args[0], args[1]) }),
	"archived": command(3, func(ts *testscript.TestScript, args []string) {
		archives, err := allArchives(ts.Value(clientKey{}).(client), args[0])
		ts.Check(err)
		wantRows(ts, "WITH archives AS ("+archives+") "+args[1], args[2])
	}),
	"edit": command(3, func(ts *testscript.TestScript, args []string) {
		text := ts.ReadFile(args[0])
		if !strings.Contains(text, args[1]) {
			ts.Fatalf("%s does not hold the text to replace", args[0])
		}
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o666))
	}),
	"exits": func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < 2 {
			ts.Fatalf("usage: exits STATUS PROGRAM [ARGUMENT...]")
		}
		status, err := 0, ts.Exec(args[1], args[2:]...)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			status, err = exit.ExitCode(), nil
		}
		ts.Check(err)
		if strconv.Itoa(status) != args[0] {
			ts.Fatalf("exit status %d", status)
		}
	},
}

func wantRows(ts *testscript.TestScript, query, want string) {
	got, err := ts.Value(clientKey{}).(client).rows(query)
	ts.Check(err)
	if got != want {
		ts.Fatalf("got %q", got)
	}
}

func command(arguments int, run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) != arguments {
			ts.Fatalf("this command takes no ! and %d arguments", arguments)
		}
		run(ts, args)
	}
}
