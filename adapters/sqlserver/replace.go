package sqlserver

import (
	"context"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
)

// Replace implements adapters.Operations. A table is filled under another name
// while the old one can still be read, and then swapped in.
func (d *dialect) Replace(ctx context.Context, c adapters.Conn, r adapters.Replacement) (rows int64, err error) {
	if err := standard.CheckPlain(r); err != nil {
		return 0, err
	}
	if r.Old != nil {
		if r.Old, err = d.Inspect(ctx, c, r.Relation); err != nil {
			return 0, err
		}
	}
	switch {
	case r.View:
	case !r.From.IsZero():
		if err = d.reopen(ctx, c, r.From); err == nil {
			rows, err = d.Count(ctx, c, r.From)
		}
	case r.Old == nil:
		rows, err = d.fill(ctx, c, r.Relation, r.Query)
	default:
		r.From = d.Side(r.Relation)
		rows, err = d.fill(ctx, c, r.From, r.Query)
	}
	if err == nil {
		err = d.install(ctx, c, r)
	}
	if err != nil || r.View {
		return 0, err
	}
	return rows, d.Index(ctx, c, r.Relation, r.Storage.Indexes)
}

// install gives the new relation its name and its access.
func (d *dialect) install(ctx context.Context, c adapters.Conn, r adapters.Replacement) (err error) {
	if !r.Shows.IsZero() {
		r.Query += "\nWHERE " + d.readersOnly(r.Shows)
	}
	if r.Old == nil {
		err = d.putInPlace(ctx, c, r)
	} else {
		err = d.swap(ctx, c, r)
	}
	switch {
	case err != nil:
	case r.Private:
		return d.makePrivate(ctx, c, r.Relation, nil)
	case !r.AccessFrom.IsZero():
		return d.inherit(ctx, c, r, r.AccessFrom)
	case !r.Shows.IsZero() && r.Old == nil:
		return d.inherit(ctx, c, r, r.Shows)
	}
	return err
}

func (d *dialect) putInPlace(ctx context.Context, c adapters.Conn, r adapters.Replacement) error {
	switch {
	case r.View:
		return blocked(standard.Run(ctx, c, "CREATE OR ALTER VIEW "+d.local(r.Relation)+" AS\n"+viewQuery(r.Query)))
	case r.From.IsZero():
		return nil
	}
	return d.Move(ctx, c, adapters.Table{Relation: r.From}, r.Relation)
}

// swap drops or archives the old relation, and gives the new relation all that the old relation had.
func (d *dialect) swap(ctx context.Context, c adapters.Conn, r adapters.Replacement) error {
	contents := r.Query
	if !r.From.IsZero() {
		contents = "SELECT * FROM " + d.Name(r.From)
	}
	// This fails only for `plan --sql`, or for a view that then fails to be made.
	columns, err := c.Describe(ctx, contents)
	if err != nil && adapters.Rejection(ctx, err) == nil {
		return err
	}
	newName := func(old string) (string, bool) {
		name := d.NewName(old, r.Renamed)
		_, kept := d.Find(columns, name)
		return name, kept || len(columns) == 0
	}
	grants, err := d.grants(ctx, c, r.Relation, r.Relation, newName)
	if err != nil {
		return err
	}
	var attachments []attachment
	if r.Old.View {
		attachments, err = d.predicates(ctx, c, r.Relation, r.Relation)
	} else {
		attachments, err = d.attachments(ctx, c, r.Relation)
	}
	if err != nil {
		return err
	}
	if err := d.vacate(ctx, c, r, attachments); err != nil {
		return err
	}
	if !r.AccessFrom.IsZero() {
		grants, attachments = nil, standard.Filter(attachments, func(a attachment) bool { return !a.isAccessPolicy() })
	}
	if err := d.putInPlace(ctx, c, r); err != nil {
		return err
	}
	for _, column := range r.Old.Columns {
		if _, kept := newName(column.Name); !kept || r.View {
			attachments = d.without(attachments, column.Name)
		}
	}
	if r.View || r.Storage.Exact {
		attachments = standard.Filter(attachments, attachment.isIndispensable)
	}
	if err := d.attach(ctx, c, r.Relation, d.following(attachments, r.Renamed)); err != nil {
		return err
	}
	if err := standard.Run(ctx, c, grants...); err != nil || slices.Equal(columns, r.Old.Columns) {
		return err
	}
	return d.refreshViews(ctx, c, r.Relation)
}

// vacate frees the names of the old relation and of its constraints, whose names belong to the schema. An archive
// keeps its masks and predicates.
func (d *dialect) vacate(ctx context.Context, c adapters.Conn, r adapters.Replacement, attachments []attachment) error {
	if r.Old.View && r.View && r.AccessFrom.IsZero() {
		return detach(ctx, c, attachments)
	}
	if !r.Old.View && !r.Archive.IsZero() {
		archived, err := d.Exists(ctx, c, r.Archive)
		if err != nil {
			return err
		}
		if !archived {
			if err := detach(ctx, c, standard.Filter(attachments,
				func(a attachment) bool { return !a.isAccessPolicy() })); err != nil {
				return err
			}
			permissions, err := d.permissions(ctx, c, r.Relation)
			if err == nil {
				err = d.Move(ctx, c, *r.Old, r.Archive)
			}
			if err != nil {
				return err
			}
			return d.makePrivate(ctx, c, r.Archive, permissions)
		}
	}
	if err := detach(ctx, c, standard.Filter(attachments,
		func(a attachment) bool { return a.kind == referringKey })); err != nil {
		return err
	}
	return d.Drop(ctx, c, *r.Old)
}
