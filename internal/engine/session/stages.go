package session

import (
	"cmp"
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// Staged is rows in a staging table, ready to be written.
type Staged struct {
	Relation schema.Relation
	// Name stands for the rows in a FROM clause.
	Name    string
	Columns []schema.Column
	Rows    int64
}

// Set is the staged rows as one side of a comparison.
func (s Staged) Set() rowdiff.Set { return rowdiff.Set{From: s.Name, Columns: s.Columns} }

func (s *Session) stageName(beside schema.Relation) schema.Relation {
	s.stagesMade++
	return state.StageName(s.Dialect, beside, s.Store.Run, s.Attempt, s.stagesMade)
}

// Original is the table whose grants and access policies must also guard a private copy of table's rows.
func (s *Session) Original(table schema.Relation) schema.Relation { return cmp.Or(s.AccessFrom, table) }

// Stage stores a query's rows until the enclosing WithDDL ends.
func (s *Session) Stage(ctx context.Context, beside schema.Relation, query string) (schema.Relation, int64, error) {
	stage, rows, err := s.Dialect.Stage(ctx, s.Conn, s.stageName(beside), s.Original(beside), query)
	if err == nil {
		s.stages = append(s.stages, stage)
	}
	return stage, rows, err
}

// StageTable is Stage in an ordinary table, which may be larger than memory and can be
// swapped in for another table.
func (s *Session) StageTable(ctx context.Context, beside schema.Relation, query string) (schema.Relation, error) {
	table := s.stageName(beside)
	s.stages = append(s.stages, table)
	_, err := s.Dialect.Replace(ctx, s.Conn, adapters.Replacement{
		Relation: table, Query: query, Private: true, CopyOf: s.Original(beside),
	})
	return table, err
}
