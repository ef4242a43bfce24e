package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/duckdb"
	"github.com/moult/moult/adapters/postgres"
	"github.com/moult/moult/adapters/postgres/postgrestest"
)

const homeSchema = "shop"

// engine is a kind of warehouse, and how many histories it runs by default.
type engine struct {
	name      string
	adapter   adapters.Adapter
	histories uint64
	// dbtForm has the projects written in dbt's form.
	dbtForm bool
}

var engines = []engine{
	{"duckdb", duckdb.Adapter, 20, false},
	{"postgres", postgres.Adapter, 6, false},
	{"no_transactional_ddl", adaptertest.Wrapped(duckdb.Adapter, adaptertest.WithoutTransactionalDDL), 5, false},
	{"no_transactions", adaptertest.Wrapped(duckdb.Adapter, adaptertest.WithoutTransactions), 5, false},
	{"dbt_on_duckdb", duckdb.Adapter, 12, true},
	{"dbt_on_postgres", postgres.Adapter, 3, true},
}

// database is an open warehouse and a project's folder, which one history after another uses.
type database struct {
	engine
	t         *testing.T
	root      string
	settings  adapters.Settings
	warehouse adapters.Warehouse
	// conn is the test's own session, and listTables its query for the tables' names.
	conn       adapters.Conn
	listTables string
	// dbt is set while real dbt takes turns.
	dbt *realDbt
}

func (e engine) open(t *testing.T) *database {
	db := &database{engine: e, t: t, root: filepath.Join(t.TempDir(), "shop")}
	settings := adapters.Settings{Schema: homeSchema}
	if e.adapter.Name == postgres.Adapter.Name {
		settings.Values = map[string]string{"dsn": postgrestest.Shared(t).Database(t)}
		db.listTables = "SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = '" + homeSchema + "'"
	} else {
		settings.Values = map[string]string{"path": filepath.Join(t.TempDir(), "warehouse.duckdb"), "threads": "1"}
		db.listTables = "SELECT table_name FROM duckdb_tables() WHERE schema_name = '" + homeSchema + "'"
	}
	db.settings, db.settings.Root = settings, t.TempDir()
	if err := db.connect(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.disconnect)
	return db
}

func (db *database) connect() (err error) {
	db.warehouse.Dialect = db.adapter.Dialect
	if db.warehouse.Pool, err = adaptertest.WithoutDownloads(db.adapter).Open(db.t.Context(), db.settings); err != nil {
		return err
	}
	db.conn, err = db.warehouse.Connect(db.t.Context())
	return err
}

func (db *database) disconnect() {
	if db.conn != nil {
		// What a failure leaves open, the next user of the file reports.
		_, _ = db.conn.Close(), db.warehouse.Close()
		db.conn = nil
	}
}

func numberFrom(t *testing.T, variable string, unset uint64) uint64 {
	n, err := strconv.ParseUint(cmp.Or(os.Getenv(variable), fmt.Sprint(unset)), 10, 63)
	if err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	return n
}

// defaultDbtEvery leaves real dbt out of a short run.
func defaultDbtEvery() uint64 {
	if os.Getenv("MOULT_TEST_LONG") == "" {
		return 0
	}
	return 10
}

func TestHistories(t *testing.T) {
	for stream, e := range engines {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			first, histories := numberFrom(t, "MOULT_TEST_SEED", 1), numberFrom(t, "MOULT_TEST_HISTORIES", e.histories)
			db, counts, reported := e.open(t), newTally(), map[string]bool{}
			var dbt *realDbt
			every := numberFrom(t, "MOULT_TEST_DBT_EVERY", defaultDbtEvery())
			if e.dbtForm && every > 0 {
				dbt = startDbt(t)
			}
			// So that no first seed is unlucky, one engine goes on with the histories that have an action not yet met.
			thorough := stream == 0 && histories >= e.histories
			for seed := first; seed < first+histories || (thorough && seed < first+histories+1000); seed++ {
				if db.dbt = nil; dbt != nil && seed%every == 0 {
					db.dbt = dbt
				}
				steps, unmet := newHistory(seed, uint64(stream), e.dbtForm, db.dbt != nil), counts.unmet()
				if seed >= first+histories && !slices.ContainsFunc(steps, func(st step) bool {
					return slices.Contains(unmet, st.name)
				}) {
					continue
				}
				counts.histories++
				w, ran := play(t, db, steps, counts)
				if w.broken == nil {
					continue
				}
				if t.Errorf("seed %d: %s", seed, w.broken.rule); !reported[w.broken.rule] {
					reported[w.broken.rule] = true
					t.Logf("seed %d, shrunk:\n%s", seed, shortScript(t, db, w, ran))
				}
			}
			t.Log(counts)
			if unmet := counts.unmet(); thorough && unmet != nil {
				t.Errorf("no history had these actions: %q", unmet)
			}
			if (thorough && 2*counts.through <= counts.builds) || (e.dbtForm && histories >= 10 && counts.through == 0) {
				t.Errorf("only %d of %d builds went through", counts.through, counts.builds)
			}
		})
	}
}

func shortScript(t *testing.T, db *database, failed *world, steps []step) string {
	shrink(steps, func(fewer []step) ([]step, bool) {
		if os.Getenv("MOULT_TEST_NO_SHRINKING") != "" {
			return nil, false
		}
		w, ran := play(t, db, fewer, newTally())
		same := w.broken != nil && w.broken.rule == failed.broken.rule
		if same {
			failed = w
		}
		return ran, same
	})
	return failed.script.text(failed.broken)
}

// tally shows that the histories test something.
type tally struct {
	histories, commands      int
	builds, through, stopped int
	// done counts the steps that did anything, by action, and errors the first errors of commands, by code.
	done, errors map[string]int
}

func newTally() *tally { return &tally{done: map[string]int{}, errors: map[string]int{}} }

func (t *tally) count(o outcome) {
	if t.commands++; o.errors != nil {
		t.errors[o.errors[0].code]++
	}
	if o.verb != "build" {
		return
	}
	if t.builds++; o.ok() {
		t.through++
	} else if o.stopped && !o.crashed {
		t.stopped++
	}
}

func (t *tally) unmet() (names []string) {
	for _, a := range slices.Concat(shapes, sourceChanges, columnEdits, keyEdits, modelEdits, snapshotEdits, checkouts,
		commands,
		[]*action{middleEdit, lateDeclaration, selection, regret, buildAgain, goOn, loseConnection}) {
		if t.done[a.name] == 0 {
			names = append(names, a.name)
		}
	}
	return names
}

func (t *tally) String() string {
	list := func(counts map[string]int) string {
		var parts []string
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			parts = append(parts, fmt.Sprint(name, " ", counts[name]))
		}
		return strings.Join(parts, ", ")
	}
	return fmt.Sprintf("%d histories, %d commands; of %d builds, %d went through and %d stopped\nerrors: %s\nsteps: %s",
		t.histories, t.commands, t.builds, t.through, t.stopped, list(t.errors), list(t.done))
}
