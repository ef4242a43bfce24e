package adapter

import (
	"context"
	"slices"

	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// columns is empty for a relation that does not exist.
func (o *object) columns(ctx context.Context, r *Relation) ([]*column, error) {
	if r.kind == "cte" {
		return nil, nil
	}
	if r.external != "" {
		return o.columnsOfFiles(ctx, r)
	}
	stored := r.Stored()
	if o.syntax == parse.Postgres {
		// dbt compares these as strings, whether or not it would quote them.
		stored.Schema, stored.Name = r.path[schemaPart].text, r.path[identifierPart].text
	}
	if stored.Schema == "" && !r.path[databasePart].set {
		stored.Database = "" // a temporary table
	}
	entry, err := o.Catalog.Relation(ctx, stored)
	if entry == nil || err != nil {
		return nil, err
	}
	return o.storedColumns(entry.Columns), nil
}

func (o *object) columnsOfFiles(ctx context.Context, r *Relation) ([]*column, error) {
	rows, err := o.Catalog.Run(ctx, "select * from "+r.Render()+" limit 0")
	return o.storedColumns(rows.Columns), err
}

func (o *object) storedColumns(stored []schema.Column) []*column {
	columns := make([]*column, len(stored))
	for i, c := range stored {
		columns[i] = o.storedColumn(c)
	}
	return columns
}

func (o *object) getColumnsInRelation(c *jinja.Call) (jinja.Value, error) {
	relations, err := bindRelations(c, "relation")
	if err != nil {
		return nil, err
	}
	return o.columns(c.Context(), relations[0])
}

func (o *object) getColumnsInTable(c *jinja.Call) (jinja.Value, error) {
	var schemaName, name string
	if err := c.Bind("schema", &schemaName, "identifier", &name); err != nil {
		return nil, err
	}
	return o.columns(c.Context(), o.Relation(o.database, schemaName, name, o.Quoting))
}

// columnsOfBoth reads the arguments from_relation and to_relation, and the columns of each.
func (o *object) columnsOfBoth(c *jinja.Call) (from, to []*column, target *Relation, err error) {
	relations, err := bindRelations(c, "from_relation", "to_relation")
	if err != nil {
		return nil, nil, nil, err
	}
	if from, err = o.columns(c.Context(), relations[0]); err == nil {
		to, err = o.columns(c.Context(), relations[1])
	}
	return from, to, relations[1], err
}

func (o *object) getMissingColumns(c *jinja.Call) (jinja.Value, error) {
	from, to, _, err := o.columnsOfBoth(c)
	return slices.DeleteFunc(from, func(wanted *column) bool {
		return slices.ContainsFunc(to, func(present *column) bool { return present.name == wanted.name })
	}), err
}

func (o *object) getColumnSchemaFromQuery(c *jinja.Call) (jinja.Value, error) {
	var query string
	if err := c.Bind("sql", &query); err != nil {
		return nil, err
	}
	if o.syntax == parse.DuckDB {
		query = "select * from (\n" + query + "\n) limit 0" // dbt describes the query there, and reads no row
	}
	rows, err := o.Catalog.Run(c.Context(), query)
	var columns []*column
	for _, stored := range rows.Columns {
		columns = append(columns, o.queryColumns(stored)...)
	}
	return columns, err
}
