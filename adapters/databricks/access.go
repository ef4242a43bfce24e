package databricks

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

// AccessPolicies implements adapters.AccessControl.
func (d *dialect) AccessPolicies(ctx context.Context, c adapters.Conn, table schema.Relation) ([]string, error) {
	p, err := d.protection(ctx, c, table)
	names := standard.Map(p.own, accessPolicy.String)
	if p.singledOut {
		names = append(names, "tags or policies of its own")
	}
	return names, err
}

// AccessRefusal implements adapters.AccessControl.
func (d *dialect) AccessRefusal(ctx context.Context, c adapters.Conn, derived adapters.Derived) (*adapters.Refusal, error) {
	switch derived.Kind {
	case adapters.PrivateCopy:
		return nil, nil
	case adapters.AliasView:
		return d.aliasViewRefusal(ctx, c, derived)
	case adapters.Moved:
		return d.schemaRefusal(ctx, c, derived)
	}
	p, err := d.protection(ctx, c, derived.Original)
	if err != nil {
		return nil, err
	}
	if refusal := d.carryRefusal(p, derived); refusal != nil {
		return refusal, nil
	}
	return d.schemaRefusal(ctx, c, derived)
}

// carryRefusal says why a relation cannot be protected as its original is.
func (d *dialect) carryRefusal(p protection, derived adapters.Derived) *adapters.Refusal {
	if p.singledOut && (derived.Kind == adapters.Inheriting || derived.View) {
		return &adapters.Refusal{
			Reason: "a policy may go by the original's tags, or be set on it alone, and would not hold for a new table " +
				"or view from the start",
			Remedy: "Create the model's table yourself, with its tags and policies, and copy the rows that it is to " +
				"start with. The build then takes it over.",
		}
	}
	for _, s := range p.own {
		if derived.View {
			return standard.NotOnViews(s.String())
		}
		for _, column := range s.uses(d) {
			if d.Lacks(derived, column) {
				return standard.NeedsColumn(s.String(), column)
			}
		}
	}
	return nil
}

func (d *dialect) sameSchema(a, b schema.Relation) bool {
	return d.SameName(d.SchemaName(a), d.SchemaName(b))
}

// aliasViewRefusal lets a view pass that only its schema's readers can read, who can read the table too.
func (d *dialect) aliasViewRefusal(ctx context.Context, c adapters.Conn, alias adapters.Derived) (*adapters.Refusal, error) {
	if separateViewGrants(c) {
		return nil, nil
	}
	if !d.sameSchema(alias.Relation, alias.Shows) {
		return cloud.OwnersRights("the readers of the schema " + alias.Relation.Schema), nil
	}
	for _, r := range slices.Compact([]schema.Relation{alias.Original, alias.Relation}) {
		grants, err := d.grants(ctx, c, r)
		if at := slices.IndexFunc(grants, grant.reads); at >= 0 {
			return cloud.OwnersRights(grants[at].principal), nil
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

// schemaRefusal refuses a relation in a schema that lacks a policy which its original's has.
func (d *dialect) schemaRefusal(ctx context.Context, c adapters.Conn, derived adapters.Derived) (*adapters.Refusal, error) {
	if d.sameSchema(derived.Relation, derived.Original) {
		return nil, nil
	}
	var lists [2][]string
	for i, r := range []schema.Relation{derived.Original, derived.Relation} {
		var err error
		if lists[i], err = listPolicies(ctx, c, "SHOW EFFECTIVE POLICIES ON SCHEMA "+d.SchemaName(r)); err != nil &&
			adapters.Rejection(ctx, err) == nil {
			return nil, err
		}
	}
	lost := standard.Filter(lists[0], func(name string) bool { return !slices.Contains(lists[1], name) })
	if len(lost) == 0 {
		return nil, nil
	}
	return &adapters.Refusal{
		Reason: "its schema is not under these policies: " + strings.Join(lost, ", "),
		Remedy: "Create the schema " + derived.Relation.Schema + " if it is missing, and give it policies of those names.",
	}, nil
}

// settingPolicies gives the statements that set a table's filter and masks on another.
func (d *dialect) settingPolicies(table schema.Relation, own []accessPolicy, renamed map[string]string) []string {
	return standard.Map(own, func(s accessPolicy) string {
		call := s.spelled
		if lead, _, _ := d.Items(s.arguments); strings.Contains(s.arguments, "(") {
			call += lead + d.Renamed(s.arguments[len(lead):], renamed)
		}
		if s.masked == "" {
			return "ALTER TABLE " + d.Name(table) + " SET ROW FILTER " + call
		}
		return "ALTER TABLE " + d.Name(table) + " ALTER COLUMN " + syntax.Quote(d.NewName(s.masked, renamed)) +
			" SET MASK " + call
	})
}

// replaceDerived is Replace for a private table, an inheriting relation or a new alias view. plain makes one
// that needs nothing before it has rows.
func (d *dialect) replaceDerived(
	ctx context.Context, c adapters.Conn, r adapters.Replacement, l layout, plain func() (int64, error),
) (int64, error) {
	original := cmp.Or(r.AccessFrom, r.CopyOf, r.Shows)
	var p protection
	var grants []grant
	var err error
	if r.Shows.IsZero() {
		if p, err = d.protection(ctx, c, original); err != nil {
			return 0, err
		}
	}
	if r.Private {
		if p.isZero() && !original.IsZero() {
			return plain()
		}
		return d.secured(l, func(empty schema.Relation) error {
			if original.IsZero() {
				// The rows may be any table's.
				described, err := d.describe(ctx, c, empty)
				if p.singledOut = !inHiveMetastore(described); err != nil {
					return err
				}
			}
			return d.close(ctx, c, empty, p)
		}).Replace(ctx, c, d.Dialect, r)
	}
	if grants, err = d.grants(ctx, c, original); err != nil {
		return 0, err
	}
	if !r.Shows.IsZero() && !separateViewGrants(c) {
		grants = standard.Filter(grants, grant.isDenial)
	}
	if p.hidesRows() {
		inheriting, err := cloud.InheritingOf(ctx, c, d, r)
		if err != nil {
			return 0, err
		}
		if refusal := d.carryRefusal(p, inheriting); refusal != nil {
			return 0, refusal.Exposure(r.Relation, original)
		}
	}
	if r.View || p.isZero() {
		rows, err := plain()
		if err != nil {
			return 0, err
		}
		return rows, standard.Run(ctx, c, d.granting(adapters.Table{Relation: r.Relation, View: r.View}, grants)...)
	}
	return d.secured(l, func(empty schema.Relation) error {
		err := standard.Run(ctx, c, append(d.settingPolicies(empty, p.own, r.Renamed),
			d.granting(adapters.Table{Relation: empty}, grants)...)...)
		if adapters.Rejection(ctx, err) != nil {
			return diag.EasierToRead.Errorf("%s cannot be given the filter, masks and grants of %s: %v", r.Relation,
				original, err).
				WithHint("Grant EXECUTE on their functions to moult's principal, and keep the types of the columns " +
					"that they use.")
		}
		return err
	}).Replace(ctx, c, d.Dialect, r)
}
