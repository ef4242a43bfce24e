package bigquery

import (
	"context"
	"net/http"
	"slices"
	"strings"

	rest "google.golang.org/api/bigquery/v2"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

const rowPolicies = "row access policies"

// accessPolicies lists the ways in which a table hides rows or values. A table made from a query has none of them.
func (s *session) accessPolicies(ctx context.Context, table schema.Relation) (accessPolicies []string, err error) {
	ref := s.table(table)
	// The client's metadata lacks the policies that are put straight on a column.
	found, err := call(ctx, func(ctx context.Context) (*rest.Table, error) {
		return s.service.Tables.Get(ref.ProjectID, ref.DatasetID, ref.TableID).Context(ctx).Do()
	})
	if err != nil {
		return nil, failure(ctx, err, "")
	}
	if found.Schema != nil {
		accessPolicies = columnPolicies(found.Schema.Fields)
	}
	filtered, err := s.hasRowPolicies(ctx, table)
	if filtered {
		accessPolicies = append(accessPolicies, rowPolicies)
	}
	slices.Sort(accessPolicies)
	return slices.Compact(accessPolicies), err
}

func columnPolicies(fields []*rest.TableFieldSchema) (accessPolicies []string) {
	for _, f := range fields {
		if f.PolicyTags != nil && len(f.PolicyTags.Names) > 0 {
			accessPolicies = append(accessPolicies, "policy tags")
		}
		if len(f.DataPolicies) > 0 || f.DataPolicyList != nil && len(f.DataPolicyList.DataPolicies) > 0 {
			accessPolicies = append(accessPolicies, "data policies")
		}
		if f.DataGovernanceTagsInfo != nil && len(f.DataGovernanceTagsInfo.DataGovernanceTags) > 0 {
			accessPolicies = append(accessPolicies, "governance tags")
		}
		accessPolicies = append(accessPolicies, columnPolicies(f.Fields)...)
	}
	return accessPolicies
}

// hasRowPolicies asks a query's statistics where it may not list the policies.
func (s *session) hasRowPolicies(ctx context.Context, table schema.Relation) (bool, error) {
	ref := s.table(table)
	policies, err := call(ctx, func(ctx context.Context) (*rest.ListRowAccessPoliciesResponse, error) {
		return s.service.RowAccessPolicies.List(ref.ProjectID, ref.DatasetID, ref.TableID).Context(ctx).Do()
	})
	if !hasStatus(err, http.StatusForbidden) {
		return err == nil && len(policies.RowAccessPolicies) > 0, failure(ctx, err, "")
	}
	job, err := s.statement(ctx, "SELECT COUNT(*) AS n FROM "+newDialect().Name(table))
	if err != nil {
		return false, err
	}
	ended, err := call(ctx, func(ctx context.Context) (*rest.Job, error) {
		return s.service.Jobs.Get(job.ProjectID(), job.ID()).Location(job.Location()).Context(ctx).Do()
	})
	if err != nil || ended.Statistics == nil {
		return false, failure(ctx, err, "")
	}
	applied := ended.Statistics.RowLevelSecurityStatistics
	return applied != nil && applied.RowLevelSecurityApplied, nil
}

// readRefusal says what a table keeps from moult's principal, or is nil. A query would get
// masks and fewer rows with no error, but listing rows is refused without full access.
func (s *session) readRefusal(ctx context.Context, table schema.Relation) (*adapters.Refusal, error) {
	if s.seenWhole[table] || strings.HasPrefix(table.Name, adapters.StagePrefix) {
		return nil, nil
	}
	ref := s.table(table)
	_, err := call(ctx, func(ctx context.Context) (*rest.TableDataList, error) {
		return s.service.Tabledata.List(ref.ProjectID, ref.DatasetID, ref.TableID).MaxResults(1).Context(ctx).Do()
	})
	var accessPolicies []string
	if err = failure(ctx, err, ""); adapters.Rejection(ctx, err) != nil {
		accessPolicies, err = s.accessPolicies(ctx, table)
	}
	if err != nil || len(accessPolicies) == 0 {
		s.seenWhole[table] = err == nil
		return nil, err
	}
	return &adapters.Refusal{
		Reason: "its " + strings.Join(accessPolicies, " and ") + " hide a part of it from moult's principal",
		Remedy: "Give that principal a row access policy with FILTER USING (TRUE), and raw access to each guarded " +
			"column (Fine-Grained Reader for a policy tag).",
	}, nil
}

// checkSeen fails unless moult's principal sees all of a table.
func (s *session) checkSeen(ctx context.Context, table schema.Relation) error {
	readRefusal, err := s.readRefusal(ctx, table)
	if readRefusal == nil {
		return err
	}
	return diag.ObjectInTheWay.Errorf("%s cannot be written or copied: %s", table, readRefusal.Reason).
		WithHint("Nothing was changed. %s", readRefusal.Remedy)
}

// DeltaRefusal implements adapters.AccessControl. Inspect has made the stricter check.
func (*dialect) DeltaRefusal(context.Context, adapters.Conn, schema.Relation, []string) (*adapters.Refusal, error) {
	return nil, nil
}

// CopyRefusal implements adapters.AccessControl.
func (*dialect) CopyRefusal(ctx context.Context, c adapters.Conn, table schema.Relation) (*adapters.Refusal, error) {
	s, err := adapters.Session[*session](c)
	if err != nil {
		return nil, err
	}
	return s.readRefusal(ctx, table)
}

// refill rebuilds a table by replacing its rows, since CREATE OR REPLACE would drop the table's access policies.
func (t *table) refill(ctx context.Context, r adapters.Replacement, columns []schema.Column) (int64, error) {
	err := t.s.checkSeen(ctx, t.name)
	if err == nil && !r.Archive.IsZero() {
		err = t.d.Copy(ctx, t.c, t.name, r.Archive)
	}
	if err == nil {
		err = standard.Run(ctx, t.c, t.refilling(r, columns))
	}
	if err != nil {
		return 0, err
	}
	return t.refilled(ctx, r)
}

// refilling is the statement that exchanges a table's rows for a replacement's.
func (t *table) refilling(r adapters.Replacement, columns []schema.Column) string {
	d, source, names := t.d, "(\n"+r.Query+"\n)", schema.Names(columns)
	if !r.From.IsZero() {
		source = d.Name(r.From)
	}
	return "MERGE INTO " + d.Name(t.name) + " AS t USING " + source + " AS s ON FALSE\n" +
		"WHEN NOT MATCHED THEN INSERT (" + d.List("", names) + ") VALUES (" + d.List("s.", names) +
		")\nWHEN NOT MATCHED BY SOURCE THEN DELETE"
}

// refilled drops the table that the rows came from, and counts them.
func (t *table) refilled(ctx context.Context, r adapters.Replacement) (int64, error) {
	if !r.From.IsZero() {
		if err := t.d.Drop(ctx, t.c, adapters.Table{Relation: r.From}); err != nil {
			return 0, err
		}
	}
	return t.d.Count(ctx, t.c, t.name)
}

func rebuildWouldLose(table schema.Relation, accessPolicies []string) error {
	return diag.ObjectInTheWay.Errorf("rebuilding %s with other columns, another layout or as a view would drop its %s",
		table, strings.Join(accessPolicies, " and ")).
		WithHint("Nothing was changed. Alter the table by hand to fit the model, or remove them, build, and put them back.")
}
