package parser

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
)

// collectMacros adds the packages' macros to the manifest, and reports whether each file gave all that it has.
func (p *parser) collectMacros(inputs []*input) bool {
	var broken atomic.Bool
	macros := gather(inputs, func(in *input) []*manifest.Macro {
		if in.role != macroFile {
			return nil
		}
		macros, ok := p.parseMacros(in)
		if !ok {
			broken.Store(true)
		}
		return macros
	})
	seen := map[string]*manifest.Macro{}
	for _, macro := range macros {
		if first := seen[macro.UniqueID()]; first != nil {
			p.report(diag.DuplicateName.Errorf("the macro %s is also defined at %s", macro.Name, p.macroPos(first)).
				At(p.macroPos(macro)).WithHint("Rename or remove one of the two."))
			continue
		}
		seen[macro.UniqueID()] = macro
		_, dispatched, _ := strings.Cut(macro.Name, "__")
		p.macroNames[macro.Name], p.macroNames[dispatched] = true, true
		p.manifest.Macros = append(p.manifest.Macros, macro)
	}
	return !broken.Load()
}

// overrides reports whether any package has a macro that may run in place of a built-in one.
func (p *parser) overrides(builtin string) bool { return p.macroNames[builtin] }

func (p *parser) macroPos(macro *manifest.Macro) diag.Pos {
	span := macro.Definition.Span()
	return p.manifest.Files[span.Template.Name()].Pos(span.Start, span.End)
}

func (p *parser) parseMacros(in *input) ([]*manifest.Macro, bool) {
	if in.file == nil {
		return nil, false
	}
	template, err := render.Syntax.Parse(in.file.Path, in.file.Text)
	if err != nil {
		// dbt parses only the blocks, so the fault may lie in text that does not count.
		if blocks, scanErr := findBlocks(in.file, "macro", "test", "data_test", "materialization"); scanErr == nil {
			template, err = render.Syntax.Parse(in.file.Path, onlyBlocks(in.file.Text, blocks))
		}
	}
	if err != nil {
		p.reportTemplate(err, diag.Pos{Path: in.file.Path})
		return nil, false
	}
	var macros []*manifest.Macro
	for _, definition := range template.Macros() {
		if name := macroName(definition); name != "" {
			macros = append(macros,
				&manifest.Macro{Name: name, Package: in.project.Name, Path: in.original, Definition: definition})
		}
	}
	return macros, true
}

// macroName gives the name by which dbt knows a block, and "" for a block that is no macro.
func macroName(definition *jinja.Macro) string {
	switch definition.Tag() {
	case "macro":
		return definition.Name()
	case "test", "data_test":
		return "test_" + definition.Name()
	case "materialization":
		options, _ := definition.Options() // options that are no constants name no adapter
		return "materialization_" + definition.Name() + "_" + cmp.Or(textOf(lookup(options, "adapter")), "default")
	}
	return ""
}

// describeMacros gives macros what their entries in properties files say.
func (p *parser) describeMacros(entries []*entry) {
	for _, e := range entries {
		i := slices.IndexFunc(p.manifest.Macros, func(m *manifest.Macro) bool {
			return m.Name == e.name && m.Package == e.project.Name
		})
		if i < 0 {
			p.warnUnmatched(e, nil)
			continue
		}
		arguments := jinja.NewList()
		for _, argument := range p.list(e.yaml, "arguments") {
			arguments.Append(newDict("name", field(argument, "name"), "type", argument.Get("type").Value(),
				"description", p.description(argument, e.project, nil)))
		}
		config := e.yaml.Get("config")
		p.manifest.Macros[i].Properties = newDict(
			"description", p.description(e.yaml, e.project, nil),
			"meta", updated(e.yaml.Get("meta").Value(), config.Get("meta").Value()),
			"docs", updated(defaultDocs, e.yaml.Get("docs").Value(), config.Get("docs").Value()),
			"arguments", arguments, "patch_path", e.patchPath())
	}
}
