package adaptertest

import (
	"fmt"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

// Benchmark shows which costs grow with a table. series is a format that takes
// two numbers, and gives a FROM item whose column n runs from one to the other.
// Run it with -benchtime 50x: a PostgreSQL table can add only 1,600 columns in its life.
func Benchmark(b *testing.B, w adapters.Warehouse, series string) {
	rowsFrom := func(first, last int) string {
		return "SELECT n AS id, n % 1000 AS amount FROM " + fmt.Sprintf(series, first, last)
	}
	filled := func(b *testing.B, rows int, storage schema.Storage) (*Fixture, schema.Relation) {
		f := NewFixture(b, w)
		f.MustReplace(adapters.Replacement{Relation: f.Relation("big"), Query: rowsFrom(1, rows), Storage: storage})
		return f, f.Relation("big")
	}
	for _, rows := range []int{100_000, 10_000_000} {
		b.Run(fmt.Sprint("delta/", rows), func(b *testing.B) {
			var storage schema.Storage
			if w.Dialect.Capabilities().LookupsNeedIndexes {
				storage.Indexes = [][]string{{"id"}}
			}
			f, table := filled(b, rows, storage)
			columns := f.inspect(table).Columns
			for name, m := range map[string]adapters.Merge{
				"delete_insert": {DeleteMatched: true}, "merge": {Update: f.Names("amount")},
			} {
				m.Target, m.Insert = table, schema.Names(columns)
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						// Half of the rows are new.
						f.merge(m, rowsFrom(rows-499, rows+500), columns[0])
						rows += 500
					}
				})
			}
		})
	}
	for _, rows := range []int{1_000, 20_000_000} {
		b.Run(fmt.Sprint("alter/", rows), func(b *testing.B) {
			f, table := filled(b, rows, schema.Storage{})
			b.Run("rename and back", func(b *testing.B) {
				for b.Loop() {
					f.Must(f.Alter(table, f.Rename("amount", "BIGINT", "revenue")))
					f.Must(f.Alter(table, f.Rename("revenue", "BIGINT", "amount")))
				}
			})
			b.Run("add and drop", func(b *testing.B) {
				for b.Loop() {
					f.Must(f.Alter(table, f.Add("extra", "INTEGER")))
					f.Must(f.Alter(table, f.Drop("extra", "INTEGER")))
				}
			})
		})
	}
}
