package settings

import (
	"slices"
	"strconv"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/header"
	"github.com/moult/moult/internal/model"
)

var (
	dbtProjectKeys = []string{"dbt", "retention", "targets", "temporal"}
	// ownAdapterKeys are the adapters' keys that profiles.yml has no name for.
	ownAdapterKeys = []string{"memory_limit", "threads", "install_extensions", "extension_directory", "init_sql",
		"lock_timeout", "exempt_from", "view_grants", "endpoint"}
)

// DbtProfile is what dbt's own files say about a project and the target in use.
type DbtProfile struct {
	Root, Name string
	// File is dbt_project.yml.
	File    *textfile.File
	Adapter adapters.Adapter
	// Target has its Name, Schema, Concurrency and OwnDatabase, which is the database to connect to.
	Target model.Target
	// Values holds the adapter's keys.
	Values map[string]string
	// Downloads holds the statements that install DuckDB's extensions. They go before init_sql.
	Downloads []string
	// Refused holds the errors that only a command which connects reports.
	Refused diag.List
	// Credentials holds the secrets, each with the name to show in its place.
	Credentials map[string]string
	Seeds       model.SeedReader
}

// ForDbt gives the settings of a dbt project: those of its profile, and those that only the settings file or the
// MOULT_* variables can hold. If the list has errors, only the Config's Root may be used.
func ForDbt(profile DbtProfile) (*Config, diag.List) {
	config := &Config{File: profile.File, refused: profile.Refused, Settings: model.Settings{
		Root: profile.Root, Path: DbtProjectFile, Name: profile.Name, Named: true, Target: profile.Target,
		Seeds: profile.Seeds,
	}}
	layers, diags := readSettings(profile.Root)
	if diags.HasErrors() {
		return config, diags
	}
	l := loader{layers: layers, config: config}
	keys := l.knownInDbt(l.Items(l.top), dbtProjectKeys, projectKeys)
	l.retentionAndTemporal(keys)
	l.useAdapter(profile.Adapter)
	config.database = config.Target.OwnDatabase
	if profile.Adapter.OwnDatabase != nil {
		config.Target.Database = config.Target.DatabaseOf(config.Target.Schema)
	}
	l.dbtTargets(keys["targets"], profile)
	config.Secrets = config.findSecrets(profile.Credentials)
	return config, l.Diags
}

// knownInDbt is Known, with its own message for a key that only a native project has.
func (l *loader) knownInDbt(keys []header.Entry, known, native []string) map[string]header.Entry {
	keys = slices.DeleteFunc(keys, func(key header.Entry) bool {
		misplaced := slices.Contains(native, key.Key()) && !slices.Contains(known, key.Key())
		if misplaced {
			l.Diags.Add(diag.BadValue.Errorf("a dbt project does not take %s from this file", key.Text).At(key.Pos()).
				WithHint("Set it in %s or %s, under dbt's name for it.", DbtProjectFile, DbtProfilesFile))
		}
		return misplaced
	})
	return l.Known(keys, known...)
}

// dbtTargets does not check the targets' names: each machine has a profiles.yml of its own.
func (l *loader) dbtTargets(targets header.Entry, profile DbtProfile) {
	c := l.config
	own := slices.DeleteFunc(slices.Clone(ownAdapterKeys), func(key string) bool {
		return !slices.Contains(c.Adapter.Keys, key)
	})
	for _, target := range l.Items(targets) {
		known := ownAdapterKeys
		if strings.EqualFold(target.Text, c.Target.Name) {
			known = own
		}
		l.knownInDbt(l.withoutSplitValues(l.Items(target)), append([]string{"missing_migration_origin"}, known...),
			slices.Concat(targetKeys, c.Adapter.Keys))
	}
	raw := func(key string) setting {
		return l.get(&l.Reader, true, "targets", strings.ToLower(c.Target.Name), key)
	}
	c.Target.MissingMigrationOrigin = l.missingOrigin(l.expandNow(raw("missing_migration_origin")))
	c.connection = map[string]setting{}
	for key, value := range profile.Values {
		c.connection[key] = setting{text: value}
	}
	for _, key := range own {
		if s := raw(key); s.text != "" {
			c.connection[key] = s
		} else if key == "init_sql" {
			delete(c.connection, key)
		}
	}
	install, _ := c.connection["install_extensions"].expanded() // Connection reports what is not set
	if wanted, err := strconv.ParseBool(install); wanted || err != nil {
		c.profileSQL = slices.Clone(profile.Downloads)
	}
	if script := profile.Values["init_sql"]; script != "" {
		c.profileSQL = append(c.profileSQL, script)
	}
}
