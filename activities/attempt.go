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
	// A cancellation reaches an activity only in the reply to a heartbeat. They grow
	// rarer as a statement goes on, since each is a write on the server.
	firstBeatPause   = 400 * time.Millisecond
	longestBeatPause = 2 * time.Second
	heartbeatWait    = 5 * time.Second
)

// try is one attempt at an activity.
type try struct {
	number int
	// publish makes a step's warnings fit for its result.
	publish func(diag.List) diag.List

	mu   sync.Mutex
	beat protocol.Heartbeat
}

// attempt runs an activity's work while it heartbeats, and classifies the error.
// Model is empty for work on the whole build.
func attempt(ctx context.Context, model string, work func(*try) error) error {
	t := &try{number: int(activity.GetInfo(ctx).Attempt), beat: protocol.Heartbeat{Model: model}}
	if activity.HasHeartbeatDetails(ctx) {
		if err := activity.GetHeartbeatDetails(ctx, &t.beat); err != nil {
			return err
		}
	}
	if t.fruitless() > maxAttempts {
		// Every attempt fell silent, so none was there to give up.
		lost := diag.RetriesUsedUp.Errorf("the worker died or fell silent in each of %d attempts", maxAttempts).
			WithHint("Check its memory and its connection to Temporal.")
		return failure(protocol.GaveUp, model, diag.List{lost}, 0)
	}
	before := t.heartbeat()
	stop := t.keepBeating(ctx)
	err := work(t)
	stop()
	if err == nil {
		return nil
	}
	if t.heartbeat() != before {
		_ = t.send(ctx) // at worst this attempt counts against the bound
	}
	return classify(ctx, model, err, t.fruitless())
}

func (t *try) progress(done, total int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if done > t.beat.Done {
		t.beat.Excused = t.number
	}
	t.beat.Done, t.beat.Total = done, total
}

func (t *try) heartbeat() protocol.Heartbeat {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.beat
}

// fruitless counts the attempts since the last that was excused, this one included.
func (t *try) fruitless() int { return t.number - t.heartbeat().Excused }

// keepBeating heartbeats through the client. The SDK's own call cancels the activity
// when one heartbeat is a second late, which would throw away an hour's statement.
// It is used only to pass on the server's word that the attempt is over.
func (t *try) keepBeating(ctx context.Context) (stop func()) {
	beating, stop := context.WithCancel(ctx)
	go func() {
		for pause := firstBeatPause; ; pause = min(pause+pause/50, longestBeatPause) {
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

func (t *try) send(ctx context.Context) error {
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
