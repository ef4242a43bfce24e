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
	askEvery = 500 * time.Millisecond
	askWait  = 2 * time.Second
	// outageLimit is how long a follower waits for a server that has gone.
	outageLimit = 5 * time.Minute
	// workerWait is how long a task may lie in its queue before there is taken to be no worker.
	workerWait = 8 * time.Second
)

// ErrNoWorker is Follow's answer when no worker takes a build up.
var ErrNoWorker = errors.New("no worker has taken the build")

// Read fills an account with what a build has done so far.
func (t Target) Read(ctx context.Context, b *Build, account *Account) error {
	h := t.history(b, false)
	for !h.exhausted {
		got := h.next(ctx)
		if got.err != nil {
			return got.err
		}
		if err := account.addAll(got); err != nil {
			return err
		}
	}
	if account.Status == Running {
		t.askPending(ctx, account)
	}
	return nil
}

// Follow fills an account as the build goes on, until it ends or enough says so.
func (t Target) Follow(ctx context.Context, b *Build, account *Account, enough func() bool) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	batches := make(chan batch)
	go t.history(b, true).stream(ctx, batches)
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()

	served, asked := time.Now(), time.Now()
	var lost time.Time
	warned := false
	for account.Status == Running && !enough() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case got := <-batches:
			switch {
			case got.err == nil:
				lost = time.Time{}
				if err := account.addAll(got); err != nil {
					return err
				}
			case t.Embedded && !t.OwnWorker && serviceerror.ToStatus(got.err).Code() == codes.Unavailable:
				return diag.LocalServer.Errorf("the process that ran build %s has stopped", b.ID).
					WithHint("`moult dev`, or the same `moult build`, resumes the build.")
			case !isOutage(got.err) || (!lost.IsZero() && time.Since(lost) > outageLimit):
				return got.err
			case lost.IsZero():
				lost = time.Now()
				account.say(diag.TemporalUnreachable.Warnf("lost the connection to Temporal, and is waiting for it: %v", got.err))
			}
		case now := <-ticker.C:
			if lost.IsZero() && now.Sub(asked) >= askEvery {
				asked = now
				switch unserved := t.askPending(ctx, account); {
				case !unserved || t.OwnWorker:
					served, warned = now, false
				case now.Sub(served) < workerWait:
				case !account.taken:
					return ErrNoWorker
				case !warned:
					warned = true
					account.say(diag.NoWorker.Warnf("no worker is polling the task queue %s; the build waits for one", t.Place.TaskQueue))
				}
			}
			account.observer.Tick()
		}
	}
	return nil
}

func (a *Account) addAll(got batch) error {
	for _, event := range got.after(a.read) {
		a.read++
		if err := a.add(event); err != nil {
			return err
		}
	}
	return nil
}

// askPending adds attempts and batches to an account, and reports whether the build
// is only waiting for a worker. If the server does not answer, nothing is added.
func (t Target) askPending(ctx context.Context, account *Account) (unserved bool) {
	ctx, cancel := context.WithTimeout(ctx, askWait)
	defer cancel()
	described, err := t.Client.DescribeWorkflowExecution(ctx, t.Place.WorkflowID(), account.run)
	if err != nil {
		return false
	}
	byID := map[string]*pending{}
	for _, p := range account.pending {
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
		if beat := info.GetLastHeartbeatTime().AsTime(); beat.After(account.alive) {
			account.alive = beat
		}
		if p := byID[info.GetActivityId()]; p != nil {
			var beat protocol.Heartbeat
			if decode(info.GetHeartbeatDetails(), &beat) == nil {
				p.Done, p.Total = beat.Done, beat.Total
			}
			account.noteAttempt(p, int(info.GetAttempt()), info.GetLastFailure())
		}
	}
	return unserved && !served
}

func isOutage(err error) bool {
	switch serviceerror.ToStatus(err).Code() {
	case codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted, codes.Canceled, codes.Internal, codes.Unknown:
		return true
	default:
		return false
	}
}
