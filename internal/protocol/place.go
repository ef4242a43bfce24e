package protocol

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/moult/moult/internal/engine/tasks"
	"github.com/moult/moult/internal/load/settings"
)

// Place is one target of one project, as a Temporal cluster knows it.
type Place struct {
	Project   string `json:"project"`
	Target    string `json:"target"`
	TaskQueue string `json:"task_queue"`
}

// PlaceOf names the chosen target.
func PlaceOf(cfg *settings.Config) Place {
	project := cfg.Name
	if !cfg.Named {
		// Copies in folders of different names that share workers are one project.
		project = cmp.Or(cfg.Temporal.TaskQueue, cfg.Name)
	}
	return Place{
		Project:   project,
		Target:    cfg.Target.Name,
		TaskQueue: cmp.Or(cfg.Temporal.TaskQueue, "moult-"+project+"-"+cfg.Target.Name),
	}
}

// WorkflowID is shared by all builds of the target, so Temporal runs one at a time.
func (p Place) WorkflowID() string { return "moult:" + p.Project + ":" + p.Target }

// ScheduleID is the ID of the target's schedule of that name.
func (p Place) ScheduleID(name string) string { return p.WorkflowID() + ":" + name }

// ScheduleQueue is served only by lasting workers. An overdue schedule therefore
// starts no build inside a `moult build` that is about to exit.
func (p Place) ScheduleQueue() string { return p.TaskQueue + "-schedules" }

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
	words := append([]string{"build"}, o.Select...)
	for _, selector := range o.Exclude {
		words = append(words, "--exclude", selector)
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
	return tasks.Clip(strings.Join(words, " "), tasks.MaxSummaryBytes)
}

// Summary is the line that the web UI shows for the build.
func (r Request) Summary() string {
	return tasks.Clip(fmt.Sprintf("%s on %s: %s", r.Place.Project, r.Place.Target, r.Command()), tasks.MaxSummaryBytes)
}

// Details is the Markdown that the web UI shows for the build.
func (r Request) Details() string {
	details := fmt.Sprintf("- Project: %s\n- Target: %s\n- Command: %s\n", Code(r.Place.Project), Code(r.Place.Target), Code("moult "+r.Command()))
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
