package parser

import (
	"slices"

	"github.com/moult/moult/internal/load/dbt/manifest"
)

// inferPrimaryKeys sets each model's primary_key from its constraints, or else from its tests.
func inferPrimaryKeys(m *manifest.Manifest) {
	tests := map[string][]*manifest.Node{}
	for _, n := range slices.Concat(m.Nodes, m.Disabled) {
		if n.Generic != nil {
			tests[n.Generic.AttachedNode] = append(tests[n.Generic.AttachedNode], n)
		}
	}
	for _, n := range m.Nodes {
		if n.Type != manifest.Model {
			continue
		}
		key := declaredKey(n)
		if key == nil {
			key = testedKey(tests[n.UniqueID])
		}
		n.Extra.Set("primary_key", key)
	}
}

func declaredKey(n *manifest.Node) []string {
	for _, constraint := range n.Constraints {
		if textOf(lookup(constraint, "type")) == "primary_key" {
			return sortedSet(textsOf(lookup(constraint, "columns")))
		}
	}
	for _, column := range n.Columns {
		for _, constraint := range column.Constraints {
			if textOf(lookup(constraint, "type")) == "primary_key" {
				return []string{column.Name}
			}
		}
	}
	return nil
}

// testedKey prefers the columns that are tested as unique and as not null, and an enabled test to a disabled one.
func testedKey(tests []*manifest.Node) []string {
	var unique, onceUnique, notNull []string
	for _, n := range tests {
		kwargs := n.Generic.Kwargs
		columns := textsOf(orElse(lookup(kwargs, "column_name"), lookup(kwargs, "combination_of_columns")))
		switch name := n.Generic.Name; {
		case name == "not_null":
			notNull = append(notNull, columns...)
		case name != "unique" && name != "unique_combination_of_columns":
		case enabled(n):
			unique = append(unique, columns...)
		default:
			onceUnique = append(onceUnique, columns...)
		}
	}
	both := slices.DeleteFunc(slices.Concat(unique, onceUnique), func(column string) bool {
		return !slices.Contains(notNull, column)
	})
	for _, key := range [][]string{both, unique} {
		if len(key) > 0 {
			return sortedSet(key)
		}
	}
	return sortedSet(onceUnique)
}
