package duckdb

import (
	"reflect"
	"testing"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/adaptertest"
	"github.com/moult/moult/internal/sql/schema"
)

func twoSessions(t *testing.T) (first, second adapters.Conn) {
	warehouse := adaptertest.Open(t, Adapter, adapters.Settings{Root: t.TempDir()})
	for _, c := range []*adapters.Conn{&first, &second} {
		var err error
		if *c, err = warehouse.Connect(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	return first, second
}

func TestLookupGivesWhatQueryDoes(t *testing.T) {
	c, _ := twoSessions(t)
	for _, query := range []string{
		"SELECT range AS n, if(n % 3 = 0, NULL, repeat('é', n % 40)) AS s FROM range(5000) ORDER BY n",
		"SELECT 'same' AS s, NULL::BIGINT AS n, 'a' || chr(0) || 'b' AS zero FROM range(3)",
		"SELECT 1::BIGINT AS n, DATE '2026-01-31' AS day, 2.50 AS price, true AS yes",
		`SELECT '{"b": 1, "a": 2}'::JSON AS document`,
		"SELECT 'none' AS s WHERE false",
	} {
		want, wantErr := c.Query(t.Context(), query)
		got, err := adapters.Lookup(t.Context(), c, query)
		if err != nil || wantErr != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s\n got: %.300v, %v\nwant: %.300v, %v", query, got, err, want, wantErr)
		}
	}
}

func TestAStandInBindsAsAnEmptyRowDoes(t *testing.T) {
	maker, other := twoSessions(t)
	for _, columns := range [][]schema.Column{
		{{Name: `it's "odd"`, Type: "DECIMAL(9,2)"}, {Name: "rowid", Type: "JSON"}, {Name: "select", Type: "ENUM('a', 'b')"}},
		{{Name: "nested", Type: `STRUCT("a b" INTEGER[], c MAP(VARCHAR, DATE))`}},
		{{Name: "twice", Type: "INTEGER"}, {Name: "twice", Type: "DATE"}},
	} {
		want, wantErr := other.Describe(t.Context(), "SELECT * FROM ("+Adapter.Dialect.EmptyRow(columns)+") AS p")
		got, err := other.Describe(t.Context(), "SELECT * FROM ("+adapters.StandIn(t.Context(), maker, Adapter.Dialect,
			columns)+") AS p")
		if err != nil || wantErr != nil || !reflect.DeepEqual(got, want) {
			t.Errorf(" got: %v, %v\nwant: %v, %v", got, err, want, wantErr)
		}
	}
	if tables, err := Adapter.Dialect.Catalog(t.Context(), other, schema.Relation{Schema: "main"}); err != nil ||
		len(tables) > 0 {
		t.Errorf("the warehouse has gained %v (%v)", tables, err)
	}
}
