package apply_test

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/observe"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/engine/upkeep"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/internal/test/inprocess"
)

// runner runs a command in this process, in place of the command line and Temporal.
type runner struct {
	*world
	through adapters.Warehouse
	// crashes makes a lost connection end the command, where Temporal would retry.
	crashes  bool
	failFast bool
	// before, if set, is called before each attempt at an activity, and once a plan is made and is yet to be stored.
	before func(model string, attempt int)
}

// outcome is what a command came to.
type outcome struct {
	plan *plan.Plan
	// found holds the diagnostics of compiling, planning and every step.
	found   diag.List
	crashed bool
}

func (o outcome) has(code diag.Code) bool {
	return slices.ContainsFunc(o.found, func(d diag.Diagnostic) bool { return d.Code == code })
}

func (o outcome) model(name string) *decide.Step {
	return o.plan.Models[slices.IndexFunc(o.plan.Models, func(m *decide.Step) bool { return m.Name == name })]
}

// try runs a step until it has an answer, and reports whether it succeeded.
func (r runner) try(o *outcome, step func(attempt int) error) bool {
	r.t.Helper()
	for attempt := 1; !o.crashed; attempt++ {
		err := step(attempt)
		if !apply.Transient(err) {
			o.found.Add(diag.From(err, diag.CommandFailed)...)
			return err == nil
		}
		if o.crashed = r.crashes; attempt == 3 {
			r.t.Fatalf("three attempts failed: %v", err)
		}
	}
	return false
}

func (r runner) build(options decide.Options) (o outcome) {
	r.t.Helper()
	flags, _ := json.Marshal(options)
	r.tell("build %s", flags)
	p, err := r.loadFor(options)
	if err != nil {
		return outcome{found: diag.From(err, diag.CommandFailed)}
	}
	id, planned := apply.NewID(), 0
	before := r.before
	if before == nil {
		before = func(string, int) {}
	}
	inprocess.Build{
		Start: func() (b *apply.Build, err error) {
			if o.plan, err = plan.Make(r.ctx, r.through, p, options); err != nil {
				return nil, err
			}
			planned++
			before("", planned)
			if _, err = apply.Start(r.ctx, r.through, o.plan, id); err != nil {
				return nil, err
			}
			// The steps run from the stored plan, as on another worker.
			if b, err = apply.Open(r.ctx, r.through, p.Settings, id); err == nil {
				b.Plan.Project = o.plan.Project
				o.found.Add(o.plan.Diagnostics...)
			}
			return b, err
		},
		Try: func(model string, attempt func(int) error) bool {
			return r.try(&o, func(number int) error {
				before(model, number)
				return attempt(number)
			})
		},
		FailFast: r.failFast,
		Crashed:  func() bool { return o.crashed },
		OnResult: func(result protocol.Result) { o.found.Add(result.Warnings...) },
	}.Run(r.ctx)
	if o.crashed {
		r.tell("  crashed")
		// Whoever ends a dead build clears up after it.
		if b, err := apply.Open(r.ctx, r.warehouse, p.Settings, id); !errors.Is(err, apply.ErrNoBuild) {
			r.must(err)
			r.must(b.Finish(r.ctx))
		}
	}
	for _, d := range o.found {
		r.tell("  %s %s: %s", d.Severity, d.Code, d.Message)
	}
	return o
}

// observed runs a command that is no workflow. Its user runs it again after a lost connection.
func (r runner) observed(command func(*observe.Warehouse, *native.Project) error) (o outcome) {
	r.t.Helper()
	p, err := r.load()
	r.must(err)
	r.try(&o, func(int) error {
		time.Sleep(time.Millisecond) // an archive is named by the millisecond
		seen, err := observe.Read(r.ctx, r.through, p.Project)
		if err != nil {
			return err
		}
		seen.Close()
		return command(seen, p)
	})
	return o
}

// restore puts back a model's archive: the newest for 0, the oldest for -1.
func (r runner) restore(model string, which int) (restored upkeep.Restored, o outcome) {
	r.t.Helper()
	r.tell("restore %s %d", model, which)
	o = r.observed(func(seen *observe.Warehouse, p *native.Project) error {
		past, err := plan.PastOf(seen, p.Project, model)
		if err != nil {
			return err
		}
		name := ""
		if count := len(past.Archives); which != 0 && count > 0 {
			name = past.Archives[(which+count)%count].Relation.Name
		}
		archive, err := past.Archive(name)
		if err == nil {
			restored, err = upkeep.Restore(r.ctx, r.through, seen, state.OwnerOf(&p.Config.Settings), past, archive)
		}
		return err
	})
	return restored, o
}

func (r runner) janitor() outcome {
	r.t.Helper()
	_, o := r.clearAway(false)
	return o
}

// clearAway runs the janitor, and returns the archives that it keeps as the only copy.
func (r runner) clearAway(allowLoss bool) (kept []plan.Chore, o outcome) {
	r.t.Helper()
	r.tell("janitor, allowing loss: %t", allowLoss)
	o = r.observed(func(seen *observe.Warehouse, p *native.Project) (err error) {
		var chores []plan.Chore
		if chores, kept, err = upkeep.ReviewChores(r.ctx, r.through, plan.Chores(seen, p.Project), allowLoss); err == nil {
			_, err = upkeep.DoChores(r.ctx, r.through, chores)
		}
		return err
	})
	return kept, o
}

func (w *world) undisturbed() runner { return runner{world: w, through: w.warehouse} }

func (w *world) succeeded(o outcome) outcome {
	w.t.Helper()
	w.must(o.found.Err())
	return o
}

// build runs a build that has to succeed, with one set of options or none.
func (w *world) build(options ...decide.Options) outcome {
	w.t.Helper()
	return w.succeeded(w.undisturbed().build(append(options, decide.Options{})[0]))
}

// fails runs a build that has to end in an error.
func (w *world) fails(code diag.Code, options ...decide.Options) outcome {
	w.t.Helper()
	o := w.undisturbed().build(append(options, decide.Options{})[0])
	if !slices.ContainsFunc(o.found, func(d diag.Diagnostic) bool { return d.Code == code && d.Severity == diag.Error }) {
		w.t.Fatalf("the build has no error %s: %v", code, o.found)
	}
	return o
}

// warns runs a build that has to succeed with a warning or notice.
func (w *world) warns(code diag.Code, options ...decide.Options) outcome {
	w.t.Helper()
	o := w.build(options...)
	if !o.has(code) {
		w.t.Fatalf("the build does not say %s: %v", code, o.found)
	}
	return o
}

func (w *world) restore(model string) upkeep.Restored {
	w.t.Helper()
	restored, o := w.undisturbed().restore(model, 0)
	w.succeeded(o)
	return restored
}

func (w *world) janitor() {
	w.t.Helper()
	w.succeeded(w.undisturbed().janitor())
}

func (w *world) plan() outcome {
	w.t.Helper()
	p, err := w.loadFor(decide.Options{})
	w.must(err)
	made, err := plan.Make(w.ctx, w.warehouse, p, decide.Options{})
	w.must(err)
	return outcome{plan: made, found: slices.Concat(made.Diagnostics, made.Rejections())}
}

func only(models ...string) decide.Options { return decide.Options{Select: models} }

func window(start, end string) decide.Options { return decide.Options{Start: start, End: end} }

var (
	fullRefresh = decide.Options{FullRefresh: true}
	allowLoss   = decide.Options{AllowHistoryLoss: true}
)
