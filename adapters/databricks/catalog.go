package databricks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/lease"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// Catalog implements adapters.Operations. Only Unity Catalog has an information schema.
func (d *dialect) Catalog(ctx context.Context, c adapters.Conn, in schema.Relation) ([]adapters.Table, error) {
	views := d.SchemaName(schema.Relation{Database: in.Database, Schema: "information_schema"})
	tables, err := standard.ReadTables(ctx, c, in, `SELECT t.table_name, t.table_type, c.column_name, c.full_data_type
FROM `+views+`.tables AS t LEFT JOIN `+views+`.columns AS c
  ON c.table_catalog = t.table_catalog AND c.table_schema = t.table_schema AND c.table_name = t.table_name
WHERE t.table_schema = `+literal(strings.ToLower(in.Schema))+`
ORDER BY t.table_name, c.ordinal_position`)
	if adapters.Rejection(ctx, err) != nil {
		tables, err = d.listTables(ctx, c, in)
	}
	if err != nil {
		return nil, err
	}
	var whole []adapters.Table
	for _, table := range lease.WithoutTickets(tables) {
		if len(table.Columns) > 0 && !slices.ContainsFunc(table.Columns, isCut) {
			table.Columns = standard.Map(table.Columns,
				func(c schema.Column) schema.Column { return schema.Column{Name: c.Name, Type: spelled(c.Type)} })
			whole = append(whole, table)
			continue
		}
		inspected, err := d.Inspect(ctx, c, table.Relation)
		if err != nil {
			return nil, err
		}
		if inspected != nil {
			whole = append(whole, *inspected)
		}
	}
	return whole, nil
}

// listTables gives a schema's relations by name only.
func (d *dialect) listTables(ctx context.Context, c adapters.Conn, in schema.Relation) ([]adapters.Table, error) {
	rows, err := standard.Texts(ctx, c, "SHOW TABLES IN "+d.SchemaName(in))
	if isMissing(err) {
		return nil, nil
	}
	return standard.Map(rows, func(row []string) adapters.Table { return adapters.Table{Relation: in.Sibling(row[1])} }), err
}

// Inspect implements adapters.Operations.
func (d *dialect) Inspect(ctx context.Context, c adapters.Conn, r schema.Relation) (*adapters.Table, error) {
	rows, err := d.describe(ctx, c, r)
	if rows == nil {
		return nil, err
	}
	table := &adapters.Table{Relation: r, View: strings.Contains(tableFact(rows, "Type"), "VIEW")}
	table.Columns, err = wholeTypes(ctx, c, describedColumns(rows), "SELECT * FROM "+d.Name(r))
	return table, err
}

// describe is nil for a missing relation.
func (d *dialect) describe(ctx context.Context, c adapters.Conn, r schema.Relation) ([][]string, error) {
	rows, err := standard.Texts(ctx, c, "DESCRIBE TABLE EXTENDED "+d.Name(r))
	switch {
	case isMissing(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return rows, nil
}

// describedColumns reads a DESCRIBE up to the heading of its next section.
func describedColumns(rows [][]string) (columns []schema.Column) {
	for _, row := range rows {
		if row[1] == "" {
			break
		}
		columns = append(columns, schema.Column{Name: row[0], Type: row[1]})
	}
	return columns
}

// after gives the lines of DESCRIBE TABLE EXTENDED that follow a heading.
func after(rows [][]string, heading string) [][]string {
	at := slices.IndexFunc(rows, func(row []string) bool { return row[0] == heading && row[1] == "" })
	if at < 0 {
		return nil
	}
	return rows[at+1:]
}

// tableFact reads a line about the whole table.
func tableFact(rows [][]string, name string) string {
	for _, row := range after(rows, "# Detailed Table Information") {
		if row[0] == name {
			return row[1]
		}
	}
	return ""
}

// isCut recognises the type of a large struct, which DESCRIBE ends with "... 5 more fields".
func isCut(column schema.Column) bool { return strings.Contains(column.Type, " more field") }

// wholeTypes spells the described types of a query, and asks again for those that were cut.
func wholeTypes(ctx context.Context, c adapters.Conn, columns []schema.Column, query string) ([]schema.Column, error) {
	if slices.ContainsFunc(columns, isCut) {
		names, types := make([]string, len(columns)), make([]string, len(columns))
		for i := range columns {
			names[i], types[i] = fmt.Sprint("c", i), fmt.Sprintf("typeof(first(c%d))", i)
		}
		rows, err := standard.Texts(ctx, c, "SELECT "+strings.Join(types, ", ")+" FROM (\n"+query+"\n) AS q ("+
			strings.Join(names, ", ")+") WHERE FALSE")
		if err != nil {
			return nil, err
		}
		for i := range columns {
			if isCut(columns[i]) {
				columns[i].Type = rows[0][i]
			}
		}
	}
	for i := range columns {
		columns[i].Type = spelled(columns[i].Type)
	}
	return columns, nil
}
