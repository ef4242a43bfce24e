package plan

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/diag"
)

// planAccess settles whose grants, policies and masks a new table takes.
func (n *node) planAccess(context.Context) error {
	n.step.AccessFrom = n.step.History
	return nil
}

// checkCopy reports a table whose real rows a copy might not have.
func (n *node) checkCopy(ctx context.Context, table *adapters.Table) error {
	if table == nil || n.validating {
		return nil
	}
	err := n.With(ctx, func(c adapters.Conn) error { return adapters.CheckCopy(ctx, c, n.Dialect, table.Relation) })
	if found, refused := diag.Of(err); refused {
		n.report(found[0].At(n.def.Place("history_from")))
		return nil
	}
	return err
}
