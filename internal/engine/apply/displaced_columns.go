package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// align gives the table of displaced rows the model's columns, and makes the table if rows are coming.
// The record comes first, so that no crash leaves rows that restore cannot find.
func (d *displacedRows) align(ctx context.Context, coming bool) (state.Columns, error) {
	relation := state.DisplacedName(d.Dialect, d.Step.Relation)
	old, err := d.readArchive(ctx, relation, d.Next.Columns)
	if err != nil || (old.columns == nil && !coming) {
		return nil, err
	}
	record := d.newRecord(state.Displaced)
	record.Cause, record.Build = "rows that builds displaced", d.Store.Run
	if !coming {
		record.Since, record.Build = old.record.Since, old.record.Build
	}
	record.Built = state.Built{
		Columns: d.Next.Columns, Key: d.Next.Key, Strategy: d.Next.Strategy, Volatile: d.Next.Volatile,
	}
	note := func(built state.Built) error {
		next := record
		if next.Relation, next.Built = relation, built; old.record != nil && sameJSON(next, *old.record) {
			return nil
		}
		err := d.AppendRecord(ctx, relation, old.record, next)
		next.Seq = old.record.Sequence() + 1
		old.record = &next
		return err
	}
	if old.columns == nil {
		if err := note(record.Built); err != nil {
			return nil, err
		}
		query := d.Dialect.EmptyRow(slices.Concat(d.Next.Columns.Plain(), ownColumns(d.Dialect)))
		_, err := d.Dialect.Replace(ctx, d.Conn, adapters.Replacement{
			Relation: relation, Query: query, Private: true, CopyOf: d.Original(d.Step.Relation),
		})
		return d.Next.Columns, err
	}
	convertible, err := d.convertible(ctx, relation, old.columns)
	if err != nil {
		return nil, err
	}
	columns, renames, changes := d.alignment(old.columns, convertible)
	if len(renames) > 0 && !d.Can.TransactionalDDL {
		intent := record.Built
		intent.Columns = old.columns
		for _, rename := range slices.Concat(d.Naming.Sequence(renames)) {
			intent.Intent = append(intent.Intent, state.Migration{Rename: rename})
		}
		if err := note(intent); err != nil {
			return nil, err
		}
	}
	if changes = append(d.renames.changes(old.columns.Plain(), renames), changes...); len(changes) > 0 {
		if err := d.Dialect.Alter(ctx, d.Conn, adapters.Alteration{Table: relation, Changes: changes}); err != nil {
			return nil, err
		}
	}
	record.Built.Columns = columns
	return columns, note(record.Built)
}

// convertible gives the ids of the columns that this build converts, and whose displaced values all survive.
func (d *displacedRows) convertible(
	ctx context.Context, relation schema.Relation, stored state.Columns,
) (ids []string, err error) {
	for _, change := range d.Step.Changes {
		now, _ := d.Next.Columns.Named(d.Naming, change.Column)
		column, _ := stored.ByID(now.ID())
		if change.Kind != evolve.Convert || column.Type != change.From {
			continue
		}
		value := "t." + d.Quote(column.Name)
		back := d.Dialect.TryConvert(d.Dialect.TryConvert(value, column.Type, now.Type), now.Type, column.Type)
		altered, err := d.Count(ctx, d.Dialect.Name(relation), "NOT "+d.Dialect.Same(back, value, column.Type))
		if err != nil {
			return nil, err
		}
		if altered == 0 {
			ids = append(ids, column.ID())
		}
	}
	return ids, nil
}

// alignment works out how displaced rows get the model's columns with no value lost. A column that the
// model has dropped stays. A column whose values do not fit its new type stays too, beside a new column.
func (d *displacedRows) alignment(
	stored state.Columns, convertible []string,
) (columns state.Columns, renames []schema.Rename, changes []adapters.Change) {
	spare := func(name string) string {
		for n := 1; ; n++ {
			taken := slices.Concat(stored.Names(), d.Next.Columns.Names(), columns.Names())
			if candidate := fmt.Sprintf("%.50s_%d", name, n); !d.Naming.Has(taken, candidate) {
				return candidate
			}
		}
	}
	for _, column := range stored {
		before := column.Name
		now, inModel := d.Next.Columns.ByID(column.ID())
		_, repeated := columns.ByID(column.ID())
		switch widens := evolve.Fits(d.Dialect, column.Type, now.Type) || slices.Contains(convertible, column.ID()); {
		case inModel && !repeated && (widens || evolve.Fits(d.Dialect, now.Type, column.Type)):
			column.Identity, column.Name = now.ID(), now.Name
			if widens && !evolve.SameType(d.Dialect, column.Type, now.Type) {
				changes = append(changes, adapters.Change{Kind: adapters.Retype, Column: column.Column, To: now.Type})
				column.Type = now.Type
			}
		case inModel || d.Naming.Has(d.Next.Columns.Names(), column.Name):
			column.Name = spare(column.Name)
			column.Identity = column.Name + "@retired"
		}
		if columns = append(columns, column); !d.Naming.Same(before, column.Name) {
			renames = append(renames, schema.Rename{From: before, To: column.Name})
		}
	}
	for _, column := range d.Next.Columns {
		if _, has := columns.ByID(column.ID()); !has {
			columns = append(columns, column)
			changes = append(changes, adapters.Change{Kind: adapters.Add, Column: column.Column})
		}
	}
	return columns, renames, changes
}
