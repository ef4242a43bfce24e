package apply

import (
	"context"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// target is the table that a delta goes into. Until prepare has given the table its planned
// columns, from is a query that has those columns. So everything can be staged and checked
// while the table is untouched.
type target struct {
	relation schema.Relation
	from     string
	// prepare creates or alters the table. It is nil once it has run.
	prepare func(context.Context) error
}

// rowsOf is a target's rows, in the columns that the build leaves the table with.
func (w *Writer) rowsOf(t *target) rowdiff.Set {
	return rowdiff.Set{From: t.from, Columns: w.Next.Columns.Plain()}
}

// Rows is the rows of the model's table, which must have the columns of Next.
func (w *Writer) Rows() rowdiff.Set { return w.rowsOf(w.table.readyTarget(w.Step.Relation)) }

// tableChanger creates the table that a write goes into, or evolves its schema.
type tableChanger struct{ *Writer }

// readyTarget is a table that has its planned columns already.
func (tc tableChanger) readyTarget(relation schema.Relation) *target {
	return &target{relation: relation, from: tc.Dialect.Name(relation)}
}

// newTarget is a table that starts with the rows of a query.
func (tc tableChanger) newTarget(relation schema.Relation, query string) *target {
	return &target{relation: relation, from: session.Nested(query), prepare: func(ctx context.Context) error {
		old, err := tc.Dialect.Inspect(ctx, tc.Conn, relation)
		if err != nil {
			return err
		}
		r := adapters.Replacement{Relation: relation, Query: query, Storage: tc.Step.Storage, Old: old}
		replace := func(views adapters.Views) error {
			r.Views = views
			_, err := tc.Dialect.Replace(ctx, tc.Conn, r)
			return err
		}
		if r.Private = relation != tc.Step.Relation; r.Private {
			r.CopyOf = tc.Original(tc.Step.Relation)
			return replace(nil)
		}
		r.AccessFrom, r.Renamed = tc.Step.AccessFrom, renameMap(tc.Step.Renamed)
		return tc.aliases.follow(ctx, tc.nextColumns, replace)
	}}
}

func (tc tableChanger) nextColumns() state.Columns { return tc.Next.Columns }

// deltaTarget is the model's table, or the copy of another version's table that the model starts as.
func (tc tableChanger) deltaTarget(ctx context.Context) (*target, error) {
	if !tc.Step.History.IsZero() {
		return tc.inheritedTarget(ctx)
	}
	table, renames, err := tc.renames.inspect(ctx)
	if err != nil {
		return nil, err
	}
	if compared := tc.comparedColumns(); len(compared) > 0 {
		if err := adapters.CheckDelta(ctx, tc.Conn, tc.Dialect, tc.Step.Relation, compared); err != nil {
			return nil, err
		}
	}
	rows, changes, err := tc.evolved(ctx, table, renames)
	if err != nil {
		return nil, err
	}
	if tc.Step.RenameWithDelta {
		changes = append(tc.renames.changes(table.Columns, renames), changes...)
	}
	return &target{relation: tc.Step.Relation, from: tc.joined(rows).From, prepare: func(ctx context.Context) error {
		return tc.evolve(ctx, table, changes, rows.Columns, len(renames) > 0)
	}}, nil
}

// comparedColumns names the columns whose stored values decide what a delta writes.
func (tc tableChanger) comparedColumns() []string {
	snapshot := tc.Step.Snapshot
	if snapshot.CheckAll || tc.Step.Strategy == model.Append {
		return tc.Next.Columns.Names()
	}
	names := slices.Concat(tc.Step.MatchKey(), snapshot.CheckColumns, []string{
		tc.Step.Cursor, snapshot.UpdatedAt, snapshot.ValidFrom, snapshot.ValidTo,
	})
	return schema.Names(tc.Pick(tc.Next.Columns.Plain(), names...))
}

// inheritedTarget is a new table that starts with the rows of the version that history_from names.
func (tc tableChanger) inheritedTarget(ctx context.Context) (*target, error) {
	table, err := tc.Dialect.Inspect(ctx, tc.Conn, tc.Step.History)
	if err != nil {
		return nil, err
	}
	if table == nil {
		return nil, tc.stale("%s has been dropped", tc.Step.History)
	}
	if err := adapters.CheckCopy(ctx, tc.Conn, tc.Dialect, tc.Step.History); err != nil {
		return nil, err
	}
	rows, _, err := tc.evolved(ctx, table, tc.Step.Renamed)
	return tc.newTarget(tc.Step.Relation, "SELECT "+tc.List("t.", tc.Next.Columns.Names())+" FROM "+rows.From+" AS t"), err
}

// evolved gives a table's rows as they are after renames and the planned changes, and the
// changes that the table still needs.
func (tc tableChanger) evolved(
	ctx context.Context, table *adapters.Table, renames []schema.Rename,
) (rowdiff.Set, []adapters.Change, error) {
	renamed := tc.Project(table, renames, nil)
	if err := tc.checkStillEmpty(ctx, renamed); err != nil {
		return rowdiff.Set{}, nil, err
	}
	if err := tc.checkRetypedKey(ctx, renamed); err != nil {
		return rowdiff.Set{}, nil, err
	}
	changes := evolve.Remaining(tc.Dialect, tc.Step.Changes, renamed.Columns)
	for _, change := range changes {
		if change.Kind != adapters.Retype {
			continue
		}
		misfit, err := tc.Misfit(ctx, renamed.From, "q."+tc.Quote(change.Column.Name), change.Column.Type, change.To)
		if err != nil {
			return rowdiff.Set{}, nil, err
		}
		if misfit != "" {
			return rowdiff.Set{}, nil, tc.stale("%s.%s has gained a value that does not fit in %s",
				tc.Step.Name, change.Column.Name, change.To)
		}
	}
	rows := tc.Project(table, renames, changes)
	for _, planned := range tc.Next.Columns {
		column, ok := tc.Naming.Find(rows.Columns, planned.Name)
		if !ok || !evolve.SameType(tc.Dialect, column.Type, planned.Type) {
			return rowdiff.Set{}, nil, tc.stale("the column %s of %s has changed", planned.Name, table.Relation)
		}
	}
	return rows, changes, nil
}

// checkStillEmpty fails if a column that is to be replaced with no archive has gained values.
func (tc tableChanger) checkStillEmpty(ctx context.Context, stored rowdiff.Set) error {
	for _, change := range tc.Step.Changes {
		if column, ok := tc.Naming.Find(stored.Columns, change.Column); !ok || !change.Empty || column.Type != change.From {
			continue
		}
		if values, err := tc.Count(ctx, stored.From, "t."+tc.Quote(change.Column)+" IS NOT NULL"); err != nil {
			return err
		} else if values > 0 {
			return tc.stale("%s.%s has gained values", tc.Step.Name, change.Column)
		}
	}
	return nil
}

// checkRetypedKey fails if stored keys would not match the query's, now that its inputs are built.
func (tc tableChanger) checkRetypedKey(ctx context.Context, stored rowdiff.Set) error {
	if !tc.Step.KeyRetyped {
		return nil
	}
	conversions := tc.casts.conversions(tc.Step.QueryColumns)
	for i, c := range conversions {
		// The key as the query gives it, before it is cast to the stored type.
		conversions[i].types = slices.Compact([]string{c.types[0], tc.Next.Outputs[i].Type})
	}
	query := tc.casts.converted(tc.query.render(tc.query.openWindow()), conversions)
	fresh := rowdiff.Set{From: session.Nested(query), Columns: tc.Next.Outputs}
	example, err := tc.Comparer().KeyMismatch(ctx, stored, fresh, tc.Step.MatchKey())
	if example == "" {
		return err
	}
	return tc.Step.KeyMismatch(example)
}

// evolve archives the table if the plan says so, and makes the changes, which leave the table with the altered columns.
func (tc tableChanger) evolve(
	ctx context.Context, table *adapters.Table, changes []adapters.Change, altered []schema.Column, renames bool,
) error {
	archive, err := tc.KeepArchive(ctx, table)
	if err != nil {
		return err
	}
	if !archive.IsZero() {
		if err := tc.Dialect.Copy(ctx, tc.Conn, tc.Step.Relation, archive); err != nil {
			return err
		}
	}
	if len(tc.Step.Refills) > 0 && !tc.Can.TransactionalDDL {
		// The next plan would find the columns in place, and not know that they are empty.
		owing := tc.Built()
		owing.Refill = tc.Step.Refills
		if err := tc.Save(ctx, owing); err != nil {
			return err
		}
	}
	err = tc.aliases.follow(ctx, tc.nextColumns, func(views adapters.Views) error {
		if err := tc.alter(ctx, changes, views); err != nil {
			return err
		}
		return tc.joinSplits(ctx, altered, views)
	})
	if err != nil {
		return err
	}
	if tc.Step.Renaming != nil && tc.Step.RenameWithDelta {
		if err := tc.renames.record(ctx, renames); err != nil {
			return err
		}
	}
	if len(tc.Step.Storage.Indexes) == 0 {
		return nil
	}
	return tc.Dialect.Index(ctx, tc.Conn, tc.Step.Relation, tc.Step.Storage.Indexes)
}

func (tc tableChanger) alter(ctx context.Context, changes []adapters.Change, views adapters.Views) error {
	if len(changes) == 0 {
		return nil
	}
	return tc.Dialect.Alter(ctx, tc.Conn, adapters.Alteration{Table: tc.Step.Relation, Changes: changes, Views: views})
}
