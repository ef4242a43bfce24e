package model

import (
	"context"

	"github.com/moult/moult/internal/sql/schema"
)

// Catalog is what a template may ask of the warehouse while it renders. The planner answers for the
// warehouse as the build will leave it. A renderer passes each error on, so that errors.As finds it.
type Catalog interface {
	// Relation describes a table or view. It is nil if there is none.
	Relation(ctx context.Context, r schema.Relation) (*CatalogEntry, error)
	// Relations lists the tables and views in the schema of in, without moult's own.
	Relations(ctx context.Context, in schema.Relation) ([]CatalogEntry, error)
	// Run runs the statements in sql, and gives the result of the last.
	Run(ctx context.Context, sql string) (Rows, error)
}

// CatalogEntry is a table or a view.
type CatalogEntry struct {
	Relation schema.Relation
	View     bool
	Columns  []schema.Column
}

// Rows is a statement's result. Its values are those of adapters.Rows.
type Rows struct {
	Columns []schema.Column
	Values  [][]any
	// Affected counts the rows that the statement wrote, and is -1 if that is unknown.
	Affected int64
}
