package builds

import (
	"context"
	"iter"
	"slices"
	"strings"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/moult/moult/internal/base/diag"
)

// List returns up to limit builds, the newest first.
func (t Target) List(ctx context.Context, limit int) ([]*Build, error) {
	var list []*Build
	byID := map[string]*Build{}
	for run, err := range t.runs(ctx) {
		if err != nil {
			return nil, err
		}
		if b := byID[run.ID]; b != nil {
			// An earlier run of a build that continued as new.
			if run.Started.Before(b.Started) {
				b.Started = run.Started
			}
			continue
		}
		if len(list) == limit {
			break
		}
		// Temporal's list lags behind, the more so on a server that has just started.
		if run.State == Running {
			if run, err = t.describe(ctx, run.lastRun); err != nil {
				return nil, err
			}
		}
		if run != nil {
			byID[run.ID] = run
			list = append(list, run)
		}
	}
	slices.SortStableFunc(list, func(a, b *Build) int { return b.Started.Compare(a.Started) })
	return list, nil
}

// Find returns the build whose id this is, or else the newest whose id starts so.
func (t Target) Find(ctx context.Context, id string) (*Build, error) {
	for run, err := range t.runs(ctx) {
		if err != nil {
			return nil, err
		}
		if id != "" && (strings.HasPrefix(run.ID, id) || run.lastRun == id) {
			if b, err := t.describe(ctx, run.lastRun); b != nil || err != nil {
				return b, err
			}
		}
	}
	return nil, diag.NoSuchBuild.Errorf("the target %s has no build %q", t.Place.Target, id).
		WithHint("`moult runs` lists its builds.")
}

// runs yields the target's workflow runs from the newest. The latest comes first,
// whether or not the list has it yet, and may come again.
func (t Target) runs(ctx context.Context) iter.Seq2[*Build, error] {
	return func(yield func(*Build, error) bool) {
		if latest, err := t.describe(ctx, ""); (latest != nil || err != nil) && !yield(latest, err) {
			return
		}
		request := &workflowservice.ListWorkflowExecutionsRequest{
			Namespace: t.Namespace,
			PageSize:  200,
			Query:     "WorkflowId = " + quoted(t.Place.WorkflowID()),
		}
		for {
			page, err := t.Client.ListWorkflow(ctx, request)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, info := range page.GetExecutions() {
				if !yield(buildOf(info)) {
					return
				}
			}
			if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
				return
			}
		}
	}
}
