package bigquery

import (
	"context"
	"slices"
	"strings"

	"cloud.google.com/go/bigquery"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/cloud"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// close keeps a table's rows from all but moult's principal. Nothing can take away what the dataset grants, but a row
// access policy hides every row from the principals that the policy does not name.
func (d *dialect) close(ctx context.Context, c adapters.Conn, table schema.Relation) error {
	user, err := c.Query(ctx, "SELECT SESSION_USER() AS principal")
	if err != nil {
		return err
	}
	member := adapters.Text(user.First())
	switch {
	case strings.HasPrefix(member, "principal:"):
	case strings.HasSuffix(member, ".gserviceaccount.com"):
		member = "serviceAccount:" + member
	default:
		member = "user:" + member
	}
	err = standard.Run(ctx, c, "CREATE ROW ACCESS POLICY IF NOT EXISTS moult_only ON "+d.Name(table)+
		" GRANT TO ("+syntax.QuoteString(member)+") FILTER USING (TRUE)")
	if adapters.Rejection(ctx, err) != nil {
		return diag.EasierToRead.Errorf("%s cannot be closed to the readers of its dataset: %v", table, err).
			WithHint("It is to hold rows of a guarded table. Give moult's principal bigquery.rowAccessPolicies.create " +
				"and setIamPolicy, as BigQuery Data Owner has.")
	}
	return err
}

// fillClosed makes a closed table from a query.
func (d *dialect) fillClosed(
	ctx context.Context, c adapters.Conn, r adapters.Replacement, create func(adapters.Replacement) string,
) (int64, error) {
	closed := cloud.Secured{Create: create,
		Secure: func(empty adapters.Table) error { return d.close(ctx, c, empty.Relation) }}
	rows, err := closed.Fill(ctx, c, d.Dialect, r)
	if err == nil && rows > 0 {
		err = d.checkReadBack(ctx, c, r.Relation, rows)
	}
	if err != nil {
		// Whoever finds the table takes it for closed.
		_ = standard.Cleanup(ctx, c, "DROP TABLE IF EXISTS "+d.Name(r.Relation))
	}
	return rows, err
}

// checkReadBack fails if a closed table is closed to moult too, who would take it for empty.
func (d *dialect) checkReadBack(ctx context.Context, c adapters.Conn, table schema.Relation, written int64) error {
	seen, err := d.Count(ctx, c, table)
	if err != nil || seen == written {
		return err
	}
	// A new policy may take a moment to hold.
	return standard.Transient("moult is shown %d of the %d rows that it wrote to %s, "+
		"whose row access policy names its SESSION_USER()", seen, written, table)
}

// Stage implements adapters.Operations.
func (d *dialect) Stage(
	ctx context.Context, c adapters.Conn, name, copyOf schema.Relation, query string,
) (schema.Relation, int64, error) {
	accessPolicies, err := d.AccessPolicies(ctx, c, copyOf)
	if err != nil {
		return name, 0, err
	}
	if len(accessPolicies) == 0 {
		return d.Dialect.Stage(ctx, c, name, copyOf, query)
	}
	rows, err := d.fillClosed(ctx, c, adapters.Replacement{Relation: name, Query: query}, d.CreateOrReplace)
	return name, rows, err
}

// replaceClosed is Replace for a private copy of a table that has access policies, or may have.
func (t *table) replaceClosed(ctx context.Context, r adapters.Replacement) (int64, error) {
	d, c := t.d, t.c
	if !r.From.IsZero() {
		r.Query = "SELECT * FROM " + d.Name(r.From)
	}
	columns, err := c.Describe(ctx, r.Query)
	if err != nil {
		return 0, err
	}
	l, err := d.layoutFor(r.Relation, r.Storage, columns, layout{})
	if err != nil {
		return 0, err
	}
	if err := d.Drop(ctx, c, adapters.Table{Relation: r.Relation}); err != nil {
		return 0, err
	}
	t.TableMetadata = &bigquery.TableMetadata{}
	rows, err := d.fillClosed(ctx, c, r, func(r adapters.Replacement) string { return t.createFromScratch(r, l, columns) })
	if err == nil && !r.From.IsZero() {
		err = d.Drop(ctx, c, adapters.Table{Relation: r.From})
	}
	return rows, err
}

// Conceal implements adapters.AccessControl.
func (d *dialect) Conceal(ctx context.Context, c adapters.Conn, table, copyOf schema.Relation) error {
	accessPolicies, err := d.AccessPolicies(ctx, c, copyOf)
	if len(accessPolicies) == 0 {
		return err
	}
	if closed, err := d.isClosed(ctx, c, table); closed || err != nil {
		return err
	}
	return d.close(ctx, c, table)
}

// isClosed reports whether a table of moult's own has row access policies.
func (d *dialect) isClosed(ctx context.Context, c adapters.Conn, table schema.Relation) (bool, error) {
	if !strings.HasPrefix(table.Name, ownPrefix) {
		return false, nil
	}
	accessPolicies, err := d.AccessPolicies(ctx, c, table)
	return slices.Contains(accessPolicies, rowPolicies), err
}

// alterClosed changes a closed table by a copy that is closed too, as BigQuery renames
// and drops no column under a row access policy.
func (t *table) alterClosed(ctx context.Context, changes []adapters.Change) error {
	d, columns := t.d, columnsOf(t.Schema)
	values := standard.Map(columns, func(c schema.Column) string { return "_moult_row." + syntax.Quote(c.Name) })
	if changes = d.Pending(columns, changes); len(changes) == 0 {
		return nil
	}
	for _, change := range changes {
		switch at := slices.IndexFunc(columns, func(c schema.Column) bool { return d.SameName(c.Name, change.Column.Name) }); {
		case change.Kind == adapters.Add:
			values = append(values, cast("NULL", change.Column.Type))
		case at < 0:
			return &adapters.Error{Message: t.name.String() + " has no column " + change.Column.Name, Offset: -1}
		case change.Kind == adapters.Drop:
			values = slices.Delete(values, at, at+1)
		case change.Kind == adapters.Retype:
			values[at] = d.Convert(values[at], columns[at].Type, change.To)
		}
		columns = d.Changed(columns, change)
	}
	side := adapters.Replacement{Relation: d.Side(t.name), Query: "SELECT " + strings.Join(values, ", ") + " FROM " +
		d.Name(t.name) + " AS _moult_row"}
	if _, err := d.fillClosed(ctx, t.c, side, func(r adapters.Replacement) string {
		return "CREATE OR REPLACE TABLE " + d.Name(r.Relation) + " (" + d.Definitions(columns) + ")"
	}); err != nil {
		return err
	}
	// One job, which goes on if the worker dies. A default expiry counts from now, and Tidy lifts it.
	return standard.Run(ctx, t.c, "DROP TABLE IF EXISTS "+d.Name(t.name)+";\n"+d.renameTo(side.Relation, t.name.Name))
}
