package builds

import (
	"context"
	"slices"
	"testing"

	commonpb "go.temporal.io/api/common/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
)

// twoRuns serves the events 1 to 3 of the run "a" and 4 to 6 of "b", one to a page.
type twoRuns struct {
	workflowservice.WorkflowServiceClient
	// rejects gives how often the token for an event is rejected.
	rejects map[byte]int
}

func (s twoRuns) GetWorkflowExecutionHistory(
	_ context.Context, r *workflowservice.GetWorkflowExecutionHistoryRequest, _ ...grpc.CallOption,
) (*workflowservice.GetWorkflowExecutionHistoryResponse, error) {
	id := map[string]byte{"a": 1, "b": 4}[r.Execution.RunId]
	if len(r.NextPageToken) > 0 {
		id = r.NextPageToken[0]
		if s.rejects[id]--; s.rejects[id] >= 0 {
			return nil, serviceerror.NewInvalidArgument("versioned transitions don't match")
		}
	}
	event := &historypb.HistoryEvent{EventId: int64(id)}
	page := &workflowservice.GetWorkflowExecutionHistoryResponse{
		History: &historypb.History{Events: []*historypb.HistoryEvent{event}},
	}
	if id == 3 {
		event.Attributes = &historypb.HistoryEvent_WorkflowExecutionContinuedAsNewEventAttributes{
			WorkflowExecutionContinuedAsNewEventAttributes: &historypb.WorkflowExecutionContinuedAsNewEventAttributes{NewExecutionRunId: "b"},
		}
	} else if id < 6 {
		page.NextPageToken = []byte{id + 1}
	}
	return page, nil
}

func readTwoRuns(ctx context.Context, rejects map[byte]int) (ids []int64, err error) {
	request := &workflowservice.GetWorkflowExecutionHistoryRequest{Execution: &commonpb.WorkflowExecution{RunId: "a"}}
	h := &history{service: twoRuns{rejects: rejects}, request: request}
	for !h.exhausted {
		got := h.next(ctx)
		if got.err != nil {
			return ids, got.err
		}
		for _, event := range got.after(len(ids)) {
			ids = append(ids, event.EventId)
		}
	}
	return ids, nil
}

func TestARejectedPageTokenLosesAndRepeatsNoEvent(t *testing.T) {
	for _, rejects := range []map[byte]int{{}, {2: 1}, {3: 2}, {6: 1}, {2: maxRejected, 5: maxRejected}} {
		if ids, err := readTwoRuns(t.Context(), rejects); err != nil || !slices.Equal(ids, []int64{1, 2, 3, 4, 5, 6}) {
			t.Errorf("got %v and %v", ids, err)
		}
	}
	// The tokens before it pass each time.
	if ids, err := readTwoRuns(t.Context(), map[byte]int{6: 1000}); err == nil {
		t.Errorf("a token that is always rejected gave %v", ids)
	}
}
