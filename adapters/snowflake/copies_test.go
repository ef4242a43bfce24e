package snowflake

import (
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/cloud/cloudtest"
	"github.com/moult/moult/internal/base/diag"
)

// refusedUnderATag has a step fail and leave a query's rows as they were, and then work without the tag.
func refusedUnderATag(
	p *cloudtest.Project, replies map[string]adapters.Rows, step func() error, query, before, after string,
) {
	p.T.Helper()
	replies["TAG_REFERENCES_ALL_COLUMNS"] = piiTag
	adaptertest.WantDiagnostic(p.T, step(), diag.ObjectInTheWay, "GOV.TAGS.PII")
	p.WantRows(query, before)
	clear(replies)
	p.Must(step())
	p.WantRows(query, after)
}

func TestRemovedRowsAreNotArchivedOrRestoredMasked(t *testing.T) {
	p, replies := governedProject(t, warehouse(t))
	p.Model("orders", "materialized incremental, cursor on_day", "id, on_day, amount")
	p.Source([3]int{1, 1, 10}, [3]int{2, 1, 20})
	p.Build()
	p.Source([3]int{2, 1, 21})
	const rows = "SELECT id, amount FROM {orders}"
	refusedUnderATag(p, replies, func() error { return p.Try(p.Plan()) }, rows, "1,10;2,20", "2,21")

	refusedUnderATag(p, replies, func() error { return p.Restore("orders") }, rows, "2,21", "1,10;2,20;2,21")
}

func TestHistoryIsNotInheritedMasked(t *testing.T) {
	p, replies := governedProject(t, warehouse(t))
	p.Model("orders_v1", cloudtest.Incremental+", version 1", "id, on_day, amount")
	p.Source([3]int{1, 1, 10})
	p.Build()
	p.Model("orders_v2", cloudtest.Incremental+", version 2, history_from orders_v1", "id, on_day, amount")
	p.Source([3]int{2, 2, 20})
	beforeTheTag := p.Plan()

	replies["TAG_REFERENCES_ALL_COLUMNS"] = piiTag
	_ = p.Reported(p.Plan(), diag.ObjectInTheWay, diag.Error)
	adaptertest.WantDiagnostic(t, p.Try(beforeTheTag), diag.ObjectInTheWay, "GOV.TAGS.PII")
	clear(replies)
	p.Build()
	p.WantRows("SELECT id, amount FROM {orders_v2}", "1,10;2,20")
}
