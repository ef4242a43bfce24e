package lineage

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Warehouse reads inputs' columns for Options.Stored. It connects when it is first
// asked, and answers nil for whatever it cannot read: lineage works without it.
type Warehouse struct {
	ctx  context.Context
	open func() (adapters.Warehouse, error)

	opened    bool
	warehouse adapters.Warehouse
	conn      adapters.Conn
	// Err says why it could not connect, if it tried.
	Err error
}

// NewWarehouse connects through open, at most once. The caller closes the result.
func NewWarehouse(ctx context.Context, open func() (adapters.Warehouse, error)) *Warehouse {
	return &Warehouse{ctx: ctx, open: open}
}

// Columns gives the stored names of an input's columns, or nil.
func (w *Warehouse) Columns(input model.Input) []string {
	if !w.opened {
		w.opened = true
		if w.warehouse, w.Err = w.open(); w.Err == nil {
			w.conn, w.Err = w.warehouse.Connect(w.ctx)
		}
	}
	if w.Err != nil {
		return nil
	}
	from := input.SQL
	if input.Kind == model.ModelInput {
		from = w.warehouse.Dialect.Name(input.Relation)
	}
	columns, err := w.conn.Describe(w.ctx, "SELECT * FROM "+from+" AS t")
	if err != nil || len(columns) == 0 {
		return nil
	}
	return schema.Names(columns)
}

// Close ends the connection, if there is one. Nothing was written, so it cannot fail in a way that matters.
func (w *Warehouse) Close() {
	if w.conn != nil {
		_ = w.conn.Close()
	}
	if w.warehouse.Pool != nil {
		_ = w.warehouse.Close()
	}
}
