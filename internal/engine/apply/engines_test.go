// These tests take projects through plans and their steps on real warehouses.
// MOULT_TEST_LONG=1 runs the long forms, and MOULT_TEST_SEED=n other random cases.
package apply_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/duckdb"
	"github.com/moult/moult/adapters/postgres"
	"github.com/moult/moult/adapters/postgres/postgrestest"
)

var (
	long = os.Getenv("MOULT_TEST_LONG") != ""
	// firstSeed is where the random tests start. A failing subtest is named by its seed.
	firstSeed, _ = strconv.ParseUint(cmp.Or(os.Getenv("MOULT_TEST_SEED"), "1"), 10, 64)
)

// TestMain puts the process in a zone with daylight saving. The PostgreSQL server is in another.
func TestMain(m *testing.M) {
	const name = "Europe/Berlin"
	zone, err := time.LoadLocation(name)
	if err = cmp.Or(err, os.Setenv("TZ", name)); err != nil {
		panic(err)
	}
	time.Local = zone
	os.Exit(m.Run())
}

// engine is a kind of warehouse. The last two are DuckDB with a cloud warehouse's limits.
type engine struct {
	name    string
	adapter adapters.Adapter
}

var (
	duck  = engine{"duckdb", duckdb.Adapter}
	pg    = engine{"postgres", postgres.Adapter}
	noDDL = engine{"no_transactional_ddl",
		adaptertest.Wrapped(duckdb.Adapter, adaptertest.WithoutTransactionalDDL)}
	noTransactions = engine{"no_transactions", adaptertest.Wrapped(duckdb.Adapter, adaptertest.WithoutTransactions)}

	allEngines  = []engine{duck, pg, noDDL, noTransactions}
	realEngines = []engine{duck, pg}
)

func (e engine) can() adapters.Capabilities { return e.adapter.Dialect.Capabilities() }

// database is an open warehouse that one world after another uses.
type database struct {
	engine
	warehouse adapters.Warehouse
}

func (e engine) open(t *testing.T) database {
	settings := adapters.Settings{Schema: homeSchema}
	if e.name == pg.name {
		settings.Values = map[string]string{"dsn": postgrestest.Shared(t).Database(t)}
	} else {
		settings.Values = map[string]string{"path": filepath.Join(t.TempDir(), "warehouse.duckdb"), "threads": "1"}
	}
	return database{e, adaptertest.Open(t, e.adapter, settings)}
}

func onEngines(t *testing.T, engines []engine, test func(*testing.T, database)) {
	t.Parallel()
	for _, e := range engines {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			test(t, e.open(t))
		})
	}
}

// onSeeds runs a random test in a number of worlds, and in ten times as many in the long form.
func onSeeds(t *testing.T, db database, count uint64, test func(w *world, seed uint64)) {
	if long {
		count *= 10
	}
	for seed := firstSeed; seed < firstSeed+count; seed++ {
		t.Run(fmt.Sprint("seed_", seed), func(t *testing.T) { test(db.world(t), seed) })
	}
}

// cases are named stories, each told in a world of its own.
type cases map[string]func(*world)

func (c cases) run(t *testing.T, engines []engine) {
	onEngines(t, engines, func(t *testing.T, db database) {
		for name, story := range c {
			t.Run(name, func(t *testing.T) { story(db.world(t)) })
		}
	})
}

// offset differs between engines, so that they do not all meet the same few cases.
func (e engine) offset() uint64 {
	return 5 * uint64(slices.IndexFunc(allEngines, func(other engine) bool { return other.name == e.name }))
}

func (e engine) random(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, e.offset())) }
