package snowflake

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// grant is a privilege other than ownership. grantee is as a GRANT spells it: ROLE "BI".
type grant struct {
	privilege, grantee string
	grantable          bool
}

// grants lists the grants on a table or view. A missing relation has none.
func (d *dialect) grants(ctx context.Context, c adapters.Conn, r schema.Relation) (grants []grant, err error) {
	lines, err := records(ctx, c, "SHOW GRANTS ON TABLE "+d.Name(r))
	if isMissing(err) {
		return nil, nil
	}
	for _, line := range lines {
		g := grant{line["privilege"], granteeOf(line["granted_to"], line["grantee_name"]), line["grant_option"] == "true"}
		if g.privilege != "OWNERSHIP" && !slices.Contains(grants, g) {
			grants = append(grants, g)
		}
	}
	return grants, err
}

// granteeOf spells a name that SHOW may or may not have quoted, or put after its database or account.
func granteeOf(kind, name string) string {
	switch {
	case strings.Contains(name, `"`):
	case kind == "ROLE" || kind == "USER":
		name = syntax.Quote(name)
	default:
		name = strings.Join(standard.Map(strings.Split(name, "."), syntax.Quote), ".")
	}
	return strings.ReplaceAll(kind, "_", " ") + " " + name
}

func (g grant) reads() bool { return g.privilege == "SELECT" }

// setGrants gives a relation these grants and no other, such as the schema's future grants.
// In a schema with managed access the owner of a table may revoke nothing, so those that
// are tolerated stay there.
func (d *dialect) setGrants(ctx context.Context, c adapters.Conn, on adapters.Table, wanted, tolerated []grant) error {
	had, err := d.grants(ctx, c, on.Relation)
	if err != nil {
		return err
	}
	object := " ON " + standard.Kind(on.View) + " " + d.Name(on.Relation)
	for _, g := range had {
		if slices.Contains(wanted, g) {
			continue
		}
		err := standard.Run(ctx, c, "REVOKE "+g.privilege+object+" FROM "+g.grantee)
		if adapters.Rejection(ctx, err) != nil && (slices.Contains(tolerated, g) || !g.reads()) {
			err = nil
		}
		if err != nil {
			return notSet(ctx, on.Relation, "take SELECT from "+g.grantee, err)
		}
	}
	for _, g := range wanted {
		if slices.Contains(had, g) || on.View && !g.reads() && g.privilege != "REFERENCES" {
			continue
		}
		statement := "GRANT " + g.privilege + object + " TO " + g.grantee
		if g.grantable {
			statement += " WITH GRANT OPTION"
		}
		if err := standard.Run(ctx, c, statement); err != nil {
			return notSet(ctx, on.Relation, "grant "+g.privilege+" to "+g.grantee, err)
		}
	}
	return nil
}
