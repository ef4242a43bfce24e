package postgres

import (
	"context"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// refill keeps the old table and exchanges its rows, which works under anybody's
// view or function if the new columns only add to the old. If not, the obstacle stands.
func (d *dialect) refill(ctx context.Context, c adapters.Conn, r adapters.Replacement, obstacle error) error {
	old, err := d.shape(ctx, c, r.Relation)
	if err != nil {
		return err
	}
	now, err := d.shape(ctx, c, r.From)
	if err != nil {
		return err
	}
	if old == nil || now == nil || slices.ContainsFunc(r.Storage.Constraints, needsDefinition) ||
		slices.ContainsFunc(old.Columns, func(c schema.Column) bool { return !slices.Contains(now.Columns, c) }) {
		return obstacle
	}
	if !r.Archive.IsZero() {
		if err := d.Copy(ctx, c, r.Relation, r.Archive); err != nil {
			return err
		}
	}
	// A DELETE would cascade along foreign keys, where TRUNCATE refuses.
	statements := []string{"TRUNCATE " + d.Name(r.Relation)}
	for _, column := range now.Columns {
		if !slices.Contains(old.Columns, column) {
			statements = append(statements,
				d.AlterStatement(r.Relation, adapters.Change{Kind: adapters.Add, Column: column}))
		}
	}
	columns := d.List("", schema.Names(now.Columns))
	statements = append(statements,
		"INSERT INTO "+d.Name(r.Relation)+" ("+columns+") OVERRIDING SYSTEM VALUE SELECT "+columns+
			" FROM "+d.Name(r.From),
		"DROP TABLE "+d.Name(r.From))
	return d.constrainAnew(ctx, c, r, func() error {
		err := standard.Run(ctx, c, statements...)
		if isRefusal(err) {
			return obstacle
		}
		return err
	})
}
