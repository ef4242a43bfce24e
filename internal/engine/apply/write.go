package apply

import (
	"context"
	"fmt"
	"slices"

	"github.com/moult/moult/internal/engine/audit"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
)

// modelBuild is what comes before and after every kind of write. The model has been claimed.
type modelBuild struct {
	*Writer
	progress func(done, total int)
}

func (b modelBuild) run(ctx context.Context) (rows int64, err error) {
	if kind := b.Step.Write(b.Plan.Options); kind == decide.NoWrite {
		table := b.Dialect.Name(b.Step.Relation)
		err = b.checks.audit(ctx, audit.Scope{Delta: table, Whole: table})
	} else {
		rows, err = b.writeUnlessDone(ctx, kind)
		if err == nil {
			err = hookRunner{b.Writer}.outside(ctx, true)
		}
	}
	if err != nil || !b.Step.ClaimsAlias {
		return rows, err
	}
	return rows, b.aliases.claimVersionAlias(ctx)
}

// writeUnlessDone does what the receipts of earlier attempts leave to do, if the plan still holds.
func (b modelBuild) writeUnlessDone(ctx context.Context, kind decide.WriteKind) (int64, error) {
	done, err := b.receipts(ctx)
	if err != nil || done.Complete() {
		return done.Rows, err
	}
	if err := b.CheckCurrent(); err != nil && !b.rebuiltAlike() {
		return 0, err
	}
	if err := b.checkNameFree(ctx, done); err != nil {
		return 0, err
	}
	if err := (hookRunner{b.Writer}).outside(ctx, false); err != nil {
		return 0, err
	}
	if side := b.Step.StaleSide; !side.IsZero() {
		if err := b.WithDDL(ctx, func() error { return b.table.dropSide(ctx, side) }); err != nil {
			return 0, err
		}
	}
	if err := b.corrections.read(ctx); err != nil {
		return 0, err
	}
	if err := b.learnOutputs(ctx); err != nil {
		return 0, err
	}
	rows, err := b.write(ctx, kind, done)
	if err != nil {
		return 0, err
	}
	return rows, b.corrections.clear(ctx)
}

// write runs one kind of write. Each is one transaction where the warehouse allows, except a microbatch.
func (b modelBuild) write(ctx context.Context, kind decide.WriteKind, done state.Progress) (rows int64, err error) {
	var run func(context.Context) (int64, error)
	switch w := b.Writer; kind {
	case decide.MicrobatchWrite:
		return (&microbatchWrite{incremental: incremental{w}, done: done, progress: b.progress}).run(ctx)
	case decide.ViewWrite:
		run = viewWrite{fromScratch{w}}.run
	case decide.SeedWrite:
		run = seedWrite{fromScratch{w}}.run
	case decide.RebuildWrite:
		run = rebuildWrite{fromScratch{w}}.run
	case decide.DeltaWrite:
		run = deltaWrite{incremental{w}}.run
	case decide.WindowWrite:
		run = windowWrite{incremental{w}}.run
	case decide.SnapshotWrite:
		run = newSnapshotWrite(w).run
	case decide.StampedSnapshotWrite:
		run = newStampedWrite(w).run
	case decide.RefillWrite:
		run = refill{w}.alone
	default:
		return 0, fmt.Errorf("%s has a write of the unknown kind %q", b.Step.Name, kind)
	}
	err = b.WithDDL(ctx, func() (err error) {
		rows, err = b.withHooks(ctx, run)
		return err
	})
	return rows, err
}

// withHooks runs a write between the hooks of its transaction.
func (b modelBuild) withHooks(ctx context.Context, write func(context.Context) (int64, error)) (rows int64, err error) {
	hooks := hookRunner{b.Writer}
	if err := hooks.inside(ctx, false); err != nil {
		return 0, err
	}
	if err := hooks.header(ctx); err != nil {
		return 0, err
	}
	if rows, err = write(ctx); err != nil {
		return 0, err
	}
	if err := hooks.inside(ctx, true); err != nil {
		return 0, err
	}
	return rows, hooks.publish(ctx)
}

// learnOutputs fits the step of a model with history to the dynamic columns that its inputs' rows now give it.
func (b modelBuild) learnOutputs(ctx context.Context) error {
	step := b.Step
	if !step.DynamicColumns || !step.Materialized.KeepsHistory() {
		return nil
	}
	columns, err := b.probe.columns(ctx, b.query.render(b.query.openWindow()), step.QueryColumns)
	if err != nil || slices.Equal(columns, step.QueryColumns) {
		return err
	}
	late, err := step.WithColumns(b.Dialect, columns, b.Built())
	if err != nil {
		return err
	}
	b.Step, b.Next = late, late.Next
	return nil
}

// receipts is what this build has committed for the model. A receipt comes after
// the model's record, except for a batch that fills a side table.
func (b modelBuild) receipts(ctx context.Context) (state.Progress, error) {
	if b.Record == nil && b.Step.BatchSize.IsZero() {
		return state.Progress{}, nil
	}
	return b.Store.Progress(ctx, b.Step.Name, b.Step.Relation)
}

// rebuiltAlike reports whether another build has only made the same view or table,
// so that making the relation again does no harm.
func (b modelBuild) rebuiltAlike() bool {
	built := b.Built()
	return !b.Step.Materialized.KeepsHistory() && b.Step.Loss == nil &&
		b.Record.Is(state.Model) && b.Record.Owner.Admits(b.Plan.Owner) &&
		built.Materialized == b.Step.Materialized && built.Definition == b.Step.Definition &&
		built.Columns.Equal(b.Next.Columns)
}

// checkNameFree keeps a first build from replacing a table that someone has made since
// the plan. Without transactional DDL, such a table may be an earlier attempt's.
func (b modelBuild) checkNameFree(ctx context.Context, done state.Progress) error {
	ours := done.Writes > 0 || b.Record.Sequence() != b.Step.Seq || (b.Attempt > 1 && !b.Can.TransactionalDDL)
	// A model whose hook drops its table has been planned as if that were gone.
	ours = ours || (b.Record.Is(state.Model) && len(b.Step.Hooks) > 0)
	if b.Step.Old != nil || ours || b.Step.Materialized == model.View {
		return nil
	}
	table, err := b.Dialect.Inspect(ctx, b.Conn, b.Step.Relation)
	if table != nil {
		return b.stale("%s has been created", b.Step.Relation)
	}
	return err
}
