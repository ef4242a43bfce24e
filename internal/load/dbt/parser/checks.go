package parser

import (
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/internal/base/dag"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// check looks at the graph as a whole.
func (p *parser) check(drafts []*draft) {
	p.checkRelations()
	p.checkGroups()
	p.checkCycles()
	// After an error, nodes may be missing that the settings are for.
	if !p.diags.HasErrors() {
		p.warnUnusedConfigs(drafts)
	}
}

// checkRef refuses a ref that could mean two models, or that the model's access does not allow.
func (p *parser) checkRef(d *draft, ref manifest.Ref, target *manifest.Node) {
	if ref.Package == "" && target.Package != d.Package && target.Package != p.root().Name {
		for _, proj := range p.projects {
			ref.Package = proj.Name
			if other := p.manifest.ResolveRef(d.Node, ref); other != nil && other != target {
				p.report(diag.DuplicateName.Errorf("the packages %s and %s both have %s", target.Package, other.Package,
					ref.Name).At(ref.Pos).WithHint("Name the package: ref('%s', '%s').", target.Package, ref.Name))
			}
		}
	}
	if target.Type != manifest.Model {
		return
	}
	restricted := target.Package != d.Package &&
		jinja.Truth(lookup(p.manifest.Package(target.Package).Project, "restrict-access"))
	group := textOf(lookup(target.Extra, "group"))
	switch access := textOf(lookup(target.Config, "access")); {
	case access == "private" && group != textOf(lookup(d.Extra, "group")) && d.Type != manifest.Operation:
		p.report(diag.AccessDenied.Errorf("%s reads %s, which is private to the group %s", d.Name, target.Name, group).
			At(ref.Pos).WithHint("Put both in one group, or change the access at %s.", placeOf(target, "access")))
	case access != "public" && restricted:
		p.report(diag.AccessDenied.Errorf("%s reads %s, which the package %s keeps to itself", d.Name, target.Name,
			target.Package).At(ref.Pos).WithHint("Read one of the package's public models."))
	}
	if date, ok := timeOf(lookup(target.Extra, "deprecation_date")); ok && d.Type == manifest.Model {
		p.report(diag.Deprecated.Warnf("%s reads %s, whose deprecation date is %s", d.Name,
			strings.TrimPrefix(target.UniqueID, "model."+target.Package+"."), date.Format(time.DateOnly)).
			At(ref.Pos).WithHint("Read its successor."))
	}
}

// checkRelations refuses two nodes that would write one relation.
func (p *parser) checkRelations() {
	owners := map[[3]string]*manifest.Node{}
	for _, n := range p.manifest.Nodes {
		if !slices.Contains(refableKinds, n.Type) || textOf(lookup(n.Config, "materialized")) == "ephemeral" {
			continue
		}
		relation := [3]string{n.Database, n.Schema, n.Alias}
		if first := owners[relation]; first != nil {
			p.report(diag.NameTaken.Errorf("%s and %s are both stored as %s.%s", first.UniqueID, n.UniqueID, n.Schema,
				n.Alias).At(placeOf(n, "alias")).WithHint("Give one of them another alias or schema."))
			continue
		}
		owners[relation] = n
	}
}

func (p *parser) checkGroups() {
	var groups []string
	for _, group := range p.manifest.Groups {
		groups = append(groups, textOf(lookup(group, "name")))
	}
	for _, n := range p.manifest.Nodes {
		if group := textOf(lookup(n.Config, "group")); group != "" && !slices.Contains(groups, group) {
			p.report(diag.UnknownReference.Errorf("there is no group named %s", group).At(placeOf(n, "group")).
				WithHint("%s", suggest.Hint(group, groups, "Define it under `groups` in a properties file.")))
		}
	}
}

func (p *parser) checkCycles() {
	nodes := p.manifest.Nodes
	index := make(map[string]int, len(nodes))
	for i, n := range nodes {
		index[n.UniqueID] = i
	}
	graph := make(dag.Graph, len(nodes))
	for i, n := range nodes {
		graph[i] = dag.Places(index, n.DependsOn)
	}
	_, loops := graph.Order()
	for _, loop := range loops {
		var names []string
		for _, i := range loop {
			names = append(names, nodes[i].Name)
		}
		first, next := nodes[loop[0]], nodes[loop[1%len(loop)]]
		at := first.Pos
		for _, ref := range first.Refs {
			if p.manifest.ResolveRef(first, ref) == next {
				at = ref.Pos
				break
			}
		}
		chain := strings.Join(append(names, first.Name), " -> ")
		p.report(diag.Cycle.Errorf("these read each other in a loop: %s", chain).
			At(at).WithHint("Remove one of the refs. A model reads its own table as {{ this }}."))
	}
}
