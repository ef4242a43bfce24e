package model

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/moult/moult/internal/base/dag"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// Source is a table or an expression that the project reads and never writes.
type Source struct {
	Name        string
	Description string
	// ID and Relation are zero for an expression.
	ID       ID
	Relation schema.Relation
	// SQL stands for the source in a FROM clause.
	SQL     string
	Columns []Column
	Pos     diag.Pos
}

// Input is the source as a query reads it.
func (s *Source) Input() Input {
	return Input{Kind: SourceInput, ID: s.ID, Name: s.Name, Relation: s.Relation, SQL: s.SQL}
}

// Project is a compiled project, for one target.
type Project struct {
	Settings *Settings
	// Models holds the enabled models and the seeds, parents first.
	Models   []*Model
	Disabled []*Model
	Sources  []*Source
	// Digest is a hash of all that the project was compiled from, wherever its folder is.
	Digest string
	// Templates is nil for a project that has none.
	Templates Templates

	lookups
	// compared counts the names that were compared with unknown ones.
	compared atomic.Int64
}

// lookups finds a project's models and sources.
type lookups struct {
	// index gives the place in Models of each Name.
	index            map[string]int
	parents, readers dag.Graph
	// The keys of these are folded names. They hold disabled models too.
	named    map[string]*Model
	families map[string][]*Model
	sources  map[string]*Source
	declared []*Model
	// The keys of modelAt and sourceAt come from RelationKey.
	modelAt   map[schema.Relation]*Model
	sourceAt  map[schema.Relation]*Source
	relations map[ID]schema.Relation
}

// NewProject is an empty project. A loader adds its sources and versions, declares its
// models, compiles them, and calls Finish.
func NewProject(settings *Settings) *Project {
	return &Project{Settings: settings, lookups: lookups{
		named: map[string]*Model{}, families: map[string][]*Model{}, sources: map[string]*Source{},
		modelAt: map[schema.Relation]*Model{}, sourceAt: map[schema.Relation]*Source{}, relations: map[ID]schema.Relation{},
	}}
}

// WithTemplates is the same project, with another renderer.
func (p *Project) WithTemplates(templates Templates) *Project {
	return &Project{
		Settings: p.Settings, Models: p.Models, Disabled: p.Disabled, Sources: p.Sources, Digest: p.Digest,
		Templates: templates, lookups: p.lookups,
	}
}

// AddSource adds a source whose name is free.
func (p *Project) AddSource(source *Source) {
	p.sources[fold(source.Name)], p.Sources = source, append(p.Sources, source)
	if source.ID != "" {
		p.sourceAt[p.RelationKey(source.Relation)], p.relations[source.ID] = source, source.Relation
	}
}

// AddVersion files a model under its family. Versions are added from the lowest.
func (p *Project) AddVersion(m *Model) {
	p.families[fold(m.Version.Family)] = append(p.families[fold(m.Version.Family)], m)
}

// Declare adds a model whose name is free, so that queries can refer to it before it is
// compiled. It reports why the model cannot be stored at its relation.
func (p *Project) Declare(m *Model) diag.List {
	p.named[fold(m.Name)], p.relations[m.ID()], p.declared = m, m.Relation, append(p.declared, m)
	found := p.claim(m, m.Relation)
	if m.Version != nil && m.Version.Latest {
		found.Add(p.claim(m, m.Version.Alias)...)
	}
	return found
}

// Named returns the model that has a name in any case, even a disabled one, or nil.
func (p *Project) Named(name string) *Model { return p.named[fold(name)] }

// Syntax quotes and compares names as the target's warehouse does.
func (p *Project) Syntax() parse.Dialect { return p.Settings.Syntax }

// fold is the form in which the project's own names are compared.
func fold(name string) string { return strings.ToLower(name) }

// MaxCompared keeps a missing folder, with thousands of readers, from taking minutes to report.
const MaxCompared = 500_000

// MayGuess reports whether there is still time to look among so many names for a near one.
func (p *Project) MayGuess(names int) bool { return p.compared.Add(int64(names)) <= MaxCompared }

// Model returns the enabled model or seed whose Name this is exactly, or nil.
func (p *Project) Model(name string) *Model {
	if i, ok := p.index[name]; ok {
		return p.Models[i]
	}
	return nil
}

// Source returns the source of a name in any case, or nil.
func (p *Project) Source(name string) *Source { return p.sources[fold(name)] }

// Children gives the enabled models whose queries read a model, parents first.
func (p *Project) Children(name string) []*Model {
	var children []*Model
	if i, ok := p.index[name]; ok {
		for _, child := range p.readers[i] {
			children = append(children, p.Models[child])
		}
	}
	return children
}

// Families lists the names of the models that have versions, sorted.
func (p *Project) Families() []string {
	names := make([]string, 0, len(p.families))
	for _, versions := range p.families {
		names = append(names, versions[0].Version.Family)
	}
	slices.Sort(names)
	return names
}

// Versions gives a family's versions, disabled ones too, from the lowest.
func (p *Project) Versions(family string) []*Model { return p.families[fold(family)] }

// Find gives the model that a name in any case stands for, even a disabled one,
// or nil. A family's name stands for its latest version.
func (p *Project) Find(name string) *Model {
	if versions := p.Versions(name); versions != nil {
		if i := slices.IndexFunc(versions, func(m *Model) bool { return m.Version.Latest }); i >= 0 {
			return versions[i]
		}
		return versions[len(versions)-1]
	}
	return p.named[fold(name)]
}

// Lookup is Find for a name that a user typed and that must be an enabled model
// or seed. Its error is a diag.Diagnostic.
func (p *Project) Lookup(name string) (*Model, error) {
	model := p.Find(name)
	switch {
	case model == nil:
		return nil, diag.UnknownReference.Errorf("there is no model %s", name).WithHint("%s", p.ModelHint(name))
	case model.Disabled:
		return nil, diag.DisabledReference.Errorf("%s is disabled", model.Name).At(model.Place("enabled")).
			WithHint("Remove `enabled false` to use it.")
	}
	return model, nil
}

// ModelHint says what may be meant by a name that no model has.
func (p *Project) ModelHint(name string) string {
	if source := p.Source(name); source != nil {
		return source.Name + " is a source: a query reads it with __source(\"" + source.Name + "\")."
	}
	const fallback = "`moult ls` lists the models."
	if !p.MayGuess(len(p.named)) {
		return fallback
	}
	names := p.Families()
	for model := range maps.Values(p.named) {
		names = append(names, model.Name)
	}
	return suggest.Hint(name, names, fallback)
}
