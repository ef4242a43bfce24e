package apply_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
)

// equalityJoins merges only on a plain =, as BigQuery does.
type equalityJoins struct{ adapters.Dialect }

func (equalityJoins) SameKey(a, b, _ string) string {
	return "(CAST([" + a + "] AS VARCHAR) = CAST([" + b + "] AS VARCHAR))"
}

func (d equalityJoins) Merge(ctx context.Context, c adapters.Conn, m adapters.Merge) error {
	if m.Match != "" && !strings.Contains(m.Match, " = ") {
		return fmt.Errorf("no equality in %s", m.Match)
	}
	return d.Dialect.Merge(ctx, c, m)
}

func TestArchiveGrowsWhereJoinsNeedAnEquality(t *testing.T) {
	strict := engine{noDDL.name, adaptertest.Wrapped(noDDL.adapter, func(w adapters.Warehouse) adapters.Warehouse {
		w.Dialect = equalityJoins{w.Dialect}
		return w
	})}
	w := strict.open(t).world(t)
	w.source("1 1 a", "2 1 a", "3 2 b", "4 2 b", "5 3 c")
	w.model("orders", batched+", lookback 2d", allOrders)
	w.build()
	w.source("6 1 d", "7 2 e", "5 3 c")
	w.build()
	w.wantArchives("orders", "id", "1;2;3;4")
}
