package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// fitQuery gives the columns that a bound query is stored in. It wraps the query where those are not its own: to
// give it a declared shape, or to have the warehouse number repeated names.
func (n *node) fitQuery(ctx context.Context, r reading, bound []schema.Column,
) (_ []schema.Column, complaint *diag.Diagnostic, err error) {
	if n.deltaColumns != nil {
		n.nameKeyColumns(n.deltaColumns)
		return n.deltaColumns, nil, nil
	}
	list := ""
	if n.def.Shape != nil {
		if list, complaint = n.shapedList(ctx, bound); complaint != nil {
			return nil, complaint, nil
		}
	} else if n.def.Conventions.LooseColumns && n.repeatsAName(bound) {
		list = "*"
	}
	if def := n.def; list != "" {
		n.wrap = [2]string{"SELECT " + list + " FROM ", " AS q"}
		if def.Query = def.Query.Within(n.wrap[0], n.wrap[1]); def.Stable != nil {
			def.Stable = new(def.Stable.Within(n.wrap[0], n.wrap[1]))
		}
		n.step.Next = n.step.Next.WithQuery(def.StableQuery(), n.project.Settings)
		bound, complaint, err = n.bind(ctx, r, pivots.MatchString(n.step.Next.SQL))
	}
	n.nameKeyColumns(bound)
	return bound, complaint, err
}

func (n *node) repeatsAName(columns []schema.Column) bool {
	seen := map[string]bool{}
	for _, column := range columns {
		seen[n.Naming.Syntax.Key(column.Name)] = true
	}
	return len(seen) < len(columns)
}

// shapedList checks a query against the model's Shape, and gives the select list that a table needs, or "".
// Except in DuckDB, sizes and precisions need not agree. A number is then rounded to its declared type, but text that
// is too long fails.
func (n *node) shapedList(ctx context.Context, bound []schema.Column) (string, *diag.Diagnostic) {
	def := n.def
	var list, faults []string
	var wanted []schema.Column
	at := def.Place("contract")
	for _, column := range def.Shape {
		declared := schema.Column{Name: column.Name, Type: n.spelled(ctx, column.Type)}
		given, ok := n.Naming.Find(bound, column.Name)
		have, want := n.Dialect.ParseType(given.Type), n.Dialect.ParseType(declared.Type)
		exact := have.Kind == schema.Other || n.Naming.Syntax == parse.DuckDB
		name := n.Naming.Syntax.Quote(column.Name)
		value := "q." + name
		switch {
		case !ok:
			faults, at = append(faults, column.Name+" is missing from the query"), column.Pos
		case have.Kind != want.Kind || have.Bits != want.Bits || (exact && given.Type != declared.Type):
			faults, at = append(faults, fmt.Sprintf("%s is %s, not %s", column.Name, given.Type, declared.Type)), column.Pos
		case given.Type == declared.Type || def.Materialized == model.View:
		case want.Kind == schema.Text:
			n.declareType(column)
		default:
			value = "CAST(" + value + " AS " + declared.Type + ")"
		}
		list, wanted = append(list, value+" AS "+name), append(wanted, declared)
	}
	for _, column := range bound {
		if _, declared := n.Naming.Find(wanted, column.Name); !declared {
			faults = append(faults, column.Name+" is missing from the contract")
		}
	}
	if len(faults) > 0 {
		return "", new(diag.ContractBreach.Errorf("%s breaks its contract: %s", def.Name, strings.Join(faults, "; ")).At(at).
			WithHint("Change the query, or the columns in the model's YAML entry."))
	}
	if def.Materialized == model.View || slices.Equal(wanted, bound) {
		return "", nil
	}
	return strings.Join(list, ", "), nil
}

// declareType has the write convert a column to its declared type, and refuse a value that does not fit.
func (n *node) declareType(column model.Column) {
	def := n.def
	def.Columns = slices.Clone(def.Columns)
	at := slices.IndexFunc(def.Columns, func(c model.Column) bool { return n.Naming.Same(c.Name, column.Name) })
	if at >= 0 {
		def.Columns[at].Type = column.Type
	} else {
		def.Columns = append(def.Columns, column)
	}
}

// nameKeyColumns sets the UniqueKey of a model whose key is made of expressions to the columns that those read.
func (n *node) nameKeyColumns(columns []schema.Column) {
	def := n.def
	if len(def.KeySQL) == 0 {
		return
	}
	def.UniqueKey = nil
	for _, column := range columns {
		if n.firstNamed(strings.Join(def.KeySQL, "\n,"), []string{column.Name}) != "" {
			def.UniqueKey = append(def.UniqueKey, column.Name)
		}
	}
}

// bindStamps finds the types of the columns that a snapshot with version ids adds.
func (n *node) bindStamps(ctx context.Context) (bool, error) {
	if n.def.Snapshot.Stamps == nil {
		return true, nil
	}
	outputs := n.step.Next.Outputs
	columns, err := n.Describe(ctx, FirstVersions(n.Dialect, n.def.Snapshot, n.Dialect.EmptyRow(outputs)))
	if failure := adapters.Rejection(ctx, err); failure != nil {
		n.report(diag.ColumnNotProduced.Errorf("the unique_key or updated_at of %s does not fit its query: %s",
			n.def.Name, failure.Message).At(n.def.Place("unique_key")).
			WithHint("%s", decide.ColumnHint("", schema.Names(outputs))))
		return false, nil
	} else if err != nil {
		return false, err
	}
	n.step.Stamps = columns[len(outputs):]
	return true, nil
}

// FirstVersions is the query that opens a version of each of a query's rows, for a snapshot with version ids.
func FirstVersions(d adapters.Dialect, s model.SnapshotSettings, query string) string {
	stamps, quote := s.Stamps, d.Syntax().Quote
	updated := "(" + stamps.UpdatedSQL + ")"
	end := "NULLIF(" + updated + ", " + updated + ")"
	if stamps.OpenEndSQL != "" {
		end = "COALESCE(" + end + ", " + stamps.OpenEndSQL + ")"
	}
	list := fmt.Sprintf("*, %s AS %s, %s AS %s, %[3]s AS %[5]s, %s AS %s",
		stamps.IDSQL, quote(stamps.ID), updated, quote(stamps.Updated), quote(s.ValidFrom), end, quote(s.ValidTo))
	if stamps.Deleted != "" {
		list += ", " + d.Literal("False", schema.Type{Kind: schema.Text}) + " AS " + quote(stamps.Deleted)
	}
	return "SELECT " + list + " FROM (\n" + query + "\n) AS q"
}
