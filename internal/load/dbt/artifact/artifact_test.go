package artifact

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

var (
	noon = time.Date(2024, 5, 6, 12, 0, 0, 0, time.UTC)
	inv  = &manifest.Invocation{Which: "build", ID: "id", StartedAt: noon}
	info = Info{AdapterType: "duckdb", Version: "1.2.3",
		Environ:      []string{"DBT_ENV_CUSTOM_ENV_job=7", "DBT_ENV_SECRET_KEY=hunter2"},
		RelationName: func(n *manifest.Node) string { return n.Schema + "." + n.Alias }}
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func node(kind manifest.ResourceType, name, file string, parents ...string) *manifest.Node {
	return &manifest.Node{UniqueID: string(kind) + ".shop." + name, Type: kind, Name: name, Package: "shop",
		Path: name + ".sql", OriginalFilePath: file, Schema: "main", Alias: name, Language: "sql", DependsOn: parents,
		Config: manifest.NewDict("materialized", "table")}
}

func project(nodes ...*manifest.Node) *manifest.Manifest {
	return &manifest.Manifest{Packages: []*manifest.Package{{Name: "shop", Dir: "."}}, Nodes: nodes}
}

// expectJSON checks values by their paths, whose keys and indexes stand between slashes.
func expectJSON(t *testing.T, data []byte, want map[string]string) {
	t.Helper()
	var file any
	check(t, json.Unmarshal(data, &file))
	for path, text := range want {
		v := file
		for key := range strings.SplitSeq(path, "/") {
			switch holder := v.(type) {
			case []any:
				v = holder[key[0]-'0']
			case map[string]any:
				v = holder[key]
			}
		}
		if got := fmt.Sprint(v); got != text {
			t.Errorf("%s is %s, want %s", path, got, text)
		}
	}
}

func read(dir, name string) []byte { return must(os.ReadFile(filepath.Join(dir, name))) }

func TestManifest(t *testing.T) {
	dir, a := t.TempDir(), node(manifest.Model, "a", "models/a.sql")
	a.Description, a.Meta = "\"é\\\t😀\n", manifest.NewDict("odd", math.NaN())
	a.Meta.Set("loop", jinja.NewList(a.Meta))
	metric := node(manifest.Metric, "m", "models/m.yml")
	metric.Extra = manifest.NewDict("filter", "x > 1",
		"type_params", manifest.NewDict("measure", "n", "window", "7 days"))
	m := project(metric, a, node(manifest.Test, "t", "tests/t.sql", a.UniqueID, a.UniqueID))
	for _, macro := range must(jinja.Parse("m.sql", "{% macro f() %}{{ shop.g() }}{{ adapter.dispatch('h')() }}"+
		"{% endmacro %}\n{%- macro g() %}{% endmacro %}{% macro default__h() %}{% endmacro %}")).Macros() {
		m.Macros = append(m.Macros, &manifest.Macro{Name: macro.Name(), Package: "shop", Definition: macro})
	}
	here := info
	here.Root = dir
	check(t, WriteManifest(filepath.Join(dir, "target"), m, inv, here,
		map[string]Compiled{a.UniqueID: {SQL: "select"}}))
	expectJSON(t, read(dir, "target/"+ManifestFile), map[string]string{
		"metadata/env/MOULT_VERSION":                     "1.2.3",
		"metadata/env/job":                               "7",
		"metadata/project_id":                            "fb54f3c5992b96d001bb16e8e92d968d",
		"nodes/model.shop.a/description":                 a.Description,
		"nodes/model.shop.a/relation_name":               "main.a",
		"nodes/model.shop.a/compiled_code":               "select",
		"nodes/model.shop.a/compiled_path":               "target/compiled/shop/models/a.sql",
		"nodes/test.shop.t/relation_name":                "<nil>",
		"child_map/model.shop.a":                         "[test.shop.t]",
		"parent_map/test.shop.t":                         "[model.shop.a]",
		"macros/macro.shop.f/depends_on/macros":          "[macro.shop.default__h macro.shop.g]",
		"macros/macro.shop.g/macro_sql":                  "\n{%- macro g() %}{% endmacro %}",
		"metrics/metric.shop.m/type_params/measure/name": "n",
		"metrics/metric.shop.m/type_params/window":       "map[count:7 granularity:day]",
		"metrics/metric.shop.m/filter":                   "map[where_filters:[map[where_sql_template:x > 1]]]",
	})
}

func TestCompiledFilesStayInside(t *testing.T) {
	top, compiled := t.TempDir(), map[string]Compiled{}
	m := project(node(manifest.Model, "a", "models/a.sql"), node(manifest.Test, "unique_a", "models/s.yml"),
		node(manifest.Model, "far", "../../../../far.sql"), node(manifest.Snapshot, "s", "snapshots/s.sql"))
	for _, n := range m.Nodes {
		compiled[n.UniqueID] = Compiled{SQL: "select"}
	}
	check(t, WriteCompiled(filepath.Join(top, "target"), m, compiled))
	var files []string
	check(t, fs.WalkDir(os.DirFS(top), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, strings.TrimPrefix(path, "target/compiled/shop/"))
		}
		return err
	}))
	if want := []string{"far.sql", "models/a.sql", "models/s.yml/unique_a.sql"}; !slices.Equal(files, want) {
		t.Errorf("wrote %v, want %v", files, want)
	}
}

func TestRunResults(t *testing.T) {
	dir, two := t.TempDir(), int64(2)
	results := []Result{
		{Node: node(manifest.Seed, "s", ""), Status: Success, Message: "INSERT 2", RowsAffected: 2, Started: noon,
			Ended: noon.Add(time.Second)},
		{Node: node(manifest.Test, "t", ""), Status: Fail, Message: "no hunter2", Failures: &two},
		{Node: node(manifest.Model, "a", ""), Status: Skipped},
	}
	args := manifest.NewDict("vars", manifest.NewDict("key", "hunter2"))
	check(t, WriteRunResults(dir, inv, info, args, results,
		map[string]Compiled{"test.shop.t": {SQL: "q"}}, time.Second))
	expectJSON(t, read(dir, RunResultsFile), map[string]string{
		"args":                            "map[vars:map[key:*****] which:build]",
		"results/0/adapter_response":      "map[_message:INSERT 2 rows_affected:2]",
		"results/0/timing/1/completed_at": "2024-05-06T12:00:01.000000Z",
		"results/0/compiled":              "<nil>",
		"results/1/failures":              "2",
		"results/1/message":               "no *****",
		"results/1/compiled_code":         "q",
		"results/2/compiled":              "false",
		"results/2/timing":                "[]",
		"results/2/relation_name":         "main.a",
	})
	hook := must(jinja.Parse("hook", "{{ r.node.name }} {{ r.status }} {{ r.timing[1].completed_at }}"))
	got := must((&jinja.Env{}).Render(t.Context(), hook, jinja.Vars{"r": results[0].Dict()}))
	if got.String() != "s success 2024-05-06 12:00:01" {
		t.Errorf("a hook sees %s", got)
	}
}

func TestCatalogAndSources(t *testing.T) {
	dir, source := t.TempDir(), node(manifest.Source, "x", "")
	source.Extra = manifest.NewDict("freshness", manifest.NewDict("warn_after", manifest.NewDict("count", 1)))
	check(t, WriteCatalog(dir, inv, info, []CatalogTable{{Node: source, Type: "VIEW",
		Columns: []CatalogColumn{{Name: "id", Type: "INTEGER"}}}}, nil))
	expectJSON(t, read(dir, CatalogFile), map[string]string{"errors": "<nil>", "nodes": "map[]",
		"sources/source.shop.x/columns/id": "map[comment:<nil> index:1 name:id type:INTEGER]"})
	check(t, WriteSources(dir, inv, info, []Freshness{{Node: source, Status: RuntimeError},
		{Node: source, Status: Warn, MaxLoadedAt: noon, SnapshottedAt: noon.Add(time.Minute)}}, 0))
	expectJSON(t, read(dir, SourcesFile), map[string]string{"results/0/status": "warn",
		"results/0/max_loaded_at_time_ago_in_s": "60", "results/0/criteria/warn_after/count": "1"})
}

func TestReadState(t *testing.T) {
	dir := t.TempDir()
	if _, err := ReadState(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an empty folder gave %v", err)
	}
	a, b := node(manifest.Model, "a", "models/a.sql"), node(manifest.Model, "b", "models/b.sql", "model.shop.a")
	m := project(a, b, node(manifest.Model, "c", "models/c.sql"), node(manifest.Model, "d", "models/d.sql"))
	check(t, WriteManifest(dir, m, inv, info, map[string]Compiled{a.UniqueID: {SQL: "1"}}))
	check(t, WriteRunResults(dir, inv, info, nil, []Result{{Node: b, Status: Success, Started: noon, Ended: noon}},
		map[string]Compiled{b.UniqueID: {SQL: "2"}}, 0))
	check(t, WriteCompiled(dir, m, map[string]Compiled{b.UniqueID: {SQL: "old"}, "model.shop.c": {SQL: "3"}}))
	s := must(ReadState(dir))
	for name, want := range map[string]string{"a": "1 manifest.json", "b": "2 run_results.json",
		"c": "3 compiled/shop/models/c.sql", "d": " "} {
		if n := s.Nodes["model.shop."+name]; n.CompiledSQL+" "+n.CompiledFrom != want {
			t.Errorf("%s has %q from %q, want %s", name, n.CompiledSQL, n.CompiledFrom, want)
		}
	}
	n, result := s.Nodes[b.UniqueID], s.Run.Results[b.UniqueID]
	got := fmt.Sprintln(s.ByMoult, n.Materialized, n.RelationName, n.DependsOn, result.Status,
		result.CompletedAt.Equal(noon), manifest.Lookup(s.Run.Args, "which"))
	if got != "true table main.b [model.shop.a] success true build\n" {
		t.Errorf("got %s", got)
	}
	for _, broken := range []string{"", "{}", "[]", `{"metadata": {"dbt_schema_version": "v"}, "nodes": 1}`} {
		check(t, os.WriteFile(filepath.Join(dir, ManifestFile), []byte(broken), 0o600))
		_, err := ReadState(dir)
		if d, _ := errors.AsType[diag.Diagnostic](err); d.Code != diag.BadValue {
			t.Errorf("%q gave %v", broken, err)
		}
	}
}

func TestEventsHaveDBTsNamesAndLevels(t *testing.T) {
	for _, c := range []struct {
		kind         manifest.ResourceType
		status, want string
	}{
		{manifest.Model, Success, "LogModelResult Q012 info"},
		{manifest.Model, Error, "LogModelResult Q012 error"},
		{manifest.Model, Skipped, "SkippingDetails Q034 info"},
		{manifest.Seed, Success, "LogSeedResult Q016 info"},
		{manifest.Snapshot, Success, "LogSnapshotResult Q015 info"},
		{manifest.Test, Warn, "LogTestResult Q007 warn"},
		{manifest.UnitTest, Fail, "LogTestResult Q007 error"},
		{manifest.Exposure, NoOp, "LogNodeNoOpResult Q019 info"},
		{manifest.Source, RuntimeError, "LogFreshnessResult Q018 error"},
		{manifest.Operation, Success, "LogHookEndLine Q033 info"},
	} {
		var out bytes.Buffer
		events, n, want := NewEvents(&out, LevelInfo, inv, info), node(c.kind, "n", ""), strings.Fields(c.want)
		events.Start(n, noon)
		events.Finish(Result{Node: n, Status: c.status, Started: noon, Ended: noon})
		lines := slices.Collect(bytes.Lines(out.Bytes()))
		if len(lines) != 3 || events.Err() != nil {
			t.Fatalf("%s: %v, %s", c.want, events.Err(), &out)
		}
		expectJSON(t, lines[2], map[string]string{"info/name": want[0], "info/code": want[1], "info/level": want[2],
			"data/index": "1", "data/node_info/node_status": c.status, "data/node_info/unique_id": n.UniqueID,
			"data/node_info/node_finished_at": "2024-05-06T12:00:00.000000"})
	}
}

func BenchmarkWriteManifest(b *testing.B) {
	dir, m := b.TempDir(), project()
	for i := range 4000 {
		n := node(manifest.Test, fmt.Sprint("n", i), "models/n.sql", "model.shop.n0")
		if i < 1000 {
			n.Type, n.RawCode = manifest.Model, strings.Repeat("select a, b from c\n", 50)
		}
		for key := range 30 {
			n.Config.Set(fmt.Sprint("setting_", key), nil)
		}
		m.Nodes = append(m.Nodes, n)
	}
	for b.Loop() {
		check(b, WriteManifest(dir, m, inv, info, nil))
	}
}
