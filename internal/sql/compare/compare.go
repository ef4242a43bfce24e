// Package compare compares two versions of a model's query and says which output
// columns were renamed, and whether anything else changed. It reports a rename
// only when it can prove one: a wrong rename would silently corrupt history.
package compare

import (
	"slices"

	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// Rename is a column's change of name, in stored spellings.
type Rename = schema.Rename

// Input is a relation that a query reads.
type Input struct {
	// Name is the relation as the compiled SQL names it, in stored spelling.
	// A name with fewer parts in the SQL matches its last parts.
	Name []string
	// Columns is nil when they are unknown.
	Columns []string
	// Formerly, on the new side, is the relation's name in the old query if it has moved.
	Formerly []string
	// Renames, on the new side, lists the renames of its columns between the two queries, in order.
	Renames []Rename
}

// Query is one version of a model's compiled SQL.
type Query struct {
	SQL string
	// Outputs holds the names of its columns as the warehouse reports them, in order.
	Outputs []string
	Inputs  []Input
}

// Edit is the step from the query that was last built to the present one.
type Edit struct {
	Dialect  parse.Dialect
	Old, New Query
	// Applied lists stored columns that were renamed since Old was built, by builds
	// that then failed, in order: Old's output From is now stored as To.
	Applied []Rename
	// Declared lists the migrate_from renames of this build. From is the stored name, after Applied.
	Declared []Rename
	// InnerNames also proves a rename that is made in a CTE or an input and followed by the references to it. That is
	// how one looks where models are inlined in each other, or read their own tables.
	InnerNames bool
}

// Verdict is what an Edit amounts to.
type Verdict struct {
	// Renames lists the automatic renames, detected here or carried from upstream,
	// without the declared ones, in an order in which they can be applied. From is
	// the stored name, after Applied.
	Renames []Rename
	// Changed is true for a query change in the sense of replay_on_change. Formatting,
	// a pure rename, a rename carried through a star and a moved input do not count.
	Changed bool
	// Similar pairs a removed column with an added one that is computed almost the same way.
	// An added column is listed once for each removed one that is equally close.
	Similar []Rename
	// Unparsed is true when either query could not be parsed, so nothing was detected.
	Unparsed bool
}

// Compare finds the renames in an edit, and whether the query changed otherwise.
func Compare(e Edit) Verdict {
	d := e.Dialect
	upstreamRenames := slices.ContainsFunc(e.New.Inputs, func(input Input) bool { return len(input.Renames) > 0 })
	if e.Old.SQL == e.New.SQL && !upstreamRenames && len(e.Applied) == 0 && slices.Equal(e.Old.Outputs, e.New.Outputs) {
		return Verdict{}
	}
	sameText := parse.Fingerprint(e.Old.SQL, d) == parse.Fingerprint(e.New.SQL, d)
	oldInputs, newInputs := resolveInputs(e)
	ids := identities{}
	before, errBefore := newVersion(e.Old, oldInputs, ids, d)
	after, errAfter := newVersion(e.New, newInputs, ids, d)
	if errBefore != nil || errAfter != nil {
		if sameText {
			sameKeys := slices.Equal(possibleJSONKeys(e.Old.SQL, d), possibleJSONKeys(e.New.SQL, d))
			return Verdict{Unparsed: true, Changed: !sameKeys}
		}
		return Verdict{Unparsed: true, Changed: oldInputs.fingerprint(e.Old.SQL) != newInputs.fingerprint(e.New.SQL)}
	}

	match := matchOutputs(before, after, e)
	verdict := Verdict{Changed: true}
	switch {
	case sameText && slices.Equal(before.jsonKeys(), after.jsonKeys()) || sameButForMoves(before, after):
		verdict = Verdict{Renames: match.renames()}
	case before.repeatsAName() || after.repeatsAName(): // no rename can be proved
	case match.complete && (onlyOutputNamesDiffer(before, after) || e.InnerNames && onlyNamesDiffer(before, after)):
		verdict = Verdict{Renames: match.renames()}
	case upstreamRenames && followsUpstreamRenames(before, after):
		verdict.Renames = match.renames()
	}
	verdict.Similar = match.similar(verdict.Renames)
	return verdict
}

// renamed follows a name through renames, in order.
func renamed(name string, renames []Rename, d parse.Dialect) string {
	for _, rename := range renames {
		if d.Key(rename.From) == d.Key(name) {
			name = rename.To
		}
	}
	return name
}
