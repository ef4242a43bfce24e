package bigquery

import (
	"context"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// table is a cloud.Table.
type table struct {
	*bigquery.TableMetadata
	d    *dialect
	c    adapters.Conn
	s    *session
	name schema.Relation
	// defaults are the default lifetimes of the table's dataset.
	defaults lifetimes
}

// place reads the relation that has a name. The metadata is nil if the name is free.
func (d *dialect) place(ctx context.Context, c adapters.Conn, name schema.Relation) (t *table, err error) {
	t = &table{d: d, c: c, name: name}
	if t.s, err = adapters.Session[*session](c); err != nil {
		return nil, err
	}
	if t.defaults, err = t.s.lifetimes(ctx, name); err != nil {
		return nil, err
	}
	t.TableMetadata, err = t.s.metadata(ctx, name)
	return t, err
}

func (d *dialect) table(ctx context.Context, c adapters.Conn, name schema.Relation) (*table, error) {
	t, err := d.place(ctx, c, name)
	if err == nil && t.TableMetadata == nil {
		err = cloud.Missing(name)
	}
	return t, err
}

func (d *dialect) reader() cloud.Reader {
	return func(ctx context.Context, c adapters.Conn, name schema.Relation) (cloud.Table, error) {
		return d.table(ctx, c, name)
	}
}

// Refusal implements adapters.Operations.
func (d *dialect) Refusal(
	ctx context.Context, c adapters.Conn, name schema.Relation, change adapters.Change,
) (*adapters.Refusal, error) {
	return d.reader().Refusal(ctx, c, name, change)
}

// Alter implements adapters.Operations.
func (d *dialect) Alter(ctx context.Context, c adapters.Conn, a adapters.Alteration) error {
	if closed, err := d.isClosed(ctx, c, a.Table); err != nil {
		return err
	} else if closed && slices.ContainsFunc(a.Changes, func(c adapters.Change) bool { return c.Kind != adapters.Add }) {
		t, err := d.table(ctx, c, a.Table)
		if err != nil {
			return err
		}
		return t.alterClosed(ctx, a.Changes)
	}
	alter := func() error { return d.reader().Alter(ctx, c, d.Dialect, a) }
	if !slices.ContainsFunc(a.Changes, func(c adapters.Change) bool { return c.Kind == adapters.Retype }) {
		return alter()
	}
	return d.keepingGrants(ctx, c, a.Table, adapters.Table{Relation: a.Table}, alter)
}

// forbidden are the characters that no column's name may hold.
const forbidden = "!\"$()*,./;?@[\\]^`{}~"

const forbiddenReason = "a BigQuery column's name holds none of " + forbidden

// Refusal implements cloud.Table.
func (t *table) Refusal(ctx context.Context, change adapters.Change) (*adapters.Refusal, error) {
	if t.Type != bigquery.RegularTable {
		return &adapters.Refusal{Reason: "it is no ordinary table, but of the type " + string(t.Type),
			Remedy: "Give the model another name, or drop that table."}, nil
	}
	if readRefusal, err := t.s.readRefusal(ctx, t.name); readRefusal != nil || err != nil {
		return readRefusal, err
	}
	name, l := change.Column.Name, layoutOf(t.TableMetadata)
	partitions := t.d.SameName(l.column, name)
	switch kind := change.Kind; {
	case kind == adapters.Add && strings.ContainsAny(name, forbidden), kind == adapters.Rename &&
		strings.ContainsAny(change.To, forbidden):
		return &adapters.Refusal{Reason: forbiddenReason, Remedy: "Choose another name."}, nil
	case kind == adapters.Add, kind == adapters.Retype && t.InPlace(change):
		return nil, nil
	case kind == adapters.Rename && (partitions || l.clusters(name)):
		remedy, err := t.renameByHand(ctx, change)
		return &adapters.Refusal{Reason: "the table is partitioned or clustered by it", Remedy: remedy}, err
	case partitions, kind == adapters.Drop && l.clusters(name):
		return &adapters.Refusal{
			Reason: "the table is partitioned or clustered by it",
			Remedy: "Keep the column as it is in the model, or copy the table to one with another layout first.",
		}, nil
	case kind == adapters.Retype:
		lost, err := t.beyondCopy(ctx)
		return cloud.CopyWouldLose(lost, ""), err
	case slices.ContainsFunc(t.keyColumns(), func(key string) bool { return t.d.SameName(key, name) }):
		return &adapters.Refusal{Reason: "it is in a primary or foreign key",
			Remedy: "Drop the key, build, and add it again."}, nil
	}
	filtered, err := t.s.hasRowPolicies(ctx, t.name)
	if !filtered {
		return nil, err
	}
	return &adapters.Refusal{Reason: "the table has " + rowPolicies,
		Remedy: "Drop the policies, build, and create them again."}, nil
}

func (t *table) renameByHand(ctx context.Context, change adapters.Change) (string, error) {
	if accessPolicies, err := t.s.accessPolicies(ctx, t.name); len(accessPolicies) > 0 || err != nil {
		return "Keep the column's name: a copy of the table with the new one would lack its " +
			strings.Join(accessPolicies, " and ") + ".", err
	}
	renames, old := map[string]string{change.Column.Name: change.To}, layoutOf(t.TableMetadata)
	l := old
	l.column = t.d.NewName(l.column, renames)
	l.cluster = standard.Map(l.cluster, func(name string) string { return t.d.NewName(name, renames) })
	copied := func(from, to schema.Relation, l layout, columns []schema.Column) string {
		return t.createLike(to, t.defaults, l, columns, "SELECT * FROM "+t.d.Name(from))
	}
	columns, side, before := columnsOf(t.Schema), t.name.Sibling(t.name.Name+"_renamed"),
		t.name.Sibling(t.name.Name+"_before")
	statements := []string{copied(t.name, side, l, t.d.Changed(columns, change)), t.d.renameTo(t.name, before.Name),
		t.d.renameTo(side, t.name.Name)}
	if !t.defaults.allowRename() {
		statements = []string{copied(t.name, before, old, columns), "DROP TABLE " + t.d.Name(t.name),
			copied(before, t.name, l, t.d.Changed(columns, change))}
	}
	return "Copy the table with the new name, then build again. The old table stays, for you to drop:\n" +
		strings.Join(statements, ";\n") + ";", nil
}

func (t *table) keyColumns() (columns []string) {
	if t.TableConstraints == nil {
		return nil
	}
	if key := t.TableConstraints.PrimaryKey; key != nil {
		columns = append(columns, key.Columns...)
	}
	for _, key := range t.TableConstraints.ForeignKeys {
		for _, reference := range key.ColumnReferences {
			columns = append(columns, reference.ReferencingColumn)
		}
	}
	return columns
}

func anyField(fields bigquery.Schema, has func(*bigquery.FieldSchema) bool) bool {
	return slices.ContainsFunc(fields, func(f *bigquery.FieldSchema) bool { return has(f) || anyField(f.Schema, has) })
}

// beyondCopy lists the table's features that createLike would not give to a copy.
func (t *table) beyondCopy(ctx context.Context) (lost []string, err error) {
	lost, err = t.s.accessPolicies(ctx, t.name)
	for what, has := range map[string]bool{
		"keys":                         len(t.keyColumns()) > 0,
		"partitions by ingestion time": t.TimePartitioning != nil && t.TimePartitioning.Field == "",
		"rows that are streaming in":   t.StreamingBuffer != nil,
		"tags":                         len(t.ResourceTags) > 0,
		"column defaults": anyField(t.Schema,
			func(f *bigquery.FieldSchema) bool { return f.DefaultValueExpression != "" }),
		"collations": anyField(t.Schema, func(f *bigquery.FieldSchema) bool { return f.Collation != "" }),
	} {
		if has {
			lost = append(lost, what)
		}
	}
	slices.Sort(lost)
	return lost, err
}

// InPlace implements cloud.Table: BigQuery widens exact numbers and text.
func (t *table) InPlace(change adapters.Change) bool {
	from, to := t.d.ParseType(change.Column.Type), t.d.ParseType(change.To)
	l := layoutOf(t.TableMetadata)
	narrowerFamily := strings.HasPrefix(from.Text, "BIG") && !strings.HasPrefix(strings.ToUpper(to.Text), "BIG")
	return schema.Holds(to, from) && (to.Kind == schema.Decimal && !narrowerFamily || to.Kind == schema.Text) &&
		!t.d.SameName(l.column, change.Column.Name) && !l.clusters(change.Column.Name)
}

// Statements implements cloud.Table with as few as BigQuery documents, since a table
// takes five updates in ten seconds.
func (t *table) Statements(changes []adapters.Change) []string {
	each := standard.Map(changes, func(c adapters.Change) string { return t.d.AlterStatement(t.name, c) })
	if changes[0].Kind == adapters.Retype {
		return each
	}
	alter := "ALTER TABLE " + t.d.Name(t.name) + " "
	return []string{alter + strings.Join(standard.Map(each,
		func(one string) string { return strings.TrimPrefix(one, alter) }), ", ")}
}

// Rewrite implements cloud.Table.
func (t *table) Rewrite(columns []schema.Column, query string) string {
	return t.createLike(t.name, t.defaults, layoutOf(t.TableMetadata), columns, query)
}

// createLike makes a table with t's settings, whose columns follow t's by position.
// defaults are those of the dataset that it is made in.
func (t *table) createLike(name schema.Relation, defaults lifetimes, l layout, columns []schema.Column, query string) string {
	definitions := make([]string, len(columns))
	for i, field := range t.Schema[:min(len(t.Schema), len(columns))] {
		definitions[i] = t.d.Definitions(columns[i : i+1])
		if field.Required {
			definitions[i] += " NOT NULL"
		}
		if field.Description != "" {
			definitions[i] += " OPTIONS (description = " + syntax.QuoteString(field.Description) + ")"
		}
	}
	own, _ := t.defaults.split(t.TableMetadata)
	return "CREATE OR REPLACE TABLE " + t.d.Name(name) + " (" + strings.Join(definitions, ", ") + ")" +
		l.clauses(t.d, columns) + options(t.TableMetadata, true, defaults.overridden(own, l)) + " AS\n" + query
}

// Comment implements adapters.Operations.
func (d *dialect) Comment(
	_ context.Context, _ adapters.Conn, table adapters.Table, comment *string, columns map[string]string,
) error {
	return d.NoComments(table, comment, columns)
}
