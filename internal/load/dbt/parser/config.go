package parser

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
)

// setting is one key of a config, from one place. Nothing changes its values, since nodes share them.
type setting struct {
	key string
	// raw is the value before its Jinja was rendered.
	value, raw jinja.Value
	pos        diag.Pos
}

func newSetting(key string, value, raw *pyyaml.Node) setting {
	s := setting{key: configKey(key), value: value.Value(), pos: value.Pos}
	if s.raw = s.value; raw != nil && raw != value {
		s.raw = raw.Value()
	}
	return s
}

// settingsOf takes an entry's config, rendered and as written.
func (p *parser) settingsOf(config, raw *pyyaml.Node) []setting {
	var settings []setting
	for key, value := range fields(p.mapping(config, "config")) {
		// A plus has its meaning only in dbt_project.yml. Anywhere else it makes a key that dbt does not know.
		s := newSetting(key, value, raw.Get(key))
		if strings.HasPrefix(key, "+") {
			s.key = key
		}
		settings = append(settings, s)
	}
	return settings
}

// configKey gives a key as the final config spells it.
func configKey(key string) string {
	switch key = strings.TrimSpace(strings.TrimPrefix(key, "+")); key {
	case "pre_hook":
		return "pre-hook"
	case "post_hook":
		return "post-hook"
	}
	return key
}

func isHook(key string) bool { return key == "pre-hook" || key == "post-hook" }

// keyAliases holds the other names that an adapter has for keys of configs and sources.
var keyAliases = map[string]map[string]string{
	"bigquery": {
		"project": "database", "dataset": "schema",
		"target_project": "target_database", "target_dataset": "target_schema",
	},
	"databricks": {"catalog": "database", "target_catalog": "target_database"},
	"postgres":   {"dbname": "database"},
}

// layeredSettings gives a node's settings from the weakest to the strongest: its package's dbt_project.yml, its
// entry, its config calls, and for a package's node the root project's dbt_project.yml.
func (p *parser) layeredSettings(d *draft) []setting {
	section := sectionOf(d.Type)
	settings := slices.Concat(d.project.configs[section].along(d.FQN), d.properties, d.calls)
	if d.project != p.root() {
		settings = append(settings, p.root().configs[section].along(d.FQN)...)
	}
	return settings
}

// configure merges a node's settings into its Config, and sets the fields that follow from that.
func (p *parser) configure(d *draft) {
	d.Config, d.UnrenderedConfig = updated(defaultConfigs[d.Type]), &jinja.Dict{}
	d.ConfigPlaces = map[string]diag.Pos{}
	d.PreHooks, d.PostHooks = nil, nil
	aliases := keyAliases[p.adapter.Type()]
	for _, s := range p.layeredSettings(d) {
		if key, ok := aliases[s.key]; ok {
			s.key = key
		}
		if !p.checkSetting(s) {
			continue
		}
		old, known := d.Config.Get(s.key)
		value := s.value
		switch {
		case !known:
		case s.key == "pre-hook":
			value = p.appendHooks(old, s, &d.PreHooks)
		case s.key == "post-hook":
			value = p.appendHooks(old, s, &d.PostHooks)
		default:
			value = merged(s.key, old, value)
		}
		d.Config.Set(s.key, value)
		d.UnrenderedConfig.Set(s.key, s.raw)
		d.ConfigPlaces[s.key] = s.pos
	}
	d.Tags = appendNew(slices.Clone(d.ownTags), textsOf(lookup(d.Config, "tags"))...)
	d.Meta = updated(lookup(d.Config, "meta"))
}

// merged gives a key's value once a stronger setting has been applied. Most keys are simply replaced.
func merged(key string, old, value jinja.Value) jinja.Value {
	switch key {
	case "tags", "packages":
		return jinja.NewList(append(listOf(old), listOf(value)...)...)
	case "meta", "column_types", "quoting", "docs", "contract":
		return updated(old, value)
	case "snapshot_meta_column_names":
		return updated(defaultMetaColumns, value)
	case "grants":
		grants := updated(old)
		for key, grantees := range updated(value).All() {
			privilege, adds := strings.CutPrefix(printed(key), "+")
			var kept []jinja.Value
			if adds {
				kept = listOf(lookup(grants, privilege))
			}
			grants.Set(privilege, jinja.NewList(append(kept, listOf(grantees)...)...))
		}
		return grants
	}
	return value
}

func enabled(n *manifest.Node) bool { return lookup(n.Config, "enabled") != false }

// placeOf gives where a node's setting was made, or else the node's own place.
func placeOf(n *manifest.Node, key string) diag.Pos {
	if pos, ok := n.ConfigPlaces[key]; ok {
		return pos
	}
	return n.Pos
}
