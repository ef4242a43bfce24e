package settings

import (
	"cmp"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/model"
)

// addOtherTarget notes where a target that is not in use stores its models. One that
// needs a variable which is not set here is left out.
func (l *loader) addOtherTarget(name string, adapter adapters.Adapter) {
	var unreported header.Reader // a target's values are checked when it is in use
	read := func(key string) (string, error) {
		return l.get(&unreported, false, "targets", strings.ToLower(name), key).expanded()
	}
	other := OtherTarget{Target: model.Target{Name: name}, Adapter: adapter}
	for key, into := range map[string]*string{"database": &other.Database, "schema": &other.Schema,
		"schema_prefix": &other.SchemaPrefix} {
		text, err := read(key)
		if err != nil {
			return
		}
		id := header.Name(text)
		*into = adapter.Dialect.Syntax().Stored(id.Name, id.Quoted)
	}
	other.Schema = cmp.Or(other.Schema, adapter.DefaultSchema)
	if adapter.OwnDatabase != nil {
		values := map[string]string{}
		for _, key := range adapter.Keys {
			values[key], _ = read(key)
		}
		if adapter.Name == defaultAdapter {
			values["path"] = cmp.Or(values["path"], defaultPath)
		}
		other.OwnDatabase = adapter.OwnDatabase(values)
	}
	l.config.OtherTargets = append(l.config.OtherTargets, other)
}
