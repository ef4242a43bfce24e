package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

var (
	buildType = schema.Type{Kind: schema.Text}
	twinType  = schema.Type{Kind: schema.Integer, Bits: 64}
)

// displacedTable is a model's table of displaced rows, as the warehouse has it.
type displacedTable struct {
	record *state.Record
	// columns is nil if there is no such table. It leaves out moult's own.
	columns state.Columns
}

func (s *session) ownColumns() []schema.Column {
	return []schema.Column{{Name: state.BuildColumn(s.d), Type: s.d.SpellType(buildType)}, {Name: state.TwinColumn(s.d), Type: s.d.SpellType(twinType)}}
}

// readArchive describes an archive or a table of displaced rows. A column that its record
// lacks was added by a build that then stopped, and is the model's column of that name.
func (s *session) readArchive(ctx context.Context, relation schema.Relation, model state.Columns) (found displacedTable, err error) {
	if found.record, err = s.store.Record(ctx, relation); err != nil || found.record == nil {
		return found, err
	}
	table, err := s.d.Inspect(ctx, s.conn, relation)
	if table == nil {
		return found, err
	}
	stored := slices.DeleteFunc(slices.Clone(table.Columns), func(c schema.Column) bool { return s.naming.Has(schema.Names(s.ownColumns()), c.Name) })
	built, _ := evolve.Settle(s.naming, found.record.Built, stored)
	found.columns = slices.Concat(built.Columns, model).Identify(s.naming, stored, found.record.Seq+1)
	return found, nil
}

// keepDisplaced gives the merge that puts displaced rows away, and has their table ready
// for it. That table follows the model's columns whether or not there are new rows.
func (w *writer) keepDisplaced(ctx context.Context, t *target, rows staged) (merge adapters.Merge, err error) {
	m, relation := w.m, state.DisplacedName(w.d, w.m.Relation)
	if m.Loss != nil {
		rows.rows = 0 // the step speaks of the whole table
	}
	if w.displaced += rows.rows; m.NoArchive {
		rows.rows = 0
	}
	if rows.rows == 0 && (!m.HasDisplaced || m.Materialized != model.Incremental || w.aligned || t.relation != m.Relation) {
		return merge, nil
	}
	if w.script != nil && rows.rows > 0 {
		w.script.add("-- If any stored rows are displaced, they are copied to " + relation.String() + ".")
		return merge, nil
	}
	if rows.rows > 0 {
		if err := adapters.CheckCopy(ctx, w.conn, w.d, t.relation); err != nil {
			return merge, err
		}
	}
	w.aligned = true
	kept, err := w.alignDisplaced(ctx, rows.rows > 0)
	if err != nil || rows.rows == 0 {
		return merge, err
	}
	if err := w.d.Conceal(ctx, w.conn, relation, w.original(m.Relation)); err != nil {
		return merge, err
	}
	return w.stageDisplaced(ctx, relation, kept, rows)
}

func (w *writer) stageDisplaced(ctx context.Context, relation schema.Relation, kept state.Columns, rows staged) (merge adapters.Merge, err error) {
	build, twin := state.BuildColumn(w.d), state.TwinColumn(w.d)
	fresh := rowdiff.Set{Columns: []schema.Column{{Name: twin, Type: w.d.SpellType(twinType)}}}
	list := []string{"CAST(t." + w.quote(twin) + " AS " + w.d.SpellType(twinType) + ") AS " + w.quote(twin)}
	for _, column := range w.next.Columns {
		place, _ := kept.ByID(column.ID())
		list = append(list, w.d.Convert("t."+w.quote(column.Name), column.Type, place.Type)+" AS "+w.quote(place.Name))
		fresh.Columns = append(fresh.Columns, place.Column)
	}
	fresh.From = "(SELECT " + strings.Join(list, ", ") + " FROM " + rows.name + " AS t)"
	names, id := schema.Names(fresh.Columns), w.d.Literal(w.store.Run, buildType)
	if !w.can.Transactions && w.attempt > 1 {
		// An attempt that died before its own write may have put the same rows away.
		var same []string
		for _, column := range fresh.Columns {
			same = append(same, w.d.Same("t."+w.quote(column.Name), "s."+w.quote(column.Name), column.Type))
		}
		fresh = fresh.Where(fmt.Sprintf("NOT EXISTS (SELECT 1 FROM %s AS s WHERE s.%s = %s AND %s)", w.d.Name(relation), w.quote(build), id, strings.Join(same, " AND ")))
	}
	stage, _, err := w.stage(ctx, w.m.Relation, fmt.Sprintf("SELECT t.*, CAST(%s AS %s) AS %s FROM %s AS t", id, w.d.SpellType(buildType), w.quote(build), fresh.From))
	return adapters.Merge{Target: relation, Source: stage, Insert: append(names, build)}, err
}

// alignDisplaced gives the table of displaced rows the model's columns, and makes it if rows are to come.
// The record comes first, so that no crash leaves rows which restore cannot find.
func (w *writer) alignDisplaced(ctx context.Context, coming bool) (state.Columns, error) {
	relation := state.DisplacedName(w.d, w.m.Relation)
	old, err := w.readArchive(ctx, relation, w.next.Columns)
	if err != nil || (old.columns == nil && !coming) {
		return nil, err
	}
	record := w.about(state.Displaced)
	record.Cause, record.Build = "rows that builds displaced", w.store.Run
	if !coming {
		record.Since, record.Build = old.record.Since, old.record.Build
	}
	record.Built = state.Built{Columns: w.next.Columns, Key: w.next.Key, Strategy: w.next.Strategy, Volatile: w.next.Volatile}
	note := func(built state.Built) error {
		next := record
		if next.Relation, next.Built = relation, built; old.record != nil && sameJSON(next, *old.record) {
			return nil
		}
		err := w.note(ctx, relation, old.record, next)
		next.Seq = old.record.Sequence() + 1
		old.record = &next
		return err
	}
	if old.columns == nil {
		if err := note(record.Built); err != nil {
			return nil, err
		}
		query := w.d.EmptyRow(slices.Concat(w.next.Columns.Plain(), w.ownColumns()))
		_, err := w.d.Replace(ctx, w.conn, adapters.Replacement{Relation: relation, Query: query, Private: true, CopyOf: w.original(w.m.Relation)})
		return w.next.Columns, err
	}
	convertible, err := w.convertible(ctx, relation, old.columns)
	if err != nil {
		return nil, err
	}
	columns, renames, changes := w.alignment(old.columns, convertible)
	if len(renames) > 0 && !w.can.TransactionalDDL {
		intent := record.Built
		intent.Columns = old.columns
		for _, rename := range slices.Concat(w.naming.Sequence(renames)) {
			intent.Intent = append(intent.Intent, state.Migration{Rename: rename})
		}
		if err := note(intent); err != nil {
			return nil, err
		}
	}
	if changes = append(w.renameChanges(old.columns.Plain(), renames), changes...); len(changes) > 0 {
		if err := w.d.Alter(ctx, w.conn, adapters.Alteration{Table: relation, Changes: changes}); err != nil {
			return nil, err
		}
	}
	record.Built.Columns = columns
	return columns, note(record.Built)
}

// convertible gives the ids of the columns that this build converts, and whose displaced values all survive that.
func (w *writer) convertible(ctx context.Context, relation schema.Relation, stored state.Columns) (ids []string, err error) {
	for _, change := range w.m.Changes {
		now, _ := w.next.Columns.Named(w.naming, change.Column)
		column, _ := stored.ByID(now.ID())
		if change.Kind != evolve.Convert || column.Type != change.From {
			continue
		}
		value := "t." + w.quote(column.Name)
		back := w.d.TryConvert(w.d.TryConvert(value, column.Type, now.Type), now.Type, column.Type)
		altered, err := w.count(ctx, w.d.Name(relation), "NOT "+w.d.Same(back, value, column.Type))
		if err != nil {
			return nil, err
		}
		if altered == 0 {
			ids = append(ids, column.ID())
		}
	}
	return ids, nil
}

// alignment works out how displaced rows get the model's columns with no value lost. A column
// that the model has dropped stays. One whose values do not fit its new type stays beside a new one.
func (w *writer) alignment(stored state.Columns, convertible []string) (columns state.Columns, renames []schema.Rename, changes []adapters.Change) {
	spare := func(name string) string {
		for n := 1; ; n++ {
			if candidate := fmt.Sprintf("%.50s_%d", name, n); !w.naming.Has(slices.Concat(stored.Names(), w.next.Columns.Names(), columns.Names()), candidate) {
				return candidate
			}
		}
	}
	for _, column := range stored {
		before := column.Name
		now, inModel := w.next.Columns.ByID(column.ID())
		_, repeated := columns.ByID(column.ID())
		switch widens := evolve.Fits(w.d, column.Type, now.Type) || slices.Contains(convertible, column.ID()); {
		case inModel && !repeated && (widens || evolve.Fits(w.d, now.Type, column.Type)):
			column.Identity, column.Name = now.ID(), now.Name
			if widens && !evolve.SameType(w.d, column.Type, now.Type) {
				changes = append(changes, adapters.Change{Kind: adapters.Retype, Column: column.Column, To: now.Type})
				column.Type = now.Type
			}
		case inModel || w.naming.Has(w.next.Columns.Names(), column.Name):
			column.Name = spare(column.Name)
			column.Identity = column.Name + "@retired"
		}
		if columns = append(columns, column); !w.naming.Same(before, column.Name) {
			renames = append(renames, schema.Rename{From: before, To: column.Name})
		}
	}
	for _, column := range w.next.Columns {
		if _, has := columns.ByID(column.ID()); !has {
			columns, changes = append(columns, column), append(changes, adapters.Change{Kind: adapters.Add, Column: column.Column})
		}
	}
	return columns, renames, changes
}

// moveDisplaced takes a model's displaced rows along to its new name. Those of an earlier model of that name get a name of their own.
func (w *writer) moveDisplaced(ctx context.Context, move decide.Move) error {
	from, to := state.DisplacedName(w.d, move.From), state.DisplacedName(w.d, move.To)
	if table, err := w.d.Inspect(ctx, w.conn, from); table == nil {
		return err
	}
	if err := w.moveArchive(ctx, to, state.ArchiveName(w.d, move.To, w.build.Plan.Time), move); err != nil {
		return err
	}
	return w.moveArchive(ctx, from, to, move)
}

func (w *writer) moveArchive(ctx context.Context, from, to schema.Relation, move decide.Move) error {
	table, err := w.d.Inspect(ctx, w.conn, from)
	if table == nil {
		return err
	}
	record, err := w.store.Record(ctx, from)
	if !record.Is(state.Displaced) {
		return err
	}
	there, err := w.store.Record(ctx, to)
	if err != nil {
		return err
	}
	moved := *record
	moved.Of, moved.Model = move.To, move.Result.Model
	if err := w.note(ctx, to, there, moved); err != nil {
		return err
	}
	return w.d.Move(ctx, w.conn, *table, to)
}

// countDisplaced is the rows that this build has displaced, those of earlier attempts included.
func (w *writer) countDisplaced(ctx context.Context) (int64, error) {
	if w.attempt == 1 || w.m.NoArchive || w.m.Materialized != model.Incremental {
		return w.displaced, nil
	}
	relation := state.DisplacedName(w.d, w.m.Relation)
	if table, err := w.d.Inspect(ctx, w.conn, relation); table == nil {
		return 0, err
	}
	return w.count(ctx, w.d.Name(relation), "t."+w.quote(state.BuildColumn(w.d))+" = "+w.d.Literal(w.store.Run, buildType))
}

// archivedRows is an archive's rows, in those of the model's columns that it has, and with their twin numbers if it has those.
func (w *writer) archivedRows(ctx context.Context, source state.ArchivedRows) (rows rowdiff.Set, err error) {
	if source.Build != "" && source.Archive.IsZero() {
		source.Archive = state.DisplacedName(w.d, w.m.Relation)
	}
	archive, err := w.readArchive(ctx, source.Archive, nil)
	var list []string
	for _, was := range archive.columns {
		if now, kept := w.next.Columns.ByID(was.ID()); kept {
			list = append(list, "t."+w.quote(was.Name)+" AS "+w.quote(now.Name))
			rows.Columns = append(rows.Columns, schema.Column{Name: now.Name, Type: was.Type})
		}
	}
	from := w.d.Name(source.Archive) + " AS t"
	if source.Build != "" {
		list = append(list, "t."+w.quote(state.TwinColumn(w.d)))
		from += " WHERE t." + w.quote(state.BuildColumn(w.d)) + " = " + w.d.Literal(source.Build, buildType)
	}
	rows.From = "(SELECT " + strings.Join(list, ", ") + " FROM " + from + ")"
	return rows, err
}
