package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// InspectColumns reads the table's columns again, and says what is left of each rename.
func (b *Build) InspectColumns(ctx context.Context, attempt Attempt) (found []decide.ColumnMigration, err error) {
	err = b.onModel(ctx, attempt, func(w *writer) (err error) {
		if w.m.Renaming == nil {
			return nil
		}
		if w.record, err = w.store.Record(ctx, w.m.Relation); err != nil {
			return err
		}
		_, pending, err := w.inspect(ctx)
		for _, migration := range w.migrations() {
			decision := evolve.AlreadyRenamed
			if w.renamed() {
				decision = evolve.Done
			} else if slices.Contains(pending, migration.Rename) {
				decision = evolve.RenameInPlace
			}
			found = append(found, decide.ColumnMigration{
				Model: w.m.Name, From: migration.From, To: migration.To, Discovery: migration.Discovery, Decision: decision,
			})
		}
		return err
	})
	return found, err
}

// RenameColumns renames the columns that still have their old names. With
// transactional DDL it records them too; without, it first stores its intent.
func (b *Build) RenameColumns(ctx context.Context, attempt Attempt) error {
	return b.onModel(ctx, attempt, func(w *writer) error { return w.withRenames(ctx, w.renameColumns) })
}

// RecordRenames records the renames that the table shows and that have no record.
func (b *Build) RecordRenames(ctx context.Context, attempt Attempt) error {
	return b.onModel(ctx, attempt, func(w *writer) error { return w.withRenames(ctx, w.settleRenames) })
}

func (w *writer) settleRenames(ctx context.Context, _ *adapters.Table, pending []schema.Rename) error {
	if len(pending) > 0 {
		return w.stale("the column %s of %s has come back", pending[0].From, w.m.Relation)
	}
	// After a crash, all that is known is that the table has the new names.
	ours := w.attempt == 1 && w.record != nil && w.record.Run == w.store.Run && len(w.built().Intent) > 0
	if err := w.changing(ctx, w.renamedColumns, func(adapters.Views) error { return nil }); err != nil {
		return err
	}
	return w.recordRenames(ctx, ours)
}

// withRenames calls do with the table and the renames that it lacks, unless this build has recorded them.
func (w *writer) withRenames(ctx context.Context, do func(context.Context, *adapters.Table, []schema.Rename) error) error {
	if err := w.claim(ctx); err != nil || w.m.Renaming == nil || w.renamed() {
		return err
	}
	if err := w.checkCurrent(); err != nil {
		return err
	}
	table, pending, err := w.inspect(ctx)
	if err != nil {
		return err
	}
	return w.withDDL(ctx, func() error { return do(ctx, table, pending) })
}

func (w *writer) renameColumns(ctx context.Context, table *adapters.Table, pending []schema.Rename) error {
	alter := func(views adapters.Views) error { return w.alter(ctx, w.renameChanges(table.Columns, pending), views) }
	if w.can.TransactionalDDL {
		if err := w.changing(ctx, w.renamedColumns, alter); err != nil {
			return err
		}
		return w.recordRenames(ctx, len(pending) > 0)
	}
	if len(pending) == 0 {
		return w.settleRenames(ctx, table, nil)
	}
	intent := w.built()
	if intent.Intent = w.migrations(); len(intent.Columns) == 0 {
		intent.Columns = intent.Columns.Identify(w.naming, table.Columns, 0)
	}
	if err := w.save(ctx, intent); err != nil {
		return err
	}
	return alter(nil)
}

func (w *writer) alter(ctx context.Context, changes []adapters.Change, views adapters.Views) error {
	if len(changes) == 0 {
		return nil
	}
	return w.d.Alter(ctx, w.conn, adapters.Alteration{Table: w.m.Relation, Changes: changes, Views: views})
}

// recordRenames writes the records and the state. ours says that this build ran the renames.
func (w *writer) recordRenames(ctx context.Context, ours bool) error {
	all := w.migrations()
	ran := func(m state.Migration) bool { return ours && slices.Index(all, m) >= w.m.Renaming.Ran }
	if err := w.store.RecordMigrations(ctx, w.m.Name, w.m.Relation, all, ran); err != nil {
		return err
	}
	built := w.m.Renaming.Result
	built.RenamedIn = w.store.Run
	return w.save(ctx, built)
}

func (w *writer) renamedColumns() state.Columns { return w.m.Renaming.Result.Columns }

// renamed reports whether this build has recorded its renames.
func (w *writer) renamed() bool { return w.built().RenamedIn == w.store.Run }

// migrations gives the planned renames, each with its id.
func (w *writer) migrations() []state.Migration {
	all := slices.Clone(w.m.Renaming.Steps)
	for i := range all {
		if all[i].ID == "" {
			all[i].ID = fmt.Sprintf("%s:%d", w.store.Run, i+1)
		}
	}
	return all
}

// renameChanges orders renames that happen at once. Those that go round in a circle
// pass through spare names.
func (w *writer) renameChanges(columns []schema.Column, renames []schema.Rename) (changes []adapters.Change) {
	ordered, circular := w.naming.Sequence(renames)
	var closing []adapters.Change
	for i, rename := range slices.Concat(ordered, circular) {
		column, _ := w.naming.Find(columns, rename.From)
		if i >= len(ordered) {
			spare := w.naming.Syntax.Stored(fmt.Sprintf("_moult_swap_%d", i), false)
			closing = append(closing, adapters.Change{Kind: adapters.Rename, Column: schema.Column{Name: spare, Type: column.Type}, To: rename.To})
			rename.To = spare
		}
		changes = append(changes, adapters.Change{Kind: adapters.Rename, Column: column, To: rename.To})
	}
	return append(changes, closing...)
}

// inspect reads the model's table, which the plan expects to be there, and gives the
// planned renames that it does not show yet.
func (w *writer) inspect(ctx context.Context) (table *adapters.Table, pending []schema.Rename, err error) {
	if w.script != nil {
		table = w.script.table(w.m)
	} else if table, err = w.d.Inspect(ctx, w.conn, w.m.Relation); err != nil {
		return nil, nil, err
	}
	if table == nil || table.View {
		return nil, nil, w.stale("the table %s has been dropped", w.m.Relation)
	}
	if w.m.Renaming == nil || w.renamed() {
		return table, nil, nil
	}
	stored, steps := schema.Names(table.Columns), w.m.Renaming.Steps[w.m.Renaming.Ran:]
	pending = state.Renames(steps[evolve.Applied(w.naming, steps, stored):])
	if len(evolve.Feasible(w.naming, pending, stored)) < len(pending) {
		return nil, nil, w.stale("the columns of %s have changed", w.m.Relation)
	}
	return table, pending, nil
}
