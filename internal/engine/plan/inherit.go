package plan

import (
	"context"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/schema"
)

// historyOrigin is the version that history_from names, or nil. One that is disabled
// or gone is read as it is stored.
func (n *node) historyOrigin() *node {
	if origin := n.nodes[n.def.HistoryFrom]; origin != nil || n.def.HistoryFrom == "" {
		return origin
	}
	at := n.siteAt(n.def.HistoryRelation)
	if at.table == nil && n.def.Version != nil && n.heir(n.def.Version) != n.def {
		at = n.siteAt(n.def.Version.Alias)
		at.relation = n.def.HistoryRelation // freeAliases takes it there
	}
	return &node{planner: n.planner, def: &model.Model{Name: n.def.HistoryFrom, Relation: at.relation}, site: at}
}

// storedElder names the newest older version that has a table, or is "".
func (n *node) storedElder() (name string) {
	v, newest := n.def.Version, 0
	if v == nil {
		return ""
	}
	for _, m := range n.index.versions[v.Family] {
		if other := n.nodes[m.Name]; other != nil && other.site.table != nil && m.Version.Number < v.Number && m.Version.Number > newest {
			name, newest = m.Name, m.Version.Number
		}
	}
	return name
}

// planInheritance starts a version as a copy of another's rows, which then takes a
// delta like any stored table.
func (n *node) planInheritance(ctx context.Context, r reading, origin *node) error {
	if err := origin.settle(ctx); err != nil || origin.shown.broken {
		return err
	}
	if err := n.checkCopy(ctx, origin.site.table); err != nil {
		return err
	}
	step, before := n.step, origin.shown.columns
	step.Reason = "it starts from a copy of " + origin.def.Name
	step.History = origin.site.relation
	if origin.step != nil {
		step.History = origin.def.Relation
	}
	step.Renamed = n.inheritedRenames(origin)
	// The copy is made once, so a rename that nobody declared is worth a hint.
	verdict := n.judge(origin.site.built(), step.Next.SQL, step.Next.Outputs, r, nil)
	hints := compare.Verdict{Similar: slices.Concat(verdict.Renames, verdict.Similar)}
	theirs := origin.site.built()
	inherited := state.Built{
		Columns: before, Outputs: theirs.Outputs, Applied: n.Naming.Compose(theirs.Applied, before.RenamesSince(n.Naming, theirs.Columns)),
		Meanings: n.storedMeanings(origin.site.record), Sparse: theirs.Sparse, Recomputed: theirs.Recomputed, ValidToCurrent: theirs.ValidToCurrent,
		Cursor: theirs.Cursor, Strategy: theirs.Strategy, Owed: theirs.Owed,
	}.Renamed(n.Naming, step.Renamed...)
	err := n.planChanges(ctx, r, inherited, hints, holder{origin.site, theirs.Columns})
	step.Next.Columns = n.withDeclaredNames(step.Next.Columns)
	n.planOwed(inherited)
	n.checkBackfill()
	return err
}

// inheritedRenames maps the older version's columns to this one's: by migrate_from,
// or by the name that one had before the older version renamed it.
func (n *node) inheritedRenames(origin *node) (renames []schema.Rename) {
	before, produced := origin.shown.columns, schema.Names(n.step.Next.Outputs)
	find := func(names []string) (state.Column, bool) {
		for _, name := range names {
			if column, ok := before.Named(n.Naming, name); ok {
				return column, true
			}
		}
		at := slices.IndexFunc(before, func(c state.Column) bool {
			free := !n.Naming.Has(produced, c.Name) && n.Naming.After(renames, c.Name) == c.Name
			return free && slices.ContainsFunc(names, func(name string) bool { return n.Naming.Has(c.Formerly, name) })
		})
		if at < 0 {
			return state.Column{}, false
		}
		return before[at], true
	}
	for _, column := range n.def.Columns {
		if len(column.MigrateFrom) == 0 {
			continue
		}
		switch from, found := find(column.MigrateFrom); {
		case found && n.Naming.Has(before.Names(), column.Name):
			n.report(diag.MigrationConflict.Errorf("%s.%s migrates from %s, and %s has both columns", n.def.Name, column.Name, from.Name, origin.def.Name).
				At(column.Pos).WithHint("Remove migrate_from, or choose a name that %s does not have.", origin.def.Name))
		case found:
			renames = append(renames, schema.Rename{From: from.Name, To: column.Name})
		case !n.Naming.Has(before.Names(), column.Name):
			n.missingOrigin(diag.MigrationOriginMissing.Warnf("%s.%s migrates from %s, and %s has neither column", n.def.Name, column.Name, column.MigrateFrom[0], origin.def.Name).At(column.Pos))
		}
	}
	for _, name := range produced {
		mapped := slices.ContainsFunc(renames, func(r schema.Rename) bool { return n.Naming.Same(r.To, name) })
		if from, found := find([]string{name}); found && !mapped && !n.Naming.Same(from.Name, name) {
			renames = append(renames, schema.Rename{From: from.Name, To: name})
		}
	}
	theirs := before.NamesOf(origin.site.built().ValidFrom, origin.site.built().ValidTo)
	for i, name := range n.validityNames() {
		if len(theirs) == 2 && !n.Naming.Same(theirs[i], name) {
			renames = append(renames, schema.Rename{From: theirs[i], To: name})
		}
	}
	return renames
}
