package builds

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"google.golang.org/grpc/codes"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/protocol"
)

const (
	tickEvery = 100 * time.Millisecond
	// Attempts and heartbeats are not in the history, and must be asked for.
	pollEvery = 500 * time.Millisecond
	pollWait  = 2 * time.Second
	// outageLimit is how long a follower waits for a server that has gone.
	outageLimit = 5 * time.Minute
	// workerWait is how long a task may lie in its queue before Follow concludes that there is no worker.
	workerWait = 8 * time.Second
)

// ErrNoWorker is Follow's answer when no worker takes a build up.
var ErrNoWorker = errors.New("no worker has taken the build")

// Read fills a status with what a build has done so far.
func (t Target) Read(ctx context.Context, b *Build, status *BuildStatus) error {
	h := t.history(b, false)
	for !h.exhausted {
		got := h.next(ctx)
		if got.err != nil {
			return got.err
		}
		if err := status.addAll(got); err != nil {
			return err
		}
	}
	if status.State == Running {
		t.pollPending(ctx, status)
	}
	return nil
}

// Follow fills a status as the build goes on, until the build ends or stopWhen returns true.
func (t Target) Follow(ctx context.Context, b *Build, status *BuildStatus, stopWhen func() bool) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	batches := make(chan eventBatch)
	go t.history(b, true).stream(ctx, batches)
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()

	served, polled := time.Now(), time.Now()
	var lost time.Time
	warned := false
	for status.State == Running && !stopWhen() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case got := <-batches:
			switch {
			case got.err == nil:
				lost = time.Time{}
				if err := status.addAll(got); err != nil {
					return err
				}
			case t.Embedded && !t.OwnWorker && serviceerror.ToStatus(got.err).Code() == codes.Unavailable:
				return diag.LocalServer.Errorf("the process that ran build %s has stopped", b.ID).
					WithHint("`moult dev`, or the same `moult build`, resumes the build.")
			case !isOutage(got.err) || (!lost.IsZero() && time.Since(lost) > outageLimit):
				return got.err
			case lost.IsZero():
				lost = time.Now()
				status.report(diag.TemporalUnreachable.Warnf("lost the connection to Temporal, and is "+
					"waiting for it: %v",
					got.err))
			}
		case now := <-ticker.C:
			if lost.IsZero() && now.Sub(polled) >= pollEvery {
				polled = now
				switch unserved := t.pollPending(ctx, status); {
				case !unserved || t.OwnWorker:
					served, warned = now, false
				case now.Sub(served) < workerWait:
				case !status.pickedUp:
					return ErrNoWorker
				case !warned:
					warned = true
					status.report(diag.NoWorker.Warnf("no worker is polling the task queue %s; the build waits for one",
						t.Place.TaskQueue))
				}
			}
			status.observer.Tick()
		}
	}
	return nil
}

func (s *BuildStatus) addAll(got eventBatch) error {
	for _, event := range got.after(s.eventsRead) {
		s.eventsRead++
		if err := s.add(event); err != nil {
			return err
		}
	}
	return nil
}

// pollPending adds attempts and batches to a status, and reports whether the build
// is only waiting for a worker. If the server does not answer, nothing is added.
func (t Target) pollPending(ctx context.Context, status *BuildStatus) (unserved bool) {
	ctx, cancel := context.WithTimeout(ctx, pollWait)
	defer cancel()
	described, err := t.Client.DescribeWorkflowExecution(ctx, t.Place.WorkflowID(), status.run)
	if err != nil {
		return false
	}
	byID := map[string]*pendingActivity{}
	for _, p := range status.pending {
		byID[p.id] = p
	}
	task := described.GetPendingWorkflowTask()
	unserved = task.GetState() == enums.PENDING_WORKFLOW_TASK_STATE_SCHEDULED
	served := task.GetState() == enums.PENDING_WORKFLOW_TASK_STATE_STARTED
	for _, info := range described.GetPendingActivities() {
		if info.GetState() != enums.PENDING_ACTIVITY_STATE_SCHEDULED {
			served = true
		} else if info.GetNextAttemptScheduleTime() == nil {
			unserved = true
		}
		if beat := info.GetLastHeartbeatTime().AsTime(); beat.After(status.lastActive) {
			status.lastActive = beat
		}
		if p := byID[info.GetActivityId()]; p != nil {
			var beat protocol.Heartbeat
			if decode(info.GetHeartbeatDetails(), &beat) == nil {
				p.Done, p.Total = beat.Done, beat.Total
			}
			status.reportRetry(p, int(info.GetAttempt()), info.GetLastFailure())
		}
	}
	return unserved && !served
}

func isOutage(err error) bool {
	switch serviceerror.ToStatus(err).Code() {
	case codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted, codes.Canceled,
		codes.Internal, codes.Unknown:
		return true
	default:
		return false
	}
}
