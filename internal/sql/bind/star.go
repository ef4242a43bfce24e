package bind

import "github.com/moult/moult/internal/sql/parse"

// starEdits is what a star's lists do to the columns that it covers.
type starEdits struct {
	excluded map[*Column]bool
	replaced map[*Column]*Column
	renamed  map[*Column]parse.Ident
	// named holds the columns of open relations that the lists mention, and so make known.
	named []*Column
}

// recordStar records what a star covers, or gives nil if its qualifier names a struct and not a table.
func (b *binder) recordStar(star *parse.Star, kind ImplicitKind, scope *Scope) *Implicit {
	use := &Implicit{Kind: kind, Span: star.Span, Clause: scope.clause, Scope: scope, Star: star}
	if len(star.Qualifier) == 0 {
		use.Columns, use.Open = scope.row.Columns, len(scope.openSources()) > 0
	} else if use.Source = b.findSource(star.Qualifier, scope); use.Source != nil {
		use.Columns, use.Open = use.Source.Columns, use.Source.Open()
	} else {
		return nil
	}
	b.Implicit = append(b.Implicit, use)
	return use
}

// expandStar appends a star's columns to the scope's output. It gives false for the star of a struct.
func (b *binder) expandStar(star *parse.Star, item *parse.Item, scope *Scope) bool {
	use := b.recordStar(star, Star, scope)
	if use == nil {
		return false
	}
	edits := b.starEdits(use, item)
	expand := func(input *Column) *Column {
		if input == nil || edits.excluded[input] {
			return nil
		}
		column := &Column{From: []*Column{input}}
		if replacement := edits.replaced[input]; replacement != nil {
			column = replacement
		}
		column.Name, column.key, column.NameFrom, column.Item = input.Name, input.key, input, item
		if alias, ok := edits.renamed[input]; ok {
			b.name(column, alias)
		}
		return column
	}
	output := scope.Output
	if use.Open {
		sources := scope.openSources()
		if use.Source != nil {
			sources = []*Source{use.Source}
		}
		output.openWith(func(name string) *Column {
			var from []*Column
			for _, source := range sources {
				if input := source.assume(name, b.dialect); edits.replaced[input] == nil && !edits.renamed[input].Present() {
					from = append(from, nonNil(expand(input))...)
				}
			}
			if len(from) > 1 {
				for _, column := range from {
					markAmbiguous(column.From)
				}
			}
			return passThrough(from)
		})
	}
	for _, inputs := range [][]*Column{b.withinLimit(use.Columns), edits.named} {
		for _, input := range inputs {
			if column := expand(input); column != nil {
				output.Columns = append(output.Columns, column)
			}
		}
	}
	return true
}

func (b *binder) starEdits(use *Implicit, item *parse.Item) (edits starEdits) {
	star := use.Star
	if len(star.Exclude)+len(star.Replace)+len(star.Rename) == 0 {
		return edits
	}
	edits = starEdits{excluded: map[*Column]bool{}, replaced: map[*Column]*Column{}, renamed: map[*Column]parse.Ident{}}
	mention := func(column *Column) {
		if column.Assumed && edits.replaced[column] == nil {
			edits.named = append(edits.named, column)
		}
	}
	for _, name := range star.Exclude {
		// Databricks can exclude one field of a struct, and the column then stays.
		if ref := b.starEntry(name.Parts, use, Excluded); ref.Name == name.Parts[len(name.Parts)-1] {
			for _, column := range ref.Candidates() {
				edits.excluded[column] = true
			}
		}
	}
	for _, entry := range star.Replace {
		replacement := b.computed(entry.Expr, item, use.Scope)
		replacement.NamedBy = parse.Ident{}
		if column := b.starEntry([]parse.Ident{entry.Alias}, use, Replaced).Column; column != nil {
			mention(column)
			edits.replaced[column] = replacement
		}
	}
	for _, entry := range star.Rename {
		if column := b.starEntry(entry.Expr.(*parse.Column).Parts, use, Renamed).Column; column != nil {
			mention(column)
			edits.renamed[column] = entry.Alias
		}
	}
	return edits
}

// starEntry binds a name in one of a star's lists, which can only mean a column that the star covers.
func (b *binder) starEntry(parts []parse.Ident, use *Implicit, role Role) *Ref {
	ref := &Ref{Name: parts[0], Clause: use.Clause, Role: role, Scope: use.Scope}
	switch name := b.stored(parts[0]); {
	case b.resolveQualified(ref, parts, use.Scope):
	case use.Source != nil:
		ref.Column = use.Source.Column(name, b.dialect)
	default:
		known := use.Scope.known(b.dialect.Key(name))
		if len(known) == 0 {
			known = b.assumeInOpenSources(name, use.Scope)
		}
		ref.choose(known)
	}
	b.Refs = append(b.Refs, ref)
	return ref
}

// starValue binds a star that is not a plain entry of a select list.
func (b *binder) starValue(star *parse.Star, kind ImplicitKind, scope *Scope) {
	if star.Filtered {
		kind = Pattern
	}
	var use *Implicit
	if star.Of != nil {
		b.expr(star.Of, scope)
	} else if use = b.recordStar(star, kind, scope); use == nil {
		b.reference(star.Qualifier, scope, Read, false)
	}
	if use == nil { // its lists name fields
		for _, entry := range star.Replace {
			b.expr(entry.Expr, scope)
		}
		return
	}
	edits := b.starEdits(use, &parse.Item{})
	for _, column := range b.withinLimit(use.Columns) {
		if !edits.excluded[column] {
			b.reads = append(b.reads, column)
		}
	}
}
