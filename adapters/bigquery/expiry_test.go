package bigquery

import (
	"strings"
	"testing"

	"cloud.google.com/go/bigquery"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud/cloudtest"
	"github.com/moult/moult/internal/base/diag"
)

// expiring is a project whose dataset deletes tables after a day, and partitions after two.
func expiring(t *testing.T) (*cloudtest.Project, *session) {
	w, _ := warehouse(t)
	p := cloudtest.NewProject(t, Adapter, w)
	s, err := adapters.Session[*session](p.Conn)
	p.Must(err)
	_, err = s.dataset(p.In).Update(p.Ctx, bigquery.DatasetMetadataToUpdate{DefaultTableExpiration: day,
		DefaultPartitionExpiration: 2 * day}, "")
	p.Must(err)
	return p, s
}

// mortals names the tables that expire, or whose partitions do.
func mortals(p *cloudtest.Project, s *session) string {
	var names []string
	for name := range strings.FieldsSeq(p.Listing()) {
		found, err := s.metadata(p.Ctx, p.Relation(name))
		if p.Must(err); found != nil && found.Type != bigquery.ViewTable && expiryOf(found) != (expiry{}) {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

func TestNoTableTakesTheDatasetsExpiry(t *testing.T) {
	p, s := expiring(t)
	d, orders := newDialect(), p.Orders("orders")
	step := func(what string, err error) {
		t.Helper()
		p.Must(err)
		p.Want("after "+what+", the tables that expire", mortals(p, s), "")
	}
	step("a table is made", nil)
	r := adapters.Replacement{Relation: orders, Archive: p.Relation("kept"),
		Query: "SELECT id, amount, DATE '2020-01-01' AS on_day FROM {orders} ORDER BY id"}
	r.Storage.PartitionBy = []string{"on_day"}
	_, err := p.Replace(r)
	step("a rebuild with another layout", err)
	step("an archive", d.Copy(p.Ctx, p.Conn, orders, p.Relation("again")))
	step("a rewrite", p.Alter(orders, p.Retype("amount", "BIGINT", "VARCHAR")))
	step("a move", d.Move(p.Ctx, p.Conn, adapters.Table{Relation: orders}, p.Relation("sales")))
	p.Want("relations", p.Listing(), "again kept sales")
	p.WantRows("SELECT * FROM {sales}", "1,10,2020-01-01;2,20,2020-01-01;3,NULL,2020-01-01")
}

func TestBuildLiftsAnInheritedExpiry(t *testing.T) {
	p, s := expiring(t)
	p.Source([3]int{1, 1, 10})
	p.Exec("CREATE TABLE {orders} PARTITION BY on_day AS SELECT * FROM {raw} WHERE id = 0",
		"CREATE TABLE {own} PARTITION BY on_day OPTIONS (partition_expiration_days = 36500) AS SELECT * FROM {raw}",
		"CREATE TABLE {other} AS SELECT * FROM {raw}", "CREATE TABLE {_moult_archive__orders__1} AS SELECT * FROM {raw}")
	p.Want("at first, the tables that expire", mortals(p, s), "_moult_archive__orders__1 orders other own")
	for _, name := range []string{"orders", "own"} {
		p.Model(name, cloudtest.Incremental+", partition_by on_day", "id, on_day, amount")
	}
	p.Build()
	p.Want("the tables that expire", mortals(p, s), "other own")

	p.Model("orders", "materialized incremental, unique_key id, cursor sold_on, partition_by sold_on, columns (sold_on (migrate_from on_day))",
		"id, on_day AS sold_on, amount")
	p.Follow(p.Reported(p.Plan(), diag.MigrationUnsupported, diag.Error).Hint)
	p.Want("after a rename by hand, the tables that expire", mortals(p, s), "other own")
	p.WantRows("SELECT id, sold_on FROM {orders}", "1,2026-01-01")
}
