package selector

import (
	"cmp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/load/pylib"
)

// ListedTypes holds the kinds of node that `dbt ls` shows unless --resource-type says otherwise.
var ListedTypes = []manifest.ResourceType{manifest.Model, manifest.Snapshot, manifest.Seed, manifest.Test,
	manifest.Source, manifest.Exposure, manifest.Metric, manifest.SavedQuery, manifest.SemanticModel,
	manifest.UnitTest, manifest.Function}

var listedKeys = []string{"alias", "name", "package_name", "depends_on", "tags", "config", "resource_type",
	"source_name", "original_file_path", "unique_id"}

// List gives the lines of `dbt ls`. The output is selector, name, path or json, and selector if it is empty.
// The keys are those of --output-keys, which may reach into a value with dots.
func List(_ *manifest.Manifest, nodes []*manifest.Node, output string, keys []string) ([]string, error) {
	keys = strings.Fields(strings.Join(keys, " "))
	var line func(*manifest.Node) (string, error)
	switch strings.ToLower(cmp.Or(output, "selector")) {
	case "selector":
		line = func(n *manifest.Node) (string, error) { return selectorOf(n), nil }
	case "name":
		line = func(n *manifest.Node) (string, error) { return searchName(n), nil }
	case "path":
		line = func(n *manifest.Node) (string, error) { return n.OriginalFilePath, nil }
	case "json":
		line = func(n *manifest.Node) (string, error) { return jsonOf(n, keys) }
	default:
		return nil, badChoice("kind of output", output, "selector", "name", "path", "json")
	}
	byID := func(a, b *manifest.Node) int { return cmp.Compare(a.UniqueID, b.UniqueID) }
	lines := make([]string, len(nodes))
	for i, n := range slices.SortedFunc(slices.Values(nodes), byID) {
		var err error
		if lines[i], err = line(n); err != nil {
			return nil, err
		}
	}
	return lines, nil
}

func searchName(n *manifest.Node) string {
	switch {
	case n.Type == manifest.Source:
		return n.SourceName + "." + n.Name
	case n.Type == manifest.Model && n.Version != nil:
		return n.Name + ".v" + manifest.Text(n.Version)
	}
	return n.Name
}

func selectorOf(n *manifest.Node) string {
	switch n.Type {
	case manifest.UnitTest:
		if version := manifest.Text(n.Version); version != "" {
			return "unit_test:" + n.Package + "." + n.Name + "_v" + version
		}
		fallthrough
	case manifest.Source, manifest.Exposure, manifest.Metric, manifest.SavedQuery, manifest.SemanticModel:
		return string(n.Type) + ":" + n.Package + "." + searchName(n)
	}
	return strings.Join(n.FQN, ".")
}

func jsonOf(n *manifest.Node, keys []string) (string, error) {
	node, shown := n.Dict(), &jinja.Dict{}
	for key, value := range node.All() {
		if len(keys) == 0 && slices.Contains(listedKeys, manifest.Text(key)) {
			shown.Set(manifest.Text(key), value)
		}
	}
	for _, key := range keys {
		parts := strings.Split(key, ".")
		last := len(parts) - 1
		if holder, ok := manifest.Lookup(node, parts[:last]...).(*jinja.Dict); ok {
			if value, found := holder.Get(parts[last]); found {
				shown.Set(key, value)
			}
		}
	}
	line, err := pylib.ToJSON(shown)
	return string(line), err
}
