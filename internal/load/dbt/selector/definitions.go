package selector

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/base/dag"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/dbt/render"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pyyaml"
)

const definitionsFile = "selectors.yml"

// definition is an entry of selectors.yml.
type definition struct {
	name       string
	isDefault  bool
	entry      *pyyaml.Node
	expression *expression
	warnings   diag.List
}

// Definitions checks selectors.yml, and gives its entries by name for manifest.json.
func Definitions(root string, inv *manifest.Invocation) (*jinja.Dict, diag.List) {
	defined, err := readDefinitions(root, inv, eager)
	if err != nil {
		return nil, diag.From(err, diag.BadSelector)
	}
	entries := &jinja.Dict{}
	for _, d := range defined {
		entry := &jinja.Dict{}
		for i, key := range d.entry.Keys {
			entry.Set(textOf(key), d.entry.Items[i].Value())
		}
		entry.Set("definition", spelledOut(d.entry.Get("definition"), entries))
		entries.Set(d.name, entry)
	}
	return entries, nil
}

// spelledOut is a sound definition without shorthands, and with the earlier selectors that it names written in.
func spelledOut(n *pyyaml.Node, earlier *jinja.Dict) jinja.Value {
	if n.Kind == pyyaml.Scalar {
		t, _ := parseTerm(textOf(n), eager)
		if t == nil {
			return n.Value()
		}
		d := manifest.NewDict("method", strings.Join(append([]string{t.method}, t.arguments...), "."), "value", t.value)
		for i, direction := range []string{"parents", "children"} {
			if generations := []int{t.parents, t.children}[i]; generations > 0 {
				if d.Set(direction, true); generations != dag.All {
					d.Set(direction+"_depth", strconv.Itoa(generations))
				}
			}
		}
		if t.childrensParents {
			d.Set("childrens_parents", true)
		}
		return d
	}
	switch {
	case textOf(n.Get("method")) == "selector":
		return manifest.Lookup(earlier, textOf(n.Get("value")), "definition")
	case len(n.Keys) != 1:
		return n.Value()
	case n.Items[0].Kind == pyyaml.Scalar:
		return manifest.NewDict("method", textOf(n.Keys[0]), "value", n.Items[0].Value())
	}
	operands := jinja.NewList()
	for _, item := range n.Items[0].Items {
		operands.Append(spelledOut(item, earlier))
	}
	return manifest.NewDict(textOf(n.Keys[0]), operands)
}

// choose finds the named definition. Without a name it gives the default one, or nil.
func choose(defined []*definition, name string) (*definition, error) {
	var names []string
	for _, d := range slices.Backward(defined) {
		if d.name == name || name == "" && d.isDefault {
			return d, nil
		}
		names = append(names, d.name)
	}
	if name == "" {
		return nil, nil
	}
	return nil, diag.BadSelector.Errorf("%s has no selector %s", definitionsFile, name).
		WithHint("%s", suggest.Hint(name, names, "Define it there, above any selector that uses it."))
}

func readDefinitions(root string, inv *manifest.Invocation, m mode) ([]*definition, error) {
	data, err := os.ReadFile(filepath.Join(root, definitionsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	file, err := textfile.Decode(definitionsFile, data)
	if err != nil {
		return nil, err
	}
	document, err := pyyaml.Parse(file)
	if err != nil || document == nil {
		return nil, err
	}
	entries := document.Get("selectors")
	if entries == nil || entries.Kind != pyyaml.Sequence {
		return nil, badDefinition(document, "the file needs a list under the key selectors")
	}
	if err := renderScalars(entries, inv, map[*pyyaml.Node]bool{}); err != nil {
		return nil, err
	}
	reader := definitionReader{mode: m}
	for _, entry := range entries.Items {
		if err := reader.add(entry); err != nil {
			return nil, err
		}
	}
	return reader.defined, nil
}

// renderScalars renders each string in place, once: an alias shares its anchor's nodes.
func renderScalars(n *pyyaml.Node, inv *manifest.Invocation, done map[*pyyaml.Node]bool) (err error) {
	if done[n] {
		return nil
	}
	done[n] = true
	if text, ok := n.Scalar.(jinja.Str); ok {
		n.Scalar, err = render.Text(inv, render.Scope{}, text.String(), n.Pos)
		n.Scalar = jinja.ValueOf(n.Scalar)
	}
	for i := 0; i < len(n.Items) && err == nil; i++ {
		err = renderScalars(n.Items[i], inv, done)
	}
	return err
}

func badDefinition(at *pyyaml.Node, format string, args ...any) diag.Diagnostic {
	return diag.BadSelector.Errorf(format, args...).At(at.Pos).WithHint("A selector has a name and a definition: " +
		"a term such as tag:nightly, a method with its value, or a list under union or intersection.")
}

// placed gives a place to a diagnostic that has none.
func placed(err error, pos diag.Pos) error {
	if list, _ := diag.Of(err); len(list) == 1 && list[0].Path == "" {
		return list[0].At(pos)
	}
	return err
}
