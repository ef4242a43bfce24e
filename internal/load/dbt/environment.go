package dbt

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/sql/secret"
)

// environment notes the variables that templates read.
type environment struct {
	read sync.Map
}

func (e *environment) lookup(name string) (string, bool) {
	value, set := os.LookupEnv(name)
	if set {
		e.read.Store(name, value)
	}
	return value, set
}

// values gives what has been read so far, in the order of the variables' names.
func (e *environment) values() (values []string) {
	all := map[string]string{}
	for name, value := range e.read.Range {
		all[name.(string)] = value.(string)
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		values = append(values, all[name])
	}
	return values
}

// addCredentials keeps a salt or a key that a model takes from the environment or --vars out of errors and stored
// SQL. It goes by the variables' names, as a worker must know them before it has read any template.
func addCredentials(cfg *settings.Config, vars *jinja.Dict) {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		addIfCredential(cfg, name, value)
	}
	for name, value := range vars.All() {
		if text, isText := value.(jinja.Str); isText {
			addIfCredential(cfg, manifest.Text(name), text.String())
		}
	}
}

func isCredential(name, value string) bool { return secret.NamesKey(name) && secret.Is(value) }

func addIfCredential(cfg *settings.Config, name, value string) {
	if isCredential(name, value) {
		cfg.Secrets.Add(name, value)
		cfg.Secrets.AddLiteral(name, cfg.Syntax.QuoteString(value))
	}
}

// CheckVarsMayTravel refuses to send a credential in --vars to workers, as it would stay in the build's history.
func (p *Project) CheckVarsMayTravel() error {
	for name, value := range p.Invocation.Vars.All() {
		if text, isText := value.(jinja.Str); isText && isCredential(manifest.Text(name), text.String()) {
			return diag.BadValue.Errorf("%s in --vars looks like a secret, and would stay in Temporal's history",
				manifest.Text(name)).
				WithHint("Set it in the workers' environment and read it with env_var(), or put it under vars in " +
					"dbt_project.yml.")
		}
	}
	return nil
}

// datedName matches a name with a date or a run's number in it.
var datedName = regexp.MustCompile(`\d{6}|\d{4}_\d\d`)

// namedByInvocation reports whether a node's relation seems to be named by --vars, the environment or the clock.
// Its table under another name then belongs to another run, and is not this one's to take.
func (p *Project) namedByInvocation(n *manifest.Node) bool {
	target := p.Invocation.Target
	name := strings.ToLower(strings.Join([]string{
		strings.TrimPrefix(n.Database, textAt(target, "database")), strings.TrimPrefix(n.Schema, textAt(target, "schema")),
		strings.TrimPrefix(n.Alias, n.Name),
	}, "."))
	if name == ".." {
		return false
	}
	values := p.env.values()
	for _, value := range p.Invocation.Vars.All() {
		values = append(values, manifest.Text(value))
	}
	return datedName.MatchString(name) || slices.ContainsFunc(values, func(value string) bool {
		return value != "" && strings.Contains(name, strings.ToLower(value))
	})
}
