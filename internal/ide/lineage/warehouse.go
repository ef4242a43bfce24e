package lineage

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/observe"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Warehouse reads inputs' columns for Options.Stored. It connects on first use,
// and gives nil for what cannot be read, as lineage also works with no warehouse.
type Warehouse struct {
	ctx  context.Context
	open func() (adapters.Warehouse, error)

	opened    bool
	warehouse adapters.Warehouse
	conn      adapters.Conn
	// Err says why connecting failed.
	Err error
}

// NewWarehouse connects through open, at most once. The caller closes the result.
func NewWarehouse(ctx context.Context, open func() (adapters.Warehouse, error)) *Warehouse {
	return &Warehouse{ctx: ctx, open: open}
}

func (w *Warehouse) connect() error {
	if !w.opened {
		w.opened = true
		if w.warehouse, w.Err = w.open(); w.Err == nil {
			w.conn, w.Err = w.warehouse.Connect(w.ctx)
		}
	}
	return w.Err
}

func (w *Warehouse) live() observe.Live {
	return observe.Live{Conn: w.conn, Dialect: w.warehouse.Dialect}
}

// Relation implements model.Catalog.
func (w *Warehouse) Relation(ctx context.Context, r schema.Relation) (*model.CatalogEntry, error) {
	if err := w.connect(); err != nil {
		return nil, err
	}
	return w.live().Relation(ctx, r)
}

// Relations implements model.Catalog.
func (w *Warehouse) Relations(ctx context.Context, in schema.Relation) ([]model.CatalogEntry, error) {
	if err := w.connect(); err != nil {
		return nil, err
	}
	return w.live().Relations(ctx, in)
}

// Run implements model.Catalog.
func (w *Warehouse) Run(ctx context.Context, sql string) (model.Rows, error) {
	if err := w.connect(); err != nil {
		return model.Rows{}, err
	}
	return w.live().Run(ctx, sql)
}

// Columns gives the stored names of an input's columns, or nil.
func (w *Warehouse) Columns(input model.Input) []string {
	if w.connect() != nil {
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

// Close ends any connection. Nothing was written, so its errors do not matter.
func (w *Warehouse) Close() {
	if w.conn != nil {
		_ = w.conn.Close()
	}
	if w.warehouse.Pool != nil {
		_ = w.warehouse.Close()
	}
}
