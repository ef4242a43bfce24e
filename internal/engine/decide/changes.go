package decide

import (
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/schema"
)

// planChanges applies on_schema_change to a table whose state, after renames, is built.
func (d *decider) planChanges(built state.Built, verdict compare.Verdict, rows historyTable) {
	def, step := d.def, d.step
	step.Changes = evolve.Diff(d.Dialect, def.OnSchemaChange, built.Columns.Plain(), d.wantedColumns(built.Columns))
	var lost []string
	for i := range step.Changes {
		change := &step.Changes[i]
		d.castIfIgnored(change)
		if into := d.joinTarget(change.Column); into != "" {
			change.Kind, change.Into, change.Stops, change.Destructive = evolve.Join, into, false, true
		}
		if at := slices.IndexFunc(verdict.Similar, func(r schema.Rename) bool {
			return d.Naming.Same(r.To, change.Column)
		}); at >= 0 && change.From == "" {
			change.Similar = verdict.Similar[at].From
		}
		d.weigh(change, rows.Table, rows.nameOf(d.Naming, built.Columns, change.Column))
		d.castIfUnrelated(change)
		if change.Destructive = change.Destructive && step.History.IsZero(); change.Destructive {
			lost = append(lost, string(change.Kind)+" "+change.Column)
		}
		d.reportChange(*change)
	}
	if len(lost) > 0 {
		d.lose(strings.Join(lost, ", "))
	}
	step.Next.Columns = built.Columns.Identify(d.Naming, evolve.Result(built.Columns.Plain(), step.Changes), d.NextSeq)
	d.recordColumns(built.Meanings)
	d.planComparison(built)
	d.checkMatching(built)
	d.checkJoins(built, rows)
	d.checkLikelyRenames(built, verdict, rows)
	d.noteStoredRows(built, rows)
	d.planNewKeys(built)
	d.planRetypedKey(built)
	if verdict.Unparsed && !d.decision.Diagnostics.HasErrors() &&
		!slices.Equal(schema.Names(built.Outputs), schema.Names(step.Next.Outputs)) && step.Renaming == nil {
		d.report(diag.NotDetected.Warnf("the columns of %s changed, and its query could not be parsed, "+
			"so no rename is detected", def.Name).
			WithHint("If a column was renamed, declare it: %s.", d.declaration("new_name", "old_name")))
	}
	if step.History.IsZero() {
		d.checkSupport(built, rows)
	}
}

// castIfIgnored has a model with loose columns that ignores changes write each value in the stored type, as dbt does.
// A value that does not fit fails the write. Only text is given more room, whatever the policy.
func (d *decider) castIfIgnored(change *evolve.Change) {
	switch {
	case !d.def.Conventions.LooseColumns || !change.Stops:
	case change.Kind == evolve.Widen && d.Dialect.ParseType(change.From).Kind == schema.Text:
		change.Stops = false
	case d.def.OnSchemaChange == model.IgnoreChanges:
		change.Kind, change.Stops = evolve.Keep, false
	}
}

// castIfUnrelated does the same under append_new_columns, for a type that the stored one cannot be widened to.
func (d *decider) castIfUnrelated(change *evolve.Change) {
	if d.def.Conventions.LooseColumns && d.def.OnSchemaChange == model.AppendNewColumns && change.Stops &&
		change.Kind == evolve.Convert {
		change.Kind, change.Stops = evolve.Keep, false
	}
}

// weigh looks at the values that a change touches, in the column that is stored
// under a name: whether they survive a conversion, and how many are lost.
func (d *decider) weigh(change *evolve.Change, table *adapters.Table, stored string) {
	if stored == "" {
		return
	}
	if change.Kind == evolve.Convert && evolve.Widens(d.def.OnSchemaChange) && d.askOfColumn(IsEmpty, table, stored).Yes {
		change.Kind, change.Stops, change.Empty = evolve.Replace, false, true
		return
	}
	if change.Stops {
		return
	}
	if declared := d.declaresWayOut(*change); declared || change.Kind == evolve.Convert {
		if !d.altersValues(table, stored, change.From, change.To) {
			change.Kind = evolve.Convert
		} else if !declared {
			change.Kind, change.Destructive = evolve.Replace, true
		}
	}
	if change.Destructive {
		change.Values = d.countValues(table, stored)
	}
}

// declaresWayOut reports whether the model declares the type of a column that cannot be widened to hold it.
func (d *decider) declaresWayOut(change evolve.Change) bool {
	return change.Kind == evolve.Keep && change.From != "" && change.To != "" &&
		evolve.Widens(d.def.OnSchemaChange) && evolve.Uncovered(d.Dialect, change.From, change.To) &&
		slices.ContainsFunc(d.def.Columns, func(c model.Column) bool {
			return c.Type != "" && d.Naming.Same(c.Name, change.Column)
		})
}

func (d *decider) reportChange(change evolve.Change) {
	def, policy := d.def, d.def.OnSchemaChange
	at, name := def.Place("on_schema_change"), def.Name+"."+change.Column
	stop := func(hint, format string, args ...any) {
		found := diag.SchemaChangeStopped.Errorf(format, args...).At(at)
		found.Message += ", which on_schema_change " + string(policy) + " does not allow"
		d.report(found.WithHint("%s\n%s", hint, d.refreshHint()))
	}
	rename := " If it was renamed, " + d.declareRename()
	set := func(value string) string { return d.step.assignment("on_schema_change", value) }
	switch {
	case change.Stops && change.From == "":
		stop("Take it out of the query, or set "+set("append_new_columns")+"."+rename,
			"%s (%s) is new", name, change.To)
	case change.Stops && change.To == "":
		stop("Put it back, or set "+set("append_new_columns")+" to keep it or sync_all_columns to drop it."+rename,
			"%s (%s) is gone from the query", name, change.From)
	case change.Stops:
		way := "append_new_columns"
		if change.Kind == evolve.Convert {
			way = "sync_all_columns, which converts the stored values if all survive and else archives the table and " +
				"replaces the column"
		}
		stop("Cast it to "+change.From+" in the query, or set "+set(way)+".",
			"%s is stored as %s and would become %s", name, change.From, change.To)
	case change.Kind != evolve.Keep:
	case change.From == "":
		d.report(diag.ColumnLeft.Warnf("%s is new, and is not written under on_schema_change ignore", name).At(at))
	case change.To == "" && policy == model.IgnoreChanges:
		d.report(diag.ColumnLeft.Warnf("%s is gone from the query; it keeps its stored values and is NULL in new rows", name).
			At(at))
	case change.To == "":
		hint := set("sync_all_columns") + " would archive the table and drop it."
		if def.Snapshot.Stamps != nil {
			hint = "" // dbt keeps such a column too, and has no on_schema_change for a snapshot
		} else if def.Conventions.SharesTables && !def.SetsSchemaPolicy {
			hint = "To build this model again, dbt will need " + set("append_new_columns") + ".\n" + hint
		}
		d.report(diag.ColumnLeft.Noticef("%s is gone from the query; it is kept with its stored values "+
			"and is NULL in new rows", name).At(at).WithHint("%s", hint))
	}
}

// checkSupport asks the warehouse whether it can make each change to this table.
func (d *decider) checkSupport(built state.Built, rows historyTable) {
	allowed := slices.DeleteFunc(slices.Clone(d.step.Changes), func(c evolve.Change) bool { return c.Stops })
	for _, change := range evolve.Remaining(d.Dialect, allowed, built.Columns.Plain()) {
		name := change.Column.Name
		if stored := rows.nameOf(d.Naming, built.Columns, name); stored != "" {
			change.Column.Name = stored
		}
		if refusal := d.refusal(change); refusal != nil {
			d.report(diag.ChangeUnsupported.Errorf("the warehouse cannot %s %s.%s: %s",
				change.Kind, d.def.Name, name, refusal.Reason).
				WithHint("%s", refusal.Remedy))
		}
	}
}
