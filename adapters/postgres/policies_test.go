package postgres

import (
	"strings"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/adapters/internal/cloud/cloudtest"
	"github.com/moult/moult/internal/base/diag"
)

// withUser gives a superuser's session and an ordinary user's, in one database.
func withUser(t *testing.T) (admin, f *adaptertest.Fixture, user string) {
	dsn := newDatabase(t)
	admin = fixture(t, target("dsn", dsn))
	user = newRole(admin)
	admin.Exec("GRANT CREATE ON DATABASE " + quote(admin.Rows("SELECT current_database()")) + " TO " + user)
	return admin, fixture(t, target("dsn", dsn, "user", user, "password", "role")), user
}

const force = "ALTER TABLE orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY"

func TestHiddenRowsAreNeverLeftOut(t *testing.T) {
	admin, f, user := withUser(t)
	other := newRole(admin)
	const all, first = "CREATE POLICY every ON orders USING (true)", "CREATE POLICY first ON orders USING (id = 1)"
	for name, c := range map[string]struct {
		setup []string
		hides bool
	}{
		"the owner": {[]string{"ALTER TABLE orders ENABLE ROW LEVEL SECURITY", first}, false},
		"not the owner": {[]string{"ALTER TABLE orders ENABLE ROW LEVEL SECURITY, OWNER TO " + other,
			"GRANT ALL ON orders TO " + user, first}, true},
		"forced":            {[]string{force, first}, true},
		"no policy":         {[]string{force}, true},
		"open to all":       {[]string{force, first, all}, false},
		"open to another":   {[]string{force, "CREATE POLICY every ON orders TO " + other + " USING (true)"}, true},
		"open only to read": {[]string{force, "CREATE POLICY every ON orders FOR SELECT USING (true)"}, true},
		"restricted": {[]string{force, all,
			"CREATE POLICY few ON orders AS RESTRICTIVE FOR DELETE USING (id = 1)"}, true},
		"another restricted": {[]string{force, all, "CREATE POLICY few ON orders AS RESTRICTIVE TO " + other +
			" USING (id = 1)"}, false},
		"new rows checked": {[]string{force, all,
			"CREATE POLICY few ON orders AS RESTRICTIVE FOR INSERT WITH CHECK (id > 0)"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			admin.Exec("DROP TABLE IF EXISTS orders, kept, delta")
			orders, delta := f.Orders("orders"), f.Orders("delta")
			admin.Exec(c.setup...)
			_, inspectErr := f.Dialect.Inspect(f.Ctx, f.Conn, orders)
			for _, err := range []error{
				inspectErr, adapters.CheckCopy(f.Ctx, f.Conn, f.Dialect, orders),
				f.Dialect.Copy(f.Ctx, f.Conn, orders, f.Relation("kept")),
				f.Dialect.Merge(f.Ctx, f.Conn, adapters.Merge{Target: orders, Source: delta, Match: "t.id = s.id",
					DeleteMatched: true}),
			} {
				if c.hides {
					adaptertest.WantDiagnostic(t, err, diag.ObjectInTheWay, "row-level security", "public.orders", user)
				} else if err != nil {
					t.Error(err)
				}
			}
			if !c.hides {
				admin.WantRows("SELECT (SELECT count(*) FROM kept), count(*) FROM orders", "3,0")
			}
		})
	}
}

func TestARebuildKeepsPoliciesAndArchivesHiddenRows(t *testing.T) {
	admin, f, _ := withUser(t)
	orders := f.Orders("orders")
	f.Exec(force, "CREATE POLICY first ON orders USING (id = 1)")
	f.MustReplace(adapters.Replacement{Relation: orders, Query: "SELECT generate_series(1, 5) AS id",
		Archive: f.Relation("kept")})
	f.WantRows("SELECT id FROM orders", "1")
	admin.WantRows("SELECT count(*) FROM orders", "5")
	f.WantRows("SELECT id FROM kept", "1;2;3")
	f.WantRows("SELECT relrowsecurity FROM pg_class WHERE relname = 'kept'", "true")

	f.Exec("ALTER TABLE orders DISABLE ROW LEVEL SECURITY")
	f.MustReplace(adapters.Replacement{Relation: orders, Query: "SELECT 1 AS id"})
	f.WantRows("SELECT polname, relrowsecurity, relforcerowsecurity FROM pg_class AS c JOIN pg_policy ON polrelid = "+
		"c.oid WHERE relname = 'orders'", "first,false,true")
}

func TestAMaterializedViewKeepsItsOwnersRows(t *testing.T) {
	f := newFixture(t)
	orders, owner := f.Orders("orders"), newRole(f)
	f.Exec(force, "CREATE POLICY first ON orders USING (id = 1)", "GRANT SELECT ON orders TO "+owner,
		"SET ROLE "+owner, "CREATE MATERIALIZED VIEW theirs AS SELECT id FROM orders", "RESET ROLE")
	f.MustReplace(adapters.Replacement{Relation: orders, Query: "SELECT * FROM orders"})
	f.WantRows("SELECT id FROM theirs", "1")
}

func TestBuildsUnderPolicies(t *testing.T) {
	admin, f, user := withUser(t)
	p := cloudtest.NewProject(t, Adapter, f.Warehouse)
	admin.In = p.In
	admin.Exec("CREATE TABLE {raw} AS SELECT id, DATE '2026-01-01' + id AS on_day, 10 * id AS amount FROM "+
		"generate_series(1, 3) AS id",
		"GRANT SELECT ON {raw} TO "+user, "ALTER TABLE {raw} ENABLE ROW LEVEL SECURITY",
		"CREATE POLICY few ON {raw} USING (id <> 3)")
	const header = cloudtest.Incremental + ", on_schema_change sync_all_columns"
	p.Model("orders", header, "id, on_day, amount")
	p.Build()
	p.WantRows("SELECT id FROM {orders}", "1;2")

	admin.Exec(strings.Replace(force, "orders", "{orders}", 1), "CREATE POLICY second ON {orders} USING (id = 2)",
		"DELETE FROM {raw} WHERE id = 1")
	p.Model("orders", header, "id, on_day")
	err := p.Try(p.Plan())
	adaptertest.WantDiagnostic(t, err, diag.ObjectInTheWay, "row-level security")
	admin.WantRows("SELECT id, amount FROM {orders}", "1,10;2,20")

	p.Follow(diag.From(err, diag.CommandFailed)[0].Hint)
	p.Build()
	archive, _, _ := strings.Cut(p.Listing(), " ")
	admin.WantRows("SELECT id, amount FROM {"+archive+"}", "1,10;2,20")
	admin.WantRows("SELECT id FROM {orders}", "1;2")
}
