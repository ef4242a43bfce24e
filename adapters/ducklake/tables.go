package ducklake

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// waiting names the temporary table in which rows are checked before they enter the lake.
var waiting = schema.Relation{Name: adapters.StagePrefix + "for_the_lake"}

// CreateTable implements adapters.Operations.
func (d *dialect) CreateTable(ctx context.Context, c adapters.Conn, table schema.Relation, columns []schema.Column) error {
	return d.plain().CreateTable(ctx, c, table, storableColumns(columns))
}

// Index implements adapters.Operations. DuckLake has none.
func (d *dialect) Index(context.Context, adapters.Conn, schema.Relation, [][]string) error {
	return nil
}

// Replace implements adapters.Operations.
func (d *dialect) Replace(ctx context.Context, c adapters.Conn, r adapters.Replacement) (rows int64, err error) {
	if err := standard.CheckPlain(r); err != nil {
		return 0, err
	}
	if !r.Archive.IsZero() {
		if archived, err := d.Exists(ctx, c, r.Archive); err != nil {
			return 0, err
		} else if !archived && r.Old != nil && !r.Old.View {
			if err := d.Copy(ctx, c, r.Relation, r.Archive); err != nil {
				return 0, err
			}
		}
		r.Archive = schema.Relation{}
	}
	if r.View {
		return d.plain().Replace(ctx, c, r)
	}
	err = withoutInlining(ctx, c, r.Relation, func() error {
		rows, err = d.replaceTable(ctx, c, r)
		return err
	})
	return rows, err
}

func (d *dialect) replaceTable(ctx context.Context, c adapters.Conn, r adapters.Replacement) (int64, error) {
	if !r.From.IsZero() {
		r.Query = "FROM " + d.Name(r.From)
	}
	wanted := layout{partitions: standard.Map(r.Storage.PartitionBy, quote), order: standard.Map(r.Storage.ClusterBy, quote)}
	// An invalid query fails below, where the error has its position.
	columns, err := c.Describe(ctx, r.Query)
	if adapters.Transient(err) {
		return 0, err
	}
	if err != nil || wanted.isEmpty() && !slices.ContainsFunc(columns, isLimited) && (r.Old == nil || !r.Old.View) {
		return d.plain().Replace(ctx, c, r)
	}
	return d.replaceByStage(ctx, c, r, storableColumns(columns), wanted)
}

// replaceByStage creates an empty table and then fills it, as a layout applies only to rows that are written later.
// The query may read the old table, so the query runs first.
func (d *dialect) replaceByStage(
	ctx context.Context, c adapters.Conn, r adapters.Replacement, columns []schema.Column, l layout,
) (int64, error) {
	stage, rows, err := d.Stage(ctx, c, waiting, r.Relation, r.Query)
	if err != nil {
		return 0, err
	}
	if err := checkValues(ctx, c, d.Name(stage), columns); err != nil {
		return 0, err
	}
	if r.Old != nil && r.Old.View {
		if err := d.Drop(ctx, c, *r.Old); err != nil {
			return 0, err
		}
		r.Old = nil
	}
	used := r.From
	r.From, r.Query = schema.Relation{}, d.EmptyRow(columns)
	if _, err := d.plain().Replace(ctx, c, r); err != nil {
		return 0, err
	}
	statements := append(l.statements(d.Name(r.Relation)), d.enter(stage, r.Relation)...)
	if !used.IsZero() {
		statements = append(statements, "DROP TABLE "+d.Name(used))
	}
	return rows, standard.Run(ctx, c, statements...)
}

// enter moves a stage's rows into a table.
func (d *dialect) enter(stage, table schema.Relation) []string {
	return []string{"INSERT INTO " + d.Name(table) + " BY NAME FROM " + d.Name(stage), "DROP TABLE " + d.Name(stage)}
}

// Merge implements adapters.Operations.
func (d *dialect) Merge(ctx context.Context, c adapters.Conn, m adapters.Merge) error {
	// A table that is missing fails below.
	columns, err := c.Describe(ctx, "FROM "+d.Name(m.Target))
	if err != nil && adapters.Rejection(ctx, err) == nil {
		return err
	}
	written := standard.Filter(columns, func(column schema.Column) bool {
		return schema.Naming{Syntax: d.Grammar}.Has(slices.Concat(m.Insert, m.Update), column.Name)
	})
	if err := checkValues(ctx, c, d.Name(m.Source), written); err != nil {
		return err
	}
	return withoutInlining(ctx, c, m.Target, func() error { return d.plain().Merge(ctx, c, m) })
}

// Copy implements adapters.Operations. Rows that are inlined in the catalog may have
// values which no file holds. They can be archived if the copy is inlined too.
func (d *dialect) Copy(ctx context.Context, c adapters.Conn, from, to schema.Relation) error {
	columns, err := c.Describe(ctx, "FROM "+d.Name(from))
	if err != nil {
		return err
	}
	misfit, err := findMisfit(ctx, c, d.Name(from), columns)
	if err != nil {
		return err
	}
	write := func() error { return d.plain().Copy(ctx, c, from, to) }
	if misfit == nil {
		return withoutInlining(ctx, c, to, write)
	}
	if err := write(); err != nil {
		return err
	}
	if kept, err := findMisfit(ctx, c, d.Name(to), columns); kept != nil || err != nil {
		return err
	}
	return misfit.inStoredRows(from)
}

// Move implements adapters.Operations.
func (d *dialect) Move(ctx context.Context, c adapters.Conn, from adapters.Table, to schema.Relation) error {
	if from.View || strings.EqualFold(from.Relation.Schema, to.Schema) {
		return d.Dialect.Move(ctx, c, from, to)
	}
	l, err := readLayout(ctx, c, from.Relation)
	if err != nil {
		return err
	}
	return d.rewrite(ctx, c, from.Relation, to, nil, l)
}
