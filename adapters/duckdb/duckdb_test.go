package duckdb

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

const (
	childRoot = "MOULT_TEST_DUCKDB_CHILD"
	endless   = "SELECT sum(hash(range)) FROM range(1000000000000)"
)

func TestMain(m *testing.M) {
	lockWait = 200 * time.Millisecond
	if root := os.Getenv(childRoot); root != "" {
		child(root, os.Args[1:])
	}
	os.Exit(m.Run())
}

// child is another process that runs statements and then holds the file.
func child(root string, statements []string) {
	ctx := context.Background()
	pool, err := Adapter.Open(ctx, adapters.Settings{Root: root, Holder: "moult build of shop"})
	if err == nil {
		var c adapters.Conn
		if c, err = pool.Connect(ctx); err == nil {
			err = standard.Run(ctx, c, statements...)
		}
	}
	fmt.Println(err)
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

// startChild returns when the child has run its statements.
func startChild(t *testing.T, root string, statements ...string) (kill func()) {
	t.Helper()
	command := exec.Command(os.Args[0], statements...)
	command.Env = append(os.Environ(), childRoot+"="+root)
	_, inErr := command.StdinPipe()
	output, outErr := command.StdoutPipe()
	if err := errors.Join(inErr, outErr, command.Start()); err != nil {
		t.Fatal(err)
	}
	kill = func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	}
	t.Cleanup(kill)
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "<nil>\n" {
		t.Fatalf("the child failed: %s", line)
	}
	return kill
}

func fixture(t testing.TB, settings adapters.Settings) *adaptertest.Fixture {
	t.Helper()
	return adaptertest.FixtureIn(t, adaptertest.Open(t, Adapter, settings), schema.Relation{Schema: "main"})
}

func wantOpenError(t *testing.T, settings adapters.Settings, code diag.Code, text string) {
	t.Helper()
	_, err := Adapter.Open(context.Background(), settings)
	adaptertest.WantDiagnostic(t, err, code, text)
}

func TestSuite(t *testing.T) {
	adaptertest.Run(t, adaptertest.Suite{
		Warehouse: adaptertest.Open(t, Adapter, adapters.Settings{}), Indexes: true, Lists: true, Structs: true,
		SlowQuery: endless, Contracts: true,
		Comments: `SELECT comment FROM (FROM duckdb_tables() UNION ALL BY NAME FROM duckdb_views()
UNION ALL BY NAME FROM duckdb_columns()) WHERE comment IS NOT NULL AND schema_name = '%s'`,
		Lookalikes: []adaptertest.Lookalikes{
			{Type: "VARCHAR COLLATE NOCASE", Values: []string{"'bob'", "'Bob'"}, OneKey: true},
			{Type: "VARCHAR[]", Values: []string{"[]", "[NULL]", "['NULL']", "['a, b']", "['a', 'b']", "['A', 'b']"}},
			{Type: "STRUCT(a VARCHAR)", Values: []string{"{a: NULL}", "{a: 'bob'}", "{a: 'Bob'}"}},
			{Type: "STRUCT(a INTEGER)", Values: []string{"{a: NULL}", "{a: 1}"}},
			{Type: "MAP(VARCHAR, INTEGER)", Values: []string{"MAP(['a'], [1])", "MAP(['A'], [1])"}},
			{Type: "UNION(n INTEGER, s VARCHAR)", Values: []string{"union_value(n := 1)", "union_value(s := '1')"}},
			{Type: "INTERVAL", Values: []string{"'1 month'", "'30 days'"}},
			{Type: "JSON", Values: []string{"'null'", "'{}'"}},
			{Type: "VARIANT", Values: []string{"1", "'1'", "'bob'", "'Bob'"}},
		},
	})
}

func TestSuiteWithoutTransactions(t *testing.T) {
	adaptertest.Run(t, adaptertest.Suite{Warehouse: adaptertest.WithoutTransactions(adaptertest.Open(t, Adapter,
		adapters.Settings{}))})
}

func TestSuiteWithoutTransactionalDDL(t *testing.T) {
	adaptertest.Run(t, adaptertest.Suite{Warehouse: adaptertest.WithoutTransactionalDDL(adaptertest.Open(t, Adapter,
		adapters.Settings{}))})
}

func TestExactIgnoresTheDefaultCollation(t *testing.T) {
	f := adaptertest.NewFixture(t, adaptertest.Open(t, Adapter, adapters.Settings{}))
	f.Exec("SET default_collation = 'nocase'")
	f.WantApart(adaptertest.Lookalikes{Type: "VARCHAR", Values: []string{"'bob'", "'Bob'"}, OneKey: true})
	f.WantApart(adaptertest.Lookalikes{Type: "STRUCT(a VARCHAR[])", Values: []string{"{a: ['bob']}", "{a: ['Bob']}"}})
}

func TestLockedFileNamesItsHolder(t *testing.T) {
	root := t.TempDir()
	kill := startChild(t, root, "CREATE TABLE t AS SELECT 1 AS a")
	for _, readOnly := range []bool{false, true} {
		wantOpenError(t, adapters.Settings{Root: root, ReadOnly: readOnly}, diag.WarehouseLocked,
			"held by moult build of shop (process ")
	}
	kill()
	fixture(t, adapters.Settings{Root: root}).WantRows("FROM t", "1")
}

func TestPoolsShareTheFileUntilTheLastCloses(t *testing.T) {
	root := t.TempDir()
	first, second := fixture(t, adapters.Settings{Root: root, Holder: "a test"}),
		fixture(t, adapters.Settings{Root: root, ReadOnly: true})
	first.Exec("CREATE TABLE t AS SELECT 1 AS a")
	first.Must(first.Close())
	second.WantRows("FROM t", "1")
	second.Must(second.Close())
	files, _ := filepath.Glob(filepath.Join(root, "*"))
	first.Want("files", standard.Map(files, filepath.Base), []string{"warehouse.duckdb"})
	startChild(t, root, "INSERT INTO t VALUES (2)")
}

func TestLogReplaysAfterKill(t *testing.T) {
	root := t.TempDir()
	startChild(t, root, "CREATE TABLE t AS SELECT 1 AS a, {'x': 1} AS s, 'b' AS b", "CHECKPOINT",
		"ALTER TABLE t ALTER a SET DATA TYPE VARCHAR", "ALTER TABLE t ALTER s SET DATA TYPE STRUCT(y DATE, x BIGINT)",
		"ALTER TABLE t ALTER b TYPE VARCHAR USING upper(b)", "INSERT INTO t (a) VALUES ('two')")()
	for _, readOnly := range []bool{true, false} {
		f := fixture(t, adapters.Settings{Root: root, ReadOnly: readOnly})
		f.WantRows("SELECT a, s.x, b FROM t", "1,1,B;two,NULL,NULL")
		f.Must(f.Close())
	}
}

func TestDamagedFileIsLeftAlone(t *testing.T) {
	root := t.TempDir()
	path, content := filepath.Join(root, "warehouse.duckdb"), strings.Repeat("not a database ", 1000)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	wantOpenError(t, adapters.Settings{Root: root}, diag.WarehouseUnreadable, "not a valid DuckDB database")
	if after, _ := os.ReadFile(path); string(after) != content {
		t.Error("the file was changed")
	}
}

func TestBadSettings(t *testing.T) {
	for key, c := range map[string][2]string{
		"path":               {":memory:", "must be a file"},
		"memory_limit":       {"plenty", "settings"},
		"install_extensions": {"perhaps", "install_extensions"},
		"init_sql":           {"SELECT nowhere", "nowhere"},
	} {
		wantOpenError(t, adapters.Settings{Root: t.TempDir(), Values: map[string]string{key: c[0]}},
			diag.WarehouseSetting, c[1])
	}
}

func TestReadOnlyLeavesNoFile(t *testing.T) {
	root := t.TempDir()
	f := fixture(t, adapters.Settings{Root: root, ReadOnly: true, Schema: "dev"})
	f.Want("relations", f.Listing(), "")
	f.WantRows("SELECT current_database()", "warehouse")
	files, _ := os.ReadDir(root)
	f.Want("files", len(files), 0)
}

func TestAwkwardPaths(t *testing.T) {
	for _, path := range []string{"main.duckdb", "memory.db", "new/it's 100%?#.v2.duckdb", "data.csv"} {
		root := t.TempDir()
		f := fixture(t, adapters.Settings{Root: root, Values: map[string]string{"path": path}})
		f.WantRows("SELECT count(*) FROM "+f.Dialect.Name(f.Orders("orders")), "3")
		_, err := os.Stat(filepath.Join(root, path))
		f.Must(err)
	}
}

func TestSchemaNamedLikeTheFile(t *testing.T) {
	f := fixture(t, adapters.Settings{Schema: "warehouse"})
	f.Orders("orders")
	f.In = schema.Relation{Database: Adapter.OwnDatabase(nil), Schema: "warehouse"}
	f.Must(f.Dialect.CreateSchema(f.Ctx, f.Conn, f.In))
	f.MustReplace(adapters.Replacement{Relation: f.Relation("mine"), Query: "SELECT max(id) FROM orders"})
	f.Want("relations", f.Listing(), "mine")
	f.Conn = f.Session()
	f.WantRows("FROM mine", "3")

	elsewhere := f.NewSchema()
	for _, view := range []schema.Relation{f.Relation("shown"), elsewhere.Sibling("shown")} {
		query := "WITH mine AS (SELECT *, 'it''s' AS word FROM {mine}) FROM mine -- the end"
		f.MustReplace(adapters.Replacement{Relation: view, View: true, Query: query})
		f.WantRows("FROM "+f.Dialect.Name(view), "3,it's")
	}
	f.Must(f.Dialect.Move(f.Ctx, f.Conn, *f.Find(f.Relation("shown")), elsewhere.Sibling("moved")))
	f.WantRows("FROM "+f.Dialect.Name(elsewhere.Sibling("moved")), "3,it's")
}

func TestEngineSettings(t *testing.T) {
	root := t.TempDir()
	f := fixture(t, adapters.Settings{Root: root, Values: map[string]string{"threads": "1",
		"init_sql": "SET GLOBAL default_order = 'DESC'"}})
	f.Must(os.WriteFile(filepath.Join(root, "rates.csv"), []byte("rate\n7\n"), 0o600))
	f.WantRows("FROM read_csv('rates.csv')", "7")
	f.WantRows("SELECT list_transform([1], x -> x + 1), list(range ORDER BY range) FROM range(2)", "[2],[1 0]")
	f.WantRows("SELECT current_setting('autoinstall_known_extensions'), current_setting('threads'), "+
		"current_setting('TimeZone')", "false,1,UTC")
	f.WantRows("SELECT tags['storage_version'] FROM duckdb_databases() WHERE database_name = 'warehouse'", "v1.5.0+")
}

func TestAnotherDriverIsRefused(t *testing.T) {
	for _, conn := range []reflect.Type{
		reflect.TypeFor[struct{ Handle uintptr }](), reflect.TypeOf(struct{ conn uintptr }{conn: 1}),
	} {
		if err := checkHandleField(conn); err == nil || !strings.Contains(err.Error(), "duckdb-go") {
			t.Errorf("%s: got %v", conn, err)
		}
	}
}

func TestValues(t *testing.T) {
	f := fixture(t, adapters.Settings{})
	const id = "00000000-0000-0000-0000-00000000002a"
	for expr, want := range map[string]string{
		"12.50": "12.50", "-0.05": "-0.05", "0.1::FLOAT": "0.1", "18446744073709551615::UBIGINT": "18446744073709551615",
		"TIME '08:00:00.5'": "08:00:00.5", "'" + id + "'::UUID": id, "['" + id + "'::UUID]": "[" + id + "]",
		"INTERVAL '14 months 1 day 26 hours 0.5 seconds'": "1 year 2 months 1 day 26:00:00.5",
		`'["<a>", 1]'::JSON`:                              `["<a>",1]`, "MAP([1], [2.5])": "map[1:2.5]",
		"'a'::ENUM('a')": "a", "union_value(n := 2)": "2",
	} {
		f.WantRows("SELECT "+expr, want)
	}
}

func TestRewriteKeepsTheDefinition(t *testing.T) {
	f := fixture(t, adapters.Settings{})
	f.Exec(`CREATE TABLE t (spare INTEGER, id INTEGER, "the name" VARCHAR COLLATE NOCASE DEFAULT 'n, a' NOT NULL, twice AS (id * 2), PRIMARY KEY (id, "the name"))`,
		`CREATE INDEX by_name ON t (lower("the name"))`, "COMMENT ON TABLE t IS 'about t'",
		"COMMENT ON COLUMN t.id IS 'about id'",
		"INSERT INTO t (id) VALUES (1)")
	f.Must(f.Alter(f.Relation("t"), f.Drop("spare", "INTEGER"), f.Rename("id", "INTEGER", "n"),
		f.Retype("n", "INTEGER", "BIGINT"), f.Rename("the name", "VARCHAR", "lower")))
	f.Exec("INSERT INTO t (n) VALUES (2)")
	f.WantRows("FROM t WHERE lower = 'N, A'", "1,n, a,2;2,n, a,4")
	f.WantRows("SELECT comment FROM duckdb_tables() UNION ALL SELECT comment FROM duckdb_columns() WHERE "+
		"column_name = 'n'", "about id;about t")
	f.Want("indexes", f.Find(f.Relation("t")).Indexes, "[[(lower(lower))] [n lower]]")
}

func TestForeignKeys(t *testing.T) {
	f := fixture(t, adapters.Settings{})
	f.Exec("CREATE TABLE parent (id INTEGER PRIMARY KEY, a INTEGER)",
		"CREATE TABLE child (id INTEGER REFERENCES parent (id), b INTEGER)",
		"INSERT INTO parent VALUES (1, 1)", "INSERT INTO child VALUES (1, 2)")
	err := f.Alter(f.Relation("parent"), f.Retype("a", "INTEGER", "BIGINT"))
	adaptertest.WantDiagnostic(t, err, diag.ObjectInTheWay, "foreign key of child")
	f.Must(f.Alter(f.Relation("child"), f.Rename("id", "INTEGER", "parent_id")))
	f.WantRows("SELECT parent_id, b FROM child", "1,2")
	if _, err := f.Conn.Exec(f.Ctx, "INSERT INTO child VALUES (7, 7)"); err == nil {
		t.Error("the foreign key is gone")
	}
}

func TestInspectResolvesAViewAgain(t *testing.T) {
	f := fixture(t, adapters.Settings{})
	f.Exec("CREATE TABLE t (a INTEGER)", "CREATE VIEW v AS FROM t", "ALTER TABLE t ADD b DATE")
	for _, want := range []string{"[{a INTEGER} {b DATE}]", "[]"} {
		view, err := f.Dialect.Inspect(f.Ctx, f.Conn, f.Relation("v"))
		f.Must(err)
		f.Want("view", fmt.Sprint(view.View, view.Columns), "true "+want)
		f.Exec("DROP TABLE IF EXISTS t")
	}
}

func TestOnlyAFreeNameIsLacking(t *testing.T) {
	f := fixture(t, adapters.Settings{})
	f.Exec("CREATE TABLE t (a INTEGER)", "CREATE VIEW v AS FROM t", "CREATE TABLE gone (a INTEGER)",
		"CREATE VIEW broken AS FROM gone",
		"BEGIN", "DROP TABLE gone", `CREATE TABLE "new.one" (a INTEGER)`)
	for name, want := range map[string]bool{
		"t": false, "T": false, "v": false, "broken": false, "new.one": false, "gone": true, "never": true,
	} {
		f.Want(name, fmt.Sprint(f.Conn.(*session).lacks(f.Ctx, f.Relation(name))), fmt.Sprint(want))
	}
	f.Exec(`INSERT INTO "new.one" VALUES (1)`, "COMMIT")
	f.WantRows(`FROM "new.one"`, "1")
}

// DuckDB runs such a PIVOT as several statements.
func TestAPivotIsDescribedAndCounted(t *testing.T) {
	f := fixture(t, adapters.Settings{})
	const pivot = "PIVOT (VALUES (1, 'x'), (2, 'a name of more than twelve bytes'), (3, 'x')) AS t (id, k) ON k USING count(*)"
	columns, err := f.Conn.Describe(f.Ctx, pivot)
	f.Must(err)
	f.Want("columns", fmt.Sprint(columns), "[{id INTEGER} {a name of more than twelve bytes BIGINT} {x BIGINT}]")
	_, staged, err := f.Dialect.Stage(f.Ctx, f.Conn, f.Relation("stage"), f.Relation("orders"), pivot)
	f.Must(err)
	f.Want("rows", []int64{staged, f.MustReplace(adapters.Replacement{Relation: f.Relation("p"), Query: pivot})}, "[3 3]")
}

func BenchmarkGrowth(b *testing.B) {
	adaptertest.Benchmark(b, adaptertest.Open(b, Adapter, adapters.Settings{}), "generate_series(%d, %d) AS g (n)")
}
