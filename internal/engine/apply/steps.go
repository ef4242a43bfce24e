package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
)

// Attempt is one try, numbered from 1, at a piece of work on a model.
type Attempt struct {
	Model  string
	Number int
}

// Result is what building a model came to.
type Result struct {
	Rows     int64
	Warnings diag.List
	// Verdict is set for a test, whose failures Rows then counts. Action is set for a model that was planned late.
	Verdict model.Verdict
	Action  decide.Action
	// Unchanged is set if the model itself needed no write.
	Unchanged bool
	// Displaced counts the stored rows that the writes displaced, and DisplacedTo names the table that keeps them, if any.
	Displaced   int64
	DisplacedTo string
}

// MoveModel takes a stored model to its new name, with its rows and its state.
func (b *Build) MoveModel(ctx context.Context, attempt Attempt) error {
	return b.onModel(ctx, attempt, func(w *Writer) error { return mover{w}.moveAll(ctx) })
}

// InspectColumns reads the table's columns again, and says what is left of each rename.
func (b *Build) InspectColumns(ctx context.Context, attempt Attempt) (found []decide.ColumnMigration, err error) {
	err = b.onModel(ctx, attempt, func(w *Writer) (err error) {
		found, err = w.renames.status(ctx)
		return err
	})
	return found, err
}

// RenameColumns renames the columns that still have their old names. With transactional
// DDL it records the renames too; without, it first stores its intent.
func (b *Build) RenameColumns(ctx context.Context, attempt Attempt) error {
	return b.onModel(ctx, attempt, func(w *Writer) error {
		if err := w.Claim(ctx); err != nil {
			return err
		}
		return w.renames.unlessRecorded(ctx, w.renames.rename)
	})
}

// RecordRenames records the renames that the table shows and that have no record.
func (b *Build) RecordRenames(ctx context.Context, attempt Attempt) error {
	return b.onModel(ctx, attempt, func(w *Writer) error {
		if err := w.Claim(ctx); err != nil {
			return err
		}
		return w.renames.unlessRecorded(ctx, w.renames.settle)
	})
}

// BuildModel writes a model as planned, or runs a test or a hook. progress hears how many of a microbatch
// model's batches are done, those of earlier attempts included.
func (b *Build) BuildModel(ctx context.Context, attempt Attempt, progress func(done, total int)) (Result, error) {
	var result Result
	if err := b.setUpProcess(ctx, attempt); err != nil {
		return result, err
	}
	started := time.Now()
	err := b.onModel(ctx, attempt, func(w *Writer) (err error) {
		defer func() { result.Warnings = w.Warnings }()
		switch w.Step.Materialized {
		case model.Test:
			result.Verdict, result.Rows, err = testRunner{w}.run(ctx)
			return err
		case model.StartHook, model.EndHook:
			result.Verdict = model.Succeeded
			return hookRunner{w}.outside(ctx, false)
		}
		return w.buildModel(ctx, &result, progress)
	})
	if b.models[attempt.Model] == nil {
		return result, err
	}
	unnoted := b.noteOutcome(ctx, attempt, started, result, err)
	if Transient(unnoted) {
		return result, unnoted // or the last hooks would take a model that failed for one that was skipped
	}
	return result, cmp.Or(err, unnoted)
}

func (w *Writer) buildModel(ctx context.Context, result *Result, progress func(done, total int)) (err error) {
	if len(w.Step.Rejected) > 0 {
		return slices.Clone(w.Step.Rejected)
	}
	late := w.Step.Action == decide.Late
	if late {
		step, err := latePlanner{w}.step(ctx)
		if err != nil {
			return err
		}
		w.Step, w.Next, result.Action = step, step.Next, step.Action
	}
	if err := w.Claim(ctx); err != nil {
		return err
	}
	if late {
		if err := w.renames.all(ctx); err != nil {
			return err
		}
	}
	if result.Rows, err = (modelBuild{w, progress}).run(ctx); err != nil {
		return err
	}
	result.Unchanged = w.Step.Action == decide.Skip
	if result.Displaced, err = w.displaced.total(ctx); result.Displaced > 0 && !w.Step.NoArchive {
		result.DisplacedTo = state.DisplacedName(w.Dialect, w.Step.Relation).Name
	}
	return err
}

// onModel runs one attempt in a session of its own, and turns the warehouse's errors into diagnostics.
func (b *Build) onModel(ctx context.Context, attempt Attempt, do func(*Writer) error) error {
	step := b.models[attempt.Model]
	if step == nil {
		return fmt.Errorf("the plan has no model %s", attempt.Model)
	}
	return session.With(ctx, b.warehouse, b.id, attempt.Number, func(s *session.Session) error {
		w := b.newWriter(s, newLiveProbe(s), step)
		err := w.explain(ctx, do(w))
		if w.probe.scripts().gaveRows || w.Step.Stable != nil {
			return withholdMessages(err)
		}
		return err
	})
}
