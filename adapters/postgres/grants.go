package postgres

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// Grant implements adapters.Operations. A role is read as SQL reads a name, or else taken as it is written. Grants on
// columns stay, unless the server takes them along with the same privilege on the table.
func (d *dialect) Grant(ctx context.Context, c adapters.Conn, table adapters.Table, grants map[string][]string) error {
	if len(grants) == 0 {
		return nil
	}
	var wanted []privilege
	for _, name := range slices.Sorted(maps.Keys(grants)) {
		spelled := strings.TrimSuffix(strings.ToUpper(strings.Join(strings.Fields(name), " ")), " PRIVILEGES")
		if !slices.Contains(privileges, spelled) {
			return diag.BadValue.Errorf("the grants of %s name the privilege %q, which PostgreSQL's tables do not have",
				table.Relation, name).WithHint("Use one of %s.", strings.ToLower(strings.Join(privileges, ", ")))
		}
		for _, role := range grants[name] {
			wanted = append(wanted, privilege{Privilege: spelled, Role: storedRole(role)})
		}
	}
	// The rights of moult's own user stay, like the owner's.
	rows, err := standard.Texts(ctx, c,
		`SELECT DISTINCT g.privilege_type, role FROM pg_class AS c, aclexplode(c.relacl) AS g,
  LATERAL (SELECT CASE g.grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(g.grantee) END) AS named (role)
WHERE c.oid = `+d.oid(table.Relation)+` AND g.grantee <> c.relowner AND role <> current_user ORDER BY 1, 2`)
	if err != nil {
		return err
	}
	held := standard.Map(rows, func(row []string) privilege { return privilege{Privilege: row[0], Role: row[1]} })
	spared, err := sparedGrants(ctx, c, table.Relation)
	if err != nil {
		return err
	}
	spared = append(spared, wanted...)
	var statements []string
	on := " ON " + d.Name(table.Relation)
	for _, p := range held {
		if !slices.Contains(spared, p) && !slices.Contains(spared, privilege{Privilege: "ALL", Role: p.Role}) {
			statements = append(statements, "REVOKE "+p.Privilege+on+" FROM "+quote(p.Role))
		}
	}
	for _, p := range wanted {
		if !slices.Contains(held, p) {
			statements = append(statements, "GRANT "+p.Privilege+on+" TO "+quote(p.Role))
		}
	}
	return standard.Run(ctx, c, statements...)
}

// sparedGrants gives the default privileges if a relation is new. dbt revokes nothing from a relation that it has just
// created, and all that is not listed from one that it only writes to.
func sparedGrants(ctx context.Context, c adapters.Conn, r schema.Relation) ([]privilege, error) {
	s, _ := adapters.Session[*session](c)
	if s == nil || s.replaced != r {
		return nil, nil
	}
	s.replaced = schema.Relation{}
	fresh, err := defaultAccess(ctx, c, r)
	return standard.Map(fresh.Grants, func(p privilege) privilege {
		return privilege{Privilege: p.Privilege, Role: p.Role}
	}), err
}

var privileges = []string{"SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "MAINTAIN",
	"ALL"}

func storedRole(written string) string {
	if tokens, _ := parse.Lex(written, grammar); len(tokens) == 1 && tokens[0].IsName() &&
		tokens[0].Text(written) == strings.TrimSpace(written) {
		name := tokens[0].Ident(written, grammar)
		return grammar.Stored(name.Name, name.Quoted)
	}
	return written
}
