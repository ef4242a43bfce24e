package plan

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// prepareTemplates finds out what all models of a project with templates are planned against.
func (p *planner) prepareTemplates(ctx context.Context, selected []*model.Model) (err error) {
	if p.project.Templates == nil {
		return nil
	}
	p.runID = uuid.NewString()
	for i, entry := range p.order {
		if entry.Materialized != model.StartHook {
			continue
		}
		listener, def := p.listen(ctx, entry.Model, 0), *entry.Model
		def.Hooks = slices.Clone(def.Hooks)
		def.Hooks[0].SetsUpProcess = listener.process
		p.startEffects, p.order[i].Model = p.startEffects.and(listener.heard), &def
	}
	for _, def := range selected {
		if err := p.nodes[def.Name].assumePrior(ctx); err != nil {
			return err
		}
	}
	return nil
}

// renderAndPlan is plan for a model whose queries come from templates.
func (n *node) renderAndPlan(ctx context.Context) error {
	n.output.failed = true
	if ready, err := n.awaitParents(ctx); !ready {
		return err
	}
	if len(n.def.Hooks) > 0 {
		def := *n.def
		def.Hooks = n.placeHooks(ctx, n.def)
		n.def, n.step.Model = &def, &def
	}
	a := attempts{node: n, loaded: n.def, draft: *n.step, found: slices.Clip(n.found)}
	err := a.planBest(ctx)
	if err == nil && !n.output.late {
		err = a.postponeRejection(ctx)
	}
	if !n.planningLate {
		n.output.effects = n.before.and(n.hookEffects(ctx, a.loaded, func(model.Hook) bool { return true }))
	}
	return err
}

// awaitParents settles the model's parents, and reports whether the model can be planned now.
func (n *node) awaitParents(ctx context.Context) (bool, error) {
	n.before = n.startEffects
	lateParent := ""
	for _, name := range n.def.Parents {
		parent := n.nodes[name]
		if err := parent.settle(ctx); err != nil || parent.output.failed {
			return false, err
		}
		if n.before = n.before.and(parent.output.effects); parent.output.late {
			lateParent = name
		}
	}
	switch {
	case n.def.Messages.HasErrors():
		n.reportAll(n.def.Messages)
	case lateParent != "":
		n.postpone("it reads " + lateParent + ", which is planned late")
	default:
		return true, nil
	}
	return false, nil
}

// postpone leaves the model to be planned when its turn comes. Only its moves are planned now.
func (n *node) postpone(why string) {
	n.step.Action, n.step.Reason = decide.Late, why
	n.output = plannedOutput{late: true, notYetBuilt: true, dynamicColumns: true}
	if n.validating {
		n.report(diag.PlannedLate.Noticef("%s cannot be checked before a build: %s", n.def.Name, why))
	}
}

func (n *node) reportAll(found diag.List) {
	for _, d := range found {
		n.report(d)
	}
}

// attempts plans a model from one rendering after another, each time from the same start.
type attempts struct {
	*node
	loaded *model.Model
	draft  decide.Step
	found  diag.List
}

// variant is a way to render a model's query.
type variant uint8

const (
	// fullQuery is the query that the build will run.
	fullQuery variant = iota
	// fullForProof is the query of a first build, for a model that will take a delta. It writes nothing.
	fullForProof
	// deltaAsFull is the delta, for a model whose full query cannot be run any more.
	deltaAsFull
	deltaQuery
)

func (a *attempts) reset() {
	n := a.node
	*n.step, n.def, n.found, n.output, n.wrap = a.draft, a.loaded, a.found, plannedOutput{failed: true}, [2]string{}
}

// planBest plans a model that takes a delta against its full query if it can, as only that proves a rename.
func (a *attempts) planBest(ctx context.Context) error {
	n, table := a.node, a.stored.table
	if a.loaded.Materialized != model.Incremental || table == nil || table.View ||
		a.loaded.Refreshes(n.options.FullRefresh) {
		return a.planVariant(ctx, fullQuery)
	}
	if err := a.planVariant(ctx, fullForProof); err != nil || n.output.late {
		return err
	}
	switch {
	case n.output.failed && (a.loaded.Delta != nil || a.loaded.Unrendered):
		complaints, rejected := n.found, n.def
		err := a.planVariant(ctx, deltaAsFull)
		if !n.output.late && (n.output.failed || n.step.FromScratch) {
			a.reset()
			n.found, n.def, n.step.Model = complaints, rejected, rejected
		}
		return err
	case n.output.failed || n.found.HasErrors():
		return nil
	case n.step.FromScratch:
		return a.planVariant(ctx, fullQuery)
	}
	return a.planDelta(ctx)
}

func (a *attempts) planVariant(ctx context.Context, v variant) error {
	n := a.node
	a.reset()
	def := *a.loaded
	if def.Unrendered {
		rendered, ok, err := a.render(ctx, v)
		if !ok {
			return err
		}
		def.Query, def.Stable, def.Header, def.ResultColumns = rendered.Query, rendered.Stable, rendered.Header,
			rendered.ResultColumns
		if v != fullForProof {
			def.Delta = nil
		}
	} else if v == deltaAsFull {
		def.Query = def.DeltaQuery()
	}
	n.reportAll(def.Messages)
	def.NoRefill = def.NoRefill || v == deltaAsFull
	n.def, n.step.Model = &def, &def
	if why, err := a.whyNotNow(ctx); why != "" || err != nil {
		a.reset()
		n.postpone(why)
		return err
	}
	if err := n.notePivotColumns(ctx, &def); err != nil {
		return err
	}
	return n.plan(ctx)
}

// render reports false if the model has been postponed, or its error reported.
func (a *attempts) render(ctx context.Context, v variant) (model.RenderedQuery, bool, error) {
	n := a.node
	catalog := &plannedCatalog{node: n, variant: v}
	run := model.Run{Catalog: catalog, ID: n.runID, Time: n.time, Rehearsal: v == fullForProof}
	rendered, err := n.project.Templates.Query(ctx, a.loaded, v >= deltaAsFull, run)
	found, isDiagnostic := diag.Of(err)
	switch {
	case catalog.late != "":
		a.reset()
		n.postpone(catalog.late)
		return rendered, false, nil
	case err != nil && !isDiagnostic:
		return rendered, false, err
	}
	if v != fullForProof {
		n.reportAll(rendered.Messages)
	}
	n.reportAll(found)
	return rendered, err == nil, nil
}

// modelStoredAt gives the node of the enabled model that a name in a query stands for, or nil.
func (p *planner) modelStoredAt(r schema.Relation) *node {
	if r.Schema == "" {
		r = p.Home.Sibling(r.Name)
	}
	if m := p.project.ModelAt(r); m != nil {
		return p.nodes[m.Name]
	}
	return nil
}

// hasAncestor reports whether some ancestor of a model passes a test.
func (p *planner) hasAncestor(name string, test func(*node) bool) bool {
	seen := map[string]bool{}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		for _, parent := range p.project.Model(queue[0]).Parents {
			if seen[parent] {
				continue
			}
			if seen[parent], queue = true, append(queue, parent); test(p.nodes[parent]) {
				return true
			}
		}
	}
	return false
}

// followsWrites reports whether this build writes any ancestor of a model.
func (p *planner) followsWrites(name string) bool {
	return p.hasAncestor(name, func(ancestor *node) bool { return ancestor.step != nil })
}
