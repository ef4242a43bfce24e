package apply

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// caster takes a query's columns to their declared and stored types, and refuses to change a value on the way.
type caster struct{ *Writer }

// conversion is the types that a column passes through: the query's type, then perhaps
// the declared type and the stored type.
type conversion struct {
	name  string
	types []string
}

func (c conversion) result() schema.Column {
	return schema.Column{Name: c.name, Type: c.types[len(c.types)-1]}
}

// conversions takes each of the query's columns to the type that it is stored in.
func (cs caster) conversions(produced []schema.Column) []conversion {
	all := make([]conversion, len(produced))
	for i, column := range produced {
		types := []string{column.Type}
		if declared, ok := cs.Naming.Find(cs.Step.Next.Outputs, column.Name); ok && cs.declaration(column.Name) != nil {
			types = append(types, declared.Type)
		}
		if stored, ok := cs.Next.Columns.Named(cs.Naming, column.Name); ok && cs.Step.Materialized.KeepsHistory() {
			types = append(types, stored.Type)
		}
		all[i] = conversion{column.Name, slices.Compact(types)}
	}
	return all
}

// declaration is the entry that gives a column its type, or nil.
func (cs caster) declaration(name string) *model.Column {
	for _, column := range cs.Step.Columns {
		if column.Type != "" && cs.Naming.Same(column.Name, name) {
			return &column
		}
	}
	return nil
}

func (cs caster) convert(expr string, types []string) string {
	for i := 1; i < len(types); i++ {
		expr = cs.Dialect.Convert(expr, types[i-1], types[i])
	}
	return expr
}

// selectConverted lists the converted columns of the relation q.
func (cs caster) selectConverted(all []conversion) string {
	list := make([]string, len(all))
	for i, c := range all {
		list[i] = cs.convert("q."+cs.Quote(c.name), c.types) + " AS " + cs.Quote(c.name)
	}
	return "SELECT " + strings.Join(list, ", ")
}

func converts(all []conversion) bool {
	return slices.ContainsFunc(all, func(c conversion) bool { return len(c.types) > 1 })
}

// converted is a query with its columns converted.
func (cs caster) converted(query string, all []conversion) string {
	if !converts(all) {
		return query
	}
	return cs.selectConverted(all) + " FROM " + session.Nested(query) + " AS q"
}

// risky reports whether a conversion might change a value.
func (cs caster) risky(c conversion) bool {
	return slices.ContainsFunc(c.types[1:], func(to string) bool { return !evolve.Fits(cs.Dialect, c.types[0], to) })
}

// check fails if converting the rows of from would change a value.
func (cs caster) check(ctx context.Context, from string, all []conversion) error {
	for _, c := range all {
		for i := 1; i < len(c.types) && cs.risky(c); i++ {
			value := cs.convert("q."+cs.Quote(c.name), c.types[:i])
			if misfit, err := cs.Misfit(ctx, from, value, c.types[i-1], c.types[i]); err != nil {
				return err
			} else if misfit != "" {
				return cs.lossyError(c, c.types[i], misfit)
			}
		}
	}
	return nil
}

func (cs caster) lossyError(c conversion, to, misfit string) error {
	d := diag.LossyCast.Errorf("%s.%s is %s in the query, and has a value that does not fit exactly in %s",
		cs.Step.Name, c.name, c.types[0], to).WithRows(misfit).
		WithHint("Cast or round it in the query, if that is what you mean.")
	if column := cs.declaration(c.name); column != nil {
		d = d.At(column.Pos).WithHint("Declare a type that holds it, or cast or round it in the query.")
	} else if evolve.Widens(cs.Step.OnSchemaChange) && evolve.Uncovered(cs.Dialect, to, c.types[0]) {
		d = d.WithHint("No type holds both. To keep the value, declare one, "+
			"and the stored values are converted if all fit: columns (%s (type %s)).\n"+
			"Or round it in the query, if that is what you mean.", c.name, c.types[0])
	}
	return d
}

// describe gives the columns of a query as they are now. A source may have changed them since the plan.
func (cs caster) describe(ctx context.Context, query string, planned []schema.Column) ([]schema.Column, error) {
	columns, err := cs.probe.columns(ctx, query, planned)
	allPlanned := len(cs.Pick(planned, schema.Names(columns)...)) == len(columns)
	if err != nil || (cs.Step.DynamicColumns && (!cs.Step.Materialized.KeepsHistory() || allPlanned)) {
		return columns, err
	}
	if !slices.EqualFunc(columns, planned, func(a, b schema.Column) bool { return cs.Naming.Same(a.Name, b.Name) }) {
		return nil, cs.stale("the columns of the query of %s have changed", cs.Step.Name)
	}
	return columns, nil
}

// padded gives a stage the planned columns for which a PIVOT found no rows in the window.
func (cs caster) padded(ctx context.Context, s session.Staged, planned []schema.Column) (session.Staged, error) {
	list := "t.*"
	for _, column := range planned {
		if _, given := cs.Naming.Find(s.Columns, column.Name); !given {
			list, s.Columns = list+", "+cs.Null(column.Type)+" AS "+cs.Quote(column.Name), append(s.Columns, column)
		}
	}
	if list == "t.*" {
		return s, nil
	}
	return cs.Restage(ctx, s, "SELECT "+list+" FROM "+s.Name+" AS t")
}

// stage stages a query's rows in the types that they will be stored in.
func (cs caster) stage(ctx context.Context, query string, planned []schema.Column) (s session.Staged, err error) {
	if s.Relation, s.Rows, err = cs.Stage(ctx, cs.Step.Relation, query); err != nil {
		return s, err
	}
	s.Name = cs.Dialect.Name(s.Relation)
	if s.Columns, err = cs.describe(ctx, "SELECT * FROM "+s.Name, planned); err != nil {
		return s, err
	}
	if s, err = cs.padded(ctx, s, planned); err != nil {
		return s, err
	}
	all := cs.conversions(s.Columns)
	if !converts(all) {
		return s, nil
	}
	if err := cs.check(ctx, s.Name, all); err != nil {
		return s, err
	}
	s.Relation, _, err = cs.Stage(ctx, cs.Step.Relation, cs.selectConverted(all)+" FROM "+s.Name+" AS q")
	s.Name, s.Columns = cs.Dialect.Name(s.Relation), nil
	for _, c := range all {
		s.Columns = append(s.Columns, c.result())
	}
	return s, err
}
