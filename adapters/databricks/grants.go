package databricks

import (
	"context"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// grant is a privilege on a table or view itself. Only the Hive metastore denies one.
type grant struct {
	principal, privilege string
	denied               bool
}

// grants lists the grants on a relation, none if the relation is missing. Grants on its schema or catalog are left
// out.
func (d *dialect) grants(ctx context.Context, c adapters.Conn, r schema.Relation) (grants []grant, err error) {
	rows, err := standard.Texts(ctx, c, "SHOW GRANTS ON TABLE "+d.Name(r))
	if failure := adapters.Rejection(ctx, err); failure != nil {
		described, describeErr := d.describe(ctx, c, r)
		if described == nil || outsideUnityCatalog(described, failure) {
			return nil, describeErr
		}
	}
	for _, row := range rows {
		privilege, denied := strings.CutPrefix(row[1], "DENIED_")
		if (row[2] == "TABLE" || row[2] == "VIEW") && privilege != "OWN" {
			grants = append(grants, grant{row[0], privilege, denied})
		}
	}
	return grants, err
}

func (g grant) reads() bool {
	return !g.denied && (g.privilege == "SELECT" || strings.HasPrefix(g.privilege, "ALL"))
}

func (g grant) isDenial() bool { return g.denied }

func (d *dialect) granting(on adapters.Table, grants []grant) []string {
	grants = standard.Filter(grants, func(g grant) bool { return !on.View || g.privilege != "MODIFY" })
	return standard.Map(grants, func(g grant) string {
		verb := "GRANT "
		if g.denied {
			verb = "DENY "
		}
		return verb + g.privilege + " ON " + standard.Kind(on.View) + " " + d.Name(on.Relation) + " TO " +
			syntax.Quote(g.principal)
	})
}
