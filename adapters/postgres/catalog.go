package postgres

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// oid is an expression for a relation's id, which is NULL if it is missing.
func (d *dialect) oid(r schema.Relation) string { return "to_regclass(" + text(d.Name(r)) + ")" }

func inSchema(in schema.Relation) string {
	name := "current_schema()"
	if in.Schema != "" {
		name = text(in.Schema)
	}
	return "c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = " + name + ")"
}

// A column of a domain has the type under it, as the server describes queries so.
func readTables(ctx context.Context, c adapters.Conn, in schema.Relation, condition string) ([]adapters.Table, error) {
	return standard.ReadTables(ctx, c, in, `SELECT c.relname,
  CASE c.relkind WHEN 'v' THEN 'VIEW' WHEN 'm' THEN '`+standard.StoredView+`' END, a.attname,
  CASE WHEN t.typtype <> 'd' THEN format_type(a.atttypid, a.atttypmod) ELSE (
    WITH RECURSIVE bases (id, modifier, depth) AS (
      SELECT t.typbasetype, t.typtypmod, 0
      UNION ALL SELECT typbasetype, typtypmod, depth + 1 FROM bases JOIN pg_type ON oid = id AND typtype = 'd')
    SELECT format_type(id, modifier) FROM bases ORDER BY depth DESC LIMIT 1) END
FROM pg_class AS c
LEFT JOIN pg_attribute AS a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
LEFT JOIN pg_type AS t ON t.oid = a.atttypid
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND `+condition+`
ORDER BY c.relname, a.attnum`)
}

// Catalog implements adapters.Operations.
func (d *dialect) Catalog(ctx context.Context, c adapters.Conn, in schema.Relation) ([]adapters.Table, error) {
	tables, err := readTables(ctx, c, in, inSchema(in))
	if err != nil || len(tables) == 0 {
		return nil, err
	}
	indexes, err := readIndexes(ctx, c, inSchema(in))
	for i := range tables {
		tables[i].Indexes = indexes[tables[i].Relation.Name]
	}
	return tables, err
}

// shape reads a relation's columns; it is nil if missing.
func (d *dialect) shape(ctx context.Context, c adapters.Conn, r schema.Relation) (*adapters.Table, error) {
	table, err := standard.First(readTables(ctx, c, r, "c.oid = "+d.oid(r)))
	if table != nil {
		table.Relation = r
	}
	return table, err
}

// readIndexes gives, by table, the columns of each index that covers all rows.
func readIndexes(ctx context.Context, c adapters.Conn, condition string) (map[string][][]string, error) {
	rows, err := c.Query(ctx, `SELECT c.relname, ARRAY(
    SELECT coalesce(a.attname::text, pg_get_indexdef(i.indexrelid, n, true))
    FROM generate_series(1, i.indnkeyatts) AS n
    LEFT JOIN pg_attribute AS a ON a.attrelid = c.oid AND a.attnum = i.indkey[n - 1] ORDER BY n)
FROM pg_index AS i JOIN pg_class AS c ON c.oid = i.indrelid
WHERE i.indisvalid AND i.indpred IS NULL AND `+condition+` ORDER BY i.indexrelid`)
	indexes := map[string][][]string{}
	for _, row := range rows.Values {
		table := adapters.Text(row[0])
		indexes[table] = append(indexes[table], texts(row[1]))
	}
	return indexes, err
}
