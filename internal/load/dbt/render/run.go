package render

import (
	"time"

	"github.com/moult/moult/internal/load/dbt/adapter"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Run is what a render with `execute` true knows of the build around it.
type Run struct {
	// Catalog is never nil. errors.As finds its errors through those of the render.
	Catalog model.Catalog
	// Incremental is what is_incremental() gives for the node itself. For an ephemeral parent it gives false.
	Incremental bool
	// ID and StartedAt replace the Invocation's, and Now the clock, where they are set.
	ID        string
	StartedAt time.Time
	Now       func() time.Time
	// Selected is selected_resources.
	Selected []string
	// Log, if set, takes what log, print and exceptions.warn say.
	Log func(level Level, message string)

	// Results and Schemas are for on-run-end. Each of Schemas has only a Database and a Schema.
	Results []*jinja.Dict
	Schemas []schema.Relation
	// CompiledCode is `sql` and `compiled_code`, for a node's hooks.
	CompiledCode string

	// Relation, if set, replaces what ref and source give, unless it returns nil.
	// An ephemeral parent is still injected if the replacement's text has the name of its CTE.
	Relation  func(n *manifest.Node, r *adapter.Relation) jinja.Value
	Overrides Overrides
	// Extra holds variables that hide all others, for the node itself and not for its ephemeral parents.
	Extra jinja.Vars
}

// Overrides holds what a unit test replaces. Any of the dicts may be nil.
type Overrides struct {
	// Macros holds the result of each macro, by its name or by package.name.
	Macros, Vars, EnvVars *jinja.Dict
}

// Level is the level of a template's message, in dbt's words.
type Level string

// The levels.
const (
	Debug Level = "debug" // log(message)
	Info  Level = "info"  // log(message, info=true)
	Warn  Level = "warn"  // exceptions.warn(message)
	Print Level = "print" // print(message)
)

// Compiled is the result of a render with `execute` true.
type Compiled struct {
	SQL jinja.Str
	// Header is the node's sql_header.
	Header string
	Trace
}

// Trace says what a render depended on besides the project's files.
type Trace struct {
	// UsedClock is set by run_started_at, invocation_id, thread_id, and now() and its kin.
	UsedClock        bool
	AskedIncremental bool
	UsedSelection    bool
	RanQueries       bool
	// ResultValues holds the distinct cells that queries gave, as they print, and at most 10,000.
	ResultValues []string
	// Vars holds the repr of each var that was read.
	Vars map[string]string
	// Macros holds the macros that were used, in the order of their first use. The package of a built-in one is dbt.
	Macros []*manifest.Macro
}
