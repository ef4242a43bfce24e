// Package tasks turns a plan into the numbered list of things that a build does:
// moves, then column renames, then the models, parents first. The list is handed
// out in pages of bounded size, so that no plan is too large for a workflow.
// Run does the work of the activities that the tasks name.
package tasks

import (
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/protocol"
)

// A page keeps a workflow run under 10,240 events and a payload under 256 KiB, at
// which a Temporal server with default limits starts to warn.
const (
	maxPageActivities = 1000
	maxPageBytes      = 240 << 10
	// Upper bounds on the JSON around a task's texts, and on one entry of Activities and of After.
	taskBytes     = 136
	activityBytes = 20
	edgeBytes     = 7
)

type entry struct {
	kind  protocol.Kind
	model int
}

// List returns the page that starts at a position.
func List(p *plan.Plan, at protocol.Position) protocol.Page {
	entries := entriesOf(p)
	outcomes := knownOutcomes(p, entries, at)
	firstModel := len(entries) - len(p.Models)

	var page protocol.Page
	activities, bytes := 0, 0
	for id := at.Next; id < len(entries); id++ {
		task := describe(p, entries[id])
		task.ID = id
		if outcome := outcomes[entries[id].model]; outcome != "" {
			task.Outcome, task.Activities = outcome, nil
		}
		if task.Kind == protocol.BuildTask {
			for _, parent := range p.Models[entries[id].model].After {
				if firstModel+parent >= at.Next {
					task.After = append(task.After, firstModel+parent)
				}
			}
		}
		activities += len(task.Activities)
		bytes += taskBytes + len(task.Model) + len(task.Summary)
		bytes += activityBytes*len(task.Activities) + edgeBytes*len(task.After)
		if id > at.Next && (id == firstModel || startsPhase(p, id-firstModel) || activities > maxPageActivities ||
			bytes > maxPageBytes) {
			return page
		}
		page.Tasks = append(page.Tasks, task)
	}
	page.Last = true
	return page
}

// startsPhase reports whether a step is the first after the hooks that start a build, or the first of those that
// end it. A page ends before the next begins, which orders them whatever has failed.
func startsPhase(p *plan.Plan, i int) bool {
	if i <= 0 {
		return false
	}
	before, kind := p.Models[i-1].Materialized, p.Models[i].Materialized
	return before != kind && (before == model.StartHook || kind == model.EndHook)
}

func entriesOf(p *plan.Plan) []entry {
	var moves, renames, builds []entry
	for i, model := range p.Models {
		if len(model.Moves) > 0 {
			moves = append(moves, entry{protocol.MoveTask, i})
		}
		if model.RenamesFirst() {
			renames = append(renames, entry{protocol.RenameTask, i})
		}
		builds = append(builds, entry{protocol.BuildTask, i})
	}
	return append(append(moves, renames...), builds...)
}

// knownOutcomes marks each model that has failed, or that a failure keeps from running.
func knownOutcomes(p *plan.Plan, entries []entry, at protocol.Position) []protocol.Status {
	outcomes := make([]protocol.Status, len(p.Models))
	for id, e := range entries {
		if at.Failed.Has(id) {
			outcomes[e.model] = protocol.Failed
		}
	}
	for i, step := range p.Models {
		blocked := at.Stopped && step.Materialized != model.EndHook
		for _, parent := range step.After {
			blocked = blocked || outcomes[parent] != ""
		}
		if blocked && outcomes[i] == "" {
			outcomes[i] = protocol.Skipped
		}
	}
	return outcomes
}

// An activity costs about as much as creating a view does. Batching views pays only in a
// plan of more than this many models.
const batchAbove = 100

func describe(p *plan.Plan, e entry) protocol.Task {
	m := p.Models[e.model]
	task := protocol.Task{Kind: e.kind, Model: m.Name, Materialized: string(m.Materialized), Action: string(m.Action)}
	switch {
	case e.kind == protocol.MoveTask:
		task.Summary, task.Activities = m.MoveSummary(), []string{protocol.MoveModel}
	case e.kind == protocol.RenameTask:
		task.Summary = m.RenameSummary()
		task.Activities = []string{protocol.InspectColumns, protocol.RenameColumns, protocol.RecordRenames}
	case !m.NeedsActivity():
		task.Outcome = protocol.Unchanged
	case m.Materialized == model.Test:
		task.Summary, task.Activities, task.Batchable = m.Summary(), []string{protocol.RunTest}, true
	case !m.Materialized.IsStored():
		task.Summary, task.Activities = m.Summary(), []string{protocol.RunHook}
		task.Closing = m.Materialized == model.EndHook
	case m.Materialized == model.Incremental:
		task.Summary, task.Activities = m.Summary(), []string{protocol.ApplyDelta}
	default:
		task.Summary, task.Activities = m.Summary(), []string{protocol.BuildModel}
		plainView := m.Materialized == model.View && len(m.Audits)+len(m.Rejected)+len(m.Hooks) == 0 && !m.MaterializedView
		task.Batchable = plainView && len(p.Models) > batchAbove
	}
	task.Summary = protocol.Clip(task.Summary, protocol.MaxSummaryBytes)
	return task
}
