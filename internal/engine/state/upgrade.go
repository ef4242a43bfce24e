package state

import (
	"context"
	"fmt"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

// sealedFormat is the first format that stores no value from the environment in clear.
const sealedFormat = 2

// SealOldRecords rewrites what format 1 stored for a target, so that it holds no
// value from the environment. The target's list of runs is marked last, and says
// from then on that nothing is left to do.
func (s Store) SealOldRecords(ctx context.Context, home schema.Relation) error {
	old := fmt.Sprintf(" WHERE format < %d", sealedFormat)
	pending, err := adapters.Lookup(ctx, s.Conn, "SELECT count(*) FROM "+s.name(runs, home)+old)
	if err != nil || adapters.Int(pending.First()) == 0 {
		return err
	}
	others, err := s.Schemas(ctx, home, func(schema.Relation) bool { return true })
	if err != nil {
		return err
	}
	for _, in := range append(others, home) {
		if err := s.sealSchema(ctx, in); err != nil {
			return err
		}
	}
	if _, err := s.Conn.Exec(ctx, "DELETE FROM "+s.name(plans, home)+old); err != nil {
		return err
	}
	_, err = s.Conn.Exec(ctx, fmt.Sprintf("UPDATE %s SET format = %d%s", s.name(runs, home), sealedFormat, old))
	return err
}

func (s Store) sealSchema(ctx context.Context, in schema.Relation) error {
	if table, err := s.Dialect.Inspect(ctx, s.Conn, relations.in(s.Dialect, in)); table == nil {
		return err
	}
	table := s.name(relations, in)
	rows, err := s.Conn.Query(ctx, fmt.Sprintf("SELECT relation, seq, record FROM %s WHERE format < %d", table,
		sealedFormat))
	if err != nil {
		return err
	}
	// Records share statements, as a cloud warehouse takes seconds for each.
	const recordsAtOnce = 100
	var cases strings.Builder
	var keys []string
	for i, row := range rows.Values {
		record := adapters.Text(row[2])
		if sealed := string(s.Secrets.SealAll([]byte(record))); sealed != record {
			key := fmt.Sprintf("(relation = %s AND seq = %d)", s.text(adapters.Text(row[0])), adapters.Int(row[1]))
			keys = append(keys, key)
			fmt.Fprintf(&cases, " WHEN %s THEN %s", key, s.text(sealed))
		}
		if len(keys) == recordsAtOnce || cases.Len() > planPartBytes/2 || (len(keys) > 0 && i == len(rows.Values)-1) {
			if _, err := s.Conn.Exec(ctx, fmt.Sprintf("UPDATE %s SET format = %d, record = CASE%s END WHERE %s",
				table, sealedFormat, &cases, strings.Join(keys, " OR "))); err != nil {
				return err
			}
			cases.Reset()
			keys = nil
		}
	}
	return nil
}
