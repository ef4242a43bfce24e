package adapters

import "github.com/moult/moult/internal/sql/schema"

// DerivedKind is how a relation comes by another's rows or name.
type DerivedKind int

// The kinds, each with the part of an operation that makes it.
const (
	PrivateCopy DerivedKind = iota + 1 // Replacement.Private
	Inheriting                         // Replacement.AccessFrom
	Rebuilt                            // Replacement.Old
	AliasView                          // Replacement.Shows
	Moved                              // Move
)

// Derived is a relation that a build is going to make from another.
type Derived struct {
	Kind DerivedKind
	// Relation is the new relation. Original is where its original is now, and may be missing.
	Relation, Original schema.Relation
	// Shows is where an AliasView's original will be, and KeepsReaders is as for Replacement.
	Shows        schema.Relation
	KeepsReaders bool
	// View, Columns and Renamed describe an Inheriting or a Rebuilt relation. Columns is nil if unknown.
	View    bool
	Columns []schema.Column
	Renamed map[string]string
}
