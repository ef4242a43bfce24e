package starter

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/load/dbt/artifact"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/internal/report"
	"github.com/moult/moult/starter/builds"
)

// dbtResults collects how each node of a build has ended, for run_results.json.
type dbtResults struct {
	byName map[string]dbt.Result
	// messages holds each node's first error, or else a test's warning.
	messages map[string]string
	started  map[string]bool
}

func newDbtResults() *dbtResults {
	return &dbtResults{byName: map[string]dbt.Result{}, messages: map[string]string{}, started: map[string]bool{}}
}

func (r *dbtResults) ended(m report.ModelResult) {
	outcome := model.Outcome{Name: m.Name, Rows: m.Rows}
	switch {
	case m.Status == protocol.Skipped:
	case m.Status == protocol.Failed && m.Verdict:
		outcome.Verdict = model.Failed
	default:
		outcome.Verdict = cmp.Or(map[protocol.Status]model.Verdict{
			protocol.Failed: model.Errored, protocol.Passed: model.Passed, protocol.Warned: model.Warned,
		}[m.Status], model.Succeeded)
	}
	if outcome.Verdict != "" {
		outcome.Ended = time.Now().UTC()
		outcome.Started = outcome.Ended.Add(-time.Duration(m.DurationMS) * time.Millisecond)
	}
	r.byName[m.Name] = dbt.Result{Outcome: outcome, Message: r.messages[m.Name]}
}

// heard takes a diagnostic as the history has it, which shows no rows.
func (r *dbtResults) heard(d diag.Diagnostic) {
	if r.messages[d.Model] == "" && (d.Severity == diag.Error || d.Code == diag.TestFailed) {
		r.messages[d.Model] = d.Error()
	}
}

// ModelStarted implements builds.Observer.
func (d *display) ModelStarted(name string) {
	if d.events() == nil || d.results.started[name] || d.loaded == nil || d.loaded.NodeNamed(name) == nil {
		return
	}
	d.results.started[name] = true
	d.events().Start(d.loaded.NodeNamed(name), time.Now())
}

// logEnd gives the events of a node that has ended.
func (d *display) logEnd(name string) {
	if d.events() == nil || d.loaded == nil {
		return
	}
	if result := d.loaded.ResultOf(d.results.byName[name]); result.Node != nil {
		if result.Status != artifact.Skipped {
			d.ModelStarted(name)
		}
		d.events().Finish(result)
	}
}

// writeDbtResults leaves a build's artifacts in target/.
func (b *buildRun) writeDbtResults(d *display) {
	if b.project.dbt == nil || d.status.State == builds.Running {
		return
	}
	stopped, ended := d.status.State != builds.Succeeded, maps.Clone(d.results.byName)
	for name, message := range d.results.messages {
		if _, has := ended[name]; !has && stopped {
			ended[name] = dbt.Result{Outcome: model.Outcome{Name: name, Verdict: model.Errored}, Message: message}
		}
	}
	all, err := b.project.dbt.WriteResults(version(), d.status.Outline.RunID, ended, stopped)
	if b.wroteResults = err == nil; err != nil {
		b.report(diag.CommandFailed.Errorf("cannot write the artifacts: %v", err).
			WithHint("The build's own outcome stands."))
	}
	if events := b.events(); events != nil {
		for _, result := range all {
			if m := b.project.dbt.ModelOf(result.Node); m == nil || d.results.byName[m.Name].Name == "" {
				events.Finish(result)
			}
		}
		events.Summary(all)
	}
}

// checkSelection fails a bad selector before the build starts, as dbt's exit status for it is 2.
// The build reports the warnings itself.
func (b *buildRun) checkSelection() error {
	_, found := b.project.dbt.Selected(func(*model.Model) (bool, error) { return true, nil })
	if found.HasErrors() && !b.selectsByWarehouse(found) {
		b.report(found...)
		return errUnparsed
	}
	return nil
}

// selectsByWarehouse reports whether a selection may be empty only because the warehouse has not been asked.
func (b *buildRun) selectsByWarehouse(found diag.List) bool {
	f := b.dbtFlags
	return f.State == "" && slices.ContainsFunc(slices.Concat(f.Select, f.Exclude), readsState.MatchString) &&
		slices.ContainsFunc(found, func(d diag.Diagnostic) bool { return d.Code == diag.NothingSelected })
}

// removeOlderResults follows a build that has written no run_results.json, unless another build is about to.
func (b *buildRun) removeOlderResults(outcome error) {
	found, _ := diag.Of(outcome)
	request, isDbt := b.dbtRequest()
	if !isDbt || b.wroteResults || (len(found) > 0 && found[0].Code == diag.BuildRunning) {
		return
	}
	if err := dbt.RemoveResults(request); err != nil {
		b.report(diag.CleanUpFailed.Warnf("run_results.json is an earlier command's, and cannot be removed: %v", err))
	}
}
