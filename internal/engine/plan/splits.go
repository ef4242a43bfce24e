package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// succeeded reports whether the records show that moult added one stored column in
// the build in which another left the query.
func (n *node) succeeded(ctx context.Context, built state.Built, added, left string) (bool, error) {
	newer, _ := built.Columns.Named(n.Naming, added)
	older, stored := built.Columns.Named(n.Naming, left)
	if !stored || !newer.Added() || n.site.record == nil {
		return false, nil
	}
	var records []*state.Record
	err := n.With(ctx, func(c adapters.Conn) (err error) {
		places := slices.DeleteFunc(append([]schema.Relation{n.site.record.Relation}, n.site.built().Formerly...), func(r schema.Relation) bool { return n.Record(r) == nil })
		records, err = state.Store{Conn: c, Dialect: n.Dialect}.History(ctx, places)
		return err
	})
	has := func(columns state.Columns, column state.Column) bool {
		_, ok := columns.ByID(column.ID())
		return ok
	}
	first := slices.IndexFunc(records, func(r *state.Record) bool { return has(r.Built.Columns, newer) })
	if first < 0 {
		return false, err
	}
	then := records[first].Built
	wasProduced := first == 0 || len(records[first-1].Built.Outputs) == 0 || has(records[first-1].Built.Produced(n.Naming), older)
	return wasProduced && has(then.Columns, older) && has(then.Produced(n.Naming), newer) && !has(then.Produced(n.Naming), older), err
}

// resolveConflict decides a declared rename of which both names are stored.
func (w *renamer) resolveConflict(ctx context.Context, column model.Column, from string) (evolve.Decision, error) {
	name, to := w.def.Name, column.Name
	split, err := w.succeeded(ctx, w.built, to, from)
	if err != nil {
		return "", err
	}
	values := map[string]int64{}
	for _, stored := range []string{from, to} {
		found, _ := w.Naming.Find(w.site.table.Columns, stored)
		if values[stored], err = w.count(ctx, w.Naming.Syntax.Quote(found.Name)+" IS NOT NULL"); err != nil {
			return "", err
		}
	}
	if split && !w.Naming.Has(schema.Names(w.step.Next.Outputs), from) {
		return evolve.JoinSplit, nil
	}
	hint := fmt.Sprintf("To go on with the values of %s, set the other column aside: %s", from, w.renameStatement(to, to+"_old"))
	if values[to] == 0 {
		hint = fmt.Sprintf("%s is empty, so it can go: ALTER TABLE %s DROP COLUMN %s", to, w.Dialect.Name(w.site.relation), w.Naming.Syntax.Quote(to))
	}
	w.report(diag.MigrationConflict.Errorf("%s is to rename %s (%s) to %s, and its table has that column too (%s)",
		name, from, diag.Count(values[from], "value"), to, diag.Count(values[to], "value")).At(column.Pos).
		WithHint("%s\nTo keep the two columns as they are, declare: %s", hint, w.declaration(to, "")))
	return evolve.Conflict, nil
}

// joins reports whether a stored column is to be joined into another.
func (n *node) joins(name string) bool { return n.joinTarget(name) != "" }

func (n *node) joinTarget(name string) string {
	for _, m := range n.step.ColumnMigrations {
		if m.Decision == evolve.JoinSplit && n.Naming.Same(m.From, name) {
			return m.To
		}
	}
	return ""
}

// checkJoins stops a join whose older values do not fit the newer column, and notes the others' former names.
func (n *node) checkJoins(ctx context.Context, built state.Built, rows holder) error {
	next := &n.step.Next
	for _, change := range n.step.Changes {
		if change.Kind != evolve.Join {
			continue
		}
		into, _ := next.Columns.Named(n.Naming, change.Into)
		next.Columns = next.Columns.WithFormerNames(n.Naming, into.Name, change.Column)
		if evolve.Fits(n.Dialect, change.From, into.Type) || n.validating {
			continue
		}
		stored := n.Naming.Syntax.Quote(rows.nameOf(n.Naming, built.Columns, change.Column))
		altered, err := n.Count(ctx, rows.table.Relation, n.Dialect.Altered(stored, change.From, into.Type))
		if err != nil && adapters.Rejection(ctx, err) == nil {
			return err
		}
		if err != nil || altered > 0 {
			n.report(diag.MigrationConflict.Errorf("%s.%s cannot be joined into %s: its %s values do not all fit in %s", n.def.Name, change.Column, into.Name, change.From, into.Type).
				At(n.placeOfColumn(into.Name)).
				WithHint("Cast %s to a type that holds both in the query, or keep the two columns as they are: %s", into.Name, n.declaration(into.Name, "")))
		}
	}
	return nil
}
