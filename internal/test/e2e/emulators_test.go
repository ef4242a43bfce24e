package e2e

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/all"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// TestEmulators runs on each warehouse, or its emulator, that a variable
// MOULT_TEST_<ADAPTER>_DSN names. On all three a rename commits before its record.
func TestEmulators(t *testing.T) {
	t.Parallel()
	for _, adapter := range all.Adapters() {
		if slices.Contains([]string{"snowflake", "databricks", "bigquery"}, adapter.Name) {
			t.Run(adapter.Name, func(t *testing.T) {
				t.Parallel()
				historyOutlivesAKillAndAnAudit(newCloudSite(t, adapter))
			})
		}
	}
}

// newCloudSite is a project whose target is a new schema, which the fixture fills and reads.
func newCloudSite(t *testing.T, adapter adapters.Adapter) (*site, *adaptertest.Fixture) {
	t.Helper()
	settings := adaptertest.Live(t, adapter, "dsn")
	s := newSite(t, "")
	if !slices.Contains(adapter.Keys, "dsn") {
		keys, err := url.ParseQuery(settings.Values["dsn"])
		s.must(err)
		settings.Values = map[string]string{}
		for key := range keys {
			settings.Values[key] = keys.Get(key)
		}
	}
	f := adaptertest.NewFixture(t, adaptertest.Open(t, adapter, settings))
	target := fmt.Sprintf("adapter: %s, schema: %s", adapter.Name, f.In.Schema)
	for key, value := range settings.Values {
		variable := "WAREHOUSE_" + strings.ToUpper(key)
		s = s.with(variable + "=" + value)
		target += fmt.Sprintf(", %s: '${%s}'", key, variable)
	}
	s.write("moult.yaml", "name: shop\ntargets:\n  dev: {"+target+"}\n")
	s.write("sources/raw.yml", fmt.Sprintf("sources:\n  - {name: raw, schema: %s}\n", f.In.Schema))
	return s, f
}

func historyOutlivesAKillAndAnAudit(s *site, f *adaptertest.Fixture) {
	model := func(settings, columns string) {
		s.write("models/orders.sql", "MODEL (materialized incremental, unique_key id"+settings+");\nSELECT "+columns+
			` FROM __source("raw")`)
	}
	f.Table("raw", []schema.Column{f.Column("id", "BIGINT"), f.Column("amount", "BIGINT")}, []any{1, 10}, []any{2, 20})
	model("", "id, amount")
	s.run(0, "build")

	const (
		renamed   = `, columns (revenue (migrate_from amount)), audits [expression (sql "revenue > 0")]`
		records   = "SELECT LOWER(old_column) AS a, LOWER(new_column) AS b, decision FROM {_moult_column_migrations}"
		recovered = "(?i)amount -> revenue +already renamed, record"
		history   = "1,10;2,20;3,30"
	)
	f.Exec("DELETE FROM {raw} WHERE id < 3", "INSERT INTO {raw} VALUES (3, 30)")
	model(renamed, "id, amount AS revenue")
	id := s.rigged("KILL_AFTER=RENAME COLUMN").run(killed, "build").buildID()
	f.WantRows("SELECT id, revenue FROM {orders}", "1,10;2,20")
	f.WantRows(records, "")

	s.run(0, "plan").says(recovered)
	// A resumed build takes the killed one's lease at once.
	resumed := s.run(0, "build")
	equal(s.t, resumed.says(`(?i)resuming build ([\w-]+)`), id)
	resumed.says(recovered)
	f.WantRows("SELECT id, revenue FROM {orders}", history)
	f.WantRows(records, "amount,revenue,record")

	f.Exec("INSERT INTO {raw} VALUES (4, -40)")
	model(renamed, "id, amount AS revenue, amount + 1 AS gross")
	s.run(1, "build").says(string(diag.AuditFailed))
	f.WantRows("SELECT * FROM {orders}", history)
}
