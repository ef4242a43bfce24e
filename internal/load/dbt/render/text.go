package render

import (
	"context"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// Scope says what the Jinja in a YAML value can see.
type Scope struct {
	// Secrets lets env_var read DBT_ENV_SECRET_ variables, as in profiles.yml and packages.yml.
	Secrets bool
	// Root and Package are the project and the package of a properties file. Without them var sees only --vars.
	Root, Package *manifest.Package
	// Doc is set for a description, which is always text. It finds a docs block; pkg is "" unless the call names one.
	Doc func(pkg, name string) (string, bool)
	// Extra holds variables that hide all others.
	Extra jinja.Vars
}

// Text renders a string in YAML. The result is a string, unless the text is one expression that reads a value of
// another type or ends in as_bool, as_number or as_native. The error is a diag.Diagnostic at the given place.
func Text(inv *manifest.Invocation, scope Scope, text string, at diag.Pos) (jinja.Value, error) {
	s := &session{ctx: context.Background(), inv: inv, scope: scope, run: Run{Extra: scope.Extra}, trace: &tracer{}}
	v, err := s.yamlValue(text)
	if err != nil {
		return nil, Diagnose(err, nil, at)
	}
	return s.revealSecrets(v), nil
}

func (s *session) yamlValue(text string) (jinja.Value, error) {
	if s.scope.Doc != nil {
		return s.renderText(text)
	}
	v, err := s.renderNative(text)
	if isUndefined(v) {
		return jinja.Str{}, err
	}
	return v, err
}

// renderText renders text that is no file. Text without Jinja keeps its last newline.
func (s *session) renderText(text string) (jinja.Str, error) {
	if !hasJinja(text) {
		return plain(text), nil
	}
	t, err := s.r.template(text)
	if err != nil {
		return jinja.Str{}, err
	}
	return s.env().Render(s.ctx, t, s)
}

func (s *session) docFunction() jinja.Value {
	if s.scope.Doc == nil {
		return absent
	}
	return jinja.Func(func(c *jinja.Call) (jinja.Value, error) {
		pkg, name, err := packageAndName("doc", c.Args)
		if err != nil {
			return nil, err
		}
		if contents, ok := s.scope.Doc(pkg, name); ok {
			return contents, nil
		}
		return nil, failf("there is no docs block %s", qualified(pkg, name)).coded(diag.UnknownReference).
			hinting("Define it in a .md file, with {% docs " + name + " %} ... {% enddocs %}.")
	})
}
