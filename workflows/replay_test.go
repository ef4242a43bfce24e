package workflows

import (
	"compress/gzip"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/moult/moult/internal/protocol"
)

var quiet = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

func recorded(t *testing.T, path string) *historypb.History {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	history, err := client.HistoryFromJSON(unzipped, client.HistoryJSONOptions{})
	if err := errors.Join(err, file.Close()); err != nil {
		t.Fatal(err)
	}
	return history
}

func replay(history *historypb.History, build any) error {
	// A busy machine can stall the workflow for the second that counts as a deadlock.
	replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{DisableDeadlockDetection: true})
	if err != nil {
		return err
	}
	replayer.RegisterWorkflowWithOptions(build, workflow.RegisterOptions{Name: protocol.BuildWorkflow})
	replayer.RegisterWorkflowWithOptions(Scheduler{}.ScheduledBuild,
		workflow.RegisterOptions{Name: protocol.ScheduledWorkflow})
	return replayer.ReplayWorkflowHistory(quiet, history)
}

// A history that stops replaying is a running build that an upgrade would strand. Keep
// it, and guard the change with workflow.GetVersion. Package e2e records new ones.
func TestRecordedHistoriesReplay(t *testing.T) {
	paths, err := filepath.Glob("testdata/*/*.json.gz")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no histories: %v", err)
	}
	for _, path := range paths {
		if err := replay(recorded(t, path), Build); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestReplayNoticesAChangedWorkflow(t *testing.T) {
	withAnotherStep := func(ctx workflow.Context, request protocol.Request, progress *protocol.Progress) (any, error) {
		execute(ctx, protocol.ListTasks, "", nil)
		return Build(ctx, request, progress)
	}
	if replay(recorded(t, "testdata/v1/renamed.json.gz"), withAnotherStep) == nil {
		t.Fatal("it replayed")
	}
}
