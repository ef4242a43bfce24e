package apply

import (
	"context"
	"fmt"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/diag"
	"github.com/moult/moult/internal/schema"
	"github.com/moult/moult/internal/state"
)

// keepRemoved archives the rows that a write removes, if they are more than it
// writes, or older than all of those, or have keys or values that it does not write.
func (w *writer) keepRemoved(ctx context.Context, t *target, c change) error {
	merge := c.merge
	if t.relation != w.m.Relation || (merge.Sweep == "" && !merge.DeleteMatched) {
		return nil
	}
	replaced, err := w.count(ctx, w.removedRows(t, merge, true), "")
	if err != nil || replaced == 0 {
		return err
	}
	// A row that the delta updates by its unique_key is not removed.
	rows := w.removedRows(t, merge, merge.DeleteMatched)
	if len(w.m.UniqueKey) > 0 {
		if gone, err := w.count(ctx, rows, ""); gone == 0 {
			return err
		}
		// Otherwise the key may only have moved to a later batch.
		c.loses = c.loses || w.replays() || w.byHand()
	}
	d := diag.RowsRemoved.Warnf("%s: %s took the place of %d stored, so its source may have forgotten some", w.m.Name, diag.Count(c.rows, "row"), replaced)
	switch {
	case replaced <= c.rows && !c.loses:
		unwritten, err := w.unwrittenValues(ctx, rows, merge.Insert)
		if len(unwritten) == 0 {
			return err
		}
		d = diag.RowsRemoved.Warnf("%s: some of the rows that were replaced had values in %s, which the query does not give", w.m.Name, strings.Join(unwritten, ", "))
	case !w.m.BatchSize.IsZero():
		d = diag.RowsRemoved.Warnf("%s: some batches had more or older rows than those that replaced them, so its source may have forgotten some", w.m.Name)
	}
	if w.next.Restored && !w.options.AllowHistoryLoss {
		return diag.RestoredGuard.Errorf("%s was restored from an archive, and this build would replace %s by %d", w.m.Name, diag.Count(replaced, "row"), c.rows).
			WithHint("Give the source its rows and columns back, or pass --allow-history-loss.")
	}
	w.next.Restored = false

	archive := state.ArchiveName(w.d, w.m.Relation, w.build.Plan.Time)
	if w.m.NoArchive {
		w.warn(d.WithHint("With `archive false`, the removed rows are not kept."))
		return nil
	}
	if w.m.Loss == nil {
		if err := adapters.CheckCopy(ctx, w.conn, w.d, t.relation); err != nil {
			return err
		}
	}
	w.warn(d.WithHint("The removed rows are in %s, and `moult restore %s` puts them back.", archive.Name, w.m.Name))
	if w.m.Loss != nil {
		return nil // the whole table is archived under that name
	}
	if merge.DeleteMatched && merge.Sweep != "" {
		// A restore puts back whole groups, and a window may cut through one.
		rows = "(SELECT " + w.list("t.", w.next.Columns.Names()) + " FROM " + t.from + " AS t WHERE EXISTS (SELECT 1 FROM " + rows + " AS s WHERE " + w.sameGroup() + "))"
	}
	return w.archiveRows(ctx, archive, rows)
}

// unwrittenValues names the columns, other than the written ones, in which some rows have a value.
func (w *writer) unwrittenValues(ctx context.Context, rows string, written []string) (names []string, err error) {
	others := w.without(w.next.Columns.Names(), written)
	if len(others) == 0 {
		return nil, nil
	}
	counts := make([]string, len(others))
	for i, name := range others {
		counts[i] = fmt.Sprintf("count(t.%s) AS n%d", w.quote(name), i)
	}
	found, err := w.query(ctx, "SELECT "+strings.Join(counts, ", ")+" FROM "+rows+" AS t")
	for _, row := range found.Values {
		for i, count := range row {
			if adapters.Int(count) > 0 {
				names = append(names, others[i])
			}
		}
	}
	return names, err
}

func (w *writer) sameGroup() string {
	return w.sameKey("t", "s", w.pick(w.next.Columns.Plain(), w.m.ReplaceKey...))
}

// removedRows is the rows that a merge sweeps away, with or without those whose key it has.
func (w *writer) removedRows(t *target, merge adapters.Merge, withMatched bool) string {
	var conditions []string
	switch {
	case merge.Match == "":
		conditions = []string{merge.Sweep}
	case merge.Sweep != "":
		conditions = []string{merge.Sweep + " AND NOT " + w.matched(merge)}
	}
	if merge.Match != "" && withMatched {
		conditions = append(conditions, w.matched(merge))
	}
	for i, condition := range conditions {
		conditions[i] = "SELECT " + w.list("t.", w.next.Columns.Names()) + " FROM " + t.from + " AS t WHERE " + condition
	}
	return "(" + strings.Join(conditions, " UNION ALL ") + ")"
}

// archiveRows adds rows to the build's one archive for the model.
func (w *writer) archiveRows(ctx context.Context, archive schema.Relation, rows string) error {
	record := w.about(state.RemovedRows)
	record.Cause, record.Built = "rows that a delta removed", state.Built{Columns: w.next.Columns}
	record.Removal.Key = w.next.Columns.IDs(w.naming, w.keyNames()...)
	if ids := w.next.Columns.IDs(w.naming, w.m.Cursor); len(ids) > 0 {
		record.Removal.Cursor = ids[0]
	}
	if err := w.noteOnce(ctx, archive, record); err != nil {
		return err
	}
	query := "SELECT * FROM " + rows + " AS r"
	if existing, err := w.d.Inspect(ctx, w.conn, archive); err != nil {
		return err
	} else if existing == nil {
		_, err := w.d.Replace(ctx, w.conn, adapters.Replacement{Relation: archive, Query: query, Private: true, CopyOf: w.original(w.m.Relation)})
		return err
	}
	if len(w.m.ReplaceKey) > 0 {
		// A group that an earlier batch archived is there as it was before the build.
		query = "SELECT * FROM " + rows + " AS s WHERE NOT EXISTS (SELECT 1 FROM " + w.d.Name(archive) + " AS t WHERE " + w.sameGroup() + ")"
	}
	stage, _, err := w.stage(ctx, w.m.Relation, query)
	if err != nil {
		return err
	}
	merge := adapters.Merge{Target: archive, Source: stage, Insert: w.next.Columns.Names()}
	if !w.can.TransactionalDDL {
		// An attempt that died after this may have added the same rows.
		merge.Match = w.sameKey("t", "s", w.next.Columns.Plain())
	}
	return w.withWrites(ctx, func() error { return w.d.Merge(ctx, w.conn, merge) })
}
