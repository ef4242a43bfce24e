package observe

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
	"github.com/moult/moult/internal/sql/script"
)

// Live is the model.Catalog of a warehouse as it is now. It keeps moult's own tables from templates.
type Live struct {
	Conn    adapters.Conn
	Dialect adapters.Dialect
}

// Relation implements model.Catalog.
func (l Live) Relation(ctx context.Context, r schema.Relation) (*model.CatalogEntry, error) {
	table, err := l.Dialect.Inspect(ctx, l.Conn, r)
	if table == nil {
		return nil, err
	}
	return &model.CatalogEntry{Relation: r, View: table.View, Columns: table.Columns}, nil
}

// Relations implements model.Catalog.
func (l Live) Relations(ctx context.Context, in schema.Relation) (entries []model.CatalogEntry, err error) {
	tables, err := l.Dialect.Catalog(ctx, l.Conn, in.Sibling(""))
	for _, table := range tables {
		if name := table.Relation.Name; !isOwn(name) {
			entries = append(entries, model.CatalogEntry{Relation: in.Sibling(name), View: table.View, Columns: table.Columns})
		}
	}
	return entries, err
}

// Run implements model.Catalog. It leaves out BEGIN and COMMIT, since its caller has the transaction.
func (l Live) Run(ctx context.Context, sql string) (result model.Rows, err error) {
	syntax := l.Dialect.Syntax()
	for _, statement := range adapters.SplitScript(sql, syntax) {
		effect := script.Classify(statement, syntax).Effect
		if effect == script.Transaction {
			continue
		}
		rows, affected, err := adapters.RunScript(ctx, l.Conn, l.Dialect, statement)
		if err != nil {
			return model.Rows{}, err
		}
		if effect == script.Reads && IsCatalog(statement) {
			// A macro that unions all tables like %orders% must not find an archive.
			rows.Values = slices.DeleteFunc(rows.Values, func(row []any) bool {
				return slices.ContainsFunc(row, func(value any) bool { return isOwn(adapters.Text(value)) })
			})
		}
		result = model.Rows{Columns: rows.Columns, Values: rows.Values, Affected: affected}
	}
	return result, nil
}

func isOwn(name string) bool { return strings.HasPrefix(strings.ToLower(name), model.ReservedPrefix) }

var catalogNames = regexp.MustCompile(
	`(?i)\b(information_schema|pg_catalog|pg_(class|tables|views|attribute)|duckdb_(tables|views|columns)|` +
		`pragma_table_info|sqlite_master|sys\.(tables|objects|columns))\b|^\s*show\b`)

// IsCatalog reports whether some SQL names the warehouse's catalog.
func IsCatalog(sql string) bool { return catalogNames.MatchString(sql) }
