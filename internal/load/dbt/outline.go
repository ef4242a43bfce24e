package dbt

import (
	"cmp"
	"context"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/adapter"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Ephemeral is the materialization of an ephemeral model in an Outline.
const Ephemeral model.Materialization = "ephemeral"

// Outline is a project for tools that read its SQL and run none. An ephemeral model is a model of its own there, and
// a source in a file is a table. The models are copies, whose Query holds only the inputs that parsing found.
type Outline struct {
	*model.Project
	Loaded *Project

	models map[string]*model.Model
	inputs map[schema.Relation]model.Input
}

// Inspection is a node's SQL for reading. All tables of the project are inputs of its Query, the node's own too.
type Inspection struct {
	render.Compiled
	Query    model.Query
	Rendered model.Rendered
}

// Outline makes a new outline of the project.
func (p *Project) Outline() *Outline {
	o := &Outline{
		Project: model.NewProject(p.Settings), Loaded: p,
		models: map[string]*model.Model{}, inputs: map[schema.Relation]model.Input{},
	}
	sources := map[string]model.Input{}
	for _, n := range p.Manifest.Nodes {
		if loaded := p.sources[n.UniqueID]; loaded != nil {
			source := *loaded
			source.SQL = p.Renderer.Relation(n).Render()
			o.AddSource(&source)
			sources[n.UniqueID], o.inputs[p.RelationKey(source.Relation)] = source.Input(), source.Input()
		}
	}
	for _, n := range p.Manifest.Nodes {
		if m := o.copyModel(n); m != nil {
			_ = o.Declare(m) // loading has reported what is wrong
			o.models[n.UniqueID], o.inputs[p.RelationKey(m.Relation)] = m, p.inputOf(m)
		}
	}
	for _, m := range o.models {
		for _, id := range o.Node(m).DependsOn {
			if parent := o.models[id]; parent != nil && parent != m {
				m.Query.Inputs = append(m.Query.Inputs, p.inputOf(parent))
			} else if source, isSource := sources[id]; isSource && o.ModelAt(source.Relation) != m {
				m.Query.Inputs = append(m.Query.Inputs, o.inputs[p.RelationKey(source.Relation)])
			}
		}
	}
	_ = o.Finish() // and any cycle
	return o
}

func (o *Outline) copyModel(n *manifest.Node) *model.Model {
	p := o.Loaded
	if isStored(n) {
		m := *p.models[n.UniqueID]
		m.Query, m.Delta, m.Rendered, m.Parents, m.DependsOn = model.Query{}, nil, model.Rendered{}, nil, nil
		return &m
	}
	if !isEphemeral(n) {
		return nil
	}
	m := &model.Model{
		Name: nameOf(n), Path: n.Pos.Path, Materialized: Ephemeral, Origin: n, Relation: p.local(o.standIn(n).Stored()),
	}
	if p.Named(m.Name) != nil || o.Named(m.Name) != nil {
		m.Name = n.Package + "." + m.Name
	}
	return m
}

// standIn is the relation that an ephemeral model is read from, which no table has.
func (o *Outline) standIn(n *manifest.Node) *adapter.Relation {
	a := o.Loaded.Adapter
	return a.Relation(n.Database, n.Schema, "ephemeral__"+n.Package+"__"+nameOf(n), a.DefaultQuoting())
}

// Node gives the node of one of the outline's models.
func (o *Outline) Node(m *model.Model) *manifest.Node { return m.Origin.(*manifest.Node) }

// ModelOf gives the outline's model for a node, or nil.
func (o *Outline) ModelOf(n *manifest.Node) *model.Model { return o.models[n.UniqueID] }

// Latest gives the latest version's name for that of a model with versions, and any other name as it is.
func (o *Outline) Latest(name string) string {
	for _, m := range o.Models {
		if n := o.Node(m); n.Version != nil && strings.EqualFold(n.Name, name) && o.Find(name) == nil &&
			manifest.VersionText(n.Version) == manifest.VersionText(n.LatestVersion) {
			return m.Name
		}
	}
	return name
}

// Installed reports whether a file is a package's, and so not the user's own.
func (o *Outline) Installed(path string) bool { return o.Loaded.isInstalled(path) }

// Inspect renders a node, or its delta, at a fixed time. Its error is a diag.Diagnostic, unless it is the catalog's.
func (o *Outline) Inspect(ctx context.Context, n *manifest.Node, delta bool, catalog model.Catalog,
) (Inspection, error) {
	if n.Language == "python" {
		return Inspection{}, diag.Unsupported.Errorf("%s is a Python model", nameOf(n)).At(n.Pos)
	}
	run := o.run(n, delta, catalog)
	compiled, err := o.Loaded.Renderer.Compile(ctx, n, run)
	return o.inspection(n, compiled), o.Loaded.failure(ctx, n, run, err)
}

// InspectHook is Inspect for the text of a node's hook.
func (o *Outline) InspectHook(ctx context.Context, n *manifest.Node, hook manifest.Hook, delta bool,
	catalog model.Catalog,
) (Inspection, error) {
	run := o.run(n, delta, catalog)
	compiled, _, err := o.Loaded.Renderer.Hook(ctx, n, hook.SQL, cmp.Or(hook.Pos, n.Pos), run)
	return o.inspection(n, compiled), o.Loaded.failure(ctx, n, run, err)
}

// Read finds the project's tables in SQL that no template gave.
func (o *Outline) Read(sql string) (model.Query, model.Rendered) {
	c := (&cutter{Project: o.Loaded, known: o.inputs}).read(sql, model.SourceMap{})
	return c.query, c.rendered
}

func (o *Outline) inspection(n *manifest.Node, compiled render.Compiled) Inspection {
	query, rendered := o.Read(compiled.SQL.String())
	rendered.Map = o.Loaded.sourceMap(n, compiled.SQL)
	return Inspection{compiled, query, rendered}
}

func (o *Outline) run(n *manifest.Node, delta bool, catalog model.Catalog) render.Run {
	run, _ := o.Loaded.renderRun(n, stableRun(catalog))
	run.Incremental = delta
	run.Relation = func(read *manifest.Node, relation *adapter.Relation) jinja.Value {
		switch {
		case isEphemeral(read):
			return o.standIn(read)
		case read.Type == manifest.Source:
			return relation.External("")
		}
		return nil
	}
	return run
}
