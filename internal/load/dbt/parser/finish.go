package parser

import (
	"cmp"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// finish gives a node that has a file its final config, its names, its properties and the edges of its hooks.
func (p *parser) finish(d *draft) {
	before := d.Config
	if len(d.properties) > 0 || d.Version != nil {
		// dbt configures the node again, as if it belonged to the package of its entry, and keeps its tags so far.
		d.project, d.ownTags = d.patch.entry.project, d.Tags
		p.configure(d)
	}
	if d.patch != nil {
		p.applyPatch(d)
	}
	p.settle(d)
	if d.project.Name != d.Package {
		// The settings of its own package stay where nothing replaced them, though they no longer name the relation.
		for key, value := range before.All() {
			if lookup(d.Config, printed(key)) == nil {
				put(d.Config, key, value)
			}
		}
	}
	p.renderHooks(d)
}

// settle does what follows from a node's final config.
func (p *parser) settle(d *draft) {
	for _, key := range []string{"group", "docs", "access"} {
		if value := lookup(d.Config, key); value != nil && (key != "access" || d.Type == manifest.Model) {
			d.Extra.Set(key, value)
		}
	}
	if contract := lookup(d.Config, "contract"); contract != nil {
		d.Extra.Set("contract", updated(contract, newDict("checksum", nil)))
	}
	if d.Type == manifest.Test {
		settleStoredFailures(d.Config)
	}
	if enabled(d.Node) && !d.failed {
		p.checkConfig(d.Node)
	}
	p.generateNames(d.Node)
}

func (p *parser) nameByTarget(n *manifest.Node) {
	n.Database, n.Schema = textOf(lookup(p.inv.Target, "database")), textOf(lookup(p.inv.Target, "schema"))
	n.Alias = n.Name
}

// generateNames calls the generate_*_name macros in dbt's order, so that each sees the results before it.
func (p *parser) generateNames(n *manifest.Node) {
	for _, part := range []struct {
		kind string
		name *string
	}{{"database", &n.Database}, {"schema", &n.Schema}, {"alias", &n.Alias}} {
		name, err := p.generateName(part.kind, n)
		if err != nil {
			p.reportTemplate(err, placeOf(n, part.kind))
			continue
		}
		*part.name = name
	}
	if n.Type == manifest.Snapshot {
		n.Database = cmp.Or(textOf(lookup(n.Config, "target_database")), n.Database)
		n.Schema = cmp.Or(textOf(lookup(n.Config, "target_schema")), n.Schema)
	}
}

// generateName remembers what the built-in macros give for a database and a schema, since they ignore the node.
func (p *parser) generateName(kind string, n *manifest.Node) (string, error) {
	custom, macro := lookup(n.Config, kind), "generate_"+kind+"_name"
	if kind == "alias" || p.overrides(macro) {
		return p.renderer.Name(p.ctx, kind, custom, n)
	}
	key := [3]any{kind, custom == nil, textOf(custom)}
	if name, ok := p.generatedNames.Load(key); ok {
		return name.(string), nil
	}
	name, err := p.renderer.Name(p.ctx, kind, custom, n)
	if err == nil {
		p.generatedNames.Store(key, name)
	}
	return name, err
}

// applyPatch copies what an entry says beyond config, and asks for its tests.
func (p *parser) applyPatch(d *draft) {
	e, yaml := d.patch.entry, d.patch.yaml
	d.PatchPath = e.patchPath()
	// dbt renders no description of a disabled node, so it may name a docs block that is gone.
	proj := d.project
	if d.Description = field(yaml, "description"); enabled(d.Node) {
		d.Description = p.description(yaml, proj, d.Extra)
	} else {
		proj = nil
	}
	d.Columns = p.readColumns(d.patch.columns, proj)
	switch d.Type {
	case manifest.Model:
		p.applyModelPatch(d, yaml)
	case manifest.Function:
		arguments := jinja.NewList()
		for _, argument := range p.namedItems(yaml, "arguments") {
			arguments.Append(updated(newDict("description", nil, "default_value", nil), argument.Value()))
		}
		d.Extra.Set("arguments", arguments)
		d.Extra.Set("returns", updated(newDict("description", nil), yaml.Get("returns").Value()))
	}
}
