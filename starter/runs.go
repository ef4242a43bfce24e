package starter

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/internal/report"
	"github.com/moult/moult/starter/builds"
)

func init() { register(groupOperate, runsCommand) }

func runsCommand(c *cli) *cobra.Command {
	limit := positive(20)
	cmd := &cobra.Command{
		Use:   "runs [ID]",
		Short: "List the target's builds, or show one model by model",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.withTarget(cmd.Context(), func(ctx context.Context, t *connection) error {
				if len(args) == 1 {
					return c.showRun(ctx, t, args[0])
				}
				return c.listRuns(ctx, t, int(limit))
			})
		},
	}
	cmd.Flags().Var(&limit, "limit", "list the newest `N` builds")
	return cmd
}

// withTarget connects to the chosen target's Temporal server. It compiles no model
// and needs no warehouse credentials.
func (c *cli) withTarget(ctx context.Context, use func(context.Context, *connection) error) error {
	cfg, err := c.loadConfig()
	if err != nil {
		return err
	}
	return c.withTemporal(ctx, cfg, dialOptions{}, func(t *connection) error { return use(ctx, t) })
}

// stateOf corrects Running to Interrupted on a server that this command had to start, where nothing runs.
func (t *connection) stateOf(state builds.State) builds.State {
	if state == builds.Running && t.server != nil {
		return builds.Interrupted
	}
	return state
}

type runEntry struct {
	RunID    string          `json:"run_id"`
	State    builds.State    `json:"status"`
	Started  time.Time       `json:"started"`
	Ended    time.Time       `json:"ended,omitzero"`
	Command  string          `json:"command"`
	Schedule string          `json:"schedule,omitempty"`
	Summary  *protocol.Tally `json:"summary,omitempty"`
}

func (c *cli) listRuns(ctx context.Context, t *connection, limit int) error {
	list, err := t.List(ctx, limit)
	if err != nil {
		return err
	}
	entries := []runEntry{}
	for _, b := range list {
		entries = append(entries,
			runEntry{b.ID, t.stateOf(b.State), b.Started, b.Ended, b.Command, b.Schedule, b.Tally})
	}
	c.result(map[string]any{"runs": entries})
	if len(entries) == 0 {
		c.printf("The target %s has no builds.\n", report.Harmless(t.Place.Target))
		return nil
	}
	rows := [][]string{{"ID", "STATUS", "STARTED", "TOOK", "MODELS", "COMMAND"}}
	for _, e := range entries {
		took, models := "-", "-"
		if !e.Ended.IsZero() {
			took = report.Duration(e.Ended.Sub(e.Started))
		}
		if e.Summary != nil {
			models = e.Summary.String()
		}
		rows = append(rows, []string{e.RunID, string(e.State), clockTime(e.Started), took, models,
			commandOf(e.Command, e.Schedule)})
	}
	return c.printColumns(rows)
}

func commandOf(command, schedule string) string {
	if schedule != "" {
		return fmt.Sprintf("%s (schedule %s)", command, schedule)
	}
	return command
}

func clockTime(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format(time.DateTime)
}

func (c *cli) printColumns(rows [][]string) error {
	for _, line := range report.Columns(rows) {
		if _, err := fmt.Fprintln(c.stdout, line); err != nil {
			return err
		}
	}
	return nil
}

// historyDisplay prints a past build's errors without making them this command's.
type historyDisplay struct {
	*display
	messages diag.List
}

func (d *historyDisplay) Report(found ...diag.Diagnostic) {
	d.messages.Add(found...)
	// The files may have changed since, so no line of them is shown.
	report.Diagnostics(d.stdout, os.DevNull, found, d.style(d.stdout))
}

func (c *cli) showRun(ctx context.Context, t *connection, id string) error {
	build, err := t.Find(ctx, id)
	if err != nil {
		return err
	}
	d := &historyDisplay{
		display: &display{cli: c, withheld: &withheld{}, results: newDbtResults()}, messages: diag.List{},
	}
	d.status = builds.NewBuildStatus(d)
	c.printf("Build %s: moult %s\n", build.ID, report.Harmless(commandOf(build.Command, build.Schedule)))
	if err := t.Read(ctx, build, d.status); err != nil {
		return err
	}
	status := d.status
	status.State = t.stateOf(status.State)
	c.result(struct {
		buildDocument
		Command  string    `json:"command"`
		Schedule string    `json:"schedule,omitempty"`
		Messages diag.List `json:"messages"`
	}{documentOf(build, status), build.Command, build.Schedule, d.messages})

	if !status.Ended.IsZero() {
		d.printEnd()
		return nil
	}
	for _, running := range status.Running() {
		c.printf("%-9s  %s\n", status.State, running.Line(time.Now()))
	}
	c.printf("Build %s, started %s: %d of %d models done\n", status.State, clockTime(status.Started),
		status.Tally.Total(), status.Models)
	return nil
}
