package settings

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/model"
)

// What an empty settings file means.
const (
	defaultTarget      = "dev"
	defaultAdapter     = "duckdb"
	defaultPath        = "warehouse.duckdb"
	defaultConcurrency = 4
)

// MaxConcurrency is the most models that a target builds at a time.
const MaxConcurrency = 1024

var targetKeys = []string{"adapter", "database", "schema", "schema_prefix", "concurrency", "missing_migration_origin",
	"vars"}

// targets checks the keys of every target, and reads the one in use.
func (l *loader) targets(key header.Entry) {
	targets := l.Items(key)
	names := make([]string, len(targets))
	for i, target := range targets {
		names[i] = target.Text
	}
	if len(targets) == 0 {
		names = []string{defaultTarget}
	}
	if l.request.Target != "" {
		l.viper.Set("target", l.request.Target)
	}
	wanted := l.setting("target")
	if wanted.text == "" {
		wanted = l.setting("default_target")
	}
	name := cmp.Or(wanted.text, defaultTarget)
	chosen := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
	if chosen < 0 {
		d := diag.UnknownTarget.Errorf("there is no target %s", name).
			WithHint("%s",
				suggest.Hint(name, names, "Choose "+suggest.Choices(names)+" with --target or default_target."))
		l.Diags.Add(wanted.place(d))
	} else {
		l.target(names[chosen])
	}
	for i, target := range targets {
		adapter, known := l.config.Adapter, l.config.Adapter.Name != ""
		if i != chosen {
			// The variables that another target needs may not be set here.
			written := l.get(&l.Reader, false, "targets", target.Key(), "adapter")
			if known = !strings.Contains(written.text, "${"); known {
				adapter, known = l.adapter(written)
			}
		}
		if items := l.withoutSplitValues(l.Items(target)); known {
			if keys := l.Known(items, slices.Concat(targetKeys, adapter.Keys)...); i == chosen {
				l.addVars(keys["vars"])
			} else {
				l.addOtherTarget(target.Text, adapter)
			}
		}
	}
}

// withoutSplitValues refuses the b of {password: a,b} without showing it.
func (l *loader) withoutSplitValues(keys []header.Entry) []header.Entry {
	return slices.DeleteFunc(keys, func(key header.Entry) bool {
		split := key.Value == nil && !strings.HasPrefix(strings.TrimLeft(key.File.Text[key.End:], " "), ":")
		if pos := key.Pos(); split {
			pos.Width = 0
			l.Diags.Add(diag.BadValue.Errorf("expected a key and its value here").At(pos).
				WithHint("Inside {...}, put quotes around a value that holds a comma."))
		}
		return split
	})
}

func (l *loader) adapter(s setting) (adapters.Adapter, bool) {
	names := make([]string, len(l.request.Adapters))
	for i, adapter := range l.request.Adapters {
		names[i] = adapter.Name
	}
	s.text = cmp.Or(s.text, defaultAdapter)
	if i := slices.Index(names, l.choice(s, names...)); i >= 0 {
		return l.request.Adapters[i], true
	}
	return adapters.Adapter{}, false
}

func (l *loader) target(name string) {
	raw := func(key string) setting { return l.get(&l.Reader, true, "targets", strings.ToLower(name), key) }
	read := func(key string) setting { return l.expandNow(raw(key)) }
	adapter, ok := l.adapter(read("adapter"))
	if !ok {
		return
	}
	stored := func(name string) string {
		id := header.Name(name)
		return adapter.Dialect.Syntax().Stored(id.Name, id.Quoted)
	}
	origin := l.missingOrigin(read("missing_migration_origin"))
	if l.request.Concurrency != 0 {
		l.viper.Set(strings.Join([]string{"targets", name, "concurrency"}, keySeparator),
			strconv.Itoa(l.request.Concurrency))
	}
	l.useAdapter(adapter)
	l.config.Target = model.Target{
		Name:                   name,
		Database:               stored(read("database").text),
		Schema:                 cmp.Or(stored(read("schema").text), adapter.DefaultSchema),
		SchemaPrefix:           stored(read("schema_prefix").text),
		Concurrency:            l.concurrency(read("concurrency")),
		MissingMigrationOrigin: origin,
	}
	if l.config.Target.Schema == "" {
		l.Diags.Add(diag.BadValue.Errorf("target %s needs a schema, as %s has no default one", name, adapter.Name).
			At(l.targetPos(name)).WithHint("Add `schema: analytics` to the target."))
	}
	l.config.connection = map[string]setting{}
	for _, key := range adapter.Keys {
		if s := raw(key); s.text != "" {
			l.config.connection[key] = s
		} else if adapter.Name == defaultAdapter && key == "path" {
			l.config.connection[key] = setting{text: defaultPath}
		}
	}
	target := &l.config.Target
	if l.config.database = target.Database; adapter.OwnDatabase != nil {
		settings, _ := l.config.Connection() // a command that connects reports what is not set
		target.OwnDatabase = adapter.OwnDatabase(settings.Values)
		target.Database = target.DatabaseOf(target.Schema)
	}
}

func (l *loader) missingOrigin(s setting) model.MissingOrigin {
	return model.MissingOrigin(
		l.choice(s, string(model.OriginAllow), string(model.OriginConfirm), string(model.OriginDeny)))
}

func (l *loader) useAdapter(adapter adapters.Adapter) {
	l.config.Adapter, l.config.Syntax = adapter, adapter.Dialect.Syntax()
	can := adapter.Dialect.Capabilities()
	l.config.Warehouse = model.Warehouse{
		Name: adapter.Name, MaxNameBytes: can.MaxNameBytes,
		Transactions: can.Transactions, TransactionalDDL: can.TransactionalDDL,
	}
}

func (l *loader) targetPos(name string) diag.Pos {
	if targets := l.top.Value.Get("targets"); targets != nil && targets.Value.Get(name) != nil {
		return l.top.With(targets.Value.Get(name)).Pos()
	}
	return diag.Pos{Path: l.config.File.Path}
}

func (l *loader) concurrency(s setting) int {
	if s.text == "" {
		return defaultConcurrency
	}
	count, err := strconv.Atoi(s.text)
	if err != nil || count < 1 || count > MaxConcurrency {
		l.wrong(s, "a whole number from 1 to "+strconv.Itoa(MaxConcurrency))
	}
	return count
}

// Connection gives what the adapter needs to connect. Only this expands the
// variables in connection values, so that other commands need no credentials.
// Its error is a diag.List.
func (c *Config) Connection() (adapters.Settings, error) {
	settings := adapters.Settings{Root: c.Root, Values: map[string]string{}, Database: c.database,
		Schema: c.Target.Schema}
	diags := slices.Clone(c.refused)
	for _, key := range slices.Sorted(maps.Keys(c.connection)) {
		value, err := c.connection[key].expanded()
		diags.Add(diag.From(err, diag.UnsetVariable)...)
		settings.Values[key] = value
	}
	if len(c.profileSQL) > 0 {
		settings.Values["init_sql"] = strings.Join(c.profileSQL, ";\n") + ";\n" + settings.Values["init_sql"]
	}
	return settings, diags.Err()
}
