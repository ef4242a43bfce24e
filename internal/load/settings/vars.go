package settings

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/header"
)

// Number is a variable's number, digit for digit as it was written.
type Number string

// A number with a leading zero, such as a postcode, is text.
var numberText = regexp.MustCompile(`^[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?$`)

// ParseScalar types unquoted text: it gives a bool, a Number, a time.Time for a date, or else the string.
func ParseScalar(text string) any {
	if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
		return strings.EqualFold(text, "true")
	}
	if numberText.MatchString(text) {
		return Number(strings.TrimPrefix(text, "+"))
	}
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return date
	}
	return text
}

func (l *loader) addVars(key header.Entry) {
	for _, variable := range l.Items(key) {
		if variable.Value != nil && variable.Value.Kind == header.Group {
			l.Expected(variable, "a value or a list of values")
		} else if variable.Value != nil {
			l.List(variable, "a value or a list of values")
		}
		l.config.vars[variable.Key()] = variable
	}
}

// Var gives a variable's value: nil, what ParseScalar gives, or a []any of those.
// MOULT_VARS_<NAME> beats the target's vars, which beat the project's. The error
// is a diag.Diagnostic.
func (c *Config) Var(name string) (value any, found bool, err error) {
	variable, found := c.vars[strings.ToLower(name)]
	if text, set := os.LookupEnv(envName("vars_" + name)); set {
		value, err := override(variable, text)
		return value, true, err
	}
	if !found || variable.Value == nil {
		return nil, found, nil
	}
	var values []any
	for _, item := range variable.Value.Elements() {
		text, err := Expand(item.Text, variable)
		if err != nil {
			return nil, true, err
		}
		values = append(values, typedLike(item, text))
	}
	if variable.Value.IsScalar() {
		return values[0], true, nil
	}
	return values, true, nil
}

// typedLike keeps text a string if the scalar that it replaces is in quotes.
func typedLike(scalar *header.Node, text string) any {
	if scalar.Kind == header.String {
		return text
	}
	return ParseScalar(text)
}

// override reads the environment's text for a variable in the form that the file gives it.
func override(variable header.Entry, text string) (any, error) {
	if variable.Node == nil || variable.Value == nil {
		return ParseScalar(text), nil
	}
	if variable.Value.Kind != header.List || !strings.HasPrefix(strings.TrimSpace(text), "[") {
		return typedLike(variable.Value, text), nil
	}
	root, _ := header.ParseYAML(&textfile.File{Text: "list: " + text}) // nil if it is not YAML
	if root == nil || len(root.Items) != 1 ||
		slices.ContainsFunc(root.Items[0].Value.Items, func(n *header.Node) bool { return !n.IsScalar() }) {
		return nil, diag.BadValue.Errorf("%s must be a list of values, as %s is", envName("vars_"+variable.Text),
			variable.Text).
			At(variable.Pos()).WithHint("Write it as in YAML: [DE, FR].")
	}
	var values []any
	for _, item := range root.Items[0].Value.Items {
		values = append(values, typedLike(item, item.Text))
	}
	return values, nil
}

// VarNames lists the variables of the file, sorted.
func (c *Config) VarNames() []string {
	names := make([]string, 0, len(c.vars))
	for _, variable := range c.vars {
		names = append(names, variable.Text)
	}
	slices.Sort(names)
	return names
}
