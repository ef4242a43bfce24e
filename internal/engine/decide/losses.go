package decide

import (
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/rowdiff"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
)

// Identity says when the model's query still gives a stored row.
func (s *Step) Identity() rowdiff.Identity {
	if s.Leaving != nil {
		return s.Leaving.Identity
	}
	return rowdiff.Identity{
		Key: s.MatchKey(), Cursor: s.Cursor, Grain: s.CursorGrain, Volatile: s.Next.Columns.NamesOf(s.Next.Volatile...),
	}
}

// HistoryLoss is the error for a step that would remove stored rows which the query no longer gives.
func (s *Step) HistoryLoss(loss rowdiff.Loss, options Options) diag.Diagnostic {
	step, key, keep := "replaying "+s.Name, "replay_on_change",
		"To keep the stored rows, set `replay_on_change forward` in its header."
	if s.Conventions.DeclaresInMeta {
		keep = "To keep the stored rows, write " + s.Setting("replay_on_change", "forward") + "."
	}
	switch {
	case s.Leaving != nil:
		step, key = fmt.Sprintf("changing %s from %s to %s", s.Name, s.Leaving.Was, s.Materialized), "materialized"
		keep = "To keep its history, set " + s.Spell("materialized", string(s.Leaving.Was)) + " again"
		switch {
		case !s.Conventions.DeclaresInMeta:
			keep += "; check the spelling if the header has it."
		case s.Leaving.Was == model.Snapshot || s.Materialized == model.Snapshot:
			keep = fmt.Sprintf("To keep its history, undo the edit, and give the new %s another name.", s.Materialized)
		default:
			keep += "."
		}
	case options.Backfill():
		step, key, keep = "the backfill of "+s.Name, "cursor", "To keep them, choose a --start and --end that leave them out."
	case s.Owed != nil && s.Owed.Replay && evolve.Forward(s.Replays):
		step, keep = "replaying the batches of "+s.Name+" that a failed build left",
			"To keep them, give the source those rows back."
	}
	return diag.HistoryLoss.Errorf("%s would lose history: %s", step, loss).At(s.Place(key)).WithRows(loss.Example).
		WithHint("%s\n%s", keep, s.AllowHint(options))
}

// AllowHint gives the command that goes on in spite of a loss.
func (s *Step) AllowHint(options Options) string {
	kept := "and archive them"
	if s.NoArchive {
		kept = "and lose them for good, as the model has " + s.Spell("archive", "false")
	}
	return fmt.Sprintf("To go on %s: moult build %s --allow-history-loss", kept,
		strings.TrimSpace(s.Name+" "+options.Flags()))
}

// EarliestStart is a --start that lies before the rows of most tables.
func EarliestStart(cursor evolve.Cursor) string {
	if cursor.Timed() {
		return "1900-01-01"
	}
	return "0"
}

// KeyMismatch is the error for a key that the table and the query spell differently.
func (s *Step) KeyMismatch(example string) diag.Diagnostic {
	change := s.Changes[slices.IndexFunc(s.Changes, func(c evolve.Change) bool {
		return c.From != "" && c.To != "" &&
			slices.ContainsFunc(s.MatchKey(), func(name string) bool { return strings.EqualFold(name, c.Column) })
	})]
	return diag.KeyChanged.Errorf("the key %s.%s is stored as %s, and stored keys would not match those that the query "+
		"now gives, so their rows would be loaded twice",
		s.Name, change.Column, change.From).At(s.Place("unique_key")).WithRows(example).
		WithHint("Keep the stored type in the query: CAST(... AS %s) AS %s\n%s",
			change.From, change.Column, s.refreshHint())
}

// lose marks the model's step as destructive.
func (d *decider) lose(cause string) {
	step := d.step
	step.Loss = &Loss{Cause: cause}
	if !d.def.NoArchive {
		step.Loss.Archive = state.ArchiveName(d.Dialect, d.def.Relation, d.Time)
	}
	step.Next.Restored, step.Next.RestoredFrom = false, nil
	if d.Stored.Built().Restored && !d.Options.AllowHistoryLoss {
		d.report(diag.RestoredGuard.Errorf("%s was restored from an archive, and this build would discard history again: %s",
			d.def.Name, cause).
			WithHint("Change the model so that the step is not needed, or go on: moult build %s --allow-history-loss",
				d.rerunArguments()))
	}
}

func (d *decider) rerunArguments() string {
	if d.Options.FullRefresh {
		return d.def.Name + " --full-refresh"
	}
	arguments := strings.TrimSpace(d.def.Name + " " + d.Options.Flags())
	for _, column := range d.Options.RefillsOf(d.def.Name) {
		arguments += " " + d.refillFlag(column)
	}
	return arguments
}

// loseTable is lose for a step that replaces every row.
func (d *decider) loseTable(cause string) {
	d.lose(cause)
	d.risk(Hazard{Kind: TableReplaced})
}

// planLeaving guards a model with history that becomes another kind of model.
func (d *decider) planLeaving() {
	step := d.step
	old, _ := d.Stored.Settled(d.Naming)
	refreshed := d.Options.FullRefresh && (old.Materialized != model.Snapshot || d.Options.AllowSnapshotFullRefresh)
	if !old.Materialized.KeepsHistory() || old.Materialized == d.def.Materialized || d.Options.AllowHistoryLoss ||
		refreshed {
		return
	}
	rows := historyTable{d.Stored.Table, old.Columns}
	old.Columns = old.Columns.Identify(d.Naming, d.Stored.Table.Columns, d.NextSeq).Renamed(d.Naming, step.Renamed)
	step.Leaving = &Leaving{Was: old.Materialized}
	if old.Materialized == model.Incremental && old.Strategy != model.Append {
		step.Leaving.Key = old.Columns.NamesOf(old.Key...)
	}
	for _, output := range step.Next.Outputs {
		if _, volatile := d.meaningOf(output.Name); volatile {
			step.Leaving.Volatile = append(step.Leaving.Volatile, output.Name)
		}
	}
	d.noteStoredRows(old, rows)
	d.risk(Hazard{Kind: RowsNotGiven})
}
