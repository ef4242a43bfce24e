package decide

import (
	"fmt"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/schema"
)

// planStateless plans a view, table or seed: what is built from scratch loses nothing of its own.
func (d *decider) planStateless() {
	def, step, old := d.def, d.step, d.Stored.Built()
	verdict := d.planFromScratch(step.Next.Outputs)
	upstream, _ := d.Inputs.upstreamReplay(old.Inputs)
	if def.Materialized == model.View {
		upstream = model.Replay{}
	}
	d.mark(evolve.Replay(def.Replay, verdict.Changed, upstream))

	edited := (old.Definition != def.Definition && !d.Stored.Assumed) || verdict.Changed
	step.Action = Rebuild
	switch {
	case d.Stored.Table == nil:
		step.Action, step.Reason = Create, "it is not built yet"
	case old.Materialized == "":
		step.Reason = "it replaces a relation that moult did not build"
		d.displace()
	case old.Materialized == model.View && !d.Stored.Table.View:
		step.Reason = "a table has taken the place of its view"
		d.displace()
	case old.Materialized != def.Materialized:
		step.Reason = fmt.Sprintf("materialized changed from %s to %s", old.Materialized, def.Materialized)
		if old.Materialized.KeepsHistory() && !d.Stored.Table.View {
			d.loseTable(step.Reason)
			d.planLeaving()
		}
	case d.SeedRulesDiffer:
		step.Reason = "an earlier release read its file differently"
	case edited && def.Materialized == model.Seed:
		step.Reason = "its file changed"
	case verdict.Changed:
		step.Reason = "its query changed"
	case len(step.Renamed) > 0:
		step.Reason = "a column was renamed"
	case edited:
		step.Reason = "its definition changed"
	case !d.Inputs.Same(old.Inputs) || !step.Next.Columns.Equal(old.Columns):
		step.Reason = "the columns of something that it reads changed"
	case def.Materialized == model.Table:
		step.Reason = "a table is rebuilt by every build"
	case def.Conventions.AlwaysBuilt:
		step.Reason = "a " + string(def.Materialized) + " is rebuilt by every build"
	case d.Options.FullRefresh:
		step.Reason = "--full-refresh"
	case step.Layout != nil:
		step.Reason = "its table was changed"
	case !d.Stored.Record.Owner.Admits(d.Owner):
		step.Reason = "--adopt"
	default:
		step.Action, step.Reason, step.FromScratch = Skip, "unchanged", false
	}
}

// planFromScratch has the relation made from its whole query, with the given columns. Each
// keeps its identity through a rename, so that descendants can follow.
func (d *decider) planFromScratch(columns []schema.Column) compare.Verdict {
	step := d.step
	old, _ := d.Stored.Settled(d.Naming)
	before := old.Columns
	if table := d.Stored.Table; table != nil {
		// Without transactional DDL, a build may have replaced the table and not its record.
		replaced := slices.Equal(table.Columns, columns)
		if len(before) == 0 || (!table.View && !replaced) {
			before = before.Identify(d.Naming, table.Columns, d.NextSeq)
		}
	}
	declared := step.DeclaredRenames(d.Naming, before.Names(), schema.Names(columns))
	verdict := d.compareQuery(old, declared)
	step.Renamed = evolve.Feasible(d.Naming, slices.Concat(declared, verdict.Renames), before.Names())
	d.replaceColumns(before.Renamed(d.Naming, step.Renamed), columns)
	return verdict
}

// replaceColumns notes how a relation that is built from scratch differs from the old one.
func (d *decider) replaceColumns(before state.Columns, columns []schema.Column) {
	step := d.step
	step.FromScratch = true
	step.Next.Columns = d.withDeclaredNames(before.Identify(d.Naming, columns, d.NextSeq))
	if d.Stored.Table != nil && len(columns) > 0 {
		step.Changes = evolve.Rebuilt(d.Dialect, before.Plain(), columns)
	}
}

// displace deals with a relation that moult did not build, and that is in the way.
func (d *decider) displace() {
	if d.def.Conventions.SharesTables {
		// The table is this model's, but may have been an incremental one.
		if !d.Stored.Table.View {
			d.loseTable("a table whose last build is not known")
		}
		return
	}
	if d.Stored.Table.View && !d.Stored.Table.Materialized {
		d.report(diag.Displaced.Warnf("%s replaces the view %s, which moult did not build", d.def.Name, d.Stored.Relation))
		return
	}
	d.loseTable("a table that moult did not build")
	// `archive false` speaks for the model's own rows, not for someone else's.
	d.step.Loss.Archive = state.ArchiveName(d.Dialect, d.def.Relation, d.Time)
	d.report(diag.Displaced.Warnf("%s replaces the table %s, which moult did not build; it is archived as %s",
		d.def.Name, d.Stored.Relation, d.step.Loss.Archive.Name).WithHint("`moult restore %s` brings it back.", d.def.Name))
}
