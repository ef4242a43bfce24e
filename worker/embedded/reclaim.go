package embedded

import (
	"context"
	"errors"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/server/api/adminservice/v1"
	persistencepb "go.temporal.io/server/api/persistence/v1"
	tokenpb "go.temporal.io/server/api/token/v1"
	"go.temporal.io/server/common"
	"google.golang.org/grpc/status"

	"github.com/moult/moult/internal/protocol"
	"github.com/moult/moult/worker"
)

// Reclaim fails the tasks that a dead process had taken, so that they are handed
// out again at once. Left alone, each would wait ten seconds for its timeout.
func (s *server) Reclaim(ctx context.Context, workflowID string) (err error) {
	conn, err := s.dial()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()

	described, err := adminservice.NewAdminServiceClient(conn).DescribeMutableState(ctx,
		&adminservice.DescribeMutableStateRequest{
			Namespace: worker.LocalNamespace,
			Execution: &commonpb.WorkflowExecution{WorkflowId: workflowID},
		})
	if err != nil {
		return err
	}
	state := described.GetDatabaseMutableState()
	service := workflowservice.NewWorkflowServiceClient(conn)
	for _, activity := range state.GetActivityInfos() {
		if activity.GetStartedEventId() != common.EmptyEventID {
			if err := failActivity(ctx, service, workflowID, activity); !reclaimed(err) {
				return err
			}
		}
	}
	if state.GetExecutionInfo().GetWorkflowTaskStartedEventId() != common.EmptyEventID {
		if err := failWorkflowTask(ctx, service, state); !reclaimed(err) {
			return err
		}
	}
	return nil
}

// reclaimed also accepts a task that timed out while it was being reclaimed.
func reclaimed(err error) bool {
	_, gone := errors.AsType[*serviceerror.NotFound](serviceerror.FromStatus(status.Convert(err)))
	return err == nil || gone
}

func failActivity(
	ctx context.Context, service workflowservice.WorkflowServiceClient, workflowID string,
	activity *persistencepb.ActivityInfo,
) error {
	data := converter.GetDefaultDataConverter()
	var beat protocol.Heartbeat
	if err := data.FromPayloads(activity.GetLastHeartbeatDetails(), &beat); err != nil {
		return err
	}
	beat.LastProgressAttempt = int(activity.GetAttempt())
	details, err := data.ToPayloads(beat)
	if err != nil {
		return err
	}
	killed := temporal.NewApplicationErrorWithOptions("the process that ran this was killed", protocol.Killed,
		temporal.ApplicationErrorOptions{NextRetryDelay: time.Millisecond})
	_, err = service.RespondActivityTaskFailedById(ctx, &workflowservice.RespondActivityTaskFailedByIdRequest{
		Namespace:            worker.LocalNamespace,
		WorkflowId:           workflowID,
		ActivityId:           activity.GetActivityId(),
		Failure:              temporal.GetDefaultFailureConverter().ErrorToFailure(killed),
		LastHeartbeatDetails: details,
	})
	return err
}

// failWorkflowTask rebuilds the token that the dead worker held, since no call
// fails a workflow task by its ID.
func failWorkflowTask(
	ctx context.Context, service workflowservice.WorkflowServiceClient, state *persistencepb.WorkflowMutableState,
) error {
	info := state.GetExecutionInfo()
	token, err := (&tokenpb.Task{
		NamespaceId:      info.GetNamespaceId(),
		WorkflowId:       info.GetWorkflowId(),
		RunId:            state.GetExecutionState().GetRunId(),
		ScheduledEventId: info.GetWorkflowTaskScheduledEventId(),
		Attempt:          info.GetWorkflowTaskAttempt(),
		Version:          info.GetWorkflowTaskVersion(),
	}).Marshal()
	if err != nil {
		return err
	}
	_, err = service.RespondWorkflowTaskFailed(ctx, &workflowservice.RespondWorkflowTaskFailedRequest{
		Namespace: worker.LocalNamespace,
		TaskToken: token,
		Cause:     enums.WORKFLOW_TASK_FAILED_CAUSE_RESET_STICKY_TASK_QUEUE,
	})
	return err
}
