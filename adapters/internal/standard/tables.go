package standard

import (
	"context"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

// SchemaName is the quoted name of in's schema.
func (d Dialect) SchemaName(in schema.Relation) string { return d.Self.Name(in.Sibling("")) }

// CreateSchema implements adapters.Operations.
func (d Dialect) CreateSchema(ctx context.Context, c adapters.Conn, in schema.Relation) error {
	return d.CreateOnce(ctx, c, "CREATE SCHEMA IF NOT EXISTS "+d.SchemaName(in))
}

// CreateTable implements adapters.Operations.
func (d Dialect) CreateTable(ctx context.Context, c adapters.Conn, table schema.Relation, columns []schema.Column) error {
	return d.CreateOnce(ctx, c, "CREATE TABLE IF NOT EXISTS "+d.Self.Name(table)+" ("+d.Definitions(columns)+")")
}

// CreateOnce runs a statement that makes something unless it exists, and runs it
// again while another session is making the same.
func (d Dialect) CreateOnce(ctx context.Context, c adapters.Conn, statement string) error {
	for pause := time.Millisecond; ; pause *= 2 {
		err := Run(ctx, c, statement)
		if err == nil || d.Raced == nil || !d.Raced(err) || pause > 3*time.Second {
			return err
		}
		if err := Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// Stage implements adapters.Operations with an ordinary table.
func (d Dialect) Stage(
	ctx context.Context, c adapters.Conn, name, _ schema.Relation, query string,
) (schema.Relation, int64, error) {
	rows, err := d.Fill(ctx, c, name, "CREATE OR REPLACE TABLE "+d.Self.Name(name)+" AS\n"+query)
	return name, rows, err
}

// Fill runs a statement that makes a table, and gives the table's rows.
func (d Dialect) Fill(ctx context.Context, c adapters.Conn, table schema.Relation, statement string) (int64, error) {
	rows, err := c.Exec(ctx, statement)
	if err != nil || rows >= 0 {
		return rows, err
	}
	return d.Count(ctx, c, table)
}

// Index implements adapters.Operations for a warehouse that has no indexes.
func (d Dialect) Index(context.Context, adapters.Conn, schema.Relation, [][]string) error { return nil }

// Kind is TABLE or VIEW.
func Kind(view bool) string {
	if view {
		return "VIEW"
	}
	return "TABLE"
}

// Move implements adapters.Operations, where RENAME TO takes a whole name.
func (d Dialect) Move(ctx context.Context, c adapters.Conn, from adapters.Table, to schema.Relation) error {
	if moved, err := d.Moved(ctx, c, from.Relation, to); moved || err != nil {
		return err
	}
	return Run(ctx, c, "ALTER "+Kind(from.View)+" "+d.Self.Name(from.Relation)+" RENAME TO "+d.Self.Name(to))
}

// Moved reports whether an earlier try has moved a relation already.
func (d Dialect) Moved(ctx context.Context, c adapters.Conn, from, to schema.Relation) (bool, error) {
	if still, err := d.Exists(ctx, c, from); still || err != nil {
		return false, err
	}
	return d.Exists(ctx, c, to)
}

// Copy implements adapters.Operations.
func (d Dialect) Copy(ctx context.Context, c adapters.Conn, from, to schema.Relation) error {
	create := "CREATE TABLE "
	if !d.Can.TransactionalDDL {
		// An earlier try's copy stays: the original may have been changed since.
		create += "IF NOT EXISTS "
	}
	return Run(ctx, c, create+d.Self.Name(to)+" AS SELECT * FROM "+d.Self.Name(from))
}

// Drop implements adapters.Operations.
func (d Dialect) Drop(ctx context.Context, c adapters.Conn, relation adapters.Table) error {
	return Run(ctx, c, "DROP "+Kind(relation.View)+" IF EXISTS "+d.Self.Name(relation.Relation))
}

// Tidy implements adapters.Operations: it drops the build's stages.
func (d Dialect) Tidy(ctx context.Context, c adapters.Conn, in schema.Relation, buildID string) error {
	tables, err := d.Self.Catalog(ctx, c, in)
	if err != nil {
		return err
	}
	prefix := strings.ToLower(adapters.StagePrefix + buildID)
	for _, table := range tables {
		if strings.HasPrefix(strings.ToLower(table.Relation.Name), prefix) {
			if err := d.Self.Drop(ctx, c, table); err != nil {
				return err
			}
		}
	}
	return nil
}
