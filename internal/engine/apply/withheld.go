package apply

import (
	"context"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/sql/schema"
)

// Withheld is where a build's diagnostics that quote rows wait in the warehouse, on
// their way from a worker to the command that follows the build.
type Withheld struct {
	Warehouse adapters.Warehouse
	Home      schema.Relation
	BuildID   string
}

// Add stores diagnostics, unless they would be easier to read than the originals whose rows they quote.
func (w Withheld) Add(ctx context.Context, found diag.List, originals []schema.Relation) error {
	return session.With(ctx, w.Warehouse, w.BuildID, 1, func(s *session.Session) error {
		// A first build that is refused has made no schema.
		if err := s.Dialect.CreateSchema(ctx, s.Conn, w.Home); err != nil {
			return err
		}
		return w.change(ctx, s, func() error { return s.Store.AddWithheld(ctx, w.Home, found, originals) })
	})
}

// Read returns the build's diagnostics.
func (w Withheld) Read(ctx context.Context) (found diag.List, err error) {
	err = session.With(ctx, w.Warehouse, w.BuildID, 1, func(s *session.Session) error {
		found, err = s.Store.Withheld(ctx, w.Home)
		return err
	})
	return found, err
}

// Delete removes the build's diagnostics, once they are shown.
func (w Withheld) Delete(ctx context.Context) error { return w.delete(ctx, true) }

// DeleteOthers removes the diagnostics of earlier builds, whose commands died before showing them.
func (w Withheld) DeleteOthers(ctx context.Context) error { return w.delete(ctx, false) }

func (w Withheld) delete(ctx context.Context, own bool) error {
	return session.With(ctx, w.Warehouse, w.BuildID, 1, func(s *session.Session) error {
		if exists, err := s.Store.HasWithheld(ctx, w.Home); !exists {
			return err
		}
		return w.change(ctx, s, func() error { return s.Store.DeleteWithheld(ctx, w.Home, own) })
	})
}

func (w Withheld) change(ctx context.Context, s *session.Session, work func() error) error {
	if err := s.Lock(ctx, "", s.Store.WithheldTable(w.Home)); err != nil {
		return err
	}
	return s.WithDDL(ctx, work)
}
