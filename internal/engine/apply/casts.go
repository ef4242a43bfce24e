package apply

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/audit"
	"github.com/moult/moult/internal/engine/evolve"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// conversion is the types that a column passes through: the query's, then perhaps
// the declared and the stored one.
type conversion struct {
	name  string
	types []string
}

func (c conversion) result() schema.Column {
	return schema.Column{Name: c.name, Type: c.types[len(c.types)-1]}
}

// conversions takes each of the query's columns to the type that it is stored in.
func (w *writer) conversions(produced []schema.Column) []conversion {
	all := make([]conversion, len(produced))
	for i, column := range produced {
		types := []string{column.Type}
		if declared, ok := w.naming.Find(w.m.Next.Outputs, column.Name); ok && w.declaration(column.Name) != nil {
			types = append(types, declared.Type)
		}
		if stored, ok := w.next.Columns.Named(w.naming, column.Name); ok && w.m.Materialized.KeepsHistory() {
			types = append(types, stored.Type)
		}
		all[i] = conversion{column.Name, slices.Compact(types)}
	}
	return all
}

// declaration is the entry that gives a column its type, or nil.
func (w *writer) declaration(name string) *model.Column {
	for _, column := range w.m.Columns {
		if column.Type != "" && w.naming.Same(column.Name, name) {
			return &column
		}
	}
	return nil
}

func (w *writer) convert(expr string, types []string) string {
	for i := 1; i < len(types); i++ {
		expr = w.d.Convert(expr, types[i-1], types[i])
	}
	return expr
}

// selectConverted lists the converted columns of the relation q.
func (w *writer) selectConverted(all []conversion) string {
	list := make([]string, len(all))
	for i, c := range all {
		list[i] = w.convert("q."+w.quote(c.name), c.types) + " AS " + w.quote(c.name)
	}
	return "SELECT " + strings.Join(list, ", ")
}

func converts(all []conversion) bool {
	return slices.ContainsFunc(all, func(c conversion) bool { return len(c.types) > 1 })
}

// converted is a query with its columns converted.
func (w *writer) converted(query string, all []conversion) string {
	if !converts(all) {
		return query
	}
	return w.selectConverted(all) + " FROM " + nested(query) + " AS q"
}

// risky reports whether a conversion might change a value.
func (w *writer) risky(c conversion) bool {
	return slices.ContainsFunc(c.types[1:], func(to string) bool { return !evolve.Fits(w.d, c.types[0], to) })
}

// checkConversions fails if converting the rows of from would change a value.
func (w *writer) checkConversions(ctx context.Context, from string, all []conversion) error {
	for _, c := range all {
		for i := 1; i < len(c.types) && w.risky(c); i++ {
			value := w.convert("q."+w.quote(c.name), c.types[:i])
			if misfit, err := w.misfit(ctx, from, value, c.types[i-1], c.types[i]); err != nil {
				return err
			} else if misfit != "" {
				return w.lossy(c, c.types[i], misfit)
			}
		}
	}
	return nil
}

// misfit shows a value, of the rows q of from, that a conversion would change. It is "" if there is none.
func (s *session) misfit(ctx context.Context, from, value, fromType, toType string) (string, error) {
	if evolve.Fits(s.d, fromType, toType) {
		return "", nil
	}
	rows, err := s.query(ctx, s.d.Limit("SELECT "+value+" AS v FROM "+from+" AS q WHERE "+s.d.Altered(value, fromType, toType), 1))
	if failure := adapters.Rejection(ctx, err); failure != nil {
		return failure.Message, nil
	}
	if len(rows.Values) == 0 {
		return "", err
	}
	return audit.ShowValue(s.d, rows.Columns[0], rows.First()), nil
}

func (w *writer) lossy(c conversion, to, misfit string) error {
	d := diag.LossyCast.Errorf("%s.%s is %s in the query, and has a value that does not fit exactly in %s", w.m.Name, c.name, c.types[0], to).WithRows(misfit).
		WithHint("Cast or round it in the query, if that is what you mean.")
	if column := w.declaration(c.name); column != nil {
		d = d.At(column.Pos).WithHint("Declare a type that holds it, or cast or round it in the query.")
	} else if evolve.Widens(w.m.OnSchemaChange) && evolve.Uncovered(w.d, to, c.types[0]) {
		d = d.WithHint("No type holds both. To keep the value, declare one, and the stored values are converted if all fit: columns (%s (type %s)).\n"+
			"Or round it in the query, if that is what you mean.", c.name, c.types[0])
	}
	return d
}

// produced gives the columns of a query as they are now, which a source may have
// changed since the plan.
func (w *writer) produced(ctx context.Context, query string, planned []schema.Column) ([]schema.Column, error) {
	if w.script != nil {
		return planned, nil
	}
	columns, err := w.conn.Describe(ctx, query)
	if err != nil || (w.m.DynamicColumns && (!w.m.Materialized.KeepsHistory() || len(w.pick(planned, schema.Names(columns)...)) == len(columns))) {
		return columns, err
	}
	if !slices.EqualFunc(columns, planned, func(a, b schema.Column) bool { return w.naming.Same(a.Name, b.Name) }) {
		return nil, w.stale("the columns of the query of %s have changed", w.m.Name)
	}
	return columns, nil
}

// staged is rows that are ready to be written.
type staged struct {
	relation schema.Relation
	name     string
	columns  []schema.Column
	rows     int64
}

// padded gives a stage the planned columns for which a PIVOT found no rows in the window.
func (w *writer) padded(ctx context.Context, s staged, planned []schema.Column) (staged, error) {
	list := "t.*"
	for _, column := range planned {
		if _, given := w.naming.Find(s.columns, column.Name); !given {
			list, s.columns = list+", "+w.null(column.Type)+" AS "+w.quote(column.Name), append(s.columns, column)
		}
	}
	if list == "t.*" {
		return s, nil
	}
	return w.restage(ctx, s, "SELECT "+list+" FROM "+s.name+" AS t")
}

// stageTyped stages a query's rows in the types that they will be stored in.
func (w *writer) stageTyped(ctx context.Context, query string, planned []schema.Column) (s staged, err error) {
	if s.relation, s.rows, err = w.stage(ctx, w.m.Relation, query); err != nil {
		return s, err
	}
	s.name = w.d.Name(s.relation)
	if s.columns, err = w.produced(ctx, "SELECT * FROM "+s.name, planned); err != nil {
		return s, err
	}
	if s, err = w.padded(ctx, s, planned); err != nil {
		return s, err
	}
	all := w.conversions(s.columns)
	if !converts(all) {
		return s, nil
	}
	if err := w.checkConversions(ctx, s.name, all); err != nil {
		return s, err
	}
	s.relation, _, err = w.stage(ctx, w.m.Relation, w.selectConverted(all)+" FROM "+s.name+" AS q")
	s.name, s.columns = w.d.Name(s.relation), nil
	for _, c := range all {
		s.columns = append(s.columns, c.result())
	}
	return s, err
}
