package decide

import (
	"slices"

	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/schema"
)

// Input is something that a query reads, as the build will find it.
type Input struct {
	state.Input
	IsModel bool
	// Formerly lists where a model was stored before, newest first.
	Formerly []schema.Relation
}

// Inputs holds a query's inputs, in the query's order.
type Inputs []Input

// Same reports whether the inputs are known to be as they were.
func (inputs Inputs) Same(old []state.Input) bool {
	return slices.EqualFunc(inputs, old, func(a Input, b state.Input) bool {
		return a.Relation == b.Relation && a.Via == b.Via && a.Columns.Equal(b.Columns)
	})
}

// Among finds an input among those of the last build, under its present or a former name.
func (in Input) Among(old []state.Input) (state.Input, bool) {
	for _, place := range append([]schema.Relation{in.Relation}, in.Formerly...) {
		if at := slices.IndexFunc(old, func(before state.Input) bool { return before.Relation == place }); at >= 0 {
			return old[at], true
		}
	}
	return state.Input{}, false
}

// CompareQuery compares a query over these inputs with the one last built.
func (inputs Inputs) CompareQuery(naming schema.Naming, old state.Built, sql string, outputs []schema.Column,
	declared []schema.Rename) compare.Verdict {
	if old.SQL == "" || (old.SQL == sql && len(old.Applied)+len(declared) == 0 && inputs.Same(old.Inputs)) {
		return compare.Verdict{}
	}
	edit := compare.Edit{
		Dialect: naming.Syntax, Applied: old.Applied, Declared: declared,
		Old: BuiltQuery(old), New: compare.Query{SQL: sql, Outputs: schema.Names(outputs)},
	}
	for _, in := range inputs {
		if in.Relation.IsZero() {
			continue
		}
		now := compare.Input{Name: in.Relation.Parts(), Columns: in.Columns.Names()}
		if before, ok := in.Among(old.Inputs); ok && in.IsModel {
			now.Renames = in.Columns.RenamesSince(naming, before.Columns)
			if before.Relation != in.Relation {
				now.Formerly = before.Relation.Parts()
			}
		}
		edit.New.Inputs = append(edit.New.Inputs, now)
	}
	return compare.Compare(edit)
}

// BuiltQuery is the query that a relation was last built from.
func BuiltQuery(built state.Built) compare.Query {
	query := compare.Query{SQL: built.SQL, Outputs: schema.Names(built.Outputs)}
	for _, in := range built.Inputs {
		if !in.Relation.IsZero() {
			query.Inputs = append(query.Inputs, compare.Input{Name: in.Relation.Parts(), Columns: in.Columns.Names()})
		}
	}
	return query
}

func (d *decider) compareQuery(old state.Built, declared []schema.Rename) compare.Verdict {
	next := d.step.Next
	verdict := d.Inputs.CompareQuery(d.Naming, old, next.SQL, next.Outputs, declared)
	if verdict.Changed && d.Stored.Assumed && d.def.Delta != nil {
		if asDelta := d.compareDelta(old, declared); !asDelta.Changed {
			verdict = asDelta
		}
	}
	// The same templates give other SQL only because rows or the catalog have changed.
	verdict.Changed = verdict.Changed && (!d.def.Unrendered || old.Definition != d.def.Definition)
	namedByRows := func(r schema.Rename) bool { return d.Naming.Has(d.def.ResultColumns, r.To) }
	verdict.Renames = slices.DeleteFunc(verdict.Renames, namedByRows)
	verdict.Similar = slices.DeleteFunc(verdict.Similar, namedByRows)
	return verdict
}

// compareDelta compares the delta with a query that may have been one. Both may read the model's own table, which
// is taken to have the renames that the columns' order suggests, if the proof then finds the same.
func (d *decider) compareDelta(old state.Built, declared []schema.Rename) compare.Verdict {
	outputs := d.step.Next.Outputs
	var guessed []schema.Rename
	for i, was := range old.Outputs {
		if len(outputs) == len(old.Outputs) && !d.Naming.Same(was.Name, outputs[i].Name) {
			guessed = append(guessed, schema.Rename{From: was.Name, To: outputs[i].Name})
		}
	}
	own := state.Input{Name: d.def.Name, Relation: d.def.Relation, Columns: old.Columns}
	old.Inputs = append(slices.Clip(old.Inputs), own)
	own.Columns = own.Columns.Renamed(d.Naming, guessed)
	inputs := append(slices.Clip(d.Inputs), Input{Input: own, IsModel: true})
	verdict := inputs.CompareQuery(d.Naming, old, d.def.Delta.SQL(), outputs, declared)
	verdict.Changed = verdict.Changed || len(verdict.Renames)+len(declared) != len(guessed)
	return verdict
}
