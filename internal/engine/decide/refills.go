package decide

import (
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/shell"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/schema"
)

// planRefill picks the columns to fill for stored rows, and says so.
func (d *decider) planRefill(built state.Built, verdict compare.Verdict) string {
	def, step := d.def, d.step
	gained := built.SQL != "" && !verdict.Changed && !def.NoRefill
	columns := slices.DeleteFunc(slices.Clone(built.Refill), func(name string) bool {
		return !d.Naming.Has(schema.Names(step.Next.Outputs), name)
	})
	for _, change := range step.Changes {
		wanted := change.Kind == evolve.Replace ||
			(change.Kind == evolve.Add && gained && !d.Naming.Has(def.ResultColumns, change.Column))
		if wanted && !change.Stops && !slices.Contains(columns, change.Column) {
			columns = append(columns, change.Column)
		}
	}
	returned := d.returnedColumns(built)
	for _, name := range returned {
		if !slices.Contains(columns, name) {
			columns = append(columns, name)
		}
	}
	if asked := d.askedRefills(); len(asked) > 0 {
		columns, step.OnlyRefill = append(asked, slices.DeleteFunc(columns, func(name string) bool {
			return d.Naming.Has(asked, name)
		})...), true
		returned = slices.DeleteFunc(returned, func(name string) bool { return d.Naming.Has(asked, name) })
	}
	names := strings.Join(columns, ", ")
	switch {
	case len(columns) == 0:
		return ""
	case def.Materialized == model.Snapshot:
		return "a snapshot is not refilled, so old versions have no " + names
	case len(def.UniqueKey) == 0:
		return "there is no unique_key to refill by, so old rows have no " + names
	}
	step.Action, step.Refills, step.Returned, step.OnlyGaps = Refill, columns, returned, verdict.Changed
	return "refills " + names + " where the source still has the row"
}

// returnedColumns names the stored columns that an earlier query wrote or kept, the last one lacked, and this
// one has again.
func (d *decider) returnedColumns(built state.Built) (names []string) {
	produced := built.Produced(d.Naming)
	if d.def.NoRefill || d.def.Strategy == model.Append || len(produced) == 0 {
		return nil
	}
	for _, output := range d.step.Next.Outputs {
		column, stored := built.Columns.Named(d.Naming, output.Name)
		_, wasWritten := produced.ByID(column.ID())
		_, known := built.Meanings.Of(column.ID())
		if stored && known && !wasWritten && !d.declaredColumn(output.Name).DeclaredNew {
			names = append(names, column.Name)
		}
	}
	return names
}

// askedRefills gives the columns that --refill names, and has the table archived if they hold values.
func (d *decider) askedRefills() (columns []string) {
	def, outputs := d.def, schema.Names(d.step.Next.Outputs)
	for _, name := range d.Options.RefillsOf(def.Name) {
		column, stored := d.step.Next.Columns.Named(d.Naming, d.Naming.Syntax.Stored(name, false))
		if !stored {
			column, stored = d.step.Next.Columns.Named(d.Naming, name)
		}
		refuse := func(why, hint string) {
			d.report(diag.BadRefill.Errorf("%s.%s cannot be refilled: %s", def.Name, name, why).WithHint("%s", hint))
		}
		switch {
		case def.Materialized != model.Incremental:
			refuse("a snapshot's old versions are not its query's rows", "Leave out --refill.")
		case !stored || !d.Naming.Has(outputs, column.Name):
			refuse("its query writes no such column", ColumnHint(name, outputs))
		case len(def.UniqueKey) == 0:
			refuse("the model does not find its stored rows by a unique_key",
				"Give it one, and a strategy other than append.\n"+d.refreshHint())
		case d.Naming.Has(columns, column.Name):
		case d.Naming.Has(def.UniqueKey, column.Name):
			refuse("stored rows are found by it", "Name a column that is not in the unique_key.")
		default:
			columns = append(columns, column.Name)
			d.keepOverwritten(column.Name)
		}
	}
	return columns
}

// checkRefillAlone refuses a --refill where the step has more to do than fill stored rows.
func (d *decider) checkRefillAlone() {
	def, step := d.def, d.step
	switch {
	case slices.ContainsFunc(d.decision.Diagnostics, func(found diag.Diagnostic) bool {
		return found.Code == diag.BadRefill
	}):
	case step.FromScratch || !def.Materialized.KeepsHistory():
		d.report(diag.BadRefill.Errorf("%s is built from its whole query, so it has no stored rows to refill", def.Name).
			WithHint("Leave out --refill."))
	case step.Backfills(d.Options):
		d.report(diag.BadRefill.Errorf("a refill of %s covers all its stored rows, so it takes no window", def.Name).
			WithHint("Run the backfill and the refill as two builds."))
	case step.NewCursor:
		d.refuseRefillAlone("its cursor has changed")
	case def.Delta != nil && def.Delta.SQL() == def.Query.SQL() && d.readsItself():
		d.report(diag.BadRefill.Errorf("the warehouse rejects the full query of %s, which a refill runs", def.Name).
			WithHint("Mend the query that it has where is_incremental() is false."))
	}
}

func (d *decider) readsItself() bool {
	return slices.ContainsFunc(d.def.Query.Parts, func(part model.Part) bool { return part.Hole == model.ThisHole })
}

func (d *decider) refuseRefillAlone(why string) {
	d.report(diag.BadRefill.Errorf("%s cannot be refilled alone: %s", d.def.Name, why).
		WithHint("Build it without --refill first."))
}

func (d *decider) refillFlag(column string) string {
	return "--refill " + shell.Word(d.def.Name+"."+column)
}

func (d *decider) keepOverwritten(name string) {
	for _, column := range d.decision.StoredRows.Columns {
		if d.Naming.Same(column.As, name) && d.step.Loss == nil && !d.askOfColumn(IsEmpty, d.Stored.Table, column.Name).Yes {
			d.loseTable("a refill overwrites " + name)
		}
	}
}

// suggestRefill tells how to fill the columns that this build adds and leaves empty in the stored rows.
func (d *decider) suggestRefill() {
	def := d.def
	if def.Materialized != model.Incremental || len(def.UniqueKey) == 0 {
		return
	}
	var names, flags []string
	for _, change := range d.step.Changes {
		if change.Kind == evolve.Add && !change.Stops && !d.Naming.Has(d.step.Refills, change.Column) {
			names, flags = append(names, change.Column), append(flags, d.refillFlag(change.Column))
		}
	}
	if len(names) > 0 && !d.decision.Diagnostics.HasErrors() {
		d.report(diag.EmptyInOldRows.Noticef("the stored rows of %s get no values for %s", def.Name,
			strings.Join(names, ", ")).
			WithHint("To fill those that the source still has: moult build %s", strings.Join(flags, " ")))
	}
}
