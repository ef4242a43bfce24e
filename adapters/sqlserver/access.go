package sqlserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// closing is the permission that closes a private table. It beats any GRANT but one on a
// column, and binds everyone but the table's owner.
var closing = permission{state: "DENY", right: "SELECT", grantee: "public"}

// makePrivate closes a table to all but moult's user. The table keeps its original's permissions, which give no
// access there, so that a table restored from it gets them back.
func (d *dialect) makePrivate(ctx context.Context, c adapters.Conn, table schema.Relation, original []permission) error {
	user, err := c.Query(ctx, "SELECT USER_NAME()")
	if err != nil {
		return err
	}
	had, err := d.permissions(ctx, c, table)
	if err != nil {
		return err
	}
	opens := func(p permission) bool { return p.column != "" && p.state != "DENY" }
	statements := standard.Map(standard.Filter(had, opens), func(p permission) string {
		return "REVOKE " + p.right + " (" + quote(p.column) + ") ON " + d.local(table) + " FROM " + quote(p.grantee) +
			" CASCADE"
	})
	// A new owner drops all permissions.
	statements = append(statements, "ALTER AUTHORIZATION ON OBJECT::"+d.local(table)+" TO "+
		quote(adapters.Text(user.First())))
	kept := standard.Filter(original, func(p permission) bool {
		return !opens(p) && (p.grantee != closing.grantee || p.right != closing.right)
	})
	return standard.Run(ctx, c, append(statements, d.granting(table, append(kept, closing), sameColumn)...)...)
}

// accessOf gives the permissions that go with a relation's rows: for a private table, its original's.
func (d *dialect) accessOf(
	ctx context.Context, c adapters.Conn, r schema.Relation,
) (permissions []permission, private bool, err error) {
	permissions, err = d.permissions(ctx, c, r)
	if private = strings.HasPrefix(r.Name, "_moult_") && slices.Contains(permissions, closing); private {
		permissions = standard.Filter(permissions, func(p permission) bool { return p != closing })
	}
	return permissions, private, err
}

// reopen makes a private table like any new table in its schema. Other tables stay as they are.
func (d *dialect) reopen(ctx context.Context, c adapters.Conn, table schema.Relation) error {
	if _, private, err := d.accessOf(ctx, c, table); !private {
		return err
	}
	return standard.Run(ctx, c, "REVOKE SELECT ON "+d.local(table)+" FROM [public]",
		"ALTER AUTHORIZATION ON OBJECT::"+d.local(table)+" TO SCHEMA OWNER")
}

// Conceal implements adapters.AccessControl. A private table is closed whatever its original has.
func (*dialect) Conceal(context.Context, adapters.Conn, schema.Relation, schema.Relation) error {
	return nil
}

// inherit gives a new relation the permissions of another, and an inheriting relation its masks and predicates too.
func (d *dialect) inherit(ctx context.Context, c adapters.Conn, r adapters.Replacement, from schema.Relation) error {
	made, err := d.Inspect(ctx, c, r.Relation)
	if err != nil {
		return err
	}
	inheriting := adapters.Derived{Kind: adapters.Inheriting, Relation: r.Relation, Original: from, View: r.View,
		Renamed: r.Renamed}
	if made != nil {
		inheriting.Columns = made.Columns
	}
	if r.Shows.IsZero() {
		if err := adapters.CheckAccess(ctx, c, d, inheriting); err != nil {
			return err
		}
		accessPolicies, err := d.accessPolicies(ctx, c, from, r.Relation)
		if err == nil {
			err = d.attach(ctx, c, r.Relation, d.following(accessPolicies, r.Renamed))
		}
		if err != nil {
			return err
		}
	}
	permissions, _, err := d.accessOf(ctx, c, from)
	if err != nil {
		return err
	}
	return standard.Run(ctx, c, d.granting(r.Relation, permissions, func(old string) (string, bool) {
		return d.NewName(old, r.Renamed), !d.Lacks(inheriting, old)
	})...)
}

// readersOnly is a condition for a view that fails for whoever may not read all of a
// table. The server checks no permission on a table that has the view's owner.
func (d *dialect) readersOnly(table schema.Relation) string {
	name := text(d.local(table))
	return fmt.Sprintf(`CAST(CASE WHEN HAS_PERMS_BY_NAME(%[1]s, 'OBJECT', 'SELECT') = 1 AND NOT EXISTS (
  SELECT 1 FROM sys.columns AS c WHERE c.object_id = OBJECT_ID(%[1]s) AND HAS_PERMS_BY_NAME(%[1]s, 'OBJECT', 'SELECT', c.name, 'COLUMN') = 0)
  THEN N'1' ELSE %[2]s END AS int) = 1`, name, text("this view needs SELECT on all of "+table.String()))
}

// AccessPolicies implements adapters.AccessControl.
func (d *dialect) AccessPolicies(ctx context.Context, c adapters.Conn, table schema.Relation) ([]string, error) {
	accessPolicies, err := d.accessPolicies(ctx, c, table, table)
	return slices.Compact(standard.Map(accessPolicies, attachment.String)), err
}

// AccessRefusal implements adapters.AccessControl.
func (d *dialect) AccessRefusal(ctx context.Context, c adapters.Conn, derived adapters.Derived) (*adapters.Refusal, error) {
	if derived.Kind != adapters.Inheriting && derived.Kind != adapters.Rebuilt {
		return nil, nil
	}
	if derived.Kind == adapters.Inheriting {
		if blind, err := c.Query(ctx, "SELECT 1 AS blind WHERE "+policiesUnseen); err != nil {
			return nil, err
		} else if len(blind.Values) > 0 {
			return &adapters.Refusal{
				Reason: "moult's user cannot see whether a security policy guards the original",
				Remedy: "Grant VIEW DEFINITION in the database to that user.",
			}, nil
		}
	}
	accessPolicies, err := d.accessPolicies(ctx, c, derived.Original, derived.Relation)
	for _, policy := range accessPolicies {
		if derived.View && policy.kind == mask {
			return standard.NotOnViews(policy.String()), nil
		}
		for _, column := range d.ColumnsIn(policy.body) {
			if d.Lacks(derived, column.Name) {
				return standard.NeedsColumn(policy.String(), column.Name), nil
			}
		}
	}
	return nil, err
}
