// Package worker runs a target's workflows and activities against a Temporal server.
package worker

import (
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	sdk "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/moult/moult/activities"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/workflows"
)

// Options say how a worker serves its target.
type Options struct {
	Place protocol.Place
	// Version is recorded in the histories that the worker writes.
	Version string
	// SoleWorker promises that the target has no other worker. Activities then go straight
	// from the workflow to this one, without passing through the task queue.
	SoleWorker bool
	// LongRunning makes the worker take the builds that schedules start.
	LongRunning bool
	// Drain is how long running activities may go on once the worker stops.
	Drain time.Duration
	// Monitor, if set, logs and counts the activities and builds.
	Monitor *Monitor
}

// Worker polls a target's task queues.
type Worker struct {
	pollers []sdk.Worker
	failed  chan error
}

// Start begins to poll.
func Start(c client.Client, acts *activities.Activities, options Options) (*Worker, error) {
	w := &Worker{failed: make(chan error, 2)}
	settings := sdkOptions(options)
	settings.OnFatalError = func(err error) { w.failed <- err }

	builds := sdk.New(c, options.Place.TaskQueue, settings)
	builds.RegisterWorkflowWithOptions(workflows.Build, workflow.RegisterOptions{Name: protocol.BuildWorkflow})
	for name, function := range acts.ByName() {
		builds.RegisterActivityWithOptions(function, activity.RegisterOptions{Name: name})
	}
	w.pollers = append(w.pollers, builds)
	if options.LongRunning {
		settings.LocalActivityWorkerOnly = true
		schedules := sdk.New(c, options.Place.ScheduleQueue(), settings)
		scheduler := workflows.Scheduler{NewBuildID: apply.NewID}
		schedules.RegisterWorkflowWithOptions(scheduler.ScheduledBuild,
			workflow.RegisterOptions{Name: protocol.ScheduledWorkflow})
		w.pollers = append(w.pollers, schedules)
	}
	for _, poller := range w.pollers {
		if err := poller.Start(); err != nil {
			w.Stop()
			return nil, err
		}
	}
	return w, nil
}

func sdkOptions(options Options) sdk.Options {
	// Without a checksum the SDK hashes the executable, which takes half a second.
	sdk.SetBinaryChecksum("moult " + options.Version)
	eagerAtOnce := 64
	settings := sdk.Options{
		WorkerStopTimeout:      options.Drain,
		DisableEagerActivities: !options.SoleWorker,
		// How long a dead worker's cached workflow holds a build up.
		StickyScheduleToStartTimeout: time.Second,
		// A query may keep every core busy, which is no deadlock in the workflow.
		DeadlockDetectionTimeout: 8 * time.Second,

		MaxEagerActivityReservationsPerWorkflowTask: &eagerAtOnce,
	}
	if options.Monitor != nil {
		settings.Interceptors = []interceptor.WorkerInterceptor{options.Monitor}
	}
	return settings
}

// Failed delivers the error that stops a worker for good, such as a deleted namespace.
func (w *Worker) Failed() <-chan error { return w.failed }

// Stop takes no more tasks, and waits up to Drain for the running ones.
func (w *Worker) Stop() {
	for _, poller := range slices.Backward(w.pollers) {
		poller.Stop()
	}
}
