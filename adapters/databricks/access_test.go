package databricks

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/cloud/cloudtest"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

const (
	side       = "`main`.`shop`.`_moult_new_sales`"
	takesPlace = "ALTER TABLE " + side + " RENAME TO `main`.`shop`.`sales`"
	tag        = "pii"
)

var (
	sales         = orders.Sibling("sales")
	onlyMoult     = ownerFilterPrefix + standard.Digest("moult@shop.example")
	filterAndMask = slices.Concat(ownFilter, ownMask)
)

// alone is governed for a schema that has only orders, which one group is granted on its own.
func alone(policies adapters.Rows, lines ...[]any) *cloudtest.Recorder {
	c := governed("all", policies, lines...)
	for _, other := range []string{"sales", "_moult"} {
		rejecting(c, "DESCRIBE TABLE EXTENDED `main`.`shop`.`"+other, "[TABLE_OR_VIEW_NOT_FOUND] no")
	}
	c.Replies["SELECT session_user()"] = cloudtest.Reply("user", []any{"moult@shop.example"})
	c.Replies["SHOW GRANTS"] = cloudtest.Reply("principal action type", []any{"bi team", "SELECT", "TABLE"},
		[]any{"staff", "SELECT", "SCHEMA"})
	c.Columns = cloudtest.Reply("id amount note").Columns
	return c
}

func empty(table, query string) string {
	return "CREATE OR REPLACE TABLE " + table + " USING DELTA TBLPROPERTIES ('delta.columnMapping.mode' = 'name') AS\n" +
		"SELECT * FROM (\n" + query + "\n) AS _moult_columns\nLIMIT 0"
}

func closing(table string) []string {
	filter := "`main`.`shop`.`" + onlyMoult + "`"
	return []string{
		"CREATE FUNCTION IF NOT EXISTS " + filter + "() RETURNS BOOLEAN RETURN session_user() = 'moult@shop.example'",
		"ALTER TABLE " + table + " SET ROW FILTER " + filter + " ON ()",
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func replace(t *testing.T, c adapters.Conn, r adapters.Replacement) {
	t.Helper()
	r.Relation, r.Query = sales, "SELECT 1"
	_, err := newDialect().Replace(t.Context(), c, r)
	must(t, err)
}

func TestCopiesOfAProtectedTableAreClosedBeforeTheyHaveRows(t *testing.T) {
	tagged := alone(inherited)
	tagged.Replies[showTags] = cloudtest.Reply("tag_name", []any{tag})
	for _, c := range []*cloudtest.Recorder{alone(adapters.Rows{}, ownMask...), tagged} {
		const stage = "`main`.`shop`.`_moult_stage_1`"
		_, _, err := newDialect().Stage(t.Context(), c, orders.Sibling("_moult_stage_1"), orders, "SELECT 1")
		must(t, err)
		c.WantUnparsed(t, empty(stage, "SELECT 1"), closing(stage)[0], closing(stage)[1], "INSERT INTO "+stage+"\nSELECT 1")

		replace(t, c, adapters.Replacement{Private: true, CopyOf: orders})
		c.WantUnparsed(t, empty(side, "SELECT 1"), closing(side)[0], closing(side)[1], "INSERT INTO "+side+"\nSELECT 1",
			takesPlace)

		must(t, newDialect().Conceal(t.Context(), c, sales, orders))
		c.WantUnparsed(t, closing("`main`.`shop`.`sales`")...)
	}

	open := alone(adapters.Rows{})
	replace(t, open, adapters.Replacement{Private: true})
	open.WantUnparsed(t, empty(side, "SELECT 1"), closing(side)[0], closing(side)[1], "INSERT INTO "+side+"\nSELECT 1",
		takesPlace)

	const rows = "SELECT * FROM `main`.`shop`.`orders`"
	must(t, newDialect().Copy(t.Context(), tagged, orders, sales))
	tagged.WantUnparsed(t, empty(side, rows), closing(side)[0], closing(side)[1], "INSERT INTO "+side+"\n"+rows, takesPlace)
	masked := alone(adapters.Rows{}, ownMask...)
	must(t, newDialect().Copy(t.Context(), masked, orders, sales))
	masked.WantUnparsed(t, empty(side, rows), "ALTER TABLE "+side+" ALTER COLUMN `note` SET MASK `main`.`gov`.`stars`",
		"INSERT INTO "+side+"\n"+rows, takesPlace)
}

func TestAClosedTableIsWholeOnlyForWhoClosedIt(t *testing.T) {
	for function, refused := range map[string]bool{onlyMoult: false, ownerFilterPrefix + "0123": true} {
		c := alone(adapters.Rows{}, []any{"Row Filter", "`main`.`shop`.`" + function + "` ON ()"})
		if !refused {
			c.Conn = &session{}
		}
		if refusal, err := newDialect().CopyRefusal(t.Context(), c, orders); (refusal != nil) != refused || err != nil {
			t.Errorf("%s: got %v and %v", function, refusal, err)
		}
	}
}

func TestAnInheritingTableHasItsPoliciesBeforeItsRows(t *testing.T) {
	c := alone(adapters.Rows{}, filterAndMask...)
	c.Columns = cloudtest.Reply("n remark").Columns
	replace(t, c, adapters.Replacement{AccessFrom: orders, Renamed: map[string]string{"id": "n", "note": "remark"}})
	c.WantUnparsed(t, empty(side, "SELECT 1"), "ALTER TABLE "+side+" SET ROW FILTER `main`.`gov`.`by region` ON (`n`)",
		"ALTER TABLE "+side+" ALTER COLUMN `remark` SET MASK `main`.`gov`.`stars`",
		"GRANT SELECT ON TABLE "+side+" TO `bi team`",
		"INSERT INTO "+side+"\nSELECT 1", takesPlace)
}

func TestAnAliasViewHasGrantsOnlyIfTheTargetSaysSo(t *testing.T) {
	const create = "CREATE OR REPLACE VIEW `main`.`shop`.`sales` AS\nSELECT 1"
	c, alias := alone(adapters.Rows{}), adapters.Derived{Kind: adapters.AliasView, Relation: sales, Original: orders,
		Shows: orders}
	adaptertest.WantDiagnostic(t, adapters.CheckAccess(t.Context(), c, newDialect(), alias), diag.EasierToRead,
		"bi team", "REVOKE")
	replace(t, c, adapters.Replacement{View: true, Shows: orders})
	c.Want(t, syntax, create)

	c.Conn = &session{separateViewGrants: true}
	must(t, adapters.CheckAccess(t.Context(), c, newDialect(), alias))
	replace(t, c, adapters.Replacement{View: true, Shows: orders})
	c.Want(t, syntax, create, "GRANT SELECT ON VIEW `main`.`shop`.`sales` TO `bi team`")
}

func TestAccessRefusals(t *testing.T) {
	elsewhere, tagged, bySchema := schema.Relation{Database: "main", Schema: "marts", Name: "sales"}, alone(inherited),
		alone(inherited)
	tagged.Replies[showTags], bySchema.Replies["SHOW GRANTS"] = cloudtest.Reply("tag_name", []any{tag}), adapters.Rows{}
	rejecting(bySchema, showPolicies+" ON SCHEMA `main`.`marts`", "[SCHEMA_NOT_FOUND] no")
	protected := alone(adapters.Rows{}, filterAndMask...)
	for _, c := range []struct {
		conn    *cloudtest.Recorder
		derived adapters.Derived
		want    string
	}{
		{protected, adapters.Derived{Kind: adapters.Inheriting, Relation: sales, Columns: protected.Columns}, ""},
		{protected, adapters.Derived{Kind: adapters.Inheriting, Relation: sales, Columns: protected.Columns[:2]},
			"needs the column note"},
		{protected, adapters.Derived{Kind: adapters.Rebuilt, Relation: orders, Columns: protected.Columns[1:]},
			"needs the column id"},
		{protected, adapters.Derived{Kind: adapters.Inheriting, Relation: sales, View: true}, "a view cannot"},
		{tagged, adapters.Derived{Kind: adapters.Inheriting, Relation: sales}, "tags"},
		{bySchema, adapters.Derived{Kind: adapters.Inheriting, Relation: sales}, ""},
		{bySchema, adapters.Derived{Kind: adapters.Moved, Relation: elsewhere}, "hide_pii"},
		{bySchema, adapters.Derived{Kind: adapters.AliasView, Relation: sales, Shows: orders}, ""},
		{bySchema, adapters.Derived{Kind: adapters.AliasView, Relation: orders, Shows: elsewhere},
			"the readers of the schema shop"},
	} {
		c.derived.Original = orders
		refusal, err := newDialect().AccessRefusal(t.Context(), c.conn, c.derived)
		if err != nil || (refusal == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(refusal), c.want) {
			t.Errorf("%+v: got %v and %v, want %q", c.derived, refusal, err, c.want)
		}
	}
}
