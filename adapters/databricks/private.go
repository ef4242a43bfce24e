package databricks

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

// protection is what keeps a table from users who may read its schema, and so could read any new table there.
type protection struct {
	own []accessPolicy
	// singledOut means that a policy may go by the table's tags, or is on the table itself.
	singledOut bool
	denials    []grant
}

func (p protection) hidesRows() bool { return len(p.own) > 0 || p.singledOut }

func (p protection) isZero() bool { return !p.hidesRows() && len(p.denials) == 0 }

func (d *dialect) protection(ctx context.Context, c adapters.Conn, table schema.Relation) (p protection, err error) {
	if table.IsZero() {
		return p, nil
	}
	described, err := d.describe(ctx, c, table)
	if described == nil {
		return p, err
	}
	if tableFact(described, "Catalog") == "hive_metastore" {
		grants, err := d.grants(ctx, c, table)
		return protection{denials: standard.Filter(grants, grant.isDenial)}, err
	}
	p.own = accessPolicies(described)
	policies, err := d.policies(ctx, c, table)
	if failure := adapters.Rejection(ctx, err); failure != nil {
		p.singledOut, err = !outsideUnityCatalog(described, failure), nil
	}
	if len(policies) == 0 {
		return p, err
	}
	p.singledOut, err = d.isSingledOut(ctx, c, table)
	return p, err
}

// isSingledOut reports whether a table has tags or policies of its own, or may have.
func (d *dialect) isSingledOut(ctx context.Context, c adapters.Conn, table schema.Relation) (bool, error) {
	views := d.SchemaName(schema.Relation{Database: table.Database, Schema: "information_schema"})
	about := " WHERE schema_name = " + literal(strings.ToLower(table.Schema)) + " AND table_name = " +
		literal(strings.ToLower(table.Name))
	tags, err := c.Query(ctx, "SELECT tag_name FROM "+views+".table_tags"+about+" UNION ALL SELECT tag_name FROM "+
		views+".column_tags"+about)
	var policies []string
	if err == nil {
		policies, err = listPolicies(ctx, c, "SHOW POLICIES ON TABLE "+d.Name(table))
	}
	if adapters.Rejection(ctx, err) != nil {
		return true, nil
	}
	return len(tags.Values)+len(policies) > 0, err
}

// ownerFilterPrefix starts the name of a row filter that passes rows to one principal, whose digest follows.
const ownerFilterPrefix = "_moult_only_"

func (s accessPolicy) isOwnerFilter() bool {
	return strings.Contains("."+s.function, "."+ownerFilterPrefix)
}

func ownerFilter(ctx context.Context, c adapters.Conn) (name, principal string, err error) {
	rows, err := c.Query(ctx, "SELECT session_user()")
	principal = adapters.Text(rows.First())
	return ownerFilterPrefix + standard.Digest(principal), principal, err
}

// close keeps a copy from whom its original is kept. Nothing can take away what the schema
// grants, so the rows are filtered for all but moult's principal.
func (d *dialect) close(ctx context.Context, c adapters.Conn, table schema.Relation, original protection) error {
	err := standard.Run(ctx, c, d.granting(adapters.Table{Relation: table}, original.denials)...)
	if err != nil || !original.hidesRows() {
		return err
	}
	name, principal, err := ownerFilter(ctx, c)
	filter := d.Name(table.Sibling(name))
	if err == nil {
		err = d.CreateOnce(ctx, c, "CREATE FUNCTION IF NOT EXISTS "+filter+
			"() RETURNS BOOLEAN RETURN session_user() = "+literal(principal))
	}
	if err == nil {
		err = standard.Run(ctx, c, "ALTER TABLE "+d.Name(table)+" SET ROW FILTER "+filter+" ON ()")
	}
	if adapters.Rejection(ctx, err) != nil {
		return diag.EasierToRead.Errorf("%s cannot be closed to the readers of its schema: %v", table, err).
			WithHint("It is to hold rows of a table with a row filter, a mask or a policy. " +
				"Grant CREATE FUNCTION on the schema to moult's principal.")
	}
	return err
}

// secured makes tables in a layout, which secure is given while they are empty.
func (d *dialect) secured(l layout, secure func(empty schema.Relation) error) cloud.Secured {
	return cloud.Secured{
		Create: func(r adapters.Replacement) string {
			return d.createAs("CREATE OR REPLACE TABLE", r.Relation, l, r.Query)
		},
		Secure: func(empty adapters.Table) error { return secure(empty.Relation) },
	}
}

// Stage implements adapters.Operations.
func (d *dialect) Stage(
	ctx context.Context, c adapters.Conn, name, copyOf schema.Relation, query string,
) (schema.Relation, int64, error) {
	original, err := d.protection(ctx, c, copyOf)
	var rows int64
	switch {
	case err != nil:
	case original.isZero():
		rows, err = d.Fill(ctx, c, name, d.createAs("CREATE OR REPLACE TABLE", name, newLayout(), query))
	default:
		closed := d.secured(newLayout(), func(empty schema.Relation) error { return d.close(ctx, c, empty, original) })
		rows, err = closed.Fill(ctx, c, d.Dialect, adapters.Replacement{Relation: name, Query: query})
	}
	if err != nil {
		return name, 0, err
	}
	return name, rows, d.checkStage(ctx, c, name)
}

// Copy implements adapters.Operations. A shallow clone would lose its files to the original's VACUUM.
// The copy has the original's own filter and masks where it can, for a restore to find them.
func (d *dialect) Copy(ctx context.Context, c adapters.Conn, from, to schema.Relation) error {
	if err := adapters.CheckCopy(ctx, c, d, from); err != nil {
		return err
	}
	r := adapters.Replacement{Relation: to, Query: "SELECT * FROM " + d.Name(from)}
	original, err := d.protection(ctx, c, from)
	if err != nil {
		return err
	}
	if original.isZero() {
		return standard.Run(ctx, c, d.createAs("CREATE TABLE IF NOT EXISTS", to, newLayout(), r.Query))
	}
	if made, err := d.Exists(ctx, c, to); made || err != nil {
		return err
	}
	_, err = d.secured(newLayout(), func(empty schema.Relation) error {
		if len(original.own) > 0 && !original.singledOut {
			if err := standard.Run(ctx, c, d.settingPolicies(empty, original.own, nil)...); adapters.Rejection(ctx,
				err) == nil {
				return err
			}
		}
		return d.close(ctx, c, empty, original)
	}).Replace(ctx, c, d.Dialect, r)
	return err
}

// Conceal implements adapters.AccessControl.
func (d *dialect) Conceal(ctx context.Context, c adapters.Conn, table, copyOf schema.Relation) error {
	original, err := d.protection(ctx, c, copyOf)
	if err != nil || original.isZero() {
		return err
	}
	described, err := d.describe(ctx, c, table)
	if err != nil || slices.ContainsFunc(accessPolicies(described), accessPolicy.isOwnerFilter) {
		return err
	}
	return d.close(ctx, c, table, original)
}
