package decide

import (
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// renameBack gives a stored column a former name again, if that returns to the query while
// its present one leaves. A revert or a switch of branches has no declaration to say so.
func (w *renamer) renameBack(proved []schema.Rename) {
	outputs := schema.Names(w.step.Next.Outputs)
	taken := func(name string) bool {
		return slices.ContainsFunc(slices.Concat(proved, state.Renames(w.pending)), func(r schema.Rename) bool {
			return w.Naming.Same(r.From, name) || w.Naming.Same(r.To, name)
		})
	}
	for _, column := range w.built.Columns {
		if !w.Naming.Has(w.stored, column.Name) ||
			w.Naming.Has(slices.Concat(outputs, w.step.AddedNames()), column.Name) || taken(column.Name) {
			continue
		}
		returning := slices.DeleteFunc(slices.Clone(outputs), func(name string) bool {
			declared := w.declaredColumn(name)
			return !w.Naming.Has(column.Formerly, name) || w.Naming.Has(w.stored, name) || taken(name) || declared.DeclaredNew
		})
		if len(returning) == 0 {
			continue
		}
		at := slices.IndexFunc(returning, func(name string) bool { return w.readsAsBefore(column, name) })
		rename := schema.Rename{From: column.Name, To: returning[max(at, 0)]}
		if _, leavesNow := w.built.Produced(w.Naming).ByID(column.ID()); at < 0 && !leavesNow {
			continue
		}
		w.revert(rename, at >= 0)
	}
}

// readsAsBefore reports whether an output reads what a stored column last did, under that name or its present one.
func (w *renamer) readsAsBefore(column state.Column, output string) bool {
	now, _ := w.meaningOf(output)
	return slices.ContainsFunc(w.built.Meanings, func(was state.Meaning) bool {
		return was.ID == column.ID() && w.Naming.Has([]string{output, column.Name}, was.Name) && was.ReadsAs(now)
	})
}

func (w *renamer) revert(rename schema.Rename, readsAsBefore bool) {
	migration := state.Migration{Rename: rename, Discovery: state.Automatic}
	asNew := w.declaration(rename.To, "")
	if !readsAsBefore {
		values := w.countValues(w.Stored.Table, rename.From)
		w.report(diag.LikelyRename.Errorf("%s.%s, which has %s, leaves the query while its former name %s returns and "+
			"reads other columns",
			w.def.Name, rename.From, diag.Count(values, "stored value"), rename.To).At(w.placeOfColumn(rename.To)).
			WithHint("If it is the same column, declare it in %s: %s\nIf %s is a new column, declare that: %s",
				w.def.SettingsPlace(), w.declaration(rename.To, rename.From), rename.To, asNew))
		return
	}
	refusal := w.renameRefusal(rename)
	if refusal == nil {
		w.note(migration, evolve.RenameInPlace)
		return
	}
	w.report(diag.MigrationUnsupported.Errorf("%s.%s cannot be renamed back to %s in place: %s",
		w.def.Name, rename.From, rename.To, refusal.Reason).
		WithHint("%s\nOr keep the history in two columns: %s", refusal.Remedy, asNew))
	w.note(migration, evolve.Unsupported)
}
