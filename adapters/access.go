package adapters

import (
	"context"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// AccessControl is what a warehouse's grants and access policies (row filters, column
// masks and the like) mean for moult: it must see all of what it stores, and no copy
// may be easier to read than its original. The standard Dialect has none of these
// methods, so each adapter has to answer for its warehouse.
type AccessControl interface {
	// AccessPolicies describes the policies that are set on a table or view. A missing relation has none.
	AccessPolicies(ctx context.Context, c Conn, table schema.Relation) ([]string, error)
	// CopyRefusal says why a session may not be reading a table's real rows, or is nil.
	CopyRefusal(ctx context.Context, c Conn, table schema.Relation) (*Refusal, error)
	// DeltaRefusal is CopyRefusal for a delta, which needs every row but only the columns that it compares.
	DeltaRefusal(ctx context.Context, c Conn, table schema.Relation, compared []string) (*Refusal, error)
	// AccessRefusal says why a derived relation would be easier to read than its original, or is nil. It changes
	// nothing.
	AccessRefusal(ctx context.Context, c Conn, derived Derived) (*Refusal, error)
	// Conceal keeps a Private table private if its original has gained policies since the copy was made. Call it
	// before adding rows. It changes the schema.
	Conceal(ctx context.Context, c Conn, table, copyOf schema.Relation) error
}

// Exposure words an answer of AccessRefusal.
func (r *Refusal) Exposure(relation, original schema.Relation) diag.Diagnostic {
	if r.LocksOut {
		return diag.ReadersLockedOut.Warnf("some readers will lose %s: %s", relation, r.Reason).WithHint("%s", r.Remedy)
	}
	if relation == original {
		return diag.EasierToRead.Errorf("%s would be easier to read after this build: %s", relation, r.Reason).
			WithHint("%s", r.Remedy)
	}
	return diag.EasierToRead.Errorf("%s would be easier to read than %s: %s", relation, original, r.Reason).
		WithHint("%s", r.Remedy)
}

// CheckAccess fails if a relation would be easier to read than its original.
func CheckAccess(ctx context.Context, c Conn, d AccessControl, derived Derived) error {
	refusal, err := d.AccessRefusal(ctx, c, derived)
	if refusal == nil || refusal.LocksOut {
		return err
	}
	return refusal.Exposure(derived.Relation, derived.Original)
}

// CheckCopy fails if a session may not be reading a table's real rows, so that they must not be copied.
func CheckCopy(ctx context.Context, c Conn, d AccessControl, table schema.Relation) error {
	refusal, err := d.CopyRefusal(ctx, c, table)
	if refusal == nil {
		return err
	}
	return diag.ObjectInTheWay.Errorf("cannot copy rows of %s: %s", table, refusal.Reason).WithHint("%s", refusal.Remedy)
}

// CheckDelta fails if a session may not see every row of a table, or the real values
// of the columns that a delta is compared with.
func CheckDelta(ctx context.Context, c Conn, d AccessControl, table schema.Relation, compared []string) error {
	refusal, err := d.DeltaRefusal(ctx, c, table, compared)
	if refusal == nil {
		return err
	}
	return diag.ObjectInTheWay.Errorf("a delta could double or replace the wrong rows of %s: %s", table, refusal.Reason).
		WithHint("No row was written. %s", refusal.Remedy)
}
