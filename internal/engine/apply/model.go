package apply

import (
	"context"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/audit"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Result is what building a model came to.
type Result struct {
	Rows     int64
	Warnings diag.List
	// Unchanged is set if the model itself needed no write.
	Unchanged bool
	// Displaced counts the stored rows that the writes displaced, and DisplacedTo names the table that keeps them, if any.
	Displaced   int64
	DisplacedTo string
}

// BuildModel writes a model as planned. progress hears how many of a microbatch
// model's batches are done, those of earlier attempts included.
func (b *Build) BuildModel(ctx context.Context, attempt Attempt, progress func(done, total int)) (result Result, err error) {
	err = b.onModel(ctx, attempt, func(w *writer) (err error) {
		result.Rows, err = w.buildModel(ctx, progress)
		if result.Warnings, result.Unchanged = w.warnings, w.m.Action == decide.Skip; err != nil {
			return err
		}
		if result.Displaced, err = w.countDisplaced(ctx); result.Displaced > 0 && !w.m.NoArchive {
			result.DisplacedTo = state.DisplacedName(w.d, w.m.Relation).Name
		}
		return err
	})
	return result, err
}

func (w *writer) buildModel(ctx context.Context, progress func(done, total int)) (rows int64, err error) {
	if len(w.m.Rejected) > 0 {
		return 0, slices.Clone(w.m.Rejected)
	}
	if err := w.claim(ctx); err != nil {
		return 0, err
	}
	if rows, err = w.write(ctx, progress); err != nil || !w.m.ClaimsAlias {
		return rows, err
	}
	return rows, w.claimAlias(ctx)
}

func (w *writer) write(ctx context.Context, progress func(done, total int)) (rows int64, err error) {
	m := w.m
	if m.Action == decide.Skip {
		return 0, w.auditTable(ctx, m.Relation)
	}
	done, err := w.receipts(ctx)
	if err != nil || done.Complete() {
		return done.Rows, err
	}
	if err := w.checkCurrent(); err != nil && !w.rebuiltAlike() {
		return 0, err
	}
	if err := w.checkNameFree(ctx, done); err != nil {
		return 0, err
	}
	if !m.StaleSide.IsZero() {
		if err := w.withDDL(ctx, func() error { return w.dropSide(ctx, m.StaleSide) }); err != nil {
			return 0, err
		}
	}
	if err := w.readCorrections(ctx); err != nil {
		return 0, err
	}
	if err := w.learnOutputs(ctx); err != nil {
		return 0, err
	}
	if w.batched() {
		rows, err = w.writeBatches(ctx, done, progress)
	} else {
		rows, err = w.writeOnce(ctx)
	}
	if err != nil {
		return 0, err
	}
	return rows, w.clearCorrections(ctx)
}

// learnOutputs fits the plan of a model with history to the columns that its inputs' rows now give it.
func (w *writer) learnOutputs(ctx context.Context) error {
	if !w.m.DynamicColumns || !w.m.Materialized.KeepsHistory() || w.script != nil {
		return nil
	}
	columns, err := w.conn.Describe(ctx, w.render(w.openWindow()))
	if err != nil || slices.Equal(columns, w.m.QueryColumns) {
		return err
	}
	late, err := w.m.WithColumns(w.d, columns, w.built())
	if err != nil {
		return err
	}
	w.m, w.next = late, late.Next
	return nil
}

func (w *writer) writeOnce(ctx context.Context) (rows int64, err error) {
	err = w.withDDL(ctx, func() (err error) {
		switch m := w.m; {
		case m.FromScratch:
			rows, err = w.rebuild(ctx)
		case m.Materialized == model.Snapshot:
			rows, err = w.writeVersions(ctx)
		default:
			rows, err = w.writeDelta(ctx)
		}
		return err
	})
	return rows, err
}

// receipts is what this build has committed for the model. A receipt comes after
// the model's record, except for a batch that fills a side table.
func (w *writer) receipts(ctx context.Context) (state.Progress, error) {
	if w.record == nil && w.m.BatchSize.IsZero() {
		return state.Progress{}, nil
	}
	return w.store.Progress(ctx, w.m.Name, w.m.Relation)
}

// rebuiltAlike reports whether another build has only made the same view or table,
// so that making it again does no harm.
func (w *writer) rebuiltAlike() bool {
	built := w.built()
	return !w.m.Materialized.KeepsHistory() && w.m.Loss == nil && w.record.Is(state.Model) && w.record.Owner.Admits(w.build.Plan.Owner) &&
		built.Materialized == w.m.Materialized && built.Definition == w.m.Definition && built.Columns.Equal(w.next.Columns)
}

// checkNameFree keeps a first build from replacing a table that someone has made
// since the plan. Without transactions, it may be an earlier attempt's.
func (w *writer) checkNameFree(ctx context.Context, done state.Progress) error {
	ours := done.Writes > 0 || w.record.Sequence() != w.m.Seq || (w.attempt > 1 && !w.can.TransactionalDDL)
	if w.m.Old != nil || ours || w.m.Materialized == model.View {
		return nil
	}
	table, err := w.d.Inspect(ctx, w.conn, w.m.Relation)
	if table != nil {
		return w.stale("%s has been created", w.m.Relation)
	}
	return err
}

func (w *writer) auditTable(ctx context.Context, table schema.Relation) error {
	return w.audit(ctx, audit.Scope{Delta: w.d.Name(table), Whole: w.d.Name(table)})
}

// audit fails on what an audit of severity error finds, and warns of the rest.
func (w *writer) audit(ctx context.Context, scope audit.Scope) error {
	found, err := audit.Auditor{Dialect: w.d, Query: w.query, Model: w.m.Model}.Run(ctx, scope)
	if err != nil {
		return err
	}
	for i, d := range found {
		if d.Severity != diag.Error {
			w.warn(d)
		} else if w.m.Action != decide.Skip {
			found[i] = d.WithHint("The write was undone. Mend the rows or the query, or give the audit `severity warn`.")
		}
	}
	return found.Err()
}

// keepArchive records the archive of a destructive step. The record comes first, so
// that no crash leaves an archive which restore cannot find.
func (w *writer) keepArchive(ctx context.Context, table *adapters.Table) (schema.Relation, error) {
	loss := w.m.Loss
	if loss == nil || loss.Archive.IsZero() || table == nil || table.View {
		return schema.Relation{}, nil
	}
	record := w.about(state.Archive)
	record.Cause, record.Built = loss.Cause, w.describeStored(w.record, table.Columns)
	return loss.Archive, w.noteOnce(ctx, loss.Archive, record)
}

// noteOnce gives a new relation its record, unless an earlier attempt has.
func (s *session) noteOnce(ctx context.Context, relation schema.Relation, record state.Record) error {
	if known, err := s.store.Record(ctx, relation); err != nil || known != nil {
		return err
	}
	return s.note(ctx, relation, nil, record)
}
