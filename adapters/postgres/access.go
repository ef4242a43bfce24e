package postgres

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// access is who may read what of a relation. An archive's comment stores its JSON.
type access struct {
	// Table is the name by which the policies know it.
	Table       string      `json:"table,omitempty"`
	RowSecurity bool        `json:"row_security,omitempty"`
	Forced      bool        `json:"forced,omitempty"`
	ViewOptions []string    `json:"view_options,omitempty"`
	Policies    []rowPolicy `json:"policies,omitempty"`
	Grants      []privilege `json:"grants,omitempty"`
}

// privilege is one grant to a role other than the owner. The role public is everyone.
type privilege struct {
	Privilege string `json:"privilege"`
	Column    string `json:"column,omitempty"`
	Role      string `json:"role"`
	Grantable bool   `json:"grantable,omitempty"`
}

//go:embed access.sql
var accessQuery string

// readAccess gives a relation's access and its comment. The access is nil if the relation is missing.
func (d *dialect) readAccess(
	ctx context.Context, c adapters.Conn, r schema.Relation,
) (found *access, comment string, err error) {
	rows, err := standard.Texts(ctx, c, strings.Replace(accessQuery, ":relation", d.oid(r), 1))
	if len(rows) == 0 {
		return nil, "", err
	}
	err = json.Unmarshal([]byte(rows[0][1]), &found)
	return found, rows[0][0], err
}

// accessOf gives the access that goes with a relation's rows: for a private copy, its original's.
func (d *dialect) accessOf(ctx context.Context, c adapters.Conn, r schema.Relation) (a access, err error) {
	found, comment, err := d.readAccess(ctx, c, r)
	if found == nil || err != nil {
		return a, err
	}
	stored, private := strings.CutPrefix(comment, privateMark)
	if !private {
		return *found, nil
	}
	if err := json.Unmarshal([]byte(stored), &a); err != nil {
		return a, &adapters.Error{
			Message: fmt.Sprintf("the comment of %s no longer says who could read its original: %v", r, err), Offset: -1,
		}
	}
	roles, err := standard.Column(ctx, c, "SELECT rolname FROM pg_roles UNION ALL SELECT 'public'")
	return a.among(roles), err
}

// among leaves out the roles that have been dropped.
func (a access) among(roles []string) access {
	exists := func(role string) bool { return slices.Contains(roles, role) }
	for i := range a.Policies {
		a.Policies[i].Roles = standard.Filter(a.Policies[i].Roles, exists)
	}
	a.Policies = standard.Filter(a.Policies, func(p rowPolicy) bool { return len(p.Roles) > 0 })
	a.Grants = standard.Filter(a.Grants, func(g privilege) bool { return exists(g.Role) })
	return a
}

// defaultAccess is what the default privileges give a table that is created in in's schema.
func defaultAccess(ctx context.Context, c adapters.Conn, in schema.Relation) (access, error) {
	rows, err := c.Query(ctx, `SELECT g.privilege_type, CASE g.grantee WHEN 0 THEN 'public' ELSE pg_get_userbyid(g.grantee) END, g.is_grantable
FROM (SELECT *, defaclnamespace AS relnamespace FROM pg_default_acl) AS c, aclexplode(c.defaclacl) AS g
WHERE c.defaclobjtype = 'r' AND pg_get_userbyid(c.defaclrole) = current_user AND g.grantee <> c.defaclrole
  AND (c.relnamespace = 0 OR `+inSchema(in)+`)`)
	return access{Grants: standard.Map(rows.Values, func(row []any) privilege {
		return privilege{Privilege: adapters.Text(row[0]), Role: adapters.Text(row[1]), Grantable: row[2] == true}
	})}, err
}

// setAccess gives a relation this access and no other. renamed maps the columns that it names to the relation's.
func (d *dialect) setAccess(
	ctx context.Context, c adapters.Conn, r schema.Relation, a access, renamed map[string]string,
) error {
	had, _, err := d.readAccess(ctx, c, r)
	if had == nil && err == nil {
		// For `plan --sql` it has been created only on paper.
		had = &access{}
		*had, err = defaultAccess(ctx, c, r)
	}
	if err != nil {
		return err
	}
	return d.changeAccess(ctx, c, r, *had, a, renamed)
}

func (d *dialect) changeAccess(ctx context.Context, c adapters.Conn, r schema.Relation, had, a access,
	renamed map[string]string) error {
	grants, err := d.grantsFor(ctx, c, r, a.Grants, renamed)
	if err != nil {
		return err
	}
	var statements []string
	if !slices.Equal(had.Grants, grants) {
		statements = append(d.revoking(r, had.Grants), d.granting(r, grants)...)
	}
	for _, p := range had.Policies {
		statements = append(statements, "DROP POLICY "+quote(p.Name)+" ON "+d.Name(r))
	}
	if had.RowSecurity != a.RowSecurity || had.Forced != a.Forced {
		enable, force := map[bool]string{true: "ENABLE", false: "DISABLE"}, map[bool]string{true: "FORCE", false: "NO FORCE"}
		statements = append(statements,
			fmt.Sprintf("ALTER TABLE %s %s ROW LEVEL SECURITY, %s ROW LEVEL SECURITY", d.Name(r), enable[a.RowSecurity],
				force[a.Forced]))
	}
	if err := standard.Run(ctx, c, statements...); err != nil {
		return err
	}
	for _, p := range a.Policies {
		if err := (attachment{kind: policy, name: p.Name}).run(ctx, c, r, d.creating(p, a.Table, r, renamed)); err != nil {
			return err
		}
	}
	return nil
}

// grantsFor has grants follow their columns, and leaves out those whose column a relation lacks.
func (d *dialect) grantsFor(
	ctx context.Context, c adapters.Conn, r schema.Relation, grants []privilege, renamed map[string]string,
) ([]privilege, error) {
	if !slices.ContainsFunc(grants, func(g privilege) bool { return g.Column != "" }) {
		return grants, nil
	}
	table, err := d.shape(ctx, c, r)
	inheriting := adapters.Derived{Renamed: renamed}
	if table != nil {
		inheriting.Columns = table.Columns
	}
	grants = standard.Filter(grants, func(g privilege) bool { return g.Column == "" || !d.Lacks(inheriting, g.Column) })
	for i := range grants {
		grants[i].Column = d.NewName(grants[i].Column, renamed)
	}
	return grants, err
}

// revoking takes all from the roles that have these grants, on columns too.
func (d *dialect) revoking(r schema.Relation, grants []privilege) []string {
	if len(grants) == 0 {
		return nil
	}
	roles := slices.Compact(slices.Sorted(slices.Values(standard.Map(grants, func(g privilege) string { return g.Role }))))
	statement := "REVOKE ALL ON " + d.Name(r) + " FROM " + d.List("", roles)
	if slices.ContainsFunc(grants, func(g privilege) bool { return g.Grantable }) {
		statement += " CASCADE"
	}
	return []string{statement}
}

// granting takes one statement for each role.
func (d *dialect) granting(r schema.Relation, grants []privilege) []string {
	var grantees []string
	privileges := map[string][]string{}
	for _, g := range grants {
		grantee := quote(g.Role)
		if g.Grantable {
			grantee += " WITH GRANT OPTION"
		}
		if g.Column != "" {
			g.Privilege += " (" + quote(g.Column) + ")"
		}
		if privileges[grantee] == nil {
			grantees = append(grantees, grantee)
		}
		privileges[grantee] = append(privileges[grantee], g.Privilege)
	}
	return standard.Map(grantees, func(grantee string) string {
		return "GRANT " + strings.Join(privileges[grantee], ", ") + " ON " + d.Name(r) + " TO " + grantee
	})
}

const invoker = "security_invoker"

// viewOptions is the WITH clause of a view with this access, with a space before it, or empty.
func (a access) viewOptions() string {
	if len(a.ViewOptions) == 0 {
		return ""
	}
	return " WITH (" + strings.Join(a.ViewOptions, ", ") + ")"
}

// AccessPolicies implements adapters.AccessControl.
func (d *dialect) AccessPolicies(ctx context.Context, c adapters.Conn, table schema.Relation) ([]string, error) {
	a, err := d.accessOf(ctx, c, table)
	if !a.RowSecurity {
		return nil, err
	}
	return []string{"row-level security"}, err
}

// AccessRefusal implements adapters.AccessControl.
func (d *dialect) AccessRefusal(ctx context.Context, c adapters.Conn, derived adapters.Derived) (*adapters.Refusal, error) {
	if derived.Kind == adapters.AliasView {
		return d.lockedOut(ctx, c, derived)
	}
	if derived.Kind != adapters.Inheriting && derived.Kind != adapters.Rebuilt {
		return nil, nil
	}
	a, err := d.accessOf(ctx, c, derived.Original)
	switch {
	case derived.View && (a.RowSecurity || len(a.Policies) > 0):
		return standard.NotOnViews("row-level security"), nil
	case !derived.View && strings.Contains(a.viewOptions(), invoker) && len(a.Grants) > 0:
		return &adapters.Refusal{
			Reason: "the view shows each reader only what that reader may see of its sources, and a table would show " +
				"them all rows",
			Remedy: "Keep the model a view. Or revoke its grants, build, and give the table policies before you grant " +
				"them again.",
		}, nil
	}
	for _, p := range a.Policies {
		for _, column := range p.Columns {
			if d.Lacks(derived, column) {
				return standard.NeedsColumn("the policy "+p.Name, column), nil
			}
		}
	}
	return nil, err
}
