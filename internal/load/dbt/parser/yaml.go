package parser

import (
	"iter"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
)

// parseYAML gives a file's mapping, which is nil for an empty file, and reports whether the file was sound.
func (p *parser) parseYAML(file *textfile.File) (*pyyaml.Node, bool) {
	if file == nil {
		return nil, false
	}
	doc, err := pyyaml.Parse(file)
	if err != nil {
		p.report(diag.From(err, diag.BadSyntax)...)
		return nil, false
	}
	mapping := p.mapping(doc, "the file")
	return mapping, mapping != nil || isNull(doc)
}

func isNull(n *pyyaml.Node) bool { return n == nil || n.Kind == pyyaml.Scalar && n.Scalar == nil }

func field(n *pyyaml.Node, key string) string { return textOf(n.Get(key).Value()) }

// fields yields a mapping's keys, as text, and values.
func fields(n *pyyaml.Node) iter.Seq2[string, *pyyaml.Node] {
	return func(yield func(string, *pyyaml.Node) bool) {
		if n == nil {
			return
		}
		for i, key := range n.Keys {
			if !yield(printed(key.Scalar), n.Items[i]) {
				return
			}
		}
	}
}

// mapping gives n if it is a mapping and otherwise nil, with an error unless n is empty.
func (p *parser) mapping(n *pyyaml.Node, what string) *pyyaml.Node {
	if isNull(n) {
		return nil
	}
	if n.Kind != pyyaml.Mapping {
		p.report(diag.BadValue.Errorf("%s must hold keys with values", what).At(n.Pos).
			WithHint("Write `key: value` on each line, with no dash before it."))
		return nil
	}
	return n
}

// list gives the items under a key, with an error if that holds anything but a list.
func (p *parser) list(n *pyyaml.Node, key string) []*pyyaml.Node {
	value := n.Get(key)
	if isNull(value) {
		return nil
	}
	if value.Kind != pyyaml.Sequence {
		p.report(diag.BadValue.Errorf("%s must be a list", key).At(value.Pos).WithHint("Start each item with a dash."))
		return nil
	}
	return value.Items
}

// namedItems gives the items under a key that have a name, with an error for each of the others.
func (p *parser) namedItems(n *pyyaml.Node, key string) []*pyyaml.Node {
	return slices.DeleteFunc(slices.Clone(p.list(n, key)), func(item *pyyaml.Node) bool {
		if isText(item.Get("name").Value()) {
			return false
		}
		p.report(diag.BadValue.Errorf("each item of %s needs a name that is text", key).At(item.Pos).
			WithHint("Write `- name: ...`, and quote a name that YAML reads as a number or a boolean."))
		return true
	})
}

// overlaid gives a mapping with the keys of both, where those of top win.
func overlaid(base, top *pyyaml.Node) *pyyaml.Node {
	if top == nil {
		return base
	}
	result := &pyyaml.Node{Kind: pyyaml.Mapping, Pos: base.Pos}
	for i, key := range base.Keys {
		if top.Get(printed(key.Scalar)) == nil {
			result.Keys, result.Items = append(result.Keys, key), append(result.Items, base.Items[i])
		}
	}
	result.Keys, result.Items = append(result.Keys, top.Keys...), append(result.Items, top.Items...)
	return result
}

// rendered gives n with the Jinja in its strings rendered, except under the keys for which deferred is true.
// It copies only what changes, because an anchor's nodes are shared.
func (p *parser) rendered(n *pyyaml.Node, scope render.Scope, deferred func(key string) bool) *pyyaml.Node {
	if n == nil {
		return nil
	}
	if n.Kind == pyyaml.Scalar {
		text, ok := n.Scalar.(jinja.Str)
		if !ok || !hasJinja(text.String()) && !strings.HasSuffix(text.String(), "\n") {
			return n
		}
		result := nodeOf(p.renderText(text.String(), scope, n.Pos), n.Pos)
		result.Start, result.End = n.Start, n.End
		return result
	}
	result := n
	for i, item := range n.Items {
		if n.Kind == pyyaml.Mapping && deferred != nil && deferred(printed(n.Keys[i].Scalar)) {
			continue
		}
		if changed := p.rendered(item, scope, deferred); changed != item {
			if result == n {
				result = new(*n)
				result.Items = slices.Clone(n.Items)
			}
			result.Items[i] = changed
		}
	}
	return result
}

// renderText gives None after an error.
func (p *parser) renderText(text string, scope render.Scope, at diag.Pos) jinja.Value {
	if !hasJinja(text) {
		return jinja.ValueOf(strings.TrimSuffix(text, "\n")) // as Jinja would
	}
	value, err := render.Text(p.inv, scope, text, at)
	if err != nil {
		p.reportTemplate(err, at)
		return nil
	}
	return value
}

func hasJinja(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#")
}

// nodeOf gives a rendered value the form of YAML.
func nodeOf(v jinja.Value, at diag.Pos) *pyyaml.Node {
	n := &pyyaml.Node{Pos: at}
	switch v := v.(type) {
	case *jinja.Dict:
		n.Kind = pyyaml.Mapping
		for key, value := range v.All() {
			n.Keys, n.Items = append(n.Keys, nodeOf(key, at)), append(n.Items, nodeOf(value, at))
		}
	case *jinja.List, *jinja.Tuple:
		n.Kind = pyyaml.Sequence
		for _, item := range listOf(v) {
			n.Items = append(n.Items, nodeOf(item, at))
		}
	default:
		n.Scalar = v
	}
	return n
}
