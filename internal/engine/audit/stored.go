package audit

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/model"
)

// Stored audits the whole of a model's table or view, as it is.
func Stored(ctx context.Context, d adapters.Dialect, c adapters.Conn, m *model.Model) (diag.List, error) {
	table, err := d.Inspect(ctx, c, m.Relation)
	if err != nil {
		return nil, err
	}
	if table == nil {
		return diag.List{diag.InputMissing.Errorf("%s cannot be audited, as it is not built", m.Name).
			At(m.Place("")).For(m.Name).WithHint("Run `moult build +%s` first.", m.Name)}, nil
	}
	name := d.Name(m.Relation)
	found, err := Auditor{Dialect: d, Query: c.Query, Model: m}.Run(ctx, Scope{Delta: name, Whole: name})
	if refused, ok := diag.Of(err); ok {
		return append(found, refused...), nil
	}
	return found, err
}
