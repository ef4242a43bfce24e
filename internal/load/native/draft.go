package native

import (
	"cmp"
	"time"

	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// draft is a model while it is compiled. Drafts are worked on in parallel, so a draft
// writes only to itself, and reads from other drafts only what an earlier step settled.
type draft struct {
	*model.Model
	// Origin is the model's, in its own type.
	Origin *Origin
	header.Reader
	loader *loader
	// folder is the schema folder that is a part of the name, or "".
	folder string
	// broken means that the file gave no complete header, and so no query.
	broken bool
	// kindUnknown means that `materialized` is wrong, so that no key can be said not to fit it.
	kindUnknown bool
	// strategyUnknown means that `incremental_strategy` is wrong.
	strategyUnknown bool
	// unresolved means that the query has a reference that was reported as wrong.
	unresolved bool
	// keys holds the keys that are in effect, and repeatedKeys the keys that the YAML entry repeats.
	keys, repeatedKeys map[string]header.Entry
	// columnLists holds each `columns` key; their entries add up.
	columnLists []header.Entry
	// literals holds what each __var became.
	literals []string
}

func (l *loader) addDraft(path, folder string, materialized model.Materialization) {
	origin := &Origin{}
	d := &draft{Model: &model.Model{Path: path, Materialized: materialized, Origin: origin}, Origin: origin, loader: l,
		folder: folder}
	d.Name = d.qualified(stem(path))
	l.drafts = append(l.drafts, d)
}

func (d *draft) qualified(name string) string {
	if d.folder == "" {
		return name
	}
	return d.folder + "." + name
}

func (d *draft) read() {
	if d.Materialized == model.Seed {
		d.Seed, d.Diags = d.loader.tree.seed(d.Path)
		return
	}
	if d.Origin.File, d.Diags = d.loader.tree.text(d.Path, maxModelSize); d.Origin.File != nil {
		d.Origin.Header, d.Diags = header.Parse(d.Origin.File, headerKeys)
	}
	d.broken = d.Diags.HasErrors()
}

// identify settles what other models must know of this model, except its version.
func (d *draft) identify() {
	d.gatherKeys()
	kind := d.Choice(d.keys["materialized"], string(model.View), string(model.Table), string(model.Incremental),
		string(model.Snapshot))
	d.Materialized, d.kindUnknown = cmp.Or(model.Materialization(kind), d.Materialized), kind == "" && d.has("materialized")
	d.Disabled = !d.Bool(d.keys["enabled"], true)
	d.Origin.Deprecation = d.date(d.keys["deprecation_date"])

	p := d.loader.Project
	target := p.Config.Target
	d.Relation = schema.Relation{Database: target.Database, Schema: target.Schema,
		Name: p.syntax.Stored(stem(d.Path), false)}
	named := p.syntax.Stored(d.folder, false)
	if named == "" || d.sets("schema") {
		named = p.spellName(&d.Reader, d.keys["schema"])
	}
	if named != "" {
		d.Relation.Schema = target.SchemaPrefix + named
		d.Relation.Database = target.DatabaseOf(d.Relation.Schema)
	}
}

func (d *draft) date(key header.Entry) time.Time {
	const what = "a date such as 2026-06-30"
	value, ok := d.Scalar(key, what)
	if !ok {
		return time.Time{}
	}
	date, ok := parseTime(value.Text)
	if !ok {
		d.Expected(key, what)
	}
	return date
}

func parseTime(text string) (time.Time, bool) {
	for _, layout := range []string{time.DateOnly, time.DateTime, time.RFC3339, "2006-01-02T15:04:05",
		"2006-01-02 15:04:05Z07:00"} {
		if at, err := time.Parse(layout, text); err == nil {
			return at.UTC(), true
		}
	}
	return time.Time{}, false
}

// compile does the rest, once every model has its name and its relation.
func (d *draft) compile() {
	if d.broken {
		return
	}
	if before := len(d.Diags); d.Disabled {
		// A disabled model may refer to what is gone. It is compiled for rename's sake.
		defer func() { d.Diags = d.Diags[:before] }()
	}
	d.dropKeysOfOtherKinds()
	d.Description = d.Text(d.keys["description"])
	for _, tag := range d.List(d.keys["tags"], "a list of words") {
		d.Tags = append(d.Tags, tag.Text)
	}
	d.Contract = d.Bool(d.keys["contract"], false)
	d.NoArchive = !d.Bool(d.keys["archive"], true)
	d.readStorage()
	d.readModelMigration()
	d.readColumns()
	d.Audits = append(d.Audits, readEach(d, "audits", func(key header.Entry) []model.Audit { return d.audits(key, "") })...)
	switch d.Materialized {
	case model.Seed:
		d.readSeedOptions()
	case model.Incremental:
		d.readIncremental()
	case model.Snapshot:
		d.readSnapshot()
	}
	if d.Materialized.KeepsHistory() {
		d.readEvolution()
	}
	if d.Materialized != model.Seed {
		d.compileQuery()
		for _, key := range d.placesOf("cursor_inputs") {
			d.readCursorInputs(key)
		}
	}
	if name := d.Origin.Entry.Get("name"); name != nil {
		d.mention(Mention{Entry: d.Origin.Entry.With(name.Value), Kind: ModelMention, Under: "name", Model: d.Name})
	}
	d.Diags.Add(d.Check(d.loader.Settings, d.unreadableKeys()...)...)
	d.Define(d.loader.syntax)
}

func (d *draft) mention(m Mention) { d.Origin.Mentions = append(d.Origin.Mentions, m) }

func (d *draft) readStorage() {
	d.Storage.PartitionBy = d.columnList("partition_by")
	d.Storage.ClusterBy = d.columnList("cluster_by")
	d.Storage.Indexes = readEach(d, "indexes", func(key header.Entry) [][]string {
		if key.Value == nil {
			d.Expected(key, "a list such as [a, (b, c)]")
			return nil
		}
		indexes := key.Value.Elements()
		if key.Value.Kind == header.Group {
			indexes = []*header.Node{key.Value}
		}
		var all [][]string
		for _, index := range indexes {
			one := *key.Node
			one.Value = index
			all = append(all, d.columnNames(key.With(&one)))
		}
		return all
	})
}

// unreadableKeys lists the keys that are set, and whose value was refused.
func (d *draft) unreadableKeys() (keys []string) {
	for key, empty := range map[string]bool{
		"unique_key": len(d.UniqueKey) == 0, "replace_key": len(d.ReplaceKey) == 0, "cursor": d.Cursor == "",
		"incremental_strategy": d.strategyUnknown,
	} {
		if empty && d.has(key) {
			keys = append(keys, key)
		}
	}
	return keys
}
