package standard

import (
	"context"
	"database/sql"
	"iter"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

// A batch stays within what every warehouse takes in one VALUES list and one statement.
const (
	batchRows  = 1000
	batchBytes = 500_000
)

// LoadByInsert does the job of adapters.Conn's Load with INSERT statements.
func (d Dialect) LoadByInsert(
	ctx context.Context, c adapters.Conn, table schema.Relation, columns []schema.Column,
	rows iter.Seq2[[]sql.NullString, error],
) (int64, error) {
	insert := "INSERT INTO " + d.Self.Name(table) + " (" + d.List("", schema.Names(columns)) + ") VALUES\n"
	types := Map(columns, func(c schema.Column) schema.Type { return d.Self.ParseType(c.Type) })
	var batch []string
	var size int
	var loaded int64
	flush := func() error {
		if len(batch) == 0 {
			return nil
		}
		statement := insert + strings.Join(batch, ",\n")
		loaded += int64(len(batch))
		batch, size = batch[:0], 0
		return Run(ctx, c, statement)
	}
	for row, err := range rows {
		if err != nil {
			return 0, err
		}
		values := d.literals(row, types)
		batch, size = append(batch, values), size+len(values)
		if len(batch) == batchRows || size >= batchBytes {
			if err := flush(); err != nil {
				return 0, err
			}
		}
	}
	err := flush()
	return loaded, err
}

func (d Dialect) literals(row []sql.NullString, types []schema.Type) string {
	values := make([]string, len(row))
	for i, cell := range row {
		var value any
		if cell.Valid {
			value = cell.String
		}
		values[i] = d.Self.Literal(value, types[i])
	}
	return "(" + strings.Join(values, ", ") + ")"
}
