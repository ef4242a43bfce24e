package standard

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

// NoAccessControl is adapters.AccessControl for a warehouse where whoever may read
// one table of a database may read all of them, whole.
type NoAccessControl struct{}

// AccessPolicies implements adapters.AccessControl.
func (NoAccessControl) AccessPolicies(context.Context, adapters.Conn, schema.Relation) ([]string, error) {
	return nil, nil
}

// CopyRefusal implements adapters.AccessControl.
func (NoAccessControl) CopyRefusal(context.Context, adapters.Conn, schema.Relation) (*adapters.Refusal, error) {
	return nil, nil
}

// DeltaRefusal implements adapters.AccessControl.
func (NoAccessControl) DeltaRefusal(context.Context, adapters.Conn, schema.Relation, []string) (*adapters.Refusal, error) {
	return nil, nil
}

// AccessRefusal implements adapters.AccessControl.
func (NoAccessControl) AccessRefusal(context.Context, adapters.Conn, adapters.Derived) (*adapters.Refusal, error) {
	return nil, nil
}

// Conceal implements adapters.AccessControl.
func (NoAccessControl) Conceal(context.Context, adapters.Conn, schema.Relation, schema.Relation) error {
	return nil
}

// Lacks reports whether a derived relation is known not to have a column of its original. Another column may have
// taken the name.
func (d Dialect) Lacks(derived adapters.Derived, column string) bool {
	name := d.NewName(column, derived.Renamed)
	for from, to := range derived.Renamed {
		if d.SameName(to, name) && !d.SameName(from, column) {
			return true
		}
	}
	_, kept := d.Find(derived.Columns, name)
	return derived.Columns != nil && !kept
}

// NeedsColumn refuses a relation that lacks a column which one of its original's policies uses.
func NeedsColumn(policy, column string) *adapters.Refusal {
	return &adapters.Refusal{
		Reason: policy + " needs the column " + column,
		Remedy: "Keep that column in the model, or change the policy first. " +
			"A column that is only renamed takes its policies along.",
	}
}

// NotOnViews refuses a view in the place of a table with a policy that only tables can have.
func NotOnViews(policy string) *adapters.Refusal {
	return &adapters.Refusal{Reason: "a view cannot have " + policy, Remedy: "Make the model a table, or remove that first."}
}
