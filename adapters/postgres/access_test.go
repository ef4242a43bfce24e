package postgres

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/cloud/cloudtest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/apply"
	"github.com/moult/moult/internal/sql/schema"
)

// readerOf makes a role that is granted the new tables of a fixture's schema, and gives its session.
func readerOf(f *adaptertest.Fixture, admin *adaptertest.Fixture) (role string, c adapters.Conn) {
	role, c = newRole(admin), admin.Session()
	in := f.Dialect.Name(f.In)
	f.Exec("GRANT USAGE ON SCHEMA "+in+" TO "+role,
		"ALTER DEFAULT PRIVILEGES IN SCHEMA "+in+" GRANT SELECT ON TABLES TO "+role)
	_, err := c.Exec(f.Ctx, "SET SESSION AUTHORIZATION "+role)
	f.Must(err)
	// The pool would hand the session on as it is.
	f.T.Cleanup(func() { _, _ = c.Exec(f.Ctx, "RESET SESSION AUTHORIZATION") })
	return role, c
}

func reader(f *adaptertest.Fixture) adaptertest.Reader {
	role, c := readerOf(f, f)
	return adaptertest.Reader{
		Conn: c,
		Filter: func(table schema.Relation) {
			f.Exec("ALTER TABLE "+f.Dialect.Name(table)+" ENABLE ROW LEVEL SECURITY",
				"CREATE POLICY first ON "+f.Dialect.Name(table)+" TO "+role+" USING (id = 1)")
		},
		Revoke:   func(table schema.Relation) { f.Exec("REVOKE ALL ON " + f.Dialect.Name(table) + " FROM " + role) },
		GrantAll: func() { f.Exec("GRANT SELECT ON ALL TABLES IN SCHEMA " + f.Dialect.Name(f.In) + " TO " + role) },
	}
}

// shop is a project whose model orders has the ids 1 to 3, built by an ordinary user and read by another.
type shop struct {
	*cloudtest.Project
	admin  *adaptertest.Fixture
	role   string
	reader adapters.Conn
}

const (
	allColumns = "id, on_day, amount"
	synced     = cloudtest.Incremental + ", on_schema_change sync_all_columns"
	denied     = "denied"
)

func newShop(t *testing.T) shop {
	admin, f, _ := withUser(t)
	s := shop{Project: cloudtest.NewProject(t, Adapter, f.Warehouse), admin: admin}
	s.role, s.reader = readerOf(s.Fixture, admin)
	s.Source([3]int{1, 1, 10}, [3]int{2, 2, 20}, [3]int{3, 3, 30})
	s.Model("orders", synced, allColumns)
	s.Build()
	return s
}

func (s shop) filter(table, condition string) {
	s.Exec("ALTER TABLE {"+table+"} ENABLE ROW LEVEL SECURITY", "CREATE POLICY few ON {"+table+"} TO "+s.role+
		" USING ("+condition+")")
}

func (s shop) remove(model string) {
	s.Must(os.Remove(filepath.Join(s.Plan().Root, "models", model+".sql")))
}

// wantRead checks the ids that the reader gets of each table.
func (s shop) wantRead(want string, tables ...string) {
	s.T.Helper()
	for _, table := range tables {
		rows, err := s.reader.Query(s.Ctx, s.SQL("SELECT string_agg(id::text, ';' ORDER BY id) FROM {"+table+"}"))
		got := adapters.Text(rows.First())
		if sqlState(err) == "42501" {
			got, err = denied, nil
		}
		s.Must(err)
		s.Want("what the reader gets of "+table, got, want)
	}
}

func (s shop) archive() string {
	name, _, _ := strings.Cut(s.Listing(), " ")
	return name
}

func TestArchivesAreClosed(t *testing.T) {
	for name, header := range map[string]string{"a copy": synced, "the old table": "materialized table"} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.filter("orders", "id = 1")
			s.Exec("GRANT SELECT (id) ON {orders} TO PUBLIC", "GRANT SELECT ON {orders} TO "+s.role+" WITH GRANT OPTION")
			s.Model("orders", header, "id, on_day")
			s.Build()
			s.wantRead("1", "orders")
			s.WantRows("SELECT amount FROM {"+s.archive()+"}", "10;20;30")
			s.wantRead(denied, s.archive())
			s.Exec("GRANT SELECT ON ALL TABLES IN SCHEMA " + s.In.Schema + " TO PUBLIC")
			s.wantRead("", s.archive())
		})
	}
}

func TestDisplacedRowsStayClosed(t *testing.T) {
	s := newShop(t)
	const windowed = "materialized incremental, cursor on_day"
	s.Model("days", windowed, allColumns)
	s.Build()
	s.Source([3]int{4, 3, 40})
	s.Build()
	s.remove("days")
	s.Model("moved", windowed+", migrate_from days, columns (revenue (migrate_from amount))", "id, on_day, amount AS revenue")
	s.Build()
	const displaced = "_moult_archive__moved__removed"
	s.WantRows("SELECT id, revenue FROM {"+displaced+"}", "3,30")
	s.wantRead(denied, displaced)
	s.Exec("GRANT SELECT ON ALL TABLES IN SCHEMA " + s.In.Schema + " TO PUBLIC")
	s.wantRead("", displaced)
}

func TestAVersionHasTheAccessOfTheOneBefore(t *testing.T) {
	const renaming = ", columns (revenue (migrate_from amount))"
	for name, header := range map[string]string{
		"with its rows":    cloudtest.Incremental + ", history_from orders_v1" + renaming,
		"without its rows": cloudtest.Incremental + renaming,
		"in batches":       "materialized incremental, incremental_mode microbatch, cursor on_day, batch_size 1d",
		"as a table":       `materialized table, audits [expression (sql "id > 0")]`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.Exec("CREATE TABLE {allowed} AS SELECT 10 AS amount UNION ALL SELECT 30")
			s.filter("orders", "amount < 25 AND EXISTS (SELECT FROM {allowed} AS orders_v2 WHERE orders_v2.amount = "+
				"orders.amount)")
			s.Model("orders_v2", "version 2, "+header, "amount AS revenue, id, on_day")
			s.Build()
			s.wantRead("1", "orders", "orders_v1", "orders_v2")
			s.Exec("REVOKE ALL ON {orders_v2} FROM " + s.role)
			s.wantRead(denied, "orders")

			s.Model("orders_v3", "version 3, materialized table", "id, amount AS revenue")
			s.Build()
			s.wantRead(denied, "orders", "orders_v3")
		})
	}
}

func TestAVersionHasTheGrantsOnColumns(t *testing.T) {
	s := newShop(t)
	s.Exec("REVOKE ALL ON {orders} FROM "+s.role, "GRANT SELECT (id, on_day) ON {orders} TO "+s.role)
	s.Model("orders_v2", "version 2, materialized incremental, unique_key id, columns (day (migrate_from on_day))",
		"id, on_day AS day, amount, 1 AS more")
	theirs := newRole(s.admin)
	s.Exec("CREATE VIEW {report} AS SELECT id FROM {orders}", "GRANT SELECT ON {report} TO "+theirs)
	adaptertest.WantDiagnostic(t, s.Reported(s.Plan(), diag.ReadersLockedOut, diag.Warning), diag.ReadersLockedOut,
		s.role, theirs)
	s.Build()
	s.WantRows("SELECT attname FROM pg_attribute WHERE attrelid = '{orders_v2}'::regclass AND attnum > 0 AND "+
		"has_column_privilege('"+
		s.role+"', attrelid, attnum, 'SELECT')", "day;id")
	s.wantRead("1;2;3", "orders_v2")
	s.wantRead(denied, "orders")
}

func TestThePlanStopsWhatWouldBeEasierToRead(t *testing.T) {
	s := newShop(t)
	s.filter("orders", "amount < 15")
	refused := func(words string) {
		t.Helper()
		adaptertest.WantDiagnostic(t, s.Reported(s.Plan(), diag.EasierToRead, diag.Error), diag.EasierToRead, words)
	}
	for _, c := range []struct{ model, header, columns, words string }{
		{"orders_v2", "version 2, materialized view", allColumns, "a view cannot have row-level security"},
		{"orders_v2", "version 2, materialized table", "id", "the policy few needs the column amount"},
		{"orders", "materialized view", allColumns, "a view cannot have row-level security"},
		{"orders", "materialized table", "id", "the policy few needs the column amount"},
	} {
		s.Model(c.model, c.header, c.columns)
		refused(c.words)
		s.remove(c.model)
		s.Model("orders", synced, allColumns)
	}

	s.Model("orders_v2", "version 2, materialized table, latest_version 1", allColumns)
	s.Build()
	s.Exec("ALTER TABLE {orders_v2} DISABLE ROW LEVEL SECURITY")
	s.Model("orders_v2", "version 2, materialized table", allColumns)
	refused("only that has row-level security")
	s.Exec("ALTER TABLE {orders_v2} ENABLE ROW LEVEL SECURITY")
	s.Build()
	s.wantRead("1", "orders")
}

func (s shop) move(from, to string) {
	s.remove(from)
	s.Model(to, synced+", migrate_from "+from, allColumns)
}

func TestOldNamesFollowTheTable(t *testing.T) {
	s := newShop(t)
	s.move("orders", "facts")
	s.Build()
	s.wantRead("1;2;3", "orders")
	s.filter("facts", "id = 1")
	s.move("facts", "sales")
	shown, err := apply.Statements(s.Ctx, s.Warehouse, s.Plan())
	s.Must(err)
	if script := strings.Join(shown["sales"], "\n"); !strings.Contains(script, invoker) || strings.Contains(script, "POLICY") {
		t.Errorf("plan --sql shows:\n%s", script)
	}
	s.Build()
	s.wantRead("1", "orders", "facts", "sales")
	s.Exec("REVOKE ALL ON {sales} FROM " + s.role)
	s.wantRead(denied, "orders", "facts", "sales")

	// The views still have their grants, which must not pass to what takes their names.
	s.move("sales", "orders")
	s.Model("facts", "materialized table", allColumns)
	s.Build()
	s.wantRead(denied, "orders", "facts", "sales")
	s.Exec("GRANT SELECT ON {orders}, {facts} TO " + s.role)
	s.wantRead("1", "orders", "facts")
}

func TestATableThatWasGoneIsRestoredWithItsAccess(t *testing.T) {
	for name, header := range map[string]string{"a copy": synced, "the old table": "materialized table"} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			gone := newRole(s.admin)
			s.filter("orders", "id = 1")
			s.Exec("GRANT SELECT ON {orders} TO "+gone, "CREATE POLICY theirs ON {orders} TO "+gone+" USING (true)")
			s.Model("orders", header, "id, on_day")
			s.Build()
			s.Exec("DROP TABLE {orders}")
			s.admin.Exec("DROP OWNED BY "+gone, "DROP ROLE "+gone)
			s.Must(s.Restore("orders"))
			s.WantRows("SELECT amount FROM {orders}", "10;20;30")
			s.wantRead("1", "orders")
		})
	}
}

func TestPartitionsDoNotOutliveTheirTableInItsArchive(t *testing.T) {
	f := newFixture(t)
	f.Exec("CREATE TABLE orders (id integer) PARTITION BY RANGE (id)", "CREATE TABLE rest PARTITION OF orders DEFAULT",
		"INSERT INTO orders VALUES (7)")
	f.MustReplace(adapters.Replacement{Relation: f.Relation("orders"), Query: "SELECT 1 AS id", Archive: f.Relation("kept")})
	f.Want("relations", f.Listing(), "kept orders")
	f.WantRows("SELECT id FROM kept", "7")
}

func TestAPublishedTableStaysPublished(t *testing.T) {
	f := newFixture(t)
	orders := f.Orders("orders")
	f.Exec("CREATE PUBLICATION feed FOR TABLE orders")
	f.MustReplace(adapters.Replacement{Relation: orders, Query: "SELECT id + 1 AS id, amount FROM orders",
		Archive: f.Relation("kept")})
	f.WantRows("SELECT tablename, (SELECT min(id) FROM orders) FROM pg_publication_tables", "orders,2")
	_, err := f.Replace(adapters.Replacement{Relation: orders, Query: "SELECT 1 AS id"})
	adaptertest.WantDiagnostic(t, err, diag.ObjectInTheWay, "publication feed")
}

func TestRetarget(t *testing.T) {
	renamed := map[string]string{"day": "on day", "text": "note"}
	for printed, want := range map[string]string{
		`((text = 'day'::text) AND (EXTRACT(day FROM day) > day()))`:              `(("note" = 'day'::text) AND (EXTRACT(day FROM "on day") > day()))`,
		`(day IN ( SELECT d.day FROM day d WHERE (d.text = old.text))) OR (text)`: `("on day" IN ( SELECT d.day FROM day d WHERE (d.text = "s"."new"."note"))) OR ("note")`,
		`(may(old.*) AND old.text() AND old.other)`:                               `(may("s"."new".*) AND old.text() AND old.other)`,
	} {
		if got := newDialect().retarget(printed, []string{"day", "text"}, "old",
			schema.Relation{Schema: "s", Name: "new"}, renamed); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

// A reader locks a view and then the table under it. Here one is caught between the two,
// by a third session's lock on a table that it reads in between.
func TestReadersOfAnOldNameDoNotDeadlock(t *testing.T) {
	for name, change := range map[string]func(s shop){
		"a second move":    func(s shop) { s.move("facts", "sales") },
		"a move back":      func(s shop) { s.move("facts", "orders") },
		"a renamed column": func(s shop) { s.Model("facts", synced, "id, on_day, amount AS revenue") },
		"a new column":     func(s shop) { s.Model("facts", synced, allColumns+", 1 AS more") },
		"a rebuild":        func(s shop) { s.Model("facts", "materialized table", "id, on_day, amount AS revenue") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.move("orders", "facts")
			s.Build()
			s.Exec("CREATE TABLE {gate} ()")
			change(s)
			made, gate := s.Plan(), adaptertest.FixtureIn(t, s.admin.Warehouse, s.In)
			gate.Exec("BEGIN", "LOCK {gate}")
			awaitWaiting := func(sessions string) {
				for s.admin.Rows("SELECT count(*) FROM pg_locks WHERE NOT granted AND database = (SELECT oid FROM "+
					"pg_database WHERE datname = current_database())") != sessions {
					s.admin.Exec("SELECT pg_sleep(0.01)")
				}
			}
			read, built := make(chan error, 1), make(chan error, 1)
			go func() {
				_, err := s.reader.Query(s.Ctx, s.SQL("SELECT count(*) FROM {orders}, {gate}"))
				read <- err
			}()
			awaitWaiting("1")
			b := s.Start(made)
			go func() { built <- cloudtest.Steps(s.Ctx, b) }()
			awaitWaiting("2")
			gate.Exec("COMMIT")
			s.Must(<-read)
			s.Must(<-built)
			s.wantRead("1;2;3", "orders")
		})
	}
}
