package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/engine/state"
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

// BuildModel writes a model as planned. progress hears how many of a microbatch
// model's batches are done, those of earlier attempts included.
func (b *Build) BuildModel(ctx context.Context, attempt Attempt, progress func(done, total int)) (Result, error) {
	var result Result
	err := b.onModel(ctx, attempt, func(w *Writer) (err error) {
		if len(w.Step.Rejected) > 0 {
			return slices.Clone(w.Step.Rejected)
		}
		if err := w.Claim(ctx); err != nil {
			return err
		}
		result.Rows, err = modelBuild{w, progress}.run(ctx)
		if result.Warnings, result.Unchanged = w.Warnings, w.Step.Action == decide.Skip; err != nil {
			return err
		}
		if result.Displaced, err = w.displaced.total(ctx); result.Displaced > 0 && !w.Step.NoArchive {
			result.DisplacedTo = state.DisplacedName(w.Dialect, w.Step.Relation).Name
		}
		return err
	})
	return result, err
}

// onModel runs one attempt in a session of its own, and turns the warehouse's errors into diagnostics.
func (b *Build) onModel(ctx context.Context, attempt Attempt, do func(*Writer) error) error {
	step := b.models[attempt.Model]
	if step == nil {
		return fmt.Errorf("the plan has no model %s", attempt.Model)
	}
	return session.With(ctx, b.warehouse, b.id, attempt.Number, func(s *session.Session) error {
		w := b.newWriter(s, liveProbe{s}, step)
		return w.explain(ctx, do(w))
	})
}
