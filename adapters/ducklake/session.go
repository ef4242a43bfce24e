package ducklake

import (
	"cmp"
	"context"
	"database/sql"
	"iter"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// pool is an open lake.
type pool struct {
	adapters.Pool
	dialect       *dialect
	widensSoundly func() bool
}

func (p *pool) Connect(ctx context.Context) (adapters.Conn, error) {
	c, err := p.Pool.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &session{c, p}, nil
}

type session struct {
	adapters.Conn
	pool *pool
}

func (s *session) Unwrap() adapters.Conn { return s.Conn }

const inliningLimit = "ducklake_default_data_inlining_row_limit"

// withoutInlining has write's rows go to files, however few. DuckLake would otherwise spell
// them in SQL for its catalog, where some versions change text such as {AUTHOR}, and leave
// a table unreadable for a NaN in a struct. moult's own records stay inlined: they are many.
func withoutInlining(ctx context.Context, c adapters.Conn, table schema.Relation, write func() error) error {
	if err := refuseStoredLimit(ctx, c, table); err != nil {
		return err
	}
	if _, err := c.Query(ctx, "SET SESSION "+inliningLimit+" = 0"); err != nil {
		return err
	}
	err := write()
	_, resetErr := c.Query(ctx, "RESET SESSION "+inliningLimit)
	return cmp.Or(err, resetErr)
}

// refuseStoredLimit fails if the lake's own option, which beats the session's, would inline a table's rows.
func refuseStoredLimit(ctx context.Context, c adapters.Conn, table schema.Relation) error {
	lake := "current_database()"
	if table.Database != "" {
		lake = text(table.Database)
	}
	limit, err := c.Query(ctx, "SELECT value FROM ducklake_options("+lake+
		") WHERE option_name = 'data_inlining_row_limit' AND "+
		"(scope = 'GLOBAL' OR lower(scope_entry) IN (lower("+text(table.Schema)+"), lower("+
		text(table.Schema+"."+table.Name)+"))) "+
		"ORDER BY length(scope_entry) DESC NULLS LAST LIMIT 1")
	switch {
	case adapters.Rejection(ctx, err) != nil:
		return nil // for `plan --sql`, the lake may not be there yet
	case limit.First() == nil || limit.First() == "0":
		return err
	}
	return diag.WarehouseSetting.Errorf("the lake's data_inlining_row_limit would keep rows of %s in the catalog, "+
		"where the extension may damage them", table).
		WithHint("Turn it off for this schema:\nCALL ducklake_set_option(%s, 'data_inlining_row_limit', "+
			"0, schema => %s);", lake, text(table.Schema))
}

// Load implements adapters.Conn.
func (s *session) Load(
	ctx context.Context, table schema.Relation, columns []schema.Column, rows iter.Seq2[[]sql.NullString, error],
) (loaded int64, err error) {
	err = withoutInlining(ctx, s, table, func() error {
		loaded, err = s.load(ctx, table, columns, rows)
		return err
	})
	return loaded, err
}

// load takes values that the lake might change through a stage, where they can be checked.
func (s *session) load(
	ctx context.Context, table schema.Relation, columns []schema.Column, rows iter.Seq2[[]sql.NullString, error],
) (int64, error) {
	if !slices.ContainsFunc(storableColumns(columns), isLimited) {
		return s.Conn.Load(ctx, table, columns, rows)
	}
	d := s.pool.dialect
	stage, _, err := d.Stage(ctx, s.Conn, waiting, table, d.EmptyRow(columns))
	if err != nil {
		return 0, err
	}
	loaded, err := s.Conn.Load(ctx, stage, columns, rows)
	if err != nil {
		return 0, err
	}
	if err := checkValues(ctx, s.Conn, d.Name(stage), storableColumns(columns)); err != nil {
		return 0, err
	}
	return loaded, standard.Run(ctx, s.Conn, d.enter(stage, table)...)
}
