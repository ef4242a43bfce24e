package plan

import (
	"context"
	"slices"

	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// plan decides what happens to a selected model.
func (n *node) plan(ctx context.Context) error {
	def, step := n.def, n.step
	n.output.failed = true
	r, err := n.read(ctx)
	if err != nil || r.failed {
		return err
	}
	old := n.stored.built()
	step.Next = state.Built{
		Materialized: def.Materialized, Definition: def.Definition, Path: def.Path, Formerly: n.formerly(),
		Inputs: r.inputs, Contract: def.Contract, Replays: old.Replays, RenamedIn: old.RenamedIn,
		Restored: old.Restored, RestoredFrom: old.RestoredFrom,
	}.WithQuery(def.StableQuery(), n.project.Settings)
	step.Next.Family, step.Next.Version = family(def)
	if ok, err := n.findOutputs(ctx, r); !ok {
		return err
	}

	err = n.decide(ctx, r)
	if err == nil {
		err = n.planAccess(ctx)
	}
	step.HasDisplaced = n.Exists(state.DisplacedName(n.Dialect, n.stored.relation)) ||
		n.Exists(state.DisplacedName(n.Dialect, def.Relation))
	if side := state.SideName(n.Dialect, def.Relation); n.Exists(side) && (!step.FromScratch || def.BatchSize.IsZero()) {
		step.StaleSide = side
	}
	n.output = plannedOutput{
		columns: step.Next.Columns, replays: step.Next.Replays, dynamicColumns: step.DynamicColumns,
		notYetBuilt: n.stored.table == nil || n.stored.origin != nil ||
			!slices.Equal(step.Next.Columns.Plain(), n.stored.table.Columns),
	}
	if def.Materialized == model.View {
		n.output.replays = r.facts().MarksThrough(step.Next.Replays)
		n.output.notYetBuilt = n.output.notYetBuilt || step.Action != decide.Skip
	}
	return err
}

// formerly lists the model's former places once this build has run. A model that
// is created with a migrate_from has no use for it either, so those count too.
func (n *node) formerly() []schema.Relation {
	if n.stored.origin != nil {
		return n.step.Moves[0].Result.Built.Formerly
	}
	if n.stored.table == nil {
		return n.def.MigrateFrom
	}
	return n.stored.built().Formerly
}

// findOutputs fills in the query's columns, and reports whether they are usable.
func (n *node) findOutputs(ctx context.Context, r reading) (bool, error) {
	def, step := n.def, n.step
	if n.deltaColumns == nil && n.unchanged(r) {
		step.QueryColumns, step.Next.Outputs = n.stored.built().Outputs, n.stored.built().Outputs
		return true, nil
	}
	if def.Materialized == model.Seed {
		if !n.inspectSeed(ctx) {
			return false, nil
		}
	} else {
		pivot := pivots.MatchString(step.Next.SQL)
		bound, complaint, err := n.bind(ctx, r, pivot)
		if err == nil && complaint == nil {
			bound, complaint, err = n.fitQuery(ctx, r, bound)
		}
		if err != nil {
			return false, err
		}
		step.QueryColumns, step.DynamicColumns = bound, pivot || r.dynamicColumns
		if n.awaitsRows(r) && def.Materialized.KeepsHistory() && (r.notYetBuilt || complaint != nil) {
			n.assumeColumns()
		}
		if complaint != nil {
			// A column that a PIVOT makes from rows yet to be built is no error yet.
			if n.awaitsRows(r) {
				return true, nil
			}
			n.report(*complaint)
			return false, nil
		}
	}
	if ok, err := n.checkOutputs(ctx, r); !ok {
		return false, err
	}
	return n.bindStamps(ctx)
}

// unchanged reports whether the columns of the last build still hold, so that the
// query need not be bound.
func (n *node) unchanged(r reading) bool {
	def, old, table := n.def, n.stored.built(), n.stored.table
	if n.validating || table == nil || old.Definition != def.Definition || table.View != (def.Materialized == model.View) {
		return false
	}
	asBuilt := slices.Equal(table.Columns, old.Columns.Plain())
	if def.Materialized == model.Seed {
		return asBuilt && !n.options.FullRefresh && !def.Conventions.AlwaysBuilt && n.seedAsLoaded()
	}
	known := !def.Query.Opaque && !r.dynamicColumns && r.facts().Same(old.Inputs) &&
		!slices.ContainsFunc(r.inputs, func(in state.Input) bool { return len(in.Columns) == 0 })
	return known && asBuilt && !def.DeclaresTypes() && !def.Materialized.KeepsHistory() &&
		def.Stable == nil && old.SQL == n.step.Next.SQL && !pivots.MatchString(old.SQL)
}
