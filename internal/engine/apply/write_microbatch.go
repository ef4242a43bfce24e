package apply

import (
	"context"
	"fmt"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// microbatchWrite replaces a model's window batch by batch, each batch in a transaction
// of its own. A retry goes on after the batches that are done.
type microbatchWrite struct {
	incremental
	// done counts the committed batches, those of earlier attempts included.
	done     state.Progress
	progress func(done, total int)
	// owed is what a later build must make up for, if this build stops before its last batch.
	owed *state.Owed
	// displacedSoFar counts the rows that this attempt's committed batches have displaced.
	displacedSoFar int64
}

func (w *microbatchWrite) run(ctx context.Context) (int64, error) {
	if w.done.Writes > 0 && w.Plan.Format == 1 && w.Step.CursorGrain != "" {
		return 0, w.stale("an upgrade has lined batches up with cursor_grain")
	}
	t, err := w.target(ctx)
	if err != nil {
		return 0, err
	}
	if t != nil {
		if err := w.fill(ctx, t); err != nil {
			return 0, err
		}
	}
	if w.usesSideTable() {
		err = w.WithDDL(ctx, func() error { return w.swapSide(ctx, t != nil) })
	}
	return w.done.Rows, err
}

// target is the table that takes the batches, or nil if an earlier attempt has swapped the side table in.
func (w *microbatchWrite) target(ctx context.Context) (*target, error) {
	switch {
	case w.usesSideTable():
		return w.sideTarget(ctx)
	case w.done.Writes > 0:
		// What the first batch found out about the table holds for the rest.
		built := w.Built()
		w.Next.Recomputed, w.Next.Restored, w.Next.RestoredFrom = built.Recomputed, built.Restored, built.RestoredFrom
		return w.table.readyTarget(w.Step.Relation), nil
	case w.Step.FromScratch:
		return w.table.newTarget(w.Step.Relation, w.Dialect.EmptyRow(w.Next.Columns.Plain())), nil
	}
	return w.table.deltaTarget(ctx)
}

func (w *microbatchWrite) fill(ctx context.Context, t *target) error {
	s, err := spanFinder{w.Writer}.find(ctx, t)
	if err != nil {
		return err
	}
	periods := s.Cursor.Batches(w.Step.Model)
	if w.done.Writes > 0 {
		s.Start, s.Undated, w.owed = periods.Start(w.done.Batch+1), false, w.Built().Owed
	} else if err := w.checkLoss(ctx, t, s); err != nil {
		return err
	} else {
		w.owed = w.owedMeanwhile(s)
	}
	batches, err := w.probe.batches(ctx, w.bucketsQuery(s, periods), s, periods)
	if err != nil {
		return err
	}
	total := w.done.Writes + len(batches)
	w.progress(w.done.Writes, total)
	if len(batches) == 0 {
		// The schema and the state still change, and rows with no cursor are still loaded.
		s.Start, s.End = periods.Start(0), periods.Start(0)
		rows, err := w.writeBatch(ctx, t, s, 0, true)
		w.done.Rows += rows
		return err
	}
	for i, batch := range batches {
		part := s
		part.Window = s.Batch(batch, periods)
		part.Undated = s.Undated && i == 0
		rows, err := w.writeBatch(ctx, t, part, batch, i == len(batches)-1)
		if err != nil && w.done.Writes > 0 && t.relation == w.Step.Relation {
			err = w.withCommittedBatches(ctx, err, part, total)
		}
		if err != nil {
			return err
		}
		w.done.Writes, w.done.Rows = w.done.Writes+1, w.done.Rows+rows
		w.progress(w.done.Writes, total)
	}
	return nil
}

// owedMeanwhile is what a later build must make up for if this build stops between two batches.
func (w *microbatchWrite) owedMeanwhile(s span) *state.Owed {
	step, earlier := w.Step, w.Built().Owed
	changed := !w.Built().SameSQL(step.Next, w.Naming.Syntax) || s.guarded
	if step.FromScratch || step.QueryHash == "" || (!changed && earlier == nil) {
		return s.owed
	}
	cursor := s.Cursor
	owed := &state.Owed{From: cursor.Encode(s.Start), Replay: changed || earlier.Replay}
	for _, other := range []*state.Owed{s.owed, earlier} {
		if other != nil && (other == s.owed || !step.NewCursor) {
			owed.From = cursor.Encode(cursor.Lower(cursor.Decode(owed.From), cursor.Decode(other.From)))
		}
	}
	if s.owed == nil {
		owed.Except = step.QueryHash
	} else {
		owed.Prior, owed.PriorFrom = s.owed.Prior, s.owed.PriorFrom
	}
	return owed
}

// withCommittedBatches adds to a batch's failure a notice of the earlier batches, which stay.
func (w *microbatchWrite) withCommittedBatches(ctx context.Context, err error, failed span, total int) error {
	found, final := diag.Of(w.explain(ctx, err))
	if !final {
		return err
	}
	d := diag.BatchesStayed.Noticef("%d of the %d batches of %s stayed", w.done.Writes, total, w.Step.Name).
		WithRows("those before " + failed.Cursor.Show(failed.Start))
	if w.displacedSoFar > 0 && !w.Step.NoArchive {
		d.Message += fmt.Sprintf("; they displaced %s, kept in %s",
			diag.Count(w.displacedSoFar, "row"), state.DisplacedName(w.Dialect, w.Step.Relation).Name)
	}
	if w.owed != nil && w.owed.Replay {
		d.Hint = "If you change the query again, or revert it, the next build replays them."
	}
	return append(found, d)
}

// checkLoss refuses a backfill or replay that would lose history, before its first batch.
func (w *microbatchWrite) checkLoss(ctx context.Context, t *target, s span) error {
	if w.Plan.Options.AllowHistoryLoss || !s.guarded || w.Step.FromScratch {
		return nil
	}
	columns := w.Step.QueryColumns
	query := w.casts.converted(w.query.inSpan(span{Window: s.Dated(), watermark: s.watermark}),
		w.casts.conversions(columns))
	fresh := rowdiff.Set{From: session.Nested(query), Columns: w.Pick(w.Next.Columns.Plain(), schema.Names(columns)...)}
	stored := w.rowsOf(t).Where(s.Dated().Holds(w.Dialect, w.storedCursor()))
	return w.review.checkLoss(ctx, stored, fresh, s.Cursor.Batches(w.Step.Model))
}

// bucketsQuery lists the buckets of the cursor in which the model's query has rows.
func (w *microbatchWrite) bucketsQuery(s span, periods evolve.Periods) string {
	cursor, dated := w.query.cursorOf("q"), s.Dated()
	return fmt.Sprintf("SELECT DISTINCT %s AS batch FROM %s AS q WHERE %s",
		periods.Bucket(w.Dialect, s.Cursor, cursor), session.Nested(w.query.render(dated)), dated.Holds(w.Dialect, cursor))
}
