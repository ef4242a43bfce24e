package cloud

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
)

type creator struct {
	adapters.Dialect
	create func(adapters.Replacement) string
}

func (c creator) CreateOrReplace(r adapters.Replacement) string { return c.create(r) }

// Replace is standard.Dialect's, with a statement that depends on what has just
// been read from the warehouse.
func Replace(
	ctx context.Context, c adapters.Conn, d standard.Dialect, r adapters.Replacement,
	create func(adapters.Replacement) string,
) (int64, error) {
	d.Self = creator{d.Self, create}
	return d.Replace(ctx, c, r)
}
