package refactor

import (
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/model"
)

// unquoted stands for a bare word in a header.
var unquoted = &header.Node{}

// validityKey gives the header key that names the column if it is a snapshot's validity column, and else "".
func (r *renaming) validityKey(m *model.Model) string {
	switch {
	case m.Materialized != model.Snapshot:
	case r.from.is(m.Snapshot.ValidFrom):
		return "valid_from_column"
	case r.from.is(m.Snapshot.ValidTo):
		return "valid_to_column"
	}
	return ""
}

// declareMigration tells the next build that a model's stored column has a new name.
func (r *renaming) declareMigration(m *model.Model) {
	if key := r.validityKey(m); key != "" {
		// The build follows this key without a declaration.
		if _, set := m.Places[key]; !set {
			r.draft.add(native.OriginOf(m).File, addKey(m, key, r.to.scalar(unquoted))...)
		}
		r.migrations = append(r.migrations, m.Name)
		return
	}
	var own *header.Node
	declared := false
	for _, mention := range native.OriginOf(m).Mentions {
		if mention.Kind != native.ColumnMention || mention.Under != "columns" || !r.from.is(mention.Column) {
			continue
		}
		if key := columnKeys(m, mention).Get("migrate_from"); key != nil && key.Value != nil {
			r.draft.add(mention.File, replaceValue(key, r.formerNames(mention.File, key)))
			declared = true
		} else if mention.File == native.OriginOf(m).File {
			own = mention.Node
		}
	}
	if !m.Materialized.KeepsHistory() {
		return
	}
	r.migrations = append(r.migrations, m.Name)
	file, declaration := native.OriginOf(m).File, "migrate_from "+r.from.scalar(unquoted)
	entry := r.to.scalar(unquoted) + " (" + declaration + ")"
	switch columns := native.OriginOf(m).Header.Block.Get("columns"); {
	case declared:
	case own != nil && own.Value != nil:
		r.draft.add(file, addItem(file, own.Value, declaration)...)
	case own != nil:
		r.draft.add(file, insertion(own.End, " ("+declaration+")"))
	case columns != nil && columns.Value != nil && !columns.Value.IsScalar():
		r.draft.add(file, addItem(file, columns.Value, entry)...)
	case native.OriginOf(m).Header.Block != nil:
		r.draft.add(file, addKey(m, "columns", "("+entry+")")...)
	default:
		r.draft.add(file, addKey(m, "columns", entry)...)
	}
}

// columnKeys gives the group of keys that belongs to the name of a column's entry, or nil.
func columnKeys(m *model.Model, name native.Mention) *header.Node {
	var search func(n *header.Node) *header.Node
	search = func(n *header.Node) *header.Node {
		if n == nil {
			return nil
		}
		if key := n.Get("name"); key != nil && key.Value == name.Node {
			return n
		}
		for _, item := range n.Items {
			if found := search(item); found != nil {
				return found
			}
		}
		return search(n.Value)
	}
	if name.YAML && name.Value == nil {
		return search(native.OriginOf(m).Entry.Node)
	}
	return name.Value
}

// formerNames puts the old name at the head of a migrate_from list, and takes the new one out.
func (r *renaming) formerNames(file *textfile.File, key *header.Node) []string {
	names := []string{r.from.scalar(&header.Node{YAML: key.YAML})}
	for _, item := range key.Value.Elements() {
		if r.dialect.NameKey(item.Ident()) != r.to.key {
			names = append(names, item.Span.Text(file.Text))
		}
	}
	return names
}
