package bigquery

import (
	"strings"
	"testing"

	rest "google.golang.org/api/bigquery/v2"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/cloud/cloudtest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

var (
	archived = orders.Sibling("_moult_archive__orders__1")
	onlyID   = []schema.Column{{Name: "id", Type: "INT64"}}
)

// eachAccessPolicy gives test the replies for orders and its archive, with one kind of access policy at a time.
func eachAccessPolicy(t *testing.T, test func(t *testing.T, policy string, replies map[string][]string)) {
	for policy, onColumn := range map[string]string{
		rowPolicies: "", "policy tags": `, "policyTags": {"names": ["pii"]}`,
		"data policies":   `, "dataPolicies": [{"name": "hash"}]`,
		"governance tags": `, "dataGovernanceTagsInfo": {"dataGovernanceTags": {"p/kind": "pii"}}`,
	} {
		table := `{"type": "TABLE", "schema": {"fields": [{"name": "id", "type": "INTEGER"` + onColumn + `}]}}`
		replies := map[string][]string{"/tables/orders": {table}, "/tables/" + archived.Name: {table},
			"/rowAccessPolicies": {`{}`}, "/data": {`{}`}}
		if policy == rowPolicies {
			replies["/rowAccessPolicies"] = []string{`{"rowAccessPolicies": [{"filterPredicate": "id > 1"}]}`}
		}
		t.Run(policy, func(t *testing.T) { test(t, policy, replies) })
	}
}

func TestNothingIsCopiedThroughAMaskOrAFilter(t *testing.T) {
	eachAccessPolicy(t, func(t *testing.T, policy string, replies map[string][]string) {
		replies["/data"] = []string{denied}
		_, conn := connect(t, replies)
		d, c := newDialect(), &cloudtest.Recorder{Conn: conn, Columns: onlyID}
		_, inspectErr := d.Inspect(t.Context(), c, orders)
		_, rebuildErr := d.Replace(t.Context(), c, adapters.Replacement{Relation: orders, Query: "SELECT 1 AS id"})
		restoreErr := adapters.CheckCopy(t.Context(), c, d, archived)
		for _, err := range []error{inspectErr, rebuildErr, restoreErr, d.Copy(t.Context(), c, orders, orders.Sibling("kept"))} {
			adaptertest.WantDiagnostic(t, err, diag.ObjectInTheWay, policy+" hide a part")
		}
		c.Want(t, syntax)
		refusal, err := d.Refusal(t.Context(), c, orders, change(adapters.Add, "n", "INT64", ""))
		if must(t, err); refusal == nil || !strings.Contains(refusal.Reason, policy) {
			t.Errorf("the plan got %v", refusal)
		}
	})
}

func TestRebuildKeepsAccessPoliciesOrFails(t *testing.T) {
	eachAccessPolicy(t, func(t *testing.T, policy string, replies map[string][]string) {
		_, conn := connect(t, replies)
		c := &cloudtest.Recorder{Conn: conn, Columns: onlyID, Replies: map[string]adapters.Rows{"SELECT CAST(COUNT": {}}}
		replace := func(r adapters.Replacement) error {
			r.Relation, r.Query = orders, "SELECT 1 AS id"
			_, err := newDialect().Replace(t.Context(), c, r)
			return err
		}
		must(t, replace(adapters.Replacement{Archive: orders.Sibling("kept")}))
		c.Want(t, syntax, "CREATE TABLE `shop`.`kept` CLONE `shop`.`orders`",
			"MERGE INTO `shop`.`orders` AS t USING (\nSELECT 1 AS id\n) AS s ON FALSE\n"+
				"WHEN NOT MATCHED THEN INSERT (`id`) VALUES (s.`id`)\nWHEN NOT MATCHED BY SOURCE THEN DELETE")

		asView, clustered := replace(adapters.Replacement{View: true}),
			replace(adapters.Replacement{Storage: schema.Storage{ClusterBy: []string{"id"}}})
		c.Columns = []schema.Column{{Name: "id", Type: "STRING"}}
		moved := newDialect().Move(t.Context(), c, adapters.Table{Relation: orders},
			schema.Relation{Schema: "other", Name: "facts"})
		for _, err := range []error{asView, clustered, replace(adapters.Replacement{}), moved} {
			adaptertest.WantDiagnostic(t, err, diag.ObjectInTheWay, "its "+policy)
		}
		c.Want(t, syntax)
	})
}

func TestProtectedTableIsArchivedOnlyByAClone(t *testing.T) {
	eachAccessPolicy(t, func(t *testing.T, policy string, replies map[string][]string) {
		a, c := connect(t, replies)
		a.failures = []*rest.ErrorProto{{Reason: "invalid", Message: "too many clones"}}
		adaptertest.WantDiagnostic(t, newDialect().Copy(t.Context(), c, orders, orders.Sibling("kept")),
			diag.ObjectInTheWay, policy, "too many clones")
	})
}

func TestPoliciesAreFoundWithoutTheRightToListThem(t *testing.T) {
	a, c := connect(t, map[string][]string{"/rowAccessPolicies": {denied}})
	s, err := adapters.Session[*session](c)
	must(t, err)
	for _, want := range []bool{true, false} {
		a.statistics = &rest.JobStatistics{RowLevelSecurityStatistics: &rest.RowLevelSecurityStatistics{RowLevelSecurityApplied: want}}
		if got, err := s.hasRowPolicies(t.Context(), orders); got != want || err != nil {
			t.Errorf("got %t and %v, want %t", got, err, want)
		}
	}
}
