package native

import (
	"maps"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/model"
)

var (
	anyKind       = []model.Materialization{model.View, model.Table, model.Incremental, model.Snapshot, model.Seed}
	storedKinds   = []model.Materialization{model.Table, model.Incremental, model.Snapshot, model.Seed}
	historyKinds  = []model.Materialization{model.Incremental, model.Snapshot}
	incrementOnly = []model.Materialization{model.Incremental}
	snapshotOnly  = []model.Materialization{model.Snapshot}
)

// kindsByKey holds every header key, with the materializations that it has an effect on.
var kindsByKey = map[string][]model.Materialization{
	"materialized": anyKind, "description": anyKind, "tags": anyKind, "schema": anyKind, "enabled": anyKind,
	"columns": anyKind, "model_schema": anyKind, "audits": anyKind, "contract": anyKind, "migrate_from": anyKind,
	"archive": anyKind, "version": anyKind, "defined_in": anyKind, "latest_version": anyKind, "deprecation_date": anyKind,

	"indexes": storedKinds, "partition_by": storedKinds, "cluster_by": storedKinds,

	"unique_key": historyKinds, "on_schema_change": historyKinds, "rename_with_delta": historyKinds,
	"history_from": historyKinds,

	"incremental_strategy": incrementOnly, "replace_key": incrementOnly, "cursor": incrementOnly,
	"cursor_grain": incrementOnly, "cursor_inputs": incrementOnly, "lookback": incrementOnly,
	"incremental_mode": incrementOnly, "batch_size": incrementOnly,
	"replay_on_change": incrementOnly, "on_upstream_change": incrementOnly,

	"snapshot_strategy": snapshotOnly, "updated_at": snapshotOnly, "check_columns": snapshotOnly,
	"invalidate_hard_deletes": snapshotOnly, "valid_from_column": snapshotOnly, "valid_to_column": snapshotOnly,
	"valid_to_current": snapshotOnly,
}

var headerKeys = slices.Sorted(maps.Keys(kindsByKey))

// entryKeys are those of a model's YAML entry.
var entryKeys = []string{"name", "description", "config", "columns"}

// gatherKeys joins the header, the YAML entry and the defaults.
func (d *draft) gatherKeys() {
	d.keys = map[string]header.Entry{}
	if d.Origin.Header != nil && !d.broken {
		d.addKeys(header.Entry{File: d.Origin.File}, d.Origin.Header.Entries(), headerKeys)
	}
	if entry := d.Origin.Entry; entry.Node != nil && d.Materialized == model.Seed {
		d.addKeys(entry, entry.Items, seedKeys)
	} else if entry.Node != nil {
		d.addKeys(entry, d.withoutConfigKeys(entry), entryKeys)
		d.addEntries(d.Known(d.Items(d.keys["config"]), headerKeys...))
	}
	delete(d.keys, "name")
	delete(d.keys, "config")
	if d.Materialized != model.Seed {
		for name, key := range d.loader.defaults {
			if name == "columns" && d.columnLists == nil {
				d.columnLists = []header.Entry{key}
			} else if d.keys[name].Node == nil {
				d.keys[name] = key
			}
		}
	}
	if len(d.keys) > 0 {
		d.Places = make(map[string]diag.Pos, len(d.keys))
	}
	for name, key := range d.keys {
		d.Places[name] = key.Pos()
	}
}

// withoutConfigKeys reports and leaves out the header keys that stand directly in a YAML entry.
func (d *draft) withoutConfigKeys(entry header.Entry) []*header.Node {
	return slices.DeleteFunc(slices.Clone(entry.Items), func(key *header.Node) bool {
		misplaced := kindsByKey[key.Key()] != nil && !slices.Contains(entryKeys, key.Key())
		if misplaced {
			d.Diags.Add(diag.UnknownKey.Errorf("%s is not a key of the entry itself", key.Text).
				At(entry.With(key).Pos()).WithHint("Move it under `config:`."))
		}
		return misplaced
	})
}

func (d *draft) addKeys(in header.Entry, nodes []*header.Node, known []string) {
	var others []*header.Node
	for _, node := range nodes {
		if node.Key() == "columns" {
			d.columnLists = append(d.columnLists, in.With(node))
		} else {
			others = append(others, node)
		}
	}
	d.addEntries(d.Keys(in.File, others, known...))
}

func (d *draft) addEntries(keys map[string]header.Entry) {
	for name, key := range keys {
		first, repeated := d.keys[name]
		switch {
		case name == "columns":
			d.columnLists = append(d.columnLists, key)
		case !repeated:
			d.keys[name] = key
		case d.agree(first, key):
			if d.repeatedKeys == nil {
				d.repeatedKeys = map[string]header.Entry{}
			}
			d.repeatedKeys[name] = key
		}
	}
}

// agree reports whether a key that is set in two places has one value, and else says so.
func (d *draft) agree(first, second header.Entry) bool {
	same := sameValue(first, second)
	if !same {
		d.Diags.Add(diag.KeySetTwice.Errorf("%s of %s has another value at %s", first.Key(), d.Name, second.Pos()).
			At(first.ValuePos()).WithHint("Set it in one place."))
	}
	return same
}

func sameValue(first, second header.Entry) bool {
	a, b := leaves(first.Value), leaves(second.Value)
	same := func(a, b *header.Node) bool {
		return strings.EqualFold(strings.Join(strings.Fields(a.Text), ""), strings.Join(strings.Fields(b.Text), ""))
	}
	switch first.Key() {
	case "description", "audits":
		same = func(a, b *header.Node) bool {
			return strings.TrimSpace(a.Text) == strings.TrimSpace(b.Text) ||
				a.Kind == header.Word && b.Kind == header.Word && a.Key() == b.Key()
		}
	case "tags":
		byText := func(a, b *header.Node) int { return strings.Compare(a.Key(), b.Key()) }
		slices.SortFunc(a, byText)
		slices.SortFunc(b, byText)
	}
	return slices.EqualFunc(a, b, same)
}

// leaves lists the scalars of a value, which a header and YAML nest differently.
func leaves(n *header.Node) []*header.Node {
	if n == nil {
		return nil
	}
	var found []*header.Node
	if n.IsScalar() {
		found = append(found, n)
	}
	for _, item := range n.Items {
		found = append(found, leaves(item)...)
	}
	return append(found, leaves(n.Value)...)
}

// placesOf gives each place where a key in effect is set. A key that names columns or
// models is read in each, for its mentions: a rename must edit them all.
func (d *draft) placesOf(name string) []header.Entry {
	if !d.has(name) {
		return nil
	}
	if repeated, ok := d.repeatedKeys[name]; ok {
		return []header.Entry{repeated, d.keys[name]}
	}
	return []header.Entry{d.keys[name]}
}

func readEach[T any](d *draft, name string, read func(header.Entry) T) (value T) {
	for _, key := range d.placesOf(name) {
		value = read(key)
	}
	return value
}

func (d *draft) has(name string) bool { return d.keys[name].Node != nil }

// sets reports whether a key is the model's own and not a default.
func (d *draft) sets(name string) bool {
	return d.has(name) && d.keys[name].File != d.loader.Config.File
}

// drop takes a key out of effect. A default goes quietly, and the model's own with a diagnostic.
func (d *draft) drop(name string, why diag.Diagnostic) {
	if d.sets(name) {
		d.Diags.Add(why.At(d.Place(name)))
	}
	delete(d.keys, name)
}

// dropKeysOfOtherKinds only warns, so that trying another materialization is one edit.
func (d *draft) dropKeysOfOtherKinds() {
	for name := range d.keys {
		kinds, isHeaderKey := kindsByKey[name]
		if !isHeaderKey || d.kindUnknown || slices.Contains(kinds, d.Materialized) {
			continue
		}
		var fitting []string
		for _, kind := range kinds {
			if kind != model.Seed {
				fitting = append(fitting, string(kind))
			}
		}
		d.drop(name, diag.IgnoredKey.Warnf("%s has no effect on %s, which is materialized as %s", name, d.Name,
			d.Materialized).
			WithHint("Remove it, or set materialized to %s.", suggest.Choices(fitting)))
	}
}

func (d *draft) needs(key, message, hint string) {
	if !d.has(key) {
		key = "materialized"
	}
	d.Diags.Add(diag.BadKeyCombination.Errorf("%s", message).At(d.Place(key)).WithHint("%s", hint))
}

// column reads a key that names one of the model's columns.
func (d *draft) column(name string) string {
	return readEach(d, name, func(key header.Entry) string {
		names := d.columnNames(key)
		if len(names) > 1 {
			d.Expected(key, "one column")
		}
		if len(names) == 0 {
			return ""
		}
		return names[0]
	})
}

func (d *draft) columnList(name string) []string { return readEach(d, name, d.columnNames) }

func (d *draft) columnNames(key header.Entry) []string {
	const what = "a column's name, or a list of them"
	before := len(d.Diags)
	items := d.List(key, what)
	if len(items) == 0 && len(d.Diags) == before {
		d.Expected(key, what)
	}
	var names []string
	for _, item := range items {
		name := d.columnName(item)
		if slices.ContainsFunc(names, d.isColumn(name)) {
			d.Diags.Add(diag.BadValue.Errorf("%s lists %s twice", key.Text, name).At(item.Pos()).WithHint("List it once."))
		}
		names = append(names, name)
		d.mention(Mention{Entry: item, Under: key.Key(), Model: d.Name, Column: name})
	}
	return names
}

func (d *draft) isColumn(name string) func(string) bool {
	key := d.loader.syntax.Key(name)
	return func(other string) bool { return d.loader.syntax.Key(other) == key }
}

// columnName gives a scalar's stored spelling, having checked that it can name a column.
func (d *draft) columnName(name header.Entry) string {
	stored := d.loader.spell(name.Ident())
	switch bare := name.Kind == header.Word && !name.YAML; {
	case stored == "":
		d.Diags.Add(diag.BadValue.Errorf("a column's name is empty").At(name.Pos()).
			WithHint("Name a column of the model's output."))
	case bare && strings.ContainsAny(stored, ".*:"):
		d.Diags.Add(diag.BadValue.Errorf("%s is not a column's name", name.Text).At(name.Pos()).
			WithHint("Name one column of the model's output, with no table before it. " +
				"A name with such characters needs double quotes."))
	}
	d.Diags.Add(d.loader.Settings.Warehouse.CheckName(stored, name.Pos)...)
	return stored
}
