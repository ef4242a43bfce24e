package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/schema"
)

// planFirstBuild plans an incremental model or snapshot that has no table.
func (n *node) planFirstBuild(ctx context.Context, r reading) error {
	def, step := n.def, n.step
	step.Action, step.Reason = decide.Create, "it is not built yet"
	if origin := n.historyOrigin(); origin != nil && origin.site.table != nil && !n.options.FullRefresh {
		return n.planInheritance(ctx, r, origin)
	}
	n.planAnew(r, n.wantedColumns(nil))
	n.recordColumns(nil)
	step.Next.Restored, step.Next.RestoredFrom = false, nil
	switch elder := n.storedElder(); {
	case n.site.record != nil || n.clearedAway():
		step.Reason = "its table is gone"
		n.report(diag.StartsEmpty.Warnf("the table of %s is gone, and is built again from what its sources hold now", def.Name).
			WithHint("`moult restore %s --list` shows whether it has an archive.", def.Name))
	case def.HistoryFrom != "" && n.index.used && !n.options.FullRefresh && n.nodes[def.HistoryFrom] == nil:
		n.report(diag.StartsEmpty.Warnf("%s starts with no history, as %s is not stored on this target", def.Name, def.HistoryFrom).
			At(def.Place("history_from")))
	case elder != "" && def.HistoryFrom == "":
		n.report(diag.StartsEmpty.Warnf("%s starts with no history: it gets only the rows that its sources hold now", def.Name).
			At(def.Place("version")).WithHint("Add `history_from %s` to start from a copy of that version's rows.", elder))
	}
	n.checkBackfill()
	return nil
}

// clearedAway reports whether the janitor has archived the model's table, and the archive is still there.
func (n *node) clearedAway() bool {
	return n.Record(n.def.Relation).Is(state.Gone) && slices.ContainsFunc(n.Records(), func(r *state.Record) bool {
		return r.Is(state.Archive) && n.Naming.Key(r.Of) == n.Naming.Key(n.def.Relation) && n.Exists(r.Relation)
	})
}

// planHistory plans an incremental model or snapshot that has a table.
func (n *node) planHistory(ctx context.Context, r reading) error {
	def, step := n.def, n.step
	if cause := n.rebuildCause(); cause != "" {
		return n.planRebuild(ctx, r, cause)
	}
	built, verdict, err := n.planRenames(ctx, r)
	if err != nil {
		return err
	}
	now, _ := n.settleIntent()
	rows := holder{n.site, now.Columns}
	span, why := n.replay(r, built, verdict)
	if span.Full && !n.options.Backfill() {
		return n.planFullReplay(ctx, r, built, rows, why)
	}

	if err := n.planChanges(ctx, r, built, verdict, rows); err != nil {
		return err
	}
	step.Action = decide.Delta
	reasons := slices.DeleteFunc([]string{n.deltaReason(built, verdict), n.planOwed(built), n.planRefill(built, verdict)},
		func(reason string) bool { return reason == "" })
	switch {
	case evolve.Forward(span):
	case n.options.Backfill() && def.Cursor != "", span.Full:
		step.ReplayWaits = true
		reasons = append(reasons, "the replay waits for a build without --start and --end")
	default:
		step.Action, step.Replays = decide.Replay, span
		n.mark(span)
		reasons[0] = fmt.Sprintf("%s; the window starts %s before the watermark", why, span.Bounded.Text)
		if def.Cursor == "" {
			reasons[0] = why + "; with no cursor, the delta is the whole query"
		}
	}
	step.Reason = strings.Join(reasons, "; ")
	return n.checkWindow(ctx, r, n.storedRows(built, rows))
}

// rebuildCause says why the stored relation cannot take a delta, or is "".
func (n *node) rebuildCause() string {
	was, is := n.site.built().Materialized, n.def.Materialized
	switch {
	case n.options.FullRefresh:
		return "--full-refresh"
	case n.site.table.View && was != model.View:
		return "a view has its name"
	case was == "" || was == is, is == model.Incremental && (was == model.Table || was == model.Seed):
		return ""
	}
	return fmt.Sprintf("materialized changed from %s to %s", was, is)
}

func (n *node) planRebuild(ctx context.Context, r reading, cause string) error {
	def, step, was := n.def, n.step, n.site.built().Materialized
	step.Action, step.Reason = decide.Rebuild, cause
	n.planAnew(r, n.wantedColumns(nil))
	n.recordColumns(n.storedMeanings(n.site.record))
	if n.site.table.View {
		if was == "" {
			return n.displace(ctx)
		}
		return nil
	}
	if was == model.View {
		return n.displace(ctx) // a table has taken the place of its view
	}
	versions := was == model.Snapshot || (was == "" && def.Materialized == model.Snapshot)
	if n.options.FullRefresh && versions && !n.options.AllowSnapshotFullRefresh {
		n.report(diag.SnapshotRefresh.Errorf("--full-refresh would discard the versions of the snapshot %s", def.Name).
			WithHint("Leave it out with --exclude %s, or pass --allow-snapshot-full-refresh; the old table is archived.", def.Name))
	}
	if was != "" && !was.KeepsHistory() {
		return nil
	}
	if err := n.loseTable(ctx, cause); err != nil {
		return err
	}
	return n.planLeaving(ctx, r)
}

func (n *node) planFullReplay(ctx context.Context, r reading, built state.Built, rows holder, why string) error {
	step := n.step
	step.Action, step.Reason, step.Replays = decide.Replay, why+"; all history is replayed", model.Replay{Full: true}
	n.mark(step.Replays)
	n.replaceColumns(built.Columns, step.Next.Outputs)
	n.recordColumns(built.Meanings)
	if n.def.OnSchemaChange == model.FailOnChange {
		step.Changes = evolve.Diff(n.Dialect, model.FailOnChange, built.Columns.Plain(), step.Next.Outputs)
		for _, change := range step.Changes {
			n.reportChange(change)
		}
	}
	if err := n.loseTable(ctx, "a full replay"); err != nil {
		return err
	}
	return n.warnOfLoss(ctx, r, n.storedRows(built, rows), evolve.Window{Cursor: step.Cursors(n.Dialect)})
}

func (n *node) deltaReason(built state.Built, verdict compare.Verdict) string {
	def := n.def
	reason := "all rows of the query"
	switch {
	case def.Materialized == model.Snapshot:
		reason = "new versions of changed keys"
	case def.Cursor != "" && n.options.Backfill():
		reason = "the window set by hand is replaced"
	case def.Cursor != "":
		reason = "rows from the watermark of " + def.Cursor
		if !def.Lookback.IsZero() {
			reason += ", less " + def.Lookback.Text
		}
	}
	switch {
	case built.Materialized == "":
		return "the existing table is adopted; " + reason
	case built.Materialized != def.Materialized:
		return "it keeps the rows that it had as a " + string(built.Materialized) + "; " + reason
	case verdict.Changed:
		return "its query changed, and stored rows stay as they are; " + reason
	}
	return reason
}

// planRefill picks the columns to fill for stored rows, and says so.
func (n *node) planRefill(built state.Built, verdict compare.Verdict) string {
	def, step := n.def, n.step
	gained := built.SQL != "" && !verdict.Changed && !def.NoRefill
	columns := slices.DeleteFunc(slices.Clone(built.Refill), func(name string) bool {
		return !n.Naming.Has(schema.Names(step.Next.Outputs), name)
	})
	for _, change := range step.Changes {
		wanted := change.Kind == evolve.Replace || (change.Kind == evolve.Add && gained)
		if wanted && !change.Stops && !slices.Contains(columns, change.Column) {
			columns = append(columns, change.Column)
		}
	}
	returned := n.returnedColumns(built)
	for _, name := range returned {
		if !slices.Contains(columns, name) {
			columns = append(columns, name)
		}
	}
	names := strings.Join(columns, ", ")
	switch {
	case len(columns) == 0:
		return ""
	case def.Materialized == model.Snapshot:
		return "a snapshot is not refilled, so old versions have no " + names
	case len(def.UniqueKey) == 0:
		return "there is no unique_key to refill by, so old rows have no " + names
	}
	step.Action, step.Refills, step.Returned, step.OnlyGaps = decide.Refill, columns, returned, verdict.Changed
	return "refills " + names + " where the source still has the row"
}

// returnedColumns names the stored columns that an earlier query wrote or kept, the last one lacked, and this one has again.
func (n *node) returnedColumns(built state.Built) (names []string) {
	produced := built.Produced(n.Naming)
	if n.def.NoRefill || n.def.Strategy == model.Append || len(produced) == 0 {
		return nil
	}
	for _, output := range n.step.Next.Outputs {
		column, stored := built.Columns.Named(n.Naming, output.Name)
		_, wasWritten := produced.ByID(column.ID())
		_, known := built.Meanings.Of(column.ID())
		if stored && known && !wasWritten && !n.declaredColumn(output.Name).DeclaredNew {
			names = append(names, column.Name)
		}
	}
	return names
}

// wantedColumns is the query's columns, and a snapshot's validity columns as they
// are stored or else as they will be created.
func (n *node) wantedColumns(stored state.Columns) []schema.Column {
	columns := slices.Clone(n.step.Next.Outputs)
	instant := schema.Type{Kind: schema.Timestamp, Scale: 6}
	if updated, ok := n.Naming.Find(columns, n.def.Snapshot.UpdatedAt); ok {
		if t := n.Dialect.ParseType(updated.Type); t.Kind != schema.Date {
			instant = schema.Type{Kind: t.Kind, Scale: max(t.Scale, 6)}
		}
	}
	for _, name := range n.validityNames() {
		column := schema.Column{Name: name, Type: n.Dialect.SpellType(instant)}
		// A stored DATE could not tell two builds of one day apart, so it is widened.
		if old, ok := stored.Named(n.Naming, name); ok && n.Dialect.ParseType(old.Type).Kind != schema.Date {
			column = old.Column
		}
		columns = append(columns, column)
	}
	return columns
}
