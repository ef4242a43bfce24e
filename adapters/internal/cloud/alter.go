// Package cloud holds what the adapters for Databricks, Snowflake and BigQuery
// share: warehouses where each schema change commits alone and takes a while.
package cloud

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// Table is a stored table, with all that decides how its columns can change.
type Table interface {
	// Refusal is nil if a change can be made.
	Refusal(ctx context.Context, change adapters.Change) (*adapters.Refusal, error)
	// InPlace reports whether a Retype needs no copy.
	InPlace(change adapters.Change) bool
	// Statements makes changes of one kind, in place.
	Statements(changes []adapters.Change) []string
	// Rewrite is the one statement that replaces the table by a query of its own
	// rows, whose result has these columns.
	Rewrite(columns []schema.Column, query string) string
}

// Reader reads a Table as it is now.
type Reader func(ctx context.Context, c adapters.Conn, table schema.Relation) (Table, error)

// Refusal does the job of adapters.Operations' Refusal.
func (read Reader) Refusal(
	ctx context.Context, c adapters.Conn, name schema.Relation, change adapters.Change,
) (*adapters.Refusal, error) {
	table, err := read(ctx, c, name)
	if err != nil {
		return nil, err
	}
	return table.Refusal(ctx, change)
}

// Alter does the job of adapters.Operations' Alter. Neighbouring changes of one kind
// go together, so that a table is copied once and a limit on updates is spared.
func (read Reader) Alter(ctx context.Context, c adapters.Conn, d standard.Dialect, a adapters.Alteration) error {
	if len(a.Changes) == 0 {
		return nil
	}
	stored, err := d.Self.Inspect(ctx, c, a.Table)
	if err != nil {
		return err
	}
	if stored == nil {
		return Missing(a.Table)
	}
	columns := stored.Columns
	for pending := d.Pending(columns, a.Changes); len(pending) > 0; {
		changes := alike(pending)
		pending = pending[len(changes):]
		table, err := read(ctx, c, a.Table)
		if err != nil {
			return err
		}
		before := columns
		for _, change := range changes {
			if err := refuse(ctx, table, a.Table, change); err != nil {
				return err
			}
			columns = d.Changed(columns, change)
		}
		statements := table.Statements(changes)
		if slices.ContainsFunc(changes,
			func(c adapters.Change) bool { return c.Kind == adapters.Retype && !table.InPlace(c) }) {
			statements = []string{table.Rewrite(columns, converted(d, a.Table, before, columns))}
		}
		if err := standard.Run(ctx, c, statements...); err != nil {
			return err
		}
	}
	return nil
}

// alike gives the first changes, as far as they are of one kind and to different columns.
func alike(changes []adapters.Change) []adapters.Change {
	for i, change := range changes {
		touched := slices.ContainsFunc(changes[:i], func(earlier adapters.Change) bool {
			return strings.EqualFold(earlier.Column.Name, change.Column.Name) ||
				change.Kind == adapters.Rename && strings.EqualFold(earlier.To, change.Column.Name)
		})
		if touched || change.Kind != changes[0].Kind {
			return changes[:i]
		}
	}
	return changes
}

func refuse(ctx context.Context, table Table, name schema.Relation, change adapters.Change) error {
	refusal, err := table.Refusal(ctx, change)
	if refusal == nil {
		return err
	}
	return diag.ChangeRefused.Errorf("cannot %s the column %s of %s: %s", change.Kind, change.Column.Name, name,
		refusal.Reason).
		WithHint("%s", refusal.Remedy)
}

func converted(d standard.Dialect, table schema.Relation, from, to []schema.Column) string {
	items := make([]string, len(from))
	for i, column := range from {
		// Qualified, a name is the stored column even where aliases are in scope.
		name := d.Grammar.Quote(column.Name)
		items[i] = d.Self.Convert("_moult_row."+name, column.Type, to[i].Type) + " AS " + name
	}
	return "SELECT " + strings.Join(items, ", ") + " FROM " + d.Self.Name(table) + " AS _moult_row"
}

// CopyWouldLose is the refusal of a Retype whose copy would not have something
// that the table has. It is nil if lost is empty.
func CopyWouldLose(lost []string, otherWay string) *adapters.Refusal {
	if len(lost) == 0 {
		return nil
	}
	return &adapters.Refusal{
		Reason: "this change of type takes a copy of the table, which would lose its " + strings.Join(lost, " and "),
		Remedy: "Cast the column to its stored type in the model, or change its type by hand." + otherWay,
	}
}

// Missing is the error for a table that has to be there.
func Missing(table schema.Relation) error {
	return &adapters.Error{Message: fmt.Sprintf("the table %s does not exist", table), Offset: -1}
}
