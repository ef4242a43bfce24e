package plan

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/observe"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// planner holds what all models' plans share. Binding and deciding take turns:
// a model is bound against its parents as their own plans will leave them.
type planner struct {
	*observe.Warehouse
	project *model.Project
	options decide.Options
	owner   state.Owner
	time    time.Time
	// validating binds every query afresh, and reads no rows.
	validating bool
	// runID is what templates know the build by, and planningLate is set when a model's turn has come.
	runID        string
	planningLate bool
	// order is all that a project with templates runs, and startEffects what its first hooks may change.
	order        []model.Selected
	startEffects effects
	// assumed holds the records that tell of another tool's builds.
	assumed map[*state.Record]bool
	// notes holds what there is to say about the selection.
	notes diag.List

	nodes map[string]*node
	// disabled holds the nodes of the models that are not built, and whose tables stay.
	disabled []*node
	index    recordIndex
	// holders gives the model whose table is or was at a relation.
	holders map[schema.Relation]*node
	// gone lists the relations that have no model, and cleared the janitor's archives of such tables.
	gone, cleared []*state.Record
	fingerprints  map[string]string
	tracer        tracer
}

// node is one model while it is planned. Its children read it once settle has returned.
type node struct {
	*planner
	def    *model.Model
	stored storedTable
	// step is nil for a model that is not selected.
	step *decide.Step
	// skipped is set if it is selected and left as it is, because of a rejected query.
	skipped bool
	// before is what hooks may have changed by the time that the model's query runs.
	before effects
	// sawRows is set once its template has had rows from a query.
	sawRows bool
	// deltaColumns, if set, are taken for the query's columns, and wrap is what the query has been wrapped in.
	deltaColumns []schema.Column
	wrap         [2]string
	storedAs     decide.StoredRows

	settled sync.Once
	err     error
	output  plannedOutput
	found   diag.List
}

// plannedOutput is a model as its children will find it.
type plannedOutput struct {
	// columns is empty if they are not known.
	columns state.Columns
	replays []state.Mark
	// notYetBuilt means that the warehouse does not have it like this yet.
	notYetBuilt bool
	// failed means that an error has been reported, which children need not repeat.
	failed         bool
	dynamicColumns bool
	// late means that nothing is known of it until it is built.
	late bool
	// effects is what hooks may have changed by the time that it is built.
	effects effects
}

// Make plans a build. The error is for a warehouse that cannot be read or a
// selector that is wrong; what would stop the build is in the plan's Diagnostics,
// and what fails only one branch in its Rejections.
func Make(ctx context.Context, wh adapters.Warehouse, proj *model.Project, options decide.Options) (*Plan, error) {
	return run(ctx, wh, proj, options, false)
}

// Validate binds the selected models, each against its parents' files.
func Validate(ctx context.Context, wh adapters.Warehouse, proj *model.Project, options decide.Options,
) (models int, found diag.List, err error) {
	p, err := run(ctx, wh, proj, options, true)
	if err != nil {
		return 0, nil, err
	}
	aboutFiles := []diag.Code{
		diag.QueryRejected, diag.InputMissing, diag.ColumnNotProduced, diag.BadOutput, diag.BadCursor, diag.BadSetting,
		diag.ContractBreach, diag.PlannedLate,
	}
	p.Models = slices.DeleteFunc(p.Models, func(m *decide.Step) bool { return !m.Materialized.IsStored() })
	return len(p.Models), slices.DeleteFunc(p.Diagnostics, func(d diag.Diagnostic) bool {
		return d.Code >= diag.QueryRejected && !slices.Contains(aboutFiles, d.Code)
	}), nil
}

func run(ctx context.Context, wh adapters.Warehouse, proj *model.Project, options decide.Options, validating bool,
) (*Plan, error) {
	if options.FullRefresh && options.Backfill() {
		return nil, diag.BadWindow.Errorf(
			"--full-refresh runs the whole query, so it cannot be combined with --start or --end").
			WithHint("Leave out --full-refresh to replace only the window.")
	}
	seen, err := readResolved(ctx, wh, proj)
	if err != nil {
		return nil, err
	}
	defer seen.Close()
	selected, order, notes := selectNodes(proj, options, modifiedSince(seen))
	if err := notes.Err(); err != nil {
		return nil, err
	}
	p := locateAll(seen, proj, options, selected)
	p.validating, p.order, p.notes = validating, order, notes
	p.freeAliases(selected)
	if err := p.prepareTemplates(ctx, selected); err != nil {
		return nil, err
	}

	var group errgroup.Group
	group.SetLimit(max(proj.Settings.Target.Concurrency, 1))
	for _, def := range selected {
		group.Go(func() error { return p.nodes[def.Name].settle(ctx) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if validating {
		return p.assemble(selected), nil
	}
	return p.conclude(ctx, selected)
}

// readResolved reads the warehouse, with its records in the terms of the project's target.
func readResolved(ctx context.Context, wh adapters.Warehouse, proj *model.Project) (*observe.Warehouse, error) {
	seen, err := observe.Read(ctx, wh, proj)
	if err != nil {
		return nil, err
	}
	resolveRecords(seen, proj)
	return seen, nil
}

func resolveRecords(seen *observe.Warehouse, proj *model.Project) {
	for _, record := range seen.Records() {
		record.Resolve(proj, seen.Dialect)
	}
}

// conclude makes the checks that need every model's own plan.
func (p *planner) conclude(ctx context.Context, selected []*model.Model) (*Plan, error) {
	for _, def := range selected {
		n := p.nodes[def.Name]
		n.noteDeclaredNew()
		if err := n.checkNewModel(ctx); err != nil {
			return nil, err
		}
	}
	if err := p.checkExchanges(ctx, selected); err != nil {
		return nil, err
	}
	plan := p.assemble(selected)
	if err := p.isolateRejections(ctx, plan); err != nil {
		return nil, err
	}
	plan.Diagnostics.Add(p.brokenViews(selected)...)
	return plan, nil
}

// locateAll finds where each of the project's models is stored.
func locateAll(seen *observe.Warehouse, proj *model.Project, options decide.Options, selected []*model.Model) *planner {
	p := &planner{
		Warehouse: seen, project: proj, options: options, owner: state.OwnerOf(proj.Settings),
		time: time.Now().UTC().Truncate(time.Microsecond), nodes: make(map[string]*node, len(proj.Models)),
		holders: make(map[schema.Relation]*node, len(proj.Models)), fingerprints: map[string]string{},
	}
	p.indexRecords()
	for _, def := range proj.Disabled {
		p.disabled = append(p.disabled, &node{planner: p, def: def})
	}
	for _, def := range proj.Models {
		p.nodes[def.Name] = &node{planner: p, def: def}
	}
	for _, def := range selected {
		p.nodes[def.Name].step = &decide.Step{Model: def, Action: decide.Skip, Reason: "not planned, because of an error"}
	}
	for _, n := range p.everyNode() {
		n.locate()
	}
	p.inferMoves()
	for _, def := range selected {
		p.nodes[def.Name].planMove()
	}
	return p
}

// everyNode lists the enabled models, parents first, and then the disabled ones.
func (p *planner) everyNode() []*node {
	all := make([]*node, 0, len(p.nodes)+len(p.disabled))
	for _, def := range p.project.Models {
		all = append(all, p.nodes[def.Name])
	}
	return append(all, p.disabled...)
}

func (n *node) settle(ctx context.Context) error {
	n.settled.Do(func() {
		if n.err = ctx.Err(); n.err != nil {
			return
		}
		if n.step == nil {
			n.err = n.readAsStored(ctx)
		} else if n.project.Templates != nil {
			n.err = n.renderAndPlan(ctx)
		} else {
			n.err = n.plan(ctx)
		}
	})
	return n.err
}

func (p *planner) assemble(selected []*model.Model) *Plan {
	p.planCorrections(selected)
	plan := &Plan{
		Format: state.Format, Root: p.project.Settings.Root, Seeds: p.project.Settings.Seeds, Owner: p.owner, Home: p.Home,
		Options: p.options, Time: p.time, RunID: p.runID, Digest: p.project.Digest, Diagnostics: p.notes,
		Project: func() (*model.Project, error) { return p.project, nil },
	}
	writesIn := func(r schema.Relation) {
		if in := r.Sibling(""); !slices.Contains(plan.Schemas, in) {
			plan.Schemas = append(plan.Schemas, in)
			if !p.Prepared(in) {
				plan.Unprepared = append(plan.Unprepared, in)
			}
		}
	}
	writesIn(p.Home)
	for _, entry := range p.order {
		def := entry.Model
		if !def.Materialized.IsStored() {
			plan.Models = append(plan.Models, &decide.Step{Model: def, Action: decide.Run, After: entry.After})
			continue
		}
		n := p.nodes[def.Name]
		n.step.After = entry.After
		plan.Models = append(plan.Models, n.step)
		plan.Diagnostics.Add(n.found...)
		writesIn(def.Relation)
		if def.Version != nil {
			writesIn(def.Version.Alias)
		}
		for _, move := range n.step.Moves {
			writesIn(move.From)
			writesIn(move.To)
		}
	}
	return plan
}

// report notes diagnostics about this model.
func (n *node) report(d diag.Diagnostic) {
	if d.Path == "" {
		d.Pos = n.def.Place("")
	}
	n.found.Add(d.For(n.def.Name))
}
