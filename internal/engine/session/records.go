package session

import (
	"context"

	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// Prepare makes a schema with its state tables, and lists the schema in the target's home schema.
func (s *Session) Prepare(ctx context.Context, home, in schema.Relation) error {
	isHome := s.Naming.Key(in) == s.Naming.Key(home)
	if err := s.Store.Prepare(ctx, in, isHome); err != nil || isHome {
		return err
	}
	return s.Store.AddSchema(ctx, home, in)
}

// AppendRecord gives a relation a new record, numbered to follow the record after.
func (s *Session) AppendRecord(
	ctx context.Context, relation schema.Relation, after *state.Record, record state.Record,
) error {
	record.Relation, record.Seq = relation, after.Sequence()+1
	return s.Store.Append(ctx, record)
}

// RecordOnce gives a new relation its first record, unless an earlier attempt has done so.
func (s *Session) RecordOnce(ctx context.Context, relation schema.Relation, record state.Record) error {
	if known, err := s.Store.Record(ctx, relation); err != nil || known != nil {
		return err
	}
	return s.AppendRecord(ctx, relation, nil, record)
}

// DescribeStored is a record's state, corrected to the columns that its table really has.
func (s *Session) DescribeStored(record *state.Record, columns []schema.Column) (built state.Built) {
	if record.Is(state.Model) {
		built, _ = evolve.Settle(s.Naming, record.Built, columns)
	}
	built.Columns = built.Columns.Identify(s.Naming, columns, record.Sequence()+1)
	return built
}
