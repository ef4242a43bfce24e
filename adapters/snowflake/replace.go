package snowflake

import (
	"context"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// Replace implements adapters.Operations. Snowflake partitions every table itself,
// so the partition columns lead the clustering key.
func (d *dialect) Replace(ctx context.Context, c adapters.Conn, r adapters.Replacement) (int64, error) {
	if err := standard.CheckPlain(r); err != nil {
		return 0, err
	}
	rows, err := d.replace(ctx, c, r)
	key := slices.Clone(r.Storage.PartitionBy)
	for _, name := range r.Storage.ClusterBy {
		if !slices.Contains(key, name) {
			key = append(key, name)
		}
	}
	if err != nil || r.View || len(key) == 0 {
		return rows, err
	}
	return rows, standard.Run(ctx, c, "ALTER TABLE "+d.Name(r.Relation)+" CLUSTER BY ("+d.List("", key)+")")
}

func (d *dialect) replace(ctx context.Context, c adapters.Conn, r adapters.Replacement) (rows int64, err error) {
	switch {
	case r.Private && cloud.IsStage(r.Relation) && r.From.IsZero():
		_, rows, err = d.Stage(ctx, c, r.Relation, r.CopyOf, r.Query)
		return rows, err
	case r.Private:
		if err := d.checkStage(ctx, c, r.Relation); err != nil {
			return 0, err
		}
		return d.secured(ctx, c, r)
	case !r.AccessFrom.IsZero() || !r.Shows.IsZero() && r.Old == nil:
		return d.secured(ctx, c, r)
	}
	create, err := d.successor(ctx, c, r)
	if err != nil {
		return 0, err
	}
	if r.Old != nil && r.Old.View != r.View {
		// COPY GRANTS does not reach from a table to a view or back, and future grants would take their place.
		r.AccessFrom = r.Relation
		return d.secured(ctx, c, r)
	}
	return cloud.Replace(ctx, c, d.Dialect, r, create)
}

// successor chooses a statement that keeps the old relation's access policies, or fails.
func (d *dialect) successor(
	ctx context.Context, c adapters.Conn, r adapters.Replacement,
) (func(adapters.Replacement) string, error) {
	var g ownPolicies
	var err error
	if r.Old != nil {
		if g, err = d.ownPolicies(ctx, c, r.Relation); err != nil {
			return nil, err
		}
	}
	fromScratch := func(r adapters.Replacement) string { return d.createOrReplace(r, g) }
	if !g.policies && !g.tags {
		return fromScratch, nil
	}
	rebuilt, err := cloud.InheritingOf(ctx, c, d, r)
	if rebuilt.Columns == nil {
		return fromScratch, err // an earlier try has used r.From up
	}
	switch overwrite, refusal := d.keepPolicies(g, *r.Old, rebuilt); {
	case refusal != nil:
		return nil, refusal.Exposure(r.Relation, r.Relation)
	case overwrite:
		return func(r adapters.Replacement) string {
			return "INSERT OVERWRITE INTO " + d.Name(r.Relation) + " (" + d.List("", schema.Names(rebuilt.Columns)) +
				")\n" + r.Query
		}, nil
	}
	return fromScratch, nil
}

// keepPolicies says whether a relation with access policies is rebuilt by overwriting its rows, or why it cannot be
// rebuilt.
func (d *dialect) keepPolicies(
	g ownPolicies, old adapters.Table, rebuilt adapters.Derived,
) (overwrite bool, refusal *adapters.Refusal) {
	columns := rebuilt.Columns
	// Policies and tags go by a column's name, and a tag is copied only to the same type.
	changes := func(name string) bool {
		column, had := d.Find(old.Columns, name)
		_, renamed := rebuilt.Renamed[name]
		return !had || renamed || !slices.Contains(columns, column)
	}
	tables := !rebuilt.View && !old.View
	switch {
	case tables && slices.Equal(columns, old.Columns) && !slices.ContainsFunc(schema.Names(columns), changes):
		return true, nil
	case !g.policies && rebuilt.View == old.View && !slices.ContainsFunc(g.tagged, changes):
		return false, nil
	}
	lost, remedy := "tags, which may carry policies", "Take them off, build, and set them again."
	if g.policies {
		lost = "policies"
	}
	if tables {
		remedy += "\nTo keep them on throughout, first give the table these columns with ALTER TABLE: " +
			d.Definitions(columns)
	}
	return false, &adapters.Refusal{Reason: "it cannot be rebuilt without losing its " + lost, Remedy: remedy}
}

func (d *dialect) rebuildRefusal(
	ctx context.Context, c adapters.Conn, g ownPolicies, rebuilt adapters.Derived,
) (*adapters.Refusal, error) {
	if !g.policies && !g.tags || rebuilt.Columns == nil {
		return nil, nil
	}
	old, err := d.Inspect(ctx, c, rebuilt.Original)
	if old == nil {
		return nil, err
	}
	_, refusal := d.keepPolicies(g, *old, rebuilt)
	return refusal, nil
}

func (d *dialect) createOrReplace(r adapters.Replacement, old ownPolicies) string {
	kind, copies := standard.Kind(r.View), ""
	if r.Old != nil {
		copies = " COPY GRANTS"
		if old.tags {
			copies += " COPY TAGS"
		}
		if old.secure {
			kind = "SECURE " + kind
		}
	}
	return "CREATE OR REPLACE " + kind + " " + d.Name(r.Relation) + copies + " AS\n" + r.Query
}
