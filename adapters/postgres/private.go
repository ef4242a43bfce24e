package postgres

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// privateMark starts the comment of a private table. The JSON of its original's access follows.
const privateMark = "moult keeps this copy closed. A table that is restored from it gets this access: "

// makePrivate closes a table to all but its owner. Row security without a policy keeps
// it so after a later GRANT ON ALL TABLES.
func (d *dialect) makePrivate(ctx context.Context, c adapters.Conn, table schema.Relation, original access) error {
	if err := d.setAccess(ctx, c, table, access{RowSecurity: true}, nil); err != nil {
		return err
	}
	stored, err := json.Marshal(original)
	if err != nil {
		return err
	}
	return standard.Run(ctx, c, "COMMENT ON TABLE "+d.Name(table)+" IS "+text(privateMark+string(stored)))
}

// reopen gives a private table the access of a table that is created in a relation's place. Other tables stay as they
// are.
func (d *dialect) reopen(ctx context.Context, c adapters.Conn, table, place schema.Relation) error {
	_, comment, err := d.readAccess(ctx, c, table)
	if err != nil || !strings.HasPrefix(comment, privateMark) {
		return err
	}
	fresh, err := defaultAccess(ctx, c, place)
	if err != nil {
		return err
	}
	if err := d.setAccess(ctx, c, table, fresh, nil); err != nil {
		return err
	}
	return standard.Run(ctx, c, "COMMENT ON TABLE "+d.Name(table)+" IS NULL")
}

// Conceal implements adapters.AccessControl. A private table is closed whatever its original has.
func (*dialect) Conceal(context.Context, adapters.Conn, schema.Relation, schema.Relation) error {
	return nil
}

// Copy implements adapters.Operations.
func (d *dialect) Copy(ctx context.Context, c adapters.Conn, from, to schema.Relation) error {
	if err := d.requireAllRows(ctx, c, from); err != nil {
		return err
	}
	if err := d.Dialect.Copy(ctx, c, from, to); err != nil {
		return err
	}
	original, err := d.accessOf(ctx, c, from)
	if err != nil {
		return err
	}
	return d.makePrivate(ctx, c, to, original)
}

// inheritance reads the access that a replacement takes from another relation; it is nil if there is none.
func (d *dialect) inheritance(ctx context.Context, c adapters.Conn, r adapters.Replacement) (*access, error) {
	if r.AccessFrom.IsZero() || r.AccessFrom == r.From {
		return nil, nil
	}
	// The lock fails if the table is missing, and waits for a build that is swapping the table.
	if err := standard.Run(ctx, c, "LOCK TABLE "+d.Name(r.AccessFrom)+" IN ACCESS SHARE MODE"); err != nil {
		return nil, err
	}
	inheriting := adapters.Derived{Kind: adapters.Inheriting, Relation: r.Relation, Original: r.AccessFrom, View: r.View}
	if err := adapters.CheckAccess(ctx, c, d, inheriting); err != nil {
		return nil, err
	}
	a, err := d.accessOf(ctx, c, r.AccessFrom)
	return &a, err
}
