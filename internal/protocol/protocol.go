// Package protocol holds the names and payloads that the starter, the workflows and the
// activities share. All of it is recorded in histories that later releases replay,
// so a name or a JSON key never changes. No payload holds SQL, a secret or a row.
package protocol

import (
	"cmp"

	"github.com/moult/moult/internal/base/diag"
)

// The workflows.
const (
	BuildWorkflow     = "Build"
	ScheduledWorkflow = "ScheduledBuild"
)

// The activities that work on the whole build, or on several models.
const (
	Plan       = "Plan"
	ListTasks  = "ListTasks"
	BuildViews = "BuildViews"
	Finish     = "Finish"
)

// The activities that work on one model. Each takes a Step and returns a Result.
const (
	MoveModel      = "MoveModel"
	InspectColumns = "InspectColumns"
	RenameColumns  = "RenameColumns"
	RecordRenames  = "RecordRenames"
	ApplyDelta     = "ApplyDelta"
	BuildModel     = "BuildModel"
	RunTest        = "RunTest"
	RunHook        = "RunHook"
)

// Progress is what a build carries from one workflow run to the next. It is the
// Build workflow's second argument, and nil in the first run.
type Progress struct {
	Models      int      `json:"models"`
	Concurrency int      `json:"concurrency"`
	Position    Position `json:"position"`
	Tally       Tally    `json:"tally"`
	// Failures holds the first few reasons, for the web UI.
	Failures []string `json:"failures,omitempty"`
	// GivenUp counts the consecutive tasks that ran out of attempts.
	GivenUp int `json:"given_up,omitempty"`
}

// Planned is the result of the Plan activity. If the outline has errors the build stops, and nothing was stored.
// The activity writes a plan.Outline. The workflow, which must not link the planner, reads OutlineDiagnostics.
type Planned[Outline any] struct {
	Outline     Outline `json:"outline"`
	Models      int     `json:"models"`
	Concurrency int     `json:"concurrency"`
	Page        Page    `json:"page"`
}

// OutlineDiagnostics is the part of a plan's outline that decides whether the build goes on.
type OutlineDiagnostics struct {
	Diagnostics diag.List `json:"diagnostics,omitempty"`
}

// Listing is the input of the ListTasks activity.
type Listing struct {
	Build    string   `json:"build"`
	Position Position `json:"position"`
}

// Step is the input of each activity that works on one model.
type Step struct {
	Build string `json:"build"`
	Model string `json:"model"`
	Task  int    `json:"task"`
	// Attached repeats Request.Attached.
	Attached bool `json:"attached,omitempty"`
}

// Batch is the input of BuildViews, which takes views and tests. It stops at the first that meets an error, and
// returns a Result for each before that one.
type Batch struct {
	Build  string   `json:"build"`
	Models []string `json:"models"`
	Tasks  []int    `json:"tasks"`
	// Attached repeats Request.Attached.
	Attached bool `json:"attached,omitempty"`
}

// Result is what an activity did to one model.
type Result struct {
	Rows     int64     `json:"rows"`
	Warnings diag.List `json:"warnings,omitempty"`
	// Outcome is set for a test, whose failures Rows then counts, and for a hook.
	Outcome Status `json:"outcome,omitempty"`
	// Action is set for a model that was planned late.
	Action string `json:"action,omitempty"`
	// Unchanged marks a model that was only checked, such as a view with audits.
	Unchanged bool `json:"unchanged,omitempty"`
	// Displaced counts the stored rows that the write removed, and DisplacedTo is the table that keeps them, if any.
	Displaced   int64  `json:"displaced,omitempty"`
	DisplacedTo string `json:"displaced_to,omitempty"`
	// Renames is the state in which the activity found each planned rename, if it inspected the columns.
	Renames []Rename `json:"renames,omitempty"`
	// DurationMS is set in a batch, where the history has no times for each model.
	DurationMS int64 `json:"duration_ms,omitempty"`
}

// Status is how the model ended.
func (r Result) Status() Status {
	if r.Unchanged {
		return Unchanged
	}
	return cmp.Or(r.Outcome, Built)
}

// Rename is one renamed column, with the decision on it in the words of a plan.
type Rename struct {
	Model     string `json:"model"`
	From      string `json:"from"`
	To        string `json:"to"`
	Discovery string `json:"discovery"`
	Decision  string `json:"decision"`
}

// Heartbeat is what a running activity tells Temporal, and its next attempt.
type Heartbeat struct {
	// Model is there for the web UI, which shows no other name for a running activity.
	Model string `json:"model,omitempty"`
	// Done and Total count a microbatch model's batches.
	Done  int `json:"batches_done,omitempty"`
	Total int `json:"batches,omitempty"`
	// LastProgressAttempt is the last attempt that finished a batch, or whose process was killed. Only later
	// attempts count against the limit on retries.
	LastProgressAttempt int `json:"excused_attempts,omitempty"`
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
