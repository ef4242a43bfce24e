package snowflake

import (
	"fmt"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/cloud/cloudtest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

const (
	protectedTable = `create or replace TABLE ORDERS cluster by (day)(DAY DATE,
	AMOUNT NUMBER(10,0) WITH MASKING POLICY GOV."my rules".STARS USING (AMOUNT, DAY) WITH TAG (GOV.TAGS.PII='a (b)'), "note" VARCHAR(3)
) WITH ROW ACCESS POLICY GOV.RULES.RECENT ON (DAY) WITH AGGREGATION POLICY GOV.RULES.FIVE;`

	ddlOf      = `SELECT GET_DDL('TABLE', '"DB"."SHOP".`
	tagsOf     = `SELECT * FROM TABLE("DB"."INFORMATION_SCHEMA".TAG_REFERENCES('"DB".`
	side       = `"DB"."SHOP"."_MOULT_NEW_SALES"`
	noRows     = " AS\nSELECT * FROM (\nSELECT 1\n) AS _moult_columns\nLIMIT 0"
	takesPlace = side + ` RENAME TO "DB"."SHOP"."SALES"`
)

var sales = orders.Sibling("SALES")

// granted is a table that two roles read, in a schema whose future grants go to one of them and a third.
func granted(definition string) *cloudtest.Recorder {
	c := clustered(definition)
	grants := func(lines ...[]any) adapters.Rows {
		return cloudtest.Reply("privilege granted_to grantee_name grant_option",
			append(lines, []any{"OWNERSHIP", "ROLE", "MOULT", true})...)
	}
	delete(c.Replies, "SHOW GRANTS")
	c.Replies[`SHOW GRANTS ON TABLE "DB"."SHOP"."ORDERS"`] = grants([]any{"SELECT", "ROLE", "BI", false},
		[]any{"SELECT", "DATABASE_ROLE", "DB.AUDIT", true})
	c.Replies["SHOW GRANTS ON TABLE "+side] = grants([]any{"SELECT", "ROLE", "BI", false},
		[]any{"SELECT", "ROLE", "all staff", false})
	c.Replies[`SHOW GRANTS ON TABLE "DB"."SHOP"."SALES"`] = c.Replies["SHOW GRANTS ON TABLE "+side]
	c.Replies["SHOW OBJECTS LIKE '_MOULT"], c.Replies[tagsOf] = adapters.Rows{}, adapters.Rows{}
	return c
}

func replace(t *testing.T, c adapters.Conn, r adapters.Replacement) {
	t.Helper()
	r.Relation, r.Query = sales, "SELECT 1"
	_, err := newDialect().Replace(t.Context(), c, r)
	must(t, err)
}

func TestAnInheritingTableHasItsPoliciesBeforeItsRows(t *testing.T) {
	c := granted(protectedTable)
	c.Columns[1].Name = "REVENUE"
	replace(t, c, adapters.Replacement{AccessFrom: orders, Renamed: map[string]string{"AMOUNT": "REVENUE"}})
	c.WantUnparsed(t, "CREATE OR REPLACE TABLE "+side+noRows,
		"ALTER TABLE "+side+` ALTER COLUMN "REVENUE" SET MASKING POLICY GOV."my rules".STARS USING ("REVENUE", "DAY") FORCE`,
		"ALTER TABLE "+side+` ALTER COLUMN "REVENUE" SET TAG GOV.TAGS.PII='a (b)'`,
		"ALTER TABLE "+side+` ADD ROW ACCESS POLICY GOV.RULES.RECENT ON ("DAY")`,
		"ALTER TABLE "+side+` SET AGGREGATION POLICY GOV.RULES.FIVE FORCE`,
		"REVOKE SELECT ON TABLE "+side+` FROM ROLE "all staff"`,
		"GRANT SELECT ON TABLE "+side+` TO DATABASE ROLE "DB"."AUDIT" WITH GRANT OPTION`,
		"INSERT INTO "+side+"\nSELECT 1", "ALTER TABLE "+takesPlace)
}

func TestPrivateCopiesHaveNoGrants(t *testing.T) {
	c := granted("create or replace TABLE ORDERS (DAY DATE, GONE DATE WITH MASKING POLICY P) WITH ROW ACCESS POLICY R ON (DAY);")
	revoked := func(from string) []string {
		return []string{"REVOKE SELECT ON TABLE " + from + ` FROM ROLE "BI"`,
			"REVOKE SELECT ON TABLE " + from + ` FROM ROLE "all staff"`}
	}
	replace(t, c, adapters.Replacement{Private: true, CopyOf: orders})
	c.WantUnparsed(t, "CREATE OR REPLACE TABLE "+side+noRows, "ALTER TABLE "+side+` ADD ROW ACCESS POLICY R ON ("DAY")`,
		revoked(side)[0], revoked(side)[1], "INSERT INTO "+side+"\nSELECT 1", "ALTER TABLE "+takesPlace)

	const name = `"DB"."SHOP"."SALES"`
	must(t, newDialect().Copy(t.Context(), c, orders, sales))
	c.Want(t, syntax, "CREATE TRANSIENT TABLE IF NOT EXISTS "+name+` CLONE "DB"."SHOP"."ORDERS" COPY GRANTS`,
		revoked(name)[0], revoked(name)[1])

	c.Replies[ddlOf+`"ORDERS"`] = c.Replies["SELECT GET_DDL"]
	c.Replies[ddlOf+`"SALES"`] = cloudtest.Reply("ddl",
		[]any{"create or replace TABLE SALES (DAY DATE) WITH ROW ACCESS POLICY OLDER ON (DAY);"})
	delete(c.Replies, "SELECT GET_DDL")
	must(t, newDialect().Conceal(t.Context(), c, sales, orders))
	c.WantUnparsed(t, "ALTER TABLE "+name+` DROP ROW ACCESS POLICY OLDER, ADD ROW ACCESS POLICY R ON ("DAY")`)
}

func TestStagesAreTemporaryAndInheritNoMask(t *testing.T) {
	c := granted(protectedTable)
	stage := adapters.Replacement{Relation: orders.Sibling(adapters.StagePrefix + "1"), Query: "SELECT 1",
		Private: true, CopyOf: orders}
	_, err := newDialect().Replace(t.Context(), c, stage)
	must(t, err)
	c.Replies[tagsOf] = piiTag
	_, _, err = newDialect().Stage(t.Context(), c, stage.Relation, orders, stage.Query)
	adaptertest.WantDiagnostic(t, err, diag.ObjectInTheWay, "GOV.TAGS.PII")
	c.Want(t, syntax, `CREATE OR REPLACE TEMPORARY TABLE "DB"."SHOP"."_moult_stage_1" DATA_RETENTION_TIME_IN_DAYS = 0 AS`+"\nSELECT 1")
}

func TestAnAliasViewHasReadersOnlyIfTheTargetSaysSo(t *testing.T) {
	c, alias := granted(plainTable), adapters.Derived{Kind: adapters.AliasView, Relation: sales, Original: orders,
		Shows: orders}
	adaptertest.WantDiagnostic(t, adapters.CheckAccess(t.Context(), c, newDialect(), alias), diag.EasierToRead,
		`ROLE "BI"`, "REVOKE")
	const revoke, shown = "REVOKE SELECT ON VIEW " + side + " FROM ROLE ",
		"CREATE OR REPLACE VIEW " + side + " COPY GRANTS AS\nSELECT 1"
	replace(t, c, adapters.Replacement{View: true, Shows: orders})
	c.WantUnparsed(t, "CREATE OR REPLACE VIEW "+side+noRows, revoke+`"BI"`, revoke+`"all staff"`, shown,
		"ALTER VIEW "+takesPlace)

	c.Conn = &session{separateViewGrants: true}
	must(t, adapters.CheckAccess(t.Context(), c, newDialect(), alias))
	replace(t, c, adapters.Replacement{View: true, Shows: orders})
	c.WantUnparsed(t, "CREATE OR REPLACE VIEW "+side+noRows, revoke+`"all staff"`,
		"GRANT SELECT ON VIEW "+side+` TO DATABASE ROLE "DB"."AUDIT" WITH GRANT OPTION`, shown, "ALTER VIEW "+takesPlace)
}

func TestAccessRefusals(t *testing.T) {
	all, elsewhere := clustered("").Columns, schema.Relation{Database: "DB", Schema: "MARTS", Name: "SALES"}
	for _, c := range []struct {
		definition string
		derived    adapters.Derived
		want       string
	}{
		{protectedTable, adapters.Derived{Kind: adapters.Inheriting, Relation: sales, Columns: all[:2]}, ""},
		{protectedTable, adapters.Derived{Kind: adapters.Inheriting, Relation: sales, Columns: all[1:]},
			"needs the column DAY"},
		{protectedTable, adapters.Derived{Kind: adapters.Inheriting, Relation: sales, View: true}, "on a view"},
		{protectedTable, adapters.Derived{Kind: adapters.Rebuilt, Relation: orders, Columns: all[:2]}, "losing its policies"},
		{maskedTable, adapters.Derived{Kind: adapters.Inheriting, Relation: sales, Columns: all}, "APPLY"},
		{maskedTable, adapters.Derived{Kind: adapters.PrivateCopy, Relation: sales}, "APPLY"},
		{plainTable, adapters.Derived{Kind: adapters.Moved, Relation: sales}, ""},
		{plainTable, adapters.Derived{Kind: adapters.Moved, Relation: elsewhere}, "GOV.TAGS.PII"},
		{plainTable, adapters.Derived{Kind: adapters.Inheriting, Relation: elsewhere}, "GOV.TAGS.PII"},
	} {
		conn := clustered(c.definition)
		conn.Replies[tagsOf+`"SHOP"`], conn.Replies[tagsOf+`"MARTS"`], c.derived.Original = piiTag, adapters.Rows{}, orders
		refusal, err := newDialect().AccessRefusal(t.Context(), conn, c.derived)
		if err != nil || (refusal == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(refusal), c.want) {
			t.Errorf("%+v: got %v and %v, want %q", c.derived, refusal, err, c.want)
		}
	}
}
