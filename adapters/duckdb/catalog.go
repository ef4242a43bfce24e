package duckdb

import (
	"context"
	"errors"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/lease"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// inSchema is the condition for the rows of a duckdb_*() function that are about in's schema.
func inSchema(in schema.Relation) string {
	database := "current_database()"
	if in.Database != "" {
		database = text(in.Database)
	}
	return "lower(database_name) = lower(" + database + ") AND lower(schema_name) = lower(" + text(in.Schema) + ")"
}

func about(table schema.Relation) string {
	return inSchema(table) + " AND lower(table_name) = lower(" + text(table.Name) + ")"
}

// relationsIn is a subquery with the table_name and kind of each relation in in's schema.
func relationsIn(in schema.Relation) string {
	return `(SELECT table_name, 'TABLE' AS kind FROM duckdb_tables() WHERE ` + inSchema(in) + `
  UNION ALL SELECT view_name, 'VIEW' FROM duckdb_views() WHERE NOT internal AND ` + inSchema(in) + `)`
}

const isKey = "constraint_type IN ('PRIMARY KEY', 'UNIQUE')"

// Catalog implements adapters.Operations. A view is listed with the columns that DuckDB last resolved for it; Inspect
// resolves them again.
func (d Dialect) Catalog(ctx context.Context, c adapters.Conn, in schema.Relation) ([]adapters.Table, error) {
	tables, err := standard.ReadTables(ctx, c, in, `SELECT table_name, kind, column_name, data_type
FROM `+relationsIn(in)+` LEFT JOIN (FROM duckdb_columns() WHERE `+inSchema(in)+`) USING (table_name)
ORDER BY table_name, column_index`)
	tables = lease.WithoutTickets(tables)
	if err != nil || len(tables) == 0 {
		return nil, err
	}
	rows, err := standard.Texts(ctx, c, `SELECT table_name, if(`+isKey+`, constraint_text, NULL) FROM duckdb_constraints() WHERE `+inSchema(in)+`
UNION ALL SELECT table_name, sql FROM duckdb_indexes() WHERE `+inSchema(in))
	indexes, constrained := map[string][][]string{}, map[string]bool{}
	for _, row := range rows {
		if row[1] != "" {
			indexes[row[0]] = append(indexes[row[0]], d.indexColumns(row[1]))
		}
		constrained[row[0]] = constrained[row[0]] || !strings.HasPrefix(row[1], "CREATE")
	}
	for i := range tables {
		name := tables[i].Relation.Name
		tables[i].Indexes, tables[i].Constrained = indexes[name], constrained[name]
	}
	return tables, err
}

func (d Dialect) indexColumns(definition string) []string {
	_, items, _ := d.Items(definition)
	return standard.Map(items, d.Unquoted)
}

// Inspect implements adapters.Operations. It asks by name and reads the error, as
// each duckdb_*() function walks the whole catalog.
func (d Dialect) Inspect(ctx context.Context, c adapters.Conn, r schema.Relation) (*adapters.Table, error) {
	if s, ok := c.(*session); ok && s.lacks(ctx, r) {
		return nil, nil
	}
	name := text(d.Name(r))
	describe := "SELECT name, type FROM pragma_table_info(" + name + ")"
	columns, err := readColumns(ctx, c, describe+" WHERE NOT EXISTS (FROM pragma_storage_info("+name+") LIMIT 0)")
	if err == nil {
		return &adapters.Table{Relation: r, Columns: columns}, nil
	}
	if !isBindError(err) {
		return nil, err
	}
	// A view that no longer binds fails as a missing table does, so this asks again.
	_, err = c.Query(ctx, "FROM pragma_storage_info("+name+") LIMIT 0")
	switch {
	case !isBindError(err):
		return nil, err
	case strings.HasSuffix(err.Error(), "is not an table"):
		if columns, err = readColumns(ctx, c, describe); err != nil && !isBindError(err) {
			return nil, err
		}
		return &adapters.Table{Relation: r, View: true, Columns: columns}, nil
	case strings.Contains(err.Error(), "does not exist"):
		return nil, nil
	}
	return nil, err
}

// InspectByCatalog is Inspect for a database that DuckDB does not store itself.
func (d Dialect) InspectByCatalog(ctx context.Context, c adapters.Conn, r schema.Relation) (*adapters.Table, error) {
	kinds, err := standard.Column(ctx, c, "SELECT kind FROM "+relationsIn(r)+" WHERE lower(table_name) = lower("+
		text(r.Name)+")")
	if len(kinds) == 0 {
		return nil, err
	}
	table := &adapters.Table{Relation: r, View: kinds[0] == "VIEW"}
	if table.Columns, err = c.Describe(ctx, "FROM "+d.Name(r)); err != nil && (!table.View || !isBindError(err)) {
		return nil, err
	}
	return table, nil
}

func isBindError(err error) bool {
	var failure *adapters.Error
	return errors.As(err, &failure) && !failure.Transient && failure.Cause != nil && !errors.Is(err, context.Canceled) &&
		!errors.Is(err, context.DeadlineExceeded) && !strings.HasPrefix(failure.Message, "Transaction")
}

// Refusal implements adapters.Operations.
func (d Dialect) Refusal(
	ctx context.Context, c adapters.Conn, table schema.Relation, change adapters.Change,
) (*adapters.Refusal, error) {
	if change.Kind == adapters.Add {
		return nil, nil
	}
	referrers, err := d.referrers(ctx, c, table)
	if err != nil || len(referrers) == 0 {
		return nil, err
	}
	names := strings.Join(referrers, ", ")
	return &adapters.Refusal{
		Reason: "a foreign key of " + names + " refers to " + table.String() + ", and DuckDB does not alter such a table",
		Remedy: "Create " + names + " again without the foreign key.",
	}, nil
}

// referrers names the other tables that have a foreign key to a table. They are all in its schema.
func (d Dialect) referrers(ctx context.Context, c adapters.Conn, table schema.Relation) ([]string, error) {
	return standard.Column(ctx, c, "SELECT DISTINCT table_name FROM duckdb_constraints() WHERE "+inSchema(table)+
		" AND lower(referenced_table) = lower("+text(table.Name)+
		") AND lower(table_name) <> lower(referenced_table) ORDER BY 1")
}

// refuseIfReferred fails if a foreign key would stop a table from being altered or dropped.
func (d Dialect) refuseIfReferred(ctx context.Context, c adapters.Conn, table schema.Relation) error {
	refusal, err := d.Refusal(ctx, c, table, adapters.Change{Kind: adapters.Drop})
	if refusal != nil {
		return diag.ObjectInTheWay.Errorf("%s", refusal.Reason).WithHint("%s", refusal.Remedy)
	}
	return err
}
