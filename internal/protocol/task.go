package protocol

// Kind is the phase of a build that a task belongs to.
type Kind string

// The kinds of task. The first two are migrations.
const (
	MoveTask   Kind = "move"
	RenameTask Kind = "rename"
	BuildTask  Kind = "build"
)

// Status is how a task, and so a model, ended.
type Status string

// The statuses.
const (
	Built     Status = "built"
	Unchanged Status = "unchanged"
	Failed    Status = "failed"
	Skipped   Status = "skipped"
	// Passed and Warned are for tests, and Ran for hooks.
	Passed Status = "passed"
	Warned Status = "warned"
	Ran    Status = "ran"
)

// Succeeded reports whether the tasks that wait for this one may run.
func (s Status) Succeeded() bool { return s != "" && s != Failed && s != Skipped }

// Task is one entry of the numbered list of things that a build does.
type Task struct {
	ID           int    `json:"id"`
	Kind         Kind   `json:"kind"`
	Model        string `json:"model"`
	Materialized string `json:"materialized,omitempty"`
	Action       string `json:"action,omitempty"`
	Summary      string `json:"summary,omitempty"`
	// Activities carry the task out, one after another, up to the first that fails.
	Activities []string `json:"activities,omitempty"`
	// After holds the IDs of the tasks on the same page that must end first.
	After []int `json:"after,omitempty"`
	// Batchable marks a view or a test that BuildViews may take together with others.
	Batchable bool `json:"light,omitempty"`
	// Closing marks a hook that ends the build, and runs even after --fail-fast has stopped it.
	Closing bool `json:"closing,omitempty"`
	// Outcome is set, in place of Activities, when there is nothing to run.
	Outcome Status `json:"outcome,omitempty"`
}

// Page is a run of consecutive tasks: all migrations, or all models.
type Page struct {
	Tasks []Task `json:"tasks"`
	Last  bool   `json:"last,omitempty"`
}

// HasMigrations reports whether the page's tasks are moves and renames.
func (p Page) HasMigrations() bool { return len(p.Tasks) > 0 && p.Tasks[0].Kind != BuildTask }

// Position is how far a build has come through the list.
type Position struct {
	Next   int `json:"next,omitempty"`
	Failed Set `json:"failed,omitempty"`
	// Stopped skips all that is left.
	Stopped bool `json:"stopped,omitempty"`
}
