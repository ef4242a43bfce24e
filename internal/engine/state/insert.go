package state

import (
	"context"
	"maps"
	"slices"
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
	if s.held != nil {
		s.held[start] = append(s.held[start], tuples...)
		return nil
	}
	return s.send(ctx, start, tuples)
}

func (s Store) send(ctx context.Context, start string, tuples []string) error {
	_, err := s.Conn.Exec(ctx, start+strings.Join(tuples, ", "))
	return err
}

// Gather sends all that work appends in one statement for each table. It is for use
// inside a transaction, by work that does not read its own rows back.
func (s Store) Gather(ctx context.Context, work func(Store) error) error {
	s.held = map[string][]string{}
	if err := work(s); err != nil {
		return err
	}
	for _, start := range slices.Sorted(maps.Keys(s.held)) {
		if err := s.send(ctx, start, s.held[start]); err != nil {
			return err
		}
	}
	return nil
}
