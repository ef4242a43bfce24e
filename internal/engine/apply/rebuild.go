package apply

import (
	"context"
	"io"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/audit"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// rebuild makes a view, table, seed or full build anew.
func (w *writer) rebuild(ctx context.Context) (int64, error) {
	contents, checked, err := w.contents(ctx)
	if err != nil {
		return 0, err
	}
	rows, err := w.replace(ctx, contents)
	if err != nil {
		return 0, err
	}
	if _, err := w.keepDisplaced(ctx, w.readyTarget(w.m.Relation), staged{}); err != nil {
		return 0, err
	}
	if !checked {
		if err := w.checkContents(ctx, w.d.Name(w.m.Relation)); err != nil {
			return 0, err
		}
	}
	return rows, w.withWrites(ctx, func() error { return w.commitState(ctx, w.next, state.LastBatch, rows) })
}

// contents gives what the relation is made from, and whether that has been checked.
// A first build is checked in place where a transaction can take it back.
func (w *writer) contents(ctx context.Context) (r adapters.Replacement, checked bool, err error) {
	m := w.m
	if m.Materialized == model.Seed {
		return w.seedContents(ctx)
	}
	query, err := w.wholeQuery()
	if err != nil {
		return r, false, err
	}
	produced := m.QueryColumns
	if m.Materialized.KeepsHistory() || m.DeclaresTypes() {
		if produced, err = w.produced(ctx, query, m.QueryColumns); err != nil {
			return r, false, err
		}
	}
	all := w.conversions(produced)
	if slices.ContainsFunc(all, w.risky) {
		if m.Materialized != model.View {
			stage, _, err := w.stage(ctx, m.Relation, query)
			if err != nil {
				return r, false, err
			}
			query = "SELECT * FROM " + w.d.Name(stage)
		}
		if err := w.checkConversions(ctx, nested(query), all); err != nil {
			return r, false, err
		}
	}
	r.Query = w.withValidity(w.converted(query, all))
	hasChecks := len(m.Audits) > 0 || m.Materialized.KeepsHistory() || m.Leaving != nil
	switch {
	case !hasChecks || (m.Old == nil && w.can.TransactionalDDL):
		return r, false, nil
	case m.Materialized == model.View:
		return r, true, w.checkReplacement(ctx, nested(r.Query))
	}
	// The old table stays readable while the new one is checked.
	filled, err := w.stageTable(ctx, m.Relation, r.Query)
	if err == nil {
		err = w.checkReplacement(ctx, w.d.Name(filled))
	}
	return adapters.Replacement{From: filled}, true, err
}

// wholeQuery is the model's query, cut only by a window set by hand.
func (w *writer) wholeQuery() (string, error) {
	if !w.byHand() {
		return w.render(w.openWindow()), nil
	}
	window, err := w.options.Window(w.m.Cursors(w.d), w.m.CursorGrain)
	window.Undated = true
	return w.inWindow(span{Window: window}), err
}

// checkContents checks the rows of a relation that is made anew.
func (w *writer) checkContents(ctx context.Context, from string) error {
	if err := w.checkKey(ctx, from, "its query"); err != nil {
		return err
	}
	if err := w.checkDated(ctx, from); err != nil {
		return err
	}
	return w.audit(ctx, audit.Scope{Delta: from, Whole: from})
}

// checkReplacement checks new contents while the old ones are still there.
func (w *writer) checkReplacement(ctx context.Context, from string) error {
	if err := w.reviewRebuild(ctx, from); err != nil {
		return err
	}
	return w.checkContents(ctx, from)
}

func (w *writer) seedContents(ctx context.Context) (r adapters.Replacement, checked bool, err error) {
	m := w.m
	loaded, err := w.stageTable(ctx, m.Relation, w.d.EmptyRow(m.QueryColumns))
	if err != nil {
		return r, false, err
	}
	rows := w.build.Plan.Seeds.Rows(m.Seed, *m.Layout, func() (io.ReadCloser, error) { return plan.OpenSeed(m, w.build.Plan.Root) })
	if _, err := w.conn.Load(ctx, loaded, m.QueryColumns, rows); err != nil {
		return r, false, err
	}
	all, from := w.conversions(m.QueryColumns), w.d.Name(loaded)
	if !converts(all) {
		return adapters.Replacement{From: loaded}, true, w.checkReplacement(ctx, from)
	}
	if err := w.checkConversions(ctx, from, all); err != nil {
		return r, false, err
	}
	r.Query = w.selectConverted(all) + " FROM " + from + " AS q"
	return r, true, w.checkReplacement(ctx, nested(r.Query))
}

// replace swaps in the contents that r names, and archives the old table if the plan says so.
func (w *writer) replace(ctx context.Context, r adapters.Replacement) (rows int64, err error) {
	m := w.m
	r.Relation, r.View, r.Storage = m.Relation, m.Materialized == model.View, m.Storage
	if r.Old, err = w.oldRelation(ctx); err != nil {
		return 0, err
	}
	if r.Archive, err = w.keepArchive(ctx, r.Old); err != nil {
		return 0, err
	}
	r.Renamed, r.AccessFrom = renameMap(m.Renamed), m.AccessFrom
	err = w.changing(ctx, w.nextColumns, func(views adapters.Views) error {
		r.Views = views
		if rows, err = w.d.Replace(ctx, w.conn, r); err != nil || !m.DynamicColumns || w.script != nil {
			return err
		}
		return w.learnColumns(ctx)
	})
	return rows, err
}

// oldRelation is what has the model's name, after the renames that join this write.
func (w *writer) oldRelation(ctx context.Context) (*adapters.Table, error) {
	m := w.m
	if m.Renaming == nil {
		if m.Old == nil && w.record.Sequence() != m.Seq {
			return w.d.Inspect(ctx, w.conn, m.Relation)
		}
		if m.Old == nil && w.built().Materialized == model.View && m.Materialized != model.View && !w.can.TransactionalDDL {
			// A build that stopped between dropping the view and naming its table has left that table.
			return &adapters.Table{Relation: m.Relation, View: true}, nil
		}
		return m.Old, nil
	}
	if m.RenameWithDelta {
		table, pending, err := w.inspect(ctx)
		if err != nil {
			return nil, err
		}
		if err := w.renameColumns(ctx, table, pending); err != nil {
			return nil, err
		}
	}
	old := *m.Old
	old.Columns = w.renamedColumns().Plain()
	return &old, nil
}

// learnColumns reads the columns that the data has given a relation.
func (w *writer) learnColumns(ctx context.Context) error {
	table, err := w.d.Inspect(ctx, w.conn, w.m.Relation)
	if table == nil || w.m.Materialized.KeepsHistory() {
		return err
	}
	w.next.Columns = w.next.Columns.Identify(w.naming, table.Columns, w.record.Sequence()+1)
	w.next.Outputs = table.Columns
	return nil
}

func renameMap(renames []schema.Rename) map[string]string {
	byOldName := make(map[string]string, len(renames))
	for _, rename := range renames {
		byOldName[rename.From] = rename.To
	}
	return byOldName
}
