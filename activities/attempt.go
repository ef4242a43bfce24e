package activities

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/protocol"
)

const (
	// A cancellation reaches an activity only in the reply to a heartbeat. Heartbeats grow
	// rarer as a statement goes on, since each is a write on the server.
	firstHeartbeatInterval = 400 * time.Millisecond
	maxHeartbeatInterval   = 2 * time.Second
	heartbeatWait          = 5 * time.Second
)

// attempt is one attempt at an activity.
type attempt struct {
	number int

	mu   sync.Mutex
	beat protocol.Heartbeat
}

// runAttempt runs an activity's work while it heartbeats, and classifies the error.
// Model is empty for work on the whole build.
func runAttempt(ctx context.Context, model string, work func(*attempt) error) error {
	t := &attempt{number: int(activity.GetInfo(ctx).Attempt), beat: protocol.Heartbeat{Model: model}}
	if activity.HasHeartbeatDetails(ctx) {
		if err := activity.GetHeartbeatDetails(ctx, &t.beat); err != nil {
			return err
		}
	}
	if t.attemptsWithoutProgress() > maxAttempts {
		// Every attempt timed out, so none of them could report that it gave up.
		lost := diag.RetriesUsedUp.Errorf("the worker died or fell silent in each of %d attempts", maxAttempts).
			WithHint("Check its memory and its connection to Temporal.")
		return failure(protocol.GaveUp, model, diag.List{lost}, 0)
	}
	before := t.heartbeat()
	stop := t.startHeartbeats(ctx)
	err := work(t)
	stop()
	if err == nil {
		return nil
	}
	if t.heartbeat() != before {
		_ = t.send(ctx) // at worst this attempt counts against the limit
	}
	return classify(ctx, model, err, t.attemptsWithoutProgress())
}

func (t *attempt) progress(done, total int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if done > t.beat.Done {
		t.beat.LastProgressAttempt = t.number
	}
	t.beat.Done, t.beat.Total = done, total
}

func (t *attempt) heartbeat() protocol.Heartbeat {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.beat
}

// attemptsWithoutProgress counts the attempts since the last that made progress, this one included.
func (t *attempt) attemptsWithoutProgress() int {
	return t.number - t.heartbeat().LastProgressAttempt
}

// startHeartbeats heartbeats through the client. The SDK's own call cancels the activity
// when one heartbeat is a second late, which would throw away an hour's statement.
// So the SDK's call is made only once the server has said that the attempt is over.
func (t *attempt) startHeartbeats(ctx context.Context) (stop func()) {
	beating, stop := context.WithCancel(ctx)
	go func() {
		for pause := firstHeartbeatInterval; ; pause = min(pause+pause/50, maxHeartbeatInterval) {
			select {
			case <-beating.Done():
				return
			case <-time.After(pause):
				if err := t.send(beating); attemptIsOver(err) && beating.Err() == nil {
					activity.RecordHeartbeat(ctx, t.heartbeat())
				}
			}
		}
	}()
	return stop
}

func (t *attempt) send(ctx context.Context) error {
	token, client := activity.GetInfo(ctx).TaskToken, activity.GetClient(ctx)
	ctx, cancel := context.WithTimeout(ctx, heartbeatWait)
	defer cancel()
	return client.RecordActivityHeartbeat(ctx, token, t.heartbeat())
}

func attemptIsOver(err error) bool {
	_, timedOut := errors.AsType[*serviceerror.NotFound](err)
	return timedOut || temporal.IsCanceledError(err) ||
		errors.Is(err, activity.ErrActivityPaused) || errors.Is(err, activity.ErrActivityReset)
}
