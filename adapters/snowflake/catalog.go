package snowflake

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/lease"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// Catalog implements adapters.Operations.
func (d *dialect) Catalog(ctx context.Context, c adapters.Conn, in schema.Relation) ([]adapters.Table, error) {
	views := d.informationSchema(in)
	rows, err := standard.Texts(ctx, c, `SELECT t.table_name, t.table_type, c.column_name, c.data_type,
  c.numeric_precision, COALESCE(c.numeric_scale, c.datetime_precision), c.character_maximum_length
FROM `+views+`.tables AS t LEFT JOIN `+views+`.columns AS c ON c.table_schema = t.table_schema AND c.table_name = t.table_name
  AND c.table_schema = `+syntax.QuoteString(in.Schema)+`
WHERE t.table_schema = `+syntax.QuoteString(in.Schema)+`
ORDER BY t.table_name, c.ordinal_position`)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		row[3] = columnType{Type: row[3], Precision: cloud.Number(row[4]), Scale: cloud.Number(row[5]),
			Length: cloud.Number(row[6])}.spelled()
	}
	tables := lease.WithoutTickets(standard.Gather(in, rows))
	for i, table := range tables {
		if slices.ContainsFunc(table.Columns, mayHaveParts) {
			if tables[i].Columns, err = d.columns(ctx, c, table); err != nil {
				return nil, err
			}
		}
	}
	return tables, nil
}

func (d *dialect) informationSchema(of schema.Relation) string {
	return d.SchemaName(schema.Relation{Database: of.Database, Schema: "INFORMATION_SCHEMA"})
}

// mayHaveParts recognises the types that the information schema does not give whole.
func mayHaveParts(column schema.Column) bool {
	return slices.Contains([]string{"ARRAY", "OBJECT", "MAP", "VECTOR"}, column.Type)
}

// Inspect implements adapters.Operations. Unlike the information schema, it needs no running warehouse.
func (d *dialect) Inspect(ctx context.Context, c adapters.Conn, r schema.Relation) (*adapters.Table, error) {
	object, err := d.show(ctx, c, "OBJECTS", r)
	if object == nil {
		return nil, err
	}
	table := &adapters.Table{Relation: r, View: strings.Contains(object["kind"], "VIEW")}
	table.Columns, err = d.columns(ctx, c, *table)
	return table, err
}

// columns gives none for a view whose query no longer works.
func (d *dialect) columns(ctx context.Context, c adapters.Conn, table adapters.Table) ([]schema.Column, error) {
	columns, err := c.Describe(ctx, "SELECT * FROM "+d.Name(table.Relation))
	if table.View && adapters.Rejection(ctx, err) != nil {
		err = nil
	}
	return columns, err
}

// Whatever LIKE would read in its own way is left to a wildcard.
var likeWildcards = strings.NewReplacer(`\`, "_", "%", "_")

// show gives the line of a SHOW for a relation, or nil if there is none.
func (d *dialect) show(ctx context.Context, c adapters.Conn, what string, r schema.Relation) (map[string]string, error) {
	lines, err := records(ctx, c, "SHOW "+what+" LIKE "+syntax.QuoteString(likeWildcards.Replace(r.Name))+" IN SCHEMA "+
		d.SchemaName(r))
	if isMissing(err) {
		return nil, nil
	}
	for _, line := range lines {
		if line["name"] == r.Name {
			return line, nil
		}
	}
	return nil, err
}

// records reads a result by its columns' names, since Snowflake adds columns to a SHOW.
func records(ctx context.Context, c adapters.Conn, statement string) ([]map[string]string, error) {
	rows, err := c.Query(ctx, statement)
	return standard.Map(rows.Values, func(row []any) map[string]string {
		record := map[string]string{}
		for i, value := range row {
			if value != nil {
				record[rows.Columns[i].Name] = adapters.Show(value, false)
			}
		}
		return record
	}), err
}
