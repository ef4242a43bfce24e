package parser

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/adapter"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/pylib"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// writeProject writes an archive's files, with a dbt_project.yml unless it has one.
func writeProject(tb testing.TB, archive string) Request {
	tb.Helper()
	root := tb.TempDir()
	if err := txtar.Write(txtar.Parse([]byte(archive)), root); err != nil {
		tb.Fatal(err)
	}
	req := Request{Root: root, Adapter: must(adapter.For("duckdb", "shop")), Invocation: &manifest.Invocation{
		Which: "parse", Vars: newDict("cli", "given"), Flags: newDict(),
		Target:    newDict("type", "duckdb", "name", "dev", "database", "shop", "schema", "main"),
		LookupEnv: func(string) (string, bool) { return "", false },
	}}
	if !newTree(root, nil).Exists(projectFile) {
		if err := os.WriteFile(filepath.Join(root, projectFile), []byte("name: shop\n"), 0o600); err != nil {
			tb.Fatal(err)
		}
	}
	return req
}

func parseSound(tb testing.TB, req Request) *manifest.Manifest {
	tb.Helper()
	m, _, diags := Parse(tb.Context(), req)
	if diags.HasErrors() {
		tb.Fatal(diags)
	}
	return m
}

func shop(t *testing.T) *manifest.Manifest {
	return parseSound(t, writeProject(t, string(must(os.ReadFile("testdata/shop.txtar")))))
}

// pruned drops the keys that are null or empty.
func pruned(v any) any {
	switch v := v.(type) {
	case map[string]any:
		maps.DeleteFunc(v, func(_ string, value any) bool {
			return slices.Contains([]string{"<nil>", "", "[]", "map[]"}, fmt.Sprint(pruned(value)))
		})
	case []any:
		for _, item := range v {
			pruned(item)
		}
	}
	return v
}

func TestNodesAreThoseOfDbt(t *testing.T) {
	m := shop(t)
	nodes := slices.SortedFunc(slices.Values(slices.Concat(m.Nodes, m.Disabled)), func(a, b *manifest.Node) int {
		return cmp.Or(cmp.Compare(a.UniqueID, b.UniqueID), cmp.Compare(a.OriginalFilePath, b.OriginalFilePath))
	})
	lines := slices.Collect(strings.Lines(string(must(os.ReadFile("testdata/shop.jsonl")))))
	if len(nodes) != len(lines) {
		t.Errorf("%d nodes, and dbt has %d", len(nodes), len(lines))
	}
	for i, n := range nodes[:min(len(nodes), len(lines))] {
		shown := n.Dict()
		shown.Set("depends_on", n.DependsOn)
		shown.Set("checksum", n.Checksum)
		var got, want map[string]any
		err := cmp.Or(json.Unmarshal(must(pylib.ToJSON(shown)), &got), json.Unmarshal([]byte(lines[i]), &want))
		if err != nil {
			t.Fatal(err)
		}
		if want["unique_id"] != n.UniqueID {
			t.Fatalf("got %s, and dbt has %s", n.UniqueID, want["unique_id"])
		}
		pruned(got)
		for _, key := range appendNew(slices.Collect(maps.Keys(want)), "tags", "depends_on", "columns") {
			if !reflect.DeepEqual(got[key], want[key]) {
				t.Errorf("%s, %s:\n got %v\nwant %v", n.UniqueID, key, got[key], want[key])
			}
		}
	}
}

func TestMacrosDocsAndOperations(t *testing.T) {
	m := shop(t)
	var got []string
	for _, macro := range m.Macros {
		got = append(got, macro.UniqueID())
	}
	slices.Sort(got)
	got = append(got, m.Docs[0].Contents)
	for _, n := range slices.Concat(m.OnRunStart, m.OnRunEnd) {
		got = append(got, n.Name)
	}
	want := []string{
		"macro.lib.test_between", "macro.shop.loose", "macro.shop.materialization_foo_duckdb", "macro.shop.mm",
		"macro.shop.test_mine", "macro.shop.test_mine_too", "Hello 2 {{ x }}",
		"lib-on-run-start-0", "shop-on-run-start-0", "shop-on-run-start-1", "lib-on-run-end-0", "shop-on-run-end-0",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestPlacesAreThoseOfTheFiles(t *testing.T) {
	m := shop(t)
	a := m.ByID["model.shop.a"]
	for want, got := range map[string]diag.Pos{
		"snapshots/d/two.sql:3:128": m.ByID["snapshot.shop.sn1"].Refs[0].Pos,
		"models/a.sql:3:4":          a.ConfigPlaces["alias"],
		"dbt_project.yml:15:16":     a.PreHooks[0].Pos,
		"dbt_project.yml:23:19":     m.ByID["model.shop.b"].Refs[3].Pos,
	} {
		if got.String() != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOverlay(t *testing.T) {
	req := writeProject(t, "-- models/a.sql --\nselect 1\n-- models/b.sql --\nselect 2\n")
	req.Overlay = map[string][]byte{
		"models/a.sql": nil, "models/new/c.sql": []byte("select 3"), "models/b.sql": []byte("from {{ ref('c') }}"),
	}
	m := parseSound(t, req)
	if len(m.Nodes) != 2 || !slices.Equal(m.ByID["model.shop.b"].DependsOn, []string{"model.shop.c"}) {
		t.Errorf("got %v", slices.Collect(maps.Keys(m.ByID)))
	}
}

func TestLinkedPackage(t *testing.T) {
	req := writeProject(t, "-- packages.yml --\npackages: [{local: lib}]\n-- dbt_packages/.keep --\n"+
		"-- lib/dbt_project.yml --\nname: lib\n-- lib/models/l.sql --\nselect 1\n")
	if err := os.Symlink("../lib", filepath.Join(req.Root, "dbt_packages", "lib")); err != nil {
		t.Skip(err)
	}
	if n := parseSound(t, req).ByID["model.lib.l"]; n == nil || n.Pos.Path != "dbt_packages/lib/models/l.sql" {
		t.Errorf("got %+v", n)
	}
}

func TestAdapterSpellingsOfKeys(t *testing.T) {
	req := writeProject(t, "-- models/a.sql --\n{{ config(project='p', dataset='d') }}\n"+
		"-- models/s.yml --\nsources: [{name: s, project: sp, dataset: sd, tables: [{name: t}]}]\n")
	req.Adapter = must(adapter.For("bigquery", "shop"))
	var got []string
	for _, n := range parseSound(t, req).Nodes {
		got = append(got, n.Database+"."+n.Schema)
	}
	if want := []string{"p.main_d", "sp.sd"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestReadProjectNeedsNoTarget(t *testing.T) {
	req := writeProject(t, "-- dbt_project.yml --\nname: shop\nprofile: \"{{ var('cli') }}\"\n"+
		"models: {+schema: \"{{ target.name.upper() }}\"}\n")
	req.Invocation.Target = nil
	pkg, diags := ReadProject(req.Root, req.Invocation)
	if len(diags) > 0 || textOf(lookup(pkg.Project, "profile")) != "given" {
		t.Errorf("got %v and %v", pkg, diags)
	}
}

func BenchmarkThousandModels(b *testing.B) {
	var archive strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&archive, "-- models/m%d.sql --\n{{ config(materialized='table') }}\nselect 1 as id\n", i)
		if i > 0 {
			fmt.Fprintf(&archive, "from {{ ref('m%d') }}, {{ ref('m%d') }}\n", i/2, i/3)
		}
		fmt.Fprintf(&archive, "-- models/m%d.yml --\nmodels:\n  - name: m%[1]d\n    columns:\n      - name: id\n"+
			"        tests: [unique, not_null, {accepted_values: {values: [1, 2]}}]\n", i)
	}
	req := writeProject(b, archive.String())
	for b.Loop() {
		parseSound(b, req)
	}
}
