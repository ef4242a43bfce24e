package native

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/load/seed"
	"github.com/moult/moult/internal/model"
)

var seedKeys = []string{
	"name", "description", "columns", "encoding", "delimiter", "decimal", "date_format", "skip",
	"schema", "tags", "enabled", "audits", "indexes", "migrate_from",
}

// readEntries reads the sources, and gives each model and seed its YAML entry.
func (l *loader) readEntries() {
	byName := map[string][]*draft{}
	for _, d := range l.drafts {
		byName[fold(d.Name)] = append(byName[fold(d.Name)], d)
	}
	for _, doc := range l.documents {
		if extension(doc.path) == ".sql" || doc.groups == nil {
			continue
		}
		for _, node := range doc.groups[0].Items {
			// dbt's files start with `version: 2`.
			for name, section := range l.Keys(doc.file, []*header.Node{node}, "models", "sources", "seeds", "version") {
				if name == "version" || section.Value == nil {
					continue
				}
				if section.Value.Kind != header.List ||
					slices.ContainsFunc(section.Value.Items, func(n *header.Node) bool { return n.Kind != header.Group }) {
					l.Expected(section, "a list of entries that each start with `- name:`")
					continue
				}
				for _, item := range section.Value.Items {
					if name == "sources" {
						l.readSource(section.With(item))
					} else {
						l.attach(section.With(item), name == "seeds", byName)
					}
				}
			}
		}
	}
}

func (l *loader) entryName(entry header.Entry) string {
	name := entry.Get("name")
	if name == nil {
		l.Diags.Add(diag.BadValue.Errorf("this entry needs a name").At(entry.Pos()).WithHint("Add the key `name`."))
		return ""
	}
	return l.Word(entry.With(name))
}

func (l *loader) attach(entry header.Entry, isSeed bool, byName map[string][]*draft) {
	name := l.entryName(entry)
	if name == "" {
		return
	}
	place := entry.With(entry.Get("name")).ValuePos()
	found := byName[fold(name)]
	if folders := strings.Split(entry.File.Path, "/"); l.Config.SchemaFolders {
		// In a schema folder, an entry may leave the folder out of the name.
		for _, folder := range folders {
			if inFolder := byName[fold(folder+"."+name)]; inFolder != nil {
				found = inFolder
			}
		}
	}
	if family, number := splitVersion(name); found == nil && number == 1 {
		found = byName[fold(family)]
	}
	switch {
	case found == nil:
		var names []string
		if l.MayGuess(len(l.drafts)) {
			for _, d := range l.drafts {
				names = append(names, d.Name)
			}
		}
		l.Diags.Add(diag.OrphanEntry.Warnf("this entry has no effect: no file is named %s", name).At(place).
			WithHint("%s", suggest.Hint(name, names, "An entry's name is its file's, without the extension.")))
	case (found[0].Materialized == model.Seed) != isSeed:
		l.Diags.Add(diag.BadValue.Errorf("%s is in the wrong list", name).At(place).
			WithHint("A seed's entry goes under `seeds:`, and a model's under `models:`."))
	case found[0].Origin.Entry.Node != nil:
		l.Diags.Add(diag.KeySetTwice.Errorf("%s already has an entry at %s", name, found[0].Origin.Entry.Pos()).
			At(place).WithHint("Join the two entries."))
	default:
		found[0].Origin.Entry = entry
	}
}

func (d *draft) readSeedOptions() {
	file, dialect := d.Seed, d.loader.Config.Adapter.Dialect
	file.Dialect = d.loader.syntax
	if name := d.Word(d.keys["encoding"]); name != "" {
		var known bool
		if file.Encoding, known = textfile.Named(name); !known {
			d.Diags.Add(diag.BadValue.Errorf("moult cannot read an encoding named %s", name).
				At(d.keys["encoding"].ValuePos()).
				WithHint("Use an IANA name, such as windows-1252, iso-8859-2, shift_jis, gbk, big5 or euc-kr, " +
					"or save the file as UTF-8."))
		}
	}
	if d.has("delimiter") {
		if file.Delimiter = d.Text(d.keys["delimiter"]); file.Delimiter == `\t` || strings.EqualFold(file.Delimiter, "tab") {
			file.Delimiter = "\t"
		}
		if len(file.Delimiter) != 1 || file.Delimiter[0] >= utf8.RuneSelf ||
			strings.ContainsAny(file.Delimiter, "\"\r\n\x00") {
			d.Expected(d.keys["delimiter"], `one ASCII character in quotes, such as ";" or "\t"`)
		}
	}
	if file.Decimal = d.Text(d.keys["decimal"]); d.has("decimal") && file.Decimal != "." && file.Decimal != "," {
		d.Expected(d.keys["decimal"], `"." or ","`)
	}
	if file.DateFormat = d.Word(d.keys["date_format"]); file.DateFormat != "" {
		if err := seed.CheckDateFormat(file.DateFormat); err != nil {
			d.Diags.Add(diag.BadValue.Errorf("date_format %v", err).At(d.keys["date_format"].ValuePos()).
				WithHint("%s", `Use strptime's codes, as in "%d/%m/%Y".`))
		}
	}
	if d.has("skip") {
		file.Skip = new(d.Number(d.keys["skip"], 0))
	}
	for _, column := range d.Columns {
		if column.Type != "" {
			file.Declared = append(file.Declared, model.SeedColumn{Name: column.Name, Type: dialect.ParseType(column.Type)})
		}
	}
}
