package state

import (
	"slices"

	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// WithQuery returns b as built from a query on a target. b's Inputs are in the order of the query's.
func (b Built) WithQuery(q model.Query, settings *model.Settings) Built {
	b.SQL, b.Parts, b.Environment = q.SQL(), nil, environmentOf(settings)
	b.Inputs = slices.Clone(b.Inputs)
	for i, input := range q.Inputs {
		b.Inputs[i].ID = input.ID
	}
	for _, part := range q.Parts {
		switch {
		case q.HoldsID(part) && part.PathAlias:
			b.Parts = append(b.Parts, model.Part{Hole: part.Hole, Input: part.Input, PathAlias: true})
		case q.HoldsID(part):
			b.Parts = append(b.Parts, model.Part{Hole: part.Hole, Input: part.Input, Alias: part.Alias})
		case len(b.Parts) > 0 && b.Parts[len(b.Parts)-1].Hole == model.NoHole && part.From != nil:
			b.Parts[len(b.Parts)-1].Text += part.Text // a macro's text comes in many small parts
		default:
			b.Parts = append(b.Parts, model.Part{Text: part.Text})
		}
	}
	return b
}

// query is the stored query. Its holes have no text until it is resolved.
func (b Built) query() model.Query {
	q := model.Query{Parts: b.Parts, Inputs: make([]model.Input, len(b.Inputs))}
	if len(b.Parts) == 0 {
		q.Parts = []model.Part{{Text: b.SQL}}
	}
	for i, input := range b.Inputs {
		q.Inputs[i] = model.Input{ID: input.ID, Relation: input.Relation}
	}
	return q
}

// fillHoles sets SQL from Parts and the relations of Inputs.
func (b *Built) fillHoles(d model.Dialect) {
	q := b.query()
	b.SQL = q.Resolve(d, q.Relation).SQL()
}

// holesHaveInputs is false for a damaged record.
func (b Built) holesHaveInputs() bool {
	return !slices.ContainsFunc(b.Parts, func(part model.Part) bool {
		return part.NamesInput() && (part.Input < 0 || part.Input >= len(b.Inputs) || b.Inputs[part.Input].ID == "")
	})
}

// LogicalSQL is the query with ids in place of relations, for hashes that hold on any target.
func (b Built) LogicalSQL(syntax parse.Dialect) string { return b.query().LogicalSQL(syntax) }

// SameSQL reports whether two states have the same query, to the byte. Between two targets,
// the holes are compared and not what fills them.
func (b Built) SameSQL(other Built, syntax parse.Dialect) bool {
	return b.SQL == other.SQL || (b.Environment != other.Environment && b.LogicalSQL(syntax) == other.LogicalSQL(syntax))
}

// cutHoles gives the query of a format 1 record a hole for each input that the present query
// has too, in the same relation. SQL stays as it is.
func (b *Built) cutHoles(d model.Dialect, present model.Query) {
	bySQL := map[string]int{}
	for i, input := range b.Inputs {
		if at := slices.IndexFunc(present.Inputs, input.is); at >= 0 && present.Inputs[at].ID != "" {
			b.Inputs[i].ID, bySQL[present.Inputs[at].SQL] = present.Inputs[at].ID, i
		}
	}
	uses, _ := parse.Tables(b.SQL, d.Syntax()) // the loader goes by the same guess
	done := 0
	for _, use := range uses {
		input, known := bySQL[use.Text(b.SQL)]
		if !known || use.Start < done {
			continue
		}
		hole := model.Part{Hole: model.InputHole, Input: input}
		if !use.HasAlias {
			hole.Alias = d.Syntax().Quote(b.Inputs[input].Relation.Name)
		}
		b.Parts, done = append(b.Parts, model.Part{Text: b.SQL[done:use.Start]}, hole), use.End
	}
	b.Parts = append(b.Parts, model.Part{Text: b.SQL[done:]})
}

// Input is something that a query read, as it was then.
type Input struct {
	// ID is empty for an external table, for a source that is an expression, and in format 1.
	ID       model.ID        `json:"id,omitempty"`
	Name     string          `json:"name"`
	Relation schema.Relation `json:"relation,omitzero"`
	// Via is where the input was read, if its model had yet to move to Relation.
	Via     schema.Relation `json:"via,omitzero"`
	Columns Columns         `json:"columns,omitempty"`
	Replays []Mark          `json:"replays,omitempty"`
}

func (in Input) is(present model.Input) bool {
	return in.Name == present.Name && in.Relation == present.Relation
}
