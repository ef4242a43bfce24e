package apply

import (
	"context"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/model"
)

// rebuildWrite builds a table from scratch: a table model, or the first build or full
// refresh of an incremental model or a snapshot.
type rebuildWrite struct{ fromScratch }

func (w rebuildWrite) run(ctx context.Context) (int64, error) {
	query, err := w.typedQuery(ctx)
	if err != nil {
		return 0, err
	}
	if w.Step.Snapshot.Stamps != nil {
		query = plan.FirstVersions(w.Dialect, w.Step.Snapshot, query)
	} else if w.Step.Materialized == model.Snapshot {
		query = newSnapshotWrite(w.Writer).firstVersions(query)
	}
	if !w.checksFirst() {
		return w.swapIn(ctx, adapters.Replacement{Query: query}, false)
	}
	// The old table stays readable while the new table is checked.
	filled, err := w.StageTable(ctx, w.Step.Relation, query)
	if err != nil {
		return 0, err
	}
	if err := w.checks.replacement(ctx, w.Dialect.Name(filled)); err != nil {
		return 0, err
	}
	return w.swapIn(ctx, adapters.Replacement{From: filled}, true)
}

// typedQuery gives the model's rows in their stored types. If a conversion could change a
// value, the rows are staged and checked first.
func (w rebuildWrite) typedQuery(ctx context.Context) (string, error) {
	query, conversions, err := w.wholeQuery(ctx)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(conversions, w.casts.risky) {
		stage, _, err := w.Stage(ctx, w.Step.Relation, query)
		if err != nil {
			return "", err
		}
		query = "SELECT * FROM " + w.Dialect.Name(stage)
		if err := w.casts.check(ctx, session.Nested(query), conversions); err != nil {
			return "", err
		}
	}
	return w.casts.converted(query, conversions), nil
}
