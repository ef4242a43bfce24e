package adaptertest

import (
	"fmt"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
)

// Lookalikes are different values of one type.
type Lookalikes struct {
	// Type is as a column's definition has it, and Values are SQL.
	Type   string
	Values []string
	// OneKey says that the warehouse's own = takes all the values as equal.
	OneKey bool
}

func checkExact(s Suite, f *Fixture) {
	portable := func(typ string, values ...any) Lookalikes {
		return Lookalikes{Type: f.Type(typ), Values: standard.Map(values, func(v any) string { return f.Value(v, typ) })}
	}
	for _, c := range append([]Lookalikes{
		portable("VARCHAR", "bob", "Bob", "bob ", "böb", "", "null"),
		portable("DOUBLE", "0.3", "0.30000000000000004", "0"),
		portable("BOOLEAN", true, false),
		portable("TIMESTAMP", "2026-01-31 08:00:00", "2026-01-31 08:00:00.000001"),
	}, s.Lookalikes...) {
		f.WantApart(c)
	}
}

// WantApart checks that Exact and Same tell the values from each other and from NULL.
func (f *Fixture) WantApart(c Lookalikes) {
	f.T.Helper()
	table := f.Relation("lookalikes")
	f.Exec("CREATE TABLE {lookalikes} (id " + f.Type("INTEGER") + ", v " + c.Type + ")")
	for i, value := range append([]string{"NULL"}, c.Values...) {
		_, err := f.Conn.Exec(f.Ctx, fmt.Sprintf("INSERT INTO %s SELECT %d, %s", f.Dialect.Name(table), i, value))
		f.Must(err)
	}
	typ, n := f.inspect(table).Columns[1].Type, len(c.Values)+1
	want := func(query, rows string) {
		f.T.Helper()
		f.Want(c.Type+": "+query, f.Rows(query), rows)
	}
	each := func(row string) string { return strings.Repeat(";"+row, n)[1:] }

	const twice = "(SELECT v, 0 AS fresh FROM {lookalikes} UNION ALL SELECT v, 1 AS fresh FROM {lookalikes}) AS u"
	exact := f.Dialect.Exact("u.v", typ)
	want("SELECT COUNT(*) AS n FROM "+twice+" GROUP BY "+exact, each("2"))
	want("SELECT x.a, x.n FROM (SELECT u.*, sum(u.fresh) OVER (PARTITION BY "+exact+
		") AS a, row_number() OVER (PARTITION BY "+
		exact+", u.fresh ORDER BY u.fresh) AS n FROM "+twice+") AS x WHERE x.fresh = 0", each("1,1"))

	const pairs = "SELECT COUNT(*) AS n FROM {lookalikes} AS t CROSS JOIN {lookalikes} AS s WHERE "
	same := f.Dialect.Same("t.v", "s.v", typ)
	want(pairs+"t.id = s.id AND "+same, fmt.Sprint(n))
	want(pairs+"NOT "+same, fmt.Sprint(n*n-n))
	if c.OneKey {
		want(pairs+f.Dialect.SameKey("t.v", "s.v", typ), fmt.Sprint((n-1)*(n-1)+1))
	}
	f.Must(f.DDL(f.Conn, func() error { return f.Dialect.Drop(f.Ctx, f.Conn, adapters.Table{Relation: table}) }))
}
