package simulation

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/observe"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/engine/upkeep"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/load/settings"
	loaded "github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/internal/test/inprocess"
)

// driver runs one command in this process.
type driver struct {
	ctx context.Context
	// faulty is the warehouse with the command's fault.
	sound, faulty adapters.Warehouse
	outcome
	// runID is what the templates know the build by, and results is how each model has ended.
	runID   string
	results map[string]dbt.Result
}

func drive(ctx context.Context, db *database, c command) outcome {
	d := &driver{ctx: ctx, sound: db.warehouse, faulty: db.warehouse, results: map[string]dbt.Result{}}
	d.outcome = outcome{command: c, stopped: true, built: map[string]bool{}, tried: map[string]bool{}}
	if c.fault.at > 0 {
		d.faulty = (&adaptertest.Faults{At: c.fault.at, LoseReply: c.fault.loseReply, OnlyWrites: true}).Wrap(db.warehouse)
	}
	time.Sleep(time.Millisecond) // an archive is named by the millisecond
	p, asDbt, found := d.load(db)
	switch {
	case !d.note("", found.Err()):
	case c.verb == "build" || c.verb == "refill":
		// Only dbt has a use for the artifacts.
		if d.build(p); asDbt != nil && db.dbt != nil && !d.stopped && !d.crashed {
			_, err := asDbt.WriteResults("test", d.runID, d.results, false)
			d.note("", err)
		}
	case c.verb == "restore":
		d.observed(p, d.restore)
	default:
		d.observed(p, d.janitor)
	}
	return d.outcome
}

func (d *driver) load(db *database) (*loaded.Project, *dbt.Project, diag.List) {
	available := []adapters.Adapter{db.adapter}
	if settings.IsDbt(db.root) {
		flags := dbt.Flags{
			Which: "build", Select: strings.Fields(d.selector), FullRefresh: d.fullRefresh, Vars: d.vars, State: d.state,
			ProfilesDir: db.root,
		}
		p, found := dbt.Load(d.ctx, dbt.Request{Root: db.root, Flags: flags, Adapters: available})
		return p.Project, p, found
	}
	cfg, found := settings.Load(settings.Request{Dir: db.root, Adapters: available})
	if found.HasErrors() {
		return nil, nil, found
	}
	p, found := native.Load(cfg)
	if found.HasErrors() {
		return nil, nil, found
	}
	return p.Project, nil, found
}

func (d *driver) say(what any) { d.said += fmt.Sprintf("%+v\n", what) }

// note records a step's errors, and reports whether it had none.
func (d *driver) note(model string, err error) bool {
	for _, found := range diag.From(err, diag.CommandFailed) {
		if found.Model == "" {
			found.Model = model
		}
		if d.say(found.Error()); found.Severity == diag.Error {
			d.errors = append(d.errors, problem{string(found.Code), found.Model, found.Error()})
		}
	}
	return err == nil
}

// try runs a step again after a lost connection, unless that is to end the command.
func (d *driver) try(model string, step func(attempt int) error) bool {
	for attempt := 1; !d.crashed; attempt++ {
		err := step(attempt)
		if !apply.Transient(err) || attempt == 3 {
			return d.note(model, err)
		}
		d.disturbed, d.crashed = true, d.fault.crashes
	}
	return false
}

func (d *driver) build(p *loaded.Project) {
	options := decide.Options{
		FullRefresh: d.fullRefresh, AllowSnapshotFullRefresh: d.snapshotRefresh, AllowHistoryLoss: d.allowLoss,
	}
	if d.selector != "" {
		options.Select = []string{d.selector}
	}
	if d.refill != "" {
		options.Refill = []string{d.selector + "." + d.refill}
	}
	if !d.start.null() {
		options.Start = d.start.String()
	}
	if !d.end.null() {
		options.End = d.end.String()
	}
	buildID := apply.NewID()
	inprocess.Build{
		Start: func() (*apply.Build, error) { return d.startBuild(p, options, buildID) },
		Try: func(model string, attempt func(int) error) bool {
			if model != "" {
				d.tried[model] = true
			}
			return d.try(model, attempt)
		},
		Crashed:  func() bool { return d.crashed },
		OnResult: func(result protocol.Result) { d.say(result) },
		OnSettle: func(task protocol.Task, status protocol.Status) {
			if d.built[task.Model] = status.Succeeded() && d.verb == "build"; status.Succeeded() {
				d.results[task.Model] = dbt.Result{Outcome: loaded.Outcome{Name: task.Model, Verdict: loaded.Succeeded}}
			}
		},
	}.Run(d.ctx)
	if d.crashed {
		// Whoever ends a dead build clears up after it.
		b, err := apply.Open(d.ctx, d.sound, p.Settings, buildID)
		if !errors.Is(err, apply.ErrNoBuild) && d.note("", err) {
			d.note("", b.Finish(d.ctx))
		}
	}
}

// startBuild returns the build as another worker would open it.
func (d *driver) startBuild(p *loaded.Project, options decide.Options, buildID string) (*apply.Build, error) {
	made, err := plan.Make(d.ctx, d.faulty, p, options)
	if err != nil {
		return nil, err
	}
	b, err := apply.Start(d.ctx, d.faulty, made, buildID)
	if err == nil && len(made.Models) > 0 {
		b, err = apply.Open(d.ctx, d.faulty, p.Settings, buildID)
	}
	if err != nil {
		return nil, err
	}
	b.Plan.Project = func() (*loaded.Project, error) { return p, nil }
	d.stopped, d.runID = false, made.RunID
	for _, found := range made.Diagnostics {
		d.say(found.Error())
	}
	for _, m := range b.Plan.Models {
		if m.Loss != nil {
			d.say(m.Loss)
		}
	}
	return b, nil
}

// observed runs a command that is no workflow, and so is not tried again.
func (d *driver) observed(p *loaded.Project, run func(*observe.Warehouse, *loaded.Project) error) {
	d.stopped, d.fault.crashes = false, true
	d.try(d.selector, func(int) error {
		seen, err := observe.Read(d.ctx, d.faulty, p)
		if err != nil {
			return err
		}
		seen.Close()
		return run(seen, p)
	})
}

func (d *driver) restore(seen *observe.Warehouse, p *loaded.Project) error {
	past, err := plan.PastOf(seen, p, d.selector)
	if err != nil {
		return err
	}
	name := ""
	if d.oldest && past.Archives != nil {
		name = past.Archives[len(past.Archives)-1].Relation.Name
	}
	archive, err := past.Archive(name)
	if err != nil {
		return err
	}
	d.tried[d.selector] = true
	restored, err := upkeep.Restore(d.ctx, d.faulty, seen, state.OwnerOf(p.Settings), past, archive)
	d.restoredFrom = restored.From
	d.say(restored)
	return err
}

func (d *driver) janitor(seen *observe.Warehouse, p *loaded.Project) error {
	chores, kept, err := upkeep.ReviewChores(d.ctx, d.faulty, plan.Chores(seen, p), d.allowLoss)
	if err != nil {
		return err
	}
	done, err := upkeep.DoChores(d.ctx, d.faulty, chores)
	d.say(done)
	for _, chore := range kept {
		d.say(chore.Relation + " is the only copy of " + chore.OnlyCopy.Holds)
	}
	return err
}
