package bigquery

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	rest "google.golang.org/api/bigquery/v2"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/cloud/cloudtest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// These tests give the API's replies for what bqemulator does not have: limits,
// running jobs, grants and most of a table's settings.

var orders = schema.Relation{Schema: "shop", Name: "orders"}

const denied = `{"error": {"code": 403, "message": "Access Denied"}}`

type api struct {
	mu sync.Mutex
	// replies holds, by the end of a path, the bodies to give in turn; the last stays.
	replies map[string][]string
	// failures are what the next jobs end with.
	failures   []*rest.ErrorProto
	statistics *rest.JobStatistics
	jobs       []*rest.Job
	calls      []string
}

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls = append(a.calls, r.URL.Path)
	if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/jobs") {
		job := &rest.Job{Status: &rest.JobStatus{State: "DONE"}}
		_ = json.NewDecoder(r.Body).Decode(job)
		if a.jobs = append(a.jobs, job); len(a.failures) > 0 {
			job.Status.ErrorResult, a.failures = a.failures[0], a.failures[1:]
		}
		job.Statistics = a.statistics
		_ = json.NewEncoder(w).Encode(job)
		return
	}
	if strings.Contains(r.URL.Path, "/jobs/moult_") && a.statistics != nil {
		_ = json.NewEncoder(w).Encode(a.jobs[len(a.jobs)-1])
		return
	}
	for end, bodies := range a.replies {
		if strings.HasSuffix(r.URL.Path, end) {
			if bodies[0] == denied {
				w.WriteHeader(http.StatusForbidden)
			}
			_, _ = w.Write([]byte(bodies[0]))
			a.replies[end] = bodies[min(1, len(bodies)-1):]
			return
		}
	}
	w.WriteHeader(http.StatusNotFound)
}

func connect(t *testing.T, replies map[string][]string) (*api, adapters.Conn) {
	a := &api{replies: replies}
	server := httptest.NewServer(a)
	t.Cleanup(server.Close)
	w := adaptertest.Open(t, Adapter, adapters.Settings{Values: map[string]string{"project": "p", "endpoint": server.URL}})
	c, err := w.Connect(t.Context())
	must(t, err)
	a.jobs = nil
	return a, c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func change(kind adapters.ChangeKind, name, typ, to string) adapters.Change {
	return adapters.Change{Kind: kind, Column: schema.Column{Name: name, Type: typ}, To: to}
}

func stored(more string) map[string][]string {
	return map[string][]string{
		"/tables/orders": {`{"type": "TABLE", "description": "it's", "labels": {"team": "sales"}, "clustering": {"fields": ["id"]},
			"timePartitioning": {"type": "MONTH", "field": "at", "expirationMs": "129600000"}, "schema": {"fields": [
			{"name": "id", "type": "INTEGER", "mode": "REQUIRED"}, {"name": "at", "type": "TIMESTAMP", "description": "sold"},
			{"name": "amount", "type": "NUMERIC", "precision": "10", "scale": "2"}]}` + more + `}`},
		"/rowAccessPolicies": {`{}`},
		"/data":              {`{}`},
	}
}

func TestRefusals(t *testing.T) {
	_, c := connect(t, stored(`, "tableConstraints": {"primaryKey": {"columns": ["amount"]}}`))
	for want, refused := range map[string]adapters.Change{
		"PARTITION BY TIMESTAMP_TRUNC(`sold_at`, MONTH)": change(adapters.Rename, "at", "TIMESTAMP", "sold_at"),
		"clustered by it":        change(adapters.Drop, "id", "INT64", ""),
		"primary or foreign key": change(adapters.Rename, "amount", "NUMERIC(10,2)", "revenue"),
		"lose its keys":          change(adapters.Retype, "amount", "NUMERIC(10,2)", "STRING"),
		"holds none of":          change(adapters.Add, "back`tick", "INT64", ""),
	} {
		refusal, err := newDialect().Refusal(t.Context(), c, orders, refused)
		if must(t, err); refusal == nil || !strings.Contains(refusal.Reason+refusal.Remedy, want) {
			t.Errorf("%v: got %v, want %q", refused, refusal, want)
		}
	}
}

func TestRetypeKeepsSettingsAndGrants(t *testing.T) {
	replies := stored("")
	replies[":getIamPolicy"] = []string{`{"bindings": [{"role": "roles/bigquery.dataViewer", "members": ["user:ann@shop.example"]}]}`, `{}`}
	_, conn := connect(t, replies)
	c := &cloudtest.Recorder{Conn: conn}
	alter := func(changes ...adapters.Change) {
		must(t, newDialect().Alter(t.Context(), c, adapters.Alteration{Table: orders, Changes: changes}))
	}
	alter(change(adapters.Retype, "id", "INT64", "NUMERIC"))
	c.Want(t, syntax, "CREATE OR REPLACE TABLE `shop`.`orders` (`id` NUMERIC NOT NULL, `at` TIMESTAMP OPTIONS (description = 'sold'), `amount` NUMERIC(10,2)) "+
		"PARTITION BY TIMESTAMP_TRUNC(`at`, MONTH) CLUSTER BY `id` "+
		"OPTIONS (partition_expiration_days = 1.5, description = 'it\\'s', labels = [('team', 'sales')]) AS\n"+
		"SELECT CAST(_moult_row.`id` AS NUMERIC) AS `id`, _moult_row.`at` AS `at`, _moult_row.`amount` AS `amount` FROM `shop`.`orders` AS _moult_row",
		"GRANT `roles/bigquery.dataViewer` ON TABLE `shop`.`orders` TO 'user:ann@shop.example'")

	alter(change(adapters.Retype, "amount", "NUMERIC(10,2)", "BIGNUMERIC"), change(adapters.Add, "a", "DATE", ""),
		change(adapters.Add, "b", "BOOL", ""))
	c.Want(t, syntax, "ALTER TABLE `shop`.`orders` ALTER COLUMN `amount` SET DATA TYPE BIGNUMERIC",
		"ALTER TABLE `shop`.`orders` ADD COLUMN `a` DATE, ADD COLUMN `b` BOOL")
}

func TestStructFieldsAreMatchedByName(t *testing.T) {
	c := &cloudtest.Recorder{}
	_, err := c.Exec(t.Context(), "SELECT "+newDialect().Convert("l", "ARRAY<STRUCT<`b` INT64>>",
		"ARRAY<STRUCT<`a` STRING(3), `b` NUMERIC>>"))
	must(t, err)
	c.Want(t, syntax, "SELECT CASE WHEN (l) IS NOT NULL THEN ARRAY(SELECT CASE WHEN (_moult_e0) IS NOT NULL THEN "+
		"STRUCT(CAST(NULL AS STRING) AS `a`, CAST((_moult_e0).`b` AS NUMERIC) AS `b`) END "+
		"FROM UNNEST(l) AS _moult_e0 WITH OFFSET AS _moult_e0_at ORDER BY _moult_e0_at) END")
}

func TestLayoutsThatBigQueryLacks(t *testing.T) {
	_, conn := connect(t, nil)
	c := &cloudtest.Recorder{Conn: conn, Columns: []schema.Column{{Name: "id", Type: "INT64"}, {Name: "day", Type: "DATE"}}}
	for _, storage := range []schema.Storage{{PartitionBy: []string{"id"}}, {PartitionBy: []string{"day", "id"}}, {ClusterBy: strings.Fields("a b c d e")}} {
		_, err := newDialect().Replace(t.Context(), c, adapters.Replacement{Relation: orders, Query: "SELECT 1",
			Storage: storage})
		adaptertest.WantDiagnostic(t, err, diag.LayoutUnsupported)
	}
	c.Want(t, syntax)
}

func TestOrderedQueryTakesALayout(t *testing.T) {
	_, conn := connect(t, nil)
	c := &cloudtest.Recorder{Conn: conn}
	for query, want := range map[string]string{
		"SELECT 1 AS id ORDER BY id -- last": "SELECT * FROM (\nSELECT 1 AS id ORDER BY id -- last\n) AS _moult_unordered",
		"SELECT 'ORDER' AS id":               "SELECT 'ORDER' AS id",
	} {
		_, err := newDialect().Replace(t.Context(), c, adapters.Replacement{Relation: orders, Query: query,
			Storage: schema.Storage{ClusterBy: []string{"id"}}})
		must(t, err)
		c.Want(t, syntax, "CREATE OR REPLACE TABLE `shop`.`orders` CLUSTER BY `id` AS\n"+want)
	}
}

func TestForbiddenNamesAreRefusedWhilePlanning(t *testing.T) {
	a, c := connect(t, stored(""))
	for _, name := range adaptertest.AwkwardNames {
		a.statistics = &rest.JobStatistics{Query: &rest.JobStatistics2{Schema: &rest.TableSchema{Fields: []*rest.TableFieldSchema{{Name: name, Type: "DATE"}}}}}
		want := !slices.Contains(names, name)
		if _, err := c.Describe(t.Context(), "SELECT 1"); (adapters.Rejection(t.Context(), err) != nil) != want {
			t.Errorf("a query with %s: got %v", name, err)
		}
		for _, named := range []adapters.Change{change(adapters.Add, name, "DATE", ""), change(adapters.Rename, "amount", "DATE", name)} {
			refusal, err := newDialect().Refusal(t.Context(), c, orders, named)
			if must(t, err); (refusal != nil) != want {
				t.Errorf("%v: got %v", named, refusal)
			}
		}
	}
}

func TestSwapToAnotherLayoutCanBeRepeated(t *testing.T) {
	_, conn := connect(t, stored(""))
	c := &cloudtest.Recorder{Conn: conn}
	_, err := newDialect().Replace(t.Context(), c, adapters.Replacement{Relation: orders, Query: "SELECT 1 AS id"})
	must(t, err)
	c.Want(t, syntax, "DROP TABLE IF EXISTS `shop`.`_moult_new_orders`",
		"CREATE OR REPLACE TABLE `shop`.`_moult_new_orders` OPTIONS (description = 'it\\'s', labels = [('team', 'sales')]) AS\nSELECT 1 AS id",
		"DROP TABLE IF EXISTS `shop`.`orders`;\nALTER TABLE `shop`.`_moult_new_orders` RENAME TO `orders`")
}

func TestFailedJobs(t *testing.T) {
	a, c := connect(t, nil)
	a.failures = []*rest.ErrorProto{{Reason: "rateLimitExceeded",
		Message: "Exceeded rate limits: too many table update operations for this table."}}
	_, err := c.Exec(t.Context(), "ALTER TABLE t ADD COLUMN a DATE")
	if must(t, err); len(a.jobs) != 2 || a.jobs[0].JobReference.JobId == a.jobs[1].JobReference.JobId {
		t.Errorf("after a rate limit, %d jobs ran; want two with different ids", len(a.jobs))
	}
	for ended, want := range map[*rest.ErrorProto]bool{
		{Reason: "invalidQuery", Message: "Could not serialize access to table t due to concurrent update"}: true,
		{Reason: "backendError", Message: "Retry the job"}:                                                  true,
		{Reason: "invalidQuery", Message: "Unrecognized name: nowhere at [1:8]"}:                            false,
		{Reason: "quotaExceeded", Message: "Your table exceeded quota for imports or query appends"}:        false,
	} {
		a.failures = []*rest.ErrorProto{ended}
		if _, err := c.Exec(t.Context(), "SELECT nowhere"); err == nil || adapters.Transient(err) != want {
			t.Errorf("%s: got %v, transient %t", ended.Message, err, adapters.Transient(err))
		}
	}
}

func TestLongTransactionSendsItsTextAsParameters(t *testing.T) {
	a, c := connect(t, nil)
	text := strings.Repeat("it's\n", 120_000)
	tx, err := newDialect().Begin(t.Context(), c)
	must(t, err)
	for range 2 {
		_, err := c.Exec(t.Context(), "INSERT INTO t VALUES ("+syntax.QuoteString(text)+")")
		must(t, err)
	}
	must(t, tx.Commit(t.Context()))
	query := a.jobs[0].Configuration.Query
	if want := "BEGIN TRANSACTION;\nINSERT INTO t VALUES (@moult_1)\n;\nINSERT INTO t VALUES " +
		"(@moult_0)\n;\nCOMMIT TRANSACTION;"; query.Query != want ||
		len(a.jobs) != 1 || query.QueryParameters[1].ParameterValue.Value != text {
		t.Errorf("got %.200s", query.Query)
	}
}

func TestFenceCancelsOnlyTheSessionsJobs(t *testing.T) {
	job := func(id string) string {
		return fmt.Sprintf(`{"jobReference": {"projectId": "p", "jobId": %q}, "status": {"state": "RUNNING"}}`, id)
	}
	a, c := connect(t, map[string][]string{
		"/jobs":              {`{}`, `{"jobs": [` + job("moult_dead_3") + `, ` + job("moult_alive_1") + `]}`},
		"/cancel":            {`{}`},
		"/jobs/moult_dead_3": {job("moult_dead_3"), `{"status": {"state": "DONE"}}`},
	})
	s, err := adapters.Session[*session](c)
	must(t, err)
	must(t, tickets{s.pool}.Fence(context.Background(), orders, "dead"))
	const path = "/bigquery/v2/projects/p/jobs/moult_dead_3"
	if got, want := a.calls[3:], []string{path + "/cancel", path, path}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSettings(t *testing.T) {
	var shown string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		shown = r.Header.Get("Authorization")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	try := func(key, value string) error {
		values := map[string]string{"project": "p", "endpoint": server.URL}
		values[key] = value
		_, err := open(t.Context(), adapters.Settings{Root: t.TempDir(), Values: values})
		if err != nil && strings.Contains(err.Error(), "s3cret") {
			t.Errorf("the secret shows in %v", err)
		}
		return err
	}
	if adaptertest.WantDiagnostic(t, try("token", "s3cret"), diag.WarehouseUnreachable); shown != "Bearer s3cret" {
		t.Errorf("BigQuery was shown %q", shown)
	}
	for key, value := range map[string]string{"project": "", "credentials": "s3cret", "credentials_file": "s3cret", "maximum_bytes_billed": "1GB"} {
		adaptertest.WantDiagnostic(t, try(key, value), diag.WarehouseSetting)
	}
}
