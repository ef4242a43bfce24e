package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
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
func (n *node) checkLikelyRenames(ctx context.Context, built state.Built, verdict compare.Verdict, rows holder) error {
	if n.def.SetsSchemaPolicy || n.validating {
		return nil
	}
	var found []suspicion
	values := map[string]int64{}
	for _, s := range slices.Concat(n.movedExpressions(built), n.replacedColumns(built, verdict)) {
		if n.declaredColumn(s.To).DeclaredNew || slices.ContainsFunc(found, func(other suspicion) bool { return other.Rename == s.Rename }) {
			continue
		}
		// An edit that moult was told is no rename needs no second word when it is reverted.
		undone, err := n.succeeded(ctx, built, s.From, s.To)
		if err != nil {
			return err
		}
		for _, name := range []string{s.From, s.To} {
			if stored := rows.nameOf(n.Naming, built.Columns, name); stored != "" {
				if values[name], err = n.Count(ctx, rows.table.Relation, n.Naming.Syntax.Quote(stored)+" IS NOT NULL"); err != nil {
					return err
				}
			}
		}
		// A name that stays in use would hold its old values beside those of another meaning.
		if (values[s.From] > 0 || (s.moved && values[s.To] > 0)) && (!undone || s.moved) {
			found = append(found, s)
		}
	}
	if len(found) > 0 {
		n.found = slices.DeleteFunc(n.found, func(d diag.Diagnostic) bool { return d.Code == diag.ColumnLeft })
	}
	if moved := slices.DeleteFunc(slices.Clone(found), func(s suspicion) bool { return !s.moved }); len(moved) > 0 {
		n.reportMoved(moved, found, values)
		return nil
	}
	for _, s := range found {
		n.reportReplaced(s, built, values[s.From])
	}
	return nil
}

func (n *node) declaredColumn(name string) model.Column {
	if at := slices.IndexFunc(n.def.Columns, func(c model.Column) bool { return n.Naming.Same(c.Name, name) }); at >= 0 {
		return n.def.Columns[at]
	}
	return model.Column{}
}

// movedExpressions finds the stored columns whose expression, or one that reads the same
// columns, the query now gives under another name.
func (n *node) movedExpressions(built state.Built) (found []suspicion) {
	produced, outputs := built.Produced(n.Naming), n.step.Next.Outputs
	now := make(map[string]state.Meaning, len(outputs))
	for _, output := range outputs {
		now[n.Naming.Syntax.Key(output.Name)], _ = n.meaningOf(output.Name)
	}
	for _, column := range produced {
		was, _ := built.Meanings.Of(column.ID())
		own, stays := now[n.Naming.Syntax.Key(column.Name)]
		if was.Sources == "" || own.Expression == was.Expression {
			continue // a constant says nothing of what a column means
		}
		for _, output := range outputs {
			other, inUse := produced.Named(n.Naming, output.Name)
			before, _ := built.Meanings.Of(other.ID())
			after := now[n.Naming.Syntax.Key(output.Name)]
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
func (n *node) replacedColumns(built state.Built, verdict compare.Verdict) (found []suspicion) {
	produced, outputs := built.Produced(n.Naming), schema.Names(n.step.Next.Outputs)
	before := produced
	if len(built.Outputs) == 0 {
		before = built.Columns // of a table that moult did not build
	}
	for _, column := range before {
		if n.Naming.Has(slices.Concat(outputs, n.validityNames()), column.Name) || n.joins(column.Name) {
			continue
		}
		was, _ := built.Meanings.Of(column.ID())
		for _, name := range outputs {
			if _, stays := before.Named(n.Naming, name); stays {
				continue
			}
			now, _ := n.meaningOf(name)
			s := suspicion{Rename: schema.Rename{From: column.Name, To: name}}
			paired := func(r schema.Rename) bool { return n.Naming.Same(r.From, s.From) && n.Naming.Same(r.To, s.To) }
			_, stored := built.Columns.Named(n.Naming, name)
			switch declared := n.declaredColumn(name).MigrateFrom; {
			case len(declared) > 0 && !stored && n.project.Settings.Target.MissingMigrationOrigin != "":
				continue
			case len(declared) > 0 && !stored:
				s.why = fmt.Sprintf("%s finds no column %s to migrate from", name, declared[0])
			case slices.ContainsFunc(slices.Concat(verdict.Similar, verdict.Renames), paired) || (was.Sources != "" && was.Sources == now.Sources):
				s.why = "the similar " + name + " arrives"
			case verdict.Unparsed:
				s.why = name + " arrives, in a query that moult cannot parse"
			default:
				continue
			}
			found = append(found, s)
		}
	}
	return found
}

func (n *node) reportReplaced(s suspicion, built state.Built, values int64) {
	for i, change := range n.step.Changes {
		if change.From == "" && n.Naming.Same(change.Column, s.To) {
			n.step.Changes[i].Similar, n.step.Changes[i].Stops = s.From, true
		}
	}
	renamed := fmt.Sprintf("If it is a rename, declare it in the header: %s", n.declaration(s.To, s.From))
	if _, stored := built.Columns.Named(n.Naming, s.To); stored {
		renamed = fmt.Sprintf("If it is a rename, first give the stored %s another name, as it holds older values: %s",
			s.To, n.renameStatement(s.To, s.To+"_old"))
	}
	n.report(diag.LikelyRename.Errorf("%s.%s, which has %s, leaves the query while %s", n.def.Name, s.From, diag.Count(values, "stored value"), s.why).
		At(n.placeOfColumn(s.To)).
		WithHint("%s\nIf %s is a new column, declare that, and %s keeps its values: %s", renamed, s.To, s.From, n.declaration(s.To, "")))
}

// reportMoved gives one error for a swap or a chain, with the renames that lead there one by one.
func (n *node) reportMoved(moved, all []suspicion, values map[string]int64) {
	var renames []schema.Rename
	var moves, declarations, steps []string
	for _, s := range all {
		if !slices.ContainsFunc(renames, func(r schema.Rename) bool { return r.From == s.From || r.To == s.To }) {
			renames = append(renames, s.Rename)
			moves = append(moves, fmt.Sprintf("%s (%s) is now selected as %s (%d)", s.From, diag.Count(values[s.From], "stored value"), s.To, values[s.To]))
		}
		if declaration := n.headerName(s.To) + " (migrate_from [])"; !slices.Contains(declarations, declaration) {
			declarations = append(declarations, declaration)
		}
	}
	for _, rename := range n.throughFreeNames(renames) {
		steps = append(steps, fmt.Sprintf("  %d. change AS %s to AS %s, and build", len(steps)+1, rename.From, rename.To))
	}
	n.report(diag.LikelyRename.Errorf("columns of %s take each other's names: %s", n.def.Name, strings.Join(moves, ", and ")).
		At(n.placeOfColumn(moved[0].To)).
		WithHint("To have the stored values follow, undo the edit and rename one column in each build:\n%s\n"+
			"If the stored values are to stay under their present names, declare that: columns (%s)", strings.Join(steps, "\n"), strings.Join(declarations, ", ")))
}

// throughFreeNames orders renames so that each finds its new name free, with a spare name where none is.
func (n *node) throughFreeNames(renames []schema.Rename) (steps []schema.Rename) {
	for _, rename := range renames {
		if _, taken := n.step.Next.Columns.Named(n.Naming, rename.To); taken && n.Naming.After(renames, rename.To) == rename.To && n.storedNow(rename.To) {
			steps = append(steps, schema.Rename{From: rename.To, To: rename.To + "_old"})
		}
	}
	for {
		ordered, circular := n.Naming.Sequence(renames)
		if steps = append(steps, ordered...); len(circular) == 0 {
			return steps
		}
		spare := circular[0].From + "_spare"
		steps = append(steps, schema.Rename{From: circular[0].From, To: spare})
		renames, circular[0].From = circular, spare
	}
}

func (n *node) storedNow(name string) bool {
	return !slices.ContainsFunc(n.step.Changes, func(c evolve.Change) bool { return c.From == "" && n.Naming.Same(c.Column, name) })
}

func (n *node) placeOfColumn(name string) diag.Pos {
	if column := n.declaredColumn(name); column.Name != "" {
		return column.Pos
	}
	return n.def.Place("")
}

// declaration is the header's line for a column's origin, or for having none.
func (n *node) declaration(column, origin string) string {
	if origin == "" {
		return fmt.Sprintf("columns (%s (migrate_from []))", n.headerName(column))
	}
	return fmt.Sprintf("columns (%s (migrate_from %s))", n.headerName(column), n.headerName(origin))
}

// headerName spells a stored name as a header has to.
func (n *node) headerName(name string) string {
	plain := !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
	if plain && n.Naming.Same(n.Naming.Syntax.Stored(name, false), name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

func (n *node) renameStatement(from, to string) string {
	return fmt.Sprintf("ALTER TABLE %s RENAME COLUMN %s TO %s", n.Dialect.Name(n.site.relation), n.Naming.Syntax.Quote(from), n.Naming.Syntax.Quote(to))
}
