package decide

import (
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/schema"
)

// suspicion is a stored column that may have been renamed, with no proof or declaration.
type suspicion struct {
	schema.Rename
	// why completes "the stored column ...".
	why string
	// moved means that one of the two names is in use before and after, as in a swap or a chain.
	moved bool
}

// checkLikelyRenames stops a build that would split a column's history over two columns,
// or give one column two meanings. built is the table's state after the renames that are made.
func (d *decider) checkLikelyRenames(built state.Built, verdict compare.Verdict, rows historyTable) {
	if d.def.SetsSchemaPolicy {
		return
	}
	var found []suspicion
	values := map[string]int64{}
	for _, s := range slices.Concat(d.movedExpressions(built), d.replacedColumns(built, verdict)) {
		if d.declaredColumn(s.To).DeclaredNew ||
			slices.ContainsFunc(found, func(other suspicion) bool { return other.Rename == s.Rename }) {
			continue
		}
		// An edit that moult was told is no rename needs no second word when it is reverted.
		undone := d.succeeded(built, s.From, s.To)
		for _, name := range []string{s.From, s.To} {
			if stored := rows.nameOf(d.Naming, built.Columns, name); stored != "" {
				values[name] = d.countValues(rows.Table, stored)
			}
		}
		// A name that stays in use would hold its old values beside those of another meaning.
		if (values[s.From] > 0 || (s.moved && values[s.To] > 0)) && (!undone || s.moved) {
			found = append(found, s)
		}
	}
	if len(found) > 0 {
		d.decision.Diagnostics = slices.DeleteFunc(d.decision.Diagnostics, func(other diag.Diagnostic) bool {
			return other.Code == diag.ColumnLeft
		})
	}
	if moved := slices.DeleteFunc(slices.Clone(found), func(s suspicion) bool { return !s.moved }); len(moved) > 0 {
		d.reportMoved(moved, found, values)
		return
	}
	for _, s := range found {
		d.reportReplaced(s, built, values[s.From])
	}
}

// movedExpressions finds the stored columns whose expression, or one that reads the same
// columns, the query now gives under another name.
func (d *decider) movedExpressions(built state.Built) (found []suspicion) {
	produced, outputs := built.Produced(d.Naming), d.step.Next.Outputs
	now := make(map[string]state.Meaning, len(outputs))
	for _, output := range outputs {
		now[d.Naming.Syntax.Key(output.Name)], _ = d.meaningOf(output.Name)
	}
	for _, column := range produced {
		was, _ := built.Meanings.Of(column.ID())
		own, stays := now[d.Naming.Syntax.Key(column.Name)]
		if was.Sources == "" || own.Expression == was.Expression {
			continue // a constant says nothing of what a column means
		}
		for _, output := range outputs {
			other, inUse := produced.Named(d.Naming, output.Name)
			before, _ := built.Meanings.Of(other.ID())
			after := now[d.Naming.Syntax.Key(output.Name)]
			takesExpression := after.Expression == was.Expression && before.Expression != was.Expression
			// A column that starts to read what another stops reading has its place.
			takesSources := after.Sources == was.Sources && before.Sources != was.Sources && own.Sources != was.Sources && inUse
			if (takesExpression && (stays || inUse)) || takesSources {
				found = append(found, suspicion{Rename: schema.Rename{From: column.Name, To: output.Name}, moved: true})
			}
		}
	}
	return found
}

// replacedColumns pairs the stored columns that leave the query with those that may take their place.
func (d *decider) replacedColumns(built state.Built, verdict compare.Verdict) (found []suspicion) {
	produced, outputs := built.Produced(d.Naming), schema.Names(d.step.Next.Outputs)
	before := produced
	if len(built.Outputs) == 0 {
		before = built.Columns // of a table that moult did not build
	}
	// Another tool may have added columns since moult's last build, from a query that is not known.
	unknown := func(column state.Column) bool {
		_, recorded := built.Meanings.Of(column.ID())
		return d.def.Conventions.SharesTables && (built.SQL == "" || !recorded)
	}
	for _, column := range built.Columns {
		if _, listed := before.ByID(column.ID()); !listed && unknown(column) {
			before = append(slices.Clip(before), column)
		}
	}
	for _, column := range before {
		if d.Naming.Has(slices.Concat(outputs, d.step.AddedNames()), column.Name) || d.joins(column.Name) {
			continue
		}
		was, _ := built.Meanings.Of(column.ID())
		for _, name := range outputs {
			if _, stays := before.Named(d.Naming, name); stays || d.renameRefused(name) {
				continue
			}
			now, _ := d.meaningOf(name)
			s := suspicion{Rename: schema.Rename{From: column.Name, To: name}}
			paired := func(r schema.Rename) bool { return d.Naming.Same(r.From, s.From) && d.Naming.Same(r.To, s.To) }
			_, stored := built.Columns.Named(d.Naming, name)
			switch declared := d.declaredColumn(name).MigrateFrom; {
			case len(declared) > 0 && !stored && d.MissingOrigin != "":
				continue
			case len(declared) > 0 && !stored:
				s.why = fmt.Sprintf("%s finds no column %s to migrate from", name, declared[0])
			case slices.ContainsFunc(slices.Concat(verdict.Similar, verdict.Renames), paired) ||
				(was.Sources != "" && was.Sources == now.Sources):
				s.why = "the similar " + name + " arrives"
			case verdict.Unparsed:
				s.why = name + " arrives, in a query that moult cannot parse"
			case unknown(column):
				s.why = name + " arrives, and the query that built the table is not known"
			default:
				continue
			}
			found = append(found, s)
		}
	}
	return found
}

// renameRefused reports whether the build already stops because the warehouse cannot give a column this name.
func (d *decider) renameRefused(to string) bool {
	return slices.ContainsFunc(d.step.ColumnMigrations, func(m ColumnMigration) bool {
		return m.Decision == evolve.Unsupported && d.Naming.Same(m.To, to)
	})
}

func (d *decider) reportReplaced(s suspicion, built state.Built, values int64) {
	for i, change := range d.step.Changes {
		if change.From == "" && d.Naming.Same(change.Column, s.To) {
			d.step.Changes[i].Similar, d.step.Changes[i].Stops = s.From, true
		}
	}
	renamed := fmt.Sprintf("If it is a rename, declare it in %s: %s", d.def.SettingsPlace(), d.declaration(s.To, s.From))
	if _, stored := built.Columns.Named(d.Naming, s.To); stored {
		renamed = fmt.Sprintf("If it is a rename, first give the stored %s another name, as it holds older values: %s",
			s.To, d.renameStatement(s.To, s.To+"_old"))
	}
	d.report(diag.LikelyRename.Errorf("%s.%s, which has %s, leaves the query while %s",
		d.def.Name, s.From, diag.Count(values, "stored value"), s.why).
		At(d.placeOfColumn(s.To)).
		WithHint("%s\nIf %s is a new column, declare that, and %s keeps its values: %s",
			renamed, s.To, s.From, d.declaration(s.To, "")))
}

// reportMoved gives one error for a swap or a chain, with the renames that lead there one by one.
func (d *decider) reportMoved(moved, all []suspicion, values map[string]int64) {
	var renames []schema.Rename
	var moves, newNames, steps []string
	for _, s := range all {
		if !slices.ContainsFunc(renames, func(r schema.Rename) bool { return r.From == s.From || r.To == s.To }) {
			renames = append(renames, s.Rename)
			moves = append(moves, fmt.Sprintf("%s (%s) is now selected as %s (%d)",
				s.From, diag.Count(values[s.From], "stored value"), s.To, values[s.To]))
		}
		if !slices.Contains(newNames, s.To) {
			newNames = append(newNames, s.To)
		}
	}
	for _, rename := range d.throughFreeNames(renames) {
		steps = append(steps, fmt.Sprintf("  %d. change AS %s to AS %s, and build", len(steps)+1, rename.From, rename.To))
	}
	d.report(diag.LikelyRename.Errorf("columns of %s take each other's names: %s", d.def.Name,
		strings.Join(moves, ", and ")).
		At(d.placeOfColumn(moved[0].To)).
		WithHint("To have the stored values follow, undo the edit and rename one column in each build:\n%s\n"+
			"If the stored values are to stay under their present names, declare that: %s",
			strings.Join(steps, "\n"), d.declarations("", newNames...)))
}

// throughFreeNames orders renames so that each finds its new name free, with a spare name where none is.
func (d *decider) throughFreeNames(renames []schema.Rename) (steps []schema.Rename) {
	for _, rename := range renames {
		if _, taken := d.step.Next.Columns.Named(d.Naming, rename.To); taken &&
			d.Naming.After(renames, rename.To) == rename.To && d.storedNow(rename.To) {
			steps = append(steps, schema.Rename{From: rename.To, To: rename.To + "_old"})
		}
	}
	for {
		ordered, circular := d.Naming.Sequence(renames)
		if steps = append(steps, ordered...); len(circular) == 0 {
			return steps
		}
		spare := circular[0].From + "_spare"
		steps = append(steps, schema.Rename{From: circular[0].From, To: spare})
		renames, circular[0].From = circular, spare
	}
}

func (d *decider) storedNow(name string) bool {
	return !slices.ContainsFunc(d.step.Changes, func(c evolve.Change) bool {
		return c.From == "" && d.Naming.Same(c.Column, name)
	})
}
