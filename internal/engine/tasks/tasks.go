// Package tasks turns a plan into the numbered list of things that a build does:
// moves, then column renames, then the models, parents first. The list is handed
// out in pages of bounded size, so that no plan is too large for a workflow.
package tasks

import (
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/model"
)

// Kind says what a task does.
type Kind string

// The kinds of task. The first two are migrations.
const (
	Move   Kind = "move"
	Rename Kind = "rename"
	Build  Kind = "build"
)

// Status is how a task, and so a model, ended.
type Status string

// The statuses.
const (
	Built     Status = "built"
	Unchanged Status = "unchanged"
	Failed    Status = "failed"
	Skipped   Status = "skipped"
)

// Task is one entry of the list. It is recorded in workflow histories, so its JSON
// names never change.
type Task struct {
	ID           int    `json:"id"`
	Kind         Kind   `json:"kind"`
	Model        string `json:"model"`
	Materialized string `json:"materialized,omitempty"`
	Action       string `json:"action,omitempty"`
	Summary      string `json:"summary,omitempty"`
	// After holds the IDs of the tasks on the same page that must end first.
	After []int `json:"after,omitempty"`
	// Light marks a view that may share its activity with others.
	Light bool `json:"light,omitempty"`
	// Outcome is set when there is nothing to run.
	Outcome Status `json:"outcome,omitempty"`
}

// Page is a run of consecutive tasks: all migrations, or all models.
type Page struct {
	Tasks []Task `json:"tasks"`
	Last  bool   `json:"last,omitempty"`
}

// Position is how far a build has come through the list.
type Position struct {
	Next   int `json:"next,omitempty"`
	Failed Set `json:"failed,omitempty"`
	// Stopped skips all that is left.
	Stopped bool `json:"stopped,omitempty"`
}

// A page keeps a workflow run under 10,240 events and a payload under 256 KiB, at
// which a Temporal server with default limits starts to warn.
const (
	maxPageActivities = 1000
	maxPageBytes      = 240 << 10
	// Upper bounds on the JSON around a task's texts, and on one entry of After.
	taskBytes = 120
	edgeBytes = 7
)

type entry struct {
	kind  Kind
	model int
}

// List returns the page that starts at a position.
func List(p *plan.Plan, at Position) Page {
	entries := entriesOf(p)
	outcomes := knownOutcomes(p, entries, at)
	firstModel := len(entries) - len(p.Models)

	var page Page
	activities, bytes := 0, 0
	for id := at.Next; id < len(entries); id++ {
		task := describe(p, entries[id])
		task.ID = id
		if outcome := outcomes[entries[id].model]; outcome != "" {
			task.Outcome = outcome
		}
		if task.Kind == Build {
			for _, parent := range p.Models[entries[id].model].After {
				if firstModel+parent >= at.Next {
					task.After = append(task.After, firstModel+parent)
				}
			}
		}
		activities += task.activities()
		bytes += taskBytes + len(task.Model) + len(task.Summary) + edgeBytes*len(task.After)
		if id > at.Next && (id == firstModel || activities > maxPageActivities || bytes > maxPageBytes) {
			return page
		}
		page.Tasks = append(page.Tasks, task)
	}
	page.Last = true
	return page
}

func entriesOf(p *plan.Plan) []entry {
	var moves, renames, builds []entry
	for i, model := range p.Models {
		if len(model.Moves) > 0 {
			moves = append(moves, entry{Move, i})
		}
		if model.RenamesFirst() {
			renames = append(renames, entry{Rename, i})
		}
		builds = append(builds, entry{Build, i})
	}
	return append(append(moves, renames...), builds...)
}

// knownOutcomes marks each model that has failed, or that a failure keeps from running.
func knownOutcomes(p *plan.Plan, entries []entry, at Position) []Status {
	outcomes := make([]Status, len(p.Models))
	for id, e := range entries {
		if at.Failed.Has(id) {
			outcomes[e.model] = Failed
		}
	}
	for i, model := range p.Models {
		blocked := at.Stopped
		for _, parent := range model.After {
			blocked = blocked || outcomes[parent] != ""
		}
		if blocked && outcomes[i] == "" {
			outcomes[i] = Skipped
		}
	}
	return outcomes
}

// An activity costs about as much as creating a view does. That is felt only in a
// plan of more than this many models.
const shareAbove = 100

func describe(p *plan.Plan, e entry) Task {
	m := p.Models[e.model]
	task := Task{Kind: e.kind, Model: m.Name, Materialized: string(m.Materialized), Action: string(m.Action)}
	switch {
	case e.kind == Move:
		task.Summary = m.MoveSummary()
	case e.kind == Rename:
		task.Summary = m.RenameSummary()
	case !m.NeedsActivity():
		task.Outcome = Unchanged
	default:
		task.Summary = m.Summary()
		task.Light = len(p.Models) > shareAbove && m.Materialized == model.View && len(m.Audits)+len(m.Rejected) == 0
	}
	task.Summary = Clip(task.Summary, MaxSummaryBytes)
	return task
}

// MaxSummaryBytes is the longest one-line summary that Temporal's web UI takes.
const MaxSummaryBytes = 200

func (t Task) activities() int {
	switch {
	case t.Outcome != "":
		return 0
	case t.Kind == Rename:
		return 3
	default:
		return 1
	}
}
