package apply

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// target is the table that a delta goes into. Until prepare has given it its planned
// columns it is read through a query that has them, so that everything can be
// staged and checked while the table is untouched.
type target struct {
	relation schema.Relation
	from     string
	// prepare is nil once it has run.
	prepare func(context.Context) error
}

func (w *writer) readyTarget(relation schema.Relation) *target {
	return &target{relation: relation, from: w.d.Name(relation)}
}

// newTarget is a table that starts with the rows of a query.
func (w *writer) newTarget(relation schema.Relation, query string) *target {
	return &target{relation: relation, from: nested(query), prepare: func(ctx context.Context) error {
		old, err := w.d.Inspect(ctx, w.conn, relation)
		if err != nil {
			return err
		}
		r := adapters.Replacement{Relation: relation, Query: query, Storage: w.m.Storage, Old: old}
		replace := func(views adapters.Views) error {
			r.Views = views
			_, err := w.d.Replace(ctx, w.conn, r)
			return err
		}
		if r.Private = relation != w.m.Relation; r.Private {
			r.CopyOf = w.original(w.m.Relation)
			return replace(nil)
		}
		r.AccessFrom, r.Renamed = w.m.AccessFrom, renameMap(w.m.Renamed)
		return w.changing(ctx, w.nextColumns, replace)
	}}
}

func (w *writer) nextColumns() state.Columns { return w.next.Columns }

// deltaTarget is the model's table, or the copy of another version's that it starts as.
func (w *writer) deltaTarget(ctx context.Context) (*target, error) {
	if !w.m.History.IsZero() {
		return w.inheritedTarget(ctx)
	}
	table, renames, err := w.inspect(ctx)
	if err != nil {
		return nil, err
	}
	if compared := w.compared(); len(compared) > 0 && w.script == nil {
		if err := adapters.CheckDelta(ctx, w.conn, w.d, w.m.Relation, compared); err != nil {
			return nil, err
		}
	}
	rows, changes, err := w.evolved(ctx, table, renames)
	if err != nil {
		return nil, err
	}
	if w.m.RenameWithDelta {
		changes = append(w.renameChanges(table.Columns, renames), changes...)
	}
	return &target{relation: w.m.Relation, from: w.joined(rows).From, prepare: func(ctx context.Context) error {
		return w.changeTable(ctx, table, changes, rows.Columns, len(renames) > 0)
	}}, nil
}

// compared names the columns whose stored values decide what a delta writes.
func (w *writer) compared() []string {
	snapshot := w.m.Snapshot
	if snapshot.CheckAll || w.m.Strategy == model.Append {
		return w.next.Columns.Names()
	}
	names := slices.Concat(w.m.MatchKey(), snapshot.CheckColumns, []string{w.m.Cursor, snapshot.UpdatedAt, snapshot.ValidFrom, snapshot.ValidTo})
	return schema.Names(w.pick(w.next.Columns.Plain(), names...))
}

func (w *writer) inheritedTarget(ctx context.Context) (*target, error) {
	table, err := w.d.Inspect(ctx, w.conn, w.m.History)
	if w.script != nil && (table == nil || table.View) {
		return w.newTarget(w.m.Relation, "SELECT * FROM "+w.d.Name(w.m.History)), nil
	}
	if err != nil {
		return nil, err
	}
	if table == nil {
		return nil, w.stale("%s has been dropped", w.m.History)
	}
	if err := adapters.CheckCopy(ctx, w.conn, w.d, w.m.History); err != nil {
		return nil, err
	}
	rows, _, err := w.evolved(ctx, table, w.m.Renamed)
	return w.newTarget(w.m.Relation, "SELECT "+w.list("t.", w.next.Columns.Names())+" FROM "+rows.From+" AS t"), err
}

// evolved gives a table's rows as they are after renames and the planned changes,
// and those changes as far as the table still needs them.
func (w *writer) evolved(ctx context.Context, table *adapters.Table, renames []schema.Rename) (rowdiff.Set, []adapters.Change, error) {
	renamed := w.project(table, renames, nil)
	if err := w.checkStillEmpty(ctx, renamed); err != nil {
		return rowdiff.Set{}, nil, err
	}
	if err := w.checkRetypedKey(ctx, renamed); err != nil {
		return rowdiff.Set{}, nil, err
	}
	changes := evolve.Remaining(w.d, w.m.Changes, renamed.Columns)
	for _, change := range changes {
		if change.Kind != adapters.Retype {
			continue
		}
		misfit, err := w.misfit(ctx, renamed.From, "q."+w.quote(change.Column.Name), change.Column.Type, change.To)
		if err != nil {
			return rowdiff.Set{}, nil, err
		}
		if misfit != "" {
			return rowdiff.Set{}, nil, w.stale("%s.%s has gained a value that does not fit in %s", w.m.Name, change.Column.Name, change.To)
		}
	}
	rows := w.project(table, renames, changes)
	for _, planned := range w.next.Columns {
		if column, ok := w.naming.Find(rows.Columns, planned.Name); !ok || !evolve.SameType(w.d, column.Type, planned.Type) {
			return rowdiff.Set{}, nil, w.stale("the column %s of %s has changed", planned.Name, table.Relation)
		}
	}
	return rows, changes, nil
}

// checkStillEmpty fails if a column has gained values that is to be replaced with no archive.
func (w *writer) checkStillEmpty(ctx context.Context, stored rowdiff.Set) error {
	for _, change := range w.m.Changes {
		if column, ok := w.naming.Find(stored.Columns, change.Column); !ok || !change.Empty || column.Type != change.From {
			continue
		}
		if values, err := w.count(ctx, stored.From, "t."+w.quote(change.Column)+" IS NOT NULL"); err != nil {
			return err
		} else if values > 0 {
			return w.stale("%s.%s has gained values", w.m.Name, change.Column)
		}
	}
	return nil
}

// checkRetypedKey fails if stored keys would not match the query's, now that its inputs are built.
func (w *writer) checkRetypedKey(ctx context.Context, stored rowdiff.Set) error {
	if !w.m.KeyRetyped {
		return nil
	}
	conversions := w.conversions(w.m.QueryColumns)
	for i, c := range conversions {
		// The key as the query gives it, before it is cast to the stored type.
		conversions[i].types = slices.Compact([]string{c.types[0], w.next.Outputs[i].Type})
	}
	fresh := rowdiff.Set{From: nested(w.converted(w.render(w.openWindow()), conversions)), Columns: w.next.Outputs}
	example, err := w.comparer().KeyMismatch(ctx, stored, fresh, w.m.MatchKey())
	if example == "" {
		return err
	}
	return w.m.KeyMismatch(example)
}

// project reads a table as if renames and then changes had been made.
func (s *session) project(table *adapters.Table, renames []schema.Rename, changes []adapters.Change) rowdiff.Set {
	if len(renames)+len(changes) == 0 {
		return rowdiff.Set{From: s.d.Name(table.Relation), Columns: table.Columns}
	}
	var columns []schema.Column
	var list []string
	add := func(expr string, column schema.Column) {
		columns, list = append(columns, column), append(list, expr+" AS "+s.quote(column.Name))
	}
	for _, column := range table.Columns {
		expr := "t." + s.quote(column.Name)
		column.Name = s.naming.After(renames, column.Name)
		switch at := slices.IndexFunc(changes, func(c adapters.Change) bool { return s.naming.Same(c.Column.Name, column.Name) }); {
		case at < 0:
			add(expr, column)
		case changes[at].Kind == adapters.Retype:
			add(s.d.Convert(expr, column.Type, changes[at].To), schema.Column{Name: column.Name, Type: changes[at].To})
		}
	}
	for _, change := range changes {
		if change.Kind == adapters.Add {
			add(s.null(change.Column.Type), change.Column)
		}
	}
	return rowdiff.Set{From: "(SELECT " + strings.Join(list, ", ") + " FROM " + s.d.Name(table.Relation) + " AS t)", Columns: columns}
}

// changeTable archives the table if the plan says so, and makes the changes, after which it has the columns altered.
func (w *writer) changeTable(ctx context.Context, table *adapters.Table, changes []adapters.Change, altered []schema.Column, renames bool) error {
	archive, err := w.keepArchive(ctx, table)
	if err != nil {
		return err
	}
	if !archive.IsZero() {
		if err := w.d.Copy(ctx, w.conn, w.m.Relation, archive); err != nil {
			return err
		}
	}
	if len(w.m.Refills) > 0 && !w.can.TransactionalDDL {
		// The next plan would find the columns in place, and not know that they are empty.
		owing := w.built()
		owing.Refill = w.m.Refills
		if err := w.save(ctx, owing); err != nil {
			return err
		}
	}
	err = w.changing(ctx, w.nextColumns, func(views adapters.Views) error {
		if err := w.alter(ctx, changes, views); err != nil {
			return err
		}
		return w.joinSplits(ctx, altered, views)
	})
	if err != nil {
		return err
	}
	if w.m.Renaming != nil && w.m.RenameWithDelta {
		if err := w.recordRenames(ctx, renames); err != nil {
			return err
		}
	}
	if len(w.m.Storage.Indexes) == 0 {
		return nil
	}
	return w.d.Index(ctx, w.conn, w.m.Relation, w.m.Storage.Indexes)
}

// describeStored is a record's state, made true of the columns that its table has.
func (s *session) describeStored(record *state.Record, columns []schema.Column) (built state.Built) {
	if record.Is(state.Model) {
		built, _ = evolve.Settle(s.naming, record.Built, columns)
	}
	built.Columns = built.Columns.Identify(s.naming, columns, record.Sequence()+1)
	return built
}
