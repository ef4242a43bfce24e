package model

import (
	"strings"

	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// ID identifies a model or a source table, and is the same on every target. Records store it.
type ID string

const modelIDPrefix = "model:"

// ID is the model's id, which does not depend on its relation.
func (m *Model) ID() ID { return ID(modelIDPrefix + m.Name) }

// SourceID is the id of a source table, from its location as the project declares it: with
// no default filled in and no variable expanded. To point a source elsewhere gives it another id.
func SourceID(database, schema, table string) ID {
	return ID("source:" + database + "." + schema + "." + table)
}

// IsModel reports whether the id is a model's or a seed's.
func (id ID) IsModel() bool { return strings.HasPrefix(string(id), modelIDPrefix) }

// Resolver gives the relation in which an id is to be read, if it knows the id.
type Resolver func(ID) (schema.Relation, bool)

// Dialect is the part of an adapter's dialect that spells relations.
type Dialect interface {
	Name(schema.Relation) string
	Syntax() parse.Dialect
}

// Relation is the Resolver for the project's own target.
func (p *Project) Relation(id ID) (schema.Relation, bool) {
	relation, ok := p.relations[id]
	return relation, ok
}

// Relation is the Resolver that knows the query's inputs, where the query now reads them.
func (q Query) Relation(id ID) (schema.Relation, bool) {
	for _, input := range q.Inputs {
		if id != "" && input.ID == id {
			return input.Relation, true
		}
	}
	return schema.Relation{}, false
}

// Resolve returns the query reading its inputs where a resolver says. The others stay where they are.
func (q Query) Resolve(d Dialect, resolve Resolver) Query {
	inputs, parts := make([]Input, len(q.Inputs)), make([]Part, len(q.Parts))
	for i, input := range q.Inputs {
		if relation, ok := resolve(input.ID); ok {
			input.Relation, input.SQL = relation, d.Name(relation)
		}
		inputs[i] = input
	}
	for i, part := range q.Parts {
		if q.HoldsID(part) {
			part = part.Filled(inputs[part.Input], d.Syntax())
		}
		parts[i] = part
	}
	q.Inputs, q.Parts = inputs, parts
	return q
}

// HoldsID reports whether a part of the query is a hole that a resolver fills.
func (q Query) HoldsID(part Part) bool { return part.NamesInput() && q.Inputs[part.Input].ID != "" }

// LogicalSQL is the query with ids in place of relations, so it is the same under every
// resolver. It is for hashes: no warehouse could run it.
func (q Query) LogicalSQL(syntax parse.Dialect) string {
	var sql strings.Builder
	for _, part := range q.Parts {
		if part.Hole == ThisHole {
			sql.WriteString(syntax.Quote("this:"))
			continue
		}
		if !q.HoldsID(part) {
			sql.WriteString(part.Text)
			continue
		}
		sql.WriteString(syntax.Quote(string(q.Inputs[part.Input].ID)))
		if part.Alias != "" && !part.PathAlias {
			sql.WriteString(" AS " + part.Alias)
		}
	}
	return sql.String()
}
