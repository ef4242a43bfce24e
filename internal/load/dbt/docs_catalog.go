package dbt

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/artifact"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/sql/schema"
)

// remarkQueries give, for a database and a schema, a row for each relation and column: the relation's name, the
// column's or ”, the comment, and for a relation its owner and any type other than a table's or a view's.
var remarkQueries = map[string]string{
	"duckdb": `SELECT name, col, comment, '', '' FROM (
SELECT database_name, schema_name, table_name AS name, '' AS col, comment FROM duckdb_tables()
UNION ALL SELECT database_name, schema_name, view_name, '', comment FROM duckdb_views()
UNION ALL SELECT database_name, schema_name, table_name, column_name, comment FROM duckdb_columns()
) WHERE lower(database_name) = lower(%s) AND lower(schema_name) = lower(%s)`,
	"postgres": `SELECT c.relname::text, coalesce(a.attname::text, ''), d.description,
pg_get_userbyid(c.relowner)::text, CASE c.relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE '' END
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_description d ON d.objoid = c.oid AND d.classoid = 'pg_class'::regclass
LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = d.objsubid
WHERE current_database() = %s AND n.nspname = %s`,
}

// WriteCatalog describes the relations of the selected nodes and sources in catalog.json, and counts them.
// With empty, it does not ask the warehouse.
func (d Direct) WriteCatalog(ctx context.Context, empty bool) (int, diag.List) {
	nodes, found := d.selectAs("list")
	if found.HasErrors() {
		return 0, found
	}
	found = nil // Compiling has warned of the same selectors.
	var described []artifact.CatalogTable
	var failures []string
	tables, remarks := &tableLists{catalog: d.Catalog}, map[schema.Relation][][]any{}
	for _, n := range nodes {
		if empty || (!isStored(n) && n.Type != manifest.Source) {
			continue
		}
		table, err := d.describe(ctx, n, tables, remarks)
		if err != nil && !slices.Contains(failures, d.Config.Secrets.Redact(err.Error())) {
			failures = append(failures, d.Config.Secrets.Redact(err.Error()))
			found.Add(diag.From(err, diag.CommandFailed)...)
		} else if table != nil {
			described = append(described, *table)
		}
	}
	err := artifact.WriteCatalog(d.TargetDir(), d.Invocation, d.ArtifactInfo(d.Version), described, failures)
	return len(described), append(found, diag.From(err, diag.CommandFailed)...)
}

// describe is nil for a node whose relation is missing. remarks keeps the rows of remarkQueries by schema.
func (d Direct) describe(
	ctx context.Context, n *manifest.Node, tables *tableLists, remarks map[schema.Relation][][]any,
) (*artifact.CatalogTable, error) {
	stored := d.Renderer.Relation(n).Stored()
	entry, err := tables.find(ctx, d.Project, d.local(stored))
	if entry == nil {
		return nil, err
	}
	table := &artifact.CatalogTable{
		Node: n, Database: stored.Database, Schema: stored.Schema, Name: entry.Relation.Name, Type: "BASE TABLE",
	}
	if entry.View {
		table.Type = "VIEW"
	}
	in := stored.Sibling("")
	if _, known := remarks[in]; !known && remarkQueries[d.Adapter.Type()] != "" {
		quote := d.Syntax().QuoteString
		rows, err := d.Catalog.Run(ctx,
			fmt.Sprintf(remarkQueries[d.Adapter.Type()], quote(in.Database), quote(in.Schema)))
		if err != nil {
			return nil, err
		}
		remarks[in] = rows.Values
	}
	comments := map[string]string{}
	for _, row := range remarks[in] {
		if row[0] == table.Name {
			comments[adapters.Text(row[1])] = adapters.Text(row[2])
			table.Owner, table.Type = adapters.Text(row[3]), cmp.Or(adapters.Text(row[4]), table.Type)
		}
	}
	table.Comment = comments[""]
	for _, c := range entry.Columns {
		table.Columns = append(table.Columns,
			artifact.CatalogColumn{Name: c.Name, Type: c.Type, Comment: comments[c.Name]})
	}
	return table, nil
}
