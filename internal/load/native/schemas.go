package native

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/load/header"
)

// reusableSchema is one SCHEMA statement.
type reusableSchema struct {
	name    string
	keys    map[string]header.Entry
	extends *reusableSchema
}

func (l *loader) readSchemas() {
	var all []*reusableSchema
	for _, doc := range l.documents {
		if extension(doc.path) != ".sql" {
			continue
		}
		for _, group := range doc.groups {
			s := &reusableSchema{keys: l.Keys(doc.file, group.Items, "name", "extends", "description", "columns")}
			s.name = l.entryName(header.Entry{Node: group, File: doc.file})
			columnEntries(&l.Reader, s.keys["columns"]) // so that a schema which nothing binds is checked too
			if first := l.schemas[fold(s.name)]; first != nil {
				l.Diags.Add(diag.DuplicateName.Errorf("the schema %s is also defined at %s", s.name,
					first.keys["name"].Pos()).
					At(s.keys["name"].ValuePos()).WithHint("Rename one of the two."))
			} else if s.name != "" {
				l.schemas[fold(s.name)], all = s, append(all, s)
			}
		}
	}
	for _, s := range all {
		base := l.findSchema(&l.Reader, s.keys["extends"])
		loop := []string{s.name}
		above := base
		for ; above != nil && above != s; above = above.extends {
			loop = append(loop, above.name)
		}
		if above == nil {
			s.extends = base
			continue
		}
		l.Diags.Add(diag.BadSchemaBinding.Errorf("schemas extend each other in a loop: %s -> %s",
			strings.Join(loop, " -> "), s.name).
			At(s.keys["extends"].ValuePos()).WithHint("Remove one of these `extends`."))
	}
}

func (l *loader) findSchema(r *header.Reader, key header.Entry) *reusableSchema {
	name := r.Word(key)
	found := l.schemas[fold(name)]
	if found == nil && name != "" && !l.mayBeUnread(name) {
		var names []string
		for _, s := range l.schemas {
			names = append(names, s.name)
		}
		r.Diags.Add(diag.UnknownReference.Errorf("there is no reusable schema %s", name).At(key.ValuePos()).
			WithHint("%s", suggest.Hint(name, names,
				"Define it in a file under schemas/ with SCHEMA (name "+name+", columns (...));")))
	}
	return found
}

// inheritedColumns gives the `columns` of the bound schema and of the schemas that it extends, base first.
func (d *draft) inheritedColumns() []header.Entry {
	var lists []header.Entry
	for s := d.loader.findSchema(&d.Reader, d.keys["model_schema"]); s != nil; s = s.extends {
		lists = append(lists, s.keys["columns"])
	}
	slices.Reverse(lists)
	return lists
}
