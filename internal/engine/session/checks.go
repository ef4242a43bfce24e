package session

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/audit"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
)

// Query reads rows that a step has written, or is about to write.
func (s *Session) Query(ctx context.Context, query string) (adapters.Rows, error) {
	return s.checks.Query(ctx, query)
}

// lookup is Query for what adapters.Lookup suits.
func (s *Session) lookup(ctx context.Context, query string) (adapters.Rows, error) {
	return adapters.Lookup(ctx, s.checks, query)
}

// Count counts the rows t of from that meet a condition, or all of them if where is "".
func (s *Session) Count(ctx context.Context, from, where string) (int64, error) {
	query := "SELECT count(*) FROM " + from + " AS t"
	if where != "" {
		query += " WHERE " + where
	}
	rows, err := s.lookup(ctx, query)
	return adapters.Int(rows.First()), err
}

// Comparer compares sets of rows in this session.
func (s *Session) Comparer() rowdiff.Comparer {
	return rowdiff.Comparer{Dialect: s.Dialect, Query: s.lookup}
}

// Misfit shows a value, among the rows q of from, that a conversion would change. It is "" if there is none.
func (s *Session) Misfit(ctx context.Context, from, value, fromType, toType string) (string, error) {
	if evolve.Fits(s.Dialect, fromType, toType) {
		return "", nil
	}
	altered := s.Dialect.Altered(value, fromType, toType)
	rows, err := s.Query(ctx, s.Dialect.Limit("SELECT "+value+" AS v FROM "+from+" AS q WHERE "+altered, 1))
	if failure := adapters.Rejection(ctx, err); failure != nil {
		return failure.Message, nil
	}
	if len(rows.Values) == 0 {
		return "", err
	}
	return audit.ShowValue(s.Dialect, rows.Columns[0], rows.First()), nil
}
