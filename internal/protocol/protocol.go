// Package protocol holds the names and payloads that the starter, the workflows and the
// activities share. All of it is recorded in histories that later releases replay,
// so a name or a JSON key never changes. No payload holds SQL, a secret or a row.
package protocol

import (
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/tasks"
)

// The workflows.
const (
	BuildWorkflow     = "Build"
	ScheduledWorkflow = "ScheduledBuild"
)

// The activities.
const (
	Plan           = "Plan"
	ListTasks      = "ListTasks"
	MoveModel      = "MoveModel"
	InspectColumns = "InspectColumns"
	RenameColumns  = "RenameColumns"
	RecordRenames  = "RecordRenames"
	ApplyDelta     = "ApplyDelta"
	BuildModel     = "BuildModel"
	BuildViews     = "BuildViews"
	Finish         = "Finish"
)

// Request is the input of both workflows, and of the Plan activity.
type Request struct {
	// Build is our own id, since Temporal's run id changes on continue-as-new. A
	// scheduled build gets it when it fires.
	Build   string         `json:"build,omitempty"`
	Place   Place          `json:"place"`
	Options decide.Options `json:"options"`
	// Digest identifies the starter's files. Without it the worker's are built as they are.
	Digest string `json:"digest,omitempty"`
	// Concurrency is zero for the worker's own setting.
	Concurrency int    `json:"concurrency,omitempty"`
	FailFast    bool   `json:"fail_fast,omitempty"`
	Schedule    string `json:"schedule,omitempty"`
	// Attached asks the workers to leave failing rows in the warehouse, for the starter to show and delete.
	Attached bool `json:"attached,omitempty"`
}

// Progress is what a build carries from one workflow run to the next. It is the
// Build workflow's second argument, and nil in the first run.
type Progress struct {
	Models      int            `json:"models"`
	Concurrency int            `json:"concurrency"`
	Position    tasks.Position `json:"position"`
	Tally       tasks.Tally    `json:"tally"`
	// Failures holds the first few reasons, for the web UI.
	Failures []string `json:"failures,omitempty"`
	// GivenUp counts the tasks in a row that ran out of attempts.
	GivenUp int `json:"given_up,omitempty"`
}

// Planned is the result of the Plan activity. If the outline has errors the build
// stops, and nothing was stored.
type Planned struct {
	Outline     plan.Outline `json:"outline"`
	Models      int          `json:"models"`
	Concurrency int          `json:"concurrency"`
	Page        tasks.Page   `json:"page"`
}

// Listing is the input of the ListTasks activity.
type Listing struct {
	Build    string         `json:"build"`
	Position tasks.Position `json:"position"`
}

// Step is the input of each activity that works on one model.
type Step struct {
	Build string `json:"build"`
	Model string `json:"model"`
	Task  int    `json:"task"`
	// Attached is the Request's.
	Attached bool `json:"attached,omitempty"`
}

// Views is the input of BuildViews, which stops at the first view that does not
// build. Its result is a Shared for each view before that one.
type Views struct {
	Build  string   `json:"build"`
	Models []string `json:"models"`
	Tasks  []int    `json:"tasks"`
	// Attached is the Request's.
	Attached bool `json:"attached,omitempty"`
}

// Shared is how one view of BuildViews ended.
type Shared struct {
	Written
	DurationMS int64 `json:"duration_ms"`
}

// Written is the result of ApplyDelta and BuildModel.
type Written struct {
	Rows     int64     `json:"rows"`
	Warnings diag.List `json:"warnings,omitempty"`
	// Unchanged marks a model that was only checked, such as a view with audits.
	Unchanged bool `json:"unchanged,omitempty"`
	// Displaced counts the stored rows that the write removed, and DisplacedTo is the table that keeps them, if any.
	Displaced   int64  `json:"displaced,omitempty"`
	DisplacedTo string `json:"displaced_to,omitempty"`
}

// Status is how the model ended.
func (w Written) Status() tasks.Status {
	if w.Unchanged {
		return tasks.Unchanged
	}
	return tasks.Built
}

// Heartbeat is what a running activity tells Temporal, and its next attempt.
type Heartbeat struct {
	// Model is there for the web UI, which shows no other name for a running activity.
	Model string `json:"model,omitempty"`
	// Done and Total count a microbatch model's batches.
	Done  int `json:"batches_done,omitempty"`
	Total int `json:"batches,omitempty"`
	// Excused is the last attempt that does not count against the bound on retries,
	// as it finished a batch or was ended by its user.
	Excused int `json:"excused_attempts,omitempty"`
}

// The types of the errors that activities and workflows fail with. An activity's
// error has a diag.List as its details.
const (
	// Refused is final: an SQL error, an audit, a blocked decision.
	Refused = "Refused"
	// Transient is retried.
	Transient = "Transient"
	// GaveUp is a transient error that lasted through every attempt.
	GaveUp = "GaveUp"
	// Killed ends an attempt whose process is known to be gone.
	Killed = "Killed"
	// BuildFailed is the workflow's error when a model failed or the plan was refused.
	BuildFailed = "BuildFailed"
)
