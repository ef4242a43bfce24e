package postgres

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// requireAllRows fails if row-level security may hide some of a table's rows from a session
// that writes. moult would leave them out of a copy, a check or a merge, and never know.
// The setting row_security = off would refuse the sources that have policies too.
func (d *dialect) requireAllRows(ctx context.Context, c adapters.Conn, table schema.Relation) error {
	active, err := c.Query(ctx, "SELECT row_security_active("+d.oid(table)+
		") AND current_setting('transaction_read_only') = 'off', current_user")
	if active.First() != true {
		return err
	}
	open, err := c.Query(ctx, `SELECT bool_or(polpermissive AND polcmd = '*' AND shows_all) AND bool_and(polpermissive OR shows_all)
FROM pg_policy, LATERAL (SELECT coalesce(pg_get_expr(polqual, polrelid) = 'true', NOT polpermissive)) AS policy (shows_all)
WHERE polrelid = `+d.oid(table)+`
  AND EXISTS (SELECT FROM unnest(polroles) AS role WHERE CASE role WHEN 0 THEN TRUE ELSE pg_has_role(role, 'USAGE') END)`)
	if err != nil || open.First() == true {
		return err
	}
	user := quote(adapters.Text(active.Values[0][1]))
	return diag.ObjectInTheWay.Errorf("row-level security may hide rows of %s from moult's user %s", table, user).
		WithHint("Nothing was changed. Keep restrictive policies from applying to that user, and let it see every row:\n"+
			"CREATE POLICY moult ON %s TO %s USING (true);", d.Name(table), user)
}

// Inspect implements adapters.Operations. A step calls Inspect before it reads a table of moult's own.
func (d *dialect) Inspect(ctx context.Context, c adapters.Conn, r schema.Relation) (*adapters.Table, error) {
	table, err := d.shape(ctx, c, r)
	if table == nil || table.View {
		return table, err
	}
	if err := d.requireAllRows(ctx, c, r); err != nil {
		return nil, err
	}
	return table, nil
}

// CopyRefusal implements adapters.AccessControl.
func (d *dialect) CopyRefusal(ctx context.Context, c adapters.Conn, table schema.Relation) (*adapters.Refusal, error) {
	return nil, d.requireAllRows(ctx, c, table)
}

// DeltaRefusal implements adapters.AccessControl. Inspect and Merge make the check, as there are no masks.
func (*dialect) DeltaRefusal(context.Context, adapters.Conn, schema.Relation, []string) (*adapters.Refusal, error) {
	return nil, nil
}

// Merge implements adapters.Operations.
func (d *dialect) Merge(ctx context.Context, c adapters.Conn, m adapters.Merge) error {
	if err := d.requireAllRows(ctx, c, m.Target); err != nil {
		return err
	}
	write := func() error { return d.Dialect.Merge(ctx, c, m) }
	if len(m.Insert) > 0 && (m.DeleteMatched || m.Sweep != "") {
		return d.withKeysDeferred(ctx, c, m.Target, write)
	}
	return write()
}
