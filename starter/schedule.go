package starter

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/load/settings"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/internal/report"
	"github.com/moult/moult/starter/builds"
)

func init() { register(groupOperate, scheduleCommand) }

func scheduleCommand(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schedule",
		Short: "Build on a timetable, with Temporal Schedules",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		scheduleCreateCommand(c),
		&cobra.Command{
			Use:   "list",
			Short: "List the target's schedules",
			Args:  cobra.NoArgs,
			RunE:  func(cmd *cobra.Command, _ []string) error { return c.withTarget(cmd.Context(), c.listSchedules) },
		},
		c.scheduleVerb("pause", "paused", "Keep a schedule from firing", (*connection).PauseSchedule),
		c.scheduleVerb("resume", "resumed", "Let a paused schedule fire again", (*connection).ResumeSchedule),
		c.scheduleVerb("trigger", "triggered", "Fire a schedule now", (*connection).trigger),
		c.scheduleVerb("delete", "deleted", "Remove a schedule; a build that it started goes on",
			(*connection).DeleteSchedule),
	)
	return cmd
}

func (c *cli) scheduleVerb(
	verb, done, short string, do func(*connection, context.Context, string) error,
) *cobra.Command {
	return &cobra.Command{
		Use:   verb + " NAME",
		Short: short,
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.withTarget(cmd.Context(), func(ctx context.Context, t *connection) error {
				if err := do(t, ctx, args[0]); err != nil {
					return err
				}
				c.result(map[string]string{"name": args[0], "status": done})
				c.printf("Schedule %s %s.\n", report.Harmless(args[0]), done)
				return nil
			})
		},
	}
}

func (t *connection) trigger(ctx context.Context, name string) error {
	if _, err := t.Schedule(ctx, name); err != nil {
		return err
	}
	if !t.longRunning() {
		return diag.NeedsService.Errorf("no worker is there to run the schedule").
			WithHint("Start `moult dev` in this project first, or run `moult build`.")
	}
	return t.TriggerSchedule(ctx, name)
}

func scheduleCreateCommand(c *cli) *cobra.Command {
	var timing builds.Timing
	var failFast bool
	cmd := &cobra.Command{
		Use:   "create NAME (--cron EXPR | --every TIME) [SELECTOR...]",
		Short: "Add a schedule that builds the worker's files as they are when it fires",
		Example: `  moult schedule create hourly --every 1h tag:hourly
  moult schedule create nightly --cron "30 2 * * *" --timezone Europe/Berlin`,
		Args: cobra.MinimumNArgs(1),
	}
	selection := c.selectionFlags(cmd)
	cmd.Flags().StringVar(&timing.Cron, "cron", "", "a cron `line`: minute, hour, day, month, weekday")
	cmd.Flags().StringVar(&timing.Every, "every", "", "a `time` between builds, such as 15m, 1h or 1d")
	cmd.Flags().StringVar(&timing.Timezone, "timezone", "",
		"the `zone` of --cron, such as America/Chicago (default: UTC)")
	cmd.Flags().BoolVar(&failFast, "fail-fast", false, "start no more models after a failure")
	cmd.MarkFlagsOneRequired("cron", "every")
	cmd.MarkFlagsMutuallyExclusive("cron", "every")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		every, err := checkSchedule(args[0], timing)
		if err != nil {
			return err
		}
		options := c.buildOptions(
			decide.Options{Select: selection.selectors(args[1:]), Exclude: selection.exclude}, failFast)
		p, err := c.loadProject()
		if err != nil {
			return err
		}
		request := protocol.Request{
			Place: placeOf(p.Config), Options: protocol.Options(options), FailFast: failFast, Schedule: args[0],
		}
		if err := checkSelectors(p, request.Options); err != nil {
			return err
		}
		return c.withTemporal(cmd.Context(), p.Config, dialOptions{}, func(t *connection) error {
			if err := t.CreateSchedule(cmd.Context(), request, timing, every); err != nil {
				return err
			}
			return c.announceSchedule(cmd.Context(), t, request.Schedule)
		})
	}
	return cmd
}

// checkSchedule returns the time between firings, or zero for a cron line.
func checkSchedule(name string, timing builds.Timing) (time.Duration, error) {
	const maxNameBytes = 100
	if strings.TrimSpace(name) == "" || len(name) > maxNameBytes || report.Harmless(name) != name {
		return 0, diag.BadSchedule.Errorf("a schedule's name has 1 to %d printable characters", maxNameBytes)
	}
	if _, err := time.LoadLocation(timing.Timezone); err != nil || timing.Timezone == "Local" {
		return 0, diag.BadSchedule.Errorf("unknown time zone %q", timing.Timezone).
			WithHint("Use an IANA name, such as Europe/Berlin or UTC.")
	}
	if strings.TrimSpace(timing.Cron) != "" {
		return 0, nil
	}
	every, ok := settings.ParseDuration(timing.Every)
	if !ok {
		every, _ = time.ParseDuration(timing.Every) // 1h30m; zero if it is neither
	}
	if every < time.Second {
		return 0, diag.BadSchedule.Errorf("the schedule has no time to fire at").
			WithHint("Pass --every with a second or more, such as 15m, 1h or 1d, or --cron with a line such " +
				"as \"0 6 * * *\".")
	}
	return every, nil
}

func (c *cli) announceSchedule(ctx context.Context, t *connection, name string) error {
	s, err := t.Schedule(ctx, name)
	if err != nil {
		return err
	}
	c.result(s)
	c.printf("Schedule %s created: moult %s, %s. Next at %s %s.\n",
		name, report.Harmless(s.Command), report.Harmless(timingOf(s)), clockTime(s.Next), s.Next.Local().Format("MST"))
	if !t.longRunning() {
		c.report(diag.NeedsService.Noticef("the schedule fires only while `moult dev` is running"))
	}
	return nil
}

func timingOf(s builds.Schedule) string {
	if s.Cron == "" {
		return "every " + s.Every
	}
	return fmt.Sprintf("%s (%s)", s.Cron, cmp.Or(s.Timezone, "UTC"))
}

func (c *cli) listSchedules(ctx context.Context, t *connection) error {
	schedules, err := t.Schedules(ctx)
	if err != nil {
		return err
	}
	c.result(map[string]any{"schedules": schedules})
	if len(schedules) == 0 {
		c.printf("The target %s has no schedules.\n", report.Harmless(t.Place.Target))
		return nil
	}
	rows := [][]string{{"NAME", "WHEN", "STATE", "LAST", "NEXT", "COMMAND"}}
	for _, s := range schedules {
		state := "active"
		if s.Paused {
			state = "paused"
		}
		rows = append(rows, []string{s.Name, timingOf(s), state, clockTime(s.Last), clockTime(s.Next), s.Command})
	}
	return c.printColumns(rows)
}

// checkSelectors finds a mistyped name now, and not when the schedule first fires.
func checkSelectors(p *project, options protocol.Options) error {
	modified := func(*model.Model) (bool, error) { return true, nil }
	if p.dbt != nil {
		nodes, found := p.dbt.SelectNodes(modified)
		found.Add(diag.From(p.dbt.CheckVarsMayTravel(), diag.BadValue)...)
		if len(nodes) == 0 && !found.HasErrors() {
			found.Add(diag.BadSelector.Errorf("the schedule would build nothing"))
		}
		return found.Err()
	}
	_, err := p.Select(options.Select, options.Exclude, modified)
	return err
}
