package parser

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
)

// testConfigKeys are the settings that may stand among a test's arguments.
var testConfigKeys = []string{
	"severity", "tags", "enabled", "where", "limit", "warn_if", "error_if", "fail_calc", "store_failures",
	"store_failures_as", "meta", "database", "schema", "alias",
}

// testDefinition is an item of data_tests, taken apart.
type testDefinition struct {
	test *manifest.GenericTest
	// keys holds all that the item says: arguments, settings, name and description.
	keys     *pyyaml.Node
	settings []setting
}

// readTest reads any of the forms of a test: a name, a name with a mapping, or a mapping with test_name.
func (p *parser) readTest(req testRequest) (testDefinition, bool) {
	item, target := req.yaml, req.target
	name, keys := "", &pyyaml.Node{Kind: pyyaml.Mapping, Pos: item.Pos}
	switch {
	case isText(item.Scalar):
		name = textOf(item.Scalar)
	case item.Get("test_name") != nil:
		name, keys = field(item, "test_name"), item
	case len(item.Keys) == 1 && item.Items[0].Kind == pyyaml.Mapping:
		name, keys = printed(item.Keys[0].Scalar), item.Items[0]
	default:
		p.report(diag.BadValue.Errorf("a test is a name, or one name with its arguments below it").At(item.Pos).
			WithHint("Indent the arguments further than the test's name, or leave out the colon if it has none."))
		return testDefinition{}, false
	}
	test := &manifest.GenericTest{
		Name: name, Kwargs: &jinja.Dict{}, FileKeyName: target.section + "." + target.entry.name,
	}
	if namespace, bare, qualified := strings.Cut(name, "."); qualified {
		test.Namespace, test.Name = namespace, bare
	}
	if req.column != nil {
		if test.ColumnName = field(req.column, "name"); quotesColumn(req) {
			test.ColumnName = p.adapter.Quote(test.ColumnName)
		}
		keys = overlaid(keys, nodeOf(newDict("column_name", test.ColumnName), req.column.Pos))
	}
	nested := p.flag("require_generic_test_arguments_property", true)
	if nested {
		keys = overlaid(keys, p.mapping(keys.Get("arguments"), "arguments"))
	}
	if model := keys.Get("model"); model != nil {
		p.report(diag.BadValue.Errorf("a test cannot have an argument named model").At(model.Pos).
			WithHint("Remove it: the test gets the model that it stands under."))
		return testDefinition{}, false
	}
	for key, value := range fields(keys) {
		switch {
		case slices.Contains(testConfigKeys, key), nested && key == "arguments":
		case key == "config", key == "name", key == "description", key == "test_name":
		default:
			test.Kwargs.Set(key, value.Value())
		}
	}
	test.Kwargs.Set("model", "{{ get_where_subquery("+target.call()+") }}")
	return testDefinition{test: test, keys: keys, settings: p.testSettings(keys, target.project)}, true
}

func quotesColumn(req testRequest) bool {
	return jinja.Truth(orElse(req.column.Get("quote").Value(), req.target.quoteColumns))
}

// testSettings gives the settings among a test's keys and under its config. Only text is rendered, and not the text
// inside lists and mappings.
func (p *parser) testSettings(keys *pyyaml.Node, proj *project) []setting {
	var settings []setting
	add := func(key string, value *pyyaml.Node) {
		if value != nil && value.Kind == pyyaml.Scalar {
			value = p.rendered(value, proj.scope, nil)
		}
		if !isNull(value) {
			settings = append(settings, newSetting(key, value, nil))
		}
	}
	config := p.mapping(keys.Get("config"), "config")
	for _, key := range testConfigKeys {
		beside, under := keys.Get(key), config.Get(key)
		if under != nil && jinja.Truth(beside.Value()) {
			p.report(diag.KeySetTwice.Errorf("%s is set both here and under the test's config", key).At(beside.Pos).
				WithHint("Keep the one under config."))
		}
		if under == nil {
			under = beside
		}
		add(key, under)
	}
	for key, value := range fields(config) {
		if !slices.Contains(testConfigKeys, key) {
			add(key, value)
		}
	}
	return settings
}

// testCode is the template that manifest.json shows for a generic test.
func testCode(test *manifest.GenericTest, settings []setting) string {
	macro := "test_" + test.Name
	if test.Namespace != "" {
		macro = test.Namespace + "." + macro
	}
	code := "{{ " + macro + "(**_dbt_generic_test_kwargs) }}"
	if len(settings) == 0 {
		return code
	}
	arguments := make([]string, len(settings))
	for i, s := range settings {
		value := printed(s.value)
		if isText(s.value) {
			value = `"` + strings.ReplaceAll(value, `"`, `\"`) + `"`
		}
		arguments[i] = s.key + "=" + value
	}
	return code + "{{ config(" + strings.Join(arguments, ",") + ") }}"
}
