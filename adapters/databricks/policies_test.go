package databricks

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/cloud/cloudtest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

const (
	showPolicies = "SHOW EFFECTIVE POLICIES"
	showTags     = "SELECT tag_name"
	timeTravel   = "SELECT * FROM `main`.`shop`.`orders` VERSION AS OF 7"
	noTimeTravel = "[COLUMN_MASKS_FEATURE_NOT_SUPPORTED.TIME_TRAVEL] Column mask policies are not supported"
)

var (
	ownFilter = [][]any{{"Row Filter", "`main`.`gov`.`by region` ON (id)"}}
	ownMask   = [][]any{{"", ""}, {"# Column Masks", ""}, {"note", "`main`.`gov`.`stars`"}}
	inherited = cloudtest.Reply("name type", []any{"hide_pii", "COLUMN_MASK"}, []any{"readers", "GRANT"})
)

// governed is Unity Catalog's orders, with these lines at the end of its description.
func governed(exempt string, policies adapters.Rows, lines ...[]any) *cloudtest.Recorder {
	c := unity("CREATE TABLE t (id INT)")
	described := c.Replies["DESCRIBE TABLE"]
	described.Values = append(append(described.Values, []any{"", ""}, []any{"# Detailed Table Information", ""}), lines...)
	c.Replies["DESCRIBE TABLE"], c.Replies[showPolicies] = described, policies
	c.Replies["DESCRIBE HISTORY"], c.Replies[timeTravel] = cloudtest.Reply("version", []any{int64(7)}), adapters.Rows{}
	c.Replies[showTags], c.Replies["SHOW POLICIES"] = adapters.Rows{}, adapters.Rows{}
	c.Conn, c.Rejections = &session{exempt: cloud.Exemptions(exempt)}, map[string]string{}
	return c
}

func rejecting(c *cloudtest.Recorder, query, message string) *cloudtest.Recorder {
	c.Rejections[query] = message
	return c
}

func TestCopyRefusal(t *testing.T) {
	var none adapters.Rows
	const denied = "PERMISSION_DENIED: User does not have MANAGE"
	for name, c := range map[string]struct {
		conn *cloudtest.Recorder
		want string
	}{
		"open":              {governed("", none), ""},
		"own filter":        {governed("", none, ownFilter...), "`exempt_from: main.gov.by region`"},
		"own mask":          {governed("", none, ownMask...), "`exempt_from: main.gov.stars`"},
		"inherited":         {governed("", inherited), "`exempt_from: hide_pii`"},
		"exempt from some":  {governed("hide_pii", inherited, ownMask...), "read: main.gov.stars"},
		"the hint has both": {governed("hide_pii", inherited, ownMask...), "`exempt_from: hide_pii, main.gov.stars`"},
		"exempt from each": {rejecting(governed("Hide_PII, main.gov.stars", inherited, ownMask...), timeTravel,
			noTimeTravel), ""},
		"exempt from all":  {governed("all", inherited), ""},
		"wrongly exempt":   {rejecting(governed("all", inherited), timeTravel, noTimeTravel), "despite exempt_from"},
		"no right to list": {rejecting(governed("hide_pii", none), showPolicies, denied), "READ METADATA"},
		"no need to list":  {rejecting(governed("all", none), showPolicies, denied), ""},
		"old runtime":      {rejecting(governed("", none), showPolicies, "[PARSE_SYNTAX_ERROR] Syntax error"), ""},
		"old runtime, mask": {rejecting(governed("", none, ownMask...), showPolicies,
			"[PARSE_SYNTAX_ERROR] Syntax error"), "main.gov.stars"},
		"the Hive metastore": {rejecting(governed("", none, []any{"Catalog", "hive_metastore"}), showPolicies,
			"not supported"), ""},
	} {
		refusal, err := newDialect().CopyRefusal(t.Context(), c.conn, orders)
		if err != nil || (refusal == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(refusal), c.want) {
			t.Errorf("%s: got %v and %v, want %q", name, refusal, err, c.want)
		}
	}
}

func TestDeltaRefusal(t *testing.T) {
	var none adapters.Rows
	for name, c := range map[string]struct {
		conn           *cloudtest.Recorder
		compared, want string
	}{
		"open":                        {governed("", none), "id", ""},
		"own filter":                  {governed("", none, ownFilter...), "amount", "`exempt_from: main.gov.by region`"},
		"exempt from the filter":      {governed("main.gov.by region", none, ownFilter...), "id", ""},
		"mask on another column":      {governed("", none, ownMask...), "id", ""},
		"mask on the key":             {governed("", none, ownMask...), "NOTE", "`exempt_from: main.gov.stars`"},
		"policy, time travel allowed": {governed("", inherited), "id", "`exempt_from: hide_pii`"},
		"exempt from the policy":      {governed("hide_pii", inherited), "id", ""},
		"policy for moult":            {rejecting(governed("all", inherited), timeTravel, noTimeTravel), "id", "EXCEPT"},
		"policy behind a mask":        {governed("", inherited, ownMask...), "id", "`exempt_from: hide_pii`"},
		"exempt behind a mask": {rejecting(governed("hide_pii", inherited, ownMask...), timeTravel,
			noTimeTravel), "id", ""},
		"no right to list": {rejecting(governed("", none), showPolicies, "PERMISSION_DENIED"), "id",
			"READ METADATA"},
	} {
		refusal, err := newDialect().DeltaRefusal(t.Context(), c.conn, orders, []string{c.compared})
		if err != nil || (refusal == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(refusal), c.want) {
			t.Errorf("%s: got %v and %v, want %q", name, refusal, err, c.want)
		}
	}
}

// noRenames is a warehouse where RENAME TO does not reach.
type noRenames struct{ *cloudtest.Recorder }

func (c noRenames) Exec(ctx context.Context, statement string) (int64, error) {
	if strings.Contains(statement, "RENAME TO") {
		return 0, &adapters.Error{Message: "not across catalogs"}
	}
	return c.Recorder.Exec(ctx, statement)
}

func TestNoCopyIsMadeUnderAFilterOrMask(t *testing.T) {
	d, ctx, old, archive := newDialect(), t.Context(), &adapters.Table{Relation: orders}, orders.Sibling("kept")
	for _, c := range []*cloudtest.Recorder{governed("", inherited), governed("", adapters.Rows{}, ownFilter...), governed("", adapters.Rows{}, ownMask...)} {
		c.Columns = []schema.Column{{Name: "id"}, {Name: "note"}}
		adaptertest.WantDiagnostic(t, d.Copy(ctx, c, orders, archive), diag.ObjectInTheWay, "cannot copy")
		_, err := d.Replace(ctx, c, adapters.Replacement{Relation: orders, Query: "SELECT 1", Old: old, Archive: archive})
		adaptertest.WantDiagnostic(t, err, diag.ObjectInTheWay, "cannot copy")
		err = d.Alter(ctx, c, adapters.Alteration{Table: orders,
			Changes: []adapters.Change{change(adapters.Retype, "amount", "INT", "BIGINT")}})
		adaptertest.WantDiagnostic(t, err, diag.ChangeRefused, "takes a copy")
		err = d.Move(ctx, noRenames{c}, *old, schema.Relation{Database: "other", Schema: "shop", Name: "orders"})
		adaptertest.WantDiagnostic(t, err, diag.ObjectInTheWay, "row filters or column masks")
		c.Want(t, syntax)

		changes := []adapters.Change{change(adapters.Rename, "amount", "INT", "revenue"),
			change(adapters.Add, "tax", "INT", "")}
		if err := d.Alter(ctx, c, adapters.Alteration{Table: orders, Changes: changes}); err != nil {
			t.Error(err)
		}
		c.Want(t, syntax, "ALTER TABLE `main`.`shop`.`orders` RENAME COLUMN `amount` TO `revenue`",
			"ALTER TABLE `main`.`shop`.`orders` ADD COLUMNS (`tax` INT)")
	}
}

func TestStagedRowsMustBeReadable(t *testing.T) {
	d, c := newDialect(), governed("hide_pii", inherited)
	if _, _, err := d.Stage(t.Context(), c, orders, orders, "SELECT 1"); err != nil {
		t.Errorf("under a policy that does not apply: %v", err)
	}
	_, _, err := d.Stage(t.Context(), governed("", inherited), orders, orders, "SELECT 1")
	adaptertest.WantDiagnostic(t, err, diag.ObjectInTheWay, "hide_pii")
	rejecting(c, timeTravel, noTimeTravel)
	_, _, err = d.Stage(t.Context(), c, orders, orders, "SELECT 1")
	adaptertest.WantDiagnostic(t, err, diag.ObjectInTheWay, "hide_pii")
	_, err = d.Replace(t.Context(), c, adapters.Replacement{Relation: orders.Sibling("model"), From: orders})
	adaptertest.WantDiagnostic(t, err, diag.ObjectInTheWay, "hide_pii")
}

func TestOwnFiltersAndMasksAreKept(t *testing.T) {
	d, c := newDialect(), governed("all", adapters.Rows{}, append(ownFilter, ownMask...)...)
	c.Replies["DESCRIBE DETAIL"] = cloudtest.Reply("format properties", []any{"delta", map[string]any{mappingMode: "name"}})
	rebuild := func(r adapters.Replacement, columns ...string) error {
		r.Relation, r.Old, r.Query, c.Columns = orders, &adapters.Table{Relation: orders}, "SELECT 1",
			cloudtest.Reply(strings.Join(columns, " ")).Columns
		_, err := d.Replace(t.Context(), c, r)
		return err
	}
	alter := func(change adapters.Change) error {
		return d.Alter(t.Context(), c, adapters.Alteration{Table: orders, Changes: []adapters.Change{change}})
	}
	const mask, filter = "the mask main.gov.stars on note", "the row filter main.gov.by region"
	adaptertest.WantDiagnostic(t, rebuild(adapters.Replacement{View: true}, "id", "note"), diag.ObjectInTheWay, filter)
	adaptertest.WantDiagnostic(t, rebuild(adapters.Replacement{}, "id", "remark"), diag.ObjectInTheWay, mask)
	adaptertest.WantDiagnostic(t, rebuild(adapters.Replacement{Renamed: map[string]string{"note": "remark"}}, "id",
		"note", "remark"), diag.ObjectInTheWay, mask)
	adaptertest.WantDiagnostic(t, rebuild(adapters.Replacement{}, "note"), diag.ObjectInTheWay, filter)
	adaptertest.WantDiagnostic(t, alter(change(adapters.Drop, "note", "STRING", "")), diag.ChangeRefused, mask)
	adaptertest.WantDiagnostic(t, alter(change(adapters.Retype, "id", "INT", "BIGINT")), diag.ChangeRefused, filter)
	c.Want(t, syntax)

	if err := rebuild(adapters.Replacement{}, "ID", "note", "tax"); err != nil {
		t.Error(err)
	}
	c.Want(t, syntax, "CREATE OR REPLACE TABLE `main`.`shop`.`orders` USING DELTA TBLPROPERTIES ('delta.columnMapping.mode' = 'name') AS\nSELECT 1")
}

// underPolicy is Spark, with a policy over every table. Time travel stays allowed.
type underPolicy struct{ adapters.Pool }

func (p underPolicy) Connect(ctx context.Context) (adapters.Conn, error) {
	c, err := p.Pool.Connect(ctx)
	return policyConn{c}, err
}

type policyConn struct{ adapters.Conn }

func (c policyConn) Unwrap() adapters.Conn { return c.Conn }

func (c policyConn) Query(ctx context.Context, query string) (adapters.Rows, error) {
	if strings.HasPrefix(query, showPolicies) {
		return inherited, nil
	}
	if strings.HasPrefix(query, showTags) || strings.HasPrefix(query, "SHOW POLICIES") {
		return adapters.Rows{}, nil
	}
	return c.Conn.Query(ctx, query)
}

func TestBuildsUnderAPolicy(t *testing.T) {
	w, settings := warehouse(t), adaptertest.Live(t, Adapter, "dsn")
	settings.Values[cloud.ExemptKey] = "hide_pii"
	wary, exempt := underPolicy{w.Pool}, underPolicy{adaptertest.Open(t, Adapter, settings).Pool}
	p := cloudtest.NewProject(t, Adapter, w)
	p.Source([3]int{1, 1, 10})
	p.Model("orders", cloudtest.Incremental, "id, on_day, CAST(amount AS INT) AS amount")
	p.Build()

	p.Pool = wary
	p.Source([3]int{2, 2, 20})
	adaptertest.WantDiagnostic(t, p.Try(p.Plan()), diag.ObjectInTheWay, "wrong rows", "hide_pii")
	p.Model("orders", cloudtest.Incremental, "id, on_day, amount")
	refused := p.Reported(p.Plan(), diag.ChangeUnsupported, diag.Error)
	p.Want("the hint has the key", strings.Contains(refused.Hint, "`exempt_from: hide_pii`"), true)

	p.Pool = exempt
	p.Build()
	p.WantRows("SELECT id, amount, typeof(amount) FROM {orders}", "1,10,bigint;2,20,bigint")
}
