package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// writeBatches replaces a microbatch model's window batch by batch, each in a
// transaction of its own, going on after those that are done.
func (w *writer) writeBatches(ctx context.Context, done state.Progress, progress func(done, total int)) (int64, error) {
	if done.Writes > 0 && w.build.Plan.Format == 1 && w.m.CursorGrain != "" {
		return 0, w.stale("an upgrade has lined batches up with cursor_grain")
	}
	t, err := w.batchTarget(ctx, done)
	if err != nil {
		return 0, err
	}
	beside := w.m.FromScratch && w.m.Old != nil
	if t != nil {
		if done, err = w.fill(ctx, t, done, progress); err != nil {
			return 0, err
		}
	}
	if beside {
		err = w.withDDL(ctx, func() error { return w.swapSide(ctx, t != nil) })
	}
	return done.Rows, err
}

// batchTarget is nil if an earlier attempt has swapped the side table in.
func (w *writer) batchTarget(ctx context.Context, done state.Progress) (*target, error) {
	switch m := w.m; {
	case m.FromScratch && m.Old != nil:
		return w.sideTarget(ctx, done)
	case done.Writes > 0:
		// What the first batch found out about the table holds for the rest.
		built := w.built()
		w.next.Recomputed, w.next.Restored, w.next.RestoredFrom = built.Recomputed, built.Restored, built.RestoredFrom
		return w.readyTarget(m.Relation), nil
	case m.FromScratch:
		return w.newTarget(m.Relation, w.d.EmptyRow(w.next.Columns.Plain())), nil
	}
	return w.deltaTarget(ctx)
}

func (w *writer) fill(ctx context.Context, t *target, done state.Progress, progress func(done, total int)) (state.Progress, error) {
	s, err := w.findSpan(ctx, t)
	if err != nil {
		return done, err
	}
	periods := s.Cursor.Batches(w.m.Model)
	if done.Writes > 0 {
		s.Start, s.Undated, w.owed = periods.Start(done.Batch+1), false, w.built().Owed
	} else if err := w.guardBatches(ctx, t, s); err != nil {
		return done, err
	} else {
		w.owed = w.owedMeanwhile(s)
	}
	batches, err := w.batchesOf(ctx, s, periods)
	if err != nil {
		return done, err
	}
	total := done.Writes + len(batches)
	progress(done.Writes, total)
	if len(batches) == 0 {
		// The schema and the state still change, and rows with no cursor are still loaded.
		s.Start, s.End = periods.Start(0), periods.Start(0)
		rows, err := w.writeBatch(ctx, t, s, 0, true)
		done.Rows += rows
		return done, err
	}
	for i, batch := range batches {
		part := s
		part.Window = s.Batch(batch, periods)
		part.Undated = s.Undated && i == 0
		rows, err := w.writeBatch(ctx, t, part, batch, i == len(batches)-1)
		if err != nil && done.Writes > 0 && t.relation == w.m.Relation {
			err = w.withStayed(ctx, err, part, done.Writes, total)
		}
		if err != nil {
			return done, err
		}
		done.Writes, done.Rows = done.Writes+1, done.Rows+rows
		progress(done.Writes, total)
	}
	return done, nil
}

// owedMeanwhile is what a later build must make up for if this one stops between two batches.
func (w *writer) owedMeanwhile(s span) *state.Owed {
	m, earlier := w.m, w.built().Owed
	if w.byHand() {
		w.owed = w.next.Owed
	}
	changed := w.built().SQL != m.Next.SQL || s.guarded
	if m.FromScratch || m.QueryHash == "" || (!changed && earlier == nil) {
		return w.owed
	}
	owed := &state.Owed{From: s.Cursor.Encode(s.Start), Replay: changed || earlier.Replay}
	for _, other := range []*state.Owed{w.owed, earlier} {
		if other != nil && (other == w.owed || !m.NewCursor) {
			owed.From = s.Cursor.Encode(s.Cursor.Lower(s.Cursor.Decode(owed.From), s.Cursor.Decode(other.From)))
		}
	}
	if w.owed == nil {
		owed.Except = m.QueryHash
	} else {
		owed.Prior, owed.PriorFrom = w.owed.Prior, w.owed.PriorFrom
	}
	return owed
}

// withStayed adds to a batch's failure which batches before it have stayed.
func (w *writer) withStayed(ctx context.Context, err error, failed span, stayed, total int) error {
	found, final := diag.Of(w.explain(ctx, err))
	if !final {
		return err
	}
	d := diag.BatchesStayed.Noticef("%d of the %d batches of %s stayed: those before %s", stayed, total, w.m.Name, failed.Cursor.Show(failed.Start))
	if w.displacedCommitted > 0 && !w.m.NoArchive {
		d.Message += fmt.Sprintf("; they displaced %s, kept in %s", diag.Count(w.displacedCommitted, "row"), state.DisplacedName(w.d, w.m.Relation).Name)
	}
	if w.owed != nil && w.owed.Replay {
		d.Hint = "If you change the query again, or revert it, the next build replays them."
	}
	return append(found, d)
}

// guardBatches refuses a backfill or replay that would lose history, before its first batch.
func (w *writer) guardBatches(ctx context.Context, t *target, s span) error {
	if w.options.AllowHistoryLoss || !s.guarded || w.m.FromScratch {
		return nil
	}
	query := w.converted(w.inWindow(span{Window: s.Dated(), watermark: s.watermark}), w.conversions(w.m.QueryColumns))
	fresh := rowdiff.Set{From: nested(query), Columns: w.pick(w.next.Columns.Plain(), schema.Names(w.m.QueryColumns)...)}
	return w.checkLoss(ctx, w.rowsOf(t).Where(s.Dated().Holds(w.d, w.storedCursor())), fresh, s.Cursor.Batches(w.m.Model))
}

// batchesOf lists the batches in which the query has rows, in order.
func (w *writer) batchesOf(ctx context.Context, s span, periods evolve.Periods) ([]int64, error) {
	rows, err := w.query(ctx, fmt.Sprintf("SELECT DISTINCT %s AS batch FROM %s AS q WHERE %s",
		periods.Bucket(w.d, s.Cursor, w.cursorOf("q")), nested(w.render(s.Dated())), s.Dated().Holds(w.d, w.cursorOf("q"))))
	if w.script != nil {
		return w.script.firstBatch(s, periods), nil
	}
	batches := make([]int64, len(rows.Values))
	for i, row := range rows.Values {
		batches[i] = periods.Of(periods.BucketStart(adapters.Int(row[0])))
	}
	slices.Sort(batches)
	return slices.Compact(batches), err
}

func (w *writer) writeBatch(ctx context.Context, t *target, s span, batch int64, last bool) (rows int64, err error) {
	w.batchesFollow = !last
	err = w.withDDL(ctx, func() error {
		c, err := w.stageDelta(ctx, t, s)
		if err != nil {
			return err
		}
		rows = c.rows
		return w.commit(ctx, t, c, func() error { return w.finishBatch(ctx, t, s, batch, rows, last) })
	})
	if err == nil {
		w.displacedCommitted = w.displaced
	}
	return rows, err
}

func (w *writer) finishBatch(ctx context.Context, t *target, s span, batch, rows int64, last bool) error {
	meanwhile := w.next
	meanwhile.Owed = w.owed
	switch {
	case t.relation != w.m.Relation && s.Start == s.End:
		return nil // it is no batch
	case t.relation != w.m.Relation:
		return w.store.Receipt(ctx, w.m.Name, w.m.Relation, batch, rows)
	case last:
		return w.commitState(ctx, w.next, state.LastBatch, rows)
	case w.replays():
		return w.commitState(ctx, meanwhile.Unfinished(w.built()), batch, rows)
	}
	return w.commitState(ctx, meanwhile, batch, rows)
}

// sideTarget is the table that a rebuild fills beside the model's. Only a retry of the
// same build goes on in it: the sources may have changed since another.
func (w *writer) sideTarget(ctx context.Context, done state.Progress) (*target, error) {
	side := state.SideName(w.d, w.m.Relation)
	if done.Writes > 0 {
		if table, err := w.d.Inspect(ctx, w.conn, side); table == nil {
			return nil, err
		}
		return w.readyTarget(side), nil
	}
	old, err := w.store.Record(ctx, side)
	t := w.newTarget(side, w.d.EmptyRow(w.next.Columns.Plain()))
	create := t.prepare
	t.prepare = func(ctx context.Context) error {
		if err := create(ctx); err != nil {
			return err
		}
		return w.note(ctx, side, old, w.about(state.Side))
	}
	return t, err
}

func (w *writer) swapSide(ctx context.Context, filled bool) error {
	side := state.SideName(w.d, w.m.Relation)
	if filled {
		if err := w.reviewRebuild(ctx, w.d.Name(side)); err != nil {
			return err
		}
	}
	if _, err := w.replace(ctx, adapters.Replacement{From: side}); err != nil {
		return err
	}
	if err := w.dropSide(ctx, side); err != nil {
		return err
	}
	return w.withWrites(ctx, func() error { return w.commitState(ctx, w.next, state.LastBatch, 0) })
}

func (w *writer) dropSide(ctx context.Context, side schema.Relation) error {
	if err := w.d.Drop(ctx, w.conn, adapters.Table{Relation: side}); err != nil {
		return err
	}
	old, err := w.store.Record(ctx, side)
	if !old.Is(state.Side) {
		return err
	}
	return w.note(ctx, side, old, w.about(state.Gone))
}
