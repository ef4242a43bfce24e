package standard

import (
	"context"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

// Catalog implements adapters.Operations, where data_type is a whole type.
func (d Dialect) Catalog(ctx context.Context, c adapters.Conn, in schema.Relation) ([]adapters.Table, error) {
	return d.informationSchema(ctx, c, in, "")
}

// Inspect implements adapters.Operations, where data_type is a whole type.
func (d Dialect) Inspect(ctx context.Context, c adapters.Conn, r schema.Relation) (*adapters.Table, error) {
	return First(d.informationSchema(ctx, c, r, " AND t.table_name = "+d.Grammar.QuoteString(r.Name)))
}

func (d Dialect) informationSchema(
	ctx context.Context, c adapters.Conn, in schema.Relation, filter string,
) ([]adapters.Table, error) {
	views := "information_schema."
	if in.Database != "" {
		views = d.Grammar.Quote(in.Database) + "." + views
	}
	return ReadTables(ctx, c, in, `SELECT t.table_name, t.table_type, c.column_name, c.data_type
FROM `+views+`tables AS t JOIN `+views+`columns AS c
  ON c.table_catalog = t.table_catalog AND c.table_schema = t.table_schema AND c.table_name = t.table_name
WHERE t.table_schema = `+d.Grammar.QuoteString(in.Schema)+filter+`
ORDER BY t.table_name, c.ordinal_position`)
}

// ReadTables gathers the relations of in's schema from a query with a row for
// each column, in order: the relation's name, a kind that for a view holds VIEW,
// and the column's name and type.
func ReadTables(ctx context.Context, c adapters.Conn, in schema.Relation, query string) ([]adapters.Table, error) {
	rows, err := Texts(ctx, c, query)
	return Gather(in, rows), err
}

// StoredView is the kind by which a query for ReadTables marks a materialized view that moult can replace.
const StoredView = "STORED VIEW"

// Gather is ReadTables for rows that have been read.
func Gather(in schema.Relation, rows [][]string) (tables []adapters.Table) {
	for _, row := range rows {
		if len(tables) == 0 || tables[len(tables)-1].Relation.Name != row[0] {
			tables = append(tables, adapters.Table{
				Relation: in.Sibling(row[0]), View: strings.Contains(row[1], "VIEW"),
				Materialized: row[1] == StoredView,
			})
		}
		if table := &tables[len(tables)-1]; row[2] != "" {
			table.Columns = append(table.Columns, schema.Column{Name: row[2], Type: row[3]})
		}
	}
	return tables
}

// First turns a search for one relation into Inspect's result.
func First(tables []adapters.Table, err error) (*adapters.Table, error) {
	if err != nil || len(tables) == 0 {
		return nil, err
	}
	return &tables[0], nil
}

// Exists reports whether a relation of any kind has a name.
func (d Dialect) Exists(ctx context.Context, c adapters.Conn, r schema.Relation) (bool, error) {
	table, err := d.Self.Inspect(ctx, c, r)
	return table != nil, err
}

// Count gives the number of a relation's rows.
func (d Dialect) Count(ctx context.Context, c adapters.Conn, r schema.Relation) (int64, error) {
	integer := d.Self.SpellType(schema.Type{Kind: schema.Integer, Bits: 64})
	rows, err := c.Query(ctx, "SELECT "+Cast("COUNT(*)", integer)+" AS n FROM "+d.Self.Name(r))
	return adapters.Int(rows.First()), err
}

// Refusal implements adapters.Operations for a warehouse that makes every change.
func (d Dialect) Refusal(context.Context, adapters.Conn, schema.Relation, adapters.Change) (*adapters.Refusal, error) {
	return nil, nil
}
