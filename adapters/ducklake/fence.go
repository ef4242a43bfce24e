package ducklake

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// fence makes two changes that cancel out. DuckLake lets two inserts commit side by side, but no write to a table
// that has been altered since the write began. A write that replaces the table passes that check, and fails only if
// the name has been taken meanwhile.
func fence(ctx context.Context, c adapters.Conn, table schema.Relation) error {
	rows, err := c.Query(ctx, "SELECT table_name, comment FROM duckdb_tables() WHERE database_name = "+
		"current_database() AND lower(schema_name) = lower("+
		text(table.Schema)+") AND lower(table_name) = lower("+text(table.Name)+")")
	if len(rows.Values) == 0 {
		return err
	}
	name, comment := adapters.Text(rows.Values[0][0]), "NULL"
	if stored := rows.Values[0][1]; stored != nil {
		comment = text(adapters.Text(stored))
	}
	patient := standard.Dialect{Raced: adapters.Transient}
	// Each commits by itself: some versions damage a table that one transaction alters and renames.
	if err := patient.CreateOnce(ctx, c, "COMMENT ON TABLE "+spelling.Name(table)+" IS "+comment); err != nil {
		return err
	}
	return patient.CreateOnce(ctx, c, "ALTER TABLE "+spelling.Name(table)+" RENAME TO "+quote(name))
}
