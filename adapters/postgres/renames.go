package postgres

import (
	"context"
	"slices"
	"strconv"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// renames gives the statements that apply r.Renamed to a table with the old columns, and the statements that undo
// them. A column whose name is in the way gets a temporary name.
func (d *dialect) renames(
	ctx context.Context, c adapters.Conn, r adapters.Replacement,
) (forth, back func(schema.Relation) []string, err error) {
	var columns []schema.Column
	if len(r.Renamed) > 0 {
		if columns, err = c.Describe(ctx, "SELECT * FROM "+d.Name(r.Relation)); err != nil {
			return nil, nil, err
		}
	}
	var aside, onward []schema.Rename
	for i, column := range columns {
		to, renamed := r.Renamed[column.Name]
		wanted := slices.ContainsFunc(columns, func(other schema.Column) bool { return r.Renamed[other.Name] == column.Name })
		name := column.Name
		if wanted {
			name = "_moult_aside_" + strconv.Itoa(i)
			aside = append(aside, schema.Rename{From: column.Name, To: name})
		}
		if renamed {
			onward = append(onward, schema.Rename{From: name, To: to})
		}
	}
	steps := append(aside, onward...)
	undo := standard.Map(steps, func(step schema.Rename) schema.Rename { return schema.Rename{From: step.To, To: step.From} })
	slices.Reverse(undo)
	spell := func(steps []schema.Rename) func(schema.Relation) []string {
		return func(table schema.Relation) []string {
			return standard.Map(steps, func(step schema.Rename) string {
				return d.AlterStatement(table,
					adapters.Change{Kind: adapters.Rename, Column: schema.Column{Name: step.From}, To: step.To})
			})
		}
	}
	return spell(steps), spell(undo), nil
}
