package native

import (
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
)

var columnKeys = []string{"type", "data_type", "nullable", "description", "audits", "migrate_from"}

// columnEntry is one place that says something of a column.
type columnEntry struct {
	name header.Entry
	keys map[string]header.Entry
}

// columnEntries reads `columns (a (type INT), b)` and YAML's list of mappings with a name.
func columnEntries(r *header.Reader, list header.Entry) []columnEntry {
	if list.Node == nil || list.Value == nil {
		return nil
	}
	var entries []columnEntry
	for _, item := range list.Value.Elements() {
		entry := columnEntry{name: list.With(item)}
		switch {
		case item.Kind == header.Group && item.YAML:
			entry.keys = r.Keys(list.File, item.Items, append([]string{"name"}, columnKeys...)...)
			name, ok := r.Scalar(entry.keys["name"], "a column's name")
			if !ok {
				r.Diags.Add(diag.BadValue.Errorf("a column's entry needs a name").At(entry.name.Pos()).
					WithHint("Add `name:` with the column's name."))
				continue
			}
			entry.name = name
			delete(entry.keys, "name")
		case !item.IsScalar():
			r.Expected(list, "a group of columns, such as (amount (type INTEGER))")
			continue
		case item.Value != nil && item.Value.IsScalar():
			r.Diags.Add(diag.BadValue.Errorf("the column %s must be followed by its keys", item.Text).
				At(entry.name.ValuePos()).
				WithHint("Write %s (type INTEGER), or (migrate_from old_name), (nullable false), (audits [unique]).",
					item.Text))
			continue
		default:
			entry.keys = r.Known(r.Items(entry.name), columnKeys...)
		}
		if key, ok := entry.keys["data_type"]; ok {
			if _, twice := entry.keys["type"]; twice {
				r.Diags.Add(diag.KeySetTwice.Errorf("data_type and type are one key").At(key.Pos()).
					WithHint("Keep one of the two."))
			}
			entry.keys["type"] = key
			delete(entry.keys, "data_type")
		}
		entries = append(entries, entry)
	}
	return entries
}

// columnDraft is a column while its entries are added up.
type columnDraft struct {
	model.Column
	// keys holds what the model sets, and inherited what its schemas do.
	keys, inherited map[string]header.Entry
	audits          []model.Audit
	formerPlaces    []diag.Pos
}

func (d *draft) readColumns() {
	var columns []*columnDraft
	byKey := map[string]*columnDraft{}
	add := func(list header.Entry, inherited bool) {
		listed := map[*columnDraft]bool{}
		for _, entry := range columnEntries(&d.Reader, list) {
			name := d.columnName(entry.name)
			column := byKey[d.loader.syntax.Key(name)]
			if column == nil {
				column = &columnDraft{Column: model.Column{Name: name}, keys: map[string]header.Entry{},
					inherited: map[string]header.Entry{}}
				byKey[d.loader.syntax.Key(name)], columns = column, append(columns, column)
			}
			if listed[column] {
				d.Diags.Add(diag.KeySetTwice.Errorf("the column %s is listed twice", name).At(entry.name.Pos()).
					WithHint("Join the two entries."))
				continue
			}
			listed[column] = true
			if column.MigrateFrom == nil && len(column.keys) == 0 {
				column.Pos = entry.name.Pos()
			}
			d.mention(Mention{Entry: entry.name, Under: "columns", Model: d.Name, Column: name})
			d.addToColumn(column, entry, inherited)
		}
	}
	for _, list := range d.inheritedColumns() {
		add(list, true)
	}
	for _, list := range d.columnLists {
		add(list, false)
	}
	for _, column := range columns {
		d.Columns = append(d.Columns, column.Column)
		d.Audits = append(d.Audits, column.audits...)
	}
	place := func(column, former int) diag.Pos { return columns[column].formerPlaces[former] }
	d.Diags.Add(d.CheckColumnMigrations(d.loader.syntax, place)...)
}

func (d *draft) addToColumn(column *columnDraft, entry columnEntry, inherited bool) {
	for _, name := range columnKeys {
		key, set := entry.keys[name]
		if !set {
			continue
		}
		if first, repeated := column.keys[name]; repeated && !d.agree(first, key) {
			continue
		}
		if first, repeated := column.inherited[name]; repeated && (name == "type" || name == "nullable") &&
			!sameValue(first, key) {
			d.Diags.Add(diag.BadSchemaBinding.Errorf("%s of the column %s differs from what it inherits from %s",
				key.Text, column.Name, first.Pos()).
				At(key.ValuePos()).WithHint("An inherited column may only add audits, migrate_from or a description. " +
				"Change the schema, or bind another."))
			continue
		}
		if inherited {
			column.inherited[name] = key
		} else {
			column.keys[name] = key
		}
		switch name {
		case "type":
			column.Type = d.loader.declaredType(&d.Reader, key)
		case "description":
			column.Description = d.Text(key)
		case "nullable":
			if !d.Bool(key, true) {
				column.addAudits(model.Audit{Kind: model.NotNull, Column: column.Name, Pos: key.Pos()})
			}
		case "audits":
			column.addAudits(d.audits(key, column.Name)...)
		case "migrate_from":
			// A schema is shared with tables and views, which have nothing to migrate.
			if !inherited || d.Materialized.KeepsHistory() {
				column.Pos = entry.name.Pos()
				d.readFormerNames(column, key)
			}
		}
	}
}

// addAudits keeps one of two audits that check the same, at the graver severity.
func (c *columnDraft) addAudits(audits ...model.Audit) {
	for _, audit := range audits {
		i := slices.IndexFunc(c.audits, func(other model.Audit) bool {
			return other.Kind == audit.Kind && other.To == audit.To && other.Field == audit.Field &&
				other.SQL == audit.SQL && slices.Equal(other.Values, audit.Values)
		})
		if i < 0 {
			c.audits = append(c.audits, audit)
		} else if !audit.Warn {
			c.audits[i] = audit
		}
	}
}

// declaredType reads text that is spliced into statements, and so must be a type and no more.
func (p *Project) declaredType(r *header.Reader, key header.Entry) string {
	value, ok := r.Scalar(key, "a SQL type")
	if !ok {
		return ""
	}
	typ, ok := parse.OnlyType(value.Text, p.syntax)
	if !ok {
		r.Diags.Add(diag.BadValue.Errorf("%q is not a SQL type", value.Text).At(value.Pos()).
			WithHint("Write only a type, such as DECIMAL(10,2), with a comma before the next key. " +
				"For NOT NULL, set nullable to false."))
	}
	return typ
}
