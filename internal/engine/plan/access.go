package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// planAccess settles whose grants, policies and masks a new table takes, and reports
// whatever the build would make that is easier to read than its original.
func (n *node) planAccess(ctx context.Context) error {
	if n.validating {
		return nil
	}
	derived, stored, err := n.ownDerived(ctx)
	if err != nil {
		return err
	}
	derived = append(derived, n.movesDerived()...)
	if n.step.ClaimsAlias {
		alias := adapters.Derived{
			Kind: adapters.AliasView, Relation: n.def.Version.Alias, Original: stored, Shows: n.def.Relation, KeepsReaders: true,
		}
		// A table that has the name moves first, and that move answers for the view.
		if n.storedTableAt(alias.Relation).table == nil || n.foreignView(alias.Relation) {
			derived = append(derived, alias)
		}
	}
	if len(derived) == 0 && !n.step.ClaimsAlias {
		return nil
	}
	return n.With(ctx, func(c adapters.Conn) error {
		for _, d := range derived {
			refusal, err := n.Dialect.AccessRefusal(ctx, c, d)
			if err != nil {
				return err
			}
			if refusal == nil {
				continue
			}
			if n.report(refusal.Exposure(d.Relation, d.Original)); !refusal.LocksOut {
				return nil
			}
		}
		return n.checkSuccession(ctx, c, stored)
	})
}

// ownDerived lists what the build makes of the model's own rows. stored is the relation
// that now has the access which the model's will have.
func (n *node) ownDerived(ctx context.Context) (derived []adapters.Derived, stored schema.Relation, err error) {
	def, step, table := n.def, n.step, n.stored.table
	own := adapters.Derived{Relation: def.Relation, View: def.Materialized == model.View}
	if !step.DynamicColumns {
		own.Columns = step.Next.Columns.Plain()
	}
	if table == nil {
		original, renames, err := n.planInheritedAccess(ctx)
		if original.IsZero() {
			return nil, def.Relation, err
		}
		own.Kind, own.Original, own.Renamed = adapters.Inheriting, original, byOldName(renames)
		return []adapters.Derived{own}, original, err
	}
	own.Original = table.Relation
	switch {
	case step.FromScratch && step.Renaming == nil &&
		(own.View != table.View || !slices.Equal(own.Columns, table.Columns) || len(step.Renamed) > 0):
		own.Kind, own.Renamed = adapters.Rebuilt, byOldName(step.Renamed)
	case !step.FromScratch && def.Materialized == model.Incremental && def.Strategy != model.Append && !def.NoArchive:
		own = adapters.Derived{
			Kind: adapters.PrivateCopy, Relation: state.DisplacedName(n.Dialect, def.Relation), Original: table.Relation,
		}
	default:
		return nil, table.Relation, nil
	}
	return []adapters.Derived{own}, table.Relation, nil
}

// planInheritedAccess has a model that is not stored take the access of the table whose rows or
// name it takes. It gives where that is now, and what becomes of its stored columns.
func (n *node) planInheritedAccess(ctx context.Context) (original schema.Relation, renames []schema.Rename, err error) {
	step := n.step
	if !step.History.IsZero() {
		origin := n.historyOrigin()
		step.AccessFrom = step.History
		first := origin.output.columns.RenamesSince(n.Naming, origin.stored.built().Columns)
		return origin.stored.table.Relation, n.Naming.Compose(first, step.Renamed), nil
	}
	table := n.shownAt(n.def.Relation)
	if table == nil && n.def.Version != nil {
		table = n.shownAt(n.def.Version.Alias)
	}
	if previous := n.previousBuiltVersion(); table == nil && previous != "" {
		table = n.nodes[previous].stored.table
	}
	if table == nil {
		return original, nil, nil
	}
	r, err := n.read(ctx)
	if err != nil {
		return original, nil, err
	}
	had := schema.Names(table.Columns)
	declared := step.DeclaredRenames(n.Naming, had, step.Next.Columns.Names())
	detected := r.facts().CompareQuery(n.Naming, n.storedTableAt(table.Relation).built(), step.Next.SQL, step.Next.Outputs,
		declared).Renames
	step.AccessFrom, step.Renamed = n.afterMoves(table.Relation),
		evolve.Feasible(n.Naming, slices.Concat(declared, detected), had)
	return table.Relation, step.Renamed, nil
}

// shownAt gives the model's table or view that a reader gets by a name, or nil.
func (p *planner) shownAt(name schema.Relation) *adapters.Table {
	if p.isAliasView(name) {
		name = p.Record(name).Of
	}
	if at := p.storedTableAt(name); at.record != nil || (at.table != nil && !at.table.View) {
		return at.table
	}
	return nil
}

// afterMoves is where a relation will be when models are built.
func (p *planner) afterMoves(r schema.Relation) schema.Relation {
	for _, n := range p.nodes {
		for i := 0; n.step != nil && i < len(n.step.Moves); i++ {
			if move := n.step.Moves[i]; p.Naming.Key(move.From) == p.Naming.Key(r) {
				return move.To
			}
		}
	}
	return r
}

// movesDerived lists the tables that the step moves, and the views that it leaves behind.
func (n *node) movesDerived() (derived []adapters.Derived) {
	for _, move := range n.step.Moves {
		stored := move.To
		if n.storedTableAt(move.From).table != nil {
			stored = move.From
			derived = append(derived, adapters.Derived{Kind: adapters.Moved, Relation: move.To, Original: stored})
		}
		if move.Leaves != state.Gone {
			derived = append(derived, adapters.Derived{
				Kind: adapters.AliasView, Relation: move.From, Original: stored, Shows: move.To,
				KeepsReaders: move.Leaves == state.Alias,
			})
		}
	}
	return derived
}

// checkSuccession refuses to turn an alias from a version with access policies to one
// without. That one was built before they were set, or from a third version.
func (n *node) checkSuccession(ctx context.Context, c adapters.Conn, stored schema.Relation) error {
	if !n.step.ClaimsAlias {
		return nil
	}
	alias := n.def.Version.Alias
	outgoing := n.shownAt(alias)
	if outgoing == nil || n.Naming.Key(outgoing.Relation) == n.Naming.Key(stored) {
		return nil
	}
	had, err := n.Dialect.AccessPolicies(ctx, c, outgoing.Relation)
	if len(had) == 0 {
		return err
	}
	if has, err := n.Dialect.AccessPolicies(ctx, c, stored); err != nil || len(has) > 0 {
		return err
	}
	refusal := adapters.Refusal{
		Reason: "it would show " + n.def.Name + " in the place of " + outgoing.Relation.String() + ", and only that has " +
			strings.Join(had, " and "),
		Remedy: "Set the same on " + stored.String() + ", and build again.",
	}
	n.report(refusal.Exposure(alias, alias))
	return nil
}

func byOldName(renames []schema.Rename) map[string]string {
	names := make(map[string]string, len(renames))
	for _, rename := range renames {
		names[rename.From] = rename.To
	}
	return names
}

// checkCopy reports a table whose real rows a copy might not have.
func (n *node) checkCopy(ctx context.Context, table *adapters.Table) error {
	if table == nil || n.validating {
		return nil
	}
	err := n.With(ctx, func(c adapters.Conn) error { return adapters.CheckCopy(ctx, c, n.Dialect, table.Relation) })
	if found, refused := diag.Of(err); refused {
		n.report(found[0].At(n.def.Place("history_from")))
		return nil
	}
	return err
}
