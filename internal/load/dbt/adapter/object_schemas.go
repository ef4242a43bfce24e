package adapter

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

func (o *object) schemas(ctx context.Context, database string) ([]string, error) {
	database = o.storedName(cmp.Or(database, o.database), false)
	query := "select schema_name from " + o.syntax.Quote(database) + ".INFORMATION_SCHEMA.SCHEMATA"
	switch o.syntax {
	case parse.DuckDB:
		query = "select schema_name from system.information_schema.schemata where lower(catalog_name) = " +
			o.syntax.QuoteString(strings.ToLower(database))
	case parse.Postgres:
		query = "select nspname::text from pg_namespace"
	}
	rows, err := o.Catalog.Run(ctx, query)
	found := make([]string, len(rows.Values))
	for i, row := range rows.Values {
		found[i] = fmt.Sprint(row[0])
	}
	return found, err
}

func (o *object) listSchemas(c *jinja.Call) (jinja.Value, error) {
	var database string
	if err := c.Bind("database?", &database); err != nil {
		return nil, err
	}
	return o.schemas(c.Context(), database)
}

func (o *object) checkSchemaExists(c *jinja.Call) (jinja.Value, error) {
	var database jinja.Value
	var name string
	if err := c.Bind("database", &database, "schema", &name); err != nil {
		return nil, err
	}
	given, err := toPart("database", database)
	if err != nil {
		return nil, err
	}
	// The catalog also knows a schema that this build has yet to make, and only a query knows an empty schema.
	in := o.Relation(given.text, name, "", o.quoting).Stored()
	if entries, err := o.Catalog.Relations(c.Context(), in); len(entries) > 0 || err != nil {
		return true, err
	}
	found, err := o.schemas(c.Context(), given.text)
	return schema.Naming{Syntax: o.syntax}.Has(found, in.Schema), err
}
