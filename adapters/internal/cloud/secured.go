package cloud

import (
	"context"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/sql/schema"
)

// Secured makes a relation whose grants and policies are set while it has no rows.
type Secured struct {
	// Create is the statement that makes or replaces r.Relation from r.Query. r.Old is set
	// for a view that has to keep its grants.
	Create func(r adapters.Replacement) string
	Secure func(empty adapters.Table) error
}

// NoRows is a query with another's columns.
func NoRows(d adapters.Expressions, query string) string {
	return d.Limit("SELECT * FROM (\n"+query+"\n) AS _moult_columns", 0)
}

// Fill creates the relation empty, under its own name, and then fills it.
func (s Secured) Fill(ctx context.Context, c adapters.Conn, d standard.Dialect, r adapters.Replacement) (int64, error) {
	made := adapters.Table{Relation: r.Relation, View: r.View}
	empty := r
	empty.Query, empty.Old = NoRows(d.Self, r.Query), nil
	if err := standard.Run(ctx, c, s.Create(empty)); err != nil {
		return 0, err
	}
	if err := s.Secure(made); err != nil {
		return 0, err
	}
	if r.Old = &made; r.View {
		return 0, standard.Run(ctx, c, s.Create(r))
	}
	return d.Fill(ctx, c, r.Relation, "INSERT INTO "+d.Self.Name(r.Relation)+"\n"+r.Query)
}

// Replace does the job of adapters.Operations' Replace. The relation gets its name only
// when it is whole, as a later build would take an empty table for the model's history.
func (s Secured) Replace(ctx context.Context, c adapters.Conn, d standard.Dialect, r adapters.Replacement) (int64, error) {
	if !r.From.IsZero() {
		if moved, err := d.Moved(ctx, c, r.From, r.Relation); err != nil {
			return 0, err
		} else if moved {
			return d.Count(ctx, c, r.Relation)
		}
		r.Query = "SELECT * FROM " + d.Self.Name(r.From)
	}
	name, side := r.Relation, adapters.Table{Relation: d.Side(r.Relation), View: r.View}
	if err := Clear(ctx, c, d.Self, side.Relation); err != nil {
		return 0, err
	}
	r.Relation = side.Relation
	rows, err := s.Fill(ctx, c, d, r)
	if err != nil {
		_ = d.Self.Drop(ctx, c, side) // or the next try does
		return 0, err
	}
	old, err := d.Self.Inspect(ctx, c, name)
	if old != nil && !old.View && !r.Archive.IsZero() {
		err = d.Self.Copy(ctx, c, name, r.Archive)
	}
	if old != nil && err == nil {
		err = d.Self.Drop(ctx, c, *old)
	}
	if err == nil {
		err = d.Self.Move(ctx, c, side, name)
	}
	if err == nil && !r.From.IsZero() {
		err = d.Self.Drop(ctx, c, adapters.Table{Relation: r.From})
	}
	return rows, err
}

// Clear drops the table or view that has a name, if any does.
func Clear(ctx context.Context, c adapters.Conn, d adapters.Dialect, name schema.Relation) error {
	old, err := d.Inspect(ctx, c, name)
	if old == nil {
		return err
	}
	return d.Drop(ctx, c, *old)
}

// IsStage reports whether a table is a stage, which only the session that makes it reads.
func IsStage(table schema.Relation) bool {
	return strings.HasPrefix(strings.ToLower(table.Name), adapters.StagePrefix)
}

// InheritingOf describes a replacement that has an AccessFrom, for the check that the plan has made
// too. The policies may have changed since.
func InheritingOf(
	ctx context.Context, c adapters.Conn, d adapters.Dialect, r adapters.Replacement,
) (inheriting adapters.Derived, err error) {
	inheriting = adapters.Derived{Kind: adapters.Inheriting, Relation: r.Relation, Original: r.AccessFrom, View: r.View,
		Renamed: r.Renamed}
	if r.From.IsZero() {
		inheriting.Columns, err = c.Describe(ctx, r.Query)
		return inheriting, err
	}
	from, err := d.Inspect(ctx, c, r.From)
	if from != nil {
		inheriting.Columns = from.Columns
	}
	return inheriting, err
}
