package refactor

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// declare gives each model a migrate_from, which starts with the name that it has now.
func (v *mover) declare() error {
	move, err := v.result()
	if err != nil {
		return err
	}
	// Only the compiler knows where a model is stored; its errors are met again later.
	after, _ := compileWith(v.project, move.Changes)
	for _, m := range v.models {
		moved := after.Find(v.renamedText(m.Name))
		if moved == nil {
			return diag.BadRename.Errorf("%s would not be named %s", v.paths[m], v.renamedText(m.Name)).
				WithHint("Choose a name that does not end in a version.")
		}
		if names := v.formerNames(m, moved.Relation); len(names) > 0 {
			v.setFormerNames(m, names)
		}
	}
	return nil
}

// formerNames lists where a model may be stored, newest first, as seen from its new place.
func (v *mover) formerNames(m *model.Model, place schema.Relation) (names []string) {
	naming, target := schema.Naming{Syntax: v.project.Syntax()}, v.project.Config.Target
	add := func(former schema.Relation, written string) {
		written = written[strings.LastIndexByte(written, '.')+1:]
		if naming.Key(former) == naming.Key(place) {
			return
		}
		if !naming.Same(former.Schema, place.Schema) {
			name := former.Schema
			if !naming.Same(name, target.Schema) {
				name = strings.TrimPrefix(name, target.SchemaPrefix)
			}
			written = storedName(name, naming.Syntax).scalar(unquoted) + "." + written
		}
		names = append(names, written)
	}
	add(m.Relation, m.Name)
	// a target that has not built the versions has it under the plain name
	if m.Version != nil && m.Version.Number == 1 {
		add(m.Relation.Sibling(m.Version.Alias.Name), m.Version.Family)
	}
	for i, former := range m.MigrateFrom {
		add(former, m.FormerNames[i])
	}
	return slices.Compact(names)
}

func (v *mover) setFormerNames(m *model.Model, names []string) {
	spelled := func(yaml bool) (items []string) {
		for _, name := range names {
			items = append(items, scalar(name, &header.Node{YAML: yaml}))
		}
		return items
	}
	keys := []header.Entry{{Node: (&header.Node{Items: native.OriginOf(m).Header.Entries()}).Get("migrate_from"),
		File: native.OriginOf(m).File}}
	if config := native.OriginOf(m).Entry.Get("config"); config != nil {
		keys = append(keys, native.OriginOf(m).Entry.With(config.Value.Get("migrate_from")))
	}
	keys = slices.DeleteFunc(keys, func(key header.Entry) bool { return key.Node == nil || key.Value == nil })
	for _, key := range keys {
		v.draft.add(key.File, replaceValue(key.Node, spelled(key.YAML)))
	}
	if len(keys) == 0 {
		v.draft.add(native.OriginOf(m).File, addKey(m, "migrate_from", list(spelled(false)))...)
	}
}
