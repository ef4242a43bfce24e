package selector

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/adapter"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/parser"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func project(t *testing.T, name string) (*manifest.Manifest, Request) {
	r := Request{Root: t.TempDir(), Invocation: &manifest.Invocation{
		Which: "list", Vars: manifest.NewDict(), Flags: manifest.NewDict(),
		Target:    manifest.NewDict("type", "duckdb", "name", "dev", "database", "w", "schema", "main"),
		LookupEnv: func(string) (string, bool) { return "", false },
	}}
	check(t, txtar.Write(must(txtar.ParseFile("testdata/"+name+".txtar")), r.Root))
	return parse(t, r), r
}

func parse(t *testing.T, r Request) *manifest.Manifest {
	m, _, diags := parser.Parse(t.Context(),
		parser.Request{Root: r.Root, Invocation: r.Invocation, Adapter: must(adapter.For("duckdb", "w"))})
	check(t, diags.Err())
	return m
}

func write(t *testing.T, r Request, name, text string) {
	check(t, os.WriteFile(filepath.Join(r.Root, name), []byte(text), 0o600))
}

func withFlags(r Request, flags string) Request {
	r.Types = append(slices.Clone(ListedTypes), manifest.Analysis)
	var flag string
	for _, word := range strings.Fields(flags) {
		switch {
		case word[0] == '-':
			flag = word
		case flag == "-s":
			r.Select = append(r.Select, word)
		case flag == "--exclude":
			r.Exclude = append(r.Exclude, word)
		case flag == "--selector":
			r.Selector = word
		case flag == "--indirect-selection":
			r.IndirectSelection = word
		case flag == "--resource-type":
			r.Types = []manifest.ResourceType{manifest.ResourceType(word)}
		}
	}
	return r
}

var kindPackageOrHash = regexp.MustCompile(`^\w+\.\w+\.|\.[0-9a-f]{10}$`)

func short(id string) string { return kindPackageOrHash.ReplaceAllString(id, "") }

func names(nodes []*manifest.Node) (names []string) {
	for _, n := range nodes {
		names = append(names, short(n.UniqueID))
	}
	return names
}

func expect(t *testing.T, m *manifest.Manifest, r Request, flags, want string) {
	t.Helper()
	nodes, diags := Select(m, withFlags(r, flags))
	got := slices.Sorted(slices.Values(names(nodes)))
	for _, d := range diags {
		if d.Code != diag.BadSelector {
			t.Errorf("%s: %v", flags, d)
		}
		if d.Severity == diag.Error {
			got = []string{"ERROR"}
		} else if strings.Contains(d.Message, "matches no") {
			got = append(got, "WARN")
		}
	}
	if got := strings.Join(got, " "); got != want {
		t.Errorf("%s\n got %s\nwant %s", flags, got, want)
	}
}

func expectAll(t *testing.T, m *manifest.Manifest, r Request, file string) {
	t.Helper()
	for line := range strings.Lines(string(must(os.ReadFile(file)))) {
		if flags, want, ok := strings.Cut(line, " =>"); ok {
			expect(t, m, r, flags, strings.TrimSpace(want))
		}
	}
}

func TestSelectionsMatchDBT(t *testing.T) {
	m, r := project(t, "shop")
	expectAll(t, m, r, "testdata/selections.txt")
	r.Invocation.Which = "run"
	expect(t, m, r, "-s blank+", "after_blank")
}

func TestDefaultSelectorIsRenderedAndYieldsToFlags(t *testing.T) {
	m, r := project(t, "shop")
	write(t, r, definitionsFile, `selectors:
  - name: usual
    default: "{{ (target.name == 'dev') | as_bool }}"
    definition: {method: fqn, value: "{{ env_var('WHICH', 'raw') }}"}
  - {name: number, definition: {method: config.meta.n, value: 3, indirect_selection: empty}}`)
	expect(t, m, r, "", "raw")
	expect(t, m, r, "-s snap", "snap")
	expect(t, m, r, "--selector number", "orders")
}

func TestFaultsInSelectorsFileHaveTheirPlace(t *testing.T) {
	m, r := project(t, "shop")
	for entry, want := range map[string]string{
		"{name: b}":                                                                    "lacks its name",
		"{name: b, definition: [x]}":                                                   "no definition",
		"{name: b, definition: {union: x}}":                                            "a list of definitions",
		"{name: b, definition: 'tga:x'}":                                               "Did you mean tag?",
		"{name: b, definition: '@x+'}":                                                 "both @ and a +",
		"{name: b, definition: {method: selector, value: b}}":                          "has no selector b",
		"{name: b, definition: {union: [{exclude: [x]}, {exclude: [y]}]}}":             "second exclude",
		"{name: b, definition: {method: tag, value: x, childern: true}}":               "childern has no effect",
		"{name: b, definition: {method: tag, value: x, indirect_selection: x}}":        "no indirect selection",
		"{name: b, definition: {method: tag, value: x, parents: 1, parents_depth: x}}": "no count",
		"{name: b, definition: x, default: true}":                                      "both a and b",
		"{name: b, definition: x, default: maybe}":                                     "neither true nor false",
	} {
		write(t, r, definitionsFile, "selectors:\n  - {name: a, definition: x, default: true}\n  - "+entry)
		_, diags := Select(m, withFlags(r, "--selector b"))
		if len(diags) != 1 || diags[0].Line != 3 || !strings.Contains(diags[0].Error(), want) {
			t.Errorf("%s: got %v, want %q on line 3", entry, diags, want)
		}
	}
}

func TestListMatchesDBT(t *testing.T) {
	m, r := project(t, "shop")
	nodes, _ := Select(m, withFlags(r, "-s dim.v2 dash source:ext.two lib_m --indirect-selection empty"))
	for output, want := range map[string]string{
		"selector": "exposure:shop.dash lib.util.lib_m shop.marts.dim.v2 source:shop.ext.two unit_test:shop.u_bad_v2",
		"name":     "dash lib_m dim.v2 ext.two u_bad",
		"path":     "models/s.yml models/util/lib_m.sql models/marts/dim_v2.sql models/s.yml models/s.yml",
		"json": `{"name": "dash"} {"name": "lib_m", "config.materialized": "view"} ` +
			`{"name": "dim", "config.materialized": "view"} {"name": "two"} {"name": "u_bad"}`,
	} {
		// The unit test of dim.v2 is selected by name, as the mode leaves it out.
		all := append(slices.Clone(nodes), m.ByID["unit_test.shop.dim.u_bad_v2"])
		lines := must(List(m, all, output, []string{"name config.materialized", "nope"}))
		if got := strings.Join(lines, " "); got != want {
			t.Errorf("%s\n got %s\nwant %s", output, got, want)
		}
	}
	want := `{"name": "dash", "resource_type": "exposure", "package_name": "shop", "original_file_path": ` +
		`"models/s.yml", "unique_id": "exposure.shop.dash", "tags": [], "config": {`
	if got := must(List(m, nodes, "json", nil))[0]; !strings.HasPrefix(got, want) {
		t.Errorf("got %s", got)
	}
	if _, err := List(m, nodes, "yaml", nil); err == nil {
		t.Error("an unknown output was accepted")
	}
}

func TestDefinitionsAreSpelledOutAsInDBTsManifest(t *testing.T) {
	_, r := project(t, "shop")
	defined, diags := Definitions(r.Root, r.Invocation)
	check(t, diags.Err())
	for name, want := range map[string]string{
		"s4":  "{'method': 'fqn', 'value': 'stg_a', 'indirect_selection': 'cautious'}",
		"s7":  "{'method': 'fqn', 'value': 'stg_a', 'children': True, 'children_depth': '1'}",
		"s8":  "{'union': [{'method': 'fqn', 'value': 'stg_a'}, {'method': 'fqn', 'value': 'orders'}]}",
		"s10": "{'method': 'tag', 'value': 'stg'}",
	} {
		if got := manifest.Text(manifest.Lookup(defined, name, "definition")); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}
