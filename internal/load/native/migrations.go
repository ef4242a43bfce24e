package native

import (
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/model"
)

const formerNameForms = "a former name, or a list of them with the newest first"

func (d *draft) readFormerNames(column *columnDraft, key header.Entry) {
	column.MigrateFrom, column.formerPlaces = nil, nil
	refuse := func(at header.Entry, hint, format string, args ...any) {
		d.Diags.Add(diag.BadColumnMigration.Errorf(format, args...).At(at.Pos()).WithHint("%s", hint))
	}
	if !d.Materialized.KeepsHistory() && !d.has("migrate_from") && !d.kindUnknown {
		refuse(key, "Remove it: only incremental and snapshot models keep rows from one build to the next.",
			"the column %s has migrate_from, but %s is a %s, which is built from scratch and needs none", column.Name, d.Name,
			d.Materialized)
		return
	}
	items := d.List(key, formerNameForms)
	column.DeclaredNew = len(items) == 0
	for _, item := range items {
		if sqlQuoted := item.Quote == '"' && !item.YAML; !sqlQuoted && len(item.Path()) > 1 {
			refuse(item, "Name one column of this model's table. A name that holds a dot needs double quotes.",
				"migrate_from %s is a qualified name", item.Text)
			continue
		}
		former := d.columnName(item)
		d.mention(Mention{Entry: item, Kind: FormerColumnMention, Under: "migrate_from", Model: d.Name, Column: column.Name})
		switch {
		case d.isColumn(former)(column.Name):
			refuse(item, "Name the column as it is stored now, before the rename.",
				"the column %s migrates from itself", column.Name)
		case slices.ContainsFunc(column.MigrateFrom, d.isColumn(former)):
			refuse(item, "List each former name once.", "migrate_from lists %s twice", former)
		default:
			column.MigrateFrom, column.formerPlaces = append(column.MigrateFrom, former), append(column.formerPlaces,
				item.Pos())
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
		case d.folder != "" && p.RelationKey(former) == p.RelationKey(d.Relation):
			// The file came from outside the schema folders.
			former.Schema = target.Schema
		}
		former.Database = target.DatabaseOf(former.Schema)
		if p.RelationKey(former) == p.RelationKey(d.Relation) {
			d.Diags.Add(diag.BadModelMigration.Errorf("%s migrates from itself", d.Name).At(item.Pos()).
				WithHint("Name the model as it was called before. A change of schema alone needs no declaration."))
			continue
		}
		d.MigrateFrom, d.FormerNames = append(d.MigrateFrom, former), append(d.FormerNames, item.Text)
	}
}

func (l *loader) checkModelMigrations() {
	l.Diags.Add(l.CheckMigrations(func(m *model.Model) diag.Pos {
		d := l.drafts[slices.IndexFunc(l.drafts, func(d *draft) bool { return d.Model == m })]
		return d.keys["migrate_from"].ValuePos()
	})...)
}
