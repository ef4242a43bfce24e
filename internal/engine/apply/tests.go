package apply

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/audit"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// testRunner runs a test on the tables as they are.
type testRunner struct{ *Writer }

// shownFailures is how many failing rows a message shows.
const shownFailures = 3

// run gives the test's verdict and its count of failures. The error is for a test that cannot be run.
func (t testRunner) run(ctx context.Context) (model.Verdict, int64, error) {
	proj, err := t.build.project()
	if err != nil {
		return "", 0, err
	}
	test, err := proj.Templates.Test(ctx, t.Step.Model, t.templateRun(t.live()))
	if t.warnAll(test.Messages); err != nil {
		return "", 0, err
	}
	t.query.last = test.Failing
	if err := t.store(ctx, test); err != nil {
		return "", 0, err
	}
	rows, err := t.live().Run(ctx, test.Count)
	if err != nil {
		return "", 0, err
	}
	if len(rows.Values) != 1 || len(rows.Columns) != 3 {
		return "", 0, diag.StatementFailed.Errorf("%s: the test's count gives %s and not one",
			t.Step.Name, diag.Count(len(rows.Values), "row")).WithHint("Its fail_calc must be an aggregate, such as count(*).")
	}
	row := rows.Values[0]
	if row[0] == nil {
		return "", 0, diag.StatementFailed.Errorf("%s: the test's fail_calc is NULL", t.Step.Name).
			WithHint("Put COALESCE(..., 0) around it.")
	}
	failures := adapters.Int(row[0])
	d := diag.TestFailed.Errorf("the test %s has %s", t.Step.Name, diag.Count(failures, "failure"))
	verdict := model.Failed
	switch {
	case isTrue(row[2]) && !test.WarnOnly, isTrue(row[1]) && test.WarningFails:
	case isTrue(row[1]):
		verdict, d.Severity = model.Warned, diag.Warning
	default:
		return model.Passed, 0, nil
	}
	if !test.StoreAt.IsZero() {
		d.Hint = "The rows are in " + test.StoreAt.String() + "."
	}
	t.warn(d.WithRows(t.examples(ctx, test)...))
	return verdict, failures, nil
}

// isTrue also reads the answer of a warehouse that has no booleans.
func isTrue(value any) bool { return value == true || adapters.Int(value) != 0 || value == "true" }

func (t testRunner) store(ctx context.Context, test model.TestQuery) error {
	at := test.StoreAt
	if at.IsZero() {
		return nil
	}
	if err := t.Dialect.CreateSchema(ctx, t.Conn, at); err != nil {
		return err
	}
	if err := t.Lock(ctx, "", at); err != nil {
		return err
	}
	return t.WithDDL(ctx, func() error {
		old, err := t.Dialect.Inspect(ctx, t.Conn, at)
		if err != nil {
			return err
		}
		_, err = t.Dialect.Replace(ctx, t.Conn, adapters.Replacement{
			Relation: at, View: test.StoreView, Query: test.Failing.SQL(), Old: old, Storage: schema.Storage{Exact: true},
		})
		return err
	})
}

// examples shows the first failing rows. The verdict stands without them.
func (t testRunner) examples(ctx context.Context, test model.TestQuery) (lines []string) {
	if len(test.Failing.Parts) == 0 {
		return nil // a unit test's rows are in its messages
	}
	from := session.Nested(test.Failing.SQL())
	if !test.StoreAt.IsZero() {
		from = t.Dialect.Name(test.StoreAt)
	}
	rows, _ := t.Conn.Query(ctx, t.Dialect.Limit("SELECT * FROM "+from+" AS t", shownFailures))
	for _, row := range rows.Values {
		lines = append(lines, audit.ShowRow(t.Dialect, rows.Columns, row, func(string) bool { return true }))
	}
	return lines
}
