// Package schema describes relations, columns and types, and knows which type
// is wider than which. All names are in the spelling that the warehouse stores.
package schema

import "strings"

// Relation names a table or view. An empty part is left to the connection.
type Relation struct {
	Database string `json:"database,omitempty"`
	Schema   string `json:"schema,omitempty"`
	Name     string `json:"name"`
}

// Parts returns the parts that are set, outermost first.
func (r Relation) Parts() []string {
	parts := make([]string, 0, 3)
	for _, part := range [...]string{r.Database, r.Schema, r.Name} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

// String is the name for people; it is not SQL.
func (r Relation) String() string { return strings.Join(r.Parts(), ".") }

// Sibling is the relation of another name in the same schema.
func (r Relation) Sibling(name string) Relation {
	r.Name = name
	return r
}

// IsZero reports whether r names nothing.
func (r Relation) IsZero() bool { return r == Relation{} }

// Column is a column of a relation or a query.
type Column struct {
	Name string `json:"name"`
	// Type is the warehouse's own spelling, usable in a CAST or a column definition.
	Type string `json:"type"`
}

// Names returns the columns' names in order.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}
