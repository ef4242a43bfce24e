package apply

import (
	"context"
	"fmt"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

var (
	buildType = schema.Type{Kind: schema.Text}
	twinType  = schema.Type{Kind: schema.Integer, Bits: 64}
)

// TwinColumn is the column that numbers identical rows in a table of displaced rows.
func TwinColumn(d adapters.Dialect) schema.Column {
	return schema.Column{Name: state.TwinColumn(d), Type: d.SpellType(twinType)}
}

// ownColumns is the columns that a table of displaced rows has beside the model's.
func ownColumns(d adapters.Dialect) []schema.Column {
	return []schema.Column{{Name: state.BuildColumn(d), Type: d.SpellType(buildType)}, TwinColumn(d)}
}

// displacedRows keeps the stored rows that a write removes and that its query no longer gives.
type displacedRows struct {
	*Writer
	// counted is the rows that this attempt has displaced.
	counted int64
	// aligned means that the table of displaced rows has the model's columns.
	aligned bool
}

// keep gives the merge that copies displaced rows to their table, and has that table ready.
// The table follows the model's columns whether or not there are new rows.
func (d *displacedRows) keep(ctx context.Context, t *target, rows session.Staged) (merge adapters.Merge, err error) {
	step, relation := d.Step, state.DisplacedName(d.Dialect, d.Step.Relation)
	if step.Loss != nil {
		rows.Rows = 0 // the step archives the whole table, or was told not to
	}
	if d.counted += rows.Rows; step.NoArchive {
		rows.Rows = 0
	}
	rows.Rows = d.probe.displaced(rows, relation)
	mustAlign := step.HasDisplaced && step.Materialized == model.Incremental && !d.aligned && t.relation == step.Relation
	if rows.Rows == 0 && !mustAlign {
		return merge, nil
	}
	if rows.Rows > 0 {
		if err := adapters.CheckCopy(ctx, d.Conn, d.Dialect, t.relation); err != nil {
			return merge, err
		}
	}
	d.aligned = true
	kept, err := d.align(ctx, rows.Rows > 0)
	if err != nil || rows.Rows == 0 {
		return merge, err
	}
	if err := d.Dialect.Conceal(ctx, d.Conn, relation, d.Original(step.Relation)); err != nil {
		return merge, err
	}
	return d.stage(ctx, relation, kept, rows)
}

func (d *displacedRows) stage(
	ctx context.Context, relation schema.Relation, kept state.Columns, rows session.Staged,
) (merge adapters.Merge, err error) {
	build, twin := state.BuildColumn(d.Dialect), state.TwinColumn(d.Dialect)
	fresh := rowdiff.Set{Columns: []schema.Column{TwinColumn(d.Dialect)}}
	list := []string{"CAST(t." + d.Quote(twin) + " AS " + d.Dialect.SpellType(twinType) + ") AS " + d.Quote(twin)}
	for _, column := range d.Next.Columns {
		place, _ := kept.ByID(column.ID())
		value := d.Dialect.Convert("t."+d.Quote(column.Name), column.Type, place.Type)
		list = append(list, value+" AS "+d.Quote(place.Name))
		fresh.Columns = append(fresh.Columns, place.Column)
	}
	fresh.From = "(SELECT " + strings.Join(list, ", ") + " FROM " + rows.Name + " AS t)"
	names, id := schema.Names(fresh.Columns), d.Dialect.Literal(d.Store.Run, buildType)
	if !d.Can.Transactions && d.Attempt > 1 {
		// An attempt that died before its own write may have put the same rows away.
		var same []string
		for _, column := range fresh.Columns {
			same = append(same, d.Dialect.Same("t."+d.Quote(column.Name), "s."+d.Quote(column.Name), column.Type))
		}
		fresh = fresh.Where(fmt.Sprintf("NOT EXISTS (SELECT 1 FROM %s AS s WHERE s.%s = %s AND %s)",
			d.Dialect.Name(relation), d.Quote(build), id, strings.Join(same, " AND ")))
	}
	stage, _, err := d.Stage(ctx, d.Step.Relation, fmt.Sprintf("SELECT t.*, CAST(%s AS %s) AS %s FROM %s AS t",
		id, d.Dialect.SpellType(buildType), d.Quote(build), fresh.From))
	return adapters.Merge{Target: relation, Source: stage, Insert: append(names, build)}, err
}

// total counts the rows that this build has displaced, those of earlier attempts included.
func (d *displacedRows) total(ctx context.Context) (int64, error) {
	if d.Attempt == 1 || d.Step.NoArchive || d.Step.Materialized != model.Incremental {
		return d.counted, nil
	}
	relation := state.DisplacedName(d.Dialect, d.Step.Relation)
	if table, err := d.Dialect.Inspect(ctx, d.Conn, relation); table == nil {
		return 0, err
	}
	ours := "t." + d.Quote(state.BuildColumn(d.Dialect)) + " = " + d.Dialect.Literal(d.Store.Run, buildType)
	return d.Count(ctx, d.Dialect.Name(relation), ours)
}
