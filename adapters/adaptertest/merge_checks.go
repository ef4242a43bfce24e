package adaptertest

import (
	"fmt"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

var mergeChecks = []check{{"Merge", checkMerge}, {"KeyMatch", checkKeyMatch}}

// merge stages a query and writes it, as a build does. A key stands for m.Match.
func (f *Fixture) merge(m adapters.Merge, query string, key ...schema.Column) {
	f.T.Helper()
	var err error
	m.Source, _, err = f.Dialect.Stage(f.Ctx, f.Conn, f.Relation(adapters.StagePrefix+"merge"), m.Target, f.SQL(query))
	f.Must(err)
	if len(key) > 0 {
		m.Match, err = adapters.KeyMatch(f.Ctx, f.Conn, f.Dialect, m.Source, key)
		f.Must(err)
	}
	f.Must(f.DML(f.Conn, func() error { return f.Dialect.Merge(f.Ctx, f.Conn, m) }))
	f.Must(f.Dialect.Drop(f.Ctx, f.Conn, adapters.Table{Relation: m.Source}))
}

func checkMerge(_ Suite, f *Fixture) {
	all, amount := f.Names("amount", "id"), f.Names("amount")
	byID := f.Dialect.SameKey("t.id", "s.id", f.Type("INTEGER"))
	stored := [][]any{{1, 10}, {2, 20}, {nil, 30}}
	delta := [][]any{{2, 21}, {nil, 31}, {4, 41}}
	for n, c := range []struct {
		merge         adapters.Merge
		stored, delta [][]any
		want          string
	}{
		{adapters.Merge{Insert: all}, stored, delta, "1,10;2,20;2,21;4,41;NULL,30;NULL,31"},
		{adapters.Merge{Match: byID, Update: amount, Insert: all}, stored, delta, "1,10;2,21;4,41;NULL,31"},
		{adapters.Merge{Match: byID, Update: amount}, stored, delta, "1,10;2,21;NULL,31"},
		{adapters.Merge{Match: byID, Insert: all}, stored, delta, "1,10;2,20;4,41;NULL,30"},
		{adapters.Merge{Match: byID, DeleteMatched: true}, stored, delta, "1,10"},
		{adapters.Merge{Sweep: "t.amount >= 20", Insert: all}, stored, delta, "1,10;2,21;4,41;NULL,31"},
		{adapters.Merge{Sweep: "t.amount >= 20", Insert: all}, stored, nil, "1,10"},
		{adapters.Merge{Match: byID, Update: amount, Sweep: "t.amount < 25", Insert: all}, stored, delta,
			"2,21;4,41;NULL,31"},
		{adapters.Merge{Match: "t.id = s.id", DeleteMatched: true, Sweep: "t.amount = 10", Insert: all}, stored, delta,
			"2,21;4,41;NULL,30;NULL,31"},
		// Whole groups, with many rows on both sides.
		{adapters.Merge{Match: byID, DeleteMatched: true, Insert: all},
			[][]any{{1, 10}, {2, 20}, {2, 21}}, [][]any{{2, 22}, {2, 22}, {2, 23}}, "1,10;2,22;2,22;2,23"},
		// As in a snapshot, the update ends the match, and an inserted row would begin one.
		{adapters.Merge{Match: "t.id = s.id AND t.amount IS NULL AND s.amount IS NOT NULL", Update: amount, Insert: all},
			[][]any{{1, 5}, {1, nil}}, [][]any{{1, 9}, {1, nil}}, "1,5;1,9;1,NULL"},
	} {
		target := fmt.Sprint("target", n)
		c.merge.Target = f.Table(target, f.orderColumns(), c.stored...)
		f.Table("delta_"+target, f.orderColumns(), c.delta...)
		f.merge(c.merge, "SELECT * FROM {delta_"+target+"}")
		f.WantRows("SELECT * FROM {"+target+"}", c.want)
	}
}

func checkKeyMatch(_ Suite, f *Fixture) {
	columns := []schema.Column{f.Column("id", "INTEGER"), f.Column("region", "VARCHAR"), f.Column("amount", "INTEGER")}
	target := f.Table("target", columns, []any{1, "north", 10}, []any{1, nil, 20}, []any{nil, nil, 30}, []any{1, "", 40})
	f.Table("delta", columns, []any{1, "north", 11}, []any{1, nil, 21}, []any{nil, nil, 31})
	for _, step := range [][2]string{
		{"amount = 0", "10;20;30;40"}, {"amount = 11", "11;20;30;40"}, {"amount = 21", "11;21;30;40"},
		{"amount > 0", "11;21;31;40"},
	} {
		f.merge(adapters.Merge{Target: target, DeleteMatched: true, Insert: schema.Names(columns)},
			"SELECT * FROM {delta} WHERE "+step[0], columns[:2]...)
		f.WantRows("SELECT amount FROM {target}", step[1])
	}
}
