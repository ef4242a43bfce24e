package apply

import (
	"context"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/audit"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/engine/state"
)

// change is one write to a table that keeps its other rows, staged and ready.
type change struct {
	// merge has no Source if there is nothing to write.
	merge adapters.Merge
	// delta is the rows to audit, for a FROM clause, and rows their number.
	delta string
	rows  int64
	span  span
	// oneForOne means that each row which the merge deletes has one successor.
	oneForOne bool
	// statement, if set, runs among the writes, before the merge.
	statement string
}

// commit is the one way by which a table with history is written. It reviews what the write would do
// to the stored rows, changes the schema, keeps the displaced rows, merges, and calls finish in the
// same transaction. Where a failed audit could not undo all that, the audits come first.
func (w *Writer) commit(ctx context.Context, t *target, c change, finish func() error) (err error) {
	var refilled adapters.Merge
	if t.prepare != nil && len(w.Step.Refills) > 0 {
		if refilled, err = (refill{w}).stage(ctx, t); err != nil {
			return err
		}
	}
	effects, err := w.review.merge(ctx, t, c)
	if err != nil {
		return err
	}
	if t.prepare != nil {
		filled, err := w.corrections.forFilledColumns(ctx, t, refilled)
		if err != nil {
			return err
		}
		changed, err := (refill{w}).forFollowers(ctx, t, refilled)
		if err != nil {
			return err
		}
		effects.corrections = slices.Concat(effects.corrections, filled, changed)
	}
	if !w.Can.TransactionalDDL && c.delta != "" {
		if err := w.checks.audit(ctx, audit.Scope{Delta: c.delta, Whole: afterMerge(w.Session, t, c.merge)}); err != nil {
			return err
		}
	}
	if t.prepare != nil {
		if err := t.prepare(ctx); err != nil {
			return err
		}
		*t = *w.table.readyTarget(t.relation)
	}
	keep, err := w.displaced.keep(ctx, t, effects.displaced)
	if err != nil {
		return err
	}
	return w.WithWrites(ctx, func() error {
		// Without transactions, what must outlive the old rows goes first.
		if err := w.Store.PostCorrections(ctx, w.Plan.Home, effects.corrections); err != nil {
			return err
		}
		if c.statement != "" {
			if _, err := w.Conn.Exec(ctx, c.statement); err != nil {
				return err
			}
		}
		for _, merge := range []adapters.Merge{keep, refilled, c.merge} {
			if merge.Source.IsZero() {
				continue
			}
			if err := w.Dialect.Merge(ctx, w.Conn, merge); err != nil {
				return err
			}
		}
		if w.Can.TransactionalDDL && c.delta != "" {
			if err := w.checks.audit(ctx, audit.Scope{Delta: c.delta, Whole: t.from}); err != nil {
				return err
			}
		}
		return finish()
	})
}

// commitLast commits a step's only change, with the model's new state.
func (w *Writer) commitLast(ctx context.Context, t *target, c change) (int64, error) {
	return c.rows, w.commit(ctx, t, c, func() error { return w.commitState(ctx, w.Next, state.LastBatch, c.rows) })
}

// commitState ends a write: it saves the model's state and leaves the write's receipt.
func (w *Writer) commitState(ctx context.Context, built state.Built, batch, rows int64) error {
	if len(w.Step.Hooks) > 0 || w.Step.Header != "" {
		// A hook may have taken a role that cannot write the state tables.
		if err := w.Dialect.ResetSession(ctx, w.Conn); err != nil {
			return err
		}
	}
	built.RenamedIn = w.Built().RenamedIn
	if w.Step.ReplayWaits {
		built = built.Unfinished(w.Built())
	}
	if err := w.corrections.forward(ctx); err != nil {
		return err
	}
	if err := w.Save(ctx, built); err != nil {
		return err
	}
	return w.Store.Receipt(ctx, w.Step.Name, w.Step.Relation, batch, rows)
}

// matchKey is the condition that the stored row t has the key of the staged row s, or "" if there is no key.
func (w *Writer) matchKey(ctx context.Context, stage session.Staged, names []string) (string, error) {
	key := w.Pick(stage.Columns, names...)
	if len(key) == 0 {
		return "", nil
	}
	return w.probe.keyMatch(ctx, stage.Relation, key)
}

// afterMerge is the written columns of a table as a merge will leave them.
func afterMerge(s *session.Session, t *target, merge adapters.Merge) string {
	if merge.Source.IsZero() {
		return t.from
	}
	stays := "1 = 1"
	if merge.Match != "" {
		stays += " AND NOT " + s.Matched(merge)
	}
	if merge.Sweep != "" {
		stays += " AND " + session.NotTrue(merge.Sweep)
	}
	return "(SELECT " + s.List("t.", merge.Insert) + " FROM " + t.from + " AS t WHERE " + stays +
		" UNION ALL SELECT " + s.List("s.", merge.Insert) + " FROM " + s.Dialect.Name(merge.Source) + " AS s)"
}
