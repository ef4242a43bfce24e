package adaptertest

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/parse"
)

type offlineDialect struct {
	standard.Dialect
	standard.NoAccessControl
}

func (offlineDialect) Lock(context.Context, adapters.Conn, adapters.Claim) (func(), error) {
	panic("an offline adapter takes no lock")
}

// Offline is an adapter that spells standard SQL and cannot connect, for tests that link no driver.
func Offline(name string, grammar parse.Dialect, can adapters.Capabilities) adapters.Adapter {
	d := &offlineDialect{}
	d.Dialect = standard.Dialect{Self: d, Grammar: grammar, Can: can, Types: standard.Types{
		Boolean: "BOOLEAN", Date: "DATE", Text: "TEXT", Decimal: "DECIMAL(%d,%d)",
		Timestamps: standard.Parsed(nil, "TIMESTAMP"),
	}}
	return adapters.Adapter{Name: name, Dialect: d, DefaultSchema: grammar.Stored("main", false)}
}
