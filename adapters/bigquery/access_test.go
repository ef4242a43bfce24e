package bigquery

import (
	"context"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/cloud/cloudtest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

var withTax = []schema.Column{onlyID[0], {Name: "tax", Type: "FLOAT64"}}

func recording(t *testing.T, replies map[string][]string) *cloudtest.Recorder {
	_, conn := connect(t, replies)
	return &cloudtest.Recorder{Conn: conn, Columns: withTax, Replies: map[string]adapters.Rows{
		"SELECT CAST(COUNT": {}, "SELECT SESSION_USER()": cloudtest.Reply("principal",
			[]any{"moult@p.iam.gserviceaccount.com"}),
	}}
}

func closing(table string) string {
	return "CREATE ROW ACCESS POLICY IF NOT EXISTS moult_only ON " + table +
		" GRANT TO ('serviceAccount:moult@p.iam.gserviceaccount.com') FILTER USING (TRUE)"
}

func TestCopiesOfAProtectedTableAreClosedBeforeTheyHaveRows(t *testing.T) {
	eachAccessPolicy(t, func(t *testing.T, _ string, replies map[string][]string) {
		const name = "`shop`.`_moult_mine`"
		d, c, mine := newDialect(), recording(t, replies), orders.Sibling("_moult_mine")
		closed := []string{"CREATE OR REPLACE TABLE " + name +
			" AS\nSELECT * FROM (\nSELECT 1\n) AS _moult_columns\nLIMIT 0", closing(name),
			"INSERT INTO " + name + "\nSELECT 1"}
		_, _, err := d.Stage(t.Context(), c, mine, orders, "SELECT 1")
		must(t, err)
		c.WantUnparsed(t, closed...)
		for _, of := range []schema.Relation{orders, {}} {
			_, err = d.Replace(t.Context(), c, adapters.Replacement{Relation: mine, Query: "SELECT 1", Private: true,
				CopyOf: of})
			must(t, err)
			c.WantUnparsed(t, append([]string{"DROP TABLE IF EXISTS " + name}, closed...)...)
		}
		must(t, d.Conceal(t.Context(), c, mine, orders))
		c.WantUnparsed(t, closing(name))
	})
}

func TestAClosedTableIsAlteredByAClosedCopy(t *testing.T) {
	const side = "`shop`.`_moult_new__moult_mine`"
	replies := stored("")
	replies["/tables/_moult_mine"], replies["/rowAccessPolicies"] = replies["/tables/orders"],
		[]string{`{"rowAccessPolicies": [{"filterPredicate": "TRUE"}]}`}
	c := recording(t, replies)
	must(t, newDialect().Alter(t.Context(), c, adapters.Alteration{Table: orders.Sibling("_moult_mine"),
		Changes: []adapters.Change{
			change(adapters.Rename, "id", "INT64", "n"), change(adapters.Drop, "at", "TIMESTAMP", ""),
			change(adapters.Retype, "n", "INT64", "STRING"), change(adapters.Add, "tax", "FLOAT64", ""),
		}}))
	c.WantUnparsed(t, "CREATE OR REPLACE TABLE "+side+" (`n` STRING, `amount` NUMERIC(10,2), `tax` FLOAT64)", closing(side),
		"INSERT INTO "+side+"\nSELECT CAST(_moult_row.`id` AS STRING), _moult_row.`amount`, CAST(NULL AS FLOAT64) FROM `shop`.`_moult_mine` AS _moult_row",
		"DROP TABLE IF EXISTS `shop`.`_moult_mine`;\nALTER TABLE "+side+" RENAME TO `_moult_mine`")
}

func TestATableInheritingFromAProtectedTableIsItsClone(t *testing.T) {
	eachAccessPolicy(t, func(t *testing.T, policy string, replies map[string][]string) {
		replies[":getIamPolicy"] = []string{`{"bindings": [{"role": "roles/bigquery.dataViewer", "members": ["user:ann@shop.example"]}]}`, `{}`}
		d, c, sales := newDialect(), recording(t, replies), orders.Sibling("sales")
		_, err := d.Replace(t.Context(), c, adapters.Replacement{Relation: sales, Query: "SELECT 1", AccessFrom: orders})
		must(t, err)
		c.WantUnparsed(t, "DROP TABLE IF EXISTS `shop`.`sales`;\nCREATE TABLE `shop`.`sales` CLONE `shop`.`orders`;\n"+
			"ALTER TABLE `shop`.`sales` ADD COLUMN `tax` FLOAT64;\nMERGE INTO `shop`.`sales` AS t USING (\nSELECT 1\n) AS s ON FALSE\n"+
			"WHEN NOT MATCHED THEN INSERT (`id`, `tax`) VALUES (s.`id`, s.`tax`)\nWHEN NOT MATCHED BY SOURCE THEN DELETE",
			"GRANT `roles/bigquery.dataViewer` ON TABLE `shop`.`sales` TO 'user:ann@shop.example'")

		for _, derived := range []adapters.Derived{
			{Kind: adapters.Inheriting, View: true}, {Kind: adapters.Inheriting, Columns: withTax[1:]},
			{Kind: adapters.Rebuilt, Columns: withTax},
			{Kind: adapters.Inheriting, Columns: withTax, Renamed: map[string]string{"id": "tax"}},
		} {
			derived.Relation, derived.Original = sales, orders
			adaptertest.WantDiagnostic(t, adapters.CheckAccess(t.Context(), c, d, derived), diag.EasierToRead, policy)
		}
	})
}

// writing claims a row for each statement.
type writing struct{ *cloudtest.Recorder }

func (w writing) Exec(ctx context.Context, statement string) (int64, error) {
	_, err := w.Recorder.Exec(ctx, statement)
	return 1, err
}

func TestAStageThatIsClosedToMoultIsNotTakenForEmpty(t *testing.T) {
	eachAccessPolicy(t, func(t *testing.T, _ string, replies map[string][]string) {
		_, _, err := newDialect().Stage(t.Context(), writing{recording(t, replies)}, orders.Sibling("stage"), orders,
			"SELECT 1")
		if !adapters.Transient(err) || !strings.Contains(err.Error(), "0 of the 1 rows") {
			t.Errorf("got %v", err)
		}
	})
}
