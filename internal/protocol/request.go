package protocol

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
)

// Request is the input of both workflows, and of the Plan activity.
type Request struct {
	// Build is moult's own ID, since Temporal's run ID changes on continue-as-new. A
	// scheduled build gets its ID when the schedule fires.
	Build   string  `json:"build,omitempty"`
	Place   Place   `json:"place"`
	Options Options `json:"options"`
	// Digest identifies the starter's files. Without it the worker's files are built as they are.
	Digest string `json:"digest,omitempty"`
	// Concurrency is zero for the worker's own setting.
	Concurrency int    `json:"concurrency,omitempty"`
	FailFast    bool   `json:"fail_fast,omitempty"`
	Schedule    string `json:"schedule,omitempty"`
	// Attached asks the workers to leave failing rows in the warehouse, for the starter to show and delete.
	Attached bool `json:"attached,omitempty"`
}

// Options are the flags of a build. The starter and the Plan activity convert them from and to decide.Options,
// so the compiler keeps the fields of the two types alike.
type Options struct {
	Select  []string `json:"select,omitempty"`
	Exclude []string `json:"exclude,omitempty"`

	FullRefresh bool   `json:"full_refresh,omitempty"`
	Start       string `json:"start,omitempty"`
	End         string `json:"end,omitempty"`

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

// The keys of a build's memo, which lists show without reading its history.
const (
	MemoLabel = "build"
	MemoTally = "models"
)

// Label says which build a workflow is.
type Label struct {
	ID       string `json:"id"`
	Command  string `json:"command"`
	Schedule string `json:"schedule,omitempty"`
	// Fingerprint is equal for builds of the same files with the same flags.
	Fingerprint string `json:"fingerprint"`
}

// Label describes the build that r asks for.
func (r Request) Label() Label {
	label := Label{ID: r.Build, Command: r.Command(), Schedule: r.Schedule}
	r.Build, r.Attached = "", false
	encoded, _ := json.Marshal(r) // plain data always encodes
	sum := sha256.Sum256(encoded)
	label.Fingerprint = hex.EncodeToString(sum[:12])
	return label
}

// Command is the request as one would type it, cut to one short line.
func (r Request) Command() string {
	o := r.Options
	words := append([]string{cmp.Or(o.Command, "build")}, o.Select...)
	for _, selector := range o.Exclude {
		words = append(words, "--exclude", selector)
	}
	for _, column := range o.Refill {
		words = append(words, "--refill", column)
	}
	for _, flag := range []struct {
		text string
		set  bool
	}{
		{"--full-refresh", o.FullRefresh},
		{"--start " + o.Start, o.Start != ""},
		{"--end " + o.End, o.End != ""},
		{"--fail-fast", r.FailFast},
		{"--allow-missing-migration-origin", o.AllowMissingMigrationOrigin},
		{"--allow-snapshot-full-refresh", o.AllowSnapshotFullRefresh},
		{"--allow-history-loss", o.AllowHistoryLoss},
		{"--adopt", o.Adopt},
	} {
		if flag.set {
			words = append(words, flag.text)
		}
	}
	return Clip(strings.Join(words, " "), MaxSummaryBytes)
}

// Summary is the line that the web UI shows for the build.
func (r Request) Summary() string {
	return Clip(fmt.Sprintf("%s on %s: %s", r.Place.Project, r.Place.Target, r.Command()), MaxSummaryBytes)
}

// Details is the Markdown that the web UI shows for the build.
func (r Request) Details() string {
	details := fmt.Sprintf("- Project: %s\n- Target: %s\n- Command: %s\n",
		Code(r.Place.Project), Code(r.Place.Target), Code("moult "+r.Command()))
	if r.Schedule != "" {
		details += fmt.Sprintf("- Schedule: %s\n", Code(r.Schedule))
	}
	if r.Build != "" {
		details += fmt.Sprintf("- Build: %s\n", Code(r.Build))
	}
	return details
}

var outOfCode = strings.NewReplacer("`", "'", "\n", " ", "\r", " ")

// Code keeps a user's text from being read as Markdown.
func Code(text string) string { return "`" + outOfCode.Replace(text) + "`" }
