package selector

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

type predicate func(*manifest.Node) bool

var methods = []string{"fqn", "tag", "path", "file", "package", "source", "config", "test_type", "test_name",
	"resource_type", "exposure", "metric", "semantic_model", "saved_query", "unit_test", "function", "group", "access",
	"version", "state", "result", "source_status"}

var resourceTypes = []string{"model", "seed", "snapshot", "test", "unit_test", "analysis", "operation", "source",
	"exposure", "metric", "semantic_model", "saved_query", "function", "macro", "doc", "group", "fixture"}

func (s *selection) matcher(t *term) (predicate, error) {
	matches := glob(t.value)
	switch t.method {
	case "fqn":
		return s.byFQN(t.value), nil
	case "path":
		return s.byPath(t.value)
	case "file":
		return byFile(t.value), nil
	case "source":
		return bySource(t.value)
	case "exposure", "metric", "semantic_model", "saved_query", "unit_test", "function":
		return byName(manifest.ResourceType(t.method), t.value)
	case "tag":
		return func(n *manifest.Node) bool { return slices.ContainsFunc(n.Tags, matches) }, nil
	case "package":
		if t.value == "this" {
			matches = glob(s.m.Root().Name)
		}
		return func(n *manifest.Node) bool { return matches(n.Package) }, nil
	case "group":
		return func(n *manifest.Node) bool {
			group := manifest.Text(n.Setting("group"))
			return group != "" && matches(group)
		}, nil
	case "access":
		return func(n *manifest.Node) bool { return n.Type == manifest.Model && n.Access() == t.value }, nil
	case "resource_type":
		if !slices.Contains(resourceTypes, t.value) {
			return nil, badChoice("resource type", t.value, resourceTypes...)
		}
		return func(n *manifest.Node) bool { return string(n.Type) == t.value }, nil
	case "test_name":
		return func(n *manifest.Node) bool {
			return n.Generic != nil && matches(n.Generic.Name) || n.Type == manifest.UnitTest && matches(n.Name)
		}, nil
	case "test_type":
		return byTestType(t.value)
	case "config":
		return byConfig(t), nil
	case "version":
		return byVersion(t.value)
	case "state":
		return s.byState(t.value)
	case "result":
		return s.byResult(t.value)
	case "source_status":
		return s.bySourceStatus(t.value)
	}
	return nil, badChoice("selector method", t.method, methods...)
}

func byTestType(value string) (predicate, error) {
	switch value {
	case "generic", "schema":
		return func(n *manifest.Node) bool { return n.Generic != nil }, nil
	case "singular":
		return func(n *manifest.Node) bool { return n.Type == manifest.Test && n.Generic == nil }, nil
	case "data":
		return func(n *manifest.Node) bool { return n.Type == manifest.Test }, nil
	case "unit":
		return func(n *manifest.Node) bool { return n.Type == manifest.UnitTest }, nil
	}
	return nil, badChoice("test type", value, "generic", "singular", "data", "unit")
}

// byConfig matches a setting or an item of a list exactly. The text of the command line never equals a number.
func byConfig(t *term) predicate {
	anyCase := slices.Equal(t.arguments, []string{"severity"})
	equal := func(v jinja.Value) bool {
		switch v := v.(type) {
		case bool:
			return strings.EqualFold(t.value, strconv.FormatBool(v))
		case jinja.Str:
			return t.typed == nil && (v.String() == t.value || anyCase && strings.EqualFold(v.String(), t.value))
		}
		same, err := jinja.Compare("==", v, t.typed)
		return t.typed != nil && same && err == nil
	}
	return func(n *manifest.Node) bool {
		return slices.ContainsFunc(manifest.Elements(manifest.Lookup(n.Config, t.arguments...)), equal)
	}
}

func byVersion(value string) (predicate, error) {
	wanted, ok := map[string]int{"old": -1, "latest": 0, "prerelease": 1}[value]
	if !ok && value != "none" {
		return nil, badChoice("kind of version", value, "latest", "prerelease", "old", "none")
	}
	return func(n *manifest.Node) bool {
		if n.Type != manifest.Model || n.Version == nil {
			return n.Type == manifest.Model && value == "none"
		}
		return ok && compareVersions(manifest.Text(n.Version), manifest.Text(n.LatestVersion)) == wanted
	}, nil
}

// compareVersions compares numbers if both are, and else texts.
func compareVersions(a, b string) int {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	if errX != nil || errY != nil {
		return cmp.Compare(a, b)
	}
	return cmp.Compare(x, y)
}
