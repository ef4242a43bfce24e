package apply

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/plan"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// writer is one attempt at a step of one model. It is not used again after an error.
type writer struct {
	*session
	build   *Build
	m       *decide.Step
	options decide.Options

	// record is the model's newest, and next the state that the build leads to.
	record *state.Record
	next   state.Built
	// rendering is how the query was last filled in, for placing an error in it.
	rendering model.Rendering
	warnings  diag.List

	// corrections are those that the model acts on, and posted the lowest old and new cursor that it has passed on.
	corrections []state.Correction
	posted      [2]*any
	// owed is what a later build must make up for, if this one stops before its last batch.
	owed          *state.Owed
	batchesFollow bool
	// displaced counts the rows that this attempt displaces, and displacedCommitted those of its finished batches.
	displaced, displacedCommitted int64
	// aligned means that the table of displaced rows has the model's columns.
	aligned bool
}

func (b *Build) writer(s *session, m *decide.Step) *writer {
	return &writer{session: s, build: b, m: m, options: b.Plan.Options, next: m.Next}
}

// claim locks the model's relation, and the views that show it if they may change.
func (w *writer) claim(ctx context.Context) (err error) {
	w.accessFrom = w.m.AccessFrom
	if err := w.lock(ctx, "", w.m.Relation); err != nil {
		return err
	}
	if w.record, err = w.store.RecordFrom(ctx, w.m.Relation, w.m.Seq); err != nil {
		return err
	}
	if w.m.FromScratch || w.m.DynamicColumns || w.m.Renaming != nil || !w.built().Columns.Equal(w.next.Columns) {
		return w.lockPointers(ctx, w.m.Name, w.m.AliasViews)
	}
	return nil
}

// built is the model's state as the warehouse has it.
func (w *writer) built() state.Built {
	if !w.record.Is(state.Model) {
		return state.Built{}
	}
	return w.record.Built
}

// current reports whether a record is the one that the plan rests on, or this build's own.
func (w *writer) current(record *state.Record, planned int64) bool {
	return record.Sequence() == planned || (record != nil && record.Run == w.store.Run)
}

func (w *writer) checkCurrent() error {
	if w.current(w.record, w.m.Seq) {
		return nil
	}
	return w.stale("another build or command has changed %s", w.m.Relation)
}

func (w *writer) stale(format string, args ...any) error {
	d := diag.StalePlan.Errorf(format, args...)
	d.Message += " since this build was planned"
	return d.WithHint("Nothing was written for %s. Build again.", w.m.Name)
}

// save makes built the model's state, unless it is that already.
func (w *writer) save(ctx context.Context, built state.Built) error {
	p := w.build.Plan
	record := state.Record{
		Relation: w.m.Relation, Seq: w.record.Sequence() + 1, Run: w.store.Run,
		Role: state.Model, Owner: p.Owner, Model: w.m.Name, Since: p.Time, Built: built,
	}
	if w.record.Is(state.Model) {
		if record.Since = w.record.Since; sameJSON(record, *w.record) {
			return nil
		}
	}
	w.record = &record
	return w.store.Append(ctx, record)
}

// commitState ends a write: it saves the state and leaves the write's receipt.
func (w *writer) commitState(ctx context.Context, built state.Built, batch, rows int64) error {
	built.RenamedIn = w.built().RenamedIn
	if w.m.ReplayWaits {
		built = built.Unfinished(w.built())
	}
	if err := w.forwardCorrections(ctx); err != nil {
		return err
	}
	if err := w.save(ctx, built); err != nil {
		return err
	}
	return w.store.Receipt(ctx, w.m.Name, w.m.Relation, batch, rows)
}

func sameJSON(a, b any) bool {
	first, err := json.Marshal(a)
	second, otherErr := json.Marshal(b)
	return err == nil && otherErr == nil && bytes.Equal(first, second)
}

// note gives a relation other than the model's own a new record.
func (s *session) note(ctx context.Context, relation schema.Relation, after *state.Record, record state.Record) error {
	record.Relation, record.Seq = relation, after.Sequence()+1
	return s.store.Append(ctx, record)
}

// about starts a record of something that belongs to the model.
func (w *writer) about(role state.Role) state.Record {
	return state.Record{Role: role, Owner: w.build.Plan.Owner, Model: w.m.Name, Since: w.build.Plan.Time, Of: w.m.Relation}
}

func (w *writer) warn(d diag.Diagnostic) {
	if d = w.placed(d); !slices.Contains(w.warnings, d) {
		w.warnings.Add(d)
	}
}

func (w *writer) placed(d diag.Diagnostic) diag.Diagnostic {
	if d.Path == "" {
		d.Pos = w.m.Place("")
	}
	return d.For(w.m.Name)
}

// explain turns what will not pass with another attempt into diagnostics about the model.
func (w *writer) explain(ctx context.Context, err error) error {
	if err == nil || Transient(err) || ctx.Err() != nil {
		return err
	}
	found, ok := diag.Of(err)
	if failure := adapters.AsError(err); !ok && failure != nil {
		d := diag.StatementFailed.Errorf("%s: %s", w.m.Name, failure.Message)
		found = diag.List{d.At(plan.ErrorPosition(w.m.Model, w.rendering, failure))}
	} else if !ok {
		return err
	}
	for i, d := range found {
		found[i] = w.placed(d)
	}
	return found
}
