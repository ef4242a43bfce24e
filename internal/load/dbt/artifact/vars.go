package artifact

import (
	"regexp"
	"slices"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
)

// varsKey in a manifest's metadata.env holds the variables in YAML: each package's under `packages`, and those of
// --vars under `given`. `withheld` names the given ones that may be credentials, since a manifest is often published.
const varsKey = "MOULT_VARS"

var credentialName = regexp.MustCompile(`(?i)pass(word|wd|phrase)|secret|token|salt|pepper|credential|(^|_)key$`)

func (w manifestWriter) vars() string {
	packages, given, withheld, masker := &jinja.Dict{}, &jinja.Dict{}, jinja.NewList(), w.info.masker()
	for _, pkg := range w.m.Packages {
		if pkg.Vars != nil {
			packages.Set(pkg.Name, pkg.Vars)
		}
	}
	if w.inv.Vars != nil {
		for key, value := range w.inv.Vars.All() {
			if text := manifest.Text(value); credentialName.MatchString(manifest.Text(key)) ||
				masker.Replace(text) != text {
				withheld.Append(key)
			} else {
				given.Set(manifest.Text(key), value)
			}
		}
	}
	// What was read from YAML can be written as YAML.
	text, _ := pyyaml.Dump(manifest.NewDict("packages", packages, "given", given, "withheld", withheld), false)
	return text
}

func (m fileMetadata) vars() *jinja.Dict {
	text, _ := m.Env[varsKey].(string)
	value, _ := pyyaml.Load(text) // a record that cannot be read is as good as none
	vars, _ := value.(*jinja.Dict)
	return vars
}

// WithVars gives copies of a manifest and an invocation that have a State's Vars. One that was withheld keeps its
// value.
func WithVars(
	m *manifest.Manifest, inv *manifest.Invocation, vars *jinja.Dict,
) (*manifest.Manifest, *manifest.Invocation) {
	dict := func(keys ...string) *jinja.Dict {
		copied := &jinja.Dict{}
		if d, ok := manifest.Lookup(vars, keys...).(*jinja.Dict); ok {
			for key, value := range d.All() {
				copied.Set(manifest.Text(key), value)
			}
		}
		return copied
	}
	m, inv, present := new(*m), new(*inv), inv.Vars
	m.Packages, inv.Vars = slices.Clone(m.Packages), dict("given")
	for i, pkg := range m.Packages {
		m.Packages[i] = new(*pkg)
		m.Packages[i].Vars = dict("packages", pkg.Name)
	}
	for _, name := range manifest.Elements(manifest.Lookup(vars, "withheld")) {
		if value := manifest.Lookup(present, manifest.Text(name)); value != nil {
			inv.Vars.Set(manifest.Text(name), value)
		}
	}
	return m, inv
}
