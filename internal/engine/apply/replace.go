package apply

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Replace swaps in the contents that r names, and archives the old table if the plan says so.
func (w *Writer) Replace(ctx context.Context, r adapters.Replacement) (rows int64, err error) {
	step := w.Step
	r.Relation, r.Storage = step.Relation, step.Storage
	if r.Old, err = w.table.oldRelation(ctx, r.View); err != nil {
		return 0, err
	}
	if r.Archive, err = w.KeepArchive(ctx, r.Old); err != nil {
		return 0, err
	}
	r.Renamed, r.AccessFrom = renameMap(step.Renamed), step.AccessFrom
	err = w.aliases.follow(ctx, w.table.nextColumns, func(views adapters.Views) error {
		r.Views = views
		if rows, err = w.Dialect.Replace(ctx, w.Conn, r); err != nil || !step.DynamicColumns {
			return err
		}
		return w.table.learnColumns(ctx)
	})
	return rows, err
}

// oldRelation is what has the model's name, after the renames that join this write. view says what replaces it.
func (tc tableChanger) oldRelation(ctx context.Context, view bool) (*adapters.Table, error) {
	step := tc.Step
	if step.Renaming == nil {
		if step.Old == nil && tc.Record.Sequence() != step.Seq {
			return tc.Dialect.Inspect(ctx, tc.Conn, step.Relation)
		}
		if step.Old == nil && tc.Built().Materialized == model.View && !view && !tc.Can.TransactionalDDL {
			// A build that stopped between dropping the view and naming its table has left that table.
			return &adapters.Table{Relation: step.Relation, View: true}, nil
		}
		return step.Old, nil
	}
	if step.RenameWithDelta {
		table, pending, err := tc.renames.inspect(ctx)
		if err != nil {
			return nil, err
		}
		if err := tc.renames.rename(ctx, table, pending); err != nil {
			return nil, err
		}
	}
	old := *step.Old
	old.Columns = tc.renames.columns().Plain()
	return &old, nil
}

// learnColumns reads the dynamic columns that the data has given a relation.
func (tc tableChanger) learnColumns(ctx context.Context) error {
	table, err := tc.Dialect.Inspect(ctx, tc.Conn, tc.Step.Relation)
	if table == nil || tc.Step.Materialized.KeepsHistory() {
		return err
	}
	tc.Next.Columns = tc.Next.Columns.Identify(tc.Naming, table.Columns, tc.Record.Sequence()+1)
	tc.Next.Outputs = table.Columns
	return nil
}

// dropSide drops the side table of a microbatch rebuild, and records that it is gone.
func (tc tableChanger) dropSide(ctx context.Context, side schema.Relation) error {
	if err := tc.Dialect.Drop(ctx, tc.Conn, adapters.Table{Relation: side}); err != nil {
		return err
	}
	old, err := tc.Store.Record(ctx, side)
	if !old.Is(state.Side) {
		return err
	}
	return tc.AppendRecord(ctx, side, old, tc.newRecord(state.Gone))
}

func renameMap(renames []schema.Rename) map[string]string {
	byOldName := make(map[string]string, len(renames))
	for _, rename := range renames {
		byOldName[rename.From] = rename.To
	}
	return byOldName
}
