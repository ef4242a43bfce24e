package databricks

import (
	"context"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

const movedFrom = ownPrefix + "movedFrom"

// CreateSchema implements adapters.Operations. Asking first spares the right to
// create schemas where the schema is there.
func (d *dialect) CreateSchema(ctx context.Context, c adapters.Conn, in schema.Relation) error {
	if _, err := c.Query(ctx, "DESCRIBE SCHEMA "+d.SchemaName(in)); !isMissing(err) {
		return err
	}
	return d.Dialect.CreateSchema(ctx, c, in)
}

// CreateTable implements adapters.Operations.
func (d *dialect) CreateTable(ctx context.Context, c adapters.Conn, table schema.Relation, columns []schema.Column) error {
	return d.CreateOnce(ctx, c, "CREATE TABLE IF NOT EXISTS "+d.Name(table)+" ("+d.Definitions(columns)+")"+
		newLayout().clauses(d))
}

func (d *dialect) createAs(verb string, table schema.Relation, l layout, query string) string {
	return verb + " " + d.Name(table) + l.clauses(d) + " AS\n" + query
}

// CreateOrReplace implements standard.Creator for views. Replacing a view would drop its grants.
func (d *dialect) CreateOrReplace(r adapters.Replacement) string {
	if r.View && r.Old != nil {
		return "ALTER VIEW " + d.Name(r.Relation) + " AS\n" + r.Query
	}
	return d.Dialect.CreateOrReplace(r)
}

// Replace implements adapters.Operations. A table keeps its comment and
// properties, and so its protocol; its layout is the model's.
func (d *dialect) Replace(ctx context.Context, c adapters.Conn, r adapters.Replacement) (int64, error) {
	if err := standard.CheckPlain(r); err != nil {
		return 0, err
	}
	if !r.AccessFrom.IsZero() && r.View && r.Old != nil {
		// ALTER VIEW would keep the old one's grants.
		if err := cloud.Clear(ctx, c, d, r.Relation); err != nil {
			return 0, err
		}
		r.Old = nil
	}
	derived := r.Private || !r.AccessFrom.IsZero() || !r.Shows.IsZero() && r.Old == nil
	replacesTable := r.Old != nil && !r.Old.View
	if replacesTable && !derived {
		if err := d.checkPoliciesKept(ctx, c, r); err != nil {
			return 0, err
		}
	}
	if view := func() (int64, error) { return d.Dialect.Replace(ctx, c, r) }; r.View && derived {
		return d.replaceDerived(ctx, c, r, layout{}, view)
	} else if r.View {
		return view()
	}
	if !r.From.IsZero() {
		if err := d.checkStage(ctx, c, r.From); err != nil {
			return 0, err
		}
	}
	if len(r.Storage.PartitionBy) > 0 && len(r.Storage.ClusterBy) > 0 {
		return 0, diag.LayoutUnsupported.Errorf("%s has both partition_by and cluster_by, "+
			"and a Delta table can have only one", r.Relation).
			WithHint("Move the partition columns to the front of cluster_by.")
	}
	if len(r.Storage.ClusterBy) > maxClusterColumns {
		return 0, diag.LayoutUnsupported.Errorf("%s has %d columns in cluster_by, and a Delta table can have %d",
			r.Relation, len(r.Storage.ClusterBy), maxClusterColumns).
			WithHint("Keep those that queries filter by most.")
	}
	l := newLayout()
	if replacesTable {
		old, err := d.detail(ctx, c, r.Relation)
		if err != nil && !isMissing(err) {
			return 0, err
		}
		if err == nil {
			l = old.layout
		}
	}
	l.partitionBy, l.clusterBy = r.Storage.PartitionBy, standard.Map(r.Storage.ClusterBy, syntax.Quote)
	l.autoClusters = l.autoClusters && len(l.partitionBy)+len(l.clusterBy) == 0
	for key, value := range l.properties {
		if strings.HasPrefix(key, constraintPrefix) || key == statsColumns {
			l.properties[key] = d.Renamed(value, r.Renamed)
		}
	}
	plain := func() (int64, error) {
		return cloud.Replace(ctx, c, d.Dialect, r, func(r adapters.Replacement) string {
			return d.createAs("CREATE OR REPLACE TABLE", r.Relation, l, r.Query)
		})
	}
	if derived {
		return d.replaceDerived(ctx, c, r, l, plain)
	}
	rows, err := plain()
	if replacesTable && classOf(err) == "DELTA_BLOCK_COLUMN_MAPPING_AND_CDC_OPERATION" {
		return 0, diag.ObjectInTheWay.Errorf("%s has a change data feed, so Delta lets no rebuild rename, "+
			"drop or retype a column", r.Relation).
			WithHint("%s", d.pauseFeed(r.Relation))
	}
	return rows, err
}

// Move implements adapters.Operations. RENAME TO stays within a catalog, and in
// the Hive metastore within a schema.
func (d *dialect) Move(ctx context.Context, c adapters.Conn, from adapters.Table, to schema.Relation) error {
	err := d.Dialect.Move(ctx, c, from, to)
	if adapters.Rejection(ctx, err) == nil || isMissing(err) || d.sameSchema(from.Relation, to) {
		return err
	}
	mover := cloud.Mover{MarkOf: func(copied schema.Relation) (string, error) {
		rows, err := standard.Texts(ctx, c, "SHOW TBLPROPERTIES "+d.Name(copied)+" ("+literal(movedFrom)+")")
		if len(rows) == 0 {
			return "", err
		}
		return rows[0][len(rows[0])-1], err
	}}
	if from.View {
		mover.Mark, mover.Copy, err = d.viewCopy(ctx, c, from.Relation, to)
	} else {
		mover.Mark, mover.Copy, err = d.tableCopy(ctx, c, from.Relation, to)
	}
	if err != nil {
		return err
	}
	grants, err := d.grants(ctx, c, from.Relation)
	if err != nil {
		return err
	}
	mover.Grants = d.granting(adapters.Table{Relation: to, View: from.View}, grants)
	return mover.Move(ctx, c, d.Dialect, from, to)
}

func (d *dialect) viewCopy(
	ctx context.Context, c adapters.Conn, from, to schema.Relation,
) (mark, statement string, err error) {
	rows, err := d.describe(ctx, c, from)
	query := tableFact(rows, "View Text")
	mark = standard.Digest(query)
	return mark, "CREATE OR REPLACE VIEW " + d.Name(to) + " TBLPROPERTIES (" + literal(movedFrom) + " = " +
		literal(mark) + ") AS\n" + query, err
}

func (d *dialect) tableCopy(
	ctx context.Context, c adapters.Conn, from, to schema.Relation,
) (mark, statement string, err error) {
	original, err := d.table(ctx, c, from)
	if err != nil {
		return "", "", err
	}
	lost, err := original.beyondCopy(ctx)
	if err != nil {
		return "", "", err
	}
	described, err := d.describe(ctx, c, from)
	if err != nil {
		return "", "", err
	}
	// Policies go by tags and by place, and the copy keeps neither. CheckCopy judges a refusal to list them.
	policies, err := d.policies(ctx, c, from)
	if err != nil && adapters.Rejection(ctx, err) == nil {
		return "", "", err
	}
	if len(policies)+len(accessPolicies(described)) > 0 {
		lost = append(lost, "row filters or column masks")
	}
	if len(lost) > 0 {
		return "", "", cloud.MoveWouldLose(from, to, lost)
	}
	if err := adapters.CheckCopy(ctx, c, d, from); err != nil {
		return "", "", err
	}
	original.properties[movedFrom] = original.id
	return original.id, d.createAs("CREATE OR REPLACE TABLE", to, original.layout, "SELECT * FROM "+d.Name(from)), nil
}

// Comment implements adapters.Operations. COMMENT ON TABLE serves a view too.
func (d *dialect) Comment(
	ctx context.Context, c adapters.Conn, table adapters.Table, comment *string, columns map[string]string,
) error {
	table.View = false
	return d.Dialect.Comment(ctx, c, table, comment, columns)
}
