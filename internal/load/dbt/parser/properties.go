package parser

import (
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/pyyaml"
)

// entry is an item of a section of a properties file.
type entry struct {
	*input
	section, name string
	// yaml is rendered but for the keys that deferredInProperties names, and raw is as written.
	yaml, raw *pyyaml.Node
	// pos is the place of its name.
	pos diag.Pos
}

func (e *entry) patchPath() string { return e.project.Name + "://" + e.original }

// patch is what an entry says of one node. For a version of a model, yaml has the version's keys over the model's.
type patch struct {
	entry   *entry
	yaml    *pyyaml.Node
	columns []*pyyaml.Node
}

// patchedKinds gives the kind of node that each section describes, for the kinds that have files.
var patchedKinds = map[string]manifest.ResourceType{
	"models": manifest.Model, "seeds": manifest.Seed, "snapshots": manifest.Snapshot, "analyses": manifest.Analysis,
	"data_tests": manifest.Test, "functions": manifest.Function,
}

var propertySections = []string{
	"models", "seeds", "snapshots", "analyses", "data_tests", "functions", "sources", "macros", "exposures", "groups",
	"unit_tests", "metrics", "semantic_models", "saved_queries",
}

// deferredInProperties names the keys whose Jinja is rendered later, or in another context.
func deferredInProperties(key string) bool {
	return isHook(configKey(key)) || key == "tests" || key == "data_tests" || key == "description" ||
		key == "loaded_at_query"
}

// deferredInSemanticLayer also keeps the filters, whose Jinja only MetricFlow renders.
func deferredInSemanticLayer(key string) bool {
	return deferredInProperties(key) ||
		slices.Contains([]string{"filter", "where", "expr", "group_by", "order_by"}, key)
}

// readProperties gives the entries of all properties files, by section.
func (p *parser) readProperties(inputs []*input) map[string][]*entry {
	bySection := map[string][]*entry{}
	for _, e := range gather(inputs, p.readEntries) {
		bySection[e.section] = append(bySection[e.section], e)
	}
	return bySection
}

func (p *parser) readEntries(in *input) []*entry {
	if in.role != propertiesFile {
		return nil
	}
	doc, ok := p.parseYAML(in.file)
	if !ok {
		p.entriesLost.Store(true)
	}
	var entries []*entry
	for _, section := range propertySections {
		deferred := deferredInProperties
		if section == "metrics" || section == "semantic_models" || section == "saved_queries" {
			deferred = deferredInSemanticLayer
		}
		for _, raw := range p.namedItems(doc, section) {
			yaml := p.rendered(raw, in.project.scope, deferred)
			entries = append(entries, &entry{
				input: in, section: section, name: field(yaml, "name"), yaml: yaml, raw: raw, pos: raw.Get("name").Pos,
			})
		}
	}
	return entries
}

// draftsByName holds the nodes that have files, by the names of the files.
type draftsByName map[string][]*draft

// find gives the nodes of a kind that an entry in a package means by a name: an enabled one, of that package before
// any other, or else all that are disabled.
func (byName draftsByName) find(name string, kind manifest.ResourceType, from *project) []*draft {
	var own, others, disabled []*draft
	for _, d := range byName[name] {
		switch {
		case d.Type != kind:
		case !enabled(d.Node):
			disabled = append(disabled, d)
		case d.project == from:
			own = append(own, d)
		default:
			others = append(others, d)
		}
	}
	if len(own) > 0 {
		return own[:1]
	}
	if len(others) > 0 {
		return others[:1]
	}
	return disabled
}

// matchEntries hands each entry to the nodes that it describes, and asks for its tests.
func (p *parser) matchEntries(drafts []*draft, entries map[string][]*entry) {
	byName := draftsByName{}
	for _, d := range drafts {
		byName[d.Name] = append(byName[d.Name], d)
	}
	for _, section := range propertySections {
		kind, patches := patchedKinds[section]
		if !patches {
			continue
		}
		for _, e := range entries[section] {
			if kind == manifest.Model && len(p.list(e.yaml, "versions")) > 0 {
				p.matchVersions(e, byName)
				continue
			}
			found := byName.find(e.name, kind, e.project)
			if len(found) == 0 {
				p.warnUnmatched(e, byName[e.name])
			}
			described := &patch{entry: e, yaml: e.yaml, columns: p.namedItems(e.yaml, "columns")}
			fresh := true
			for _, d := range found {
				fresh = p.attach(d, described, p.entrySettings(e.yaml, e.raw)) && fresh
			}
			if fresh && (kind == manifest.Model || kind == manifest.Seed || kind == manifest.Snapshot) {
				p.requestTests(testTarget{entry: e, name: e.name}, described.yaml, described.columns)
			}
		}
	}
}

// attach gives a node its entry, and reports whether it had none yet.
func (p *parser) attach(d *draft, described *patch, settings []setting) bool {
	if d.patch != nil {
		if !enabled(d.Node) {
			return true
		}
		p.report(diag.DuplicateName.Errorf("%s is also described at %s", d.Name, d.patch.entry.pos).
			At(described.entry.pos).WithHint("Join the two entries into one."))
		return false
	}
	d.patch, d.properties = described, settings
	return true
}

// entrySettings gives an entry's config, after the few settings that may also stand beside it.
func (p *parser) entrySettings(yaml, raw *pyyaml.Node) []setting {
	var settings []setting
	for _, key := range []string{"meta", "docs", "group", "access"} {
		if value := yaml.Get(key); !isNull(value) {
			settings = append(settings, newSetting(key, value, raw.Get(key)))
		}
	}
	return append(settings, p.settingsOf(yaml.Get("config"), raw.Get("config"))...)
}

// warnUnmatched tells of an entry that describes nothing. Namesakes are the nodes of other kinds with its name.
// An installed package's entries are not the user's to mend.
func (p *parser) warnUnmatched(e *entry, namesakes []*draft) {
	if e.project != p.root() {
		return
	}
	hint := "Correct the name, or remove the entry."
	if len(namesakes) > 0 {
		hint = "It is the name of a " + string(namesakes[0].Type) + ": move the entry to that section."
	}
	p.report(diag.UnusedProperties.Warnf("%s has an entry for %s, which the project does not have", e.section, e.name).
		At(e.pos).WithHint("%s", hint))
}

// nearest asks whether one of the nodes of some kinds was meant.
func (p *parser) nearest(typed, fallback string, kinds ...manifest.ResourceType) string {
	var names []string
	for _, n := range p.manifest.ByID {
		if slices.Contains(kinds, n.Type) {
			names = append(names, displayName(n))
		}
	}
	return suggest.Hint(typed, sortedSet(names), fallback)
}

func displayName(n *manifest.Node) string {
	if n.Type == manifest.Source {
		return n.SourceName + "." + n.Name
	}
	return n.Name
}
