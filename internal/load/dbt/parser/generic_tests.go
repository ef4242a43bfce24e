package parser

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
)

// testTarget is the model, seed, snapshot or source table that generic tests stand under.
type testTarget struct {
	*entry
	// source is empty unless name is that of a source's table.
	source, name string
	version      jinja.Value
	// tags and quoteColumns are what a source hands to its tests.
	tags         []string
	quoteColumns jinja.Value
}

// call is the Jinja expression for the tested relation.
func (t testTarget) call() string {
	switch {
	case t.source != "":
		return "source('" + t.source + "', '" + t.name + "')"
	case t.version != nil:
		return "ref('" + t.name + "', version='" + printed(t.version) + "')"
	}
	return "ref('" + t.name + "')"
}

// testRequest is an item of data_tests. Its column is nil for a test of the whole relation.
type testRequest struct {
	target       testTarget
	column, yaml *pyyaml.Node
}

// requestTests notes the tests of a relation's columns and of the relation itself.
func (p *parser) requestTests(target testTarget, relation *pyyaml.Node, columns []*pyyaml.Node) {
	for _, column := range columns {
		for _, item := range p.list(column, p.testsKey(column)) {
			p.testRequests = append(p.testRequests, testRequest{target: target, column: column, yaml: item})
		}
	}
	for _, item := range p.list(relation, p.testsKey(relation)) {
		p.testRequests = append(p.testRequests, testRequest{target: target, yaml: item})
	}
}

func (p *parser) draftGenericTests() []*draft {
	return gather(p.testRequests, func(req testRequest) []*draft {
		definition, ok := p.readTest(req)
		if !ok {
			return nil
		}
		d := p.draftGenericTest(req, definition)
		test := d.Generic
		switch macro := "test_" + test.Name; {
		case (test.Name == "unique" || test.Name == "not_null") && test.Namespace == "" && !p.overrides(macro):
			// dbt does not render the two most common tests while it parses either.
			d.UsesMacros = []string{"macro.dbt." + macro}
			d.addTarget(req.target)
		case !p.renderer.HasMacro(d.Package, test.Namespace, macro):
			if enabled(d.Node) {
				p.report(diag.UnknownReference.Warnf("no macro defines the test %s, so it will fail when it runs",
					strings.TrimPrefix(test.Namespace+"."+test.Name, ".")).
					At(d.Pos).WithHint("Correct the name, or install the package that has the test."))
			}
			d.addTarget(req.target)
		default:
			p.renderGenericTest(d)
		}
		p.settle(d)
		if enabled(d.Node) {
			d.Description = p.description(definition.keys, d.project, d.Extra)
		}
		return []*draft{d}
	})
}

func (p *parser) draftGenericTest(req testRequest, definition testDefinition) *draft {
	test, settings := definition.test, definition.settings
	name, short := testNames(test, req.target)
	if custom := field(definition.keys, "name"); custom != "" {
		name, short = custom, custom
	}
	tags := req.target.tags
	if req.column != nil {
		tags = slices.Concat(tags, columnTags(req.column))
	}
	hasAlias := false
	for _, s := range settings {
		hasAlias = hasAlias || s.key == "alias"
		if s.key == "tags" {
			tags = slices.Concat(tags, textsOf(s.value))
		}
	}
	if short != name && !hasAlias {
		alias := jinja.ValueOf(short)
		settings = append(settings, setting{key: "alias", value: alias, raw: alias, pos: req.yaml.Pos})
	}

	d := newDraft(manifest.Test, req.target.input, name, req.yaml.Pos)
	d.UniqueID += "." + testHash(name, test)
	// The FQN leaves out one folder, however deep the configured path is.
	_, below, _ := strings.Cut(req.target.original, "/")
	d.Path, d.FQN = short+".sql", fqnOf(d.project, below, name)
	d.Generic, d.Language, d.RawCode = test, "sql", testCode(test, settings)
	d.ownTags, d.calls = sortedSet(tags), settings
	p.configure(d)
	p.nameByTarget(d.Node)
	if req.target.source == "" {
		d.tested = &manifest.Ref{Name: req.target.name, Version: req.target.version}
	}
	return d
}

// renderGenericTest finds a test's edges. The entry's settings beat those that the test's macro makes.
func (p *parser) renderGenericTest(d *draft) {
	parsed, ok := p.renderFragment(d, nil, d.Pos)
	if d.failed = !ok; d.failed {
		return
	}
	d.addEdges(parsed)
	if len(parsed.Configs) > 0 {
		own := d.calls
		d.calls = nil
		d.addConfigCalls(parsed.Configs)
		d.calls = append(d.calls, own...)
		p.configure(d)
	}
}

func (d *draft) addTarget(target testTarget) {
	if target.source != "" {
		d.Sources = append(d.Sources, manifest.SourceRef{Source: target.source, Table: target.name, Pos: d.Pos})
	} else {
		d.Refs = append(d.Refs, manifest.Ref{Name: target.name, Version: target.version, Pos: d.Pos})
	}
}
