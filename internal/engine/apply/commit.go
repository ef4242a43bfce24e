package apply

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/audit"
	"github.com/moult/moult/internal/sql/schema"
)

// change is one write to a table that keeps its other rows, staged and ready.
type change struct {
	// merge has no Source if there is nothing to write.
	merge adapters.Merge
	// delta is the rows to audit, for a FROM clause, and rows their number.
	delta string
	rows  int64
	span  span
	// statement, if set, runs among the writes, before the merge.
	statement string
}

// commit is the one way by which a table with history is written. It reviews what the
// write would do to the stored rows, changes the schema, keeps what is displaced, writes,
// and calls finish among the writes. Where a failed audit could not undo that, the audits come first.
func (w *writer) commit(ctx context.Context, t *target, c change, finish func() error) (err error) {
	var refill adapters.Merge
	if t.prepare != nil && len(w.m.Refills) > 0 {
		if refill, err = w.stageRefill(ctx, t); err != nil {
			return err
		}
	}
	effects, err := w.review(ctx, t, c)
	if err != nil {
		return err
	}
	if !w.can.TransactionalDDL && c.delta != "" {
		if err := w.audit(ctx, audit.Scope{Delta: c.delta, Whole: w.afterMerge(t, c.merge)}); err != nil {
			return err
		}
	}
	if t.prepare != nil {
		if err := t.prepare(ctx); err != nil {
			return err
		}
		*t = *w.readyTarget(t.relation)
	}
	keep, err := w.keepDisplaced(ctx, t, effects.displaced)
	if err != nil {
		return err
	}
	return w.withWrites(ctx, func() error {
		// Without transactions, what must outlive the old rows goes first.
		if err := w.store.PostCorrections(ctx, w.build.Plan.Home, effects.corrections); err != nil {
			return err
		}
		if c.statement != "" {
			if _, err := w.conn.Exec(ctx, c.statement); err != nil {
				return err
			}
		}
		for _, merge := range []adapters.Merge{keep, refill, c.merge} {
			if merge.Source.IsZero() {
				continue
			}
			if err := w.d.Merge(ctx, w.conn, merge); err != nil {
				return err
			}
		}
		if w.can.TransactionalDDL && c.delta != "" {
			if err := w.audit(ctx, audit.Scope{Delta: c.delta, Whole: t.from}); err != nil {
				return err
			}
		}
		return finish()
	})
}

// stageRefill runs the whole query for the key and the columns that stored rows lack.
func (w *writer) stageRefill(ctx context.Context, t *target) (adapters.Merge, error) {
	m := w.m
	columns := w.pick(m.QueryColumns, slices.Concat(m.UniqueKey, w.without(m.Refills, m.UniqueKey))...)
	query := "SELECT " + w.list("q.", schema.Names(columns)) + " FROM " + nested(w.render(w.openWindow())) + " AS q"
	stage, err := w.stageTyped(ctx, query, columns)
	if err != nil {
		return adapters.Merge{}, err
	}
	if err := w.checkKey(ctx, stage.name, "the whole query, which a refill runs"); err != nil {
		return adapters.Merge{}, err
	}
	match, err := w.matchKey(ctx, stage, m.UniqueKey)
	merge := adapters.Merge{Target: m.Relation, Source: stage.relation, Match: match, Update: m.Refills}
	if err != nil || len(m.Returned) == 0 {
		return merge, err
	}
	if err := w.checkOverwrites(ctx, w.rowsOf(t).Where(w.matched(merge)).From); err != nil {
		return merge, err
	}
	list := make([]string, len(columns))
	for i, column := range columns {
		name := w.quote(column.Name)
		switch list[i] = "s." + name; {
		case !w.naming.Has(m.Returned, column.Name):
		case m.OnlyGaps:
			list[i] = "COALESCE(t." + name + ", s." + name + ") AS " + name
		default:
			list[i] = "COALESCE(s." + name + ", t." + name + ") AS " + name
		}
	}
	stage, err = w.restage(ctx, stage, "SELECT "+strings.Join(list, ", ")+" FROM "+stage.name+" AS s JOIN "+t.from+" AS t ON "+match)
	merge.Source = stage.relation
	return merge, err
}

// afterMerge is the written columns of a table as a merge will leave them.
func (w *writer) afterMerge(t *target, merge adapters.Merge) string {
	if merge.Source.IsZero() {
		return t.from
	}
	stays := "1 = 1"
	if merge.Match != "" {
		stays += " AND NOT " + w.matched(merge)
	}
	if merge.Sweep != "" {
		stays += " AND " + notTrue(merge.Sweep)
	}
	return "(SELECT " + w.list("t.", merge.Insert) + " FROM " + t.from + " AS t WHERE " + stays +
		" UNION ALL SELECT " + w.list("s.", merge.Insert) + " FROM " + w.d.Name(merge.Source) + " AS s)"
}

// matched is the condition that a merge's source has the key of the stored row t.
func (s *session) matched(merge adapters.Merge) string {
	return "EXISTS (SELECT 1 FROM " + s.d.Name(merge.Source) + " AS s WHERE " + merge.Match + ")"
}

// notTrue negates a condition that may be NULL.
func notTrue(condition string) string { return "CASE WHEN " + condition + " THEN 1 ELSE 0 END = 0" }
