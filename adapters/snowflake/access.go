package snowflake

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

func (d *dialect) ownPolicies(ctx context.Context, c adapters.Conn, r schema.Relation) (ownPolicies, error) {
	if r.IsZero() {
		return ownPolicies{}, nil
	}
	definition, err := d.definition(ctx, c, r)
	return ownPoliciesIn(definition), err
}

// AccessPolicies implements adapters.AccessControl.
func (d *dialect) AccessPolicies(ctx context.Context, c adapters.Conn, table schema.Relation) ([]string, error) {
	g, err := d.ownPolicies(ctx, c, table)
	return standard.Map(g.clauses, clause.String), err
}

// AccessRefusal implements adapters.AccessControl.
func (d *dialect) AccessRefusal(ctx context.Context, c adapters.Conn, derived adapters.Derived) (*adapters.Refusal, error) {
	switch derived.Kind {
	case adapters.AliasView:
		return d.aliasViewRefusal(ctx, c, derived)
	case adapters.Moved:
		return d.schemaRefusal(ctx, c, derived)
	}
	g, err := d.ownPolicies(ctx, c, derived.Original)
	if err != nil {
		return nil, err
	}
	if derived.Kind == adapters.Rebuilt {
		return d.rebuildRefusal(ctx, c, g, derived)
	}
	if refusal := d.carryRefusal(g, derived); refusal != nil {
		return refusal, nil
	}
	return d.schemaRefusal(ctx, c, derived)
}

// carryRefusal says why a table's policies and tags cannot be set on another relation.
func (d *dialect) carryRefusal(g ownPolicies, derived adapters.Derived) *adapters.Refusal {
	for _, clause := range g.clauses {
		switch {
		case derived.View:
			return &adapters.Refusal{
				Reason: "moult cannot set " + clause.String() + " on a view before that can be read",
				Remedy: "Make the model a table, or take it off, build, and set it on both.",
			}
		case clause.unnamed():
			return &adapters.Refusal{
				Reason: "the role may not see, and so cannot set, " + clause.String(),
				Remedy: "Grant the role APPLY on each policy and tag of the table.",
			}
		}
		for _, column := range clause.uses(d) {
			// A private copy of some columns has nothing to mask in the others.
			if d.Lacks(derived, column) && (derived.Kind == adapters.Inheriting || clause.column == "" ||
				!d.Lacks(derived, clause.column)) {
				return standard.NeedsColumn(clause.String(), column)
			}
		}
	}
	return nil
}

func (d *dialect) aliasViewRefusal(ctx context.Context, c adapters.Conn, alias adapters.Derived) (*adapters.Refusal, error) {
	if separateViewGrants(c) {
		return nil, nil
	}
	for _, r := range slices.Compact([]schema.Relation{alias.Original, alias.Relation}) {
		grants, err := d.grants(ctx, c, r)
		if at := slices.IndexFunc(grants, grant.reads); at >= 0 {
			return cloud.OwnersRights(grants[at].grantee), nil
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func separateViewGrants(c adapters.Conn) bool {
	s, err := adapters.Session[*session](c)
	return err == nil && s.separateViewGrants
}

// schemaRefusal refuses a relation in a schema that lacks a tag which its original inherits.
func (d *dialect) schemaRefusal(ctx context.Context, c adapters.Conn, derived adapters.Derived) (*adapters.Refusal, error) {
	if derived.Relation.Sibling("") == derived.Original.Sibling("") {
		return nil, nil
	}
	had, err := d.schemaTags(ctx, c, derived.Original)
	if len(had) == 0 {
		return nil, err
	}
	has, err := d.schemaTags(ctx, c, derived.Relation)
	if err != nil && adapters.Rejection(ctx, err) == nil {
		return nil, err
	}
	for _, tag := range had {
		if !slices.ContainsFunc(has, func(other map[string]string) bool {
			return accessPolicyOf(other) == accessPolicyOf(tag) && other["TAG_VALUE"] == tag["TAG_VALUE"]
		}) {
			return &adapters.Refusal{
				Reason: "its schema would not pass on the tag " + accessPolicyOf(tag).name + ", which may carry a policy",
				Remedy: "Create the schema " + derived.Relation.Schema +
					" if it is missing, and give it that tag with the same value.",
			}, nil
		}
	}
	return nil, nil
}

// secured makes a private table, an inheriting relation or a new alias view, with the access that it has to have.
func (d *dialect) secured(ctx context.Context, c adapters.Conn, r adapters.Replacement) (int64, error) {
	original := cmp.Or(r.AccessFrom, r.CopyOf, r.Shows)
	var g ownPolicies
	var grants []grant
	var err error
	if r.Shows.IsZero() {
		if g, err = d.ownPolicies(ctx, c, original); err != nil {
			return 0, err
		}
	}
	derived := adapters.Derived{Kind: adapters.Inheriting, Relation: r.Relation, Original: original}
	if len(g.clauses) > 0 {
		if derived, err = cloud.InheritingOf(ctx, c, d, r); err != nil {
			return 0, err
		}
		if r.Private {
			derived.Kind = adapters.PrivateCopy
		}
		if refusal := d.carryRefusal(g, derived); refusal != nil {
			return 0, refusal.Exposure(r.Relation, original)
		}
	}
	if !original.IsZero() {
		if grants, err = d.grants(ctx, c, original); err != nil {
			return 0, err
		}
	}
	wanted := grants
	if r.Private || !r.Shows.IsZero() && !separateViewGrants(c) {
		wanted = nil
	}
	if !r.Shows.IsZero() {
		grants = nil
	}
	return cloud.Secured{
		Create: func(r adapters.Replacement) string {
			return d.createOrReplace(r, ownPolicies{secure: g.secure && r.View})
		},
		Secure: func(empty adapters.Table) error {
			if err := d.carry(ctx, c, g, ownPolicies{}, empty.Relation, derived); err != nil {
				return err
			}
			return d.setGrants(ctx, c, empty, wanted, grants)
		},
	}.Replace(ctx, c, d.Dialect, r)
}

// carry sets on a table each of an original's policies and tags that the table lacks.
func (d *dialect) carry(
	ctx context.Context, c adapters.Conn, original, has ownPolicies, table schema.Relation, derived adapters.Derived,
) error {
	for _, clause := range original.clauses {
		if slices.Contains(has.clauses, clause) || clause.column != "" && d.Lacks(derived, clause.column) {
			continue
		}
		if err := standard.Run(ctx, c, "ALTER TABLE "+d.Name(table)+" "+clause.setting(d, derived.Renamed, has)); err != nil {
			return notSet(ctx, derived.Relation, "set "+clause.String(), err)
		}
	}
	return nil
}

// Conceal implements adapters.AccessControl.
func (d *dialect) Conceal(ctx context.Context, c adapters.Conn, table, copyOf schema.Relation) error {
	original, err := d.ownPolicies(ctx, c, copyOf)
	if len(original.clauses) == 0 {
		return err
	}
	has, err := d.ownPolicies(ctx, c, table)
	if err != nil {
		return err
	}
	derived := adapters.Derived{Kind: adapters.PrivateCopy, Relation: table, Original: copyOf}
	if derived.Columns, err = c.Describe(ctx, "SELECT * FROM "+d.Name(table)); err != nil {
		return err
	}
	if refusal := d.carryRefusal(original, derived); refusal != nil {
		return refusal.Exposure(table, copyOf)
	}
	return d.carry(ctx, c, original, has, table, derived)
}

// notSet explains a statement on grants or policies that Snowflake has refused.
func notSet(ctx context.Context, r schema.Relation, action string, err error) error {
	if adapters.Rejection(ctx, err) == nil {
		return err
	}
	hint := "Give the role APPLY on it, and keep the types of the columns that it uses."
	if !strings.HasPrefix(action, "set ") {
		hint = "In a schema with managed access, build with the role that owns the schema or has MANAGE GRANTS."
	}
	return diag.EasierToRead.Errorf("%s cannot be given its original's access, as moult cannot %s: %v", r, action, err).
		WithHint("%s", hint)
}
