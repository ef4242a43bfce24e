package postgres

import (
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

func TestScriptsLeaveNothingForTheNextUser(t *testing.T) {
	f := newFixture(t)
	role := newRole(f)
	f.Orders("o")
	const state = `SELECT current_user, current_setting('search_path'), current_setting('TimeZone'),
current_setting('lock_timeout'), current_setting('client_connection_check_interval')`
	const left = "SELECT to_regclass('pg_temp.o'), (SELECT count(*) FROM pg_prepared_statements), pg_backend_pid()"
	first, nothing := f.Rows(state), f.Rows(left)
	const hook = "SET search_path = pg_catalog; SET TimeZone = 'Asia/Kolkata'; SET DateStyle = German; SET ROLE "
	for _, c := range [][2]string{
		{"DO $$ BEGIN UPDATE o SET amount = 1; END $$", " (-1)"},
		{"INSERT INTO o VALUES (7, 7) RETURNING id", "7 (1)"},
		{"CREATE PROCEDURE p(INOUT n int) AS 'SELECT 2' LANGUAGE sql; CALL p(1)", "2 (1)"},
		{"UPDATE o SET amount = 2", " (4)"},
		{"PREPARE q AS SELECT 1; CREATE TEMP TABLE o (); " + hook + role, " (-1)"},
		{"SELECT timestamptz '2026-01-02 03:04:05.5Z', current_user", "2026-01-02 03:04:05.5," + role + " (1)"},
	} {
		f.Want(c[0], f.Script(c[0]), c[1])
	}
	f.Must(f.DML(f.Conn, func() error { return f.Dialect.ResetSession(f.Ctx, f.Conn) }))
	f.WantRows(state, first)
	f.WantRows("SELECT count(*) FROM {o}", "4")

	f.Script(hook + role)
	f.Must(f.Conn.Close())
	f.Conn = f.Session()
	f.WantRows(state, first)
	f.WantRows(left, nothing)
}

// The privileges are those that dbt leaves.
func TestGrant(t *testing.T) {
	f := newFixture(t)
	a, b, c := newRole(f), newRole(f), newRole(f)
	f.Exec("ALTER DEFAULT PRIVILEGES GRANT UPDATE ON TABLES TO " + c)
	table := adapters.Table{Relation: f.Relation("t")}
	held := `SELECT CASE grantee WHEN '` + a + `' THEN 'a' WHEN '` + b + `' THEN 'b' WHEN '` + c +
		`' THEN 'c' ELSE grantee END,
privilege_type FROM information_schema.table_privileges WHERE table_name = 't' AND grantee <> current_user`
	for _, step := range []struct {
		rebuild bool
		grants  map[string][]string
		want    string
	}{
		{true, map[string][]string{"select": {a, quote(b)}, "insert": {a}}, "a,INSERT;a,SELECT;b,SELECT;c,UPDATE"},
		{false, nil, "a,INSERT;a,SELECT;b,SELECT;c,UPDATE"},
		{true, map[string][]string{"SELECT": {a, "PUBLIC"}}, "PUBLIC,SELECT;a,SELECT;c,UPDATE"},
		{false, map[string][]string{"select": {a}}, "a,SELECT"},
		{false, map[string][]string{"select": {}}, ""},
	} {
		if step.rebuild {
			f.MustReplace(adapters.Replacement{Relation: table.Relation, Query: "SELECT 1",
				Storage: schema.Storage{Exact: true}})
		}
		f.Must(f.Dialect.Grant(f.Ctx, f.Conn, table, step.grants))
		f.WantRows(held, step.want)
	}
	adaptertest.WantDiagnostic(t, f.Dialect.Grant(f.Ctx, f.Conn, table, map[string][]string{"read": {a}}),
		diag.BadValue, "read")
	f.Exec(`CREATE ROLE "` + a + `-x"`)
	f.Must(f.Dialect.Grant(f.Ctx, f.Conn, table, map[string][]string{"all privileges": {a + "-x"}}))
	f.WantRows("SELECT has_table_privilege('"+a+"-x', 't', 'DELETE')", "true")
}

func TestHooksFurnishAnExactTableAgain(t *testing.T) {
	// With a function that reads it, the table is refilled and not swapped.
	for _, reader := range []string{"", "CREATE FUNCTION n() RETURNS bigint RETURN (SELECT count(id) FROM t)"} {
		f := newFixture(t)
		r := adapters.Replacement{Relation: f.Relation("t"), Query: "SELECT 1 AS id", Storage: schema.Storage{
			Exact: true, Constraints: []schema.Constraint{{Kind: schema.PrimaryKey, Name: "pk",
				Columns: []string{"id"}}},
		}}
		const hooks = `CREATE INDEX i ON {t} (id); ALTER TABLE {t} ENABLE ROW LEVEL SECURITY;
CREATE POLICY "it's" ON {t} USING (id::text <> '\');
CREATE TRIGGER g BEFORE UPDATE ON {t} FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()`
		f.MustReplace(r)
		f.Script(hooks + "; CREATE TABLE child (id int REFERENCES t); INSERT INTO child VALUES (1);" + reader)
		before := f.Rows(furnishing)
		for _, r.Query = range []string{"SELECT 2 AS id", "SELECT 1 AS id"} {
			f.MustReplace(r)
			f.WantRows("SELECT relrowsecurity, polname FROM pg_policy JOIN pg_class AS c ON c.oid = polrelid",
				"true,it's")
			f.Script(hooks)
			f.WantRows(furnishing, before)
		}
	}
}

func TestViewsWhoseNewQueryIsUnknown(t *testing.T) {
	for _, alter := range []bool{false, true} {
		f := newFixture(t)
		// As dbt makes them: under another name, and then renamed.
		f.Exec("CREATE TABLE t__dbt_tmp (id int PRIMARY KEY, amount int)", "INSERT INTO t__dbt_tmp VALUES (1, 10)",
			"ALTER TABLE t__dbt_tmp RENAME TO t", "CREATE VIEW late__dbt_tmp AS (SELECT * FROM t)",
			"ALTER TABLE late__dbt_tmp RENAME TO late", "CREATE VIEW fits AS SELECT id FROM t",
			"CREATE VIEW known AS SELECT id FROM late", "CREATE MATERIALIZED VIEW unknown AS SELECT id FROM known",
			"CREATE MATERIALIZED VIEW stored AS SELECT amount FROM t",
			"CREATE MATERIALIZED VIEW early AS SELECT amount FROM t",
			"CREATE VIEW theirs AS SELECT id FROM late")
		queries := map[string]string{
			"late": "", "fits": "", "unknown": "", "known": "SELECT id FROM late", "stored": "SELECT id FROM t",
			"early": "SELECT later FROM t",
		}
		views := func(view schema.Relation) (string, bool) {
			query, ok := queries[view.Name]
			return query, ok
		}
		change := func() error {
			if alter {
				return f.DDL(f.Conn, func() error {
					return f.Dialect.Alter(f.Ctx, f.Conn, adapters.Alteration{Table: f.Relation("t"), Views: views,
						Changes: []adapters.Change{f.Drop("amount", "INTEGER")}})
				})
			}
			_, err := f.Replace(adapters.Replacement{Relation: f.Relation("t"), Query: "SELECT 1 AS id", Views: views,
				Archive: f.Relation("kept"), Storage: schema.Storage{Exact: true}})
			return err
		}
		adaptertest.WantDiagnostic(t, change(), diag.ViewInTheWay, "public.theirs")
		f.Exec("DROP VIEW theirs")
		f.Must(change())
		if !alter {
			f.WantRows("SELECT * FROM kept", "1,10")
			f.Exec("DROP TABLE kept")
		}
		f.Want("relations", f.Listing(), "early fits stored t")
		f.WantRows("SELECT * FROM fits, stored", "1,1")
		f.WantRows("SELECT matviewname FROM pg_matviews WHERE NOT ispopulated", "early")
	}
}

func TestUntypedColumnsAsUnderDbt(t *testing.T) {
	f := newFixture(t)
	const query, want = "SELECT NULL a, 'x' b, 1.5 c, sum(1) d, ARRAY[NULL] e",
		"[{a text} {b text} {c numeric} {d bigint} {e text[]}]"
	columns, err := f.Conn.Describe(f.Ctx, query)
	f.Must(err)
	f.Want("described", columns, want)
	f.MustReplace(adapters.Replacement{Relation: f.Relation("t"), Query: query})
	f.Want("stored", f.Find(f.Relation("t")).Columns, want)
}
