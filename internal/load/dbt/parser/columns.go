package parser

import (
	"slices"
	"strings"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pylib"
	"github.com/moult/moult/internal/load/pyyaml"
)

var (
	columnKeys = []string{
		"name", "description", "data_type", "quote", "tags", "meta", "config", "constraints", "tests", "data_tests",
	}
	constraintTypes = []string{"check", "not_null", "unique", "primary_key", "foreign_key", "custom"}
)

// readColumns reads columns' entries. A later one replaces an earlier of the same name. Descriptions are rendered
// for the package given, and stay as written if that is nil.
func (p *parser) readColumns(entries []*pyyaml.Node, proj *project) []*manifest.Column {
	var columns []*manifest.Column
	places := map[string]int{}
	for _, yaml := range entries {
		c := &manifest.Column{
			Name: field(yaml, "name"), Description: field(yaml, "description"), DataType: field(yaml, "data_type"),
			Tags: columnTags(yaml), Meta: updated(yaml.Get("meta").Value(), yaml.Get("config").Get("meta").Value()),
			Constraints: p.readConstraints(yaml), Extra: &jinja.Dict{}, Pos: yaml.Get("name").Pos,
		}
		if quote, ok := yaml.Get("quote").Value().(bool); ok {
			c.Quote = &quote
		}
		if proj != nil {
			c.Description = p.description(yaml, proj, c.Extra)
		}
		for key, value := range fields(yaml) {
			if !slices.Contains(columnKeys, key) {
				c.Extra.Set(key, value.Value())
			}
		}
		if i, repeated := places[c.Name]; repeated {
			columns[i] = c
			continue
		}
		places[c.Name] = len(columns)
		columns = append(columns, c)
	}
	return columns
}

func columnTags(column *pyyaml.Node) []string {
	return appendNew(textsOf(column.Get("tags").Value()), textsOf(column.Get("config").Get("tags").Value())...)
}

// readConstraints reads the constraints of a model or a column.
func (p *parser) readConstraints(owner *pyyaml.Node) []*jinja.Dict {
	var constraints []*jinja.Dict
	for _, yaml := range p.list(owner, "constraints") {
		if kind := field(yaml, "type"); !slices.Contains(constraintTypes, kind) {
			hint := suggest.Hint(kind, constraintTypes, "Set type to "+suggest.Choices(constraintTypes)+".")
			p.report(diag.BadValue.Errorf("%q is no type of constraint", kind).At(yaml.Pos).WithHint("%s", hint))
			continue
		}
		constraints = append(constraints, updated(newDict("type", nil, "name", nil, "expression", nil,
			"warn_unenforced", true, "warn_unsupported", true, "to", nil, "to_columns", emptyList), yaml.Value()))
	}
	return constraints
}

// applyModelPatch copies the properties that only models have.
func (p *parser) applyModelPatch(d *draft, yaml *pyyaml.Node) {
	d.Constraints = p.readConstraints(yaml)
	for _, constraint := range d.Constraints {
		constraint.Set("columns", orElse(lookup(constraint, "columns"), emptyList))
	}
	for _, owner := range append([]*pyyaml.Node{yaml}, d.patch.columns...) {
		for _, constraint := range p.list(owner, "constraints") {
			if to := constraint.Get("to"); !isNull(to) && field(constraint, "type") == "foreign_key" {
				p.addReference(d, to)
			}
		}
	}
	if spine := yaml.Get("time_spine"); !isNull(spine) {
		d.Extra.Set("time_spine", updated(newDict("custom_granularities", emptyList), spine.Value()))
	}
	if date := yaml.Get("deprecation_date"); !isNull(date) {
		if at, ok := timeOf(date.Value()); ok {
			d.Extra.Set("deprecation_date", strings.Replace(textOf(pylib.DateTime(at, true)), " ", "T", 1))
		} else {
			p.report(diag.BadValue.Errorf("deprecation_date must be a date").At(date.Pos).
				WithHint("Write it as 2030-01-31, or as 2030-01-31 12:00:00+00:00."))
		}
	}
}

// timeOf reads a date or a time, which may be in quotes.
func timeOf(v jinja.Value) (time.Time, bool) {
	if isText(v) {
		v, _ = pyyaml.Load(textOf(v)) // text that is no YAML is no time either
	}
	return pylib.TimeOf(v)
}
