package model

import (
	"context"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// Templates is what a loader does for the engine after loading: it renders what depends on the warehouse or on
// the run. It is safe for concurrent use. Its errors are diagnostics, unless the Catalog's error is not about the SQL.
type Templates interface {
	// Select gives what the command runs, in order. modified is as for Project.Select.
	Select(modified func(*Model) (bool, error)) ([]Selected, diag.List)
	// Query renders a model's full query, or its delta.
	Query(ctx context.Context, m *Model, delta bool, run Run) (RenderedQuery, error)
	// Hook renders m.Hooks[index].
	Hook(ctx context.Context, m *Model, index int, run Run) (Script, error)
	Test(ctx context.Context, test *Model, run Run) (TestQuery, error)
}

// Selected is a model, a test or a hook in a build.
type Selected struct {
	*Model
	// After holds the places in the selection of what it waits for.
	After []int
}

// Run is what a template sees of the build.
type Run struct {
	Catalog Catalog
	// ID and Time are the same for every render of one build.
	ID   string
	Time time.Time
	// Rehearsal means that the Catalog writes nothing, and that the result will not be run.
	Rehearsal bool
	// Incremental is for a hook, and means that its model has a table and takes a delta.
	Incremental bool
	// Outcomes is set for the hooks that end a build.
	Outcomes []Outcome
}

// Outcome is how a model or a test has ended. The zero Verdict stands for one that has not run.
type Outcome struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	// Rows counts the rows that were written, or a test's failures.
	Rows    int64     `json:"rows,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`
}

// Verdict is what a model, a test or a hook came to.
type Verdict string

// The verdicts. Errored is for anything that could not be run, and Failed for a test that found rows.
const (
	Succeeded Verdict = "success"
	Errored   Verdict = "error"
	Passed    Verdict = "pass"
	Warned    Verdict = "warn"
	Failed    Verdict = "fail"
)

// RenderedQuery is a model's query for one build. Its fields are as in Model.
type RenderedQuery struct {
	Query         Query     `json:"query"`
	Stable        *Query    `json:"stable,omitempty"`
	Header        string    `json:"header,omitempty"`
	ResultColumns []string  `json:"result_columns,omitempty"`
	Rendered      Rendered  `json:"-"`
	Messages      diag.List `json:"-"`
}

// Hook is statements that run with a model's write, or at the start or the end of a build.
type Hook struct {
	// Post is false for a hook that comes before the write.
	Post bool `json:"post,omitempty"`
	// InTransaction has the hook commit together with the write.
	InTransaction bool `json:"in_transaction,omitempty"`
	// SetsUpProcess marks a first hook that attaches, loads or sets something, which a new process must do again.
	SetsUpProcess bool     `json:"sets_up_process,omitempty"`
	Pos           diag.Pos `json:"pos"`
}

// Script is a rendered hook.
type Script struct {
	SQL      string
	Messages diag.List
}

// TestQuery is a rendered test.
type TestQuery struct {
	// Failing gives the rows that fail.
	Failing Query
	// StoreAt, if set, is where those rows are stored first, as a view if StoreView is set.
	StoreAt   schema.Relation
	StoreView bool
	// Count gives one row: the number of failures, whether that is a warning, and whether it is an error.
	Count string
	// WarnOnly has an error count as a warning at most, and WarningFails a warning as an error.
	WarnOnly, WarningFails bool
	Messages               diag.List
}
