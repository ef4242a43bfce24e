package state

import (
	"context"
	"strings"
	"time"

	"github.com/moult/moult/internal/sql/schema"
)

func (s Store) insert(ctx context.Context, t table, in schema.Relation, rows ...[]any) error {
	columns := t.allColumns()
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = s.Dialect.Syntax().Quote(s.stored(column.Name))
	}
	tuples := make([]string, len(rows))
	for i, row := range rows {
		row = append(row, s.Run, time.Now().UTC().Truncate(time.Microsecond), int64(Format))
		literals := make([]string, len(row))
		for j, value := range row {
			literals[j] = s.Dialect.Literal(value, columns[j].Type)
		}
		tuples[i] = "(" + strings.Join(literals, ", ") + ")"
	}
	start := "INSERT INTO " + s.name(t, in) + " (" + strings.Join(names, ", ") + ") VALUES "
	_, err := s.Conn.Exec(ctx, start+strings.Join(tuples, ", "))
	return err
}
