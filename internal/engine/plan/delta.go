package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/diag"
)

// planDelta renders and binds the delta of a model whose step has been decided, against the table as it will be.
func (a *attempts) planDelta(ctx context.Context) error {
	n := a.node
	if n.step.OnlyRefill || (a.loaded.Delta == nil && !a.loaded.Unrendered) {
		return nil
	}
	delta, header, results := a.loaded.DeltaQuery(), n.def.Header, n.def.ResultColumns
	if a.loaded.Unrendered {
		rendered, ok, err := a.render(ctx, deltaQuery)
		if !ok {
			n.output.failed = !n.output.late
			return err
		}
		delta, header, results = rendered.Query, rendered.Header, rendered.ResultColumns
	}
	if n.wrap != [2]string{} {
		delta = delta.Within(n.wrap[0], n.wrap[1])
	}
	r, this := reading{inputs: n.step.Next.Inputs}, ""
	if n.ownRows() != "" {
		this = "(" + n.StandIn(ctx, n.step.Next.Columns.Plain()) + ")"
	}
	columns, complaint, err := n.bindQuery(ctx, delta, this, r, pivots.MatchString(delta.SQL()))
	if complaint != nil {
		n.report(*complaint)
		n.output.failed = true
	}
	if complaint != nil || err != nil {
		return err
	}
	// The table gets what the delta gives, which need not be what the full query would.
	if !slices.Equal(columns, n.step.QueryColumns) {
		n.deltaColumns = columns
		messages := slices.DeleteFunc(slices.Clone(n.found), func(d diag.Diagnostic) bool {
			return d.Code != diag.MacroMessage
		})
		def := *n.def
		def.ResultColumns = slices.Concat(def.ResultColumns, results)
		*n.step, n.found, n.def = a.draft, append(a.found, messages...), &def
		n.step.Model = n.def
		if err := n.plan(ctx); err != nil {
			return err
		}
	}
	n.step.Delta, n.step.Header = &delta, header
	return nil
}

// ownRows is a query for the model's stored rows, in the columns that its step will leave them with. It is "" where
// the table is already so.
func (n *node) ownRows() string {
	table, next := n.stored.table, n.step.Next.Columns.Plain()
	if table == nil || len(n.storedAs.Columns) == 0 {
		next = nil
	}
	switch {
	case table == nil || (table.Relation == n.def.Relation && (next == nil || slices.Equal(next, table.Columns))):
		return ""
	case next == nil:
		return "SELECT * FROM " + n.Dialect.Name(table.Relation)
	}
	stored, list := n.storedRows(n.storedAs), make([]string, len(next))
	for i, column := range next {
		name := n.Naming.Syntax.Quote(column.Name)
		list[i] = "CAST(NULL AS " + column.Type + ") AS " + name
		if was, ok := n.Naming.Find(stored.Columns, column.Name); ok {
			list[i] = n.Dialect.Convert("t."+name, was.Type, column.Type) + " AS " + name
		}
	}
	return "SELECT " + strings.Join(list, ", ") + " FROM " + stored.From + " AS t"
}
