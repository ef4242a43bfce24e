package selector

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/load/dbt/artifact"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
)

// aspect is a set of ways in which a node differs from its earlier self.
type aspect uint8

const (
	body aspect = 1 << iota
	configs
	relation
	descriptions
	macros
	contract
	other
	anyAspect = ^aspect(0)
)

var aspects = map[string]aspect{"body": body, "configs": configs, "relation": relation,
	"persisted_descriptions": descriptions, "macros": macros, "contract": contract}

// otherKeys holds the keys of manifest.json that count only for state:modified as a whole.
var otherKeys = map[manifest.ResourceType][]string{
	manifest.Model:    {"latest_version", "access", "deprecation_date"},
	manifest.Source:   {"quoting", "freshness", "loaded_at_field", "external"},
	manifest.Exposure: {"type", "owner", "maturity", "url", "description", "label"},
	manifest.Metric:   {"description", "label", "type", "type_params", "filter"},
	manifest.SemanticModel: {"model", "description", "defaults", "entities", "dimensions", "measures",
		"primary_entity"},
	manifest.SavedQuery: {"description", "label", "query_params", "exports", "tags"},
	manifest.UnitTest:   {"model", "given", "expect", "overrides", "versions"},
	manifest.Function:   {"returns", "arguments"},
}

var testSettings = []string{"severity", "where", "limit", "fail_calc", "warn_if", "error_if", "store_failures",
	"store_failures_as"}

// changes compares a project with an earlier manifest.
type changes struct {
	state *artifact.State
	// macros marks those that changed, or that call one that did.
	macros map[string]bool
	nodes  map[*manifest.Node]aspect
}

func compare(m *manifest.Manifest, state *artifact.State) *changes {
	c := &changes{state: state, macros: map[string]bool{}, nodes: map[*manifest.Node]aspect{}}
	callers := map[string][]string{}
	for caller, callees := range artifact.MacroCalls(m.Macros, m.Root().Name) {
		for _, callee := range callees {
			callers[callee] = append(callers[callee], caller)
		}
	}
	var mark func(id string)
	mark = func(id string) {
		if !c.macros[id] {
			c.macros[id] = true
			for _, caller := range callers[id] {
				mark(caller)
			}
		}
	}
	// The built-in macros are not compared: dbt's and moult's differ in text and not in effect.
	for _, macro := range m.Macros {
		if plain(state.Macros[macro.UniqueID()]) != plain(artifact.MacroSQL(macro)) {
			mark(macro.UniqueID())
		}
	}
	return c
}

func plain(code any) string {
	text, _ := code.(string)
	return strings.TrimSpace(textfile.UnixLines(text))
}

func (c *changes) of(n *manifest.Node) aspect {
	found, ok := c.nodes[n]
	if ok {
		return found
	}
	if earlier := c.state.Nodes[n.UniqueID]; earlier != nil {
		found = differences(n, earlier.Fields(), artifact.FieldsOf(n))
		if n.Type == manifest.Exposure && !sameMembers(earlier.DependsOn, n.DependsOn) {
			found |= other
		}
	} else {
		found = aspectsOf(n)
	}
	if slices.ContainsFunc(n.UsesMacros, func(id string) bool { return c.macros[id] }) {
		found |= macros
	}
	c.nodes[n] = found
	return found
}

func sameMembers(a, b []string) bool {
	sorted := func(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }
	return slices.Equal(sorted(a), sorted(b))
}

// aspectsOf gives the aspects that a kind of node has. A new node differs in them all.
func aspectsOf(n *manifest.Node) aspect {
	switch n.Type {
	case manifest.Source:
		return other | configs | relation
	case manifest.Exposure, manifest.Metric, manifest.SemanticModel, manifest.SavedQuery:
		return other | configs
	case manifest.UnitTest:
		return other
	}
	return anyAspect &^ macros
}

func differences(n *manifest.Node, old, now map[string]any) (found aspect) {
	note := func(a aspect, keys ...string) {
		if !same(at(old, keys...), at(now, keys...)) {
			found |= a
		}
	}
	// These follow from other nodes and from the target.
	for _, node := range []map[string]any{old, now} {
		if params, ok := node["type_params"].(map[string]any); ok {
			delete(params, "input_measures")
		}
		exports, _ := node["exports"].([]any)
		for _, export := range exports {
			if export, ok := export.(map[string]any); ok {
				delete(export, "config")
			}
		}
	}
	for _, key := range otherKeys[n.Type] {
		note(other, key)
	}
	note(other, "fqn")
	// Settings are compared as they are written, so that another target changes none.
	for _, node := range []map[string]any{old, now} {
		settings, _ := node["unrendered_config"].(map[string]any)
		for key := range settings {
			switch {
			case key == "database" || key == "schema" || key == "alias":
				if n.Generic == nil {
					note(relation, "unrendered_config", key)
				}
			case n.Type == manifest.Test && !slices.Contains(testSettings, key), key == "tags", key == "group":
			case n.Type == manifest.Source && key == "freshness":
				note(configs, "config", key)
			// dbt has rendered a setting of a properties file by the time that it records it.
			case same(at(old, "unrendered_config", key),
				rendered(at(now, "unrendered_config", key), at(now, "config", key))):
			default:
				note(configs, "unrendered_config", key)
			}
		}
	}
	switch {
	case n.Type == manifest.Source:
		note(relation, "database")
		note(relation, "schema")
		note(relation, "identifier")
	case n.Type == manifest.Seed:
		note(body, "checksum")
	case plain(old["raw_code"]) != plain(now["raw_code"]):
		found |= body
	}
	if jinja.Truth(manifest.Lookup(n.Config, "persist_docs", "relation")) {
		note(descriptions, "description")
	}
	if jinja.Truth(manifest.Lookup(n.Config, "persist_docs", "columns")) && !sameColumns(old, now, "description") {
		found |= descriptions
	}
	if n.Type == manifest.Model {
		note(contract, "contract", "enforced")
		if at(now, "contract", "enforced") == true {
			note(contract, "constraints")
			note(contract, "config", "materialized")
			if !sameColumns(old, now, "name", "data_type", "constraints") {
				found |= contract
			}
		}
	}
	return found & aspectsOf(n)
}
