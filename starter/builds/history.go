package builds

import (
	"context"
	"time"

	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc/codes"
)

const (
	// A busy build's events are read in batches, which costs its server less.
	busyAfterEvents = 100
	busyPause       = 100 * time.Millisecond
	maxRejected     = 10
)

// history reads a build's events across its runs.
type history struct {
	service workflowservice.WorkflowServiceClient
	request *workflowservice.GetWorkflowExecutionHistoryRequest
	// read counts the events so far, of which earlierRuns are not the present run's.
	read, earlierRuns int
	exhausted         bool
	// rejected counts the page tokens that the server has rejected since the last new event.
	rejected, furthest int
}

// eventBatch is the events that follow the first `before`. It may repeat events of an earlier batch.
type eventBatch struct {
	before int
	events []*historypb.HistoryEvent
	err    error
}

// after leaves out the events that are among the first `read` of the build.
func (b eventBatch) after(read int) []*historypb.HistoryEvent {
	return b.events[min(read-b.before, len(b.events)):]
}

func (t Target) history(b *Build, wait bool) *history {
	return &history{service: t.Client.WorkflowService(), request: &workflowservice.GetWorkflowExecutionHistoryRequest{
		Namespace:    t.Namespace,
		Execution:    t.execution(b.firstRun),
		WaitNewEvent: wait,
	}}
}

func (h *history) next(ctx context.Context) eventBatch {
	// The server ends a long poll by itself after 20 seconds.
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	page, err := h.service.GetWorkflowExecutionHistory(ctx, h.request)
	if len(h.request.NextPageToken) > 0 && serviceerror.ToStatus(err).Code() == codes.InvalidArgument &&
		h.rejected < maxRejected {
		// The server rejects a good token when its own notice of a change comes late.
		h.rejected, h.read, h.request.NextPageToken = h.rejected+1, h.earlierRuns, nil
		return eventBatch{before: h.read}
	}
	if err != nil {
		return eventBatch{err: err}
	}
	events := page.GetHistory().GetEvents()
	if h.read += len(events); h.read > h.furthest {
		h.rejected, h.furthest = 0, h.read
	}
	h.request.NextPageToken = page.GetNextPageToken()
	h.exhausted = len(page.GetNextPageToken()) == 0
	if len(events) > 0 {
		continued := events[len(events)-1].GetWorkflowExecutionContinuedAsNewEventAttributes()
		if next := continued.GetNewExecutionRunId(); next != "" {
			h.request.Execution.RunId, h.request.NextPageToken, h.exhausted = next, nil, false
			h.earlierRuns = h.read
		}
	}
	return eventBatch{before: h.read - len(events), events: events}
}

func (h *history) stream(ctx context.Context, batches chan<- eventBatch) {
	for !h.exhausted && ctx.Err() == nil {
		got := h.next(ctx)
		select {
		case batches <- got:
		case <-ctx.Done():
		}
		if got.err != nil || (h.read > busyAfterEvents && len(got.events) < busyAfterEvents) {
			time.Sleep(busyPause)
		}
	}
}
