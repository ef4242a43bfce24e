package parser

import (
	"cmp"
	"encoding/csv"
	"path"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
)

func (p *parser) collectFixtures(inputs []*input) {
	for _, in := range withRole(inputs, fixtureFile) {
		key := qualifiedName{in.project.Name, stem(in.path)}
		if first := p.fixtures[key]; first != nil {
			p.report(diag.DuplicateName.Errorf("the fixture %s is also defined in %s", key.name, first.Path).
				At(diag.Pos{Path: in.file.Path}).WithHint("Rename or remove one of the two."))
			continue
		}
		p.fixtures[key] = in.file
	}
}

// draftUnitTests gives a node for each unit test, or for each version of its model that it applies to.
func (p *parser) draftUnitTests(entries []*entry, drafts []*draft) []*draft {
	models := map[qualifiedName][]*manifest.Node{}
	for _, d := range drafts {
		if key := (qualifiedName{d.Package, d.Name}); d.Type == manifest.Model {
			models[key] = append(models[key], d.Node)
		}
	}
	return gather(entries, func(e *entry) []*draft {
		name := field(e.yaml, "model")
		candidates := models[qualifiedName{e.project.Name, name}]
		if len(candidates) == 0 {
			p.report(diag.UnknownReference.Errorf("the unit test %s is of %q, which is no model of its package",
				e.name, name).At(e.pos).WithHint("%s", p.nearest(name, "Name a model under `model`.", manifest.Model)))
			return nil
		}
		if !slices.ContainsFunc(candidates, enabled) {
			d := p.draftUnitTest(e, name)
			d.Config.Set("enabled", false)
			return []*draft{d}
		}
		var tests []*draft
		for _, model := range candidates {
			if !enabled(model) || model.Version != nil && !included(e.yaml.Get("versions"), printed(model.Version)) {
				continue
			}
			d := p.draftUnitTest(e, name)
			if d.Version = model.Version; d.Version != nil {
				d.UniqueID += "_v" + printed(d.Version)
			}
			d.Schema, d.DependsOn = model.Schema, []string{model.UniqueID}
			p.resolveInputs(d, e, model)
			tests = append(tests, d)
		}
		if len(tests) == 0 {
			p.report(diag.BadVersion.Errorf("the unit test %s applies to no version of %s", e.name, name).At(e.pos).
				WithHint("Correct the include or exclude under its versions."))
		}
		return tests
	})
}

// resolveInputs finds the node of each input, and checks what a test of an incremental model must say.
func (p *parser) resolveInputs(d *draft, e *entry, model *manifest.Node) {
	for _, given := range p.list(e.yaml, "given") {
		code, input := strings.TrimSpace(field(given, "input")), &manifest.Node{}
		switch parsed, _ := p.evalCall(code, given.Pos); {
		case code == "this":
			input = model
		case len(parsed.Refs) == 1:
			input = cmp.Or(p.manifest.ResolveRef(d.Node, parsed.Refs[0]), input)
		case len(parsed.Sources) == 1:
			input = cmp.Or(p.manifest.ResolveSource(d.Node, parsed.Sources[0]), input)
		}
		d.Inputs = append(d.Inputs, input.UniqueID)
	}
	switch incremental, said := lookup(d.Extra, "overrides", "macros", "is_incremental").(bool); {
	case !enabled(d.Node) || textOf(model.Setting("materialized")) != "incremental":
	case !said:
		p.report(diag.BadUnitTest.Errorf("the unit test %s does not say whether %s is built incrementally",
			d.Name, model.Name).At(e.pos).WithHint("Add `overrides: {macros: {is_incremental: false}}`, or true."))
	case incremental && !slices.Contains(d.Inputs, model.UniqueID):
		p.report(diag.BadUnitTest.Errorf("the unit test %s is of an incremental build, and gives no stored rows",
			d.Name).At(e.pos).WithHint("Add `input: this` under `given`. `rows: []` makes it empty."))
	}
}

func (p *parser) draftUnitTest(e *entry, model string) *draft {
	d := newDraft(manifest.UnitTest, e.input, e.name, e.pos)
	d.UniqueID = "unit_test." + d.Package + "." + model + "." + e.name
	d.FQN = fqnOf(e.project, e.path, model, e.name)
	d.properties = p.settingsOf(e.yaml.Get("config"), e.raw.Get("config"))
	p.configure(d)
	d.Description = field(e.yaml, "description")

	given := jinja.NewList()
	for _, input := range p.list(e.yaml, "given") {
		given.Append(updated(newDict("input", field(input, "input")), p.readFixture(d, input)))
	}
	var expect, overrides, versions jinja.Value
	if yaml := p.mapping(e.yaml.Get("expect"), "expect"); yaml != nil {
		expect = p.readFixture(d, yaml)
	} else {
		p.report(diag.BadValue.Errorf("the unit test %s expects nothing", e.name).At(e.pos).
			WithHint("Add `expect` with the rows that the model should give."))
	}
	if yaml := p.mapping(e.yaml.Get("overrides"), "overrides"); yaml != nil {
		overrides = newDict("macros", updated(yaml.Get("macros").Value()), "vars", updated(yaml.Get("vars").Value()),
			"env_vars", updated(yaml.Get("env_vars").Value()))
	}
	if yaml := p.mapping(e.yaml.Get("versions"), "versions"); yaml != nil {
		versions = updated(newDict("include", nil, "exclude", nil), yaml.Value())
	}
	d.Extra = newDict("model", model, "given", given, "expect", expect, "overrides", overrides, "versions", versions)
	d.Checksum = checksum(printed(d.Extra))
	return d
}

// readFixture gives an input or an expectation with its rows filled in: a list of dicts, or text for the format sql.
func (p *parser) readFixture(d *draft, yaml *pyyaml.Node) *jinja.Dict {
	format, name := cmp.Or(field(yaml, "format"), "dict"), yaml.Get("fixture").Value()
	rows, at := yaml.Get("rows").Value(), yaml.Pos
	if name != nil {
		file := p.fixtures[qualifiedName{d.Package, textOf(name)}]
		if file == nil {
			p.report(diag.UnknownReference.Errorf("there is no fixture named %s", textOf(name)).
				At(yaml.Get("fixture").Pos).WithHint("Add %s.csv or %[1]s.sql to tests/fixtures.", textOf(name)))
			return emptyDict
		}
		rows, at = jinja.ValueOf(strings.TrimSpace(file.Text)), diag.Pos{Path: file.Path}
		if format == "dict" {
			format = strings.ToLower(path.Ext(file.Path)[1:])
		}
	}
	_, isList := rows.(*jinja.List)
	switch {
	case rows == nil && yaml.Get("input") != nil:
		rows = p.seedRows(d, yaml.Get("input"))
	case format == "csv" && isText(rows):
		rows = p.csvRows(textOf(rows), at, nil)
	case format == "sql" && isText(rows), format == "dict" && isList:
	default:
		p.report(diag.BadValue.Errorf("these rows do not fit the format %s", format).At(at).
			WithHint("The format dict takes a list of rows. csv and sql take text, or the name of a fixture."))
	}
	if list, ok := rows.(*jinja.List); ok {
		rows = completeRowFirst(listOf(list))
	}
	return newDict("rows", rows, "format", format, "fixture", name)
}

// completeRowFirst moves a row without nulls to the front, where it decides the types of the union.
func completeRowFirst(rows []jinja.Value) *jinja.List {
	i := slices.IndexFunc(rows, func(row jinja.Value) bool {
		for _, value := range updated(row).All() {
			if value == nil {
				return false
			}
		}
		return true
	})
	if i > 0 {
		rows[0], rows[i] = rows[i], rows[0]
	}
	return jinja.NewList(rows...)
}

// seedRows gives the rows of the seed that an input without rows names.
func (p *parser) seedRows(d *draft, input *pyyaml.Node) *jinja.List {
	var seed *manifest.Node
	if parsed, err := p.evalCall(textOf(input.Value()), input.Pos); err == nil && len(parsed.Refs) == 1 {
		seed = p.manifest.ResolveRef(d.Node, parsed.Refs[0])
	}
	if seed == nil || seed.Type != manifest.Seed {
		p.report(diag.BadValue.Errorf("this input has no rows, and is no seed").At(input.Pos).
			WithHint("Give it rows or a fixture. `rows: []` makes it empty."))
		return emptyList
	}
	file, err := p.tree.Text(seed.Pos.Path, maxYAMLSize)
	if err != nil {
		p.report(diag.From(err, diag.UnreadableFile)...)
		return emptyList
	}
	return p.csvRows(file.Text, seed.Pos, "")
}

// csvRows gives a dict for each row, with the given value for an empty cell.
func (p *parser) csvRows(text string, at diag.Pos, empty jinja.Value) *jinja.List {
	reader := csv.NewReader(strings.NewReader(text))
	reader.FieldsPerRecord, reader.LazyQuotes = -1, true
	records, err := reader.ReadAll()
	if err != nil {
		p.report(diag.BadValue.Errorf("these rows are not CSV: %v", err).At(at).WithHint("Check their quotes."))
	}
	rows := jinja.NewList()
	for _, record := range records[min(1, len(records)):] {
		if len(record) > len(records[0]) {
			p.report(diag.BadValue.Errorf("a row has %s, and the header only %d", diag.Count(len(record), "cell"),
				len(records[0])).At(at).WithHint("Put a value that has a comma in double quotes."))
		}
		row := &jinja.Dict{}
		for i, column := range records[0] {
			if row.Set(column, empty); i < len(record) && record[i] != "" {
				row.Set(column, record[i])
			}
		}
		rows.Append(row)
	}
	return rows
}
