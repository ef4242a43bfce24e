// Package dbt makes models of a dbt project, and renders its templates for the engine. Its folders hold the parts:
// the parser, the Jinja contexts, the adapters' macros, profiles, selectors, seeds, packages and artifacts.
package dbt

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/parallel"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/dbt/adapter"
	"github.com/moult/moult/internal/load/dbt/artifact"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/parser"
	"github.com/moult/moult/internal/load/dbt/profile"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
)

// Request says which project to load, and for which command.
type Request struct {
	Root     string
	Flags    Flags
	Adapters []adapters.Adapter
	// Overlay holds files' bytes in place of the disk's, by path from the root. A nil entry removes the file.
	Overlay map[string][]byte
}

// Project is a dbt project, for one target and one command.
type Project struct {
	*model.Project
	Config     *settings.Config
	Flags      Flags
	Invocation *manifest.Invocation
	Manifest   *manifest.Manifest
	Adapter    *adapter.Adapter
	Renderer   *render.Renderer

	// models holds the model of each node that is stored or run, by unique id, and nodes the reverse, by name.
	models map[string]*model.Model
	nodes  map[string]*manifest.Node
	// sources holds the source tables, by unique id.
	sources map[string]*model.Source
	// selected is set once the command's nodes have been selected.
	selected atomic.Pointer[selection]
	// compiled holds the SQL that each node was last rendered to, by unique id.
	compiled   sync.Map
	macroCalls func() map[string][]string
	env        *environment
	warnings   warningPolicy
}

// LoadConfig reads the target, and none of the models. If the list has errors, only the Config's Root may be used.
func LoadConfig(request Request) (*settings.Config, diag.List) {
	cfg, _, found := loadTarget(request)
	return cfg, found
}

// LoadTarget is LoadConfig, and also gives `target` as templates see it.
func LoadTarget(request Request) (*settings.Config, *jinja.Dict, diag.List) {
	cfg, inv, found := loadTarget(request)
	if found.HasErrors() {
		return cfg, nil, found
	}
	return cfg, inv.Target, found
}

// ReadProject reads dbt_project.yml alone, for a command that needs no target.
func ReadProject(request Request) (*manifest.Package, *manifest.Invocation, diag.List) {
	inv, err := request.Flags.invocation()
	if err != nil {
		return nil, nil, diag.From(err, diag.BadValue)
	}
	own, found := parser.ReadProject(request.Root, inv)
	return own, inv, found
}

func loadTarget(request Request) (*settings.Config, *manifest.Invocation, diag.List) {
	own, inv, found := ReadProject(request)
	if found.HasErrors() {
		return &settings.Config{Settings: model.Settings{Root: request.Root}}, nil, found
	}
	flags := request.Flags
	cfg, target, found := profile.Load(profile.Request{
		Root: request.Root, ProfilesDir: flags.ProfilesDir, Profile: flags.Profile, Target: flags.Target,
		Concurrency: flags.Threads, Project: own, Invocation: inv, Adapters: request.Adapters,
	})
	if inv.Target = target; !found.HasErrors() {
		addCredentials(cfg, inv.Vars)
	}
	return cfg, inv, found
}

// Load parses the project and makes its models. It needs no warehouse. If the list has errors, only the Config's
// Root may be used.
func Load(ctx context.Context, request Request) (*Project, diag.List) {
	p := &Project{Flags: request.Flags, env: &environment{}}
	var found diag.List
	if p.Config, p.Invocation, found = loadTarget(request); found.HasErrors() {
		return p, found
	}
	p.Invocation.LookupEnv = p.env.lookup
	var err error
	p.Adapter, err = adapter.For(textAt(p.Invocation.Target, "type"), textAt(p.Invocation.Target, "database"))
	if err != nil {
		return p, diag.From(err, diag.Unsupported)
	}
	var parsed diag.List
	p.Manifest, p.Renderer, parsed = parser.Parse(ctx, parser.Request{
		Root: request.Root, Invocation: p.Invocation, Adapter: p.Adapter, Overlay: request.Overlay,
	})
	p.warnings, _ = p.Flags.warningPolicy() // reading the target has checked it
	if found.Add(p.warnings.apply(parsed)...); found.HasErrors() {
		return p, found
	}
	p.macroCalls = sync.OnceValue(func() map[string][]string {
		return artifact.MacroCalls(p.Manifest.Macros, p.Manifest.Root().Name)
	})
	found.Add(p.declare()...)
	found.Add(p.unusedOverrides()...)
	var stored []*manifest.Node
	for _, n := range p.Manifest.Nodes {
		if m := p.models[n.UniqueID]; m != nil && m.Materialized.IsStored() {
			stored = append(stored, n)
		}
	}
	parallel.Each(stored, func(n *manifest.Node) {
		p.compile(ctx, n)
		if m := p.ModelOf(n); p.Flags.Empty && m.Materialized != model.Seed && n.Language != "python" {
			// The planner renders it again, and hears its macros then.
			m.Unrendered = true
			m.Messages = slices.DeleteFunc(m.Messages, func(d diag.Diagnostic) bool {
				return d.Code == diag.MacroMessage
			})
		}
	})
	found.Add(p.CheckMigrations(func(m *model.Model) diag.Pos { return m.Place("migrate_from") })...)
	found.Add(p.Finish()...)
	p.Digest, p.Templates = p.digest(), flaggedTemplates{templates{p}}
	return p, found
}

// Node gives the node that a model, a test or a hook was made of.
func (p *Project) Node(m *model.Model) *manifest.Node { return p.nodes[m.Name] }

// ModelOf gives what was made of a node, or nil for one that is neither stored nor run.
func (p *Project) ModelOf(n *manifest.Node) *model.Model { return p.models[n.UniqueID] }

// unusedOverrides warns of the project's own macros that would change how dbt writes.
func (p *Project) unusedOverrides() (found diag.List) {
	for _, macro := range p.Manifest.Macros {
		rest, isMaterialization := strings.CutPrefix(macro.Name, "materialization_")
		kind, _, _ := strings.Cut(rest, "_")
		replacesBuiltIn := isMaterialization &&
			slices.Contains([]string{"view", "table", "incremental", "snapshot", "seed", "test"}, kind) &&
			slices.ContainsFunc(p.Adapter.Prefixes(), func(prefix string) bool { return rest == kind+"_"+prefix })
		if macro.Package == p.Manifest.Root().Name && (replacesBuiltIn || p.isNeverCalled(macro.Name)) {
			found.Add(diag.OverrideUnused.Warnf("%s overrides a part of how dbt writes, and moult does its own writing",
				macro.Name).
				At(p.place(macro.Definition.Span())).WithHint("It runs only where a template calls it."))
		}
	}
	return found
}

func (p *Project) isNeverCalled(name string) bool {
	prefix, _, dispatched := strings.Cut(name, "__")
	return adapter.OverridesNeverCalled(name) && (!dispatched || slices.Contains(p.Adapter.Prefixes(), prefix))
}

// place is where a span of a template starts, or zero if the template is no file of the project or its packages.
func (p *Project) place(span jinja.Span) diag.Pos {
	if file := p.fileOf(span); file != nil {
		return file.Pos(span.Start, span.Start)
	}
	return diag.Pos{}
}

func (p *Project) fileOf(span jinja.Span) *textfile.File {
	if span.Template == nil {
		return nil
	}
	// A template that was cut out of YAML has its file's name, and offsets of its own.
	if file := p.Manifest.Files[span.Template.Name()]; file != nil && path.Ext(file.Path) == ".sql" &&
		span.End <= len(file.Text) {
		return file
	}
	return nil
}

// digest covers all that the models were made of, wherever the folder is.
func (p *Project) digest() string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(p.Manifest.Files)) {
		_, _ = fmt.Fprintf(sum, "%s\x00%s\x00", name, p.Manifest.Files[name].Hash) // a hash takes any write
	}
	for _, m := range p.Models {
		_, _ = fmt.Fprintf(sum, "%s\x00%s\x00%s\x00", m.Name, m.Relation, m.Definition)
	}
	_, _ = fmt.Fprintf(sum, "%s\x00%q", p.Flags.Encode(), p.env.values())
	return hex.EncodeToString(sum.Sum(nil))
}

func textAt(v jinja.Value, keys ...string) string { return manifest.Text(manifest.Lookup(v, keys...)) }

// textsOf reads a value that is one string or a list of them.
func textsOf(v jinja.Value) (texts []string) {
	if _, isText := v.(jinja.Str); isText {
		return []string{manifest.Text(v)}
	}
	for _, item := range manifest.Elements(v) {
		texts = append(texts, manifest.Text(item))
	}
	return texts
}

// printed is a value as Python would show it, for a hash.
func printed(v jinja.Value) string {
	text, _ := jinja.Repr(v) // only a value nested past the limit has none, and the parser has refused that
	return text
}
