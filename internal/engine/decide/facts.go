package decide

import (
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/schema"
)

// Build is what the decisions on all of a build's models share.
type Build struct {
	// Dialect is asked only how the warehouse spells and compares things.
	Dialect adapters.Dialect
	Options Options
	Owner   state.Owner
	Time    time.Time
	// MissingOrigin is the target's missing_migration_origin.
	MissingOrigin model.MissingOrigin
	// TargetInUse means that the target has built something before.
	TargetInUse bool
}

// Facts is all that the decision on one model rests on.
type Facts struct {
	Build
	// Draft is the step as far as it is known: the model, its moves, its query's columns and what it reads.
	Draft  Step
	Stored Stored
	Inputs Inputs
	Query  QueryFacts
	// UnshapedSQL is the query as another tool has it, if moult wraps it to give it a declared shape.
	UnshapedSQL string
	// NextSeq is above the Seq of every record that the model's table has had.
	NextSeq int64

	// Origin is the stored version that history_from names, for a model that is to start as its copy.
	Origin *Origin
	// OriginIsGone means that history_from names a version which the project no longer has.
	OriginIsGone bool
	// PreviousBuiltVersion names the newest older version that has a table.
	PreviousBuiltVersion string
	// Archived means that the janitor has archived the model's table, and the archive is still there.
	Archived bool
	// SeedRulesDiffer means that a seed's unchanged file no longer gives the table that was loaded from it.
	SeedRulesDiffer bool

	// Answers holds what the warehouse has said to earlier decisions' questions.
	Answers map[Question]Answer
}

// Stored is a model as the warehouse has it, before any move or rename.
type Stored struct {
	Relation schema.Relation
	// Table is nil if the model is not stored, and Record if moult did not build it.
	Table  *adapters.Table
	Record *state.Record
	// Assumed means that Record is not stored, and tells of another tool's build.
	Assumed bool
	// Meanings is what its columns held when it was last built.
	Meanings state.Meanings
}

// Built is how the table was last built, if that is known.
func (s Stored) Built() state.Built {
	if s.Record == nil {
		return state.Built{}
	}
	return s.Record.Built
}

// Settled is Built after the renames that an interrupted build ran and did not record, which it also returns.
func (s Stored) Settled(naming schema.Naming) (state.Built, []state.Migration) {
	if s.Table == nil {
		return s.Built(), nil
	}
	return evolve.Settle(naming, s.Built(), s.Table.Columns)
}

// Origin is the version that a new one copies.
type Origin struct {
	Stored
	Name string
	// Source and Columns are its relation and its columns at the time of the copy, once its own step has run.
	Source  schema.Relation
	Columns state.Columns
}

// QueryFacts is what lineage says about the present query of a model that has or had history.
type QueryFacts struct {
	// Outputs describes each of the query's columns, by the key of its name.
	Outputs map[string]Output
	// GroupKey names the columns that its GROUP BY makes a key.
	GroupKey []string
	// CursorPasses lists the inputs' columns that the cursor passes on.
	CursorPasses []compare.Pass
}

// Output is what one of a query's columns holds.
type Output struct {
	Meaning state.Meaning
	// Volatile marks a column such as now().
	Volatile bool
}

// DescribeOutput reduces a column's lineage to what a record keeps of it.
func DescribeOutput(derivation compare.Derivation) Output {
	meaning := state.Meaning{Expression: derivation.Expression, Inputs: compare.Hash(derivation.Inputs...)}
	if len(derivation.Sources) > 0 {
		meaning.Sources = compare.Hash(derivation.Sources...)
	}
	return Output{Meaning: meaning, Volatile: derivation.Volatile}
}

func (d *decider) meaningOf(output string) (meaning state.Meaning, volatile bool) {
	known := d.Query.Outputs[d.Naming.Syntax.Key(output)]
	known.Meaning.Name = output
	return known.Meaning, known.Volatile
}
