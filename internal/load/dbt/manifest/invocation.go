package manifest

import (
	"time"

	"github.com/moult/moult/internal/load/jinja"
)

// Invocation is what templates can see of the command and its target.
type Invocation struct {
	// Which is the command, as flags.WHICH has it.
	Which string
	// Vars holds --vars.
	Vars *jinja.Dict
	// Flags holds dbt's flags by their names in capitals, such as FULL_REFRESH, where they differ from the defaults.
	Flags *jinja.Dict
	// WarningsFail makes exceptions.warn an error, and WarningsSilenced makes it say nothing.
	WarningsFail, WarningsSilenced bool
	// Target is the value of `target`. Its type is the name of dbt's adapter.
	Target *jinja.Dict
	// ID and StartedAt are invocation_id and run_started_at.
	ID        string
	StartedAt time.Time
	// LookupEnv reads an environment variable. It is safe for concurrent use.
	LookupEnv func(name string) (string, bool)
}
