package dbt

import (
	"context"
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/manifest"
	"github.com/moult/moult/internal/load/jinja"
	"github.com/moult/moult/internal/model"
)

// Test implements model.Templates.
func (t templates) Test(ctx context.Context, m *model.Model, run model.Run) (model.TestQuery, error) {
	n := t.Node(m)
	if n.Type == manifest.UnitTest {
		return t.unitTest(ctx, n, run)
	}
	r, err := t.render(ctx, n, false, run)
	test := model.TestQuery{Messages: r.messages, WarnOnly: strings.EqualFold(textAt(n.Config, "severity"), "warn")}
	if err != nil {
		return test, err
	}
	// The text stays as it is, so that an error in the count is found in it.
	r.cutter.edits, r.cutter.query.Inputs = nil, nil
	test.Failing = r.cutter.cut()
	test.WarningFails = t.Flags.WarnError
	failing, limit := r.SQL.String(), manifest.Lookup(n.Config, "limit")
	if kind := t.storesFailuresAs(n); kind != "" {
		test.StoreAt, test.StoreView = t.relationOf(n), kind == "view"
		if other := t.ModelAt(test.StoreAt); other != nil {
			return test, diag.NameTaken.Errorf("the test %s would store its failures at %s, where %s is",
				m.Name, test.StoreAt, other.Name).
				WithHint("Give the test another alias or schema.")
		}
		if limit != nil {
			test.Failing = test.Failing.Within("SELECT * FROM ", " AS failing LIMIT "+manifest.Text(limit))
		}
		failing, limit = "select * from "+t.Config.Adapter.Dialect.Name(test.StoreAt), nil
	}
	asked, _ := t.renderRun(n, run)
	count, err := t.Renderer.Macro(ctx, n, "get_test_sql", []jinja.Value{
		jinja.ValueOf(failing), manifest.Lookup(n.Config, "fail_calc"), manifest.Lookup(n.Config, "warn_if"),
		manifest.Lookup(n.Config, "error_if"), limit,
	}, nil, asked)
	test.Count = strings.TrimSpace(r.Header + "\n" + manifest.Text(count))
	return test, t.failure(ctx, n, asked, err)
}

// storesFailuresAs is table, view or "".
func (t templates) storesFailuresAs(n *manifest.Node) string {
	kind, stores := textAt(n.Config, "store_failures_as"), manifest.Lookup(n.Config, "store_failures")
	switch {
	case kind == "table" || kind == "view":
		return kind
	case kind == "" && (jinja.Truth(stores) || (stores == nil && t.Flags.StoreFailures)):
		return "table"
	}
	return ""
}
