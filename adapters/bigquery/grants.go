package bigquery

import (
	"context"
	"net/http"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

type grant struct{ role, member string }

// grants reads the grants on a relation itself, as far as the caller may see them. The dataset's grants need no care.
func (p *pool) grants(ctx context.Context, r schema.Relation) (grants []grant, err error) {
	policy, err := call(ctx, p.table(r).IAM().Policy)
	if hasStatus(err, http.StatusNotFound, http.StatusForbidden) {
		return nil, nil
	}
	if err != nil {
		return nil, failure(ctx, err, "")
	}
	for _, role := range policy.Roles() {
		for _, member := range policy.Members(role) {
			grants = append(grants, grant{string(role), member})
		}
	}
	return grants, nil
}

// keepingGrants runs work, which replaces the relation old, and gives the new relation any of old's grants that it
// lacks.
func (d *dialect) keepingGrants(
	ctx context.Context, c adapters.Conn, old schema.Relation, made adapters.Table, work func() error,
) error {
	s, err := adapters.Session[*session](c)
	if err != nil {
		return err
	}
	before, err := s.grants(ctx, old)
	if err != nil {
		return err
	}
	if err := work(); err != nil || len(before) == 0 {
		return err
	}
	after, err := s.grants(ctx, made.Relation)
	for _, g := range before {
		if err == nil && !slices.Contains(after, g) {
			err = standard.Run(ctx, c, "GRANT "+syntax.Quote(g.role)+" ON "+standard.Kind(made.View)+" "+
				d.Name(made.Relation)+" TO "+syntax.QuoteString(g.member))
		}
	}
	return err
}
