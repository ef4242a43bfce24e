package postgres

import (
	"crypto/rand"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// newRole makes a role that can log in. Roles belong to the whole server.
func newRole(f *adaptertest.Fixture) string {
	name := "role_" + strings.ToLower(rand.Text()[:8])
	f.Exec("CREATE ROLE "+name+" LOGIN PASSWORD 'role'", "GRANT ALL ON SCHEMA public TO "+name)
	return name
}

// furnishing reads what hangs on the relations of the schema public, by other
// ways than the adapter does.
const furnishing = `WITH r AS (SELECT * FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relname <> 'kept')
SELECT concat_ws(' ', relname, relkind, relowner::regrole, reloptions, relrowsecurity, relispopulated, obj_description(oid)) FROM r
UNION ALL SELECT concat_ws(' ', relname, unnest(coalesce(relacl, acldefault('r', relowner)))) FROM r
UNION ALL SELECT concat_ws(' ', relname, attname, attacl, attnotnull, col_description(r.oid, attnum))
  FROM r JOIN pg_attribute ON attrelid = r.oid AND attnum > 0 AND NOT attisdropped
UNION ALL SELECT concat_ws(' ', relname, conname, contype, confrelid::regclass) FROM r JOIN pg_constraint ON conrelid = r.oid
UNION ALL SELECT concat_ws(' ', relname, tgname, tgenabled) FROM r JOIN pg_trigger ON tgrelid = r.oid AND NOT tgisinternal
UNION ALL SELECT concat_ws(' ', relname, polname, polroles, polpermissive) FROM r JOIN pg_policy ON polrelid = r.oid
UNION ALL SELECT concat_ws(' ', table_name, column_name, column_default) FROM information_schema.columns JOIN r ON relname = table_name`

func furnished(t *testing.T) (*adaptertest.Fixture, schema.Relation) {
	f := newFixture(t)
	reader, owner, everyone := newRole(f), newRole(f), newRole(f)
	f.Exec("CREATE TABLE shops (id integer PRIMARY KEY)", "INSERT INTO shops VALUES (7)",
		"CREATE TABLE orders (id integer PRIMARY KEY, amount integer DEFAULT 1 NOT NULL CHECK (amount > 0), "+
			"shop integer REFERENCES shops)",
		"CREATE TABLE lines (of integer REFERENCES orders ON DELETE CASCADE)",
		"INSERT INTO orders VALUES (1, 10, 7), (2, 20, 7)", "INSERT INTO lines VALUES (1)",
		"CREATE INDEX large ON orders ((amount * 2)) WHERE amount > 5",
		"COMMENT ON TABLE orders IS 'it''s ours'", "COMMENT ON COLUMN orders.amount IS 'cents'",
		"CREATE TRIGGER quiet BEFORE UPDATE OF amount ON orders FOR EACH ROW EXECUTE FUNCTION "+
			"suppress_redundant_updates_trigger()",
		"ALTER TABLE orders DISABLE TRIGGER quiet",
		"CREATE POLICY small ON orders FOR SELECT TO "+reader+" USING (amount < 15)",
		"ALTER TABLE orders ENABLE ROW LEVEL SECURITY",
		"GRANT SELECT, UPDATE (amount) ON orders TO "+reader+" WITH GRANT OPTION", "GRANT SELECT (id) ON orders TO PUBLIC",
		`CREATE VIEW "Near ""by""" (n, cents) WITH (security_barrier) AS SELECT id, amount FROM orders WITH LOCAL CHECK OPTION`,
		`CREATE MATERIALIZED VIEW totals AS SELECT sum(cents) AS total FROM "Near ""by"""`,
		"CREATE UNIQUE INDEX one ON totals (total)",
		"CREATE MATERIALIZED VIEW later AS SELECT amount FROM orders WITH NO DATA",
		"CREATE VIEW a_far AS SELECT total, id FROM totals, orders", "COMMENT ON VIEW a_far IS 'far'",
		"GRANT SELECT ON totals, a_far TO "+reader, "GRANT SELECT ON totals TO "+owner, "ALTER VIEW a_far OWNER TO "+owner,
		"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO "+everyone)
	return f, f.Relation("orders")
}

func TestEverythingOutlivesAChange(t *testing.T) {
	const query = "SELECT id, amount, shop FROM orders"
	for name, change := range map[string]func(f *adaptertest.Fixture, orders schema.Relation){
		"rebuild": func(f *adaptertest.Fixture, orders schema.Relation) {
			before := f.Rows("SELECT 'orders'::regclass::oid")
			f.MustReplace(adapters.Replacement{Relation: orders, Query: query})
			f.Want("swapped", f.Rows("SELECT 'orders'::regclass::oid") != before, true)
		},
		"archive": func(f *adaptertest.Fixture, orders schema.Relation) {
			f.MustReplace(adapters.Replacement{Relation: orders, Query: "SELECT shop, amount::bigint, id FROM orders",
				Archive: f.Relation("kept")})
			f.WantRows("SELECT * FROM kept", "1,10,7;2,20,7")
			f.Exec("DROP TABLE kept")
		},
		"rename and back": func(f *adaptertest.Fixture, orders schema.Relation) {
			swapped := map[string]string{"id": "amount", "amount": "id"}
			for range 2 {
				f.MustReplace(adapters.Replacement{Relation: orders,
					Query: "SELECT id AS amount, amount AS id, shop FROM orders", Renamed: swapped,
					Archive: f.Relation("kept")})
				f.WantRows("SELECT total FROM totals", "30")
			}
			f.WantRows("SELECT id, amount FROM kept", "1,10;2,20")
		},
		"retype": func(f *adaptertest.Fixture, orders schema.Relation) {
			f.Must(f.Alter(orders, f.Rename("amount", "INTEGER", "revenue"), f.Retype("revenue", "INTEGER", "BIGINT"),
				f.Retype("id", "INTEGER", "BIGINT"), f.Rename("revenue", "BIGINT", "amount")))
		},
		"view": func(f *adaptertest.Fixture, _ schema.Relation) {
			for _, cents := range []string{"amount", "amount::bigint"} {
				f.MustReplace(adapters.Replacement{Relation: f.In.Sibling(`Near "by"`), View: true,
					Query: "SELECT id AS n, " + cents + " AS cents FROM orders"})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, orders := furnished(t)
			before := f.Rows(furnishing)
			change(f, orders)
			f.Want("furnishing", strings.Split(f.Rows(furnishing), ";"), strings.Split(before, ";"))
			f.WantRows("SELECT total, of FROM totals, lines", "30,1")
		})
	}
}

func TestWhatCannotBeKeptIsNamed(t *testing.T) {
	f, orders := furnished(t)
	before := f.Rows(furnishing)
	replace := func(r adapters.Replacement) error {
		r.Relation = orders
		_, err := f.Replace(r)
		return err
	}
	for _, c := range []struct {
		err   error
		code  diag.Code
		words string
	}{
		{replace(adapters.Replacement{Query: "SELECT id, shop FROM orders"}), diag.ObjectInTheWay, "policy small"},
		{replace(adapters.Replacement{Query: "SELECT * FROM orders WHERE id = 2"}), diag.ObjectInTheWay,
			"lines_of_fkey on lines"},
		{replace(adapters.Replacement{Query: "SELECT id, -amount AS amount, shop FROM orders"}), diag.ObjectInTheWay,
			"orders_amount_check"},
		{replace(adapters.Replacement{Query: "SELECT 1 AS id, 1 AS amount", View: true}), diag.ObjectInTheWay,
			"lines_of_fkey"},
		{f.Alter(orders, f.Drop("id", "INTEGER")), diag.ObjectInTheWay, "lines_of_fkey"},
		{f.Dialect.Drop(f.Ctx, f.Conn, *f.Find(orders)), diag.ViewInTheWay, "materialized view public.totals"},
	} {
		adaptertest.WantDiagnostic(t, c.err, c.code, c.words)
	}
	f.Want("furnishing", f.Rows(furnishing), before)
	f.WantRows("SELECT id, amount, of FROM orders, lines", "1,10,1;2,20,1")
}

func TestViewsThatNoLongerFit(t *testing.T) {
	f := newFixture(t)
	orders := f.Orders("orders")
	f.Exec("CREATE VIEW ours AS SELECT * FROM orders", "CREATE VIEW theirs AS SELECT id FROM ours",
		"GRANT SELECT ON ours TO PUBLIC")
	drop := func(query string) error {
		views := func(view schema.Relation) (string, bool) { return query, query != "" && view == f.Relation("ours") }
		return f.DDL(f.Conn, func() error {
			return f.Dialect.Alter(f.Ctx, f.Conn, adapters.Alteration{Table: orders,
				Changes: []adapters.Change{f.Drop("amount", "INTEGER")}, Views: views})
		})
	}
	adaptertest.WantDiagnostic(t, drop(""), diag.ViewInTheWay, "view public.ours", "amount")
	_, err := f.Replace(adapters.Replacement{Relation: orders, Query: "SELECT 1 AS id"})
	adaptertest.WantDiagnostic(t, err, diag.ViewInTheWay, "view public.ours", "amount")
	adaptertest.WantDiagnostic(t, drop("SELECT id AS n FROM orders"), diag.ViewInTheWay, "view public.theirs")
	f.WantRows("SELECT * FROM ours", "1,10;2,20;3,NULL")

	f.Must(drop("SELECT * FROM orders"))
	f.WantRows("SELECT * FROM ours NATURAL JOIN theirs", "1;2;3")

	f.Exec("ALTER TABLE orders ADD amount integer", "CREATE OR REPLACE VIEW ours AS SELECT * FROM orders")
	const joined = "SELECT id FROM orders, built_later"
	f.Must(drop(joined))
	if _, err := f.Conn.Query(f.Ctx, "SELECT * FROM theirs"); err == nil ||
		!strings.Contains(err.Error(), "has not finished building public.ours") {
		t.Errorf("reading a view that waits for its parent gave %v", err)
	}
	f.Exec("CREATE TABLE built_later AS SELECT 1 AS one")
	f.MustReplace(adapters.Replacement{Relation: f.Relation("ours"), View: true, Query: joined})
	f.WantRows("SELECT id, has_table_privilege('public', 'ours', 'SELECT') FROM theirs", "1,true;2,true;3,true")
}

func TestRebuildUnderWhatMayNotBeDropped(t *testing.T) {
	for words, obstacle := range map[string]string{
		"view public.theirs": "CREATE VIEW theirs AS SELECT sum(amount) FROM orders",
		"function total()": "CREATE FUNCTION total() RETURNS bigint RETURN (SELECT sum(amount) FROM orders); " +
			"CREATE VIEW theirs AS SELECT total()",
	} {
		dsn := newDatabase(t)
		admin := fixture(t, target("dsn", dsn))
		f := fixture(t, target("dsn", dsn, "user", newRole(admin), "password", "role"))
		f.Must(f.Dialect.CreateSchema(f.Ctx, f.Conn, f.In))
		orders := f.Orders("orders")
		admin.Exec(strings.Split(obstacle, ";")...)

		f.MustReplace(adapters.Replacement{Relation: orders,
			Query: "SELECT 'new' AS word, amount + 1 AS amount, id FROM orders", Archive: f.Relation("kept")})
		admin.WantRows("SELECT * FROM theirs", "32")
		f.WantRows("SELECT word, kept.amount FROM orders JOIN kept USING (id)", "new,10;new,20;new,NULL")
		_, replaceErr := f.Replace(adapters.Replacement{Relation: orders, Query: "SELECT 1 AS id"})
		for _, err := range []error{replaceErr, f.Alter(orders, f.Retype("amount", "INTEGER", "BIGINT"))} {
			if !isObstacle(err) || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "CASCADE") {
				t.Errorf("got %v, want a refusal that names the %s", err, words)
			}
		}
		f.Want("relations", f.Listing(), "kept orders theirs")
	}
}

func TestModelTakesTheNameOfAMaterializedView(t *testing.T) {
	f := newFixture(t)
	f.Orders("orders")
	f.Exec("CREATE MATERIALIZED VIEW m AS SELECT id FROM orders")
	f.MustReplace(adapters.Replacement{Relation: f.Relation("m"), Query: "SELECT 9 AS id", Archive: f.Relation("kept")})
	f.Exec("DROP TABLE orders")
	f.WantRows("SELECT * FROM m, kept", "9,1;9,2;9,3")
}

func TestParentsOfOneViewAreRebuiltAtOnce(t *testing.T) {
	f := newFixture(t)
	parents := []schema.Relation{f.Orders("a"), f.Orders("b"), f.Orders("c")}
	f.Exec("CREATE VIEW v AS SELECT a.id FROM a, b, c", "CREATE VIEW w AS SELECT count(*) FROM v, c")
	var group errgroup.Group
	for _, parent := range parents {
		c, r := f.Session(), adapters.Replacement{Relation: parent, Old: f.Find(parent), Query: "SELECT 1 AS id"}
		group.Go(func() (err error) {
			for i := 0; i < 10 && err == nil; i++ {
				err = f.DDL(c, func() error {
					_, err := f.Dialect.Replace(f.Ctx, c, r)
					return err
				})
			}
			return err
		})
	}
	f.Must(group.Wait())
	f.WantRows("SELECT * FROM w", "1")
}

func TestViewAtTheNameThatATableHasLeft(t *testing.T) {
	for keepsReaders, read := range map[bool]string{true: "orders", false: "moved"} {
		f := newFixture(t)
		orders, moved, reader := f.Orders("orders"), f.Relation("moved"), newRole(f)
		f.Exec("GRANT SELECT (id) ON orders TO "+reader, "CREATE POLICY first ON orders USING (id = 1)",
			"ALTER TABLE orders ENABLE ROW LEVEL SECURITY", "CREATE VIEW theirs AS SELECT id FROM orders")
		f.Must(f.Dialect.Move(f.Ctx, f.Conn, *f.Find(orders), moved))
		f.MustReplace(adapters.Replacement{Relation: orders, View: true, Query: "SELECT id FROM moved", Shows: moved,
			KeepsReaders: keepsReaders})
		f.WantRows("SELECT table_name FROM information_schema.view_table_usage WHERE view_name = 'theirs'", read)
		f.Exec("SET ROLE " + reader)
		f.WantRows("SELECT id FROM orders", "1")
	}
}
