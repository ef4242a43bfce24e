package render_test

import (
	"context"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/dbt/adapter"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// The expected values in this package's tests follow dbt 1.11 with dbt-duckdb, except for the wording of errors and
// for what dbt does not have: traces, origins and the fields of Run.

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func dict(yaml string) *jinja.Dict { return must(pyyaml.Load(yaml)).(*jinja.Dict) }

func invocation() *manifest.Invocation {
	env := map[string]string{
		"REGION": "north", "PORT": "5432", "DBT_ENV_SECRET_KEY": "hush", "DBT_ENV_CUSTOM_ENV_K": "v",
	}
	return &manifest.Invocation{
		Which: "build", Vars: dict(`{cli: "{{ 3 }}"}`), Flags: dict("{FAIL_FAST: true}"),
		Target: dict("{name: dev, type: duckdb, database: w, schema: main}"),
		ID:     "first", StartedAt: time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC),
		LookupEnv: func(name string) (string, bool) {
			value, ok := env[name]
			return value, ok
		},
	}
}

// project is the project shop with the package kit.
type project struct {
	*render.Renderer
	manifest *manifest.Manifest
}

func newProject(shopMacros, kitMacros string) *project {
	m := &manifest.Manifest{
		Packages: []*manifest.Package{{
			Name: "shop", Dir: ".",
			Project: dict(`{quoting: {identifier: false},
				dispatch: [{macro_namespace: own, search_order: [kit, shop]}]}`),
			Vars: dict(`{a: root, b: root, rendered: "{{ target.name }}", list: ["{{ 1 }}"], sum: "{{ 1 + 1 }}",
				nothing: null, kit: {a: rootkit}, shop: {scoped: here},
				parent: "{{ ref('orders') }}", loop: "{{ var('loop') }}"}`),
		}, {
			Name: "kit", Dir: "vendor/kit", Project: dict("{}"),
			Vars: dict("{a: kit, b: kit, c: kit, d: kit, kit: {b: kitkit, c: kitkit}}"),
		}},
		ByID: map[string]*manifest.Node{}, Files: map[string]*textfile.File{},
	}
	p := &project{manifest: m}
	for i, source := range []string{shopMacros, kitMacros} {
		pkg := m.Packages[i]
		p.file(path.Join(pkg.Dir, "dbt_project.yml"), "")
		for _, definition := range p.file(path.Join(pkg.Dir, "macros/all.sql"), source).Macros() {
			name := definition.Name()
			if definition.Tag() == "test" {
				name = "test_" + name
			}
			m.Macros = append(m.Macros, &manifest.Macro{Name: name, Package: pkg.Name, Definition: definition})
		}
	}
	p.Renderer = render.New(m, must(adapter.For("duckdb", "w")), invocation())
	p.node("model.shop.orders", "select 1", "{materialized: table}")
	return p
}

func (p *project) file(name, text string) *jinja.Template {
	p.manifest.Files[name] = must(textfile.Decode(name, []byte(text)))
	return must(render.Syntax.Parse(name, text))
}

// node adds a node that depends on the given unique ids.
func (p *project) node(id, sql, config string, parents ...string) *manifest.Node {
	parts := strings.Split(id, ".")
	name := parts[len(parts)-1]
	file := path.Join(p.manifest.Package(parts[1]).Dir, "models", name+".sql")
	n := &manifest.Node{
		UniqueID: id, Type: manifest.ResourceType(parts[0]), Package: parts[1], Name: name,
		Database: "w", Schema: "main", Alias: name, Config: dict(config), DependsOn: parents,
		Template: p.file(file, sql), Pos: diag.Pos{Path: file, Line: 1, Col: 1},
	}
	p.manifest.Nodes, p.manifest.ByID[id] = append(p.manifest.Nodes, n), n
	return n
}

func (p *project) compile(t *testing.T, n *manifest.Node, run render.Run) render.Compiled {
	t.Helper()
	if run.Catalog == nil {
		run.Catalog = &catalog{}
	}
	compiled, err := p.Compile(t.Context(), n, run)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

// expect checks what each expression prints in a model of a package.
func (p *project) expect(t *testing.T, pkg, config string, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		n := p.node("model."+pkg+".m", "{{ "+c[0]+" }}", config, "model.shop.orders")
		compiled, err := p.Compile(t.Context(), n, render.Run{Catalog: &catalog{}})
		if got := compiled.SQL.String(); err != nil || got != c[1] {
			t.Errorf("%s\n got %s, %v\nwant %s", c[0], got, err, c[1])
		}
	}
}

// catalog answers every query with the same two rows, or with its error.
type catalog struct {
	err error
	ran []string
}

func (c *catalog) Relation(context.Context, schema.Relation) (*model.CatalogEntry, error) {
	return nil, c.err
}

func (c *catalog) Relations(context.Context, schema.Relation) ([]model.CatalogEntry, error) {
	return nil, c.err
}

func (c *catalog) Run(_ context.Context, sql string) (model.Rows, error) {
	c.ran = append(c.ran, sql)
	return model.Rows{
		Columns: []schema.Column{{Name: "a", Type: "INTEGER"}, {Name: "b", Type: "VARCHAR"}},
		Values:  [][]any{{int64(1), "x"}, {int64(2), "x"}}, Affected: -1,
	}, c.err
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %#v\nwant %#v", got, want)
	}
}
