package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/protocol"
)

var lostConnection = &adapters.Error{Message: "the connection is lost", Transient: true}

func classified(
	ctx context.Context, t *testing.T, err error, attemptsWithoutProgress int,
) (*temporal.ApplicationError, diag.List) {
	t.Helper()
	var found diag.List
	app, ok := errors.AsType[*temporal.ApplicationError](classify(ctx, "orders", err, attemptsWithoutProgress))
	if !ok || app.Details(&found) != nil {
		t.Fatalf("%v was not classified", err)
	}
	return app, found
}

func TestOnlyTransientErrorsAreRetried(t *testing.T) {
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for _, c := range []struct {
		ctx                     context.Context
		err                     error
		attemptsWithoutProgress int
		want                    string
	}{
		{t.Context(), &adapters.Error{Message: "division by zero"}, 1, protocol.Refused},
		{t.Context(), diag.CommandFailed.Errorf("an audit failed"), 1, protocol.Refused},
		{t.Context(), fmt.Errorf("writing: %w", lostConnection), 1, protocol.Transient},
		{t.Context(), lostConnection, maxAttempts - 1, protocol.Transient},
		{t.Context(), lostConnection, maxAttempts, protocol.GaveUp},
		{t.Context(), nonRetryable{lostConnection}, 1, protocol.Refused},
		{stopped, &adapters.Error{Message: "interrupted"}, 1, protocol.Transient},
	} {
		app, found := classified(c.ctx, t, c.err, c.attemptsWithoutProgress)
		if app.Type() != c.want || app.NonRetryable() == (c.want == protocol.Transient) || found[0].Model != "orders" {
			t.Errorf("%v at attempt %d: %v, %+v", c.err, c.attemptsWithoutProgress, app, found)
		}
	}
}

func TestTheLastAttemptSaysThatItGaveUpAndWhy(t *testing.T) {
	_, found := classified(t.Context(), t, lostConnection, maxAttempts)
	if len(found) != 1 || found[0].Code != diag.RetriesUsedUp ||
		!strings.Contains(found[0].Message, lostConnection.Message) {
		t.Errorf("got %+v", found)
	}
}

func TestPausesOutlastARestartAndNoSession(t *testing.T) {
	var total time.Duration
	for attemptsWithoutProgress := range maxAttempts {
		app, _ := classified(t.Context(), t, lostConnection, attemptsWithoutProgress)
		if total += app.NextRetryDelay(); app.NextRetryDelay() <= 0 || app.NextRetryDelay() >= idleLimit {
			t.Errorf("attempt %d pauses for %v", attemptsWithoutProgress, app.NextRetryDelay())
		}
	}
	if total < time.Minute {
		t.Errorf("the pauses add up to %v", total)
	}
}

func TestAFinishedBatchStartsTheCountAgain(t *testing.T) {
	current := attempt{number: 20, beat: protocol.Heartbeat{Done: 7, Total: 100, LastProgressAttempt: 15}}
	current.progress(7, 100)
	before := current.attemptsWithoutProgress()
	current.progress(8, 100)
	if after := current.attemptsWithoutProgress(); before != 5 || after != 0 {
		t.Errorf("%d before the batch, %d after", before, after)
	}
}

func TestAHugeErrorFitsAPayloadAndKeepsItsCause(t *testing.T) {
	var all diag.List
	for range 500 {
		all.Add(diag.CommandFailed.Warnf("a warning"))
	}
	for range 500 {
		all.Add(diag.CommandFailed.Errorf("cannot cast %s", strings.Repeat("é", 1<<14)))
	}
	app, found := classified(t.Context(), t, all, 1)
	encoded, err := json.Marshal(found)
	if err != nil || len(encoded) > 256<<10 || !strings.HasPrefix(app.Message(), "cannot cast") {
		t.Errorf("%d bytes, headed %.40q: %v", len(encoded), app.Message(), err)
	}
}
