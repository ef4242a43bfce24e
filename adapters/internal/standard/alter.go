package standard

import (
	"context"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

// Changer is implemented by a dialect that makes a single change in its own way.
type Changer interface {
	// Change makes one change, which has not been made yet.
	Change(ctx context.Context, c adapters.Conn, table schema.Relation, change adapters.Change) error
}

// Change implements Changer.
func (d Dialect) Change(ctx context.Context, c adapters.Conn, table schema.Relation, change adapters.Change) error {
	return Run(ctx, c, d.AlterStatement(table, change))
}

// RenameCommand implements adapters.Expressions.
func (d Dialect) RenameCommand(table adapters.Table, column, to string) string {
	if column != "" {
		return d.AlterStatement(table.Relation, adapters.Change{
			Kind: adapters.Rename, Column: schema.Column{Name: column}, To: to,
		})
	}
	target := d.Grammar.Quote(to)
	if d.RenameTakesSchema {
		target = d.Self.Name(table.Relation.Sibling(to))
	}
	return "ALTER " + Kind(table.View) + " " + d.Self.Name(table.Relation) + " RENAME TO " + target
}

// AlterStatement is the standard statement for a change.
func (d Dialect) AlterStatement(table schema.Relation, change adapters.Change) string {
	alter, column := "ALTER TABLE "+d.Self.Name(table), d.Grammar.Quote(change.Column.Name)
	switch change.Kind {
	case adapters.Rename:
		return alter + " RENAME COLUMN " + column + " TO " + d.Grammar.Quote(change.To)
	case adapters.Add:
		return alter + " ADD COLUMN " + column + " " + change.Column.Type
	case adapters.Drop:
		return alter + " DROP COLUMN " + column
	}
	return alter + " ALTER COLUMN " + column + " SET DATA TYPE " + change.To
}

// Alter implements adapters.Operations, a statement for each change. Without
// transactional DDL it passes over the changes that an earlier try made.
func (d Dialect) Alter(ctx context.Context, c adapters.Conn, a adapters.Alteration) error {
	var changer Changer = d
	if own, ok := d.Self.(Changer); ok {
		changer = own
	}
	changes := a.Changes
	if !d.Can.TransactionalDDL && len(changes) > 0 {
		table, err := d.Self.Inspect(ctx, c, a.Table)
		if err != nil {
			return err
		}
		if table != nil {
			changes = d.Pending(table.Columns, changes)
		}
	}
	for _, change := range changes {
		if err := changer.Change(ctx, c, a.Table, change); err != nil {
			return err
		}
	}
	return nil
}

// Pending gives the longest tail of changes that a table's columns still allow, provided that the columns show the
// change before the tail as made. Otherwise Pending gives all the changes, for the warehouse to say what is wrong.
func (d Dialect) Pending(columns []schema.Column, changes []adapters.Change) []adapters.Change {
	for done := range len(changes) + 1 {
		if (done == 0 || d.shows(columns, changes[done-1])) && d.allows(columns, changes[done:]) {
			return changes[done:]
		}
	}
	return changes
}

func (d Dialect) shows(columns []schema.Column, change adapters.Change) bool {
	column, stored := d.Find(columns, change.Column.Name)
	switch change.Kind {
	case adapters.Rename:
		_, renamed := d.Find(columns, change.To)
		return renamed && !stored
	case adapters.Drop:
		return !stored
	case adapters.Retype:
		return stored && column.Type == change.To
	}
	return stored
}

func (d Dialect) allows(columns []schema.Column, changes []adapters.Change) bool {
	for _, change := range changes {
		column, stored := d.Find(columns, change.Column.Name)
		_, taken := d.Find(columns, change.To)
		switch {
		case stored == (change.Kind == adapters.Add),
			change.Kind == adapters.Rename && taken && !d.SameName(column.Name, change.To),
			change.Kind == adapters.Retype && column.Type == change.To:
			return false
		}
		columns = d.Changed(columns, change)
	}
	return true
}

// Changed gives the columns that a table has after a change.
func (d Dialect) Changed(columns []schema.Column, change adapters.Change) []schema.Column {
	columns = slices.Clone(columns)
	i := slices.IndexFunc(columns, func(c schema.Column) bool { return d.SameName(c.Name, change.Column.Name) })
	switch {
	case change.Kind == adapters.Add:
		return append(columns, change.Column)
	case i < 0:
	case change.Kind == adapters.Drop:
		return slices.Delete(columns, i, i+1)
	case change.Kind == adapters.Rename:
		columns[i].Name = change.To
	default:
		columns[i].Type = change.To
	}
	return columns
}

// AddedAgain reports whether the column that changes[i] drops is added by a later change.
func (d Dialect) AddedAgain(changes []adapters.Change, i int) bool {
	return slices.ContainsFunc(changes[i+1:], func(later adapters.Change) bool {
		return later.Kind == adapters.Add && d.SameName(later.Column.Name, changes[i].Column.Name)
	})
}
