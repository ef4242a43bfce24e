package decide

import (
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/schema"
)

// planInheritance starts a version as a copy of another's rows, which then takes a
// delta like any stored table.
func (d *decider) planInheritance(origin *Origin) {
	step, before := d.step, origin.Columns
	step.Reason = "it starts from a copy of " + origin.Name
	step.History = origin.Source
	step.Renamed = d.inheritedRenames(origin)
	// The copy is made once, so a rename that nobody declared is worth a hint.
	verdict := d.compareQuery(origin.Built(), nil)
	hints := compare.Verdict{Similar: slices.Concat(verdict.Renames, verdict.Similar)}
	theirs := origin.Built()
	inherited := state.Built{
		Columns: before, Outputs: theirs.Outputs,
		Applied:  d.Naming.Compose(theirs.Applied, before.RenamesSince(d.Naming, theirs.Columns)),
		Meanings: origin.Meanings, Sparse: theirs.Sparse, Recomputed: theirs.Recomputed,
		ValidToCurrent: theirs.ValidToCurrent, Cursor: theirs.Cursor, Strategy: theirs.Strategy, Owed: theirs.Owed,
	}.Renamed(d.Naming, step.Renamed...)
	d.planChanges(inherited, hints, historyTable{origin.Table, theirs.Columns})
	step.Next.Columns = d.withDeclaredNames(step.Next.Columns)
	d.planOwed(inherited)
	d.checkBackfill()
}

// inheritedRenames maps the older version's columns to this one's: by migrate_from,
// or by the name that one had before the older version renamed it.
func (d *decider) inheritedRenames(origin *Origin) (renames []schema.Rename) {
	before, produced := origin.Columns, schema.Names(d.step.Next.Outputs)
	find := func(names []string) (state.Column, bool) {
		for _, name := range names {
			if column, ok := before.Named(d.Naming, name); ok {
				return column, true
			}
		}
		at := slices.IndexFunc(before, func(c state.Column) bool {
			free := !d.Naming.Has(produced, c.Name) && d.Naming.After(renames, c.Name) == c.Name
			return free && slices.ContainsFunc(names, func(name string) bool { return d.Naming.Has(c.Formerly, name) })
		})
		if at < 0 {
			return state.Column{}, false
		}
		return before[at], true
	}
	for _, column := range d.def.Columns {
		if len(column.MigrateFrom) == 0 {
			continue
		}
		switch from, found := find(column.MigrateFrom); {
		case found && d.Naming.Has(before.Names(), column.Name):
			d.report(diag.MigrationConflict.Errorf("%s.%s migrates from %s, and %s has both columns",
				d.def.Name, column.Name, from.Name, origin.Name).
				At(column.Pos).WithHint("Remove migrate_from, or choose a name that %s does not have.", origin.Name))
		case found:
			renames = append(renames, schema.Rename{From: from.Name, To: column.Name})
		case !d.Naming.Has(before.Names(), column.Name):
			d.report(d.WeighMissingOrigin(diag.MigrationOriginMissing.Warnf("%s.%s migrates from %s, and %s has neither column",
				d.def.Name, column.Name, column.MigrateFrom[0], origin.Name).At(column.Pos)))
		}
	}
	for _, name := range produced {
		mapped := slices.ContainsFunc(renames, func(r schema.Rename) bool { return d.Naming.Same(r.To, name) })
		if from, found := find([]string{name}); found && !mapped && !d.Naming.Same(from.Name, name) {
			renames = append(renames, schema.Rename{From: from.Name, To: name})
		}
	}
	theirs := before.NamesOf(origin.Built().ValidFrom, origin.Built().ValidTo)
	for i, name := range d.step.ValidityNames() {
		if len(theirs) == 2 && !d.Naming.Same(theirs[i], name) {
			renames = append(renames, schema.Rename{From: theirs[i], To: name})
		}
	}
	return renames
}
