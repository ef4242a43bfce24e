package starter

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/internal/report"
	"github.com/moult/moult/starter/builds"
)

// cancelWait is how long a command waits for a cancelled build to roll back.
const cancelWait = 30 * time.Second

// follow shows a build until it ends. An interrupt cancels it.
func (b *buildRun) follow(ctx context.Context, t *connection, build *builds.Build, verb string) error {
	if b.quiet {
		b.stdout = io.Discard
	}
	d := newDisplay(b.cli)
	d.withheld, d.postpone = &b.withheld, b.request.Attached && !t.OwnWorker
	defer func() { b.result(documentOf(build, d.status)) }()
	b.printf("%s build %s of %s on %s\n", verb, build.ID, report.Harmless(t.Place.Project),
		report.Harmless(t.Place.Target))
	if t.hostLock != nil && t.hostLock.Host != nil {
		b.printf("Web UI: %s\n", t.Link(t.hostLock.Host.UI, build))
	}
	if b.verbose {
		b.printf("Workflow %s at %s, namespace %s\n", report.Harmless(t.Place.WorkflowID()), t.address,
			report.Harmless(t.Namespace))
	}

	err := t.Follow(ctx, build, d.status, func() bool { return b.detach && d.status.Underway() })
	if ctx.Err() != nil && d.status.State == builds.Running {
		d.Report(diag.BuildCancelled.Noticef("cancelling: running statements are rolled back (interrupt " +
			"again to leave at once)"))
		err = cancelAndWait(context.WithoutCancel(ctx), t, build, d.status)
	}
	d.clear()
	if len(d.postponed) > 0 {
		if err := b.fetchWithheld(context.WithoutCancel(ctx), build.ID); err != nil && b.verbose {
			d.Report(diag.CleanUpFailed.Noticef("the values cannot be taken from the warehouse: %v", err))
		}
		d.postpone = false
		d.Report(d.postponed...)
	}
	switch {
	case errors.Is(err, builds.ErrNoWorker):
		return terminateUnserved(ctx, t, build, d.status)
	case err != nil:
		return err
	case d.status.State == builds.Running:
		b.printf("The build goes on. See it with `moult runs %s`.\n", build.ID)
		return nil
	}
	d.printEnd()
	b.writeDbtResults(d)
	switch {
	case d.status.State == builds.Succeeded:
		return nil
	case d.status.State == builds.Cancelled && ctx.Err() == nil:
		return diag.BuildCancelled.Errorf("build %s was cancelled", build.ID)
	default:
		return errReported
	}
}

// terminateUnserved ends a build that would otherwise surprise the next worker to start.
func terminateUnserved(ctx context.Context, t *connection, build *builds.Build, status *builds.BuildStatus) error {
	if err := t.Terminate(ctx, build, "no worker was polling its task queue"); err != nil {
		return err
	}
	status.State = builds.Terminated
	return diag.NoWorker.Errorf("no worker is polling the task queue %s at %s, so nothing was built",
		t.Place.TaskQueue, t.address).
		WithHint("Run `moult worker --target %s` in the project, with the same Temporal settings "+
			"and the same `name` in moult.yaml.", t.Place.Target)
}

// cancelAndWait returns once the build has ended, or with an error if it is slow to.
func cancelAndWait(ctx context.Context, t *connection, build *builds.Build, status *builds.BuildStatus) error {
	ctx, stop := context.WithTimeout(ctx, cancelWait)
	defer stop()
	if err := t.Cancel(ctx, build); err != nil {
		return err
	}
	err := t.Follow(ctx, build, status, func() bool { return false })
	if errors.Is(err, builds.ErrNoWorker) {
		// It has done nothing, so there is nothing to roll back.
		status.State = builds.Terminated
		return t.Terminate(ctx, build, "it was cancelled before any worker took it")
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return diag.BuildCancelled.Errorf("build %s was asked to stop, and has not yet", build.ID).
			WithHint("It stops as soon as a worker gets to it. `moult runs` shows when it has.")
	}
	return err
}

// display prints what a build does: a line for each model and, on a terminal, its progress.
type display struct {
	*cli
	status *builds.BuildStatus
	// progress is nil off a terminal.
	progress *report.Progress

	withheld *withheld
	// With postpone, diagnostics that lack their rows wait until the build has ended:
	// until then its worker may hold the warehouse's file.
	postpone  bool
	postponed diag.List
	results   *dbtResults
}

func newDisplay(c *cli) *display {
	d := &display{cli: c, withheld: &withheld{}, results: newDbtResults()}
	d.status = builds.NewBuildStatus(d)
	if file, ok := c.stdout.(*os.File); ok && isTerminal(file) {
		d.progress = &report.Progress{Terminal: file, Style: c.style(file), Size: func() (int, int) {
			if columns, rows, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
				return columns, rows
			}
			return 80, 24
		}}
	}
	return d
}

func (d *display) Planned(outline plan.Outline) {
	d.clear()
	if d.runID = outline.RunID; d.loaded != nil && d.eventsOut != nil {
		d.describeEvents()
		d.events().Expect(d.status.Models - len(d.loaded.Manifest.OnRunStart) - len(d.loaded.Manifest.OnRunEnd))
	}
	report.Outline(d.stdout, outline, d.style(d.stdout))
}

func (d *display) ModelEnded(result report.ModelResult) {
	const maxNameWidth = 40
	d.results.ended(result)
	d.logEnd(result.Name)
	d.clear()
	d.printf("%s\n", report.ModelLine(result, min(d.status.NameWidth, maxNameWidth), d.style(d.stdout)))
}

func (d *display) Report(found ...diag.Diagnostic) {
	d.clear()
	for _, one := range found {
		if one.Code == diag.UnitTestDiffers {
			d.results.heard(d.withheld.whole(one)) // Its rows come from fixtures, and say why it has failed.
		}
		if d.results.heard(one); one.Withheld != "" && d.postpone {
			d.postponed.Add(one)
		} else {
			d.report(d.withheld.whole(one))
		}
	}
}

func (d *display) Tick() {
	if d.progress != nil {
		d.progress.Draw(d.status.Tally, d.status.Models, d.status.Running(), time.Now())
	}
}

func (d *display) clear() {
	if d.progress != nil {
		d.progress.Clear()
	}
}

func (d *display) printEnd() {
	status := d.status
	if status.State == builds.Failed && status.Models == 0 {
		d.printf("The build stopped before it changed anything.\n")
		return
	}
	succeeded, took := status.State == builds.Succeeded, status.Ended.Sub(status.Started)
	d.printf("%s\n", report.BuildEnd(string(status.State), succeeded, status.Tally, took, d.style(d.stdout)))
}

// buildDocument is a build in JSON.
type buildDocument struct {
	RunID   string               `json:"run_id"`
	State   builds.State         `json:"status"`
	Started time.Time            `json:"started,omitzero"`
	Ended   time.Time            `json:"ended,omitzero"`
	Summary protocol.Tally       `json:"summary"`
	Models  []report.ModelResult `json:"models"`
	Running []report.Running     `json:"running,omitempty"`

	ModelMigrations  []decide.ModelMigration  `json:"model_migrations,omitempty"`
	ColumnMigrations []decide.ColumnMigration `json:"column_migrations,omitempty"`
}

// documentOf takes a nil build for one that never started.
func documentOf(build *builds.Build, status *builds.BuildStatus) buildDocument {
	if build == nil {
		return buildDocument{State: builds.Failed, Models: status.Results}
	}
	return buildDocument{
		RunID: build.ID, State: status.State, Started: status.Started, Ended: status.Ended,
		Summary: status.Tally, Models: status.Results, Running: status.Running(),
		ModelMigrations: status.Outline.ModelMigrations, ColumnMigrations: status.Outline.ColumnMigrations,
	}
}
