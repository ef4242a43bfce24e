package snowflake

import (
	"context"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// accessPolicy is a policy or a tag that may keep rows or values from a role.
type accessPolicy struct {
	// name is the tag's, for a policy that a tag carries.
	name  string
	isTag bool
	// column is empty for a policy on the rows.
	column string
}

func accessPolicyOf(line map[string]string) accessPolicy {
	column := line["REF_COLUMN_NAME"] + line["COLUMN_NAME"]
	if line["TAG_NAME"] != "" {
		return accessPolicy{line["TAG_DATABASE"] + "." + line["TAG_SCHEMA"] + "." + line["TAG_NAME"], true, column}
	}
	return accessPolicy{line["POLICY_DB"] + "." + line["POLICY_SCHEMA"] + "." + line["POLICY_NAME"], false, column}
}

// references calls a function of the information schema that the table is in.
func (d *dialect) references(
	ctx context.Context, c adapters.Conn, table schema.Relation, function, arguments string,
) ([]map[string]string, error) {
	return records(ctx, c, "SELECT * FROM TABLE("+d.informationSchema(table)+"."+function+"("+arguments+"))")
}

// listedPolicies proves nothing by an empty list: a role without APPLY on a policy gets an error or no row.
func (d *dialect) listedPolicies(ctx context.Context, c adapters.Conn, table schema.Relation) ([]map[string]string, error) {
	lines, err := d.references(ctx, c, table, "POLICY_REFERENCES",
		"REF_ENTITY_NAME => "+syntax.QuoteString(d.Name(table))+", REF_ENTITY_DOMAIN => 'TABLE'")
	if adapters.Rejection(ctx, err) != nil {
		return nil, nil
	}
	return lines, err
}

// listedTags has those of the schema, the database and the account too.
func (d *dialect) listedTags(ctx context.Context, c adapters.Conn, table schema.Relation) ([]map[string]string, error) {
	return d.references(ctx, c, table, "TAG_REFERENCES_ALL_COLUMNS", syntax.QuoteString(d.Name(table))+", 'TABLE'")
}

func exemptions(c adapters.Conn) cloud.Exemptions {
	if s, err := adapters.Session[*session](c); err == nil {
		return s.exempt
	}
	return ""
}

// schemaTags lists those that a new table in in's schema would inherit.
func (d *dialect) schemaTags(ctx context.Context, c adapters.Conn, in schema.Relation) ([]map[string]string, error) {
	return d.references(ctx, c, in, "TAG_REFERENCES", syntax.QuoteString(d.SchemaName(in))+", 'SCHEMA'")
}

// checkStage fails if a table that moult is about to fill and read back may inherit a mask.
func (d *dialect) checkStage(ctx context.Context, c adapters.Conn, stage schema.Relation) error {
	if exemptions(c).Cover(cloud.ExemptFromAll) {
		return nil
	}
	tags, err := d.schemaTags(ctx, c, stage)
	if isMissing(err) {
		return nil // for `plan --sql`, the schema may be there only on paper
	}
	refusal := unlessExempt(c, "they would be read back as", standard.Map(tags, accessPolicyOf), false)
	if refusal == nil {
		return err
	}
	return diag.ObjectInTheWay.Errorf("cannot stage rows in %s: %s", stage.Schema, refusal.Reason).
		WithHint("%s", refusal.Remedy)
}

// CopyRefusal implements adapters.AccessControl. Snowflake does not tell whether a policy spares a role.
func (d *dialect) CopyRefusal(ctx context.Context, c adapters.Conn, table schema.Relation) (*adapters.Refusal, error) {
	if exemptions(c).Cover(cloud.ExemptFromAll) {
		return nil, nil
	}
	policies, err := d.listedPolicies(ctx, c, table)
	if err != nil {
		return nil, err
	}
	tags, err := d.listedTags(ctx, c, table)
	if err != nil {
		return nil, err
	}
	definition, err := d.definition(ctx, c, table)
	if err != nil {
		return nil, err
	}
	g, accessPolicies := ownPoliciesIn(definition), standard.Map(slices.Concat(policies, tags), accessPolicyOf)
	listsOwn := slices.ContainsFunc(accessPolicies, func(s accessPolicy) bool { return !s.isTag })
	return unlessExempt(c, "a copy would hold", accessPolicies, g.policies && !listsOwn || g.tags && len(tags) == 0), nil
}

// DeltaRefusal implements adapters.AccessControl. Every tag that a compared column has
// or inherits counts, as a role without APPLY cannot see whether it carries a policy.
func (d *dialect) DeltaRefusal(
	ctx context.Context, c adapters.Conn, table schema.Relation, compared []string,
) (*adapters.Refusal, error) {
	if exemptions(c).Cover(cloud.ExemptFromAll) {
		return nil, nil
	}
	g, err := d.ownPolicies(ctx, c, table)
	if err != nil || !g.policies && !g.tags {
		return nil, err // checkStage answers for the tags of its schema
	}
	isCompared := func(column string) bool { return slices.Contains(compared, column) }
	lines, err := d.listedPolicies(ctx, c, table)
	if err != nil {
		return nil, err
	}
	lines = standard.Filter(lines, func(line map[string]string) bool {
		return line["POLICY_KIND"] == "ROW_ACCESS_POLICY" || line["POLICY_KIND"] == "MASKING_POLICY" &&
			isCompared(line["REF_COLUMN_NAME"])
	})
	tagged := standard.Filter(g.tagged, isCompared)
	tags, err := d.listedTags(ctx, c, table)
	if err != nil {
		return nil, err
	}
	tags = standard.Filter(tags, func(line map[string]string) bool {
		return line["LEVEL"] != "COLUMN" || isCompared(line["COLUMN_NAME"])
	})
	lines = append(lines, tags...)
	tableTagged := slices.ContainsFunc(g.clauses, func(c clause) bool { return c.kind == "TAG" && c.column == "" })

	accessPolicies := standard.Map(lines, accessPolicyOf)
	hasPolicy, hasTag := map[string]bool{}, map[string]bool{}
	for _, s := range accessPolicies {
		if s.isTag {
			hasTag[s.column] = true
		} else {
			hasPolicy[s.column] = true
		}
	}
	unnamed := g.filtered && !hasPolicy[""] || tableTagged && len(hasTag) == 0 ||
		slices.ContainsFunc(g.masked, func(column string) bool { return isCompared(column) && !hasPolicy[column] }) ||
		slices.ContainsFunc(tagged, func(column string) bool { return !hasTag[column] })
	return unlessExempt(c, "it would be compared with", accessPolicies, unnamed), nil
}

// unlessExempt refuses for access policies that the target does not list, or for one that only the DDL shows.
func unlessExempt(c adapters.Conn, effect string, accessPolicies []accessPolicy, unnamed bool) *adapters.Refusal {
	names := slices.Compact(slices.Sorted(slices.Values(standard.Map(accessPolicies,
		func(s accessPolicy) string { return s.name }))))
	if !unnamed && !slices.ContainsFunc(names, func(name string) bool { return !exemptions(c).Cover(name) }) {
		return nil
	}
	list := strings.Join(names, ", ")
	what := "these policies, or those of these tags, show to the role: " + list
	if unnamed {
		what, list = "a policy, whose name the role may not see, shows to it", cloud.ExemptFromAll
	}
	return &adapters.Refusal{
		Reason: effect + " only what " + what,
		Remedy: "Build with a role that is shown every row and value, and say so in the target: `" + cloud.ExemptKey +
			": " + list + "`.",
	}
}
