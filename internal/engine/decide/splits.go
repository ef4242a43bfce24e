package decide

import (
	"fmt"
	"slices"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// succeeded reports whether the records show that moult added one stored column in
// the build in which another left the query.
func (d *decider) succeeded(built state.Built, added, left string) bool {
	newer, _ := built.Columns.Named(d.Naming, added)
	older, stored := built.Columns.Named(d.Naming, left)
	if !stored || !newer.Added() || d.Stored.Record == nil {
		return false
	}
	records := d.ask(Question{Asks: PastRecords}).Records
	has := func(columns state.Columns, column state.Column) bool {
		_, ok := columns.ByID(column.ID())
		return ok
	}
	first := slices.IndexFunc(records, func(r *state.Record) bool { return has(r.Built.Columns, newer) })
	if first < 0 {
		return false
	}
	then := records[first].Built
	wasProduced := first == 0 || len(records[first-1].Built.Outputs) == 0 ||
		has(records[first-1].Built.Produced(d.Naming), older)
	return wasProduced && has(then.Columns, older) && has(then.Produced(d.Naming), newer) &&
		!has(then.Produced(d.Naming), older)
}

// resolveConflict decides a declared rename of which both names are stored.
func (w *renamer) resolveConflict(column model.Column, from string) evolve.Decision {
	name, to := w.def.Name, column.Name
	if w.succeeded(w.built, to, from) && !w.Naming.Has(schema.Names(w.step.Next.Outputs), from) {
		return evolve.JoinSplit
	}
	values := map[string]int64{from: w.countValues(w.Stored.Table, from), to: w.countValues(w.Stored.Table, to)}
	hint := fmt.Sprintf("To go on with the values of %s, set the other column aside: %s", from,
		w.renameStatement(to, to+"_old"))
	if values[to] == 0 {
		hint = fmt.Sprintf("%s is empty, so it can go: ALTER TABLE %s DROP COLUMN %s",
			to, w.Dialect.Name(w.Stored.Relation), w.Naming.Syntax.Quote(to))
	}
	w.report(diag.MigrationConflict.Errorf("%s is to rename %s (%s) to %s, and its table has that column too (%s)",
		name, from, diag.Count(values[from], "value"), to, diag.Count(values[to], "value")).At(column.Pos).
		WithHint("%s\nTo keep the two columns as they are, declare: %s", hint, w.declaration(to, "")))
	return evolve.Conflict
}

// joins reports whether a stored column is to be joined into another.
func (d *decider) joins(name string) bool { return d.joinTarget(name) != "" }

func (d *decider) joinTarget(name string) string {
	for _, m := range d.step.ColumnMigrations {
		if m.Decision == evolve.JoinSplit && d.Naming.Same(m.From, name) {
			return m.To
		}
	}
	return ""
}

// checkJoins stops a join whose older values do not fit the newer column, and notes the others' former names.
func (d *decider) checkJoins(built state.Built, rows historyTable) {
	next := &d.step.Next
	for _, change := range d.step.Changes {
		if change.Kind != evolve.Join {
			continue
		}
		into, _ := next.Columns.Named(d.Naming, change.Into)
		next.Columns = next.Columns.WithFormerNames(d.Naming, into.Name, change.Column)
		if evolve.Fits(d.Dialect, change.From, into.Type) {
			continue
		}
		if d.altersValues(rows.Table, rows.nameOf(d.Naming, built.Columns, change.Column), change.From, into.Type) {
			d.report(diag.MigrationConflict.Errorf("%s.%s cannot be joined into %s: its %s values do not all fit in %s",
				d.def.Name, change.Column, into.Name, change.From, into.Type).
				At(d.placeOfColumn(into.Name)).
				WithHint("Cast %s to a type that holds both in the query, or keep the two columns as they are: %s",
					into.Name, d.declaration(into.Name, "")))
		}
	}
}
