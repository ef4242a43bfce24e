package standard

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

// Creator is implemented by a dialect whose CREATE OR REPLACE needs more than a
// name and a query, such as a layout or a clause that keeps the grants.
type Creator interface {
	// CreateOrReplace is the one statement that makes r.Relation from r.Query.
	CreateOrReplace(r adapters.Replacement) string
}

// CreateOrReplace implements Creator.
func (d Dialect) CreateOrReplace(r adapters.Replacement) string {
	return "CREATE OR REPLACE " + Kind(r.View) + " " + d.Self.Name(r.Relation) + " AS\n" + r.Query
}

// Replace implements adapters.Operations with CREATE OR REPLACE. No statement
// turns a table into a view or back, so then the name is free for a moment.
func (d Dialect) Replace(ctx context.Context, c adapters.Conn, r adapters.Replacement) (rows int64, err error) {
	if err := CheckPlain(r); err != nil {
		return 0, err
	}
	// r.Old does not show what an earlier try did.
	if old := r.Old; old != nil {
		if r.Old, err = d.Self.Inspect(ctx, c, r.Relation); err == nil && r.Old == nil && old.View && !r.View {
			// changeKind stopped after it had dropped the view.
			err = d.dropTable(ctx, c, d.Side(r.Relation))
		}
		if err != nil {
			return 0, err
		}
	}
	if !r.From.IsZero() {
		moved, err := d.Moved(ctx, c, r.From, r.Relation)
		if err != nil {
			return 0, err
		}
		if moved {
			return d.Count(ctx, c, r.Relation)
		}
		r.Query = "SELECT * FROM " + d.Self.Name(r.From)
	}
	if r.Old != nil && !r.Old.View && !r.Archive.IsZero() {
		if err := d.Self.Copy(ctx, c, r.Relation, r.Archive); err != nil {
			return 0, err
		}
	}
	if r.Old != nil && r.Old.View != r.View {
		rows, err = d.changeKind(ctx, c, r)
	} else {
		rows, err = d.create(ctx, c, r)
	}
	if err != nil {
		return 0, err
	}
	return rows, d.dropTable(ctx, c, r.From)
}

func (d Dialect) create(ctx context.Context, c adapters.Conn, r adapters.Replacement) (int64, error) {
	var creator Creator = d
	if own, ok := d.Self.(Creator); ok {
		creator = own
	}
	if r.View {
		return 0, Run(ctx, c, creator.CreateOrReplace(r))
	}
	return d.Fill(ctx, c, r.Relation, creator.CreateOrReplace(r))
}

// changeKind drops the old relation only when the new one is known to work.
func (d Dialect) changeKind(ctx context.Context, c adapters.Conn, r adapters.Replacement) (int64, error) {
	old := *r.Old
	r.Old = nil
	if r.View {
		if _, err := c.Describe(ctx, r.Query); err != nil {
			return 0, err
		}
		if err := d.Self.Drop(ctx, c, old); err != nil {
			return 0, err
		}
		return d.create(ctx, c, r)
	}
	name := r.Relation
	r.Relation = d.Side(name)
	rows, err := d.create(ctx, c, r)
	if err != nil {
		return 0, err
	}
	if err := d.Self.Drop(ctx, c, old); err != nil {
		return 0, err
	}
	return rows, d.Self.Move(ctx, c, adapters.Table{Relation: r.Relation}, name)
}

func (d Dialect) dropTable(ctx context.Context, c adapters.Conn, table schema.Relation) error {
	if table.IsZero() {
		return nil
	}
	return d.Self.Drop(ctx, c, adapters.Table{Relation: table})
}
