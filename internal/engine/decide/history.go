package decide

import (
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/schema"
)

// planFirstBuild plans an incremental model or snapshot that has no table.
func (d *decider) planFirstBuild() {
	def, step := d.def, d.step
	step.Action, step.Reason = Create, "it is not built yet"
	if d.Origin != nil {
		d.planInheritance(d.Origin)
		return
	}
	d.planFromScratch(d.wantedColumns(nil))
	d.recordColumns(nil)
	step.Next.Restored, step.Next.RestoredFrom = false, nil
	switch previous := d.PreviousBuiltVersion; {
	case d.Stored.Record != nil || d.Archived:
		step.Reason = "its table is gone"
		d.report(diag.StartsEmpty.Warnf("the table of %s is gone, and is built again from what its sources hold now",
			def.Name).
			WithHint("`moult restore %s --list` shows whether it has an archive.", def.Name))
	case d.OriginIsGone && d.TargetInUse && !d.Options.FullRefresh:
		d.report(diag.StartsEmpty.Warnf("%s starts with no history, as %s is not stored on this target",
			def.Name, def.HistoryFrom).
			At(def.Place("history_from")))
	case previous != "" && def.HistoryFrom == "":
		d.report(diag.StartsEmpty.Warnf("%s starts with no history: it gets only the rows that its sources hold now",
			def.Name).
			At(def.Place("version")).WithHint("Add `history_from %s` to start from a copy of that version's rows.", previous))
	}
	d.checkBackfill()
}

// planHistory plans an incremental model or snapshot that has a table.
func (d *decider) planHistory() {
	def, step := d.def, d.step
	if cause := d.rebuildCause(); cause != "" {
		d.planRebuild(cause)
		return
	}
	built, verdict := d.planRenames()
	now, _ := d.Stored.Settled(d.Naming)
	rows := historyTable{d.Stored.Table, now.Columns}
	span, why := d.replay(built, verdict)
	if len(d.Options.RefillsOf(def.Name)) > 0 && !evolve.Forward(span) {
		d.refuseRefillAlone("it is to be replayed, as " + why)
	}
	if span.Full && !d.Options.Backfill() {
		d.planFullReplay(built, rows, why)
		return
	}

	d.planChanges(built, verdict, rows)
	step.Action = Delta
	reasons := slices.DeleteFunc([]string{d.deltaReason(built, verdict), d.planOwed(built), d.planRefill(built, verdict)},
		func(reason string) bool { return reason == "" })
	switch {
	case evolve.Forward(span):
	case d.Options.Backfill() && def.Cursor != "", span.Full:
		step.ReplayWaits = true
		reasons = append(reasons, "the replay waits for a build without --start and --end")
	default:
		step.Action, step.Replays = Replay, span
		d.mark(span)
		reasons[0] = fmt.Sprintf("%s; the window starts %s before the watermark", why, span.Bounded.Text)
		if def.Cursor == "" {
			reasons[0] = why + "; with no cursor, the delta is the whole query"
		}
	}
	if step.OnlyRefill {
		reasons = reasons[len(reasons)-1:]
	}
	step.Reason = strings.Join(reasons, "; ")
	d.suggestRefill()
	d.planWindow()
}

// rebuildCause says why the stored relation cannot take a delta, or is "".
func (d *decider) rebuildCause() string {
	was, is := d.Stored.Built().Materialized, d.def.Materialized
	switch {
	case d.Options.FullRefresh:
		return "--full-refresh"
	case d.Stored.Table.View && was != model.View:
		return "a view has its name"
	case was == "" || was == is, is == model.Incremental && (was == model.Table || was == model.Seed):
		return ""
	}
	return fmt.Sprintf("materialized changed from %s to %s", was, is)
}

func (d *decider) planRebuild(cause string) {
	def, step, was := d.def, d.step, d.Stored.Built().Materialized
	step.Action, step.Reason = Rebuild, cause
	d.planFromScratch(d.wantedColumns(nil))
	d.recordColumns(d.Stored.Meanings)
	if d.Stored.Table.View || was == model.View {
		// A view that moult did not build, or a table that has taken the place of the model's view.
		if was == "" || !d.Stored.Table.View {
			d.displace()
		}
		return
	}
	versions := was == model.Snapshot || (was == "" && def.Materialized == model.Snapshot)
	if d.Options.FullRefresh && versions && !d.Options.AllowSnapshotFullRefresh {
		d.report(diag.SnapshotRefresh.Errorf("--full-refresh would discard the versions of the snapshot %s", def.Name).
			WithHint("Leave it out with --exclude %s, or pass --allow-snapshot-full-refresh; the old table is archived.",
				def.Name))
	}
	if was != "" && !was.KeepsHistory() {
		return
	}
	d.loseTable(cause)
	d.planLeaving()
}

func (d *decider) planFullReplay(built state.Built, rows historyTable, why string) {
	step := d.step
	step.Action, step.Reason, step.Replays = Replay, why+"; all history is replayed", model.Replay{Full: true}
	d.mark(step.Replays)
	d.replaceColumns(built.Columns, step.Next.Outputs)
	d.recordColumns(built.Meanings)
	if d.def.OnSchemaChange == model.FailOnChange {
		step.Changes = evolve.Diff(d.Dialect, model.FailOnChange, built.Columns.Plain(), step.Next.Outputs)
		for _, change := range step.Changes {
			d.reportChange(change)
		}
	}
	d.loseTable("a full replay")
	d.noteStoredRows(built, rows)
	d.risk(Hazard{Kind: RowsNotGiven})
}

func (d *decider) deltaReason(built state.Built, verdict compare.Verdict) string {
	def := d.def
	reason := "all rows of the query"
	switch {
	case def.Delta != nil || (def.Unrendered && def.Materialized == model.Incremental):
		reason = "the rows of its incremental query"
	case def.Materialized == model.Snapshot:
		reason = "new versions of changed keys"
	case def.Cursor != "" && d.Options.Backfill():
		reason = "a backfill replaces its window"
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

// wantedColumns is the query's columns, and a snapshot's validity columns as they
// are stored or else as they will be created.
func (d *decider) wantedColumns(stored state.Columns) []schema.Column {
	columns := slices.Clone(d.step.Next.Outputs)
	instant := schema.Type{Kind: schema.Timestamp, Scale: 6}
	if updated, ok := d.Naming.Find(columns, d.def.Snapshot.UpdatedAt); ok {
		if t := d.Dialect.ParseType(updated.Type); t.Kind != schema.Date {
			instant = schema.Type{Kind: t.Kind, Scale: max(t.Scale, 6)}
		}
	}
	for _, name := range d.step.AddedNames() {
		column := schema.Column{Name: name, Type: d.Dialect.SpellType(instant)}
		if stamp, ok := d.Naming.Find(d.step.Stamps, name); ok {
			column = stamp
		}
		// A stored DATE could not tell two builds of one day apart, so it is widened.
		if old, ok := stored.Named(d.Naming, name); ok && d.Dialect.ParseType(old.Type).Kind != schema.Date {
			column = old.Column
		}
		columns = append(columns, column)
	}
	return columns
}
