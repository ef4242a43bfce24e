package sqlserver

import (
	"context"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// storedColumn holds the properties that ALTER COLUMN resets unless they are stated again.
type storedColumn struct {
	typ, collation string
	nullable       bool
}

func (d *dialect) readColumn(ctx context.Context, c adapters.Conn, table schema.Relation, name string) (storedColumn, error) {
	rows, err := c.Query(ctx, "SELECT "+typeText+", c.collation_name, c.is_nullable FROM sys.columns AS c "+
		"WHERE c.object_id = "+d.id(table)+" AND c.name = "+text(name))
	if len(rows.Values) == 0 {
		return storedColumn{nullable: true}, err
	}
	row := rows.Values[0]
	return storedColumn{adapters.Text(row[0]), adapters.Text(row[1]), row[2] == true}, nil
}

func (d *dialect) alterColumn(table schema.Relation, name string, column storedColumn) string {
	statement := "ALTER TABLE " + d.local(table) + " ALTER COLUMN " + quote(name) + " " + column.typ
	if column.collation != "" && isText(column.typ) {
		statement += " COLLATE " + column.collation
	}
	if column.nullable {
		return statement + " NULL"
	}
	return statement + " NOT NULL"
}

func (d *dialect) forbidNulls(ctx context.Context, c adapters.Conn, table schema.Relation, names []string) error {
	for _, name := range names {
		column, err := d.readColumn(ctx, c, table, name)
		if err == nil && column.nullable && column.typ != "" {
			column.nullable = false
			err = standard.Run(ctx, c, d.alterColumn(table, name, column))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rename calls sp_rename, which reads the old name as SQL and takes the new name literally: brackets would become a
// part of the new name.
func rename(quoted, to, kind string) string {
	return "EXEC sp_rename " + text(quoted) + ", " + text(to) + ", " + text(kind)
}

// RenameCommand implements adapters.Expressions.
func (d *dialect) RenameCommand(table adapters.Table, column, to string) string {
	if column == "" {
		return rename(d.local(table.Relation), to, "OBJECT")
	}
	return rename(d.local(table.Relation)+"."+quote(column), to, "COLUMN")
}

// Change implements standard.Changer.
func (d *dialect) Change(ctx context.Context, c adapters.Conn, table schema.Relation, change adapters.Change) error {
	name := change.Column.Name
	alter := "ALTER TABLE " + d.local(table)
	switch change.Kind {
	case adapters.Rename:
		return standard.Run(ctx, c, rename(d.local(table)+"."+quote(name), change.To, "COLUMN"))
	case adapters.Add:
		return standard.Run(ctx, c, alter+" ADD "+quote(name)+" "+change.Column.Type+" NULL")
	case adapters.Drop:
		return standard.Run(ctx, c, alter+" DROP COLUMN "+quote(name))
	}
	column, err := d.readColumn(ctx, c, table, name)
	if err == nil && d.losesOffset(change.Column.Type, change.To) {
		err = standard.Run(ctx, c, "UPDATE "+d.local(table)+" SET "+quote(name)+" = "+inUTC(quote(name)))
	}
	if err != nil {
		return err
	}
	column.typ = change.To
	return standard.Run(ctx, c, d.alterColumn(table, name, column))
}

// Alter implements adapters.Operations. What is in the way is dropped first and
// created again at the end.
func (d *dialect) Alter(ctx context.Context, c adapters.Conn, a adapters.Alteration) (err error) {
	var all []attachment
	if slices.ContainsFunc(a.Changes, func(change adapters.Change) bool { return change.Kind != adapters.Add }) {
		if all, err = d.attachments(ctx, c, a.Table); err != nil {
			return err
		}
	}
	lifted, restored := d.inTheWay(all, a.Changes)
	if err := detach(ctx, c, lifted); err != nil {
		return err
	}
	if err := d.Dialect.Alter(ctx, c, a); err != nil {
		return blocked(err)
	}
	if err := d.attach(ctx, c, a.Table, restored); err != nil {
		return err
	}
	return d.refreshViews(ctx, c, a.Table)
}

// inTheWay gives the attachments that stop the changes, as defined before the changes and after.
func (d *dialect) inTheWay(all []attachment, changes []adapters.Change) (before, after []attachment) {
	for _, a := range all {
		stops, now := false, []attachment{a}
		for i, change := range changes {
			if len(now) == 0 || !d.Mentions(now[0].body, change.Column.Name) {
				continue
			}
			stops = stops || change.Kind == adapters.Drop || change.Kind == adapters.Retype ||
				change.Kind == adapters.Rename && a.isText
			switch {
			case change.Kind == adapters.Rename:
				now = d.following(now, map[string]string{change.Column.Name: change.To})
			case change.Kind == adapters.Drop && (a.kind == defaultValue || !d.AddedAgain(changes, i)):
				now = d.without(now, change.Column.Name)
			}
		}
		if stops {
			before, after = append(before, a), append(after, now...)
		}
	}
	return before, after
}

// refreshViews refreshes the views that read a relation, and the views over those views. Until then a view with a *
// gives the new columns by position, under the old names. A view that is no longer valid is left to fail when read.
func (d *dialect) refreshViews(ctx context.Context, c adapters.Conn, r schema.Relation) error {
	// The server nests views no deeper.
	const deepest = 32
	level := []schema.Relation{r}
	for range deepest {
		var next []schema.Relation
		for _, read := range level {
			rows, err := standard.Texts(ctx, c, `SELECT DISTINCT e.referencing_schema_name, e.referencing_entity_name
FROM sys.dm_sql_referencing_entities(`+text(d.local(read))+`, N'OBJECT') AS e
WHERE OBJECTPROPERTY(e.referencing_id, 'IsView') = 1 AND OBJECTPROPERTY(e.referencing_id, 'IsSchemaBound') = 0`)
			if err != nil {
				return err
			}
			for _, row := range rows {
				if view := (schema.Relation{Schema: row[0], Name: row[1]}); !slices.Contains(next, view) {
					next = append(next, view)
				}
			}
		}
		level = nil
		for _, view := range next {
			_, err := c.Describe(ctx, "SELECT * FROM "+d.local(view))
			const starLostAColumn = 4502
			if hasNumber(err, starLostAColumn) {
				err = nil
			}
			if adapters.Rejection(ctx, err) != nil {
				continue
			}
			if err == nil {
				err = standard.Run(ctx, c, "EXEC sp_refreshview "+text(d.local(view)))
			}
			if adapters.Rejection(ctx, err) != nil {
				return diag.ViewInTheWay.Errorf("the view %s depends on %s, and cannot be refreshed: %v", view, r, err).
					WithHint("Nothing was changed. Give moult's user ALTER on the view, or change or drop it.")
			}
			if err != nil {
				return err
			}
			level = append(level, view)
		}
	}
	return nil
}
