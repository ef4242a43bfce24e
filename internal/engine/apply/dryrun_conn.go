package apply

import (
	"context"
	"database/sql"
	"iter"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

// transcript is the statements that a dry run has written down, with its comments.
type transcript []string

func (s *transcript) add(statement string) { *s = append(*s, statement) }

// dryConn writes statements down in place of running them. Queries do run, and find nothing in a stage.
type dryConn struct {
	adapters.Conn
	catalog dryCatalog
	out     *transcript
}

func (c dryConn) Unwrap() adapters.Conn { return c.Conn }

// Exec claims a row, so that no write is left out for having none.
func (c dryConn) Exec(_ context.Context, statement string) (int64, error) {
	c.out.add(statement)
	return 1, nil
}

func (c dryConn) Query(ctx context.Context, query string) (adapters.Rows, error) {
	rows, err := c.Conn.Query(ctx, c.catalog.onStoredTables(query))
	if adapters.Rejection(ctx, err) != nil && strings.Contains(strings.ToLower(query), adapters.StagePrefix) {
		return adapters.Rows{}, nil
	}
	return rows, err
}

func (c dryConn) Load(
	_ context.Context, table schema.Relation, _ []schema.Column, _ iter.Seq2[[]sql.NullString, error],
) (int64, error) {
	c.out.add("-- The file's rows are loaded into " + table.String() + " in bulk.")
	return 1, nil
}

// cannedConn writes queries down too, and gives each the same answer.
type cannedConn struct {
	dryConn
	answer adapters.Rows
}

func (c cannedConn) Query(_ context.Context, query string) (adapters.Rows, error) {
	c.out.add(query)
	return c.answer, nil
}

// dryStateConn finds nothing in a state table that is missing, as all are before the first build.
type dryStateConn struct{ dryConn }

func (c dryStateConn) Query(ctx context.Context, query string) (adapters.Rows, error) {
	rows, err := c.Conn.Query(ctx, query)
	if adapters.Rejection(ctx, err) != nil {
		return adapters.Rows{}, nil
	}
	return rows, err
}
