package render

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/adapter"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// sourceRelation gives a source table's relation, which the project's quoting does not reach.
// On DuckDB it may be an external location. With an error it gives the relation as if there were none.
func (r *Renderer) sourceRelation(n *manifest.Node) (*adapter.Relation, error) {
	quoting := withQuoting(r.adapter.DefaultQuoting(), dictAt(n.Extra, "quoting"))
	relation := r.adapter.Relation(n.Database, n.Schema, n.Alias, quoting)
	if r.adapter.Type() != "duckdb" {
		return relation, nil
	}
	name, settings := n.SourceName+"."+n.Name, sourceSettings(n)
	if plugin := textAt(settings, "plugin"); plugin != "" {
		return relation, failf("the source %s is read by the plugin %s, which needs Python", name, plugin).
			coded(diag.Unsupported).hinting("Give it an external_location instead, or load it into a table.")
	}
	pattern, ok := valueAt(settings, "external_location").(jinja.Str)
	if !ok {
		return relation, nil
	}
	location, err := formatLocation(pattern.String(), settings)
	if err != nil {
		return relation, failf("the external_location of the source %s cannot be filled in: %v", name, err).
			hinting("It may name name, identifier, schema, database and the keys of meta. " +
				"If its braces are SQL's, double them or set formatter: oldstyle.")
	}
	if !strings.Contains(location, "(") && !strings.HasPrefix(location, "'") {
		location = "'" + strings.ReplaceAll(location, "'", "''") + "'"
	}
	return any(relation).(interface {
		External(string) *adapter.Relation
	}).External(location), nil
}

// sourceSettings merges what dbt-duckdb reads of a source table. Its config is the strongest.
func sourceSettings(n *manifest.Node) *jinja.Dict {
	settings := &jinja.Dict{}
	settings.Set("name", n.Name)
	settings.Set("identifier", n.Alias)
	settings.Set("schema", n.Schema)
	settings.Set("database", n.Database)
	settings.Set("tags", n.Tags)
	for _, layer := range []*jinja.Dict{dictAt(n.Extra, "source_meta"), n.Meta, dictAt(n.Config, "meta"), n.Config} {
		for _, setting := range kwargsOf(layer) {
			settings.Set(setting.Name, setting.Value)
		}
	}
	return settings
}

// formatLocation fills in a pattern as Python's str.format, % or string.Template does.
func formatLocation(pattern string, settings *jinja.Dict) (string, error) {
	var expression string
	switch formatter := textAt(settings, "formatter"); formatter {
	case "", "newstyle":
		expression = "{{ pattern.format(**settings) }}"
	case "oldstyle":
		expression = "{{ pattern % settings }}"
	case "template":
		var err error
		location := os.Expand(pattern, func(name string) string {
			if name == "$" {
				return name
			}
			v, ok := settings.Get(name)
			if !ok {
				err = fmt.Errorf("there is no value for $%s", name)
			}
			return printed(v)
		})
		return location, err
	default:
		return "", fmt.Errorf("the formatter %q is not newstyle, oldstyle or template", formatter)
	}
	t, err := jinja.Parse("", expression)
	if err != nil {
		return "", err
	}
	vars := jinja.Vars{"pattern": pattern, "settings": settings}
	location, err := new(jinja.Env).Render(context.Background(), t, vars)
	if err != nil {
		return "", errors.New(Diagnose(err, nil, diag.Pos{}).Message)
	}
	return location.String(), nil
}
