package dbt

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/sql/secret"
)

// environment notes the variables that templates read.
type environment struct {
	read sync.Map
	// hideVars is done before any SQL is searched for secrets.
	hideVars sync.Once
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

// addCredentials keeps a salt or a key that a model takes from the environment out of errors and stored SQL. It goes
// by the variables' names, as a worker must know them before it has read any template.
func addCredentials(cfg *settings.Config) {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		addIfCredential(cfg, name, value)
	}
}

func addIfCredential(cfg *settings.Config, name, value string) {
	if secret.NamesKey(name) && secret.Is(value) {
		cfg.Secrets.Add(name, value)
		cfg.Secrets.AddLiteral(name, cfg.Syntax.QuoteString(value))
	}
}

// secrets gives the target's secrets, with the salts and keys in --vars. Loading any model calls it.
func (p *Project) secrets() *secret.Set {
	p.env.hideVars.Do(func() {
		for name, value := range p.Invocation.Vars.All() {
			if text, isText := value.(jinja.Str); isText {
				addIfCredential(p.Config, manifest.Text(name), text.String())
			}
		}
	})
	return p.Config.Secrets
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
