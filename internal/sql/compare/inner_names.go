package compare

import (
	"cmp"
	"slices"

	"github.com/moult/moult/internal/sql/bind"
)

// onlyNamesDiffer is the proof of a rename that is made in a CTE, a subquery or an input, and is followed by the
// references to that column. Without any of their aliases the queries must be the same, and each reference must read
// what it read before. So every column must be known, and no name may be used but by a reference.
func onlyNamesDiffer(before, after *version) bool {
	oldScopes, newScopes := before.allScopes(), after.allScopes()
	if !before.usesNamesOnlyByReference(oldScopes) || !after.usesNamesOnlyByReference(newScopes) {
		return false
	}
	// Entries are sorted by the names that they read, which may be among those that differ.
	oldAtoms, newAtoms := before.withoutOutputNames(oldScopes, false), after.withoutOutputNames(newScopes, false)
	return slices.EqualFunc(oldAtoms, newAtoms, func(a, b atom) bool {
		switch {
		case !readSameColumn(before, after, a, b) ||
			!slices.Equal(before.selectPositions(a.ref), after.selectPositions(b.ref)):
			return false
		case a.ref == nil || a.ref.Column == nil || b.ref.Column == nil || a.ref.Role == bind.FieldName:
			return a.text == b.text
		case a.ref.Column.Source == nil && b.ref.Column.Source == nil: // an alias of the same select list
			return before.positionOf[a.ref.Column.Item] == after.positionOf[b.ref.Column.Item]
		}
		return a.text == b.text || (a.ref.Column.Source != nil && b.ref.Column.Source != nil)
	})
}

func (v *version) usesNamesOnlyByReference(scopes []*bind.Scope) bool {
	relations := []*bind.Relation{v.Output}
	for _, source := range v.Sources {
		relations = append(relations, &source.Relation)
	}
	return v.knowsEveryColumn() && !v.mayHideAliasUse(scopes) && !slices.ContainsFunc(relations, v.hasNamesakes) &&
		!slices.ContainsFunc(v.Implicit, func(use *bind.Implicit) bool { return use.Kind != bind.Star })
}

// allScopes gives the outermost SELECTs and those of the subqueries and CTEs that are read, in the order of the text.
func (v *version) allScopes() []*bind.Scope {
	scopes := slices.Clone(v.Output.Scopes)
	for _, source := range v.Sources {
		if source.Inner != nil {
			scopes = append(scopes, source.Inner.Scopes...)
		}
	}
	scopes = slices.DeleteFunc(scopes, func(scope *bind.Scope) bool {
		return scope.Select.AsValue || len(scope.Select.Items) == 0
	})
	slices.SortStableFunc(scopes, func(a, b *bind.Scope) int {
		return cmp.Compare(a.Select.Items[0].Start, b.Select.Items[0].Start)
	})
	return slices.Compact(scopes)
}
