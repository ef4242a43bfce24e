package artifact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

func (w manifestWriter) macros() *jinja.Dict {
	all := slices.Clone(w.m.Macros)
	for _, builtin := range w.info.Builtins {
		name := builtin.Name()
		if builtin.Tag() == "test" {
			name = "test_" + name
		}
		all = append(all, &manifest.Macro{Name: name, Package: "dbt", Path: "macros/builtin.sql", Definition: builtin})
	}
	calls := MacroCalls(all, w.m.Root().Name)
	macros := &jinja.Dict{}
	for _, macro := range all {
		property := func(key string, fallback jinja.Value) jinja.Value {
			if value := manifest.Lookup(macro.Properties, key); value != nil {
				return value
			}
			return fallback
		}
		meta := property("meta", &jinja.Dict{})
		docs := property("docs", manifest.NewDict("show", true, "node_color", nil))
		var arguments []jinja.Value
		for _, argument := range manifest.Elements(property("arguments", nil)) {
			arguments = append(arguments, manifest.NewDict("name", manifest.Text(manifest.Lookup(argument, "name")),
				"type", manifest.Lookup(argument, "type"),
				"description", manifest.Text(manifest.Lookup(argument, "description"))))
		}
		macros.Set(macro.UniqueID(), manifest.NewDict("name", macro.Name, "resource_type", "macro",
			"package_name", macro.Package, "path", macro.Path, "original_file_path", macro.Path,
			"unique_id", macro.UniqueID(), "macro_sql", MacroSQL(macro),
			"depends_on", manifest.NewDict("macros", calls[macro.UniqueID()]),
			"description", property("description", ""), "meta", meta, "docs", docs,
			"config", manifest.NewDict("meta", meta, "docs", docs), "patch_path", property("patch_path", nil),
			"arguments", arguments, "created_at", w.inv.StartedAt.Unix(), "supported_languages", nil))
	}
	return macros
}

// MacroSQL is a macro's text with both of its tags, and with the blanks outside them that a minus sign strips.
func MacroSQL(macro *manifest.Macro) string {
	if macro.Definition == nil {
		return ""
	}
	const blanks = " \t\r\n"
	span := macro.Definition.Span()
	source := span.Template.Source()
	before, after := strings.TrimRight(source[:span.Start], blanks), strings.TrimLeft(source[span.End:], blanks)
	if strings.HasPrefix(span.Text(), "{%-") && before != "" && !strings.HasSuffix(before, "-%}") {
		span.Start = len(before)
	}
	if strings.HasSuffix(span.Text(), "-%}") && after != "" {
		span.End = len(source) - len(after)
	}
	return span.Text()
}

var dispatched = regexp.MustCompile(`^\(\s*(?:macro_name\s*=\s*)?['"](\w+)['"]`)

// MacroCalls gives, by unique id, the macros that each macro's text calls, in any branch. A dispatch counts as a call
// of every implementation. The root is the project's name.
func MacroCalls(macros []*manifest.Macro, root string) map[string][]string {
	known, implementations := map[string]bool{}, map[string][]string{}
	for _, macro := range macros {
		known[macro.UniqueID()] = true
		if _, name, ok := strings.Cut(macro.Name, "__"); ok {
			implementations[name] = append(implementations[name], macro.UniqueID())
		}
	}
	calls := make(map[string][]string, len(macros))
	for _, macro := range macros {
		if macro.Definition == nil {
			continue
		}
		var found []string
		body := macro.Definition.Body().Text()
		for i := range len(body) {
			if body[i] != '(' {
				continue
			}
			callee := nameBefore(body[:i])
			if callee == "adapter.dispatch" {
				if match := dispatched.FindStringSubmatch(body[i:]); match != nil {
					found = append(found, implementations[match[1]]...)
				}
				continue
			}
			for _, prefix := range []string{"", macro.Package + ".", root + ".", "dbt."} {
				if known["macro."+prefix+callee] {
					found = append(found, "macro."+prefix+callee)
					break
				}
			}
		}
		slices.Sort(found)
		calls[macro.UniqueID()] = slices.Compact(found)
	}
	return calls
}

// nameBefore is the dotted name at the end of text.
func nameBefore(text string) string {
	text = strings.TrimRight(text, " ")
	return text[1+strings.LastIndexFunc(text, func(r rune) bool {
		return r < 0x80 && r != '_' && r != '.' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	}):]
}
