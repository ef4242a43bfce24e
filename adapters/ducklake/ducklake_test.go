package ducklake

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/lease"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/adapters/postgres/postgrestest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

func target(t *testing.T, catalog string) adapters.Settings {
	t.Helper()
	extensions := os.Getenv("MOULT_TEST_DUCKDB_EXTENSIONS")
	if extensions == "" {
		t.Skip("adapters/ducklake/testdata/run fetches the extension and runs this")
	}
	return adapters.Settings{Root: t.TempDir(), Values: map[string]string{
		"catalog": catalog, "data_path": "data", "extension_directory": extensions, "install_extensions": "false",
	}}
}

func fixture(t *testing.T, settings adapters.Settings) *adaptertest.Fixture {
	t.Helper()
	return adaptertest.FixtureIn(t, adaptertest.Open(t, Adapter, settings), schema.Relation{Schema: "main"})
}

func run(t *testing.T, w adapters.Warehouse) {
	adaptertest.Run(t, adaptertest.Suite{
		Warehouse: w, Lists: true, Structs: true,
		SlowQuery: "SELECT sum(hash(range)) FROM range(1000000000000)",
	})
}

// A few rows stay in the catalog unless they are sent to Parquet files, as large writes are.
func inFiles(settings adapters.Settings) adapters.Settings {
	settings.Values["init_sql"] = "SET GLOBAL ducklake_default_data_inlining_row_limit = 0"
	return settings
}

func onEachCatalog(t *testing.T, test func(*testing.T, adapters.Warehouse)) {
	t.Run("parquet", func(t *testing.T) { test(t, adaptertest.Open(t, Adapter, inFiles(target(t, "lake/catalog.ducklake")))) })
	if os.Getenv("MOULT_TEST_LONG") == "" {
		return
	}
	t.Run("inlined", func(t *testing.T) { test(t, adaptertest.Open(t, Adapter, target(t, ""))) })
	t.Run("sqlite", func(t *testing.T) { test(t, adaptertest.Open(t, Adapter, target(t, "sqlite:catalog.sqlite"))) })
	t.Run("postgres", func(t *testing.T) { test(t, adaptertest.Open(t, Adapter, onPostgres(t))) })
}

func TestSuite(t *testing.T) { onEachCatalog(t, run) }

func onPostgres(t *testing.T) adapters.Settings {
	settings := target(t, "")
	settings.Values["catalog"] = postgrestest.Shared(t).Database(t)
	return settings
}

func TestLive(t *testing.T) {
	run(t, adaptertest.Open(t, Adapter, adaptertest.Live(t, Adapter, "catalog")))
}

func TestLayoutOutlivesChanges(t *testing.T) {
	f := fixture(t, inFiles(target(t, "")))
	table := f.Relation("t")
	f.MustReplace(adapters.Replacement{Relation: table,
		Query:   "SELECT range % 2 AS shop, range AS id, DATE '2026-01-01' AS day FROM range(4)",
		Storage: schema.Storage{PartitionBy: []string{"shop"}, ClusterBy: []string{"id"}}})
	f.WantRows("SELECT count(*) FROM ducklake_list_files('ducklake', 't')", "2")
	f.Exec("ALTER TABLE t SET PARTITIONED BY (shop, year(day), bucket(4, id))")
	wantLayout := func(want string) {
		l, err := readLayout(f.Ctx, f.Conn, table)
		f.Must(err)
		f.Want("layout", l, want)
	}
	f.Must(f.Alter(table, f.Rename("id", "BIGINT", "n"), f.Retype("shop", "BIGINT", "VARCHAR")))
	wantLayout(`{["shop" year("day") bucket(4, "n")] [n ASC NULLS LAST]}`)
	f.Must(f.Alter(table, f.Drop("day", "DATE")))
	table = f.NewSchema().Sibling("far")
	f.Must(f.DDL(f.Conn, func() error { return f.Dialect.Move(f.Ctx, f.Conn, adapters.Table{Relation: f.Relation("t")}, table) }))
	wantLayout(`{["shop" bucket(4, "n")] [n ASC NULLS LAST]}`)
	f.WantRows("FROM "+f.Dialect.Name(table), "0,0;0,2;1,1;1,3")
}

func TestLayoutsTakeAwkwardNamesAndValues(t *testing.T) {
	f := fixture(t, target(t, ""))
	table := f.Relation("t")
	const values = "unnest(['', 'NULL', NULL, '007', 'a/b=c%20', '..', '__HIVE_DEFAULT_PARTITION__'])"
	want := f.Rows("SELECT " + values)
	for _, name := range adaptertest.AwkwardNames {
		renamed := name + " 2"
		f.MustReplace(adapters.Replacement{Relation: table, Query: "SELECT 1 AS id, " + values + " AS " + quote(name),
			Storage: schema.Storage{PartitionBy: []string{name}, ClusterBy: []string{name}}})
		f.Must(f.Alter(table, adapters.Change{Kind: adapters.Rename, Column: schema.Column{Name: name, Type: "VARCHAR"},
			To: renamed}))
		f.WantRows("SELECT "+quote(renamed)+" FROM t", want)
		f.Must(f.Alter(table, f.Retype("id", "INTEGER", "VARCHAR")))
		f.WantRows("SELECT "+quote(renamed)+" FROM t", want)
		f.WantRows("SELECT count(*) FROM t WHERE "+quote(renamed)+" = 'NULL'", "1")
		f.Must(f.Alter(table, adapters.Change{Kind: adapters.Drop, Column: schema.Column{Name: renamed, Type: "VARCHAR"}}))
		f.WantRows("SELECT id, count(*) FROM t GROUP BY id", "1,7")
	}
}

func TestLargeSumsAreNotRounded(t *testing.T) {
	f := fixture(t, inFiles(target(t, "")))
	f.MustReplace(adapters.Replacement{Relation: f.Relation("t"),
		Query: "SELECT sum(9007199254740993) AS total, [total] AS list"})
	f.Must(f.Alter(f.Relation("t"),
		adapters.Change{Kind: adapters.Add, Column: schema.Column{Name: "more", Type: "HUGEINT"}}))
	f.Exec("UPDATE t SET more = total")
	f.WantRows("FROM t", "9007199254740993,[9007199254740993],9007199254740993")
}

func TestFiltersFindWidenedFloats(t *testing.T) {
	f := fixture(t, inFiles(target(t, "")))
	f.MustReplace(adapters.Replacement{Relation: f.Relation("t"), Query: "SELECT 0.1::FLOAT AS v FROM range(3)"})
	f.Must(f.Alter(f.Relation("t"), f.Retype("v", "FLOAT", "DOUBLE")))
	f.WantRows("SELECT count(*) FROM t WHERE v > 0.1::DOUBLE", "3")
}

func TestFiltersFindRowsFromBeforeAWidening(t *testing.T) {
	for _, settings := range []adapters.Settings{inFiles(target(t, "")), target(t, "")} {
		f := fixture(t, settings)
		for _, types := range [][2]string{{"INTEGER", "BIGINT"}, {"DECIMAL(9,2)", "DECIMAL(18,4)"}} {
			table := f.Relation("t")
			f.MustReplace(adapters.Replacement{Relation: table, Query: "SELECT CAST(1 AS " + types[0] + ") AS v"})
			f.Exec("BEGIN")
			f.Must(f.Dialect.Alter(f.Ctx, f.Conn,
				adapters.Alteration{Table: table, Changes: []adapters.Change{f.Retype("v", types[0], types[1])}}))
			f.Exec("INSERT INTO t VALUES (2)", "COMMIT", "INSERT INTO t VALUES (3)")
			f.WantRows("SELECT v::INTEGER FROM t WHERE v < 3", "1;2")
		}
	}
}

func TestASoundExtensionWidensInPlace(t *testing.T) {
	settings := inFiles(target(t, ""))
	f := fixture(t, settings)
	apart := slices.DeleteFunc(slices.Clone(widening),
		func(statement string) bool { return statement == "BEGIN" || statement == "COMMIT" })
	f.Want("the trial passes a widening that commits by itself", keepsBounds(settings, apart), true)

	f.Pool.(*pool).widensSoundly = func() bool { return true }
	orders := f.Orders("orders")
	const files = "SELECT data_file FROM ducklake_list_files('ducklake', 'orders')"
	before := f.Rows(files)
	f.Must(f.Alter(orders, f.Retype("id", "INTEGER", "BIGINT"), f.Retype("amount", "INTEGER", "DECIMAL(12,2)")))
	f.WantRows(files, before)
	f.WantRows("FROM orders", "1,10.00;2,20.00;3,NULL")
}

func TestTwoWorkersShareACatalog(t *testing.T) {
	settings := onPostgres(t)
	first := fixture(t, settings)
	// Another spelling of the catalog gives another engine, as a second process has.
	settings.Values["catalog"] += "&application_name=second"
	second := fixture(t, settings)
	orders := first.Orders("orders")
	first.Exec("COMMENT ON TABLE orders IS 'it''s ours'", "ALTER TABLE orders SET PARTITIONED BY (id)")
	for _, write := range []string{"INSERT INTO orders VALUES (4, 40)", "CREATE OR REPLACE TABLE orders AS SELECT 4 AS id"} {
		frozen, later := first.Session(), second.Session()
		lock := func(c adapters.Conn, build string, attempt int) error {
			_, err := first.Dialect.Lock(first.Ctx, c, adapters.Claim{Relation: orders, BuildID: build,
				Attempt: attempt, Wait: 100 * time.Millisecond})
			return err
		}
		first.Must(lock(frozen, "build", 1))
		first.Must(standard.Run(first.Ctx, frozen, "BEGIN", write))
		first.Want("another build waits", adapters.Transient(lock(later, "other", 1)), true)
		first.Must(lock(later, "build", 2))
		// As if the first had frozen just after it last looked at its lease.
		guarded, err := adapters.Session[*lease.Conn](frozen)
		first.Must(err)
		first.Want("the late commit fails", adapters.Transient(standard.Run(first.Ctx, guarded.Unwrap(), "COMMIT")), true)
		first.Must(errors.Join(frozen.Close(), later.Close()))
	}
	second.WantRows("SELECT count(*) FROM orders", "3")
	second.WantRows("SELECT table_name, comment FROM duckdb_tables() WHERE database_name = 'ducklake'", "orders,it's ours")
	l, err := readLayout(second.Ctx, second.Conn, orders)
	second.Must(err)
	second.Want("partitions", l.partitions, `["id"]`)
}

func TestPlanningMakesNoLake(t *testing.T) {
	for _, settings := range []adapters.Settings{target(t, ""), target(t, "sqlite:catalog.sqlite"), onPostgres(t)} {
		settings.ReadOnly = true
		f := fixture(t, settings)
		files, _ := os.ReadDir(settings.Root)
		f.Want("relations and files", []any{f.Listing(), len(files)}, []any{"", 0})
	}
}

func TestErrorsHoldNoPassword(t *testing.T) {
	target(t, "")
	port := postgrestest.Shared(t).Port
	for _, format := range []string{"postgres://moult:s3cret@127.0.0.1:%d/postgres", "postgres:host=127.0.0.1 port=%d user=moult password='s3cret'"} {
		_, err := Adapter.Open(context.Background(), target(t, fmt.Sprintf(format, port)))
		adaptertest.WantDiagnostic(t, err, diag.WarehouseUnreachable, "password authentication failed")
		if strings.Contains(fmt.Sprint(err), "s3cret") {
			t.Errorf("the password is in %q", err)
		}
	}
}

func TestBadSettings(t *testing.T) {
	for code, values := range map[diag.Code]map[string]string{
		diag.WarehouseSetting: {"catalog": "mysql:db=lake"},
		diag.ExtensionMissing: {"extension_directory": "empty", "install_extensions": "false"},
	} {
		_, err := Adapter.Open(context.Background(), adapters.Settings{Root: t.TempDir(), Values: values})
		adaptertest.WantDiagnostic(t, err, code, "ducklake")
	}
}
