package bigquery

import (
	"context"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// withAccessPolicies gives a table's metadata and access policies, or nil if the table has no policies or is missing.
func (d *dialect) withAccessPolicies(
	ctx context.Context, c adapters.Conn, name schema.Relation,
) (*bigquery.TableMetadata, []string, error) {
	s, err := adapters.Session[*session](c)
	if err != nil || name.IsZero() {
		return nil, nil, err
	}
	found, err := s.metadata(ctx, name)
	if found == nil || found.Type != bigquery.RegularTable {
		return nil, nil, err
	}
	accessPolicies, err := s.accessPolicies(ctx, name)
	if len(accessPolicies) == 0 || err != nil {
		return nil, nil, err
	}
	return found, accessPolicies, nil
}

// AccessPolicies implements adapters.AccessControl.
func (d *dialect) AccessPolicies(ctx context.Context, c adapters.Conn, table schema.Relation) ([]string, error) {
	_, accessPolicies, err := d.withAccessPolicies(ctx, c, table)
	return accessPolicies, err
}

// AccessRefusal implements adapters.AccessControl. A view needs no check: its reader has to
// have rights on the table too. Move keeps a table's access policies, or fails.
func (d *dialect) AccessRefusal(ctx context.Context, c adapters.Conn, derived adapters.Derived) (*adapters.Refusal, error) {
	if derived.Kind != adapters.Inheriting && derived.Kind != adapters.Rebuilt {
		return nil, nil
	}
	original, accessPolicies, err := d.withAccessPolicies(ctx, c, derived.Original)
	if original == nil {
		return nil, err
	}
	its, had := strings.Join(accessPolicies, " and "), columnsOf(original.Schema)
	switch has := derived.Columns; {
	case derived.View:
		return standard.NotOnViews(its), nil
	case has == nil:
	case derived.Kind == adapters.Rebuilt && !slices.Equal(has, had):
		return &adapters.Refusal{
			Reason: "a rebuild with other columns would drop its " + its,
			Remedy: "Alter the table by hand to fit the model, or remove them, build, and put them back.",
		}, nil
	case derived.Kind == adapters.Inheriting &&
		(len(derived.Renamed) > 0 || !slices.Equal(has[:min(len(had), len(has))], had)):
		return &adapters.Refusal{
			Reason: "only a clone takes on the original's " + its + ", and that has the original's columns",
			Remedy: "Begin with those columns, and add others only after them. Or create the model's table yourself, " +
				"with its guards " +
				"and the rows that it is to start with; the build then takes it over.",
		}, nil
	}
	return nil, nil
}

// inherit makes a table in t's place by cloning a table that has access policies, and replaces the clone's rows. Both
// steps are one job, or a later build could take the clone's rows for the model's.
func (t *table) inherit(ctx context.Context, r adapters.Replacement, original *bigquery.TableMetadata) (int64, error) {
	d, c := t.d, t.c
	inheriting, err := cloud.InheritingOf(ctx, c, d, r)
	if err == nil {
		err = adapters.CheckAccess(ctx, c, d, inheriting)
	}
	if err == nil {
		err = t.s.checkSeen(ctx, r.AccessFrom)
	}
	if err != nil {
		return 0, err
	}
	if inheriting.Columns == nil {
		return d.Count(ctx, c, t.name) // an earlier try has used r.From up
	}
	if t.Type == bigquery.ViewTable {
		if err := d.Drop(ctx, c, adapters.Table{Relation: t.name, View: true}); err != nil {
			return 0, err
		}
	}
	script := []string{"DROP TABLE IF EXISTS " + d.Name(t.name), t.cloning(r.AccessFrom, original)}
	if added := inheriting.Columns[len(original.Schema):]; len(added) > 0 {
		script = append(script, t.Statements(standard.Map(added, func(c schema.Column) adapters.Change {
			return adapters.Change{Kind: adapters.Add, Column: c}
		}))...)
	}
	if err := standard.Run(ctx, c, strings.Join(append(script, t.refilling(r, inheriting.Columns)), ";\n")); err != nil {
		_ = standard.Cleanup(ctx, c, script[0]) // or the next try does
		return 0, err
	}
	return t.refilled(ctx, r)
}
