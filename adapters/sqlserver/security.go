package sqlserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// masks gives the dynamic data masks of from, to be put on to. None needs removing:
// a mask follows a rename, and ALTER COLUMN takes it off unasked.
func (d *dialect) masks(ctx context.Context, c adapters.Conn, from, to schema.Relation) ([]attachment, error) {
	rows, err := standard.Texts(ctx, c, "SELECT name, masking_function FROM sys.masked_columns WHERE is_masked = 1 "+
		"AND object_id = "+d.id(from)+" ORDER BY column_id")
	return standard.Map(rows, func(row []string) attachment {
		return attachment{
			kind: mask, name: row[0], head: "ALTER TABLE " + d.local(to) + " ALTER COLUMN ", body: quote(row[0]),
			tail: " ADD MASKED WITH (FUNCTION = " + text(row[1]) + ")",
		}
	}), err
}

// predicates gives what security policies have on from, to be put on to.
func (d *dialect) predicates(ctx context.Context, c adapters.Conn, from, to schema.Relation) ([]attachment, error) {
	rows, err := standard.Texts(ctx, c, `SELECT OBJECT_SCHEMA_NAME(object_id), OBJECT_NAME(object_id), predicate_type_desc, predicate_definition, operation_desc
FROM sys.security_predicates WHERE target_object_id = `+d.id(from)+` ORDER BY object_id, security_predicate_id`)
	return standard.Map(rows, func(row []string) attachment {
		policy, call := schema.Relation{Schema: row[0], Name: row[1]}, row[3]
		if strings.HasPrefix(call, "(") {
			call = call[1 : len(call)-1]
		}
		function, arguments, _ := d.Items(call)
		alter := "ALTER SECURITY POLICY " + d.Name(policy)
		on := func(table schema.Relation) string { return strings.TrimSuffix(" ON "+d.local(table)+" "+row[4], " ") }
		return attachment{
			kind: predicate, name: policy.String(), isText: true, remove: alter + " DROP " + row[2] + " PREDICATE" + on(from),
			head: alter + " ADD " + row[2] + " PREDICATE " + function, body: "(" + strings.Join(arguments, ", ") + ")",
			tail: on(to),
		}
	}), err
}

// liftPredicates takes the security predicates off a relation, as they would stop a rename or a drop.
func (d *dialect) liftPredicates(ctx context.Context, c adapters.Conn, from, to schema.Relation) ([]attachment, error) {
	predicates, err := d.predicates(ctx, c, from, to)
	if err != nil {
		return nil, err
	}
	return predicates, detach(ctx, c, predicates)
}

// accessPolicies is masks and then predicates, which would stop a mask from being added.
func (d *dialect) accessPolicies(ctx context.Context, c adapters.Conn, from, to schema.Relation) ([]attachment, error) {
	masks, err := d.masks(ctx, c, from, to)
	if err != nil {
		return nil, err
	}
	predicates, err := d.predicates(ctx, c, from, to)
	return append(masks, predicates...), err
}

// policiesUnseen is a condition: the catalog may keep security policies from moult's user.
const policiesUnseen = "HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'VIEW DEFINITION') = 0"

// DeltaRefusal implements adapters.AccessControl. Inspect has made the stricter check.
func (*dialect) DeltaRefusal(context.Context, adapters.Conn, schema.Relation, []string) (*adapters.Refusal, error) {
	return nil, nil
}

// CopyRefusal implements adapters.AccessControl. The server gives no error for what it
// hides, so a copy would hold the masks and lack the rows.
func (d *dialect) CopyRefusal(ctx context.Context, c adapters.Conn, table schema.Relation) (*adapters.Refusal, error) {
	// Before SQL Server 2022, UNMASK is no right on a column, and asking for it gives NULL.
	masked, err := standard.Column(ctx, c, "SELECT name FROM sys.masked_columns WHERE is_masked = 1 AND object_id = "+
		d.id(table)+
		" AND COALESCE(HAS_PERMS_BY_NAME("+text(d.local(table))+", 'OBJECT', 'UNMASK', name, 'COLUMN'), "+
		"HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'UNMASK'), 0) = 0 ORDER BY column_id")
	if err != nil {
		return nil, err
	}
	if len(masked) > 0 {
		return &adapters.Refusal{
			Reason: "moult's user gets masks in place of the values of " + strings.Join(masked, ", "),
			Remedy: "Grant UNMASK to that user.",
		}, nil
	}
	policies, err := standard.Column(ctx, c,
		"SELECT OBJECT_NAME(object_id) FROM sys.security_predicates WHERE predicate_type = 0 AND target_object_id = "+
			d.id(table)+
			" UNION ALL SELECT 'that it may not see' WHERE "+policiesUnseen)
	if err != nil || len(policies) == 0 {
		return nil, err
	}
	counts, err := c.Query(ctx, "SELECT COUNT_BIG(*), (SELECT SUM(p.[rows]) FROM sys.partitions AS p WHERE p.index_id "+
		"IN (0, 1) AND p.object_id = "+
		d.id(table)+") FROM "+d.local(table))
	if err != nil {
		return nil, err
	}
	seen, stored := adapters.Int(counts.Values[0][0]), adapters.Int(counts.Values[0][1])
	if seen >= stored {
		return nil, nil
	}
	return &adapters.Refusal{
		Reason: fmt.Sprintf("the security policy %s shows moult's user %d of %d rows", strings.Join(policies, ", "),
			seen, stored),
		Remedy: "Let the policy's function pass every row for that user. " +
			"If it does, correct the server's count with DBCC UPDATEUSAGE ... WITH COUNT_ROWS.",
	}, nil
}

// checkSeen fails unless moult's user sees all of a table.
func (d *dialect) checkSeen(ctx context.Context, c adapters.Conn, table schema.Relation) error {
	refusal, err := d.CopyRefusal(ctx, c, table)
	if refusal == nil {
		return err
	}
	return diag.ObjectInTheWay.Errorf("%s cannot be written or copied: %s", table, refusal.Reason).
		WithHint("Nothing was changed. %s", refusal.Remedy)
}

// Refusal implements adapters.Operations. A dropped column may have been renamed unnoticed, and its values would then
// be written to a column that no policy protects.
func (d *dialect) Refusal(
	ctx context.Context, c adapters.Conn, table schema.Relation, change adapters.Change,
) (*adapters.Refusal, error) {
	if refusal, err := d.CopyRefusal(ctx, c, table); refusal != nil || err != nil || change.Kind != adapters.Drop {
		return refusal, err
	}
	accessPolicies, err := d.accessPolicies(ctx, c, table, table)
	at := slices.IndexFunc(accessPolicies, func(a attachment) bool { return d.Mentions(a.body, change.Column.Name) })
	if at < 0 {
		return nil, err
	}
	return &adapters.Refusal{
		Reason: "the " + accessPolicies[at].kind + " " + accessPolicies[at].name + " would be lost",
		Remedy: "If the column was renamed, declare migrate_from. Otherwise remove the " + accessPolicies[at].kind +
			" from it first.",
	}, nil
}
