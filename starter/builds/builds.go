// Package builds is the client's side of a target's builds: it starts, finds,
// follows and cancels their workflows, and keeps their schedules.
package builds

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/moult/moult/internal/protocol"
)

// Target is one target's builds on a Temporal server.
type Target struct {
	Client    client.Client
	Namespace string
	Place     protocol.Place
	// Embedded is set for a moult process's server, which does not come back at the same address.
	Embedded bool
	// OwnWorker is set when this process is the worker, so Follow never waits for one.
	OwnWorker bool
}

// State says whether a build is running, or how it ended.
type State string

// The states.
const (
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Cancelled State = "cancelled"
	// Terminated builds were ended from outside, without a chance to clean up.
	Terminated State = "terminated"
	// Interrupted builds are open on an embedded server whose process died.
	Interrupted State = "interrupted"
)

// Build is what Temporal's list knows of a build.
type Build struct {
	protocol.Label
	State   State
	Started time.Time
	// Ended is zero, and Tally nil, until they are known.
	Ended time.Time
	Tally *protocol.Tally

	firstRun   string
	lastRun    string
	cancelling bool
}

// ErrRunning is Start's answer while another build of the target runs.
var ErrRunning = errors.New("another build is running")

// Start begins a build.
func (t Target) Start(ctx context.Context, request protocol.Request) (*Build, error) {
	run, err := t.Client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID:            t.Place.WorkflowID(),
		TaskQueue:     t.Place.TaskQueue,
		Memo:          map[string]any{protocol.MemoLabel: request.Label()},
		StaticSummary: request.Summary(),
		StaticDetails: request.Details(),
		// Without this the SDK would hand back the running build as if it were ours.
		WorkflowExecutionErrorWhenAlreadyStarted: true,
	}, protocol.BuildWorkflow, request, (*protocol.Progress)(nil))
	if _, taken := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); taken {
		return nil, ErrRunning
	} else if err != nil {
		return nil, err
	}
	return &Build{
		Label: request.Label(), State: Running, Started: time.Now(), firstRun: run.GetRunID(), lastRun: run.GetRunID(),
	}, nil
}

// Current returns the build that is running, or nil.
func (t Target) Current(ctx context.Context) (*Build, error) {
	b, err := t.describe(ctx, "")
	if b == nil || b.State != Running {
		return nil, err
	}
	return b, nil
}

// describe returns nil for a run that is not known. No run ID means the latest.
func (t Target) describe(ctx context.Context, runID string) (*Build, error) {
	described, err := t.Client.DescribeWorkflowExecution(ctx, t.Place.WorkflowID(), runID)
	if isNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	b, err := buildOf(described.GetWorkflowExecutionInfo())
	if err != nil {
		return nil, err
	}
	b.firstRun = described.GetWorkflowExecutionInfo().GetFirstRunId()
	b.cancelling = described.GetWorkflowExtendedInfo().GetCancelRequested()
	return b, nil
}

func isNotFound(err error) bool {
	_, is := errors.AsType[*serviceerror.NotFound](err)
	return is
}

var states = map[enums.WorkflowExecutionStatus]State{
	enums.WORKFLOW_EXECUTION_STATUS_RUNNING:          Running,
	enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW: Running,
	enums.WORKFLOW_EXECUTION_STATUS_PAUSED:           Running,
	enums.WORKFLOW_EXECUTION_STATUS_COMPLETED:        Succeeded,
	enums.WORKFLOW_EXECUTION_STATUS_FAILED:           Failed,
	enums.WORKFLOW_EXECUTION_STATUS_TIMED_OUT:        Failed,
	enums.WORKFLOW_EXECUTION_STATUS_CANCELED:         Cancelled,
	enums.WORKFLOW_EXECUTION_STATUS_TERMINATED:       Terminated,
}

func buildOf(info *workflowpb.WorkflowExecutionInfo) (*Build, error) {
	b := &Build{State: states[info.GetStatus()], Started: info.GetStartTime().AsTime(),
		lastRun: info.GetExecution().GetRunId()}
	if b.State != Running {
		b.Ended = info.GetCloseTime().AsTime()
	}
	memo := info.GetMemo().GetFields()
	data := converter.GetDefaultDataConverter()
	err := errors.Join(
		data.FromPayload(memo[protocol.MemoLabel], &b.Label),
		data.FromPayload(memo[protocol.MemoTally], &b.Tally),
	)
	if err != nil {
		return nil, fmt.Errorf("the memo of run %s cannot be read: %w", b.lastRun, err)
	}
	return b, nil
}

// Cancel asks a build to stop. It does nothing to one that has ended, or to a later one.
func (t Target) Cancel(ctx context.Context, b *Build) error {
	_, err := t.Client.WorkflowService().RequestCancelWorkflowExecution(ctx,
		&workflowservice.RequestCancelWorkflowExecutionRequest{
			Namespace:           t.Namespace,
			WorkflowExecution:   t.execution(""),
			FirstExecutionRunId: b.firstRun,
		})
	if isNotFound(err) {
		return nil
	}
	return err
}

// Terminate ends a build that no worker is there to end.
func (t Target) Terminate(ctx context.Context, b *Build, reason string) error {
	_, err := t.Client.WorkflowService().TerminateWorkflowExecution(ctx,
		&workflowservice.TerminateWorkflowExecutionRequest{
			Namespace:           t.Namespace,
			WorkflowExecution:   t.execution(""),
			FirstExecutionRunId: b.firstRun,
			Reason:              reason,
		})
	if isNotFound(err) {
		return nil
	}
	return err
}

// Link is a build's page in the web UI, given the link that signs in to it.
func (t Target) Link(ui string, b *Build) string {
	page := fmt.Sprintf("/namespaces/%s/workflows/%s/%s", url.PathEscape(t.Namespace),
		url.PathEscape(t.Place.WorkflowID()), b.lastRun)
	return strings.Replace(ui, "/?", page+"?", 1)
}

func (t Target) execution(runID string) *commonpb.WorkflowExecution {
	return &commonpb.WorkflowExecution{WorkflowId: t.Place.WorkflowID(), RunId: runID}
}

var inQuery = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

// quoted is a string in Temporal's query language.
func quoted(text string) string { return "'" + inQuery.Replace(text) + "'" }
