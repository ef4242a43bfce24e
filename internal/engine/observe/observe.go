// Package observe reads a warehouse, and never writes: its catalog and moult's
// records once, then queries' columns and a few counts on demand.
package observe

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Warehouse is a target as it was when it was read. It is safe for concurrent use.
type Warehouse struct {
	Dialect adapters.Dialect
	Naming  schema.Naming
	// Home is the target's own schema.
	Home schema.Relation

	tables  map[schema.Relation]*adapters.Table
	records map[schema.Relation]*state.Record
	ordered []*state.Record
	known   map[schema.Relation]bool
	read    map[schema.Relation]bool

	pool adapters.Pool
	// sessions holds a connection, or nil for one that is not open yet, for each
	// query that may run at once.
	sessions chan adapters.Conn
	inputs   sync.Map
}

// Read reads each schema in which the project has, had or will have a model.
// The caller closes the result.
func Read(ctx context.Context, wh adapters.Warehouse, p *model.Project) (*Warehouse, error) {
	return read(ctx, wh, p, func(w *Warehouse, store state.Store) error { return w.readSchemas(ctx, store, p) })
}

// ReadSome is Read for only some relations. Their tables may lack their indexes.
func ReadSome(ctx context.Context, wh adapters.Warehouse, p *model.Project, some []schema.Relation,
) (*Warehouse, error) {
	return read(ctx, wh, p, func(w *Warehouse, store state.Store) error {
		for _, relation := range some {
			if err := w.readRelation(ctx, store, relation); err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *Warehouse) readRelation(ctx context.Context, store state.Store, relation schema.Relation) error {
	table, err := w.Dialect.Inspect(ctx, store.Conn, relation)
	if err != nil {
		return err
	}
	// A view that its parent's write has dropped still has its record.
	if table != nil {
		table.Relation = relation
		w.tables[w.Naming.Key(relation)] = table
	}
	if has, err := store.HasRecords(ctx, relation); !has {
		return err
	}
	record, err := store.Record(ctx, relation)
	if record != nil {
		w.records[w.Naming.Key(relation)] = record
	}
	return err
}

func read(ctx context.Context, wh adapters.Warehouse, p *model.Project, fill func(*Warehouse, state.Store) error,
) (*Warehouse, error) {
	w := &Warehouse{
		Dialect: wh.Dialect, Naming: schema.Naming{Syntax: wh.Dialect.Syntax()}, Home: p.Settings.Home(),
		tables: map[schema.Relation]*adapters.Table{}, records: map[schema.Relation]*state.Record{},
		known: map[schema.Relation]bool{}, read: map[schema.Relation]bool{},
		pool: wh.Pool, sessions: make(chan adapters.Conn, max(p.Settings.Target.Concurrency, 1)),
	}
	for range cap(w.sessions) {
		w.sessions <- nil
	}
	queries := func(yield func(string) bool) {
		for _, m := range slices.Concat(p.Models, p.Disabled) {
			if !yield(m.Query.SQL()) {
				return
			}
		}
	}
	err := w.With(ctx, func(c adapters.Conn) error {
		return fill(w, state.Store{Conn: c, Dialect: w.Dialect, Secrets: p.Settings.Secrets.Knowing(queries)})
	})
	if err != nil {
		w.Close()
		return nil, err
	}
	w.ordered = slices.SortedFunc(maps.Values(w.records), func(a, b *state.Record) int {
		return cmp.Or(cmp.Compare(a.Relation.Schema, b.Relation.Schema), cmp.Compare(a.Relation.Name, b.Relation.Name))
	})
	return w, nil
}

func (w *Warehouse) readSchemas(ctx context.Context, store state.Store, p *model.Project) error {
	if err := w.readSchema(ctx, store, w.Home); err != nil {
		return err
	}
	places, err := store.Schemas(ctx, w.Home, w.Exists)
	if err != nil {
		return err
	}
	for _, place := range append(places, w.Home) {
		w.known[w.Naming.Key(place)] = true
	}
	for _, m := range slices.Concat(p.Models, p.Disabled) {
		places = append(append(places, m.Relation), m.MigrateFrom...)
		if m.Version != nil {
			places = append(places, m.Version.Alias)
		}
	}
	for _, place := range places {
		if err := w.readSchema(ctx, store, place.Sibling("")); err != nil {
			return err
		}
	}
	return nil
}

func (w *Warehouse) readSchema(ctx context.Context, store state.Store, in schema.Relation) error {
	if w.read[w.Naming.Key(in)] {
		return nil
	}
	w.read[w.Naming.Key(in)] = true
	tables, err := w.Dialect.Catalog(ctx, store.Conn, in)
	if err != nil {
		return err
	}
	for i := range tables {
		tables[i].Relation = in.Sibling(tables[i].Relation.Name)
		w.tables[w.Naming.Key(tables[i].Relation)] = &tables[i]
	}
	records, err := store.Records(ctx, in, w.Exists)
	for _, record := range records {
		w.records[w.Naming.Key(record.Relation)] = record
	}
	return err
}

// Close gives the connections back.
func (w *Warehouse) Close() {
	for range cap(w.sessions) {
		if c := <-w.sessions; c != nil {
			_ = c.Close() // nothing was written, so nothing can be lost
		}
	}
}

// Table returns a relation of a schema that was read, or nil.
func (w *Warehouse) Table(r schema.Relation) *adapters.Table { return w.tables[w.Naming.Key(r)] }

// Exists reports whether Table finds a relation.
func (w *Warehouse) Exists(r schema.Relation) bool { return w.Table(r) != nil }

// Record returns a relation's newest record, or nil.
func (w *Warehouse) Record(r schema.Relation) *state.Record { return w.records[w.Naming.Key(r)] }

// Records returns every relation's newest record, by name.
func (w *Warehouse) Records() []*state.Record { return w.ordered }

// Prepared reports whether the target can write state in a relation's schema, and
// will look there again.
func (w *Warehouse) Prepared(r schema.Relation) bool {
	in := w.Naming.Key(r.Sibling(""))
	return w.known[in] && state.Ready(w.Dialect, r, in == w.Naming.Key(w.Home), w.Exists)
}

// With lends a connection.
func (w *Warehouse) With(ctx context.Context, use func(adapters.Conn) error) (err error) {
	c := <-w.sessions
	if c == nil {
		if c, err = w.pool.Connect(ctx); err != nil {
			w.sessions <- nil
			return err
		}
	}
	defer func() { w.sessions <- c }()
	return use(c)
}

// Describe binds a query.
func (w *Warehouse) Describe(ctx context.Context, query string) (columns []schema.Column, err error) {
	err = w.With(ctx, func(c adapters.Conn) error {
		columns, err = c.Describe(ctx, query)
		return err
	})
	return columns, err
}

// StandIn is a query with these columns and no rows, to bind other queries against.
func (w *Warehouse) StandIn(ctx context.Context, columns []schema.Column) (query string) {
	if w.With(ctx, func(c adapters.Conn) error {
		query = adapters.StandIn(ctx, c, w.Dialect, columns)
		return nil
	}) != nil {
		return w.Dialect.EmptyRow(columns) // binding will meet the error too
	}
	return query
}

// Columns binds something that stands in a FROM clause, once however many ask.
func (w *Warehouse) Columns(ctx context.Context, from string) ([]schema.Column, error) {
	describe, _ := w.inputs.LoadOrStore(from, sync.OnceValues(func() ([]schema.Column, error) {
		return w.Describe(ctx, "SELECT * FROM "+from+" AS i")
	}))
	return describe.(func() ([]schema.Column, error))()
}

// Value runs a query that gives one value.
func (w *Warehouse) Value(ctx context.Context, query string) (value any, err error) {
	err = w.With(ctx, func(c adapters.Conn) error {
		rows, err := c.Query(ctx, query)
		value = rows.First()
		return err
	})
	return value, err
}

// Count counts a table's rows that meet a condition, or all if it is empty.
func (w *Warehouse) Count(ctx context.Context, table schema.Relation, condition string) (int64, error) {
	query := "SELECT count(*) FROM " + w.Dialect.Name(table)
	if condition != "" {
		query += " WHERE " + condition
	}
	count, err := w.Value(ctx, query)
	return adapters.Int(count), err
}
