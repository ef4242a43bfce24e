package dbt

import (
	"maps"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
)

// modelKeys are moult's own keys of a model, which stand under meta.moult.
var modelKeys = []string{"migrate_from", "replay_on_change", "on_upstream_change", "archive"}

func (c configurer) readMeta() {
	m := c.m
	place := m.Place("meta")
	for key, value := range c.ownKeys(place, modelKeys, c.n.Meta, c.get("meta")) {
		m.Places[key] = place
		switch text := manifest.Text(value); {
		case key == "migrate_from":
			if c.checkNames(place, value) {
				c.readFormerNames(value)
			}
		case key == "replay_on_change" && (text == "forward" || text == "full"):
			m.Replay = &model.Replay{Full: text == "full"}
		case key == "on_upstream_change" && (text == "forward" || text == "refill"):
			m.NoRefill = text == "forward"
		case key == "archive" && (value == true || value == false):
			m.NoArchive = value == false
		default:
			c.misread(place, "%s cannot be %s", key, text)
		}
	}
	for i, column := range c.n.Columns {
		own := c.ownKeys(column.Pos, []string{"migrate_from"}, column.Meta, manifest.Lookup(column.Extra, "config", "meta"))
		if former, declared := own["migrate_from"]; declared && c.checkNames(column.Pos, former) {
			m.Columns[i].MigrateFrom, _ = c.namesIn(former)
			m.Columns[i].DeclaredNew = m.Columns[i].MigrateFrom == nil
		}
	}
	m.Messages.Add(m.CheckColumnMigrations(c.Syntax(), func(column, _ int) diag.Pos { return m.Columns[column].Pos })...)
}

// ownKeys gives the keys under moult in some metas, of which a later one wins.
func (c configurer) ownKeys(at diag.Pos, known []string, metas ...jinja.Value) map[string]jinja.Value {
	keys := map[string]jinja.Value{}
	for _, meta := range metas {
		value := manifest.Lookup(meta, "moult")
		own, isMapping := value.(*jinja.Dict)
		if !isMapping {
			if value != nil {
				c.misread(at, "it must be a mapping")
			}
			continue
		}
		for key, value := range own.All() {
			keys[manifest.Text(key)] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if !slices.Contains(known, key) {
			c.m.Messages.Add(diag.UnknownKey.Errorf("meta.moult has no key %s", key).At(at).
				WithHint("%s", suggest.Hint(key, known, "Its keys here are "+suggest.Choices(known)+".")))
			delete(keys, key)
		}
	}
	return keys
}

func (c configurer) misread(at diag.Pos, format string, args ...any) {
	c.m.Messages.Add(diag.BadValue.Errorf("in meta.moult, "+format, args...).At(at).
		WithHint("replay_on_change is forward or full, on_upstream_change is refill or forward, " +
			"and archive is true or false."))
}

// checkNames reports whether a migrate_from is a name or a list of names. One with no value must not pass for [].
func (c configurer) checkNames(at diag.Pos, value jinja.Value) bool {
	isNoName := func(v jinja.Value) bool {
		_, isText := v.(jinja.Str)
		return !isText || strings.TrimSpace(manifest.Text(v)) == ""
	}
	if _, isList := value.(*jinja.List); !isNoName(value) ||
		(isList && !slices.ContainsFunc(manifest.Elements(value), isNoName)) {
		return true
	}
	c.m.Messages.Add(diag.BadValue.Errorf("in meta.moult, migrate_from cannot be %s", printed(value)).At(at).
		WithHint("Give the former name, a list of former names with the newest first, or [] if there is none."))
	return false
}

// readFormerNames reads a model's migrate_from: a table's name, with its schema if that was another.
func (c configurer) readFormerNames(value jinja.Value) {
	m := c.m
	m.FormerNames = textsOf(value)
	m.DeclaredNew = len(m.FormerNames) == 0
	for _, name := range m.FormerNames {
		former := *c.n
		if in, table, qualified := strings.Cut(name, "."); qualified {
			former.Schema, former.Alias = in, table
		} else {
			former.Alias = name
		}
		if relation := c.relationOf(&former); c.RelationKey(relation) != c.RelationKey(m.Relation) {
			m.MigrateFrom = append(m.MigrateFrom, relation)
		}
	}
}
