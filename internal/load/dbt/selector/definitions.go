package selector

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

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
		entries.Set(d.name, d.entry.Value())
	}
	return entries, nil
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

func placed(err error, at *pyyaml.Node) error {
	if d, ok := errors.AsType[diag.Diagnostic](err); ok {
		return d.At(at.Pos)
	}
	return err
}
