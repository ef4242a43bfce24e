package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/schema"
)

// plan decides what happens to a selected model.
func (n *node) plan(ctx context.Context) error {
	def, step := n.def, n.step
	n.shown.broken = true
	r, err := n.read(ctx)
	if err != nil || r.broken {
		return err
	}
	old := n.site.built()
	step.Next = state.Built{
		Materialized: def.Materialized, Definition: def.Definition, Path: def.Path, Formerly: n.formerly(),
		SQL: def.Query.SQL(), Inputs: r.inputs, Contract: def.Contract, Replays: old.Replays, RenamedIn: old.RenamedIn,
		Restored: old.Restored, RestoredFrom: old.RestoredFrom,
	}
	step.Next.Family, step.Next.Version = family(def)
	if ok, err := n.findOutputs(ctx, r); !ok {
		return err
	}

	switch {
	case !def.Materialized.KeepsHistory():
		err = n.planStateless(ctx, r)
	case n.site.table == nil:
		err = n.planFirstBuild(ctx, r)
	default:
		err = n.planHistory(ctx, r)
	}
	if err == nil {
		err = n.planAccess(ctx)
	}
	step.HasDisplaced = n.Exists(state.DisplacedName(n.Dialect, n.site.relation)) || n.Exists(state.DisplacedName(n.Dialect, def.Relation))
	if side := state.SideName(n.Dialect, def.Relation); n.Exists(side) && (!step.FromScratch || def.BatchSize.IsZero()) {
		step.StaleSide = side
	}
	n.shown = shown{
		columns: step.Next.Columns, replays: step.Next.Replays, loose: step.DynamicColumns,
		pending: n.site.table == nil || n.site.origin != nil || !slices.Equal(step.Next.Columns.Plain(), n.site.table.Columns),
	}
	if def.Materialized == model.View {
		n.shown.replays = r.marksThrough(step.Next.Replays)
		n.shown.pending = n.shown.pending || step.Action != decide.Skip
	}
	return err
}

// formerly lists the model's former places once this build has run. A model that
// is created with a migrate_from has no use for it either, so those count too.
func (n *node) formerly() []schema.Relation {
	if n.site.origin != nil {
		return n.step.Moves[0].Result.Built.Formerly
	}
	if n.site.table == nil {
		return n.def.MigrateFrom
	}
	return n.site.built().Formerly
}

// findOutputs fills in the query's columns, and reports whether they are usable.
func (n *node) findOutputs(ctx context.Context, r reading) (bool, error) {
	def, step := n.def, n.step
	if n.unchanged(r) {
		step.QueryColumns, step.Next.Outputs = n.site.built().Outputs, n.site.built().Outputs
		return true, nil
	}
	if def.Materialized == model.Seed {
		if !n.inspectSeed() {
			return false, nil
		}
	} else {
		pivot := pivots.MatchString(step.Next.SQL)
		bound, complaint, err := n.bind(ctx, r, pivot)
		if err != nil {
			return false, err
		}
		step.QueryColumns, step.DynamicColumns = bound, pivot || r.loose
		if n.awaitsRows(r) && def.Materialized.KeepsHistory() && (r.pending || complaint != nil) {
			n.assumeColumns()
		}
		if complaint != nil {
			// A column that a PIVOT makes from rows yet to be built is no error yet.
			if n.awaitsRows(r) {
				return true, nil
			}
			n.report(*complaint)
			return false, nil
		}
	}
	return n.checkOutputs(ctx, r)
}

// unchanged reports whether the columns of the last build still hold, so that the
// query need not be bound.
func (n *node) unchanged(r reading) bool {
	def, old, table := n.def, n.site.built(), n.site.table
	if n.validating || table == nil || old.Definition != def.Definition || table.View != (def.Materialized == model.View) {
		return false
	}
	asBuilt := slices.Equal(table.Columns, old.Columns.Plain())
	if def.Materialized == model.Seed {
		return asBuilt && !n.options.FullRefresh && n.seedAsLoaded()
	}
	known := !def.Query.Opaque && !r.loose && r.same(old.Inputs) &&
		!slices.ContainsFunc(r.inputs, func(in state.Input) bool { return len(in.Columns) == 0 })
	return known && asBuilt && !def.DeclaresTypes() && !def.Materialized.KeepsHistory() &&
		old.SQL == n.step.Next.SQL && !pivots.MatchString(old.SQL)
}

// planStateless plans a view, table or seed: what is made anew loses nothing of its own.
func (n *node) planStateless(ctx context.Context, r reading) error {
	def, step, old := n.def, n.step, n.site.built()
	verdict := n.planAnew(r, step.Next.Outputs)
	upstream, _ := r.upstreamReplay(old.Inputs)
	if def.Materialized == model.View {
		upstream = model.Replay{}
	}
	n.mark(evolve.Replay(def.Replay, verdict.Changed, upstream))

	edited := old.Definition != def.Definition || verdict.Changed
	step.Action = decide.Rebuild
	switch {
	case n.site.table == nil:
		step.Action, step.Reason = decide.Create, "it is not built yet"
	case old.Materialized == "":
		step.Reason = "it replaces a relation that moult did not build"
		return n.displace(ctx)
	case old.Materialized == model.View && !n.site.table.View:
		step.Reason = "a table has taken the place of its view"
		return n.displace(ctx)
	case old.Materialized != def.Materialized:
		step.Reason = fmt.Sprintf("materialized changed from %s to %s", old.Materialized, def.Materialized)
		if old.Materialized.KeepsHistory() && !n.site.table.View {
			if err := n.loseTable(ctx, step.Reason); err != nil {
				return err
			}
			return n.planLeaving(ctx, r)
		}
	case step.Layout != nil && old.Definition == def.Definition && !n.seedAsLoaded():
		step.Reason = "an earlier release read its file differently"
	case edited && def.Materialized == model.Seed:
		step.Reason = "its file changed"
	case verdict.Changed:
		step.Reason = "its query changed"
	case len(step.Renamed) > 0:
		step.Reason = "a column was renamed"
	case edited:
		step.Reason = "its definition changed"
	case !r.same(old.Inputs) || !step.Next.Columns.Equal(old.Columns):
		step.Reason = "the columns of something that it reads changed"
	case def.Materialized == model.Table:
		step.Reason = "a table is rebuilt by every build"
	case n.options.FullRefresh:
		step.Reason = "--full-refresh"
	case step.Layout != nil:
		step.Reason = "its table was changed"
	case !n.site.record.Owner.Admits(n.owner):
		step.Reason = "--adopt"
	default:
		step.Action, step.Reason, step.FromScratch = decide.Skip, "unchanged", false
	}
	return nil
}

// planAnew has the relation made from its whole query, with the given columns. Each
// keeps its identity through a rename, so that descendants can follow.
func (n *node) planAnew(r reading, columns []schema.Column) compare.Verdict {
	step := n.step
	old, _ := n.settleIntent()
	before := old.Columns
	if table := n.site.table; table != nil {
		// Without transactional DDL, a build may have replaced the table and not its record.
		replaced := slices.Equal(table.Columns, columns)
		if len(before) == 0 || (!table.View && !replaced) {
			before = before.Identify(n.Naming, table.Columns, n.nextSeq())
		}
	}
	declared := n.declaredAmong(before.Names(), schema.Names(columns))
	verdict := n.judge(old, step.Next.SQL, step.Next.Outputs, r, declared)
	step.Renamed = evolve.Feasible(n.Naming, slices.Concat(declared, verdict.Renames), before.Names())
	n.replaceColumns(before.Renamed(n.Naming, step.Renamed), columns)
	return verdict
}

// replaceColumns notes how a relation that is made anew differs from the old one.
func (n *node) replaceColumns(before state.Columns, columns []schema.Column) {
	step := n.step
	step.FromScratch = true
	step.Next.Columns = n.withDeclaredNames(before.Identify(n.Naming, columns, n.nextSeq()))
	if n.site.table != nil && len(columns) > 0 {
		step.Changes = evolve.Rebuilt(n.Dialect, before.Plain(), columns)
	}
}

// displace deals with a relation that moult did not build, and that is in the way.
func (n *node) displace(ctx context.Context) error {
	if n.site.table.View {
		n.report(diag.Displaced.Warnf("%s replaces the view %s, which moult did not build", n.def.Name, n.site.relation))
		return nil
	}
	if err := n.loseTable(ctx, "a table that moult did not build"); err != nil {
		return err
	}
	// `archive false` speaks for the model's own rows, not for someone else's.
	n.step.Loss.Archive = state.ArchiveName(n.Dialect, n.def.Relation, n.time)
	n.report(diag.Displaced.Warnf("%s replaces the table %s, which moult did not build; it is archived as %s",
		n.def.Name, n.site.relation, n.step.Loss.Archive.Name).WithHint("`moult restore %s` brings it back.", n.def.Name))
	return nil
}

// lose marks the model's step as destructive.
func (n *node) lose(cause string) {
	step := n.step
	step.Loss = &decide.Loss{Cause: cause}
	if !n.def.NoArchive {
		step.Loss.Archive = state.ArchiveName(n.Dialect, n.def.Relation, n.time)
	}
	step.Next.Restored, step.Next.RestoredFrom = false, nil
	if n.site.built().Restored && !n.options.AllowHistoryLoss {
		n.report(diag.RestoredGuard.Errorf("%s was restored from an archive, and this build would discard history again: %s", n.def.Name, cause).
			WithHint("Change the model so that the step is not needed, or go on: moult build %s --allow-history-loss", n.rerunArguments()))
	}
}

func (n *node) rerunArguments() string {
	if n.options.FullRefresh {
		return n.def.Name + " --full-refresh"
	}
	return strings.TrimSpace(n.def.Name + " " + n.options.Flags())
}

// loseTable is lose for a step that replaces every row.
func (n *node) loseTable(ctx context.Context, cause string) (err error) {
	n.lose(cause)
	n.step.Loss.Rows, err = n.count(ctx, "")
	return err
}

// count counts the stored rows that meet a condition.
func (n *node) count(ctx context.Context, condition string) (int64, error) {
	if n.validating || n.site.table == nil {
		return 0, nil
	}
	return n.Count(ctx, n.site.relation, condition)
}

// mark lets descendants see that this build replays the model.
func (n *node) mark(span model.Replay) {
	id := fmt.Sprintf("%s@%d", n.def.Name, n.time.UnixMicro())
	n.step.Next.Replays = evolve.Marked(n.step.Next.Replays, state.Mark{ID: id, Span: span})
}
