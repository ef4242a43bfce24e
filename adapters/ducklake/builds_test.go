package ducklake

import (
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/cloud/cloudtest"
	"github.com/moult/moult/internal/base/diag"
)

func TestBuilds(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, w adapters.Warehouse) {
		cloudtest.Builds{
			Adapter: Adapter, Warehouse: w, Names: adaptertest.AwkwardNames, Narrow: "INTEGER", Wide: "BIGINT",
			Skip: map[string]string{"Recovery": "a rename commits with its record"},
		}.Run(t)
		t.Run("History", func(t *testing.T) { keepsHistory(cloudtest.NewProject(t, Adapter, w)) })
		t.Run("Intervals", func(t *testing.T) { refusesFineIntervals(cloudtest.NewProject(t, Adapter, w)) })
	})
}

// keepsHistory takes rows that the source has lost through a rename, a widening, a failed audit and an archive.
func keepsHistory(p *cloudtest.Project) {
	const header = cloudtest.Incremental +
		`, partition_by on_day, on_schema_change sync_all_columns, audits [expression (sql "id < 9")]`
	build := func(day int, columns string) error {
		p.Source([3]int{day, day, 10 * day})
		p.Model("orders", header, "id, on_day"+columns)
		return p.Try(p.Plan())
	}
	p.Must(build(1, ", CAST(amount AS INTEGER) AS amount"))
	p.Must(build(2, ", CAST(amount AS INTEGER) AS revenue"))
	p.Must(build(3, ", amount AS revenue"))
	p.Must(build(4, ", amount AS revenue"))
	adaptertest.WantDiagnostic(p.T, build(9, ", CAST(amount AS DECIMAL(30,2)) AS revenue, 1 AS more"), diag.AuditFailed)
	p.WantRows("SELECT * EXCLUDE (on_day) FROM {orders} WHERE revenue < 40 OR id = 9", "1,10;2,20;3,30")

	p.Must(build(5, ""))
	p.WantRows("SELECT * EXCLUDE (on_day) FROM {orders}", "1;2;3;4;5")
	archive, _, _ := strings.Cut(p.Listing(), " ")
	p.WantRows("SELECT id, revenue FROM {"+archive+"}", "1,10;2,20;3,30;4,40")
}

func refusesFineIntervals(p *cloudtest.Project) {
	p.Source([3]int{1, 1, 1000})
	p.Write("seeds/waits.yml", "seeds:\n  - name: waits\n    columns: [{name: wait, type: INTERVAL}]\n")
	p.Write("seeds/waits.csv", "wait\n2 days\n")
	p.Model("orders", cloudtest.Incremental, "id, on_day, to_microseconds(amount) AS wait")
	p.Build()
	p.Source([3]int{2, 2, 1001})
	adaptertest.WantDiagnostic(p.T, p.Try(p.Plan()), diag.LossyCast, "wait", "00:00:00.001001")
	p.WantRows("SELECT id, wait FROM {orders}", "1,00:00:00.001")

	p.Source([3]int{1, 1, 1000})
	p.Write("seeds/waits.csv", "wait\n48 hours\n")
	adaptertest.WantDiagnostic(p.T, p.Try(p.Plan()), diag.LossyCast, "wait", "48:00:00")
	p.WantRows("FROM {waits}", "2 days")
}
