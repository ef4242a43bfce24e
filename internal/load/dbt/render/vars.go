package render

import (
	"fmt"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// varFunction is `var`.
type varFunction struct{ s *session }

// Attr implements jinja.Object.
func (f varFunction) Attr(name string) (jinja.Value, bool) {
	if name != "has_var" {
		return nil, false
	}
	return jinja.Func(func(c *jinja.Call) (jinja.Value, error) {
		var name string
		err := c.Bind("var_name", &name)
		_, found := f.s.findVar(name)
		return found, err
	}), true
}

// Call implements jinja.Callable.
func (f varFunction) Call(c *jinja.Call) (jinja.Value, error) {
	var key jinja.Value
	var fallback jinja.Value = absent
	if err := c.Bind("var_name", &key, "default?", &fallback); err != nil {
		return nil, err
	}
	s, name := f.s, printed(key)
	v, found := s.findVar(name)
	switch text, isText := v.(jinja.Str); {
	case !found && fallback != absent:
		v = fallback
	case !found && s.node != nil && !s.execute:
		return nil, nil // A node that needs it may be disabled, or not selected.
	case !found:
		return nil, s.unknownVar(name)
	case isText && s.scope.Root == nil: // A properties file gets a var as it is written.
		var err error
		if v, err = s.renderWithin(c, text); err != nil {
			return nil, err
		}
	}
	if s.execute {
		s.trace.readVar(name, v)
	}
	return v, nil
}

func (s *session) unknownVar(name string) error {
	hint := fmt.Sprintf("Set it under vars in dbt_project.yml, pass --vars '{%s: ...}', or give var a default.", name)
	if s.r == nil && s.scope.Root == nil {
		hint = fmt.Sprintf("This file sees only --vars. Pass --vars '{%s: ...}', or give var a default.", name)
	}
	return failf("the var %q is not set", name).coded(diag.UnknownVar).hinting(hint)
}

// findVar gives this render's own copy of a var.
func (s *session) findVar(name string) (jinja.Value, bool) {
	if v, ok := s.vars[name]; ok {
		return v, true
	}
	for _, vars := range s.varScopes() {
		if v, ok := lookUp(vars, name); ok {
			if s.vars == nil {
				s.vars = map[string]jinja.Value{}
			}
			s.vars[name] = copyOf(v)
			return s.vars[name], true
		}
	}
	return nil, false
}

// varScopes gives the places of vars, from the strongest. Any of them may be nil.
func (s *session) varScopes() []*jinja.Dict {
	root, pkg := s.scope.Root, s.scope.Package
	if s.r != nil {
		root, pkg = s.r.manifest.Root(), s.r.manifest.Package(s.pkg)
	}
	scopes := append(make([]*jinja.Dict, 0, 6), s.run.Overrides.Vars, s.inv.Vars)
	if root == nil {
		return scopes
	}
	if pkg == nil {
		pkg = root
	}
	for _, project := range []*manifest.Package{root, pkg} {
		scopes = append(scopes, dictAt(project.Vars, pkg.Name), project.Vars)
	}
	return scopes
}

// renderWithin renders text as a part of the render that c belongs to.
func (s *session) renderWithin(c *jinja.Call, text jinja.Str) (jinja.Str, error) {
	if !hasJinja(text.String()) {
		return text, nil
	}
	t, err := s.r.template(text.String())
	if err != nil {
		// The wrapping gives the error the place of the call.
		return jinja.Str{}, fmt.Errorf("cannot render %q: %w", text, err)
	}
	return c.Render(t)
}

// renderFunction is `render`.
func (s *session) renderFunction(c *jinja.Call) (jinja.Value, error) {
	var v jinja.Value
	if err := c.Bind("string", &v); err != nil {
		return nil, err
	}
	text, err := jinja.ToStr(v)
	if err != nil {
		return nil, err
	}
	return s.renderWithin(c, text)
}

const secretPrefix = "DBT_ENV_SECRET"

func (s *session) lookupEnv(name string) (string, bool) {
	if s.inv.LookupEnv == nil {
		return "", false
	}
	return s.inv.LookupEnv(name)
}

func (s *session) envVar(c *jinja.Call) (jinja.Value, error) {
	var name string
	var fallback jinja.Value
	if err := c.Bind("var", &name, "default?", &fallback); err != nil {
		return nil, err
	}
	if v, ok := lookUp(s.run.Overrides.EnvVars, name); ok {
		return copyOf(v), nil
	}
	secret := strings.HasPrefix(name, secretPrefix)
	if secret && !s.scope.Secrets {
		return nil, failf("the secret %s can be read only in profiles.yml and packages.yml", name).
			hinting("If the value may appear in SQL and logs, give it a name without " + secretPrefix + ".")
	}
	value, set := s.lookupEnv(name)
	switch {
	case set && secret:
		return s.hideSecret(name, value), nil
	case set:
		return value, nil
	case fallback != nil:
		return fallback, nil
	}
	return nil, failf("the environment variable %s is not set", name).coded(diag.UnsetVariable).
		hinting("Set it, or give env_var a default.")
}

// hideSecret gives a placeholder, so that no filter, message or error sees the secret.
func (s *session) hideSecret(name, value string) string {
	placeholder := "<<" + name + ">>"
	if s.secrets == nil {
		s.secrets = map[string]string{}
	}
	s.secrets[placeholder] = value
	return placeholder
}

func (s *session) revealSecrets(v jinja.Value) jinja.Value {
	text, ok := v.(jinja.Str)
	if !ok || s.secrets == nil {
		return v
	}
	var pairs []string
	for placeholder, value := range s.secrets {
		pairs = append(pairs, placeholder, value)
	}
	return jinja.ValueOf(strings.NewReplacer(pairs...).Replace(text.String()))
}
