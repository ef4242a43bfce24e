package selector

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/artifact"
	"github.com/moult/moult/internal/load/dbt/manifest"
)

// checkContracts reports each change since the state that breaks an enforced contract. As in dbt, it is an error for
// a model with versions, and else a warning.
func (s *selection) checkContracts() error {
	state := s.request.State
	var found diag.List
	for _, id := range slices.Sorted(maps.Keys(state.Nodes)) {
		if state.Nodes[id].Type != manifest.Model {
			continue
		}
		old, n := state.Nodes[id].Fields(), s.m.ByID[id]
		if at(old, "contract", "enforced") != true {
			continue
		}
		var breaks []string
		var pos diag.Pos
		if n != nil {
			breaks, pos = s.breakingChanges(old, artifact.FieldsOf(n)), n.Pos
		} else if !s.isDeprecated(old) {
			breaks = []string{"the model is gone"}
		}
		if len(breaks) == 0 {
			continue
		}
		report := diag.BadValue.Warnf
		if old["version"] != nil {
			report = diag.BadValue.Errorf
		}
		found.Add(report("the contract of %s is broken: %s", id, strings.Join(breaks, ", ")).At(pos).
			WithHint("Make the change in a new version of the model, and give the old one a deprecation_date."))
	}
	if found.HasErrors() {
		return found
	}
	s.warnings.Add(found...)
	return nil
}

func (s *selection) isDeprecated(old map[string]any) bool {
	date, _ := old["deprecation_date"].(string)
	return date != "" && date < s.request.Invocation.StartedAt.UTC().Format("2006-01-02T15:04:05")
}

func (s *selection) breakingChanges(old, now map[string]any) (breaks []string) {
	if at(now, "contract", "enforced") != true {
		return []string{"it is no longer enforced"}
	}
	lost := func(before, after any, of string) {
		for _, constraint := range s.enforced(old, before) {
			if !slices.ContainsFunc(s.enforced(now, after), func(c any) bool { return same(c, constraint) }) {
				breaks = append(breaks, fmt.Sprintf("%s lost its %v constraint", of, at(constraint, "type")))
			}
		}
	}
	columns, _ := old["columns"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		before, after := columns[name], at(now, "columns", name)
		switch {
		case after == nil:
			breaks = append(breaks, "the column "+name+" is gone")
		case typeWithoutSize(before) != typeWithoutSize(after):
			breaks = append(breaks, "the column "+name+" has another type")
		default:
			lost(at(before, "constraints"), at(after, "constraints"), "the column "+name)
		}
	}
	lost(old["constraints"], now["constraints"], "the model")
	return breaks
}

func typeWithoutSize(column any) string {
	name, _, _ := strings.Cut(plain(at(column, "data_type")), "(")
	return strings.ToLower(strings.TrimSpace(name))
}

// enforced gives those of a node's constraints that its warehouse checks.
func (s *selection) enforced(node map[string]any, constraints any) (kept []any) {
	if kind := at(node, "config", "materialized"); kind != "table" && kind != "incremental" {
		return nil
	}
	warehouse := manifest.Text(manifest.Lookup(s.request.Invocation.Target, "type"))
	checksAll := warehouse == "duckdb" || warehouse == "postgres" || warehouse == "sqlserver"
	list, _ := constraints.([]any)
	for _, constraint := range list {
		if checksAll || at(constraint, "type") == "not_null" {
			kept = append(kept, constraint)
		}
	}
	return kept
}
