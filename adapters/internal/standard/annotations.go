package standard

import (
	"context"
	"maps"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
)

// Grant implements adapters.Operations by refusing: there is no standard way to read who holds what.
func (d Dialect) Grant(_ context.Context, _ adapters.Conn, table adapters.Table, grants map[string][]string) error {
	if len(grants) == 0 {
		return nil
	}
	return diag.Unsupported.Errorf("moult cannot manage the grants of %s on %s", table.Relation, d.Grammar).
		WithHint("Remove the model's grants, and write GRANT statements in a post-hook.")
}

// Comment implements adapters.Operations with COMMENT ON.
func (d Dialect) Comment(
	ctx context.Context, c adapters.Conn, table adapters.Table, comment *string, columns map[string]string,
) error {
	var statements []string
	name, kind := d.Self.Name(table.Relation), Kind(table.View)
	if table.Materialized {
		kind = "MATERIALIZED VIEW"
	}
	if comment != nil {
		statements = append(statements, "COMMENT ON "+kind+" "+name+" IS "+d.Grammar.QuoteString(*comment))
	}
	if len(columns) > 0 {
		now, err := d.Self.Inspect(ctx, c, table.Relation)
		if err != nil {
			return err
		}
		if now != nil { // for `plan --sql` it may not be there yet
			table = *now
		}
	}
	for _, wanted := range slices.Sorted(maps.Keys(columns)) {
		if column, ok := d.Find(table.Columns, wanted); ok {
			statements = append(statements, "COMMENT ON COLUMN "+name+"."+d.Grammar.Quote(column.Name)+" IS "+
				d.Grammar.QuoteString(columns[wanted]))
		}
	}
	return Run(ctx, c, statements...)
}

// NoComments is Comment for a warehouse that has no COMMENT ON.
func (d Dialect) NoComments(table adapters.Table, comment *string, columns map[string]string) error {
	if comment == nil && len(columns) == 0 {
		return nil
	}
	return diag.Unsupported.Errorf("moult cannot store the descriptions of %s on %s", table.Relation, d.Grammar).
		WithHint("Turn persist_docs off for this model.")
}

// Settle implements adapters.Operations, for a warehouse where moult's names are whole.
func (d Dialect) Settle(context.Context, adapters.Conn) error { return nil }

// ResetSession implements adapters.Operations, for a warehouse whose sessions moult does not reset.
func (d Dialect) ResetSession(context.Context, adapters.Conn) error { return nil }
