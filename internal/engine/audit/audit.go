// Package audit runs a model's audits and reports what they find.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// Scope is the rows to audit. Each field is SQL for a FROM clause, without an alias.
type Scope struct {
	// Delta is the rows being written, and Whole the table after the write.
	Delta, Whole string
}

// Auditor audits one model.
type Auditor struct {
	Dialect adapters.Dialect
	Query   func(ctx context.Context, query string) (adapters.Rows, error)
	Model   *model.Model
}

// A message shows this much of the failing rows.
const (
	shownRows    = 3
	shownColumns = 8
	shownRunes   = 60
)

// Run returns a diagnostic for each audit that finds rows.
func (a Auditor) Run(ctx context.Context, scope Scope) (found diag.List, err error) {
	for _, audit := range a.Model.Audits {
		d, err := a.run(ctx, audit, scope)
		if failure := adapters.Rejection(ctx, err); failure != nil {
			return found, diag.StatementFailed.Errorf("the audit %s of %s cannot run: %s",
				title(audit), a.Model.Name, failure.Message).
				At(audit.Pos).For(a.Model.Name)
		} else if err != nil {
			return found, err
		}
		found.Add(d...)
	}
	return found, nil
}

func (a Auditor) run(ctx context.Context, audit model.Audit, scope Scope) (_ diag.List, err error) {
	if audit.Kind == model.AcceptedValues {
		if audit.Values, err = a.acceptedValues(ctx, audit, scope); err != nil {
			return nil, err
		}
	}
	failing := a.failing(audit, scope)
	count, err := a.Query(ctx, "SELECT count(*) FROM ("+failing+") AS f")
	if err != nil || adapters.Int(count.First()) == 0 {
		return nil, err
	}
	sample, err := a.Query(ctx, a.Dialect.Limit(failing, shownRows))
	if err != nil {
		return nil, err
	}
	return diag.List{a.describe(audit, adapters.Int(count.First()), sample)}, nil
}

// failing is the query for the rows that an audit objects to.
func (a Auditor) failing(audit model.Audit, scope Scope) string {
	quote := a.Dialect.Syntax().Quote
	alias := quote(a.Model.Relation.Name)
	column := alias + "." + quote(audit.Column)
	rowsWhere := "SELECT * FROM " + scope.Delta + " AS " + alias + " WHERE "
	switch audit.Kind {
	case model.NotNull:
		return rowsWhere + column + " IS NULL"
	case model.AcceptedValues:
		if len(audit.Values) == 0 {
			return rowsWhere + column + " IS NOT NULL"
		}
		return rowsWhere + column + " NOT IN (" + strings.Join(audit.Values, ", ") + ")"
	case model.Relationships:
		to := audit.To
		if audit.ToRelation == a.Model.Relation {
			to = scope.Whole
		}
		return fmt.Sprintf("%s%s IS NOT NULL AND NOT EXISTS (SELECT 1 FROM %s AS moult_to WHERE moult_to.%s = %[2]s)",
			rowsWhere, column, to, quote(audit.Field))
	case model.Unique:
		current := ""
		if a.Model.Materialized == model.Snapshot {
			current = " AND " + a.Model.Snapshot.IsCurrent(alias+"."+quote(a.Model.Snapshot.ValidTo))
		}
		return fmt.Sprintf("SELECT %s, count(*) AS moult_rows FROM %s AS %s WHERE %[1]s IS NOT NULL%[4]s GROUP BY "+
			"%[1]s HAVING count(*) > 1",
			column, scope.Whole, alias, current)
	}
	return rowsWhere + "NOT (" + audit.SQL + "\n)"
}

func title(audit model.Audit) string {
	if audit.Kind == model.Expression {
		return fmt.Sprintf("expression (%s)", audit.SQL)
	}
	return fmt.Sprintf("%s on %s", audit.Kind, audit.Column)
}

func (a Auditor) describe(audit model.Audit, count int64, sample adapters.Rows) diag.Diagnostic {
	noun := "failing row"
	if audit.Kind == model.Unique {
		noun = "repeated value"
		sample.Columns[len(sample.Columns)-1].Name = "rows"
	}
	d := diag.AuditFailed.Errorf("the audit %s of %s found %s", title(audit), a.Model.Name, diag.Count(count, noun))
	naming, condition := schema.Naming{Syntax: a.Dialect.Syntax()}, strings.ToLower(audit.SQL)
	relevant := func(name string) bool {
		return naming.Same(name, audit.Column) || naming.Has(a.Model.UniqueKey, name) ||
			strings.Contains(condition, strings.ToLower(name))
	}
	rows := make([]string, len(sample.Values))
	for i, row := range sample.Values {
		rows[i] = ShowRow(a.Dialect, sample.Columns, row, relevant)
	}
	if audit.Warn {
		d.Severity = diag.Warning
	}
	return d.WithRows(rows...).At(audit.Pos).For(a.Model.Name)
}

// ShowRow writes a row for a message. Of a wide row it keeps the relevant columns first.
func ShowRow(d adapters.Dialect, columns []schema.Column, row []any, relevant func(name string) bool) string {
	rank := func(i int) int {
		if relevant(columns[i].Name) {
			return 0
		}
		return 1
	}
	order := make([]int, len(row))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rank(a), rank(b)) })
	var cells []string
	for _, i := range slices.Sorted(slices.Values(order[:min(len(order), shownColumns)])) {
		cells = append(cells, columns[i].Name+"="+ShowValue(d, columns[i], row[i]))
	}
	if len(order) > shownColumns {
		cells = append(cells, "...")
	}
	return strings.Join(cells, ", ")
}

// ShowValue writes a value for a message, with text in quotes so that empty text and 'NULL' show.
func ShowValue(d adapters.Dialect, column schema.Column, value any) string {
	text := adapters.Show(value, d.ParseType(column.Type).Kind == schema.Date)
	if runes := []rune(text); len(runes) > shownRunes {
		text = string(runes[:shownRunes]) + "..."
	}
	if _, isText := value.(string); isText {
		return "'" + text + "'"
	}
	return text
}
