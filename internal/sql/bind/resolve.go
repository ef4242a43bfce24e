package bind

import (
	"slices"

	"github.com/moult/moult/internal/sql/parse"
)

func (b *binder) stored(id parse.Ident) string { return b.dialect.Stored(id.Name, id.Quoted) }

// reference binds a dotted name. wholeTerm says that the name is a whole term of its clause, as in ORDER BY total.
func (b *binder) reference(parts []parse.Ident, scope *Scope, role Role, wholeTerm bool) {
	if len(b.lambdaNames) > 0 && slices.Contains(b.lambdaNames, b.dialect.NameKey(parts[0])) {
		return
	}
	ref := &Ref{Name: parts[0], Clause: scope.clause, Role: role, Scope: scope}
	if !b.resolveQualified(ref, parts, scope) && !b.resolveAliasPrefix(ref, parts) {
		b.resolveBare(ref, wholeTerm && len(parts) == 1)
		if b.readsWholeRow(ref, parts) && ref.Column == nil {
			return
		}
	}
	b.Refs = append(b.Refs, ref)
	if ref.Column != nil {
		b.reads = append(append(b.reads, ref.Column), ref.Rivals...)
	}
}

// resolveQualified looks for a table's name at the head of parts, the longest first.
func (b *binder) resolveQualified(ref *Ref, parts []parse.Ident, scope *Scope) bool {
	var unmatched int // the length of a qualifier that names a table without the column
	for ; scope != nil && len(parts) > 1; scope = scope.Parent {
		for n := min(len(parts)-1, 4); n > 0; n-- {
			for _, source := range scope.Sources {
				if !b.isNamed(source, parts[:n]) {
					continue
				}
				if b.isElement(source) {
					return false // in item.sku, item is the column and sku its field
				}
				if column := source.Column(b.stored(parts[n]), b.dialect); column != nil {
					ref.Qualifier, ref.Name = parts[:n], parts[n]
					ref.choose([]*Column{column})
					return true
				}
				unmatched = n
			}
		}
		if len(scope.row.named(b.dialect.NameKey(parts[0]))) > 0 {
			return false // a struct column
		}
	}
	if unmatched > 0 {
		ref.Qualifier, ref.Name = parts[:unmatched], parts[unmatched]
	}
	return unmatched > 0
}

// resolveAliasPrefix binds DuckDB's alias.total, which means the output even where an input has the name.
func (b *binder) resolveAliasPrefix(ref *Ref, parts []parse.Ident) bool {
	const prefix = "alias"
	if b.dialect != parse.DuckDB || len(parts) < 2 || b.dialect.NameKey(parts[0]) != prefix ||
		len(ref.Scope.known(prefix)) > 0 {
		return false
	}
	outputs := ref.Scope.Output.named(b.dialect.NameKey(parts[1]))
	if len(outputs) > 0 {
		ref.Qualifier, ref.Name = parts[:1], parts[1]
		ref.choose(outputs)
	}
	return len(outputs) > 0
}

// isElement reports whether a source's alias is also its one column: UNNEST(items) AS item.
func (b *binder) isElement(source *Source) bool {
	return source.Table == nil && len(source.Columns) > 0 && source.Node.Alias.Present() &&
		source.Columns[0].NamedBy == source.Node.Alias
}

func (b *binder) isNamed(source *Source, qualifier []parse.Ident) bool {
	for _, symbol := range source.Scope.patternSymbols {
		if len(qualifier) == 1 && b.dialect.SameName(qualifier[0], symbol) {
			return true
		}
	}
	node := source.Node
	for node.Kind == parse.ReshapedTable && !node.Alias.Present() {
		node = node.Reshape.Input
	}
	if node.Alias.Present() {
		return len(qualifier) == 1 && b.dialect.SameName(qualifier[0], node.Alias)
	}
	if source.Table != nil {
		for _, name := range source.Table.Qualifiers {
			tail := name[max(len(name)-len(qualifier), 0):]
			if slices.EqualFunc(tail, qualifier, func(stored string, part parse.Ident) bool {
				return b.dialect.Key(stored) == b.dialect.NameKey(part)
			}) {
				return true
			}
		}
		if node.Kind == parse.FunctionTable {
			return false
		}
	}
	return len(node.Name) > 0 && b.dialect.SameTail(qualifier, node.Name)
}

func (b *binder) findSource(qualifier []parse.Ident, scope *Scope) *Source {
	for ; scope != nil; scope = scope.Parent {
		for _, source := range scope.Sources {
			if b.isNamed(source, qualifier) {
				return source
			}
		}
	}
	return nil
}

// readsWholeRow notes a table's name that is used as a value, or may be.
func (b *binder) readsWholeRow(ref *Ref, parts []parse.Ident) bool {
	hasRowValues := b.dialect == parse.DuckDB || b.dialect == parse.Postgres || b.dialect == parse.BigQuery
	if ref.Column != nil && !ref.Column.Assumed || len(parts) > 1 || !hasRowValues {
		return false
	}
	source := b.findSource(parts, ref.Scope)
	if source == nil {
		return false
	}
	if source.Node.Alias.Present() && source.Node.Kind != parse.FunctionTable {
		ref.Column, ref.Rivals = nil, nil // an unknown column may share its table's name, but hardly its alias
	}
	b.Implicit = append(b.Implicit, &Implicit{Kind: WholeRow, Span: parts[0].Span, Clause: ref.Clause, Scope: ref.Scope,
		Columns: source.Columns, Open: source.Open(), Source: source})
	if ref.Column == nil {
		b.reads = append(b.reads, b.withinLimit(source.Columns)...)
	}
	return true
}

// resolveBare walks outwards until a scope is known to have the name. Each open
// table on the way might have it too.
func (b *binder) resolveBare(ref *Ref, wholeTerm bool) {
	name := b.stored(ref.Name)
	key := b.dialect.Key(name)
	var candidates []*Column
	for scope := ref.Scope; scope != nil; scope, wholeTerm = scope.Parent, false {
		if scope.implicitLateral && len(candidates) > 0 {
			continue
		}
		inputs := scope.known(key)
		outputs, precedence := b.visibleOutputs(scope, key, wholeTerm)
		var output *Column
		if len(outputs) > 0 {
			output = outputs[0]
		}
		switch {
		case output != nil && (precedence == outputAlways || precedence == outputFirst):
			if candidates = append(candidates, outputs...); len(inputs) > 0 {
				ref.Shadowed = inputs[0]
			} else if precedence == outputFirst && !isAssumedInput(output) {
				candidates = append(candidates, b.assumeInOpenSources(name, scope)...)
			}
		case len(inputs) > 0:
			if candidates = append(candidates, inputs...); precedence == inputFirst {
				ref.Shadowed = shadowing(outputs, inputs[0])
			}
		case output != nil && !isAssumedInput(output):
			candidates = append(append(candidates, outputs...), b.assumeInOpenSources(name, scope)...)
		default:
			candidates = append(candidates, b.assumeInOpenSources(name, scope)...)
			continue
		}
		break
	}
	ref.choose(candidates)
}

// shadowing picks an output that has an input's name, and prefers one that does more than pass the input through.
func shadowing(outputs []*Column, input *Column) (picked *Column) {
	for _, picked = range outputs {
		if len(picked.From) != 1 || picked.From[0] != input {
			break
		}
	}
	return picked
}

// isAssumedInput reports whether an output is just an assumed input under the same name.
func isAssumedInput(output *Column) bool {
	return len(output.From) > 0 && output.From[0].Assumed && output.From[0].key == output.key
}

// choose makes the first candidate the Column, and the others its Rivals.
func (r *Ref) choose(candidates []*Column) {
	if len(candidates) == 0 {
		return
	}
	r.Column = candidates[0]
	if len(candidates) == 1 {
		r.Column.confirmed = r.Column.Assumed
		return
	}
	r.Rivals = candidates[1:]
	markAmbiguous(candidates)
}

// markAmbiguous marks assumed columns, and the columns behind them, as ambiguous.
func markAmbiguous(columns []*Column) {
	for _, column := range columns {
		if column.Assumed && !column.ambiguous {
			column.ambiguous = true
			markAmbiguous(column.From)
		}
	}
}

// known gives the input columns that a scope is sure to have under a key.
func (s *Scope) known(key string) []*Column {
	found := s.row.named(key)
	if len(found) > 0 {
		return found
	}
	for _, source := range s.Sources {
		if column := source.assumed[key]; column != nil && column.confirmed && !source.hidden {
			found = append(found, column)
		}
	}
	return found
}

func (s *Scope) openSources() (open []*Source) {
	for _, source := range s.Sources {
		if source.Open() && !source.hidden {
			open = append(open, source)
		}
	}
	return open
}

func (b *binder) assumeInOpenSources(name string, scope *Scope) (columns []*Column) {
	for _, source := range scope.openSources() {
		if column := source.assume(name, b.dialect); column != nil {
			columns = append(columns, column)
		}
	}
	return columns
}
