// Package profile turns one target of dbt's profiles.yml into moult's settings and the `target` of templates.
package profile

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/load/dbt/csvseed"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/secret"
)

// Request is what the command line says. A zero field leaves the choice to the environment and the files.
type Request struct {
	Root, ProfilesDir, Profile, Target string
	Concurrency                        int
	// Project may be nil, as rendering the whole of dbt_project.yml takes the target.
	Project    *manifest.Package
	Invocation *manifest.Invocation
	Adapters   []adapters.Adapter
}

// warehouse says how to read the targets of one of dbt's adapters.
type warehouse struct {
	// aliases maps the other names of a key to the one that is used here.
	aliases map[string]string
	// harmless holds the keys that do not change what is built, or as whom, and unsupported those that do.
	harmless, unsupported []string
	read                  func(*output)
}

var warehouses = map[string]warehouse{
	"duckdb": duckDB, "postgres": postgres, "snowflake": snowflake, "bigquery": bigQuery, "databricks": databricks,
	"sqlserver": sqlServer,
}

// Load gives the settings of a dbt project, and the value of `target`. If the list has errors, only the Config's
// Root may be used. What only matters to a connection is reported by Config.Connection.
func Load(request Request) (*settings.Config, *jinja.Dict, diag.List) {
	config, target, diags := load(request)
	if config == nil {
		config = &settings.Config{Settings: model.Settings{Root: request.Root}}
	}
	hidden := secret.NewSet(parse.DuckDB)
	for value, name := range secretVariables() {
		hidden.Add(name, value)
	}
	return config, target, hidden.RedactAll(diags)
}

func load(request Request) (*settings.Config, *jinja.Dict, diag.List) {
	if request.Invocation == nil {
		request.Invocation = &manifest.Invocation{Vars: &jinja.Dict{}, Flags: &jinja.Dict{}, LookupEnv: os.LookupEnv}
	}
	project, err := readProject(request)
	if err != nil {
		return nil, nil, diag.From(err, diag.BadValue)
	}
	o, err := findOutput(request, project)
	if err != nil {
		return nil, nil, diag.From(err, diag.BadValue)
	}
	kind := o.required("type")
	w, known := warehouses[kind]
	if !known && kind != "" {
		o.diags.Add(diag.Unsupported.Errorf("moult has no adapter for the type %s", kind).At(o.pos("type")).
			WithHint("%s", suggest.Hint(kind, sortedKeys(warehouses),
				"The type can be "+suggest.Choices(sortedKeys(warehouses))+".")))
	}
	if !known {
		return nil, nil, o.diags
	}
	o.adapter = kind
	o.resolveAliases(w.aliases)
	w.read(o)
	threads := o.threads(request.Concurrency)
	o.checkRest(w)
	for _, pair := range []jinja.Kwarg{{Name: "type", Value: kind}, {Name: "threads", Value: threads},
		{Name: "name", Value: o.name}, {Name: "target_name", Value: o.name}, {Name: "profile_name", Value: o.profile}} {
		o.target.Set(pair.Name, pair.Value)
	}
	index := slices.IndexFunc(request.Adapters, func(a adapters.Adapter) bool { return a.Name == o.adapter })
	if index < 0 {
		o.diags.Add(diag.Unsupported.Errorf("this build of moult has no adapter for %s", o.adapter).At(o.pos("type")).
			WithHint("Use a moult that was built with all of its adapters."))
	}
	if o.diags.HasErrors() {
		return nil, nil, o.diags
	}
	adapter := request.Adapters[index]
	stored := func(part, name string) string {
		return adapter.Dialect.Syntax().Stored(name, project.quotes(part, kind != "snowflake"))
	}
	config, diags := settings.ForDbt(settings.DbtProfile{
		Root: request.Root, Name: project.name, File: project.file, Adapter: adapter, Seeds: csvseed.Reader{},
		Target: model.Target{
			Name: o.name, Schema: stored("schema", o.schema), OwnDatabase: stored("database", o.database),
			Concurrency: min(threads, settings.MaxConcurrency),
		},
		Values: o.values, Downloads: o.downloads, Refused: o.refused, Credentials: o.credentials,
	})
	config.Temporary = o.temporary
	return config, o.target, append(o.diags, diags...)
}

func (o *output) threads(asked int) int {
	threads := o.number("threads", 1)
	if threads = cmp.Or(asked, threads); threads < 1 {
		o.wrong("threads", "a whole number from 1")
	}
	return threads
}

// secretVariables gives the values of the variables that dbt keeps out of its logs, each with its name.
func secretVariables() map[string]string {
	found := map[string]string{}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "DBT_ENV_SECRET") && value != "" {
			found[value] = name
		}
	}
	return found
}
