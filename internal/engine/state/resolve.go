package state

import (
	"cmp"
	"strings"

	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// Environment is the target in whose schemas a Built names its relations. Copying a record
// changes its Owner and not its Environment, which is how a copy is recognised.
type Environment struct {
	Target       string `json:"target"`
	Schema       string `json:"schema"`
	SchemaPrefix string `json:"schema_prefix,omitempty"`
}

func environmentOf(settings *model.Settings) Environment {
	target := settings.Target
	return Environment{Target: target.Name, Schema: target.Schema, SchemaPrefix: target.SchemaPrefix}
}

func (e Environment) isOf(o Owner, syntax parse.Dialect) bool {
	return e.Target == o.Target && syntax.Key(e.Schema) == o.Schema && syntax.Key(e.SchemaPrefix) == o.SchemaPrefix
}

// counterpart gives the relation that corresponds, on another target, to one of e's.
func (e Environment) counterpart(r schema.Relation, on model.Target) schema.Relation {
	switch unprefixed, prefixed := strings.CutPrefix(r.Schema, e.SchemaPrefix); {
	case r.IsZero():
		return r
	case r.Schema == e.Schema:
		r.Schema = on.Schema
	case prefixed:
		r.Schema = on.SchemaPrefix + unprefixed
	default:
		return r
	}
	r.Database = on.DatabaseOf(r.Schema)
	return r
}

// Resolve puts a model's record in the terms of a project on its target, so that Built compares
// with the model like with like: its query reads each id where the model's query does, and its
// Definition is of the present format. Nothing is written. The planner calls it once for each record.
func (r *Record) Resolve(p *model.Project, d model.Dialect) {
	b := &r.Built
	if !r.Is(Model) || b.Materialized == "" {
		return
	}
	m, here := p.Named(r.Model), environmentOf(p.Settings)
	switch {
	case b.Environment == Environment{}:
		b.upgrade(m, d)
	case !b.Environment.isOf(r.Owner, d.Syntax()) && here.isOf(r.Owner, d.Syntax()):
		r.relocate(p, d)
	}
	b.Environment = here
	if m == nil {
		return
	}
	// No hash covers a relation, yet a model must be built again once it or a parent has moved:
	// a view would go on reading the old place.
	if parentMoved := b.followParents(m.Query.Relation, d); parentMoved ||
		p.RelationKey(r.Relation) != p.RelationKey(m.Relation) {
		b.Definition = ""
	}
}

// upgrade brings a record of format 1 to the present one. After an edit of the model, the
// record keeps a Definition that matches no model.
func (b *Built) upgrade(m *model.Model, d model.Dialect) {
	if m == nil {
		return
	}
	if b.Definition == m.Format1Definition(d.Syntax()) {
		b.Definition = m.Definition
	}
	if b.SQL != "" && len(b.Parts) == 0 {
		b.cutHoles(d, m.Query)
	}
}

// relocate makes a copy's record say what it would if the table had been built on this target.
func (r *Record) relocate(p *model.Project, d model.Dialect) {
	b := &r.Built
	counterpart := func(of schema.Relation) schema.Relation { return b.Environment.counterpart(of, p.Settings.Target) }
	r.Of = counterpart(r.Of)
	for i, former := range b.Formerly {
		b.Formerly[i] = counterpart(former)
	}
	for i := range b.Inputs {
		// A parent may have been renamed or moved since, so it is not looked up by its id.
		if input := &b.Inputs[i]; input.ID.IsModel() {
			input.Relation, input.Via = counterpart(input.Relation), counterpart(input.Via)
		} else if relation, declared := p.Relation(input.ID); declared {
			input.Relation = relation
		}
	}
	b.fillHoles(d)
}

// followParents has the query read each model where a resolver says, and reports whether that is
// elsewhere. Sources stay: on one target, another table behind a source is another query.
func (b *Built) followParents(resolve model.Resolver, d model.Dialect) (moved bool) {
	for i, input := range b.Inputs {
		if relation, known := resolve(input.ID); known && input.ID.IsModel() && relation != input.Relation {
			b.Inputs[i].Relation, b.Inputs[i].Via, moved = relation, cmp.Or(input.Via, input.Relation), true
		}
	}
	if moved {
		b.fillHoles(d)
	}
	return moved
}
