package state

import (
	"context"
	"fmt"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/sql/schema"
)

// privatePlan is the table for a build's plan whose SQL may hold values from rows. It is closed to other readers,
// and is dropped when the build ends.
func privatePlan(run string) table {
	build, _, _ := strings.Cut(run, "/")
	return table{"_moult_plan_" + shortHash(build) + shortHash("/"+build), plans.columns, nil}
}

// Private is a store that keeps the build's plan, and that plan's parts, in a private table.
func (s Store) Private() Store {
	s.private = true
	return s
}

func (s Store) plans() table {
	if s.private {
		return privatePlan(s.Run)
	}
	return plans
}

// CreatePrivate makes the table that Private uses.
func (s Store) CreatePrivate(ctx context.Context, home schema.Relation) error {
	t := privatePlan(s.Run)
	old, err := s.Dialect.Inspect(ctx, s.Conn, t.in(s.Dialect, home))
	if old != nil || err != nil {
		return err
	}
	_, err = s.Dialect.Replace(ctx, s.Conn, adapters.Replacement{
		Relation: t.in(s.Dialect, home), Query: s.Dialect.EmptyRow(s.columnsOf(t)), Private: true,
	})
	return err
}

// DropPrivate drops that table, and those of builds that were abandoned long ago.
func (s Store) DropPrivate(ctx context.Context, home schema.Relation) error {
	drop := func(run string) error {
		return s.Dialect.Drop(ctx, s.Conn, adapters.Table{Relation: privatePlan(run).in(s.Dialect, home)})
	}
	abandoned, err := adapters.Lookup(ctx, s.Conn, fmt.Sprintf("SELECT DISTINCT run_id FROM %s WHERE %s",
		s.name(plans, home), s.abandoned()))
	if err != nil {
		return err
	}
	for _, row := range abandoned.Values {
		// It may be another role's.
		if err := drop(adapters.Text(row[0])); err != nil && adapters.Rejection(ctx, err) == nil {
			return err
		}
	}
	return drop(s.Run)
}
