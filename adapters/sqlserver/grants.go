package sqlserver

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// permission is what has been granted or denied on a relation itself, or on its column.
type permission struct{ state, right, column, grantee string }

func (d *dialect) permissions(ctx context.Context, c adapters.Conn, r schema.Relation) ([]permission, error) {
	rows, err := standard.Texts(ctx, c, `SELECT state_desc, permission_name, COL_NAME(major_id, minor_id), USER_NAME(grantee_principal_id)
FROM sys.database_permissions WHERE class = 1 AND major_id = `+d.id(r)+` ORDER BY minor_id`)
	return standard.Map(rows, func(row []string) permission { return permission{row[0], row[1], row[2], row[3]} }), err
}

// grants gives the statements that repeat on to what has been granted or denied on from.
func (d *dialect) grants(
	ctx context.Context, c adapters.Conn, from, to schema.Relation, newName func(string) (string, bool),
) ([]string, error) {
	permissions, err := d.permissions(ctx, c, from)
	return d.granting(to, permissions, newName), err
}

// granting spells permissions for a relation. newName says what has become of a column.
func (d *dialect) granting(
	to schema.Relation, permissions []permission, newName func(string) (string, bool),
) (statements []string) {
	for _, p := range permissions {
		verb, right, option := p.state, p.right, ""
		if verb == "GRANT_WITH_GRANT_OPTION" {
			verb, option = "GRANT", " WITH GRANT OPTION"
		}
		if p.column != "" {
			column, kept := newName(p.column)
			if !kept {
				continue
			}
			right += " (" + quote(column) + ")"
		}
		statements = append(statements, verb+" "+right+" ON "+d.local(to)+" TO "+quote(p.grantee)+option)
	}
	return statements
}

func sameColumn(name string) (string, bool) { return name, true }
