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

// renamer renames a table's columns in place, and records the renames.
type renamer struct{ *Writer }

// renameWork is given the model's table, and the planned renames that the table does not show yet.
type renameWork func(ctx context.Context, table *adapters.Table, pending []schema.Rename) error

// status says what is left of each planned rename. It takes no lock.
func (rn renamer) status(ctx context.Context) (found []decide.ColumnMigration, err error) {
	if rn.Step.Renaming == nil {
		return nil, nil
	}
	if rn.Record, err = rn.Store.Record(ctx, rn.Step.Relation); err != nil {
		return nil, err
	}
	_, pending, err := rn.inspect(ctx)
	for _, migration := range rn.migrations() {
		decision := evolve.AlreadyRenamed
		if rn.recorded() {
			decision = evolve.Done
		} else if slices.Contains(pending, migration.Rename) {
			decision = evolve.RenameInPlace
		}
		found = append(found, decide.ColumnMigration{
			Model: rn.Step.Name, From: migration.From, To: migration.To, Discovery: migration.Discovery, Decision: decision,
		})
	}
	return found, err
}

// unlessRecorded runs work on a claimed model, unless this build has recorded the model's renames.
func (rn renamer) unlessRecorded(ctx context.Context, work renameWork) error {
	if rn.Step.Renaming == nil || rn.recorded() {
		return nil
	}
	if err := rn.CheckCurrent(); err != nil {
		return err
	}
	table, pending, err := rn.inspect(ctx)
	if err != nil {
		return err
	}
	return rn.WithDDL(ctx, func() error { return work(ctx, table, pending) })
}

// all makes and records the renames that come before a claimed model's write, where no activities have.
func (rn renamer) all(ctx context.Context) error {
	if !rn.Step.RenamesFirst() {
		return nil
	}
	if err := rn.unlessRecorded(ctx, rn.rename); err != nil {
		return err
	}
	return rn.unlessRecorded(ctx, rn.settle)
}

// rename runs the pending renames. Without transactional DDL it stores its intent, and leaves the record to settle.
func (rn renamer) rename(ctx context.Context, table *adapters.Table, pending []schema.Rename) error {
	alter := func(views adapters.Views) error {
		return rn.table.alter(ctx, rn.changes(table.Columns, pending), views)
	}
	if rn.Can.TransactionalDDL {
		if err := rn.aliases.follow(ctx, rn.columns, alter); err != nil {
			return err
		}
		return rn.record(ctx, len(pending) > 0)
	}
	if len(pending) == 0 {
		return rn.settle(ctx, table, nil)
	}
	intent := rn.Built()
	if intent.Intent = rn.migrations(); len(intent.Columns) == 0 {
		intent.Columns = intent.Columns.Identify(rn.Naming, table.Columns, 0)
	}
	if err := rn.Save(ctx, intent); err != nil {
		return err
	}
	return alter(nil)
}

// settle has the alias views follow the renames that the table shows, and records those renames.
func (rn renamer) settle(ctx context.Context, _ *adapters.Table, pending []schema.Rename) error {
	if len(pending) > 0 {
		return rn.stale("the column %s of %s has come back", pending[0].From, rn.Step.Relation)
	}
	// After a crash, all that is known is that the table has the new names.
	ours := rn.Attempt == 1 && rn.Record != nil && rn.Record.Run == rn.Store.Run && len(rn.Built().Intent) > 0
	if err := rn.aliases.follow(ctx, rn.columns, func(adapters.Views) error { return nil }); err != nil {
		return err
	}
	return rn.record(ctx, ours)
}

// record writes the migration records and the model's state. ours says that this build ran the renames.
func (rn renamer) record(ctx context.Context, ours bool) error {
	all := rn.migrations()
	ran := func(m state.Migration) bool { return ours && slices.Index(all, m) >= rn.Step.Renaming.Ran }
	if err := rn.Store.RecordMigrations(ctx, rn.Step.Name, rn.Step.Relation, all, ran); err != nil {
		return err
	}
	built := rn.Step.Renaming.Result
	built.RenamedIn = rn.Store.Run
	return rn.Save(ctx, built)
}

// columns is the table's columns after the renames.
func (rn renamer) columns() state.Columns { return rn.Step.Renaming.Result.Columns }

// recorded reports whether this build has recorded its renames.
func (rn renamer) recorded() bool { return rn.Built().RenamedIn == rn.Store.Run }

// migrations gives the planned renames, each with its id.
func (rn renamer) migrations() []state.Migration {
	all := slices.Clone(rn.Step.Renaming.Steps)
	for i := range all {
		if all[i].ID == "" {
			all[i].ID = fmt.Sprintf("%s:%d", rn.Store.Run, i+1)
		}
	}
	return all
}

// changes orders renames that happen at once. Renames that form a cycle pass through spare names.
func (rn renamer) changes(columns []schema.Column, renames []schema.Rename) (changes []adapters.Change) {
	ordered, circular := rn.Naming.Sequence(renames)
	var closing []adapters.Change
	for i, rename := range slices.Concat(ordered, circular) {
		column, _ := rn.Naming.Find(columns, rename.From)
		if i >= len(ordered) {
			spare := rn.Naming.Syntax.Stored(fmt.Sprintf("_moult_swap_%d", i), false)
			closing = append(closing, adapters.Change{
				Kind: adapters.Rename, Column: schema.Column{Name: spare, Type: column.Type}, To: rename.To,
			})
			rename.To = spare
		}
		changes = append(changes, adapters.Change{Kind: adapters.Rename, Column: column, To: rename.To})
	}
	return append(changes, closing...)
}

// inspect reads the model's table, which the plan expects to be there, and gives the
// planned renames that the table does not show yet.
func (rn renamer) inspect(ctx context.Context) (table *adapters.Table, pending []schema.Rename, err error) {
	if table, err = rn.Dialect.Inspect(ctx, rn.Conn, rn.Step.Relation); err != nil {
		return nil, nil, err
	}
	if table == nil || table.View {
		return nil, nil, rn.stale("the table %s has been dropped", rn.Step.Relation)
	}
	if rn.Step.Renaming == nil || rn.recorded() {
		return table, nil, nil
	}
	stored, steps := schema.Names(table.Columns), rn.Step.Renaming.Steps[rn.Step.Renaming.Ran:]
	pending = state.Renames(steps[evolve.Applied(rn.Naming, steps, stored):])
	if len(evolve.Feasible(rn.Naming, pending, stored)) < len(pending) {
		return nil, nil, rn.stale("the columns of %s have changed", rn.Step.Relation)
	}
	return table, pending, nil
}
