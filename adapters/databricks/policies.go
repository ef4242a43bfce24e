package databricks

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
)

// unexempted gives those of the names that the session's target does not list.
func unexempted(c adapters.Conn, names []string) []string {
	s, err := adapters.Session[*session](c)
	return standard.Filter(names, func(name string) bool {
		return err != nil || !s.exempt.Cover(name)
	})
}

// accessPolicy is a table's own row filter, or the mask of one of its columns.
type accessPolicy struct {
	// masked is empty for the row filter.
	masked string
	// function is a name, spelled the same with its quotes, and arguments the rest of the call.
	function, spelled, arguments string
}

var policyCall = regexp.MustCompile("(?s)^((?:`[^`]*`|[^\\s`(])*)(.*)$")

func newAccessPolicy(masked, call string) accessPolicy {
	parts := policyCall.FindStringSubmatch(call)
	return accessPolicy{masked, strings.ReplaceAll(parts[1], "`", ""), parts[1], parts[2]}
}

// accessPolicies reads DESCRIBE TABLE EXTENDED. The information schema has them too, but
// not under the columns that its documents give.
func accessPolicies(described [][]string) (found []accessPolicy) {
	if call := tableFact(described, "Row Filter"); call != "" {
		found = append(found, newAccessPolicy("", call))
	}
	for _, mask := range describedColumns(after(described, "# Column Masks")) {
		found = append(found, newAccessPolicy(mask.Name, mask.Type))
	}
	return found
}

func (s accessPolicy) String() string {
	if s.masked == "" {
		return "the row filter " + s.function
	}
	return "the mask " + s.function + " on " + s.masked
}

// uses names the columns without which an access policy is lost or broken.
func (s accessPolicy) uses(d *dialect) (columns []string) {
	if lead, _, _ := d.Items(s.arguments); strings.Contains(s.arguments, "(") {
		columns = standard.Map(d.ColumnsIn(s.arguments[len(lead):]), func(id parse.Ident) string { return id.Name })
	}
	if s.masked != "" {
		columns = append(columns, s.masked)
	}
	return columns
}

func (s accessPolicy) needs(d *dialect, column string) bool {
	return slices.ContainsFunc(s.uses(d), func(used string) bool { return d.SameName(used, column) })
}

func (s accessPolicy) remedy(d *dialect, table schema.Relation) string {
	drop := " DROP ROW FILTER;"
	if s.masked != "" {
		drop = " ALTER COLUMN " + syntax.Quote(s.masked) + " DROP MASK;"
	}
	return "Take it off, build, and set it again. Until then it hides nothing from readers:\nALTER TABLE " +
		d.Name(table) + drop
}

// policies names the filter and mask policies of a table, its schema, its catalog and
// the metastore, whoever and whichever tags they are for.
func (d *dialect) policies(ctx context.Context, c adapters.Conn, table schema.Relation) ([]string, error) {
	return listPolicies(ctx, c, "SHOW EFFECTIVE POLICIES ON TABLE "+d.Name(table))
}

func listPolicies(ctx context.Context, c adapters.Conn, show string) (names []string, err error) {
	rows, err := standard.Texts(ctx, c, show)
	for _, row := range rows {
		if row[1] != "GRANT" && row[1] != "DENY" {
			names = append(names, row[0])
		}
	}
	return names, err
}

var protectedRead = regexp.MustCompile(`\b(ROW_LEVEL_SECURITY|COLUMN_MASKS)_FEATURE_NOT_SUPPORTED`)

// policyApplies tries time travel, which Databricks refuses to a reader whom a policy
// applies to. A preview feature allows it, so false proves nothing.
func (d *dialect) policyApplies(ctx context.Context, c adapters.Conn, table schema.Relation) (bool, error) {
	newest, err := c.Query(ctx, "DESCRIBE HISTORY "+d.Name(table)+" LIMIT 1")
	if err == nil {
		_, err = c.Query(ctx, fmt.Sprintf("SELECT * FROM %s VERSION AS OF %d LIMIT 0", d.Name(table),
			adapters.Int(newest.First())))
	}
	if failure := adapters.Rejection(ctx, err); failure != nil {
		return protectedRead.MatchString(failure.Message), nil
	}
	return false, err
}

const exemptPrincipal = "Put the principal that moult signs in as in the policy's EXCEPT clause."

// CopyRefusal implements adapters.AccessControl. A missing table has no refusal.
func (d *dialect) CopyRefusal(ctx context.Context, c adapters.Conn, table schema.Relation) (*adapters.Refusal, error) {
	return d.readRefusal(ctx, c, table, "the copy would hold", func(accessPolicy) bool { return true })
}

// DeltaRefusal implements adapters.AccessControl.
func (d *dialect) DeltaRefusal(
	ctx context.Context, c adapters.Conn, table schema.Relation, compared []string,
) (*adapters.Refusal, error) {
	return d.readRefusal(ctx, c, table, "it would be compared with", func(s accessPolicy) bool {
		return s.masked == "" || slices.ContainsFunc(compared,
			func(column string) bool { return d.SameName(column, s.masked) })
	})
}

// readRefusal refuses for each of a table's own filters and masks that matters, and for every policy over the table,
// unless the target names them as exempt. The list of policies does not say to whom or to which columns they apply.
func (d *dialect) readRefusal(
	ctx context.Context, c adapters.Conn, table schema.Relation, effect string, matters func(accessPolicy) bool,
) (*adapters.Refusal, error) {
	described, err := d.describe(ctx, c, table)
	if described == nil {
		return nil, err
	}
	policies, err := d.policies(ctx, c, table)
	switch failure := adapters.Rejection(ctx, err); {
	case failure == nil && err != nil:
		return nil, err
	case failure != nil && !outsideUnityCatalog(described, failure) && len(unexempted(c, []string{cloud.ExemptFromAll})) > 0:
		return &adapters.Refusal{
			Reason: "its policies, which may hide rows or values from moult, cannot be listed: " + failure.Message,
			Remedy: "Grant READ METADATA or MANAGE on the table. If no row filter or column mask hides anything " +
				"from moult, set `" + cloud.ExemptKey + ": all` in the target.",
		}, nil
	}
	own, names := accessPolicies(described), slices.Clone(policies)
	for _, s := range standard.Filter(own, matters) {
		if !s.isOwnerFilter() {
			names = append(names, s.function)
		} else if mine, _, err := ownerFilter(ctx, c); err != nil {
			return nil, err
		} else if !strings.HasSuffix(s.function, mine) {
			return &adapters.Refusal{
				Reason: "moult closed it for another principal, with " + s.String(),
				Remedy: "Sign in as that principal, or take the filter off: ALTER TABLE " + d.Name(table) +
					" DROP ROW FILTER;",
			}, nil
		}
	}
	if refusal := unlessExempt(c, effect, names); refusal != nil || len(own) > 0 {
		return refusal, nil
	}
	refusal, err := d.ifApplied(ctx, c, table, policies)
	if refusal != nil {
		refusal.Reason = "despite " + cloud.ExemptKey + ", " + refusal.Reason
	}
	return refusal, err
}

// unlessExempt refuses if the target does not list all of these filters, masks and policies.
func unlessExempt(c adapters.Conn, effect string, names []string) *adapters.Refusal {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	unknown := unexempted(c, names)
	if len(unknown) == 0 {
		return nil
	}
	return &adapters.Refusal{
		Reason: effect + " only what these row filters or column masks let moult read: " + strings.Join(unknown, ", "),
		Remedy: "Exempt the principal that moult signs in as, by a policy's EXCEPT clause or inside the function. " +
			"Then say so in the target: `" +
			cloud.ExemptKey + ": " + strings.Join(names, ", ") + "`.",
	}
}

// ifApplied refuses if one of a table's policies is seen to apply to moult. It is for
// tables with no filter or mask of their own, which would bar time travel for every reader.
func (d *dialect) ifApplied(
	ctx context.Context, c adapters.Conn, table schema.Relation, policies []string,
) (*adapters.Refusal, error) {
	if len(policies) == 0 {
		return nil, nil
	}
	if applies, err := d.policyApplies(ctx, c, table); !applies {
		return nil, err
	}
	return &adapters.Refusal{Reason: "Databricks applies one of these policies to moult: " +
		strings.Join(policies, ", "), Remedy: exemptPrincipal}, nil
}

// outsideUnityCatalog recognises a table outside Unity Catalog, and compute that does not
// know the statement. Such compute cannot read a table that a policy protects.
func outsideUnityCatalog(described [][]string, failure *adapters.Error) bool {
	return classOf(failure) == "PARSE_SYNTAX_ERROR" || inHiveMetastore(described)
}

func inHiveMetastore(described [][]string) bool {
	return slices.Contains([]string{"hive_metastore", "spark_catalog"}, tableFact(described, "Catalog"))
}

// checkStage fails for a table that moult has just filled, if a policy on all new tables may apply to it.
func (d *dialect) checkStage(ctx context.Context, c adapters.Conn, stage schema.Relation) error {
	if policies, err := d.policies(ctx, c, stage); err == nil && len(policies) == 0 || classOf(err) == "PARSE_SYNTAX_ERROR" {
		return nil
	}
	refusal, err := d.CopyRefusal(ctx, c, stage)
	if refusal == nil {
		return err
	}
	return diag.ObjectInTheWay.Errorf("moult cannot read back the rows that it staged in %s: %s", stage.Schema,
		refusal.Reason).WithHint("%s", refusal.Remedy)
}

// checkPoliciesKept fails if a rebuild would lose or break the table's own filter or masks.
// CREATE OR REPLACE keeps them, but knows their columns only by name.
func (d *dialect) checkPoliciesKept(ctx context.Context, c adapters.Conn, r adapters.Replacement) error {
	described, err := d.describe(ctx, c, r.Relation)
	own := accessPolicies(described)
	if len(own) == 0 {
		return err
	}
	refuse := func(s accessPolicy, how string) error {
		return diag.ObjectInTheWay.Errorf("%s would lose %s, since %s", r.Relation, s, how).
			WithHint("%s", s.remedy(d, r.Relation))
	}
	if r.View {
		return refuse(own[0], "it becomes a view")
	}
	if !r.From.IsZero() {
		if moved, err := d.Moved(ctx, c, r.From, r.Relation); moved || err != nil {
			return err
		}
		r.Query = "SELECT * FROM " + d.Name(r.From)
	}
	next, err := c.Describe(ctx, r.Query)
	if err != nil {
		return err
	}
	for _, column := range describedColumns(described) {
		if _, kept := d.Find(next, column.Name); kept && d.SameName(d.NewName(column.Name, r.Renamed), column.Name) {
			continue
		}
		if at := slices.IndexFunc(own, func(s accessPolicy) bool { return s.needs(d, column.Name) }); at >= 0 {
			return refuse(own[at], "the rebuild renames or drops "+column.Name)
		}
	}
	return nil
}
