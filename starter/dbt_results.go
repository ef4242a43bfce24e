package starter

import (
	"cmp"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt"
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
}

func newDbtResults() *dbtResults {
	return &dbtResults{byName: map[string]dbt.Result{}, messages: map[string]string{}}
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

// writeDbtResults leaves a build's artifacts in target/.
func (b *buildRun) writeDbtResults(d *display) {
	if b.project.dbt == nil || d.status.State == builds.Running {
		return
	}
	if err := b.project.dbt.WriteResults(version(), d.status.Outline.RunID, d.results.byName); err != nil {
		b.report(diag.CommandFailed.Errorf("cannot write the artifacts: %v", err).WithHint("The build's own outcome stands."))
	}
}
