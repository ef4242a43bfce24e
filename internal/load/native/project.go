// Package native compiles a project's files into models. It needs no warehouse.
package native

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/moult/moult/internal/base/dag"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// Project is a compiled project, for one target.
type Project struct {
	Config *settings.Config
	// Models holds the enabled models and the seeds, parents first.
	Models   []*Model
	Disabled []*Model
	Sources  []*Source
	// Files holds the model, YAML and schema files that were read, by path.
	Files []*textfile.File
	// Digest is a hash of the files that were compiled, wherever the folder is.
	Digest string

	syntax parse.Dialect
	// index gives the place in Models of each Name.
	index            map[string]int
	parents, readers dag.Graph
	// The keys of these are folded names. They hold disabled models too.
	named    map[string]*Model
	families map[string][]*Model
	sources  map[string]*Source
	// stored holds the model that each relation or view of a latest version shows.
	stored map[schema.Relation]*Model
	// elsewhere holds where other targets store the models, by schema and name, once a query needs it.
	elsewhere     map[schema.Relation][]storedElsewhere
	elsewhereOnce sync.Once
	// unread holds, in lower case, the text of each YAML or schema file that is broken.
	unread []string
	// compared counts the names that were compared with unknown ones.
	compared atomic.Int64
}

// maxCompared keeps a missing folder, with thousands of readers, from taking minutes to report.
const maxCompared = 500_000

// mayGuess reports whether there is still time to look among so many names for a near one.
func (p *Project) mayGuess(names int) bool { return p.compared.Add(int64(names)) <= maxCompared }

// mayBeUnread reports whether a broken file may declare a name, which is then not reported as unknown.
func (p *Project) mayBeUnread(name string) bool {
	return slices.ContainsFunc(p.unread, func(text string) bool { return strings.Contains(text, fold(name)) })
}

// fold is the form in which the project's own names are compared.
func fold(name string) string { return strings.ToLower(name) }

// Syntax quotes and compares names as the target's warehouse does.
func (p *Project) Syntax() parse.Dialect { return p.syntax }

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
		return nil, diag.UnknownReference.Errorf("there is no model %s", name).WithHint("%s", p.modelHint(name))
	case model.Origin.Disabled:
		return nil, diag.DisabledReference.Errorf("%s is disabled", model.Name).At(model.Place("enabled")).
			WithHint("Remove `enabled false` to use it.")
	}
	return model, nil
}

func (p *Project) modelHint(name string) string {
	if source := p.Source(name); source != nil {
		return source.Name + " is a source: a query reads it with __source(\"" + source.Name + "\")."
	}
	const fallback = "`moult ls` lists the models."
	if !p.mayGuess(len(p.named)) {
		return fallback
	}
	names := p.Families()
	for model := range maps.Values(p.named) {
		names = append(names, model.Name)
	}
	return suggest.Hint(name, names, fallback)
}

func (p *Project) spell(id parse.Ident) string { return p.syntax.Stored(id.Name, id.Quoted) }

// spellName reads a key that names one thing in the warehouse, and is "" if it is not set.
func (p *Project) spellName(r *header.Reader, key header.Entry) string {
	if r.Word(key) == "" {
		return ""
	}
	return p.spell(key.Value.Ident())
}

// relationKey is equal for two relations that the warehouse takes for one.
func (p *Project) relationKey(r schema.Relation) schema.Relation {
	if r.Database == "" {
		r.Database = cmp.Or(p.Config.Target.Database, p.Config.Target.OwnDatabase)
	}
	return schema.Relation{Database: p.syntax.Key(r.Database), Schema: p.syntax.Key(r.Schema), Name: p.syntax.Key(r.Name)}
}

func (p *Project) quoted(r schema.Relation) string { return p.Config.Target.Adapter.Dialect.Name(r) }
