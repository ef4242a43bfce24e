package snowflake

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// table is a cloud.Table.
type table struct {
	d    *dialect
	c    adapters.Conn
	name schema.Relation
	// shown is its line of SHOW TABLES, and columns the lines of SHOW COLUMNS.
	shown   map[string]string
	columns []map[string]string
}

func (d *dialect) reader() cloud.Reader {
	return func(ctx context.Context, c adapters.Conn, name schema.Relation) (cloud.Table, error) {
		shown, err := d.show(ctx, c, "TABLES", name)
		if err != nil {
			return nil, err
		}
		columns, err := records(ctx, c, "SHOW COLUMNS IN TABLE "+d.Name(name))
		return &table{d, c, name, shown, columns}, err
	}
}

// Refusal implements adapters.Operations.
func (d *dialect) Refusal(
	ctx context.Context, c adapters.Conn, name schema.Relation, change adapters.Change,
) (*adapters.Refusal, error) {
	return d.reader().Refusal(ctx, c, name, change)
}

// Alter implements adapters.Operations.
func (d *dialect) Alter(ctx context.Context, c adapters.Conn, a adapters.Alteration) error {
	return d.reader().Alter(ctx, c, d.Dialect, a)
}

func (t *table) alter() string { return "ALTER TABLE " + t.d.Name(t.name) }

// key is the clustering key in its parentheses, as it was written, or empty.
func (t *table) key() string { return strings.TrimPrefix(t.shown["cluster_by"], "LINEAR") }

// keyAfter gives the clustering key with a column renamed, and whether it has that column.
func (t *table) keyAfter(from, to string) (key string, clusters bool) {
	key = t.key()
	for _, id := range slices.Backward(t.d.ColumnsIn(key)) {
		if syntax.NameKey(id) == from {
			key, clusters = key[:id.Start]+syntax.Quote(to)+key[id.End:], true
		}
	}
	return key, clusters
}

// notCopied is what CREATE OR REPLACE ... AS SELECT leaves behind, besides access policies.
var notCopied = map[string]string{
	"PRIMARY KEY": "keys", "FOREIGN KEY": "keys", "UNIQUE": "keys", "CHECK (": "constraints", "COLLATE": "collations",
	"DEFAULT": "column defaults", "AUTOINCREMENT": "column defaults", "IDENTITY": "column defaults",
	"AS (": "virtual columns",
}

// Refusal implements cloud.Table.
func (t *table) Refusal(ctx context.Context, change adapters.Change) (*adapters.Refusal, error) {
	key, clusters := t.keyAfter(change.Column.Name, change.To)
	const inKey = "it is in the table's clustering key"
	switch {
	case clusters && change.Kind == adapters.Rename:
		return &adapters.Refusal{Reason: inKey, Remedy: "Run these, then build again:\n" + t.alter() +
			" DROP CLUSTERING KEY;\n" +
			t.d.AlterStatement(t.name, change) + ";\n" + t.alter() + " CLUSTER BY " + key + ";"}, nil
	case clusters && change.Kind == adapters.Drop:
		return &adapters.Refusal{Reason: inKey, Remedy: "Keep the column in the model, or run this first:\n" +
			t.alter() + " DROP CLUSTERING KEY;"}, nil
	case change.Kind != adapters.Retype || t.InPlace(change):
		return nil, nil
	}
	definition, err := t.d.definition(ctx, t.c, t.name)
	if err != nil {
		return nil, err
	}
	lost, g := cloud.Clauses(definition, syntax, notCopied), ownPoliciesIn(definition)
	if g.policies {
		lost = append(lost, "policies")
	}
	if g.tags {
		lost = append(lost, "tags")
	}
	if t.shown["change_tracking"] == "ON" {
		lost = append(lost, "change tracking")
	}
	if t.shown["search_optimization"] == "ON" {
		lost = append(lost, "search optimization")
	}
	if t.shown["is_iceberg"] == "Y" || t.shown["is_hybrid"] == "Y" {
		lost = append(lost, "kind of storage")
	}
	if len(lost) > 0 {
		return cloud.CopyWouldLose(lost, ""), nil
	}
	return t.d.CopyRefusal(ctx, t.c, t.name)
}

// InPlace implements cloud.Table: Snowflake lengthens text, and adds digits before the point.
func (t *table) InPlace(change adapters.Change) bool {
	from, to := t.d.ParseType(change.Column.Type), t.d.ParseType(change.To)
	_, clusters := t.keyAfter(change.Column.Name, "")
	return !clusters && from.Kind == to.Kind && schema.Holds(to, from) &&
		(from.Kind == schema.Text || from.Kind == schema.Decimal && from.Scale == to.Scale)
}

// Statements implements cloud.Table.
func (t *table) Statements(changes []adapters.Change) []string {
	return standard.Map(changes, func(c adapters.Change) string { return t.d.AlterStatement(t.name, c) })
}

// Rewrite implements cloud.Table.
func (t *table) Rewrite(columns []schema.Column, query string) string {
	definitions := standard.Map(columns, func(column schema.Column) string {
		definition := syntax.Quote(column.Name) + " " + column.Type
		for _, shown := range t.columns {
			if shown["column_name"] != column.Name {
				continue
			}
			if shown["null?"] != "true" {
				definition += " NOT NULL"
			}
			if shown["comment"] != "" {
				definition += " COMMENT " + syntax.QuoteString(shown["comment"])
			}
		}
		return definition
	})
	statement := "CREATE OR REPLACE " + tableKind(t.shown) + " " + t.d.Name(t.name) + " (" +
		strings.Join(definitions, ", ") + ")"
	if t.key() != "" {
		statement += " CLUSTER BY " + t.key()
	}
	if days := t.shown["retention_time"]; days != "" {
		statement += " DATA_RETENTION_TIME_IN_DAYS = " + days
	}
	statement += " COPY GRANTS"
	if t.shown["comment"] != "" {
		statement += " COMMENT = " + syntax.QuoteString(t.shown["comment"])
	}
	return statement + " AS\n" + query
}
