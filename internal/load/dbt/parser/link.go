package parser

import (
	"cmp"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
)

// refableKinds are the kinds of node that ref finds. They share one space of names in each package.
var refableKinds = []manifest.ResourceType{manifest.Model, manifest.Seed, manifest.Snapshot}

// index makes the enabled nodes known to lookups, and refuses two of one name.
func (p *parser) index(drafts []*draft) {
	m := p.manifest
	for _, d := range drafts {
		if !enabled(d.Node) {
			continue
		}
		if first := p.namesake(d.Node); first != nil {
			hint := "Rename or disable one of the two."
			if d.Generic != nil {
				hint = "Remove one of the two, or give it a `name` of its own."
			}
			p.report(diag.DuplicateName.Errorf("%s is also the name of the %s at %s", displayName(d.Node), first.Type,
				first.Pos).At(d.Pos).WithHint("%s", hint))
			continue
		}
		m.ByID[d.UniqueID] = d.Node
		if d.Type == manifest.Model && d.Version != nil && printed(d.Version) == printed(d.LatestVersion) {
			m.Latest["model."+d.Package+"."+d.Name] = d.Node
		}
	}
}

func (p *parser) namesake(n *manifest.Node) *manifest.Node {
	if first := p.manifest.ByID[n.UniqueID]; first != nil || !slices.Contains(refableKinds, n.Type) {
		return first
	}
	if n.Version != nil && printed(n.Version) != printed(n.LatestVersion) {
		return nil
	}
	return p.manifest.ResolveRef(nil, manifest.Ref{Name: n.Name, Package: n.Package})
}

// linker turns calls into edges.
type linker struct {
	*parser
	// disabled looks up the disabled nodes as the manifest does the enabled ones.
	disabled *manifest.Manifest
	// measures gives the semantic model of each measure.
	measures map[string]string
}

// link resolves each node's calls, disables the tests that read what is not there, and fills the manifest's lists.
func (p *parser) link(drafts []*draft) {
	m := p.manifest
	l := linker{parser: p, measures: map[string]string{}, disabled: &manifest.Manifest{
		Packages: m.Packages, ByID: map[string]*manifest.Node{}, Latest: map[string]*manifest.Node{},
	}}
	for _, d := range drafts {
		switch {
		case !enabled(d.Node):
			l.disabled.ByID[d.UniqueID] = d.Node
			if d.Type == manifest.Model && d.Version != nil {
				l.disabled.Latest["model."+d.Package+"."+d.Name] = d.Node
			}
		case d.Type == manifest.SemanticModel:
			for _, measure := range listOf(lookup(d.Extra, "measures")) {
				l.measures[textOf(lookup(measure, "name"))] = d.UniqueID
			}
		}
	}
	for _, d := range drafts {
		if d.tested != nil {
			l.attachTest(d)
		}
		if m.ByID[d.UniqueID] == d.Node {
			l.resolve(d)
		}
	}
	for _, d := range drafts {
		switch indexed := m.ByID[d.UniqueID] == d.Node; {
		case !enabled(d.Node):
			if m.Disabled = append(m.Disabled, d.Node); indexed {
				delete(m.ByID, d.UniqueID)
			}
		case indexed:
			m.Nodes = append(m.Nodes, d.Node)
			if d.Type == manifest.Operation && d.ownTags[0] == "on-run-start" {
				m.OnRunStart = append(m.OnRunStart, d.Node)
			} else if d.Type == manifest.Operation {
				m.OnRunEnd = append(m.OnRunEnd, d.Node)
			}
		}
	}
	byID := func(a, b *manifest.Node) int { return cmp.Compare(a.UniqueID, b.UniqueID) }
	slices.SortFunc(m.Nodes, byID)
	slices.SortStableFunc(m.Disabled, byID)
	inferPrimaryKeys(m)
}

// attachTest ties a generic test to the node that it stands under, whose group it joins.
func (l linker) attachTest(d *draft) {
	own := manifest.Ref{Name: d.tested.Name, Package: d.Package, Version: d.tested.Version}
	tested := cmp.Or(l.manifest.ResolveRef(d.Node, own), l.manifest.ResolveRef(d.Node, *d.tested),
		l.disabled.ResolveRef(d.Node, *d.tested))
	if tested == nil {
		return
	}
	d.Generic.AttachedNode = tested.UniqueID
	if group := lookup(tested.Extra, "group"); group != nil {
		d.Extra.Set("group", group)
	}
}

func (l linker) resolve(d *draft) {
	for _, ref := range d.Sources {
		found := l.manifest.ResolveSource(d.Node, ref)
		if l.addEdge(d, found) {
			continue
		}
		l.missing(d, ref.Source+"."+ref.Table, ref.Pos, l.disabled.ResolveSource(d.Node, ref), manifest.Source)
	}
	for _, ref := range d.Refs {
		found := l.manifest.ResolveRef(d.Node, ref)
		if found != nil && !slices.Contains(d.DependsOn, found.UniqueID) {
			l.checkRef(d, ref, found)
		}
		if l.addEdge(d, found) {
			continue
		}
		name := ref.Name
		if ref.Package != "" {
			name = ref.Package + "." + name
		}
		if ref.Version != nil {
			name += " in version " + printed(ref.Version)
		}
		l.missing(d, name, ref.Pos, l.disabled.ResolveRef(d.Node, ref), refableKinds...)
	}
	for _, ref := range d.Functions {
		if !l.addEdge(d, l.manifest.ResolveFunction(d.Node, ref)) {
			l.missing(d, ref.Name, ref.Pos, l.disabled.ResolveFunction(d.Node, ref), manifest.Function)
		}
	}
	for _, ref := range d.metrics {
		if !l.addEdge(d, l.manifest.ResolveMetric(d.Node, ref)) {
			l.missing(d, ref.Name, ref.Pos, l.disabled.ResolveMetric(d.Node, ref), manifest.Metric)
		}
	}
	for _, measure := range d.measures {
		if !l.addEdge(d, l.manifest.ByID[l.measures[measure]]) {
			l.report(diag.UnknownReference.Errorf("no enabled semantic model has the measure %s", measure).At(d.Pos).
				WithHint("Correct the name, or disable the metric."))
		}
	}
}

// addEdge reports whether there is a parent to add.
func (l linker) addEdge(d *draft, parent *manifest.Node) bool {
	if parent != nil {
		d.DependsOn = appendNew(d.DependsOn, parent.UniqueID)
	}
	return parent != nil
}

// missing deals with a call that finds no enabled node. It disables a test, and is an error anywhere else.
func (l linker) missing(d *draft, name string, at diag.Pos, disabled *manifest.Node, kinds ...manifest.ResourceType) {
	const fallback = "Correct the name, or add what it names."
	switch {
	case d.Type == manifest.Test:
		d.Config.Set("enabled", false)
		// An entry that describes nothing has its own warning.
		ownEntry := d.tested != nil && d.Generic.AttachedNode == ""
		if disabled == nil && !ownEntry && d.project == l.root() {
			l.report(diag.UnusedProperties.Warnf("the test %s does not run, because there is no %s named %s",
				d.Name, kinds[0], name).At(at).WithHint("%s", l.nearest(name, fallback, kinds...)))
		}
	case disabled == nil && kinds[0] == manifest.Source && l.entriesLost.Load():
	case disabled != nil:
		l.report(diag.DisabledReference.Errorf("%s reads the %s %s, which is disabled", d.Name, disabled.Type, name).
			At(at).WithHint("Enable it at %s, or disable %s too.", placeOf(disabled, "enabled"), d.Name))
	default:
		l.report(diag.UnknownReference.Errorf("%s reads %s, and there is no %s of that name", d.Name, name, kinds[0]).
			At(at).WithHint("%s", l.nearest(name, fallback, kinds...)))
	}
}
