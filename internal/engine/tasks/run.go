package tasks

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/protocol"
)

// Call is one attempt at an activity of a model.
type Call struct {
	Build *apply.Build
	apply.Attempt
	// Progress is told how many of a microbatch model's batches are done.
	Progress func(done, total int)
}

type activityFunc func(context.Context, Call) (protocol.Result, error)

// activities holds every activity of a model. A new one needs an entry here, and a task in describe that names it.
var activities = map[string]activityFunc{
	protocol.MoveModel:      moveModel,
	protocol.InspectColumns: inspectColumns,
	protocol.RenameColumns:  inspectingOnRetry((*apply.Build).RenameColumns),
	protocol.RecordRenames:  inspectingOnRetry((*apply.Build).RecordRenames),
	protocol.ApplyDelta:     buildModel,
	protocol.BuildModel:     buildModel,
	protocol.RunTest:        buildModel,
	protocol.RunHook:        buildModel,
}

// Activities returns the names that Run takes.
func Activities() []string { return slices.Sorted(maps.Keys(activities)) }

// Run makes one attempt at the named activity. The result's warnings may still quote rows and secrets.
func Run(ctx context.Context, activity string, call Call) (protocol.Result, error) {
	return activities[activity](ctx, call)
}

// maxBatchTime is how long views that are built may keep their children waiting for the rest of their batch.
const maxBatchTime = 2 * time.Second

// RunBatch builds models one after another, and returns the results up to the first model that fails. That
// model's own activity will report the error. RunBatch also stops after warnings, as a payload holds only so many.
func RunBatch(ctx context.Context, models []string, call Call) (built []protocol.Result) {
	batchStart := time.Now()
	for _, call.Model = range models {
		modelStart := time.Now()
		result, err := buildModel(ctx, call)
		if err != nil {
			break
		}
		result.DurationMS = time.Since(modelStart).Milliseconds()
		built = append(built, result)
		// A retry has no time limit, because only a retry can take over the locks of the attempt before it.
		if len(result.Warnings) > 0 || (time.Since(batchStart) > maxBatchTime && call.Number == 1) {
			break
		}
	}
	return built
}

func moveModel(ctx context.Context, call Call) (protocol.Result, error) {
	return protocol.Result{}, call.Build.MoveModel(ctx, call.Attempt)
}

func inspectColumns(ctx context.Context, call Call) (result protocol.Result, err error) {
	found, err := call.Build.InspectColumns(ctx, call.Attempt)
	for _, m := range found {
		result.Renames = append(result.Renames, protocol.Rename{
			Model: m.Model, From: m.From, To: m.To, Discovery: string(m.Discovery), Decision: string(m.Decision),
		})
	}
	return result, err
}

// inspectingOnRetry makes an activity whose retry returns how the attempt before it left the columns.
func inspectingOnRetry(do func(*apply.Build, context.Context, apply.Attempt) error) activityFunc {
	return func(ctx context.Context, call Call) (result protocol.Result, err error) {
		if call.Number > 1 {
			if result, err = inspectColumns(ctx, call); err != nil {
				return result, err
			}
		}
		return result, do(call.Build, ctx, call.Attempt)
	}
}

var statuses = map[model.Verdict]protocol.Status{
	model.Succeeded: protocol.Ran, model.Passed: protocol.Passed, model.Warned: protocol.Warned,
	model.Failed: protocol.Failed,
}

func buildModel(ctx context.Context, call Call) (protocol.Result, error) {
	built, err := call.Build.BuildModel(ctx, call.Attempt, call.Progress)
	return protocol.Result{
		Rows: built.Rows, Warnings: built.Warnings, Unchanged: built.Unchanged,
		Outcome: statuses[built.Verdict], Action: string(built.Action),
		Displaced: built.Displaced, DisplacedTo: built.DisplacedTo,
	}, err
}
