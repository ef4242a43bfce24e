package sqlserver

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// attachment is an index, a constraint, a mask or a predicate. An attachment stops changes to its columns, and is
// dropped with its table.
type attachment struct {
	kind, name string
	// remove is empty if it need not be taken off.
	remove string
	// The statement that creates it is head, body and tail. Only body names the table's columns.
	head, body, tail string
	// isText marks a body that the server keeps as text, so that sp_rename cannot follow.
	isText bool
	// notNull lists the columns of a primary key.
	notNull []string
}

const (
	referringKey = "referring key"
	foreignKey   = "foreign key"
	defaultValue = "default"
	mask         = "mask"
	predicate    = "security policy"
)

func (a attachment) String() string { return "the " + a.kind + " " + a.name }

func (a attachment) isAccessPolicy() bool { return a.kind == mask || a.kind == predicate }

// isIndispensable marks an attachment that is never given up with its column: putting it back fails instead.
func (a attachment) isIndispensable() bool { return a.kind == referringKey || a.isAccessPolicy() }

// attachments lists a table's, in the order in which they can be created.
func (d *dialect) attachments(ctx context.Context, c adapters.Conn, table schema.Relation) ([]attachment, error) {
	all, err := d.accessPolicies(ctx, c, table, table)
	if err != nil {
		return nil, err
	}
	indexes, err := readIndexes(ctx, c, "i.object_id = "+d.id(table))
	if err != nil {
		return nil, err
	}
	all = append(all, standard.Map(indexes, func(i index) attachment { return d.indexAttachment(table, i) })...)
	rules, err := standard.Texts(ctx, c, `SELECT name, definition, NULL, CASE WHEN is_not_trusted = 1 THEN 'NOCHECK' ELSE 'CHECK' END
FROM sys.check_constraints WHERE is_disabled = 0 AND parent_object_id = `+d.id(table)+`
UNION ALL SELECT name, definition, COL_NAME(parent_object_id, parent_column_id), NULL FROM sys.default_constraints WHERE parent_object_id = `+d.id(table))
	if err != nil {
		return nil, err
	}
	for _, row := range rules {
		a := constraint("check", d.local(table), row[0], row[3])
		a.body, a.isText = "CHECK "+row[1], true
		if row[2] != "" {
			a.kind, a.head, a.body, a.isText = defaultValue, a.head+"DEFAULT "+row[1]+" FOR ", quote(row[2]), false
		}
		all = append(all, a)
	}
	keys, err := d.foreignKeys(ctx, c, table)
	return append(all, keys...), err
}

// constraint takes as validation CHECK or NOCHECK, or nothing where there is no choice.
func constraint(kind, table, name, validation string) attachment {
	if validation != "" {
		validation = " WITH " + validation
	}
	return attachment{
		kind: kind, name: name,
		head:   "ALTER TABLE " + table + validation + " ADD CONSTRAINT " + quote(name) + " ",
		remove: "ALTER TABLE " + table + " DROP CONSTRAINT " + quote(name),
	}
}

func (d *dialect) indexAttachment(table schema.Relation, i index) attachment {
	keys := standard.Map(i.keys, quote)
	for n := range keys {
		if i.descending[n] {
			keys[n] += " DESC"
		}
	}
	a := attachment{
		kind: "index", name: i.name, body: " (" + strings.Join(keys, ", ") + ")", isText: i.filter != "",
		head:   "CREATE " + strings.Replace(i.role, "INDEX", i.layout+" INDEX ", 1) + quote(i.name) + " ON " + d.local(table),
		remove: "DROP INDEX " + quote(i.name) + " ON " + d.local(table),
	}
	switch {
	case !strings.HasSuffix(i.role, "INDEX"):
		key := constraint("key", d.local(table), i.name, "")
		a.kind, a.head, a.remove = key.kind, key.head+i.role+" "+i.layout, key.remove
		if i.role == "PRIMARY KEY" {
			a.notNull = i.keys
		}
	case i.layout == "CLUSTERED COLUMNSTORE":
		a.body = ""
	case i.isColumnStore():
		a.body = " (" + d.List("", i.included) + ")"
	case len(i.included) > 0:
		a.body += " INCLUDE (" + d.List("", i.included) + ")"
	}
	if i.filter != "" {
		a.body += " WHERE " + i.filter
	}
	return a
}

// foreignKeys lists a table's foreign keys, and the foreign keys that refer to the table.
func (d *dialect) foreignKeys(ctx context.Context, c adapters.Conn, table schema.Relation) (keys []attachment, err error) {
	rows, err := standard.Texts(ctx, c, `SELECT f.name,
  CONCAT(QUOTENAME(OBJECT_SCHEMA_NAME(f.parent_object_id)), '.', QUOTENAME(OBJECT_NAME(f.parent_object_id))),
  CONCAT(QUOTENAME(OBJECT_SCHEMA_NAME(f.referenced_object_id)), '.', QUOTENAME(OBJECT_NAME(f.referenced_object_id))),
  STRING_AGG(QUOTENAME(COL_NAME(k.parent_object_id, k.parent_column_id)), ', ') WITHIN GROUP (ORDER BY k.constraint_column_id),
  STRING_AGG(QUOTENAME(COL_NAME(k.referenced_object_id, k.referenced_column_id)), ', ') WITHIN GROUP (ORDER BY k.constraint_column_id),
  f.delete_referential_action_desc, f.update_referential_action_desc, CASE WHEN f.is_not_trusted = 1 THEN 'NOCHECK' ELSE 'CHECK' END, f.is_disabled
FROM sys.foreign_keys AS f JOIN sys.foreign_key_columns AS k ON k.constraint_object_id = f.object_id
WHERE `+d.id(table)+` IN (f.parent_object_id, f.referenced_object_id)
GROUP BY f.name, f.parent_object_id, f.referenced_object_id, f.delete_referential_action_desc, f.update_referential_action_desc, f.is_not_trusted, f.is_disabled
ORDER BY f.name`)
	for _, row := range rows {
		from, to := row[1], row[2]
		a := constraint(foreignKey, from, row[0], row[7])
		own, other := "FOREIGN KEY ("+row[3]+")", " ("+row[4]+")"
		a.tail = strings.ReplaceAll(" ON DELETE "+row[5]+" ON UPDATE "+row[6], "_", " ")
		switch {
		case from == to:
			a.body = own + " REFERENCES " + to + other
		case d.SameName(from, d.local(table)):
			a.body, a.tail = own, " REFERENCES "+to+other+a.tail
		default:
			a.kind, a.head, a.body = referringKey, a.head+own+" REFERENCES "+to, other
		}
		if row[8] == "true" {
			a.tail += "; ALTER TABLE " + from + " NOCHECK CONSTRAINT " + quote(a.name)
		}
		keys = append(keys, a)
	}
	return keys, err
}

// following gives attachments as they are after renames.
func (d *dialect) following(all []attachment, renames map[string]string) []attachment {
	return standard.Map(all, func(a attachment) attachment {
		a.body = d.Renamed(a.body, renames)
		a.notNull = standard.Map(a.notNull, func(name string) string { return d.NewName(name, renames) })
		return a
	})
}

// without leaves out the attachments of a column that is gone.
func (d *dialect) without(all []attachment, column string) []attachment {
	return standard.Filter(all, func(a attachment) bool { return a.isIndispensable() || !d.Mentions(a.body, column) })
}

func detach(ctx context.Context, c adapters.Conn, all []attachment) error {
	statements := standard.Map(all, func(a attachment) string { return a.remove })
	slices.Reverse(statements)
	return blocked(standard.Run(ctx, c, standard.Filter(statements, func(s string) bool { return s != "" })...))
}

func (d *dialect) attach(ctx context.Context, c adapters.Conn, table schema.Relation, all []attachment) error {
	// NOT NULL comes first, as it would take a mask off again.
	for _, a := range all {
		if err := d.forbidNulls(ctx, c, table, a.notNull); err != nil {
			return a.notKept(ctx, table, err)
		}
	}
	for _, a := range all {
		if err := standard.Run(ctx, c, a.head+a.body+a.tail); err != nil {
			return a.notKept(ctx, table, err)
		}
	}
	return nil
}

func (a attachment) notKept(ctx context.Context, table schema.Relation, err error) error {
	if adapters.Rejection(ctx, err) == nil {
		return err
	}
	remedy := "Make the model's rows and columns fit it, or remove it."
	if a.isAccessPolicy() {
		remedy = "Keep its columns in the model, or remove it. Putting it back takes the right ALTER ANY " +
			strings.ToUpper(a.kind) + "."
	}
	return diag.ObjectInTheWay.Errorf("the %s %s of %s cannot be kept: %v", a.kind, a.name, table, err).
		WithHint("Nothing was changed. %s", remedy)
}
