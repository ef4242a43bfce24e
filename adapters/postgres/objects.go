package postgres

import (
	"context"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

const materializedView = "MATERIALIZED VIEW"

// kindOf is an expression for what DROP calls the relation c.
const kindOf = `CASE c.relkind WHEN 'v' THEN 'VIEW' WHEN 'm' THEN 'MATERIALIZED VIEW' WHEN 'f' THEN 'FOREIGN TABLE' ELSE 'TABLE' END`

// kindFor is what CREATE calls a replacement.
func kindFor(r adapters.Replacement) string {
	if r.Materialized {
		return materializedView
	}
	return standard.Kind(r.View)
}

// object holds what is needed to drop a relation, and for a view to create it again.
type object struct {
	relation schema.Relation
	kind     string
	// options is the WITH clause, with a space before it, or empty.
	options   string
	populated bool
	// ownedBy is empty unless moult may act as the owner.
	ownedBy string
}

const objectColumns = `n.nspname, c.relname, ` + kindOf + `, ' WITH (' || array_to_string(c.reloptions, ', ') || ')', c.relispopulated,
  CASE WHEN pg_has_role(c.relowner, 'USAGE') THEN pg_get_userbyid(c.relowner) END`

func readObject(row []any, database string) object {
	return object{
		relation: schema.Relation{Database: database, Schema: adapters.Text(row[0]), Name: adapters.Text(row[1])},
		kind:     adapters.Text(row[2]), options: adapters.Text(row[3]), populated: row[4] == true,
		ownedBy: adapters.Text(row[5]),
	}
}

func (o object) String() string { return strings.ToLower(o.kind) + " " + o.relation.String() }

// find reads a relation; it is nil if missing.
func (d *dialect) find(ctx context.Context, c adapters.Conn, r schema.Relation) (*object, error) {
	rows, err := c.Query(ctx, "SELECT "+objectColumns+
		" FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace WHERE c.oid = "+d.oid(r))
	if len(rows.Values) == 0 {
		return nil, err
	}
	found := readObject(rows.Values[0], r.Database)
	return &found, nil
}
