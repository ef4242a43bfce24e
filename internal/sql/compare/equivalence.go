package compare

import (
	"cmp"
	"slices"

	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// sameButForMoves reports whether the queries differ only in where their inputs are stored.
func sameButForMoves(before, after *version) bool {
	return slices.EqualFunc(before.atoms(before.Query.Span), after.atoms(after.Query.Span), func(a, b atom) bool {
		return a.text == b.text && sameQualifier(a.ref, b.ref)
	})
}

// sameQualifier reports whether two references are both nil, both bare, or both qualified by the same table.
func sameQualifier(a, b *bind.Ref) bool {
	switch {
	case a == nil || b == nil:
		return a == b
	case len(a.Qualifier) == 0 || len(b.Qualifier) == 0:
		return len(a.Qualifier) == len(b.Qualifier)
	case a.Column == nil || b.Column == nil || a.Column.Source == nil || b.Column.Source == nil:
		return a.Qualifier[0].Name == b.Qualifier[0].Name
	}
	return sourcePosition(a.Column.Source) == sourcePosition(b.Column.Source)
}

// readSameColumn reports whether two atoms are not references, or read the same column.
func readSameColumn(before, after *version, a, b atom) bool {
	return sameQualifier(a.ref, b.ref) && (a.ref == nil || before.identifyRef(a.ref) == after.identifyRef(b.ref))
}

// followsUpstreamRenames reports whether the new query is the old one with exactly its inputs' renames applied.
func followsUpstreamRenames(before, after *version) bool {
	return slices.EqualFunc(before.atoms(before.Query.Span), after.atoms(after.Query.Span), func(a, b atom) bool {
		if a.ref != nil && a.ref.Column != nil {
			a.text = before.dialect.Key(before.nameAfterRenames(a.ref.Column))
		}
		return a.text == b.text && readSameColumn(before, after, a, b)
	})
}

// onlyOutputNamesDiffer is the proof of a pure rename. Ignoring the outputs' names, and their order where it cannot
// matter, the queries must be the same, and every reference must read what it read before.
func onlyOutputNamesDiffer(before, after *version) bool {
	oldScopes, newScopes := before.namingScopes(), after.namingScopes()
	if before.mayHideAliasUse(oldScopes) || after.mayHideAliasUse(newScopes) || before.usesNamesImplicitly() {
		return false
	}
	known := before.knowsEveryColumn() && after.knowsEveryColumn()
	oldAtoms, newAtoms := before.withoutOutputNames(oldScopes, true), after.withoutOutputNames(newScopes, true)
	return slices.EqualFunc(oldAtoms, newAtoms, func(a, b atom) bool {
		return readSameColumn(before, after, a, b) &&
			slices.Equal(before.selectPositions(a.ref), after.selectPositions(b.ref)) &&
			(a.text == b.text || a.ref != nil && known && after.isRenamedOutputRef(a.ref, b.ref))
	})
}

// selectPositions lists the positions, in the select lists of CTEs and subqueries, through which a reference gets
// its column. A name may move to another entry with the same values, which REPLACE would notice.
func (v *version) selectPositions(ref *bind.Ref) (positions []int) {
	if ref == nil {
		return nil
	}
	inner := false
	for column := ref.Column; column != nil; column = column.From[0] {
		if inner = inner || column.Source != nil; inner && column.Item != nil {
			positions = append(positions, v.positionOf[column.Item])
		}
		if len(column.From) == 0 {
			break
		}
	}
	return positions
}

// isRenamedOutputRef reports whether a new name in ORDER BY or QUALIFY counts as the old one. The caller has checked
// that both read the same column in every engine.
func (v *version) isRenamedOutputRef(old, ref *bind.Ref) bool {
	isOutput := func(c *bind.Column) bool { return c != nil && c.Source == nil }
	return (ref.Clause == parse.InOrder || ref.Clause == parse.InQualify) && ref.Role == bind.Read &&
		(isOutput(old.Column) || isOutput(old.Shadowed)) && isOutput(ref.Column) && ref.Shadowed == nil
}

func (v *version) knowsEveryColumn() bool {
	return !slices.ContainsFunc(v.Sources, (*bind.Source).Open)
}

// mayHideAliasUse reports whether a name that binding could not place is also an alias.
func (v *version) mayHideAliasUse(scopes []*bind.Scope) bool {
	unbound := map[string]bool{}
	for _, ref := range v.Refs {
		if ref.Column == nil {
			unbound[v.dialect.NameKey(ref.Name)] = true
		}
	}
	for _, scope := range scopes {
		for _, item := range scope.Select.Items {
			if item.Alias.Present() && unbound[v.dialect.NameKey(item.Alias)] {
				return true
			}
		}
	}
	return false
}

// usesNamesImplicitly reports whether the query may depend on the name or place of an output
// that it does not spell: ORDER BY COLUMNS(*) expands to names, which aliases then capture.
func (v *version) usesNamesImplicitly() bool {
	return slices.ContainsFunc(v.Implicit, func(use *bind.Implicit) bool {
		seesOutputs := use.Clause != parse.InSelect && use.Clause != parse.InWhere && use.Clause != parse.InFrom
		return use.Kind == bind.NameAsText || use.Kind == bind.Pattern && seesOutputs
	})
}

// namingScopes gives the SELECTs in which the outputs' names are written, in the order of
// the text: the outermost, and the subqueries that it passes on whole, as in SELECT * FROM final.
func (v *version) namingScopes() []*bind.Scope {
	stars := map[*bind.Scope][]*bind.Implicit{}
	namesMatter := false // an inner alias could then change what the query computes
	for _, use := range v.Implicit {
		if use.Kind == bind.Star {
			stars[use.Scope] = append(stars[use.Scope], use)
		} else {
			namesMatter = true
		}
	}
	var scopes []*bind.Scope
	seen := map[*bind.Scope]bool{}
	for pending := slices.Clone(v.Output.Scopes); len(pending) > 0; pending = pending[1:] {
		scope := pending[0]
		if seen[scope] || scope.Select.AsValue || len(scope.Select.Items) == 0 {
			continue
		}
		seen[scope], scopes = true, append(scopes, scope)
		for _, star := range stars[scope] {
			for _, source := range scope.Sources {
				if !namesMatter && source.Inner != nil && (star.Source == nil || star.Source == source) {
					pending = append(pending, source.Inner.Scopes...)
				}
			}
		}
	}
	slices.SortFunc(scopes, func(a, b *bind.Scope) int {
		return cmp.Compare(a.Select.Items[0].Start, b.Select.Items[0].Start)
	})
	return scopes
}

// withoutOutputNames gives the query's atoms with the aliases of these scopes left out. With anyOrder, the
// outermost entries are sorted where their order cannot matter.
func (v *version) withoutOutputNames(scopes []*bind.Scope, anyOrder bool) (atoms []atom) {
	copied := v.Query.Start
	for _, scope := range scopes {
		items := scope.Select.Items
		list := parse.Span{Start: items[0].Start, End: items[len(items)-1].End}
		if list.Start == list.End || list.Start < copied || len(items) > 1 && items[0].Start == items[0].End ||
			!slices.IsSortedFunc(items, func(a, b *parse.Item) int { return cmp.Compare(a.Start, b.Start) }) {
			continue // FROM t and pipe operators have no list that stands in one piece
		}
		atoms = append(atoms, v.atoms(parse.Span{Start: copied, End: list.Start})...)
		entries := make([][]atom, len(items))
		for i, item := range items {
			entries[i] = append(v.withoutAlias(item), atom{text: ","})
		}
		// A star over unknown columns may repeat an alias, and the first of the two keeps the name.
		if anyOrder && scope.Output == v.Output && !v.Output.Open() && !dependsOnPositions(scope) {
			slices.SortStableFunc(entries, v.compareEntries)
		}
		atoms, copied = append(atoms, slices.Concat(entries...)...), list.End
		if rest := v.tokensIn(parse.Span{Start: copied, End: v.Query.End}); len(rest) > 0 && rest[0].Key == "," {
			copied = rest[0].End
		}
	}
	return append(atoms, v.atoms(parse.Span{Start: copied, End: v.Query.End})...)
}

func (v *version) compareEntries(x, y []atom) int {
	return slices.CompareFunc(x, y, func(a, b atom) int {
		if order := cmp.Compare(a.text, b.text); order != 0 || a.ref == nil || b.ref == nil {
			return order
		}
		return cmp.Or(cmp.Compare(len(a.ref.Qualifier), len(b.ref.Qualifier)),
			cmp.Compare(v.identifyRef(a.ref), v.identifyRef(b.ref)))
	})
}

func (v *version) withoutAlias(item *parse.Item) []atom {
	star, isStar := item.Expr.(*parse.Star)
	switch {
	case len(item.Aliases) > 0 || isStar && item.Alias.Present() || v.expandsByPattern(item):
		return v.atoms(item.Span)
	case isStar && len(star.Rename) > 0 && star.Of == nil:
		// RENAME is the last of a star's lists.
		atoms := v.atoms(parse.Span{Start: star.Start, End: star.Rename[0].Start})
		for atoms[len(atoms)-1].text != "RENAME" {
			atoms = atoms[:len(atoms)-1]
		}
		if rest := v.tokensIn(parse.Span{Start: star.Rename[len(star.Rename)-1].End, End: star.End}); len(rest) <= 1 &&
			v.renamesColumns(star) {
			return atoms[:len(atoms)-1]
		}
	}
	return v.atoms(item.Expr.Range())
}

// renamesColumns tells a star over tables from one over a struct, whose RENAME list names fields.
func (v *version) renamesColumns(star *parse.Star) bool {
	return !slices.ContainsFunc(star.Rename, func(entry *parse.Item) bool { return v.names[entry.Start].refs == nil })
}

func (v *version) expandsByPattern(item *parse.Item) bool {
	return slices.ContainsFunc(v.Implicit, func(use *bind.Implicit) bool {
		return use.Kind == bind.Pattern && item.Contains(use.Span)
	})
}

func dependsOnPositions(scope *bind.Scope) bool {
	return scope.OrderByAll || slices.ContainsFunc(scope.Terms, func(term parse.Term) bool {
		byPosition := term.Clause == parse.InGroup || term.Clause == parse.InOrder || term.Clause == parse.InDistinct
		return byPosition && isPosition(term.Expr)
	})
}

func isPosition(e parse.Expr) bool {
	switch e := e.(type) {
	case *parse.Literal:
		return e.Kind == parse.Number || e.Kind == parse.Parameter
	case *parse.Operation: // #1, (1, 2), or 1 COLLATE nocase
		wraps := e.Operator == parse.Row || len(e.Operands) == 1
		return e.Operator == parse.Position || wraps && slices.ContainsFunc(e.Operands, isPosition)
	}
	return false
}
