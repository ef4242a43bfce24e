package postgres

import (
	"context"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

const temporarySchema = "pg_temp"

// fit refuses the names that the server would cut.
func (d *dialect) fit(names ...string) error {
	for _, name := range names {
		if len(name) > d.Can.MaxNameBytes {
			return diag.NameTooLongToStore.Errorf("the name %s has %d bytes, and PostgreSQL keeps only %d", name,
				len(name), d.Can.MaxNameBytes).
				WithHint("Choose a shorter name.")
		}
	}
	return nil
}

// CreateSchema implements adapters.Operations. It looks first, as even IF NOT
// EXISTS takes the right to create schemas.
func (d *dialect) CreateSchema(ctx context.Context, c adapters.Conn, in schema.Relation) error {
	if err := d.fit(in.Schema); err != nil {
		return err
	}
	found, err := c.Query(ctx, "SELECT 1 FROM pg_namespace WHERE nspname = "+text(in.Schema))
	if err != nil || len(found.Values) > 0 {
		return err
	}
	return d.CreateOnce(ctx, c, "CREATE SCHEMA IF NOT EXISTS "+quote(in.Schema))
}

// CreateTable implements adapters.Operations.
func (d *dialect) CreateTable(ctx context.Context, c adapters.Conn, table schema.Relation, columns []schema.Column) error {
	if err := d.fit(append(schema.Names(columns), table.Name)...); err != nil {
		return err
	}
	return d.Dialect.CreateTable(ctx, c, table, columns)
}

// Stage implements adapters.Operations with a temporary table. Nothing else would
// analyze it, and without statistics a join with it reads the whole target.
func (d *dialect) Stage(
	ctx context.Context, c adapters.Conn, name, _ schema.Relation, query string,
) (schema.Relation, int64, error) {
	stage := schema.Relation{Schema: temporarySchema, Name: d.Fit(name.Name)}
	rows, err := c.Exec(ctx, "CREATE TEMPORARY TABLE "+quote(stage.Name)+" AS\n"+query)
	if err == nil && rows > 0 {
		err = standard.Run(ctx, c, "ANALYZE "+d.Name(stage))
	}
	return stage, rows, err
}

// Tidy implements adapters.Operations. Nothing outlives its transaction or session.
func (*dialect) Tidy(context.Context, adapters.Conn, schema.Relation, string) error { return nil }

// Index implements adapters.Operations. The server finds the indexes free names.
func (d *dialect) Index(ctx context.Context, c adapters.Conn, table schema.Relation, wanted [][]string) error {
	if len(wanted) == 0 {
		return nil
	}
	have, err := readIndexes(ctx, c, "c.oid = "+d.oid(table))
	missing := d.MissingIndexes(wanted, have[table.Name])
	if err != nil || len(missing) == 0 {
		return err
	}
	statements := standard.Map(missing, func(columns []string) string {
		return "CREATE INDEX ON " + d.Name(table) + " (" + d.List("", columns) + ")"
	})
	// The planner passes over an index whose selectivity it does not know.
	return standard.Run(ctx, c, append(statements, "ANALYZE "+d.Name(table))...)
}

func (d *dialect) move(ctx context.Context, c adapters.Conn, from, to schema.Relation) error {
	if err := d.fit(to.Name); err != nil {
		return err
	}
	if from.Schema == to.Schema {
		return standard.Run(ctx, c, d.rename(from, to.Name))
	}
	// Either name may be taken in the other's schema.
	travelling := d.Fit("_moult_moving_" + to.Name)
	return standard.Run(ctx, c,
		d.rename(from, travelling),
		"ALTER TABLE "+d.Name(from.Sibling(travelling))+" SET SCHEMA "+quote(to.Schema),
		d.rename(to.Sibling(travelling), to.Name))
}

// rename works for a view too.
func (d *dialect) rename(from schema.Relation, to string) string {
	return "ALTER TABLE " + d.Name(from) + " RENAME TO " + quote(to)
}

// Drop implements adapters.Operations. It never cascades.
func (d *dialect) Drop(ctx context.Context, c adapters.Conn, relation adapters.Table) error {
	if relation.Relation.Schema == temporarySchema {
		return d.Dialect.Drop(ctx, c, relation)
	}
	found, err := d.find(ctx, c, relation.Relation)
	if found == nil {
		return err
	}
	views, err := d.dependents(ctx, c, relation.Relation, nil)
	if err != nil {
		return err
	}
	if len(views) > 0 {
		return diag.ViewInTheWay.Errorf("the %s cannot be dropped, as it is read by the %s", found,
			strings.Join(standard.Map(views, object.String), " and the ")).
			WithHint("Change or drop what reads it first.")
	}
	return d.drop(ctx, c, *found)
}

func (d *dialect) drop(ctx context.Context, c adapters.Conn, o object) error {
	return blocked(standard.Run(ctx, c, "DROP "+o.kind+" "+d.Name(o.relation)))
}
