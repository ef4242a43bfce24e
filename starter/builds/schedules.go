package builds

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/protocol"
)

// Timing is when a schedule fires: by Cron or by Every, as the user wrote them.
type Timing struct {
	Cron     string `json:"cron,omitempty"`
	Every    string `json:"every,omitempty"`
	Timezone string `json:"timezone,omitempty"`
}

// Schedule is one of a target's schedules.
type Schedule struct {
	Name string `json:"name"`
	Timing
	Command string    `json:"command"`
	Paused  bool      `json:"paused"`
	Last    time.Time `json:"last_run,omitzero"`
	Next    time.Time `json:"next_run,omitzero"`
}

// Temporal keeps a cron line only in another form, so the memo has the user's.
const memoSchedule = "schedule"

type scheduleLabel struct {
	Timing
	Command string `json:"command"`
}

// A firing that was missed, as the server was down, is made up only if it is this
// recent. Each build loads all that is new, so older ones would add nothing.
const catchUp = 10 * time.Minute

// CreateSchedule adds the schedule that request names. Every is Timing.Every, parsed.
func (t Target) CreateSchedule(
	ctx context.Context, request protocol.Request, timing Timing, every time.Duration,
) error {
	spec := client.ScheduleSpec{TimeZoneName: timing.Timezone}
	if timing.Cron != "" {
		spec.CronExpressions = []string{timing.Cron}
	} else {
		spec.Intervals = []client.ScheduleIntervalSpec{{Every: every}}
	}
	id := t.Place.ScheduleID(request.Schedule)
	_, err := t.Client.ScheduleClient().Create(ctx, client.ScheduleOptions{
		ID:            id,
		Spec:          spec,
		Overlap:       enums.SCHEDULE_OVERLAP_POLICY_SKIP,
		CatchupWindow: catchUp,
		Memo:          map[string]any{memoSchedule: scheduleLabel{timing, request.Command()}},
		Action: &client.ScheduleWorkflowAction{
			ID:            id,
			Workflow:      protocol.ScheduledWorkflow,
			Args:          []any{request},
			TaskQueue:     t.Place.ScheduleQueue(),
			StaticSummary: request.Summary(),
			StaticDetails: request.Details(),
		},
	})
	if errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return diag.BadSchedule.Errorf("the target %s already has a schedule %q", t.Place.Target, request.Schedule).
			WithHint("Choose another name, or delete that one first.")
	}
	if invalid, ok := errors.AsType[*serviceerror.InvalidArgument](err); ok {
		return diag.BadSchedule.Errorf("Temporal refuses the schedule: %s", invalid.Message).
			WithHint("A cron line is minute, hour, day, month and weekday, as in \"0 6 * * 1-5\".")
	}
	if err == nil {
		t.awaitListed(ctx, request.Schedule)
	}
	return err
}

// awaitListed gives the list a moment to catch up, as the next command may read it.
func (t Target) awaitListed(ctx context.Context, name string) {
	for range 100 {
		if names, err := t.scheduleNames(ctx); err != nil || slices.Contains(names, name) {
			return
		}
		time.Sleep(30 * time.Millisecond)
	}
}

// Schedule describes one schedule.
func (t Target) Schedule(ctx context.Context, name string) (Schedule, error) {
	s, err := t.describeSchedule(ctx, name)
	return s, t.scheduleError(name, err)
}

// Schedules describes all of the target's schedules, by name.
func (t Target) Schedules(ctx context.Context) ([]Schedule, error) {
	names, err := t.scheduleNames(ctx)
	if err != nil {
		return nil, err
	}
	schedules := []Schedule{}
	for _, name := range names {
		if s, err := t.describeSchedule(ctx, name); err == nil {
			schedules = append(schedules, s)
		} else if !isNotFound(err) {
			return nil, err
		}
	}
	return schedules, nil
}

func (t Target) describeSchedule(ctx context.Context, name string) (Schedule, error) {
	described, err := t.handle(ctx, name).Describe(ctx)
	if err != nil {
		return Schedule{}, err
	}
	var label scheduleLabel
	if err := converter.GetDefaultDataConverter().FromPayload(described.Memo.GetFields()[memoSchedule],
		&label); err != nil {
		return Schedule{}, err
	}
	s := Schedule{Name: name, Timing: label.Timing, Command: label.Command, Paused: described.Schedule.State.Paused}
	if recent := described.Info.RecentActions; len(recent) > 0 {
		s.Last = recent[len(recent)-1].ActualTime
	}
	if next := described.Info.NextActionTimes; len(next) > 0 && !s.Paused {
		s.Next = next[0]
	}
	return s, nil
}

// scheduleNames returns the names in Temporal's list, sorted. The list follows a
// change by a moment.
func (t Target) scheduleNames(ctx context.Context) ([]string, error) {
	entries, err := t.Client.ScheduleClient().List(ctx, client.ScheduleListOptions{})
	if err != nil {
		return nil, err
	}
	var names []string
	for entries.HasNext() {
		entry, err := entries.Next()
		if err != nil {
			return nil, err
		}
		if name, ours := strings.CutPrefix(entry.ID, t.Place.ScheduleID("")); ours {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// PauseSchedule keeps a schedule from firing.
func (t Target) PauseSchedule(ctx context.Context, name string) error {
	return t.scheduleError(name,
		t.handle(ctx, name).Pause(ctx, client.SchedulePauseOptions{Note: "moult schedule pause"}))
}

// ResumeSchedule lets a schedule fire again.
func (t Target) ResumeSchedule(ctx context.Context, name string) error {
	return t.scheduleError(name,
		t.handle(ctx, name).Unpause(ctx, client.ScheduleUnpauseOptions{Note: "moult schedule resume"}))
}

// TriggerSchedule fires a schedule now or, if its last build still runs, after that.
func (t Target) TriggerSchedule(ctx context.Context, name string) error {
	options := client.ScheduleTriggerOptions{Overlap: enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ONE}
	return t.scheduleError(name, t.handle(ctx, name).Trigger(ctx, options))
}

// DeleteSchedule removes a schedule. A build that it has started goes on.
func (t Target) DeleteSchedule(ctx context.Context, name string) error {
	return t.scheduleError(name, t.handle(ctx, name).Delete(ctx))
}

func (t Target) handle(ctx context.Context, name string) client.ScheduleHandle {
	return t.Client.ScheduleClient().GetHandle(ctx, t.Place.ScheduleID(name))
}

func (t Target) scheduleError(name string, err error) error {
	if isNotFound(err) {
		return diag.BadSchedule.Errorf("the target %s has no schedule %q", t.Place.Target, name).
			WithHint("`moult schedule list` shows its schedules.")
	}
	return err
}
