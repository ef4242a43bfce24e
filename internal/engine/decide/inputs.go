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
	return inputs.compare(naming, old, sql, outputs, compare.Edit{Declared: declared})
}

// compare completes an edit with its two queries.
func (inputs Inputs) compare(naming schema.Naming, old state.Built, sql string, outputs []schema.Column,
	edit compare.Edit) compare.Verdict {
	if old.SQL == "" || (old.SQL == sql && len(old.Applied)+len(edit.Declared) == 0 && inputs.Same(old.Inputs)) {
		return compare.Verdict{}
	}
	edit.Dialect, edit.Applied = naming.Syntax, old.Applied
	edit.Old, edit.New = BuiltQuery(old), compare.Query{SQL: sql, Outputs: schema.Names(outputs)}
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
	sql := d.step.Next.SQL
	if d.Stored.Assumed && d.UnshapedSQL != "" {
		sql = d.UnshapedSQL
	}
	verdict := d.compareWith(d.Inputs, old, sql, declared)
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

// compareWith is CompareQuery with what the model's conventions add to the proof.
func (d *decider) compareWith(inputs Inputs, old state.Built, sql string, declared []schema.Rename) compare.Verdict {
	edit := compare.Edit{Declared: declared, InnerNames: d.def.Conventions.LooseColumns}
	return inputs.compare(d.Naming, old, sql, d.step.Next.Outputs, edit)
}

// compareDelta compares the delta with a query that may have been one. Both may read the model's own table, which
// is taken to have the renames that the order of the columns that leave and arrive suggests, if the proof
// finds the same.
func (d *decider) compareDelta(old state.Built, declared []schema.Rename) compare.Verdict {
	only := func(these, others []schema.Column) []string {
		return slices.DeleteFunc(schema.Names(these), func(name string) bool {
			return d.Naming.Has(schema.Names(others), name)
		})
	}
	left, arrived := only(old.Outputs, d.step.Next.Outputs), only(d.step.Next.Outputs, old.Outputs)
	var guessed []schema.Rename
	for i := range min(len(left), len(arrived)) {
		guessed = append(guessed, schema.Rename{From: left[i], To: arrived[i]})
	}
	own := state.Input{Name: d.def.Name, Relation: d.Stored.Relation, Columns: old.Columns}
	old.Inputs = append(slices.Clip(old.Inputs), own)
	own.Relation, own.Columns = d.def.Relation, own.Columns.Renamed(d.Naming, guessed)
	inputs := append(slices.Clip(d.Inputs),
		Input{Input: own, IsModel: true, Formerly: []schema.Relation{d.Stored.Relation}})
	verdict := d.compareWith(inputs, old, d.def.Delta.SQL(), declared)
	made := slices.Concat(verdict.Renames, declared)
	verdict.Changed = verdict.Changed || len(made) != len(guessed) ||
		slices.ContainsFunc(guessed, func(r schema.Rename) bool { return !d.Naming.Same(d.Naming.After(made, r.From), r.To) })
	return verdict
}
