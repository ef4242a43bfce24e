package ducklake

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// Alter implements adapters.Operations. DuckLake changes only its catalog where that
// is sound. Otherwise the table is rewritten.
func (d *dialect) Alter(ctx context.Context, c adapters.Conn, a adapters.Alteration) error {
	a.Changes = standard.Map(a.Changes, func(change adapters.Change) adapters.Change {
		change.Column.Type = storable(change.Column.Type)
		if change.Kind == adapters.Retype {
			change.To = storable(change.To)
		}
		return change
	})
	retypes := standard.Filter(a.Changes, func(change adapters.Change) bool { return change.Kind == adapters.Retype })
	if len(retypes) == 0 && !slices.ContainsFunc(a.Changes,
		func(change adapters.Change) bool { return change.Kind == adapters.Drop }) {
		return d.plain().Alter(ctx, c, a)
	}
	l, err := readLayout(ctx, c, a.Table)
	if err != nil {
		return err
	}
	if l, disturbed := d.layoutAfter(l, a.Changes); disturbed || !d.retypesInPlace(c, retypes) {
		return d.rewrite(ctx, c, a.Table, a.Table, a.Changes, l)
	}
	return d.plain().Alter(ctx, c, a)
}

// layoutAfter gives the layout that changes leave, and whether they retype or drop a
// column of it. The files are laid out by the values of the old type.
func (d *dialect) layoutAfter(l layout, changes []adapters.Change) (_ layout, disturbed bool) {
	for i, change := range changes {
		uses := func(item string) bool { return d.Mentions(item, change.Column.Name) }
		disturbed = disturbed || change.Kind != adapters.Rename &&
			slices.ContainsFunc(slices.Concat(l.partitions, l.order), uses)
		switch {
		case change.Kind == adapters.Rename:
			follow := func(item string) string { return d.Renamed(item, map[string]string{change.Column.Name: change.To}) }
			l = layout{standard.Map(l.partitions, follow), standard.Map(l.order, follow)}
		case change.Kind == adapters.Drop && !d.AddedAgain(changes, i):
			l = layout{slices.DeleteFunc(l.partitions, uses), slices.DeleteFunc(l.order, uses)}
		}
	}
	return l, disturbed
}

func (d *dialect) retypesInPlace(c adapters.Conn, retypes []adapters.Change) bool {
	if len(retypes) == 0 {
		return true
	}
	if slices.ContainsFunc(retypes, func(change adapters.Change) bool {
		return !promotes(d.ParseType(change.Column.Type), d.ParseType(change.To))
	}) {
		return false
	}
	s, err := adapters.Session[*session](c)
	return err == nil && s.pool.widensSoundly()
}

// promotes reports whether DuckLake reads the files of one type as another.
func promotes(from, to schema.Type) bool {
	switch {
	case !schema.Holds(to, from):
		return false
	case from.Kind == schema.Float && from.Bits != to.Bits:
		// The files' bounds are kept as text, and 0.1 read as a DOUBLE is below the FLOAT 0.1.
		return false
	case from.Kind == schema.List:
		return promotes(*from.Element, *to.Element)
	case from.Kind == schema.Struct:
		return !slices.ContainsFunc(from.Fields, func(field schema.Field) bool {
			wider, _ := to.Field(field.Name)
			return !promotes(field.Type, wider)
		})
	}
	return from.Kind != schema.Decimal || to.Kind == schema.Decimal
}

// rewrite is Rewrite, if the new files would hold every value.
func (d *dialect) rewrite(
	ctx context.Context, c adapters.Conn, from, to schema.Relation, changes []adapters.Change, l layout,
) error {
	columns, err := c.Describe(ctx, "FROM "+d.Name(from))
	if err != nil {
		return err
	}
	var kept []schema.Column
	var values []string
	for _, column := range columns {
		if value, typ, stays := d.follow(column, changes); stays {
			kept, values = append(kept, schema.Column{Name: column.Name, Type: typ}),
				append(values, value+" AS "+quote(column.Name))
		}
	}
	misfit, err := findMisfit(ctx, c, "(SELECT "+strings.Join(values, ", ")+" FROM "+d.Name(from)+")", kept)
	if err != nil {
		return err
	}
	if misfit != nil {
		return misfit.inStoredRows(from)
	}
	return withoutInlining(ctx, c, to,
		func() error { return d.Rewrite(ctx, c, from, to, changes, l.statements(d.Name(to))...) })
}

// follow gives the value and the type that a stored column has after changes.
func (d *dialect) follow(column schema.Column, changes []adapters.Change) (value, typ string, stays bool) {
	value = quote(column.Name)
	for _, change := range changes {
		switch {
		case !d.SameName(change.Column.Name, column.Name):
		case change.Kind == adapters.Rename:
			column.Name = change.To
		case change.Kind == adapters.Retype:
			value, column.Type = standard.Cast(value, change.To), change.To
		case change.Kind == adapters.Drop:
			return "", "", false
		}
	}
	return value, column.Type, true
}
