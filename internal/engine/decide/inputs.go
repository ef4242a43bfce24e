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
	return d.Inputs.CompareQuery(d.Naming, old, d.step.Next.SQL, d.step.Next.Outputs, declared)
}
