package settings

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/internal/sql/secret"
)

// reference matches what Expand replaces, and the $${ that it does not.
var reference = regexp.MustCompile(`\$\$\{|\$\{([^}]*?)(?::-[^}]*)?\}`)

// referenced lists the environment variables that a key's text reads.
func referenced(text string) (names []string) {
	for _, match := range reference.FindAllStringSubmatch(text, -1) {
		if match[1] != "" {
			names = append(names, match[1])
		}
	}
	return names
}

// secretFinder collects what the environment gives to a target's connection and variables.
type secretFinder struct {
	*Config
	set *secret.Set
	// credentials holds the connection's secrets, which a variable may repeat.
	credentials []string
}

// findSecrets also takes the credentials of a dbt profile, each with its name.
func (c *Config) findSecrets(credentials map[string]string) *secret.Set {
	f := secretFinder{Config: c, set: secret.NewSet(c.Adapter.Dialect.Syntax())}
	for value, name := range credentials {
		f.credentials = append(f.credentials, value)
		f.add(name, name, value)
	}
	for key, s := range c.connection {
		f.addConnection(key, s)
	}
	for name := range c.vars {
		f.addDeclared(name)
	}
	for _, entry := range os.Environ() {
		variable, text, _ := strings.Cut(entry, "=")
		if name, isOverride := strings.CutPrefix(variable, envName("vars_")); isOverride && c.Path != DbtProjectFile {
			f.addOverride(variable, name, text)
		}
	}
	return f.set
}

// add reports whether a value is a secret. Errors go on showing one that is also a name.
func (f *secretFinder) add(variable, key, value string) bool {
	if !secret.Is(value, variable, key) && !slices.Contains(f.credentials, value) {
		return false
	}
	t := f.Target
	names := append([]string{f.Name, t.Name, f.Adapter.Name, t.Database, t.OwnDatabase, t.Schema}, f.Adapter.Keys...)
	if !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, value) }) {
		f.set.Add(variable, value)
	}
	return true
}

func (f *secretFinder) addConnection(key string, s setting) {
	if key == "path" || key == "project" {
		return // these name a database
	}
	variables := []string{s.name}
	if s.entry.Node != nil {
		variables = referenced(s.text)
	}
	for _, variable := range variables {
		if value := os.Getenv(variable); f.add(variable, key, value) {
			f.credentials = append(f.credentials, value)
		}
	}
}

func (f *secretFinder) addDeclared(name string) {
	declared := f.vars[name]
	if declared.Value == nil {
		return
	}
	for _, item := range declared.Value.Elements() {
		for _, variable := range referenced(item.Text) {
			f.set.InQueries = true
			if text, err := Expand(item.Text, declared); f.add(variable, name, os.Getenv(variable)) && err == nil {
				f.addLiteral(variable, typedLike(item, text))
			}
		}
	}
}

func (f *secretFinder) addOverride(variable, name, text string) {
	f.set.InQueries = true
	if !f.add(variable, name, text) {
		return
	}
	for declared := range f.vars {
		if envName("vars_"+declared) == variable {
			name = declared
		}
	}
	value, _, _ := f.Var(name) // a query that reads it reports what is wrong
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		if text, isText := item.(string); isText {
			f.add(variable, name, text)
		}
		f.addLiteral(variable, item)
	}
}

// addLiteral takes what ParseScalar gives.
func (f *secretFinder) addLiteral(variable string, value any) {
	syntax := f.Adapter.Dialect.Syntax()
	switch value := value.(type) {
	case string:
		f.set.AddLiteral(variable, syntax.QuoteString(value))
	case time.Time:
		f.set.AddLiteral(variable, syntax.QuoteString(value.Format(time.DateOnly)))
	case Number:
		f.set.AddLiteral(variable, string(value))
	}
}
