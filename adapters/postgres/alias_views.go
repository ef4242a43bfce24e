package postgres

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// aliasViewOptions has the server check each reader's own rights and policies on the table under a view.
const aliasViewOptions = " WITH (" + invoker + ")"

// newAliasView makes a view that shows a table under a name which is free, with the table's grants.
func (d *dialect) newAliasView(ctx context.Context, c adapters.Conn, r adapters.Replacement) error {
	shown, _, err := d.readAccess(ctx, c, r.Shows)
	if shown == nil && err == nil {
		// For `plan --sql` the table has left the name only on paper.
		shown, _, err = d.readAccess(ctx, c, r.Relation)
	}
	if err != nil {
		return err
	}
	fresh, err := defaultAccess(ctx, c, r.Relation)
	if err != nil {
		return err
	}
	create := func() error {
		if err := d.putInPlace(ctx, c, r, aliasViewOptions); err != nil || shown == nil {
			return err
		}
		return d.changeAccess(ctx, c, r.Relation, fresh, access{Grants: shown.Grants}, nil)
	}
	var readers []object
	if r.KeepsReaders {
		if readers, err = d.reserveDependents(ctx, c, r.Shows, nil); err != nil {
			return err
		}
	}
	if len(readers) == 0 {
		return create()
	}
	// While the table has its old name again, the server prints its readers' queries with the old name.
	if err := d.move(ctx, c, r.Shows, r.Relation); err != nil {
		return err
	}
	return d.withoutViews(ctx, c, r.Relation, readers, r.Views, func() error {
		if err := d.move(ctx, c, r.Relation, r.Shows); err != nil {
			return err
		}
		return create()
	})
}

// lockedOut names the roles that read by a name now, and that an alias view there will refuse.
func (d *dialect) lockedOut(ctx context.Context, c adapters.Conn, alias adapters.Derived) (*adapters.Refusal, error) {
	now, err := d.find(ctx, c, alias.Relation)
	if now == nil || now.mayPoint() {
		return nil, err
	}
	read := []object{*now}
	if alias.KeepsReaders {
		views, err := d.dependents(ctx, c, alias.Relation, nil)
		if err != nil {
			return nil, err
		}
		// A materialized view's readers read only its own rows.
		read = append(read, standard.Filter(views, func(v object) bool { return v.kind == "VIEW" && !v.mayPoint() })...)
	}
	roles, err := standard.Column(ctx, c, `SELECT DISTINCT role FROM pg_class AS c,
  LATERAL (SELECT c.relacl UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid = c.oid) AS acls (acl), aclexplode(acls.acl) AS g,
  LATERAL (SELECT CASE g.grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(g.grantee) END) AS named (role)
WHERE c.oid IN (`+strings.Join(standard.Map(read, func(o object) string { return d.oid(o.relation) }), ", ")+`)
  AND g.privilege_type = 'SELECT' AND NOT has_table_privilege(role, `+d.oid(alias.Original)+`, 'SELECT') ORDER BY role`)
	if len(roles) == 0 {
		return nil, err
	}
	return &adapters.Refusal{
		LocksOut: true,
		Reason: "it becomes a view that needs SELECT on all of " + alias.Shows.String() +
			", which these roles lack: " + strings.Join(roles, ", "),
		Remedy: "Grant them the table, or have them and the views that they read use its own name.",
	}, nil
}

// holdViews locks some of the views over a relation, before the relation itself is locked. A reader locks a view and
// then the view's tables, so the other order would deadlock. all lists the views as dependents does. Views that may
// be alias views, which follow a change in the same transaction, are always locked, with the views over them.
func (d *dialect) holdViews(ctx context.Context, c adapters.Conn, all, wanted []object) error {
	for _, view := range all {
		if view.mayPoint() && !slices.Contains(wanted, view) {
			readers, err := d.dependents(ctx, c, view.relation, nil)
			if err != nil {
				return err
			}
			wanted = slices.Concat(wanted, readers, []object{view})
		}
	}
	if err := reserve(ctx, c, wanted); err != nil {
		return err
	}
	for _, view := range slices.Backward(all) {
		if view.kind == "VIEW" && view.ownedBy != "" && slices.Contains(wanted, view) {
			// This changes nothing. LOCK would take every table that the view reads.
			if err := standard.Run(ctx, c, "ALTER VIEW "+d.Name(view.relation)+" OWNER TO "+quote(view.ownedBy)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o object) mayPoint() bool { return strings.Contains(o.options, invoker) }

// Move implements adapters.Operations. Views, indexes and grants go along.
func (d *dialect) Move(ctx context.Context, c adapters.Conn, from adapters.Table, to schema.Relation) error {
	views, err := d.reserveDependents(ctx, c, from.Relation, nil)
	if err != nil {
		return err
	}
	if err := d.holdViews(ctx, c, views, views); err != nil {
		return err
	}
	return d.move(ctx, c, from.Relation, to)
}
