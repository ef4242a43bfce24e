package sqlserver

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// local is a relation's name without its database, which is the session's.
// CREATE VIEW and sp_rename take no other.
func (d *dialect) local(r schema.Relation) string {
	r.Database = ""
	return d.Name(r)
}

// id is an expression for a relation's id, which is NULL if it is missing.
func (d *dialect) id(r schema.Relation) string { return "OBJECT_ID(" + text(d.Name(r)) + ")" }

// typeText spells the type of c in sys.columns as Describe does, an alias by the type under it.
const typeText = `CASE WHEN c.system_type_id = 240 THEN TYPE_NAME(c.user_type_id) ELSE CONCAT(TYPE_NAME(c.system_type_id), CASE
    WHEN TYPE_NAME(c.system_type_id) IN ('decimal', 'numeric') THEN CONCAT('(', c.precision, ',', c.scale, ')')
    WHEN TYPE_NAME(c.system_type_id) IN ('datetime2', 'datetimeoffset', 'time') THEN CONCAT('(', c.scale, ')')
    WHEN TYPE_NAME(c.system_type_id) NOT IN ('char', 'varchar', 'nchar', 'nvarchar', 'binary', 'varbinary') THEN ''
    WHEN c.max_length = -1 THEN '(max)'
    WHEN TYPE_NAME(c.system_type_id) IN ('nchar', 'nvarchar') THEN CONCAT('(', c.max_length / 2, ')')
    ELSE CONCAT('(', c.max_length, ')') END) END`

func readTables(ctx context.Context, c adapters.Conn, in schema.Relation, condition string) ([]adapters.Table, error) {
	sys := "sys."
	if in.Database != "" {
		sys = quote(in.Database) + ".sys."
	}
	return standard.ReadTables(ctx, c, in, `SELECT o.name, o.type_desc, c.name, `+typeText+`
FROM `+sys+`objects AS o JOIN `+sys+`schemas AS s ON s.schema_id = o.schema_id JOIN `+sys+`columns AS c ON c.object_id = o.object_id
WHERE o.type IN ('U', 'V') AND `+condition+` ORDER BY o.name, c.column_id`)
}

// Catalog implements adapters.Operations.
func (d *dialect) Catalog(ctx context.Context, c adapters.Conn, in schema.Relation) ([]adapters.Table, error) {
	tables, err := readTables(ctx, c, in, "s.name = "+text(in.Schema))
	if err != nil || len(tables) == 0 {
		return nil, err
	}
	indexes, err := readIndexes(ctx, c, "OBJECT_SCHEMA_NAME(i.object_id) = "+text(in.Schema))
	byTable := map[string][][]string{}
	for _, i := range lookups(indexes) {
		byTable[i.table] = append(byTable[i.table], i.keys)
	}
	for i := range tables {
		tables[i].Indexes = byTable[tables[i].Relation.Name]
	}
	return tables, err
}

// Inspect implements adapters.Operations. It runs before a table is written or copied, so it fails for a table that
// moult's user cannot see in full.
func (d *dialect) Inspect(ctx context.Context, c adapters.Conn, r schema.Relation) (*adapters.Table, error) {
	table, err := standard.First(readTables(ctx, c, r, "o.object_id = "+d.id(r)))
	if table == nil {
		return nil, err
	}
	if table.Relation = r; !table.View {
		err = d.checkSeen(ctx, c, r)
	}
	if err != nil {
		return nil, err
	}
	return table, nil
}

// index is a row store or column store index, or a key.
type index struct {
	table, name string
	// layout is CLUSTERED or NONCLUSTERED, perhaps with COLUMNSTORE, and role is
	// PRIMARY KEY, UNIQUE, UNIQUE INDEX or INDEX.
	layout, role, filter string
	keys, included       []string
	descending           []bool
}

func readIndexes(ctx context.Context, c adapters.Conn, condition string) (indexes []index, err error) {
	rows, err := standard.Texts(ctx, c, `SELECT OBJECT_NAME(i.object_id), i.name, i.type_desc,
  CASE WHEN i.is_primary_key = 1 THEN 'PRIMARY KEY' WHEN i.is_unique_constraint = 1 THEN 'UNIQUE' WHEN i.is_unique = 1 THEN 'UNIQUE INDEX' ELSE 'INDEX' END,
  i.filter_definition, COL_NAME(k.object_id, k.column_id),
  CASE WHEN k.key_ordinal = 0 THEN 'INCLUDE' WHEN k.is_descending_key = 1 THEN 'DESC' ELSE 'ASC' END
FROM sys.indexes AS i JOIN sys.index_columns AS k ON k.object_id = i.object_id AND k.index_id = i.index_id
WHERE i.type IN (1, 2, 5, 6) AND i.is_hypothetical = 0 AND i.is_disabled = 0 AND (k.key_ordinal > 0 OR k.is_included_column = 1) AND `+condition+`
ORDER BY i.object_id, i.index_id, k.key_ordinal, k.index_column_id`)
	for _, row := range rows {
		if last := len(indexes) - 1; last < 0 || indexes[last].table != row[0] || indexes[last].name != row[1] {
			indexes = append(indexes, index{table: row[0], name: row[1], layout: row[2], role: row[3], filter: row[4]})
		}
		if i := &indexes[len(indexes)-1]; row[6] == "INCLUDE" {
			i.included = append(i.included, row[5])
		} else {
			i.keys, i.descending = append(i.keys, row[5]), append(i.descending, row[6] == "DESC")
		}
	}
	return indexes, err
}

func (i index) isColumnStore() bool { return strings.HasSuffix(i.layout, "COLUMNSTORE") }

// lookups gives the indexes by which any row can be found.
func lookups(indexes []index) []index {
	return slices.DeleteFunc(slices.Clone(indexes), func(i index) bool { return i.filter != "" || i.isColumnStore() })
}
