package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// Alter implements adapters.Operations. Everything follows a renamed column by
// itself, so what is in the way of the other changes is read after each rename.
func (d *dialect) Alter(ctx context.Context, c adapters.Conn, a adapters.Alteration) error {
	for _, change := range a.Changes {
		if err := d.fit(change.Column.Name); err != nil {
			return err
		}
		if err := d.fit(change.To); err != nil && change.Kind == adapters.Rename {
			return err
		}
	}
	if err := d.holdForAlter(ctx, c, a); err != nil {
		return err
	}
	for rest := a.Changes; len(rest) > 0; {
		a.Changes, rest = cutAtRename(rest)
		if err := d.alter(ctx, c, a); err != nil {
			return err
		}
	}
	return nil
}

// holdForAlter locks the views that will be made again after the first change has locked the table.
func (d *dialect) holdForAlter(ctx context.Context, c adapters.Conn, a adapters.Alteration) error {
	if len(a.Changes) == 0 {
		return nil
	}
	all, err := d.dependents(ctx, c, a.Table, nil)
	if len(all) == 0 {
		return err
	}
	var remade []object
	if slices.ContainsFunc(a.Changes,
		func(c adapters.Change) bool { return c.Kind == adapters.Drop || c.Kind == adapters.Retype }) {
		columns := standard.Map(a.Changes, func(c adapters.Change) string { return c.Column.Name })
		if remade, err = d.dependents(ctx, c, a.Table, columns); err != nil {
			return err
		}
	}
	return d.holdViews(ctx, c, all, remade)
}

// cutAtRename takes off the front either one rename or all the changes before the next.
func cutAtRename(changes []adapters.Change) (front, rest []adapters.Change) {
	next := slices.IndexFunc(changes, func(change adapters.Change) bool { return change.Kind == adapters.Rename })
	if next < 0 {
		return changes, nil
	}
	return changes[:max(next, 1)], changes[max(next, 1):]
}

func (d *dialect) alter(ctx context.Context, c adapters.Conn, a adapters.Alteration) error {
	var retyped, replaced, dropped []string
	for i, change := range a.Changes {
		switch {
		case change.Kind == adapters.Retype:
			retyped = append(retyped, change.Column.Name)
		case change.Kind == adapters.Drop && d.AddedAgain(a.Changes, i):
			replaced = append(replaced, change.Column.Name)
		case change.Kind == adapters.Drop:
			dropped = append(dropped, change.Column.Name)
		}
	}
	change := func() error { return blocked(standard.Run(ctx, c, d.alterStatements(a.Table, a.Changes)...)) }
	touched := slices.Concat(retyped, replaced, dropped)
	if len(touched) == 0 {
		return change()
	}
	views, err := d.reserveDependents(ctx, c, a.Table, touched)
	if err != nil {
		return err
	}
	all, err := d.attachments(ctx, c, a.Table)
	if err != nil {
		return err
	}
	// The server itself rebuilds the indexes and constraints of a retyped column. A replaced one starts as NULL.
	lifted := standard.Filter(all, func(at attachment) bool {
		return at.uses(retyped) && at.is(policy, trigger, defaultsTo) || at.uses(replaced) && !at.is(notNull)
	})
	return d.withoutViews(ctx, c, a.Table, views, a.Views, func() error {
		if err := detach(ctx, c, a.Table, lifted); err != nil {
			return err
		}
		if err := change(); err != nil {
			return err
		}
		return d.attach(ctx, c, a.Table, lifted)
	})
}

// alterStatements joins retypes that follow each other, as each statement rewrites the table.
func (d *dialect) alterStatements(table schema.Relation, changes []adapters.Change) (statements []string) {
	var joined []string
	for _, change := range changes {
		if change.Kind != adapters.Retype {
			statements, joined = append(statements, d.AlterStatement(table, change)), nil
			continue
		}
		name := quote(change.Column.Name)
		action := strings.Join([]string{"ALTER COLUMN", name, "TYPE", change.To, "USING",
			d.Convert(name, change.Column.Type, change.To)}, " ")
		if len(joined) == 0 || slices.Contains(joined, name) {
			statements, joined = append(statements, "ALTER TABLE "+d.Name(table)+" "+action), nil
		} else {
			statements[len(statements)-1] += ",\n  " + action
		}
		joined = append(joined, name)
	}
	return statements
}
