package postgres

import (
	"context"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// Replace implements adapters.Operations. A table is filled under another name
// while the old one can still be read, and then swapped in.
func (d *dialect) Replace(ctx context.Context, c adapters.Conn, r adapters.Replacement) (rows int64, err error) {
	if err := d.fit(r.Relation.Name, r.Archive.Name); err != nil {
		return 0, err
	}
	r = standard.Prepared(r)
	var old *object
	if r.Old != nil {
		if old, err = d.find(ctx, c, r.Relation); err != nil {
			return 0, err
		}
	}
	switch {
	case kindFor(r) == "VIEW":
	case !r.From.IsZero():
		if err = d.reopen(ctx, c, r.From, r.Relation); err == nil {
			rows, err = d.Count(ctx, c, r.From)
		}
	case old == nil:
		rows, err = c.Exec(ctx, "CREATE "+kindFor(r)+" "+d.Name(r.Relation)+" AS\n"+r.Query)
	default:
		r.From = d.Side(r.Relation)
		rows, err = c.Exec(ctx, "CREATE "+kindFor(r)+" "+d.Name(r.From)+" AS\n"+r.Query)
	}
	if err == nil {
		err = d.defineColumns(ctx, c, r)
	}
	if err == nil {
		err = d.install(ctx, c, r, old)
	}
	if err != nil {
		return 0, err
	}
	if noteReplaced(c, r); kindFor(r) == "VIEW" && r.Storage.Exact && old != nil {
		return 0, d.dropViewComments(ctx, c, r.Relation)
	} else if kindFor(r) == "VIEW" {
		return 0, nil
	}
	return rows, d.Index(ctx, c, r.Relation, r.Storage.Indexes)
}

// install gives the new relation its name and its access.
func (d *dialect) install(ctx context.Context, c adapters.Conn, r adapters.Replacement, old *object) error {
	inherited, err := d.inheritance(ctx, c, r)
	if err != nil {
		return err
	}
	var viewOptions string
	switch {
	case !r.Shows.IsZero():
		viewOptions = aliasViewOptions
	case inherited != nil:
		viewOptions = inherited.viewOptions()
	case old != nil && old.kind == "VIEW":
		viewOptions = old.options
	}
	switch {
	case old != nil:
		err = d.supplant(ctx, c, r, *old, viewOptions)
	case !r.Shows.IsZero():
		err = d.newAliasView(ctx, c, r)
	default:
		err = d.putInPlace(ctx, c, r, viewOptions)
	}
	switch {
	case err == nil && r.Private:
		return d.makePrivate(ctx, c, r.Relation, access{})
	case err == nil && inherited != nil:
		return d.setAccess(ctx, c, r.Relation, *inherited, r.Renamed)
	}
	return err
}

// putInPlace gives the new relation its name, which is free or a view's, and then its own constraints and indexes.
func (d *dialect) putInPlace(
	ctx context.Context, c adapters.Conn, r adapters.Replacement, viewOptions string,
) (err error) {
	switch {
	case kindFor(r) == "VIEW":
		return standard.Run(ctx, c, "CREATE OR REPLACE VIEW "+d.Name(r.Relation)+viewOptions+" AS\n"+r.Query)
	case r.From.IsZero():
	case r.From == r.AccessFrom:
		// A model that moves back has readers, and may have constraints.
		if err := d.Move(ctx, c, adapters.Table{Relation: r.From}, r.Relation); err != nil {
			return err
		}
		return d.constrainAnew(ctx, c, r, func() error { return nil })
	default:
		err = d.move(ctx, c, r.From, r.Relation)
	}
	if err != nil {
		return err
	}
	return d.constrain(ctx, c, r)
}

func (d *dialect) supplant(
	ctx context.Context, c adapters.Conn, r adapters.Replacement, old object, viewOptions string,
) error {
	views, err := d.dependents(ctx, c, r.Relation, nil)
	if err != nil {
		return err
	}
	reserved := views
	if old.kind == "VIEW" {
		r.Archive, reserved = schema.Relation{}, append(slices.Clip(views), old)
	}
	if !r.AccessFrom.IsZero() {
		r.Renamed = nil // they are another relation's
	}
	if err := reserve(ctx, c, reserved); err != nil {
		return err
	}
	if err := d.holdForSwap(ctx, c, r, views); err != nil {
		return err
	}
	var had access
	if !r.Archive.IsZero() {
		archived, err := d.find(ctx, c, r.Archive)
		if archived != nil {
			r.Archive = schema.Relation{}
		} else if err == nil {
			had, err = d.accessOf(ctx, c, r.Relation)
		}
		if err != nil {
			return err
		}
	}
	// With the old columns renamed, the server itself rewrites all that uses them.
	rename, restore, err := d.renames(ctx, c, r)
	if err != nil {
		return err
	}
	if err := standard.Run(ctx, c, rename(r.Relation)...); err != nil {
		return err
	}
	swap := func() error { return d.swap(ctx, c, r, old, viewOptions, len(reserved) > 0) }
	switch {
	case kindFor(r) == "VIEW" && old.kind == "VIEW":
		// The server replaces a view whose columns stay the same, and leaves the view's readers alone.
		const otherColumns = "42P16"
		if err = attempt(ctx, c, func() error { return d.putInPlace(ctx, c, r, viewOptions) }); sqlState(err) == otherColumns {
			err = swap()
		}
	case r.View || old.kind != "TABLE":
		err = swap()
	default:
		if err = attempt(ctx, c, swap); isObstacle(err) {
			err = d.refill(ctx, c, r, err)
		}
	}
	if err != nil || r.Archive.IsZero() {
		return err
	}
	if err := standard.Run(ctx, c, restore(r.Archive)...); err != nil {
		return err
	}
	return d.makePrivate(ctx, c, r.Archive, had)
}

// holdForSwap locks the views that will be made again after the relation under them is locked.
func (d *dialect) holdForSwap(ctx context.Context, c adapters.Conn, r adapters.Replacement, views []object) (err error) {
	if len(r.Renamed) == 0 && !slices.ContainsFunc(views, object.mayPoint) {
		return nil
	}
	// Another build may have changed the views while this build waited to reserve them.
	if views, err = d.dependents(ctx, c, r.Relation, nil); err != nil {
		return err
	}
	return d.holdViews(ctx, c, views, views)
}

// swap drops or archives the old relation, and gives the new relation all that the old relation had.
func (d *dialect) swap(
	ctx context.Context, c adapters.Conn, r adapters.Replacement, old object, viewOptions string, isRead bool,
) (err error) {
	var views []object
	if isRead {
		if views, err = d.dependents(ctx, c, r.Relation, nil); err != nil {
			return err
		}
	}
	attachments, err := d.attachments(ctx, c, r.Relation)
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(attachments, func(a attachment) bool { return a.is(publication) }); at >= 0 {
		return diag.ObjectInTheWay.Errorf("%s is in the publication %s, whose subscribers would not follow a new table",
			r.Relation, attachments[at].name).
			WithHint("Nothing was changed. Take it out of the publication, build, and add it again.")
	}
	return d.withoutViews(ctx, c, r.Relation, views, r.Views, func() error {
		if err := d.vacate(ctx, c, old, r.Archive, attachments); err != nil {
			return err
		}
		attachments = standard.Filter(attachments, func(a attachment) bool {
			if a.is(grant, owner, policy) {
				return r.AccessFrom.IsZero()
			}
			return old.kind == kindFor(r) && !a.givesWayTo(r.Storage) || a.is(incomingKey)
		})
		if err := d.putInPlace(ctx, c, r, viewOptions); err != nil {
			return err
		}
		if err := d.takeOver(ctx, c, r, attachments); err != nil {
			return err
		}
		if slices.ContainsFunc(attachments, func(a attachment) bool { return a.is(index, key) }) {
			return standard.Run(ctx, c, "ANALYZE "+d.Name(r.Relation))
		}
		return nil
	})
}

// vacate frees the names of a relation and of its indexes.
func (d *dialect) vacate(
	ctx context.Context, c adapters.Conn, old object, archive schema.Relation, attachments []attachment,
) error {
	if !archive.IsZero() && old.kind == "TABLE" {
		bound, err := d.isBoundElsewhere(ctx, c, old.relation)
		if err != nil {
			return err
		}
		if !bound {
			lifted := standard.Filter(attachments,
				func(a attachment) bool { return a.is(index, key, foreignKey, incomingKey, trigger) })
			if err := detach(ctx, c, old.relation, lifted); err != nil {
				return err
			}
			return d.move(ctx, c, old.relation, archive)
		}
	}
	if !archive.IsZero() {
		if err := d.Copy(ctx, c, old.relation, archive); err != nil {
			return err
		}
	}
	if err := detach(ctx, c, old.relation,
		standard.Filter(attachments, func(a attachment) bool { return a.is(incomingKey) })); err != nil {
		return err
	}
	return d.drop(ctx, c, old)
}

// isBoundElsewhere reports whether a function or another table's policy reads a table. Such an object would follow
// the table into its archive, whereas a DROP fails and names the object. Partitions would follow too, and can be read
// by their own names.
func (d *dialect) isBoundElsewhere(ctx context.Context, c adapters.Conn, table schema.Relation) (bool, error) {
	rows, err := c.Query(ctx, `SELECT 1 FROM pg_depend AS d
WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = `+d.oid(table)+` AND d.deptype = 'n'
  AND (d.classid = 'pg_proc'::regclass
    OR d.classid = 'pg_policy'::regclass AND d.refobjid <> (SELECT polrelid FROM pg_policy WHERE oid = d.objid))
UNION ALL SELECT 1 FROM pg_class WHERE oid = `+d.oid(table)+` AND (relkind = 'p' OR relispartition) LIMIT 1`)
	return len(rows.Values) > 0, err
}
