// Package all lists the adapters that the binary is built with.
package all

import (
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/duckdb"
	"github.com/moult/moult/adapters/ducklake"
	"github.com/moult/moult/adapters/motherduck"
	"github.com/moult/moult/adapters/postgres"
)

// Adapters returns every adapter.
func Adapters() []adapters.Adapter {
	return slices.Concat([]adapters.Adapter{duckdb.Adapter, postgres.Adapter}, cloud,
		[]adapters.Adapter{motherduck.Adapter, ducklake.Adapter})
}
