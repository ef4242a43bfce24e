package plan

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/observe"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/compare"
	"github.com/moult/moult/internal/sql/parse"
)

// Modified returns the test for the state:modified selector.
func Modified(ctx context.Context, wh adapters.Warehouse, proj *model.Project,
) (func(*model.Model) (bool, error), error) {
	seen, err := readResolved(ctx, wh, proj)
	if err != nil {
		return nil, err
	}
	seen.Close()
	return modifiedSince(seen), nil
}

func modifiedSince(seen *observe.Warehouse) func(*model.Model) (bool, error) {
	return func(m *model.Model) (bool, error) {
		record := seen.Record(m.Relation)
		built := record.Is(state.Model) && seen.Exists(m.Relation) && record.Built.Definition == m.Definition &&
			(m.Unrendered || m.Shape != nil || sameQuery(record.Built, m.Query.SQL(), seen.Naming.Syntax))
		return !built || claimsAlias(seen, m), nil
	}
}

// sameQuery reports whether sql is the query that was built, but for its formatting.
// A fingerprint cannot say so alone, as it ignores the case of a JSON key after a dot.
func sameQuery(built state.Built, sql string, syntax parse.Dialect) bool {
	if built.SQL == sql {
		return true
	}
	if parse.Fingerprint(built.SQL, syntax) != parse.Fingerprint(sql, syntax) {
		return false
	}
	old := decide.BuiltQuery(built)
	now := old
	now.SQL = sql
	return !compare.Compare(compare.Edit{Dialect: syntax, Old: old, New: now}).Changed
}
