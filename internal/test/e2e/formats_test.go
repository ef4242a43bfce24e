package e2e

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/all"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/load/settings"
)

const lastReleasedFormat = 1

// Each folder under testdata/formats is a project and its warehouse, as the first
// release with that format left them. They are never written again.
func TestEveryStoredFormatOpens(t *testing.T) {
	t.Parallel()
	for format := 1; format <= lastReleasedFormat; format++ {
		t.Run(strconv.Itoa(format), func(t *testing.T) {
			t.Parallel()
			s := storedSite(t, filepath.Join("testdata", "formats", strconv.Itoa(format)))
			const orders = "SELECT order_id, revenue FROM fact_orders ORDER BY 1"
			s.rows(orders, "1,10;2,20;3,30")

			// Its last build was killed after the batch of the 4th.
			s.rows("SELECT max(day(order_date)) FROM daily", "4")
			s.finishStoredBuild()
			s.rows("SELECT order_id FROM daily ORDER BY 1", "1;2;3;4;5")
			s.rows("SELECT order_id FROM log ORDER BY 1", "1;2;3;4;5")

			s.run(0, "plan").neverSaid("schema diff")
			s.run(0, "ls", "state:modified").neverSaid("\n")
			s.run(0, "build")
			s.rows(orders, "1,10;2,20;3,30;4,40;5,50")
			s.rows("SELECT id, tier, valid_to IS NULL FROM plans ORDER BY valid_from", "1,free,false;1,paid,true")
			s.rows("SELECT n FROM totals", "5")

			// The stored query and column identities still serve a rename, and the old name follows it.
			model, err := os.ReadFile(filepath.Join(s.dir, "renamed.sql"))
			s.must(err)
			s.write("models/fact_orders.sql", string(model))
			s.run(0, "build").says(`revenue -> net +rename in place \(automatic\)`)
			s.rows("SELECT order_id, amount FROM orders ORDER BY 1", "1,10;2,20;3,30;4,40;5,50")
			s.rows("SELECT old_column, new_column FROM _moult_column_migrations ORDER BY recorded_at",
				"amount,revenue;revenue,net")

			s.run(0, "restore", "fact_orders")
			s.rows("SELECT order_id, amount, note FROM orders ORDER BY 1", "1,10,gift;2,20,NULL")
		})
	}
}

func storedSite(t *testing.T, dir string) *site {
	s := newSite(t, "")
	s.must(os.RemoveAll(s.dir))
	s.must(os.CopyFS(s.dir, os.DirFS(dir)))
	packed, err := os.Open(filepath.Join(dir, "warehouse.duckdb.gz"))
	s.must(err)
	defer func() { s.must(packed.Close()) }()
	unpacked, err := gzip.NewReader(packed)
	s.must(err)
	content, err := io.ReadAll(unpacked)
	s.must(err)
	s.write("warehouse.duckdb", string(content))
	return s
}

// finishStoredBuild does what an upgraded worker does with a build that is under way.
func (s *site) finishStoredBuild() {
	ctx, id := s.t.Context(), s.query("SELECT DISTINCT run_id FROM _moult_plans")
	cfg, found := settings.Load(settings.Request{Dir: s.dir, Adapters: all.Adapters()})
	s.must(found.Err())
	options, err := cfg.Connection()
	s.must(err)
	pool, err := cfg.Adapter.Open(ctx, options)
	s.must(err)
	defer func() { s.must(pool.Close()) }()
	build, err := apply.Open(ctx, adapters.Warehouse{Pool: pool, Dialect: cfg.Adapter.Dialect}, &cfg.Settings, id)
	s.must(err)
	for _, m := range build.Plan.Models {
		_, err := build.BuildModel(ctx, apply.Attempt{Model: m.Name, Number: 2}, func(int, int) {})
		s.must(err)
	}
	s.must(build.Finish(ctx))
}
