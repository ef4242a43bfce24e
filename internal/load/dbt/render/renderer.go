// Package render holds the contexts in which dbt renders Jinja: that of a value in YAML, and that of a node, which is
// rendered once with `execute` false, for its edges and config, and again for its SQL.
//
// A context is never built as a whole. A session answers each name when a template asks for it.
package render

import (
	"sync"

	"github.com/moult/moult/internal/load/dbt/adapter"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// Syntax is Jinja with dbt's own blocks.
var Syntax = jinja.Syntax{MacroTags: []string{"test", "data_test", "snapshot", "docs", "materialization"}}

// builtInPackage is the package of the built-in macros.
const builtInPackage = "dbt"

// Renderer renders the nodes of one project. It is safe for concurrent use.
type Renderer struct {
	manifest *manifest.Manifest
	adapter  *adapter.Adapter
	inv      *manifest.Invocation
	quoting  adapter.Quoting
	// macros holds the macros by package and name. Every package has an entry, and so has dbt.
	macros map[string]map[string]*manifest.Macro
	graphs graphPool
	// templates holds a *jinja.Template by its text, for vars, hooks and tests' arguments, which repeat across nodes.
	templates sync.Map
}

// New makes a Renderer. Parse, Name and HasMacro need only m's packages and macros. The other methods need its nodes.
func New(m *manifest.Manifest, a *adapter.Adapter, inv *manifest.Invocation) *Renderer {
	r := &Renderer{
		manifest: m, adapter: a, inv: inv,
		quoting: withQuoting(a.DefaultQuoting(), dictAt(m.Root().Project, "quoting")),
		macros:  map[string]map[string]*manifest.Macro{builtInPackage: {}},
	}
	for _, pkg := range m.Packages {
		r.macros[pkg.Name] = map[string]*manifest.Macro{}
	}
	for _, macro := range m.Macros {
		r.macros[macro.Package][macro.Name] = macro
	}
	for _, definition := range a.Macros() {
		name := definition.Name()
		if definition.Tag() == "test" {
			name = "test_" + name
		}
		r.macros[builtInPackage][name] = &manifest.Macro{Name: name, Package: builtInPackage, Definition: definition}
	}
	return r
}

// Relation gives the relation of a node or source. An ephemeral model has one too, although ref gives its CTE.
func (r *Renderer) Relation(n *manifest.Node) *adapter.Relation {
	if n.Type == manifest.Source {
		relation, _ := r.sourceRelation(n) // The render of a call of source reports the error.
		return relation
	}
	return r.adapter.Relation(n.Database, n.Schema, n.Alias, r.quoting)
}

func withQuoting(q adapter.Quoting, settings *jinja.Dict) adapter.Quoting {
	set := func(part *bool, keys ...string) {
		for _, key := range keys {
			if quoted, ok := valueAt(settings, key).(bool); ok {
				*part = quoted
			}
		}
	}
	set(&q.Database, "database", "project")
	set(&q.Schema, "schema", "dataset")
	set(&q.Identifier, "identifier")
	return q
}

// template parses text that is no file. Its template has no name, so a diagnostic shows the place that uses it.
func (r *Renderer) template(text string) (*jinja.Template, error) {
	if r == nil {
		return Syntax.Parse("", text)
	}
	if t, ok := r.templates.Load(text); ok {
		return t.(*jinja.Template), nil
	}
	t, err := Syntax.Parse("", text)
	if err == nil {
		r.templates.Store(text, t)
	}
	return t, err
}
