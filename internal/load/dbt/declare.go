package dbt

import (
	"maps"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// declare gives each node that is stored or run a model with its name and place, so that queries can be cut.
func (p *Project) declare() (found diag.List) {
	p.Project = model.NewProject(&p.Config.Settings)
	p.models, p.nodes, p.sources = map[string]*model.Model{}, map[string]*manifest.Node{}, map[string]*model.Source{}
	// The project's own nodes get the plain names.
	nodes := slices.Clone(p.Manifest.Nodes)
	rank := func(n *manifest.Node) int {
		switch {
		case !isStored(n):
			return 2
		case n.Package != p.Manifest.Root().Name:
			return 1
		}
		return 0
	}
	slices.SortStableFunc(nodes, func(a, b *manifest.Node) int { return rank(a) - rank(b) })
	taken := map[string]bool{}
	for _, n := range nodes {
		if n.Type == manifest.Source {
			p.declareSource(n)
			continue
		}
		if m := p.newModel(n, taken); m != nil {
			p.models[n.UniqueID], p.nodes[m.Name] = m, n
			if m.Materialized.IsStored() {
				found.Add(p.Declare(m)...)
			}
		}
	}
	for _, n := range p.Manifest.Disabled {
		// Its table stays, and must not pass for that of a model which is gone.
		if isStored(n) && n.Alias != "" && !taken[strings.ToLower(nameOf(n))] {
			m := p.newModel(n, taken)
			m.Disabled = true
			_ = p.Declare(m) // dbt lets an enabled model have the same relation
		}
	}
	return found
}

func isStored(n *manifest.Node) bool {
	return (n.Type == manifest.Model && !isEphemeral(n)) || n.Type == manifest.Seed || n.Type == manifest.Snapshot
}

func isEphemeral(n *manifest.Node) bool {
	return n.Type == manifest.Model && textAt(n.Config, "materialized") == "ephemeral"
}

func nameOf(n *manifest.Node) string {
	if n.Version != nil && n.Type == manifest.Model {
		return n.Name + "_v" + manifest.VersionText(n.Version)
	}
	return n.Name
}

// newModel is nil for a node that is neither stored nor run.
func (p *Project) newModel(n *manifest.Node, taken map[string]bool) *model.Model {
	m := &model.Model{Path: n.Pos.Path, Description: n.Description, Tags: n.Tags, Origin: n}
	switch {
	case isStored(n):
		m.Relation, m.Places, m.Materialized = p.relationOf(n), maps.Clone(n.ConfigPlaces), p.storedAs(n)
		m.Conventions = model.Conventions{
			AlwaysBuilt: true, FailsAlone: true, LooseColumns: true, SharesTables: true, DeclaresInMeta: true,
			StaysPut: p.namedByInvocation(n),
		}
	case n.Type == manifest.Test || n.Type == manifest.UnitTest:
		m.Materialized = model.Test
	case slices.Contains(p.Manifest.OnRunStart, n):
		m.Materialized, m.Hooks = model.StartHook, []model.Hook{{Pos: n.Pos}}
	case slices.Contains(p.Manifest.OnRunEnd, n):
		m.Materialized, m.Hooks = model.EndHook, []model.Hook{{Pos: n.Pos}}
	default:
		return nil
	}
	if m.Places == nil {
		m.Places = map[string]diag.Pos{}
	}
	if n.Pos.Line > 1 {
		m.Places[""] = n.Pos
	}
	for _, m.Name = range []string{nameOf(n), n.Package + "." + nameOf(n), n.UniqueID} {
		if !taken[strings.ToLower(m.Name)] {
			break
		}
	}
	taken[strings.ToLower(m.Name)] = true
	return m
}

// storedAs takes a materialization that moult does not have for a table, which its readers can use.
func (p *Project) storedAs(n *manifest.Node) model.Materialization {
	switch kind := textAt(n.Config, "materialized"); {
	case n.Type == manifest.Seed:
		return model.Seed
	case n.Type == manifest.Snapshot:
		return model.Snapshot
	case kind == "view" || kind == "materialized_view" || p.isExternal(n):
		return model.View
	case kind == "incremental":
		return model.Incremental
	}
	return model.Table
}

func (p *Project) declareSource(n *manifest.Node) {
	relation := p.relationOf(n)
	source := &model.Source{
		Name: n.SourceName + "." + n.Name, Description: n.Description, Pos: n.Pos, Relation: relation,
		ID: model.SourceID(n.Package, n.SourceName, n.Name), SQL: p.Config.Adapter.Dialect.Name(relation),
	}
	if p.Source(source.Name) != nil {
		source.Name = n.Package + "." + source.Name
	}
	for _, column := range n.Columns {
		source.Columns = append(source.Columns, model.Column{
			Name: p.columnName(column), Type: column.DataType, Description: column.Description, Pos: column.Pos,
		})
	}
	p.sources[n.UniqueID] = source
	p.AddSource(source)
}

func (p *Project) relationOf(n *manifest.Node) schema.Relation {
	return p.local(p.Renderer.Relation(n).Stored())
}

// local names a relation as moult does, which mostly leaves the connection's own database out.
func (p *Project) local(r schema.Relation) schema.Relation {
	if target, key := p.Config.Target, p.Syntax().Key; r.Database == "" || key(r.Database) == key(target.OwnDatabase) {
		r.Database = target.DatabaseOf(r.Schema)
	}
	return r
}

func (p *Project) columnName(column *manifest.Column) string {
	if column.Quote != nil && *column.Quote {
		return column.Name
	}
	name, _ := p.nameIn(column.Name)
	return name
}

// nameIn gives the stored name that some SQL spells. If it is no single name, the text stays as it is.
func (p *Project) nameIn(sql string) (name string, plain bool) {
	tokens, err := parse.Lex(sql, p.Syntax())
	if err != nil || len(tokens) != 1 || !tokens[0].IsName() {
		return sql, false
	}
	id := tokens[0].Ident(sql, p.Syntax())
	return p.Syntax().Stored(id.Name, id.Quoted), true
}

// namesIn gives the stored names that a setting lists, also with commas in one string, and whether all are plain.
func (p *Project) namesIn(v jinja.Value) (names []string, plain bool) {
	plain = true
	for _, text := range textsOf(v) {
		parts := []string{text}
		if _, whole := p.nameIn(text); !whole {
			parts = strings.Split(text, ",")
		}
		for _, part := range parts {
			name, ok := p.nameIn(part)
			names, plain = append(names, name), plain && ok
		}
	}
	return names, plain
}
