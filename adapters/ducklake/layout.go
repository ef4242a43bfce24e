package ducklake

import (
	"context"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// layout holds the expressions by which a table's files are partitioned and sorted.
type layout struct{ partitions, order []string }

func (l layout) isEmpty() bool { return len(l.partitions)+len(l.order) == 0 }

func (l layout) statements(table string) (statements []string) {
	if len(l.partitions) > 0 {
		statements = append(statements, "ALTER TABLE "+table+" SET PARTITIONED BY ("+strings.Join(l.partitions, ", ")+")")
	}
	if len(l.order) > 0 {
		statements = append(statements, "ALTER TABLE "+table+" SET SORTED BY ("+strings.Join(l.order, ", ")+")")
	}
	return statements
}

// readLayout asks the catalog's own tables, as no function shows a layout. They
// have the table as it was last committed.
func readLayout(ctx context.Context, c adapters.Conn, table schema.Relation) (l layout, err error) {
	current := func(name string) string {
		return "(FROM " + metadata + ".ducklake_" + name + " WHERE end_snapshot IS NULL)"
	}
	rows, err := standard.Texts(ctx, c, `WITH t AS (
  SELECT table_id FROM `+current("table")+` JOIN `+current("schema")+` USING (schema_id)
  WHERE lower(schema_name) = lower(`+text(table.Schema)+`) AND lower(table_name) = lower(`+text(table.Name)+`))
SELECT transform, column_name, partition_key_index AS n FROM t JOIN `+current("partition_info")+` USING (table_id)
  JOIN `+metadata+`.ducklake_partition_column USING (table_id, partition_id) JOIN `+current("column")+` USING (table_id, column_id)
UNION ALL SELECT 'sort', concat_ws(' ', expression, sort_direction, replace(null_order, '_', ' ')), sort_key_index
  FROM t JOIN `+current("sort_info")+` USING (table_id) JOIN `+metadata+`.ducklake_sort_expression USING (table_id, sort_id)
ORDER BY n`)
	for _, row := range rows {
		switch transform, column := row[0], quote(row[1]); {
		case transform == "sort":
			l.order = append(l.order, row[1])
		case transform == "identity":
			l.partitions = append(l.partitions, column)
		case strings.HasSuffix(transform, ")"):
			// As in bucket(4).
			l.partitions = append(l.partitions, strings.TrimSuffix(transform, ")")+", "+column+")")
		default:
			l.partitions = append(l.partitions, transform+"("+column+")")
		}
	}
	return l, err
}
