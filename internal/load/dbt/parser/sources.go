package parser

import (
	"cmp"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
)

// draftSources gives a node for each table of each source, and asks for their tests.
func (p *parser) draftSources(entries []*entry) []*draft {
	overrides := map[qualifiedName]*entry{}
	for _, e := range entries {
		if key := (qualifiedName{field(e.yaml, "overrides"), e.name}); key.pkg != "" {
			if first := overrides[key]; first != nil {
				p.report(diag.DuplicateName.Errorf("the source %s is also overridden at %s", e.name, first.pos).
					At(e.pos).WithHint("Join the two entries into one."))
			}
			overrides[key] = e
		}
	}
	type table struct {
		entry        *entry
		source, yaml *pyyaml.Node
	}
	var tables []table
	used := map[*entry]bool{}
	for _, e := range entries {
		if field(e.yaml, "overrides") != "" {
			continue
		}
		source := e.yaml
		replacements := map[string]*pyyaml.Node{}
		if override := overrides[qualifiedName{e.project.Name, e.name}]; override != nil {
			used[override], source = true, overlaid(source, override.yaml)
			for _, replacement := range p.namedItems(override.yaml, "tables") {
				replacements[field(replacement, "name")] = replacement
			}
		}
		for _, yaml := range p.namedItems(e.yaml, "tables") {
			yaml = overlaid(yaml, replacements[field(yaml, "name")])
			tables = append(tables, table{e, source, yaml})
			p.requestTests(testTarget{
				entry: e, source: e.name, name: field(yaml, "name"),
				tags:         slices.Concat(textsOf(source.Get("tags").Value()), textsOf(yaml.Get("tags").Value())),
				quoteColumns: lookup(sourceQuoting(source, yaml), "column"),
			}, yaml, p.namedItems(yaml, "columns"))
		}
	}
	for _, override := range overrides {
		if !used[override] {
			p.warnUnmatched(override, nil)
		}
	}
	return gather(tables, func(t table) []*draft { return []*draft{p.draftSource(t.entry, t.source, t.yaml)} })
}

func (p *parser) draftSource(e *entry, source, table *pyyaml.Node) *draft {
	name := field(table, "name")
	d := newDraft(manifest.Source, e.input, name, table.Get("name").Pos)
	d.UniqueID = "source." + d.Package + "." + e.name + "." + name
	d.SourceName, d.Path, d.FQN = e.name, e.original, fqnOf(e.project, e.path, e.name, name)
	d.Database = cmp.Or(p.aliasedField(source, "database"), textOf(lookup(p.inv.Target, "database")))
	d.Schema = cmp.Or(p.aliasedField(source, "schema"), e.name)
	d.Alias = cmp.Or(field(table, "identifier"), name)

	d.properties = slices.Concat(p.sourceSettings(source), p.sourceSettings(table))
	p.configure(d)
	keepEntryOnly(d)
	d.Config.Set("freshness", p.freshness(p.layeredSettings(d)))

	described := e.project
	if d.Description = field(table, "description"); enabled(d.Node) {
		d.Description = p.description(table, described, d.Extra)
		d.Extra.Set("source_description", p.description(source, described, nil))
	} else {
		described = nil
	}
	d.Columns = p.readColumns(p.namedItems(table, "columns"), described)
	d.Extra.Set("loader", field(source, "loader"))
	d.Extra.Set("quoting", sourceQuoting(source, table))
	d.Extra.Set("source_meta", updated(source.Get("meta").Value(), source.Get("config").Get("meta").Value()))
	for _, key := range []string{"loaded_at_field", "loaded_at_query", "freshness"} {
		d.Extra.Set(key, lookup(d.Config, key))
	}
	if external := table.Get("external"); !isNull(external) {
		d.Extra.Set("external", updated(newDict("location", nil, "file_format", nil, "row_format", nil,
			"tbl_properties", nil, "partitions", nil), external.Value()))
	}
	d.Extra.Set("unrendered_database", e.raw.Get("database").Value())
	d.Extra.Set("unrendered_schema", e.raw.Get("schema").Value())
	return d
}

// keepEntryOnly sets a source's tags and its loaded_at settings, which dbt never takes from dbt_project.yml.
func keepEntryOnly(d *draft) {
	d.Tags = nil
	d.Config.Set("loaded_at_field", nil)
	d.Config.Set("loaded_at_query", nil)
	for _, s := range d.properties {
		switch s.key {
		case "tags":
			d.Tags = sortedSet(d.Tags, textsOf(s.value))
		case "loaded_at_field", "loaded_at_query":
			d.Config.Set(s.key, s.value)
		}
	}
	d.Config.Set("tags", d.Tags)
}

// aliasedField reads a key that the adapter may also know by another name.
func (p *parser) aliasedField(n *pyyaml.Node, key string) string {
	for alias, meant := range keyAliases[p.adapter.Type()] {
		if meant == key && n.Get(alias) != nil {
			return field(n, alias)
		}
	}
	return field(n, key)
}

// sourceSettings gives the config of a source or a table, after the settings that may also stand beside it.
func (p *parser) sourceSettings(yaml *pyyaml.Node) []setting {
	var settings []setting
	for _, key := range []string{"tags", "meta", "freshness", "loaded_at_field", "loaded_at_query"} {
		if value := yaml.Get(key); value != nil {
			settings = append(settings, newSetting(key, value, nil))
		}
	}
	return append(settings, p.settingsOf(yaml.Get("config"), nil)...)
}

func sourceQuoting(source, table *pyyaml.Node) *jinja.Dict {
	quoting := &jinja.Dict{}
	for _, part := range []string{"database", "schema", "identifier", "column"} {
		quoting.Set(part, orElse(table.Get("quoting").Get(part).Value(), source.Get("quoting").Get(part).Value()))
	}
	return quoting
}

// freshness merges the freshness settings key by key. A null takes back what was set before it.
func (p *parser) freshness(settings []setting) jinja.Value {
	var result jinja.Value = defaultFreshness
	for _, s := range settings {
		if s.key != "freshness" {
			continue
		}
		if s.value == nil {
			result = nil
			continue
		}
		next := updated(defaultFreshness, result)
		for _, key := range []string{"warn_after", "error_after"} {
			threshold, set := updated(s.value).Get(key)
			if !set {
				continue
			}
			if period := lookup(threshold, "period"); period != nil &&
				!slices.Contains([]string{"minute", "hour", "day"}, textOf(period)) {
				p.report(diag.BadValue.Errorf("the period of %s cannot be %q", key, textOf(period)).At(s.pos).
					WithHint("Write minute, hour or day."))
			}
			next.Set(key, updated(noThreshold, threshold))
		}
		next.Set("filter", orElse(lookup(s.value, "filter"), lookup(next, "filter")))
		result = next
	}
	return result
}
