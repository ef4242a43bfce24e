package decide

import (
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/schema"
)

// renamer collects the renames of one table that keeps its rows.
type renamer struct {
	*decider
	stored []string
	// built is the model's state after the renames in ran, which need only a record.
	built   state.Built
	ran     []state.Migration
	pending []state.Migration
}

// planRenames decides the declared and detected renames. It returns the model's
// state after them, and what the edit of its query amounts to.
func (d *decider) planRenames() (state.Built, compare.Verdict) {
	w := renamer{decider: d, stored: schema.Names(d.Stored.Table.Columns)}
	w.built, w.ran = d.Stored.Settled(d.Naming)
	w.built.Meanings = d.Stored.Meanings
	for _, migration := range w.ran {
		w.note(migration, evolve.AlreadyRenamed)
	}
	for _, column := range d.def.Columns {
		settled := slices.ContainsFunc(w.ran, func(m state.Migration) bool { return d.Naming.Same(m.To, column.Name) })
		if len(column.MigrateFrom) > 0 && !settled {
			w.declare(column)
		}
	}
	verdict, declared := d.compareQuery(w.built, state.Renames(w.pending)), len(w.pending)
	w.renameBack(verdict.Renames)
	if len(w.pending) > declared {
		verdict = d.compareQuery(w.built, state.Renames(w.pending))
	}
	w.detect(slices.Concat(verdict.Renames, w.validityRenames()))
	return w.finish(), verdict
}

func (w *renamer) note(m state.Migration, decision evolve.Decision) {
	noted := ColumnMigration{Model: w.def.Name, From: m.From, To: m.To, Discovery: m.Discovery, Decision: decision}
	w.step.ColumnMigrations = append(w.step.ColumnMigrations, noted)
	switch {
	case decision == evolve.RenameInPlace:
		w.pending = append(w.pending, m)
	case decision == evolve.AlreadyRenamed && !slices.Contains(w.ran, m):
		w.ran = append(w.ran, m)
		w.built = w.built.Renamed(w.Naming, m.Rename)
	}
}

func (w *renamer) declare(column model.Column) {
	name, to := w.def.Name, column.Name
	recorded := w.built.Columns
	if w.built.Materialized == "" && w.built.RenamedIn == "" {
		recorded = nil // all that is known of a table that was only moved is what it has now
	}
	from, decision := evolve.Declaration{
		Name: to, Formerly: column.MigrateFrom, Stored: w.stored, Recorded: recorded,
		Produced: schema.Names(w.step.Next.Outputs),
	}.Decide(w.Naming)
	migration := state.Migration{Rename: schema.Rename{From: from, To: to}, Discovery: state.Manual}

	switch decision {
	case evolve.RenameInPlace:
		if refusal := w.renameRefusal(migration.Rename); refusal != nil {
			decision = evolve.Unsupported
			w.report(diag.MigrationUnsupported.Errorf("%s.%s cannot be renamed to %s in place: %s",
				name, from, to, refusal.Reason).
				At(column.Pos).WithHint("%s", refusal.Remedy))
		}
	case evolve.Done:
		w.report(diag.MigrationDone.Noticef("%s.%s is stored under its new name on this target", name, to).At(column.Pos).
			WithHint("migrate_from %s can be removed once every target has been built with it.", from))
	case evolve.Conflict:
		decision = w.resolveConflict(column, from)
	case evolve.StillProduced:
		w.report(diag.MigrationOriginProduced.Errorf("%s is to rename %s to %s, and its query still selects %s",
			name, from, to, from).At(column.Pos).
			WithHint("Take %s out of the query, or remove migrate_from to add %s as a new column.", from, to))
	case evolve.SourceMissing:
		w.report(w.WeighMissingOrigin(diag.MigrationOriginMissing.Warnf("%s.%s migrates from %s, "+
			"and its table has neither column", name, to, from).At(column.Pos)))
	}
	w.note(migration, decision)
}

// validityRenames follows a snapshot's valid_from_column and valid_to_column.
func (w *renamer) validityRenames() []schema.Rename {
	var renames []schema.Rename
	for i, name := range w.step.ValidityNames() {
		old, ok := w.built.Columns.ByID([]string{w.built.ValidFrom, w.built.ValidTo}[i])
		if ok && !w.Naming.Same(old.Name, name) {
			renames = append(renames, schema.Rename{From: old.Name, To: name})
		}
	}
	return renames
}

// detect takes up those detected renames that can be made. The others never stop a build.
func (w *renamer) detect(renames []schema.Rename) {
	var possible []schema.Rename
	for _, rename := range renames {
		if slices.ContainsFunc(w.step.ColumnMigrations, func(m ColumnMigration) bool {
			declared := m.Decision != evolve.Done && m.Decision != evolve.AlreadyRenamed && m.Decision != evolve.SourceMissing
			return declared && (w.Naming.Same(m.From, rename.From) || w.Naming.Same(m.To, rename.To))
		}) {
			continue
		}
		if !w.Naming.Has(w.stored, rename.From) {
			if w.Naming.Has(w.stored, rename.To) && !w.Naming.Has(w.built.Columns.Names(), rename.To) {
				w.note(state.Migration{Rename: rename, Discovery: state.Automatic}, evolve.AlreadyRenamed)
			}
			continue
		}
		if refusal := w.renameRefusal(rename); refusal == nil {
			possible = append(possible, rename)
		} else {
			w.skip(rename, diag.MigrationUnsupported, refusal.Reason, refusal.Remedy)
		}
	}
	feasible := evolve.Feasible(w.Naming, possible, w.stored)
	_, circular := w.Naming.Sequence(feasible)
	for _, rename := range possible {
		switch {
		case !slices.Contains(feasible, rename):
			w.skip(rename, diag.MigrationConflict, "the table has both columns",
				"To keep the history under the new name, set that column aside before this build: "+
					w.renameStatement(rename.To, rename.To+"_old"))
		case slices.Contains(circular, rename) && !w.Dialect.Capabilities().TransactionalDDL:
			w.skip(rename, diag.MigrationUnsupported, "names that swap need a transaction",
				"Swap the columns by hand before this build.")
		default:
			w.note(state.Migration{Rename: rename, Discovery: state.Automatic}, evolve.RenameInPlace)
		}
	}
}

func (w *renamer) skip(rename schema.Rename, code diag.Code, reason, remedy string) {
	w.report(code.Warnf("%s.%s looks renamed to %s, but follows on_schema_change: %s",
		w.def.Name, rename.From, rename.To, reason).
		WithHint("%s", remedy))
}

func (w *renamer) renameRefusal(rename schema.Rename) *adapters.Refusal {
	column, _ := w.Naming.Find(w.Stored.Table.Columns, rename.From)
	return w.refusal(adapters.Change{Kind: adapters.Rename, Column: column, To: rename.To})
}

// finish puts the renames in the plan and returns the state that they lead to.
func (w *renamer) finish() state.Built {
	built, next := w.built, w.step.Next
	built.Formerly, built.Family, built.Version = next.Formerly, next.Family, next.Version // a move comes first
	built.Columns = built.Columns.Identify(w.Naming, w.Stored.Table.Columns, w.NextSeq)
	for _, migration := range w.ran {
		built.Columns = built.Columns.WithFormerNames(w.Naming, migration.To, migration.From)
	}
	built = built.Renamed(w.Naming, state.Renames(w.pending)...)
	if len(w.ran)+len(w.pending) == 0 {
		return built
	}
	steps := w.ran
	for _, rename := range slices.Concat(w.Naming.Sequence(state.Renames(w.pending))) {
		steps = append(steps, w.pending[slices.Index(state.Renames(w.pending), rename)])
	}
	if caution := w.Dialect.Capabilities().RenameCaution; caution != "" && len(w.pending) > 0 {
		w.report(diag.RenameCaution.Warnf("a column of %s is renamed: %s", w.def.Name, caution))
	}
	w.step.Renaming = &Renaming{Steps: steps, Ran: len(w.ran), Result: built}
	return built
}

// withDeclaredNames notes that a new table has no use for its declarations, so that
// a later build neither records a rename nor minds the old name being used again.
func (d *decider) withDeclaredNames(columns state.Columns) state.Columns {
	for _, column := range d.def.Columns {
		columns = columns.WithFormerNames(d.Naming, column.Name, column.MigrateFrom...)
	}
	return columns
}
