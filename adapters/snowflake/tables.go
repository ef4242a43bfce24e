package snowflake

import (
	"context"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// CreateSchema implements adapters.Operations. Asking first spares the right to
// create schemas where the schema is there.
func (d *dialect) CreateSchema(ctx context.Context, c adapters.Conn, in schema.Relation) error {
	where := ""
	if in.Database != "" {
		where = " IN DATABASE " + syntax.Quote(in.Database)
	}
	schemas, err := records(ctx, c, "SHOW SCHEMAS LIKE "+syntax.QuoteString(likeWildcards.Replace(in.Schema))+where)
	if err != nil || slices.ContainsFunc(schemas, func(line map[string]string) bool { return line["name"] == in.Schema }) {
		return err
	}
	return d.Dialect.CreateSchema(ctx, c, in)
}

// Stage implements adapters.Operations with a temporary table, which no other session can read.
func (d *dialect) Stage(
	ctx context.Context, c adapters.Conn, name, _ schema.Relation, query string,
) (schema.Relation, int64, error) {
	if err := d.checkStage(ctx, c, name); err != nil {
		return name, 0, err
	}
	rows, err := d.Fill(ctx, c, name, "CREATE OR REPLACE TEMPORARY TABLE "+d.Name(name)+
		" DATA_RETENTION_TIME_IN_DAYS = 0 AS\n"+query)
	return name, rows, err
}

// Copy implements adapters.Operations. A clone has its original's policies and tags, and the clone of a transient
// table has to be transient too. COPY GRANTS keeps future grants off the clone.
func (d *dialect) Copy(ctx context.Context, c adapters.Conn, from, to schema.Relation) error {
	shown, err := d.show(ctx, c, "TABLES", from)
	if err != nil {
		return err
	}
	grants, err := d.grants(ctx, c, from)
	if err != nil {
		return err
	}
	if err := standard.Run(ctx, c, "CREATE "+tableKind(shown)+" IF NOT EXISTS "+d.Name(to)+" CLONE "+d.Name(from)+
		" COPY GRANTS"); err != nil {
		return err
	}
	return d.setGrants(ctx, c, adapters.Table{Relation: to}, nil, grants)
}

func tableKind(shown map[string]string) string {
	if shown["kind"] == "TRANSIENT" {
		return "TRANSIENT TABLE"
	}
	return "TABLE"
}

// Merge implements adapters.Operations. Snowflake evaluates few kinds of correlated
// subquery, so matched rows are deleted by a join.
func (d *dialect) Merge(ctx context.Context, c adapters.Conn, m adapters.Merge) error {
	if m.DeleteMatched && m.Match != "" {
		if err := standard.Run(ctx, c, "DELETE FROM "+d.Name(m.Target)+" AS t USING "+d.Name(m.Source)+" AS s WHERE "+
			m.Match); err != nil {
			return err
		}
		m.Match = ""
	}
	return d.Dialect.Merge(ctx, c, m)
}

// Comment implements adapters.Operations. COMMENT ON COLUMN takes no view.
func (d *dialect) Comment(
	ctx context.Context, c adapters.Conn, table adapters.Table, comment *string, columns map[string]string,
) error {
	if table.View && len(columns) > 0 {
		return d.NoComments(table, comment, columns)
	}
	return d.Dialect.Comment(ctx, c, table, comment, columns)
}
