package bigquery

import (
	"net/url"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/cloud/cloudtest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// names holds the awkward characters that BigQuery allows.
var names = []string{"two words", "it's", "select", "MixedCase", "größe", "a:b-c % <d>"}

// warehouse opens the service or its emulator. The DSN is a target's keys, as in project=p&credentials_file=/key.json.
func warehouse(t *testing.T) (w adapters.Warehouse, emulated bool) {
	keys, err := url.ParseQuery(adaptertest.Live(t, Adapter, "dsn").Values["dsn"])
	if err != nil {
		t.Fatal(err)
	}
	values := map[string]string{}
	for key := range keys {
		values[key] = keys.Get(key)
	}
	return adaptertest.Open(t, Adapter, adapters.Settings{Values: values}), keys.Has("endpoint")
}

func TestSuite(t *testing.T) {
	w, emulated := warehouse(t)
	if emulated {
		w.Dialect = withoutBigNumeric{w.Dialect}
	}
	adaptertest.Run(t, adaptertest.Suite{Warehouse: w, Sampled: true, Lists: true, RenamesRepeats: true, Names: names})
}

// withoutBigNumeric is for bqemulator, which has no decimal of over 38 digits.
type withoutBigNumeric struct{ adapters.Dialect }

func (d withoutBigNumeric) SpellType(t schema.Type) string {
	if t.Kind == schema.Integer && t.Bits > 64 {
		return "STRING"
	}
	return d.Dialect.SpellType(t)
}

func TestBuilds(t *testing.T) {
	w, _ := warehouse(t)
	cloudtest.Builds{Adapter: Adapter, Warehouse: w, Names: names, Narrow: "INT64", Wide: "NUMERIC"}.Run(t)
}

func TestPartitionColumnIsRenamedByThePrintedStatements(t *testing.T) {
	w, _ := warehouse(t)
	p := cloudtest.NewProject(t, Adapter, w)
	p.Source([3]int{1, 1, 10})
	p.Model("orders", cloudtest.Incremental+", partition_by on_day, cluster_by id", "id, on_day, amount")
	p.Build()

	p.Source([3]int{2, 2, 20})
	p.Model("orders", "materialized incremental, unique_key id, cursor sold_on, partition_by sold_on, cluster_by id, "+
		"columns (sold_on (migrate_from on_day))",
		"id, on_day AS sold_on, amount")
	p.Follow(p.Reported(p.Plan(), diag.MigrationUnsupported, diag.Error).Hint)
	p.WantRows("SELECT id, sold_on FROM {orders}", "1,2026-01-01")
	p.Build()
	p.WantRows("SELECT id, sold_on FROM {orders}", "1,2026-01-01;2,2026-01-02")
}

func TestReplaceChangesTheLayout(t *testing.T) {
	w, _ := warehouse(t)
	f := adaptertest.NewFixture(t, w)
	orders := f.Orders("orders")
	f.MustReplace(adapters.Replacement{
		Relation: orders, Archive: f.Relation("kept"), Query: "SELECT id, DATE '2026-01-01' AS on_day FROM {orders} WHERE id = 1",
		Storage: schema.Storage{PartitionBy: []string{"on_day"}, ClusterBy: []string{"id"}},
	})
	stored, err := newDialect().table(f.Ctx, f.Conn, orders)
	f.Must(err)
	f.Want("layout", layoutOf(stored.TableMetadata), layout{column: "on_day", unit: "DAY", cluster: []string{"id"}})
	f.Want("relations", f.Listing(), "kept orders")
	f.WantRows("SELECT * FROM {orders}", "1,2026-01-01")
	f.WantRows("SELECT * FROM {kept}", "1,10;2,20;3,NULL")
}

func TestRebuildKeepsARowAccessPolicy(t *testing.T) {
	w, _ := warehouse(t)
	p := cloudtest.NewProject(t, Adapter, w)
	p.Source([3]int{1, 1, 10})
	p.Model("orders", "materialized table", "id, amount")
	p.Build()
	p.Exec("CREATE ROW ACCESS POLICY everyone ON {orders} GRANT TO ('allUsers') FILTER USING (TRUE)")

	p.Source([3]int{2, 2, 20})
	p.Build()
	p.Model("orders", "materialized table", "id, amount, on_day")
	adaptertest.WantDiagnostic(t, p.Reported(p.Plan(), diag.EasierToRead, diag.Error), diag.EasierToRead, rowPolicies)
	p.WantRows("SELECT * FROM {orders}", "2,20")
}

func TestDisplacedRowsOfAProtectedTableAreClosed(t *testing.T) {
	w, _ := warehouse(t)
	p := cloudtest.NewProject(t, Adapter, w)
	p.Source([3]int{1, 1, 10}, [3]int{2, 1, 20})
	p.Model("orders", "materialized incremental, cursor on_day", "id, on_day, amount")
	p.Build()
	p.Exec("CREATE ROW ACCESS POLICY everyone ON {orders} GRANT TO ('allUsers') FILTER USING (TRUE)")
	p.Source([3]int{2, 1, 21})
	p.Build()
	p.WantRows("SELECT id, amount FROM {orders}", "2,21")
	p.WantRows("SELECT id, amount FROM {_moult_archive__orders__removed}", "1,10;2,20")
	accessPolicies, err := p.Dialect.AccessPolicies(p.Ctx, p.Conn, p.Relation("_moult_archive__orders__removed"))
	p.Must(err)
	p.Want("guards", accessPolicies, []string{rowPolicies})
}

func TestFailedTransactionWritesNothing(t *testing.T) {
	w, _ := warehouse(t)
	f := adaptertest.NewFixture(t, w)
	f.Orders("orders")
	err := f.DML(f.Conn, func() error {
		f.Exec("DELETE FROM {orders} WHERE id > 1 -- the end", "INSERT INTO {missing} VALUES (1)")
		return nil
	})
	if err == nil {
		t.Error("the commit worked")
	}
	f.WantRows("SELECT * FROM {orders}", "1,10;2,20;3,NULL")
}
