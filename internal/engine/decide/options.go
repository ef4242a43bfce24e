package decide

import "strings"

// Options are the flags of plan and build. They mirror protocol.Options, and are stored with a plan.
type Options struct {
	Select  []string `json:"select,omitempty"`
	Exclude []string `json:"exclude,omitempty"`

	FullRefresh bool `json:"full_refresh,omitempty"`
	// Start and End bound a backfill, as the user typed them.
	Start string `json:"start,omitempty"`
	End   string `json:"end,omitempty"`

	AllowMissingMigrationOrigin bool `json:"allow_missing_migration_origin,omitempty"`
	AllowSnapshotFullRefresh    bool `json:"allow_snapshot_full_refresh,omitempty"`
	AllowHistoryLoss            bool `json:"allow_history_loss,omitempty"`
	Adopt                       bool `json:"adopt,omitempty"`

	// Refill names columns, as MODEL.COLUMN, to fill in the stored rows.
	Refill []string `json:"refill,omitempty"`
	// Command is empty for build. Invocation is what else a worker needs to load a dbt project as the starter did.
	Command    string `json:"command,omitempty"`
	Invocation string `json:"invocation,omitempty"`
}

// Backfill reports whether --start or --end is given.
func (o Options) Backfill() bool { return o.Start != "" || o.End != "" }

// Flags spells --start and --end as a command line has them.
func (o Options) Flags() string {
	var flags []string
	for _, flag := range [][2]string{{"--start", o.Start}, {"--end", o.End}} {
		if flag[1] != "" {
			flags = append(flags, flag[0], strings.Replace(flag[1], " ", "T", 1))
		}
	}
	return strings.Join(flags, " ")
}

// RefillsOf gives the columns of a model that --refill names.
func (o Options) RefillsOf(model string) (columns []string) {
	for _, subject := range o.Refill {
		if len(subject) > len(model) && strings.EqualFold(subject[:len(model)+1], model+".") {
			columns = append(columns, subject[len(model)+1:])
		}
	}
	return columns
}
