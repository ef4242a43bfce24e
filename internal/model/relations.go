package model

import (
	"cmp"
	"iter"
	"maps"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// ReservedPrefix starts the names of moult's own tables.
const ReservedPrefix = "_moult_"

// RelationKey is equal for two relations that the warehouse takes for one.
func (p *Project) RelationKey(r schema.Relation) schema.Relation {
	target, key := p.Settings.Target, p.Settings.Syntax.Key
	database := cmp.Or(r.Database, target.Database, target.OwnDatabase)
	return schema.Relation{Database: key(database), Schema: key(r.Schema), Name: key(r.Name)}
}

// ModelAt gives the model that is stored at a relation, or whose alias view is. It may be disabled, or nil.
func (p *Project) ModelAt(r schema.Relation) *Model { return p.modelAt[p.RelationKey(r)] }

// HasSourceAt reports whether a source is stored at a relation.
func (p *Project) HasSourceAt(r schema.Relation) bool { return p.sourceAt[p.RelationKey(r)] != nil }

// RelationOf is the relation that a name in a query spells, unless it has too many parts.
func RelationOf(name []parse.Ident, syntax parse.Dialect) (schema.Relation, bool) {
	var parts [3]string
	if len(name) == 0 || len(name) > len(parts) {
		return schema.Relation{}, false
	}
	for i, id := range name {
		parts[len(parts)-len(name)+i] = syntax.Stored(id.Name, id.Quoted)
	}
	return schema.Relation{Database: parts[0], Schema: parts[1], Name: parts[2]}, true
}

// ModelsByRelation lists all that ModelAt finds, by RelationKey and in no order.
func (p *Project) ModelsByRelation() iter.Seq2[schema.Relation, *Model] { return maps.All(p.modelAt) }

// claim reserves a relation for a model, and reports why the model cannot have it.
func (p *Project) claim(m *Model, relation schema.Relation) (found diag.List) {
	key := p.RelationKey(relation)
	other, source := p.modelAt[key], p.sourceAt[key]
	if other == nil || other.Disabled {
		p.modelAt[key] = m
	}
	if m.Disabled {
		return nil
	}
	refuse := func(format string, args ...any) {
		found.Add(diag.NameTaken.Errorf(format, args...).At(m.Place("schema")).
			WithHint("Rename the file, or give it another `schema`."))
	}
	switch {
	case strings.HasPrefix(fold(relation.Name), ReservedPrefix):
		found.Add(diag.NameTaken.Errorf("names that start with %s are moult's own", ReservedPrefix).
			At(m.Place("")).WithHint("Rename the file."))
	case source != nil && !m.Conventions.SharesTables:
		refuse("%s would be stored at %s, over the source %s (%s)", m.Name, relation, source.Name, source.Pos)
	case other != nil && !other.Disabled:
		refuse("%s would be stored at %s, where %s (%s) is", m.Name, relation, other.Name, other.Path)
	}
	found.Add(p.Settings.Warehouse.CheckName(relation.Name, func() diag.Pos { return m.Place("") })...)
	found.Add(p.Settings.Warehouse.CheckName(relation.Schema, func() diag.Pos { return m.Place("schema") })...)
	return found
}

// CheckMigrations refuses to move a table that something else still owns. place gives the
// position of a model's migrate_from.
func (p *Project) CheckMigrations(place func(*Model) diag.Pos) (found diag.List) {
	claimedBy := map[schema.Relation]*Model{}
	for _, m := range p.declared {
		if m.Disabled {
			continue
		}
		refuse := func(hint, format string, args ...any) {
			found.Add(diag.BadModelMigration.Errorf(format, args...).At(place(m)).For(m.Name).WithHint("%s", hint))
		}
		for _, former := range m.MigrateFrom {
			key := p.RelationKey(former)
			ownAlias := m.Version != nil && key == p.RelationKey(m.Version.Alias)
			switch owner := p.modelAt[key]; {
			case owner != nil && !owner.Disabled && !ownAlias:
				refuse("Remove the old model's file, or remove migrate_from if every target has moved.",
					"%s migrates from %s, where %s (%s) is still stored", m.Name, former, owner.Name, owner.Path)
			case p.sourceAt[key] != nil:
				refuse("moult never moves a source. Remove migrate_from, or the source if the table is this model's.",
					"%s migrates from %s, which is the source %s", m.Name, former, p.sourceAt[key].Name)
			case claimedBy[key] != nil:
				refuse("A stored table can get one new name. Remove one of the two declarations.",
					"%s migrates from %s, and so does %s", m.Name, former, claimedBy[key].Name)
			}
			claimedBy[key] = m
		}
	}
	return found
}
