package plan

import (
	"context"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/observe"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// LateStep is what planning a model late came to.
type LateStep struct {
	Step *decide.Step
	// Diagnostics also holds what would have stopped the build.
	Diagnostics diag.List
	// NeedsHooks means that the model's own first hooks or its header may change the result.
	NeedsHooks bool
}

// Late plans one model of a running build, now that its parents are built, by the same rules as Make.
// The warehouse may have a single connection.
func Late(ctx context.Context, wh adapters.Warehouse, proj *model.Project, build *Plan, early *decide.Step,
) (LateStep, error) {
	def := proj.Model(early.Name)
	seen, whole, err := readForLate(ctx, wh, proj, def)
	if err != nil {
		return LateStep{}, err
	}
	defer seen.Close()
	selected := []*model.Model{def}
	p := locateAll(seen, proj, build.Options, selected)
	p.time, p.runID, p.planningLate = build.Time, build.RunID, true
	p.order = []model.Selected{{Model: def, After: early.After}}
	n := p.nodes[def.Name]
	if err := n.assumePrior(ctx); err != nil {
		return LateStep{}, err
	}
	if err := n.settle(ctx); err != nil {
		return LateStep{}, err
	}
	n.noteDeclaredNew()
	if err := n.checkNewModel(ctx); err != nil {
		return LateStep{}, err
	}
	found := p.assemble(selected).Diagnostics
	if len(n.step.Moves) > 0 && !found.HasErrors() {
		found.Add(diag.StalePlan.Errorf("%s has to move, which was not planned", def.Name).WithHint("Build again."))
	}
	if !whole {
		n.step.AliasViews = early.AliasViews
		if old := n.step.Old; old != nil && early.Old != nil {
			old.Indexes, old.Constrained = early.Old.Indexes, early.Old.Constrained
		}
	}
	needsHooks := n.whatHooksChange(n.hookEffects(ctx, n.def, isPreHook)) != ""
	if n.def.Header != "" || slices.ContainsFunc(n.def.Hooks, isPreHook) {
		needsHooks = needsHooks || slices.ContainsFunc(found, isRejectedQuery)
	}
	return LateStep{Step: n.step, Diagnostics: found, NeedsHooks: needsHooks}, nil
}

// readForLate reads only the model and its parents, unless it has or had history. A build may have thousands of
// late views and tables, and nothing else bears on those.
func readForLate(ctx context.Context, wh adapters.Warehouse, proj *model.Project, def *model.Model,
) (seen *observe.Warehouse, whole bool, err error) {
	if !def.Materialized.KeepsHistory() {
		some := []schema.Relation{def.Relation}
		for _, name := range def.Parents {
			some = append(some, proj.Model(name).Relation)
		}
		if seen, err = observe.ReadSome(ctx, wh, proj, some); err != nil {
			return nil, false, err
		}
		if own := seen.Record(def.Relation); own == nil || !own.Built.Materialized.KeepsHistory() {
			resolveRecords(seen, proj)
			return seen, false, nil
		}
		seen.Close()
	}
	seen, err = readResolved(ctx, wh, proj)
	return seen, true, err
}
