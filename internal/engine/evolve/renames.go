// Package evolve holds the decisions about a changed model. They are pure: what
// the project says and what the warehouse holds go in, and plain data comes out.
package evolve

import (
	"slices"

	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// Decision is what a rename comes to. The words are shown to users and in JSON.
type Decision string

// The decisions.
const (
	RenameInPlace  Decision = "rename in place"
	AlreadyRenamed Decision = "already renamed, record"
	Done           Decision = "done"
	Conflict       Decision = "conflict"
	SourceMissing  Decision = "source missing"
	StillProduced  Decision = "source still produced"
	Unsupported    Decision = "unsupported"
	JoinSplit      Decision = "join the split column"

	MoveInPlace  Decision = "move in place"
	AlreadyMoved Decision = "already moved, record"
)

// Declaration is a column's migrate_from, with all that its decision rests on.
type Declaration struct {
	Name string
	// Formerly lists the declared names, newest first.
	Formerly []string
	// Stored is the table's columns now, and Recorded what moult last knew of them.
	Stored   []string
	Recorded state.Columns
	// Produced is the query's columns.
	Produced []string
}

// Decide picks the former name that a declaration is about, and its decision.
// The table's columns come first and the records second.
func (d Declaration) Decide(naming schema.Naming) (origin string, decision Decision) {
	stored := func(name string) bool { return naming.Has(d.Stored, name) }
	known, wasKnown := d.Recorded.Named(naming, d.Name)
	recorded := func(name string) bool { return stored(d.Name) && naming.Has(known.Formerly, name) }

	at := slices.IndexFunc(d.Formerly, func(name string) bool { return stored(name) || recorded(name) })
	if at < 0 {
		// Prefer the name that the table had before someone renamed it by hand.
		at = max(0, slices.IndexFunc(d.Formerly, func(name string) bool { return naming.Has(d.Recorded.Names(), name) }))
	}
	origin = d.Formerly[at]
	produced := naming.Has(d.Produced, origin)

	switch {
	case stored(origin) && stored(d.Name):
		if recorded(origin) && produced {
			return origin, Done
		}
		return origin, Conflict
	case recorded(origin):
		return origin, Done
	case produced:
		return origin, StillProduced
	case stored(origin):
		return origin, RenameInPlace
	case !stored(d.Name):
		return origin, SourceMissing
	case wasKnown && !naming.Has(d.Recorded.Names(), origin):
		// The column was built under its new name, so no stored column was renamed.
		return origin, Done
	}
	return origin, AlreadyRenamed
}

// Applied counts how many of a sequence of renames a table's columns show to have run.
func Applied(naming schema.Naming, sequence []state.Migration, stored []string) int {
	for n := len(sequence); n > 0; n-- {
		if last := sequence[n-1]; naming.Has(stored, last.To) && !naming.Has(stored, last.From) {
			return n
		}
	}
	return 0
}

// Settle returns a table's state after those renames of an interrupted build that
// did run, and those renames.
func Settle(naming schema.Naming, built state.Built, stored []schema.Column) (state.Built, []state.Migration) {
	ran := slices.Clone(built.Intent[:Applied(naming, built.Intent, schema.Names(stored))])
	for _, migration := range ran {
		built = built.Renamed(naming, migration.Rename)
	}
	built.Intent = nil
	return built, ran
}

// Feasible keeps the detected renames that a table allows: the old name is stored,
// and the new one is free or is freed by another that is kept.
func Feasible(naming schema.Naming, renames []schema.Rename, stored []string) []schema.Rename {
	for {
		kept := slices.DeleteFunc(slices.Clone(renames), func(r schema.Rename) bool {
			freed := naming.After(renames, r.To) != r.To
			return !naming.Has(stored, r.From) || (naming.Has(stored, r.To) && !freed)
		})
		if len(kept) == len(renames) {
			return kept
		}
		renames = kept
	}
}
