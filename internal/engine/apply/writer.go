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
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// Writer is what all kinds of write share: one attempt's session, the model's step and
// its state. It is not used again after an error.
type Writer struct {
	*session.Session
	Plan *plan.Plan
	Step *decide.Step
	// Record is the model's newest record, and Next the state that the write leads to.
	Record   *state.Record
	Next     state.Built
	Warnings diag.List

	build *Build
	probe probe

	// Each part has one job, and a file of its own.
	query       *modelQuery
	casts       caster
	checks      checker
	pairs       pairer
	review      reviewer
	table       tableChanger
	renames     renamer
	aliases     aliasViews
	displaced   *displacedRows
	corrections *corrections
}

func (b *Build) newWriter(s *session.Session, probe probe, step *decide.Step) *Writer {
	w := &Writer{Session: s, Plan: b.Plan, Step: step, Next: step.Next, build: b, probe: probe}
	w.query, w.displaced, w.corrections = &modelQuery{Writer: w}, &displacedRows{Writer: w}, &corrections{Writer: w}
	w.casts, w.checks, w.pairs, w.review = caster{w}, checker{w}, pairer{w}, reviewer{w}
	w.table, w.renames, w.aliases = tableChanger{w}, renamer{w}, aliasViews{w}
	return w
}

// WithWriter gives use a Writer for one model of a plan that is not stored, as a restore's is not.
func WithWriter(
	ctx context.Context, wh adapters.Warehouse, p *plan.Plan, runID, name string, use func(*Writer) error,
) error {
	return newBuild(wh, p, runID).onModel(ctx, Attempt{Model: name, Number: 1}, use)
}

// Claim locks the model's relation and reads its record. It also locks the alias views if they may change.
func (w *Writer) Claim(ctx context.Context) (err error) {
	w.AccessFrom = w.Step.AccessFrom
	if err := w.Lock(ctx, "", w.Step.Relation); err != nil {
		return err
	}
	if w.Record, err = w.Store.RecordFrom(ctx, w.Step.Relation, w.Step.Seq); err != nil {
		return err
	}
	if w.Step.FromScratch || w.Step.DynamicColumns || w.Step.Renaming != nil || !w.Built().Columns.Equal(w.Next.Columns) {
		return w.aliases.lock(ctx, w.Step.AliasViews)
	}
	return nil
}

// Built is the model's state as the warehouse has it.
func (w *Writer) Built() state.Built {
	if !w.Record.Is(state.Model) {
		return state.Built{}
	}
	return w.Record.Built
}

// isPlannedOrOurs reports whether a record is the one that the plan rests on, or this build's own.
func (w *Writer) isPlannedOrOurs(record *state.Record, planned int64) bool {
	return record.Sequence() == planned || (record != nil && record.Run == w.Store.Run)
}

// CheckCurrent fails if another build or command has written the model since the plan was made.
func (w *Writer) CheckCurrent() error {
	if w.isPlannedOrOurs(w.Record, w.Step.Seq) {
		return nil
	}
	return w.stale("another build or command has changed %s", w.Step.Relation)
}

func (w *Writer) stale(format string, args ...any) error {
	d := diag.StalePlan.Errorf(format, args...)
	d.Message += " since this build was planned"
	return d.WithHint("Nothing was written for %s. Build again.", w.Step.Name)
}

// Save makes built the model's state, unless the record already says so.
func (w *Writer) Save(ctx context.Context, built state.Built) error {
	p := w.Plan
	record := state.Record{
		Relation: w.Step.Relation, Seq: w.Record.Sequence() + 1, Run: w.Store.Run,
		Role: state.Model, Owner: p.Owner, Model: w.Step.Name, Since: p.Time, Built: built,
	}
	if w.Record.Is(state.Model) {
		if record.Since = w.Record.Since; sameJSON(record, *w.Record) {
			return nil
		}
	}
	w.Record = &record
	return w.Store.Append(ctx, record)
}

func sameJSON(a, b any) bool {
	first, err := json.Marshal(a)
	second, otherErr := json.Marshal(b)
	return err == nil && otherErr == nil && bytes.Equal(first, second)
}

// newRecord starts the record of a relation that belongs to the model, such as an archive.
func (w *Writer) newRecord(role state.Role) state.Record {
	return state.Record{Role: role, Owner: w.Plan.Owner, Model: w.Step.Name, Since: w.Plan.Time, Of: w.Step.Relation}
}

// backfills reports whether --start or --end sets the model's window.
func (w *Writer) backfills() bool { return w.Step.Backfills(w.Plan.Options) }

// storedCursor is the cursor of the stored row t.
func (w *Writer) storedCursor() string { return "t." + w.Quote(w.Step.Cursor) }

// written names the staged columns that the table has, as the table spells them.
func (w *Writer) written(stage session.Staged) []string {
	return schema.Names(w.Pick(w.Next.Columns.Plain(), schema.Names(stage.Columns)...))
}

// StableColumns names the columns that are not volatile.
func (w *Writer) StableColumns(columns []schema.Column) []string {
	return w.Without(schema.Names(columns), w.Next.Columns.NamesOf(w.Next.Volatile...))
}

// Restage stages a query that has the columns of an earlier stage.
func (w *Writer) Restage(ctx context.Context, like session.Staged, query string) (_ session.Staged, err error) {
	like.Relation, like.Rows, err = w.Stage(ctx, w.Step.Relation, query)
	like.Name = w.Dialect.Name(like.Relation)
	return like, err
}

func (w *Writer) warn(d diag.Diagnostic) {
	if d = w.placed(d); !slices.Contains(w.Warnings, d) {
		w.Warnings.Add(d)
	}
}

func (w *Writer) warnAll(found diag.List) {
	for _, d := range found {
		w.warn(d)
	}
}

// placed ties a diagnostic to the model, and to the model's file unless it has a position.
func (w *Writer) placed(d diag.Diagnostic) diag.Diagnostic {
	if d.Path == "" {
		d.Pos = w.Step.Place("")
	}
	return d.For(w.Step.Name)
}

// explain turns an error that no retry would mend into diagnostics about the model.
func (w *Writer) explain(ctx context.Context, err error) error {
	if err == nil || Transient(err) || ctx.Err() != nil {
		return err
	}
	found, ok := diag.Of(err)
	if failure := adapters.AsError(err); !ok && failure != nil {
		d := diag.StatementFailed.Errorf("%s: %s", w.Step.Name, failure.Message)
		found = diag.List{plan.PlaceError(d, w.Step.Model, w.query.last, w.query.rendering, failure)}
	} else if !ok {
		return err
	}
	for i, d := range found {
		found[i] = w.placed(d)
	}
	return found
}
