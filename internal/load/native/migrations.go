package native

import (
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/sql/schema"
)

const formerNameForms = "a former name, or a list of them with the newest first"

func (d *draft) readFormerNames(column *columnDraft, key header.Entry) {
	column.MigrateFrom, column.formerPlaces = nil, nil
	refuse := func(at header.Entry, hint, format string, args ...any) {
		d.Diags.Add(diag.BadColumnMigration.Errorf(format, args...).At(at.Pos()).WithHint("%s", hint))
	}
	if !d.Materialized.KeepsHistory() && !d.has("migrate_from") && !d.kindUnknown {
		refuse(key, "Remove it: only incremental and snapshot models keep rows from one build to the next.",
			"the column %s has migrate_from, but %s is a %s, which is made anew and needs none", column.Name, d.Name, d.Materialized)
		return
	}
	items := d.List(key, formerNameForms)
	column.DeclaredNew = len(items) == 0
	for _, item := range items {
		if sqlQuoted := item.Quote == '"' && !item.YAML; !sqlQuoted && len(item.Path()) > 1 {
			refuse(item, "Name one column of this model's table. A name that holds a dot needs double quotes.", "migrate_from %s is a qualified name", item.Text)
			continue
		}
		former := d.columnName(item)
		d.mention(Mention{Entry: item, Kind: FormerColumnMention, Under: "migrate_from", Model: d.Name, Column: column.Name})
		switch {
		case d.isColumn(former)(column.Name):
			refuse(item, "Name the column as it is stored now, before the rename.", "the column %s migrates from itself", column.Name)
		case slices.ContainsFunc(column.MigrateFrom, d.isColumn(former)):
			refuse(item, "List each former name once.", "migrate_from lists %s twice", former)
		default:
			column.MigrateFrom, column.formerPlaces = append(column.MigrateFrom, former), append(column.formerPlaces, item.Pos())
		}
	}
}

func (d *draft) checkColumnMigrations(columns []*columnDraft) {
	key := d.loader.syntax.Key
	migrating, heirs := map[string]bool{}, map[string]string{}
	for _, column := range columns {
		migrating[key(column.Name)] = column.MigrateFrom != nil
	}
	for _, column := range columns {
		for i, former := range column.MigrateFrom {
			if heir, taken := heirs[key(former)]; taken {
				d.Diags.Add(diag.BadColumnMigration.Errorf("the columns %s and %s both migrate from %s", heir, column.Name, former).
					At(column.formerPlaces[i]).WithHint("A stored column can get one new name. Remove one of the two declarations."))
			} else if migrating[key(former)] {
				d.Diags.Add(diag.BadColumnMigration.Errorf("the column %s migrates from %s, which has a migrate_from of its own", column.Name, former).
					At(column.formerPlaces[i]).WithHint("A chain or a swap is not safe in place. Go through a name that no column uses, one build at a time, or rebuild with --full-refresh."))
			}
			heirs[key(former)] = column.Name
		}
	}
}

func (d *draft) readModelMigration() {
	p, target := d.loader.Project, d.loader.Config.Target
	items := d.List(d.keys["migrate_from"], formerNameForms)
	d.DeclaredNew = d.has("migrate_from") && len(items) == 0
	for _, item := range items {
		parts := item.Path()
		// A file's name is stored as a bare name is, whatever its characters.
		former := d.Relation.Sibling(p.syntax.Stored(parts[len(parts)-1].Name, false))
		switch {
		case len(parts) > 2 || former.Name == "" || parts[0].Name == "":
			d.Diags.Add(diag.BadModelMigration.Errorf("migrate_from must be old_name or schema.old_name").At(item.Pos()))
			continue
		case len(parts) == 2:
			if former.Schema = p.spell(parts[0]); p.syntax.Key(former.Schema) != p.syntax.Key(target.Schema) {
				former.Schema = target.SchemaPrefix + former.Schema
			}
		case d.folder != "" && p.relationKey(former) == p.relationKey(d.Relation):
			// The file came from outside the schema folders.
			former.Schema = target.Schema
		}
		former.Database = target.DatabaseOf(former.Schema)
		if p.relationKey(former) == p.relationKey(d.Relation) {
			d.Diags.Add(diag.BadModelMigration.Errorf("%s migrates from itself", d.Name).At(item.Pos()).
				WithHint("Name the model as it was called before. A change of schema alone needs no declaration."))
			continue
		}
		d.MigrateFrom, d.FormerNames = append(d.MigrateFrom, former), append(d.FormerNames, item.Text)
	}
}

// checkModelMigrations refuses to move a table that something else still owns.
func (l *loader) checkModelMigrations() {
	heirs := map[schema.Relation]*draft{}
	sources := l.sourcesByRelation()
	for _, d := range l.drafts {
		if d.Disabled {
			continue
		}
		for _, former := range d.MigrateFrom {
			refuse := func(hint, format string, args ...any) {
				d.Diags.Add(diag.BadModelMigration.Errorf(format, args...).At(d.keys["migrate_from"].ValuePos()).WithHint("%s", hint))
			}
			key := l.relationKey(former)
			ownAlias := d.Version != nil && key == l.relationKey(d.Version.Alias)
			switch owner := l.stored[key]; {
			case owner != nil && !owner.Disabled && !ownAlias:
				refuse("Remove the old model's file, or remove migrate_from if every target has moved.",
					"%s migrates from %s, where %s (%s) is still stored", d.Name, former, owner.Name, owner.Path)
			case sources[key] != nil:
				refuse("moult never moves a source. Remove migrate_from, or the source if the table is this model's.",
					"%s migrates from %s, which is the source %s", d.Name, former, sources[key].Name)
			case heirs[key] != nil:
				refuse("A stored table can get one new name. Remove one of the two declarations.",
					"%s migrates from %s, and so does %s", d.Name, former, heirs[key].Name)
			}
			heirs[key] = d
		}
	}
}
