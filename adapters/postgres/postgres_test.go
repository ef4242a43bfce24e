package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/adapters/postgres/postgrestest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// target makes settings from keys and values in turn.
func target(pairs ...string) adapters.Settings {
	settings := adapters.Settings{Values: map[string]string{}, Schema: "public"}
	for i := 0; i < len(pairs); i += 2 {
		settings.Values[pairs[i]] = pairs[i+1]
	}
	return settings
}

func newDatabase(t testing.TB) string { return postgrestest.Shared(t).Database(t) }

// fixture works in the schema public, so that statements can use bare names.
func fixture(t testing.TB, settings adapters.Settings) *adaptertest.Fixture {
	t.Helper()
	return adaptertest.FixtureIn(t, adaptertest.Open(t, Adapter, settings), schema.Relation{Schema: "public"})
}

func newFixture(t testing.TB) *adaptertest.Fixture { return fixture(t, target("dsn", newDatabase(t))) }

func suite(w adapters.Warehouse) adaptertest.Suite {
	return adaptertest.Suite{
		Warehouse: w, Indexes: true, Lists: true, SlowQuery: "SELECT pg_sleep(600)", Contracts: true,
		Comments: "SELECT description FROM pg_description JOIN pg_class ON oid = objoid " +
			"WHERE relnamespace = '%s'::regnamespace",
		Lookalikes: []adaptertest.Lookalikes{
			{Type: "json", Values: []string{`'null'`, `'{"a":1}'`, `'{"a": 1}'`}},
			{Type: "point", Values: []string{"'(0,1)'", "'(0,1.0000001)'"}},
			{Type: "box", Values: []string{"'(0,0),(1,2)'", "'(0,0),(2,1)'"}},
			{Type: "interval", Values: []string{"'1 day'", "'24 hours'"}},
			{Type: "text[]", Values: []string{"'{}'", "'{NULL}'", `'{"NULL"}'`, `'{"a,b"}'`, "'{a,b}'"}},
		},
	}
}

func TestExactIgnoresCollations(t *testing.T) {
	f := newFixture(t)
	f.Exec("CREATE EXTENSION citext",
		"CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
		"CREATE TYPE person AS (name citext)")
	for _, c := range []adaptertest.Lookalikes{
		{Type: "citext", Values: []string{"'bob'", "'Bob'"}, OneKey: true},
		{Type: "text COLLATE nocase", Values: []string{"'bob'", "'Bob'"}, OneKey: true},
		{Type: "text[] COLLATE nocase", Values: []string{"'{bob}'", "'{Bob}'"}, OneKey: true},
		{Type: "person", Values: []string{"'(bob)'", "'(Bob)'", "'()'"}},
	} {
		f.WantApart(c)
	}
}

func TestTryConvertNeverFails(t *testing.T) {
	f := newFixture(t)
	f.Exec(`CREATE TABLE odd AS SELECT unnest(ARRAY['', ' 7 ', '-32769', '1e39', '1e-999', '99.995', '٧', '0000-01-01', '2026-04-31',
'2026-01-31T23:59:59+16', '2026-01-31T08:00:00Z', 'NaN', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'Off']) AS v`)
	for typ, want := range map[string]string{
		"smallint": "1", "real": "3", "double precision": "4", "numeric(4,2)": "2", "date": "1",
		"timestamp with time zone": "1",
		"uuid":                     "1", "boolean": "1", "character varying(3)": "5",
	} {
		converted, err := f.Conn.Query(f.Ctx, "SELECT count("+f.Dialect.TryConvert("v", "text", typ)+") FROM odd")
		f.Must(err)
		f.Want(typ, converted.First(), want)
	}
}

func TestSuite(t *testing.T) {
	s := suite(newFixture(t).Warehouse)
	s.Reader = reader
	adaptertest.Run(t, s)
}

func TestLive(t *testing.T) {
	adaptertest.Run(t, suite(adaptertest.Open(t, Adapter, adaptertest.Live(t, Adapter, "dsn"))))
}

func BenchmarkGrowth(b *testing.B) {
	adaptertest.Benchmark(b, newFixture(b).Warehouse, "generate_series(%d, %d) AS g (n)")
}

func TestWaysToConnect(t *testing.T) {
	server := postgrestest.Shared(t)
	const password = `p@ss /?#%+&'\ é`
	newFixture(t).Exec("CREATE ROLE awkward LOGIN PASSWORD " + text(password))
	port := strconv.Itoa(server.Port)
	for _, settings := range []adapters.Settings{
		target("host", "127.0.0.1", "port", port, "user", "awkward", "password", password),
		target("dsn", server.DSN("template1"), "user", "awkward", "password", password),
		target("dsn", "postgresql://awkward@127.0.0.1:"+port, "password", password),
		target("dsn", "host=127.0.0.1 user=awkward password=wrong port="+port, "password", password),
	} {
		settings.Database = "postgres"
		fixture(t, settings).WantRows("SELECT current_user, current_database(), current_setting('TimeZone')",
			"awkward,postgres,UTC")
	}
}

func TestFailuresToConnectHoldNoPassword(t *testing.T) {
	t.Setenv("PGHOST", "")
	t.Setenv("PGSERVICE", "")
	server := postgrestest.Shared(t)
	at := fmt.Sprint("127.0.0.1:", server.Port)
	for _, c := range []struct {
		settings adapters.Settings
		code     diag.Code
		words    string
	}{
		{target(), diag.WarehouseSetting, "names no server"},
		{target("dsn", "postgres://moult:secret@"+at+"/postgres"), diag.WarehouseUnreachable,
			"password authentication failed"},
		{target("dsn", server.DSN("nowhere")), diag.WarehouseUnreachable, `"nowhere" does not exist`},
		{target("dsn", server.DSN("postgres"), "sslmode", "require"), diag.WarehouseUnreachable, "TLS"},
		{target("dsn", server.DSN("postgres"), "lock_timeout", "soon"), diag.WarehouseSetting, "lock_timeout"},
		{target("dsn", "postgres://moult:secret%zz@"+at), diag.WarehouseSetting, "cannot be read"},
		{target("dsn", "postgres://localhost:1/secret@"+at), diag.WarehouseSetting, "cannot be read"},
		{target("dsn", "postgres://localhost:1?secret=x@"+at), diag.WarehouseSetting, "cannot be read"},
		{target("dsn", "postgresql+psycopg://moult:secret@"+at+"/postgres?sslmode=disable"), diag.WarehouseSetting,
			"cannot be read"},
		{target("dsn", "host=127.0.0.1 password='secret"), diag.WarehouseSetting, "cannot be read"},
	} {
		_, err := Adapter.Open(context.Background(), c.settings)
		adaptertest.WantDiagnostic(t, err, c.code, c.words)
		if message := fmt.Sprintf("%+v", err); strings.Contains(message, "secret") ||
			strings.Contains(message, postgrestest.Password) {
			t.Errorf("the password is in %q", message)
		}
	}
}

func TestSilentServerIsGivenUpOn(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	dsn := "postgres://moult:secret@" + listener.Addr().String()
	_, err = Adapter.Open(context.Background(), target("dsn", dsn+"?connect_timeout=1"))
	if !adapters.Transient(err) || !strings.Contains(err.Error(), "cannot reach PostgreSQL at "+listener.Addr().String()) {
		t.Errorf("got %v, want a transient error with the address", err)
	}
	if config, err := parseSettings(target("dsn", dsn)); err != nil || config.ConnectTimeout != connectTimeout {
		t.Errorf("no default timeout: %v", err)
	}
}

func TestRestart(t *testing.T) {
	server := postgrestest.New(t)
	f := fixture(t, target("dsn", server.DSN("postgres")))
	f.Orders("orders")
	f.Must(f.Session().Close())
	f.Must(server.Stop())
	_, lost := f.Conn.Exec(f.Ctx, "DELETE FROM orders")
	_, refused := f.Connect(f.Ctx)
	f.Want("transient", []bool{adapters.Transient(lost), adapters.Transient(refused)}, []bool{true, true})
	f.Must(server.Start())
	f.Conn = f.Session()
	f.WantRows("SELECT count(*) FROM orders", "3")
}

func TestLockTimeout(t *testing.T) {
	f := fixture(t, target("dsn", newDatabase(t), "lock_timeout", "50ms"))
	orders, reader := f.Orders("orders"), f.Session()
	f.Must(standard.Run(f.Ctx, reader, "BEGIN", "SELECT * FROM orders"))
	if err := f.Alter(orders, f.Rename("amount", "INTEGER", "revenue")); !adapters.Transient(err) ||
		!strings.Contains(err.Error(), "lock_timeout") {
		t.Errorf("got %v, want a transient error that names lock_timeout", err)
	}
	f.Must(reader.Close())
	f.Must(f.Alter(orders, f.Rename("amount", "INTEGER", "revenue")))
}

func TestStatementsThatAreRefused(t *testing.T) {
	dsn := newDatabase(t)
	f := fixture(t, target("dsn", dsn))
	f.Orders("orders")
	for _, statement := range []string{"SELECT 1; DELETE FROM orders", "DELETE FROM orders \x00 WHERE id = 1", "SELECT $1"} {
		if _, err := f.Conn.Exec(f.Ctx, statement); err == nil || adapters.Transient(err) {
			t.Errorf("%q gave %v, want a lasting error", statement, err)
		}
	}
	err := f.DML(f.Conn, func() error {
		f.Exec("DELETE FROM orders")
		_, _ = f.Conn.Query(f.Ctx, "SELECT 1 / 0")
		return nil
	})
	readOnly := target("dsn", dsn)
	readOnly.ReadOnly = true
	_, writeErr := fixture(t, readOnly).Conn.Exec(f.Ctx, "DELETE FROM orders")
	f.Want("the commit of a failed transaction and a read-only write fail", err != nil && writeErr != nil, true)
	f.WantRows("SELECT count(*) FROM orders", "3")
}

func TestNamesAreNeverCut(t *testing.T) {
	f := newFixture(t)
	orders, long := f.Orders("orders"), strings.Repeat("é", 32)
	_, replaceErr := f.Replace(adapters.Replacement{Relation: f.Relation(long), Query: "SELECT 1"})
	for _, err := range []error{
		replaceErr, f.Alter(orders, f.Rename("amount", "INTEGER", long)), f.Alter(orders, f.Add(long, "DATE")),
		f.Dialect.Move(f.Ctx, f.Conn, *f.Find(orders), f.Relation(long)),
		f.Dialect.CreateSchema(f.Ctx, f.Conn, schema.Relation{Schema: long}),
	} {
		adaptertest.WantDiagnostic(t, err, diag.NameTooLongToStore, "64 bytes")
	}
}

func TestValues(t *testing.T) {
	f := newFixture(t)
	for expr, want := range map[string]string{
		"'NaN'::numeric": "NaN", "'infinity'::date": "infinity", "0.1::real": "0.1", `'\x0102'::bytea`: "[1 2]",
		"ARRAY[[1, NULL], [3, 4]]": "[[1 <nil>] [3 4]]", `ARRAY['a,"b', 'NULL', '']`: `[a,"b NULL ]`, "ARRAY[]::date[]": "[]",
		`'[1,  2]'::json`: "[1,  2]", "interval '14 months'": "1 year 2 mons",
		"'2026-03-08 01:00:00.5-05'::timestamptz": "2026-03-08 06:00:00.5",
	} {
		f.WantRows("SELECT "+expr, want)
	}
}

func TestTypesAgreeBetweenQueriesAndTables(t *testing.T) {
	f := newFixture(t)
	f.Exec("CREATE DOMAIN cents AS numeric(10, 2)", "CREATE DOMAIN price AS cents", "CREATE TYPE mood AS ENUM ('calm')",
		`CREATE TABLE t AS SELECT 1::price AS p, 'calm'::mood AS m, 'a'::char(2) AS c, '{}'::json AS j, point(1, 2) AS o, now()::time(3) AS t, ARRAY[1] AS l
		UNION ALL SELECT 1::price, NULL, NULL, NULL, NULL, NULL, NULL UNION ALL SELECT 2::price, 'calm', 'b', '[]', point(2, 1), '08:00', '{}'`)
	described, err := f.Conn.Describe(f.Ctx, "SELECT * FROM t")
	f.Must(err)
	f.Want("columns", f.Find(f.Relation("t")).Columns, described)
	for _, column := range described[2:] {
		for _, same := range []func(a, b, typ string) string{f.Dialect.Same, f.Dialect.SameKey} {
			f.WantRows("SELECT count(*) FROM t, t AS s WHERE "+same("t."+column.Name, "s."+column.Name, column.Type), "3")
		}
	}
}

// The plan, unlike the time, does not depend on the machine.
func TestKeysAreJoinedByIndexOrHash(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct {
		indexes     [][]string
		delta, want string
	}{
		{[][]string{{"id"}}, "1", "Index"}, {nil, "1", "Hash"}, {nil, "NULL", "Hash"},
	} {
		f.Exec("DROP TABLE IF EXISTS big")
		f.MustReplace(adapters.Replacement{Relation: f.Relation("big"),
			Query: "SELECT generate_series(1, 100000) AS id", Storage: schema.Storage{Indexes: c.indexes}})
		session := f.Session()
		stage, _, err := f.Dialect.Stage(f.Ctx, session, f.Relation("stage"), f.Relation("orders"),
			"SELECT generate_series(2, 30) AS id UNION ALL SELECT "+c.delta)
		f.Must(err)
		match, matchErr := adapters.KeyMatch(f.Ctx, session, f.Dialect, stage, []schema.Column{f.Column("id", "INTEGER")})
		plan, err := standard.Column(f.Ctx, session,
			"EXPLAIN DELETE FROM big AS t WHERE EXISTS (SELECT 1 FROM stage AS s WHERE "+match+")")
		f.Must(errors.Join(matchErr, err))
		if !strings.Contains(fmt.Sprint(plan), c.want) {
			t.Errorf("%+v:\n%s", c, strings.Join(plan, "\n"))
		}
	}
}
