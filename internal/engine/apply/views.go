package apply

import (
	"context"

	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/schema"
)

// CreateViews makes new views, none of which reads another, in one transaction: a
// view's record, receipt and commit cost more than the view. Unless it reports true,
// each still needs BuildModel, which also says what is wrong with one.
func (b *Build) CreateViews(ctx context.Context, names []string, attempt int) bool {
	if can := b.warehouse.Dialect.Capabilities(); !can.TransactionalDDL || !can.CheapLocks {
		return false
	}
	var relations []schema.Relation
	for _, name := range names {
		if !isPlainNewView(b.models[name]) {
			return false
		}
		relations = append(relations, b.models[name].Relation)
	}

	known := false
	err := withSession(ctx, b.warehouse, b.id, attempt, func(s *session) (err error) {
		if err := s.lock(ctx, "", inLockOrder(relations)...); err != nil {
			return err
		}
		if known, err = s.store.AnyRecord(ctx, relations); known {
			return err
		}
		return s.withDDL(ctx, func() error {
			return s.store.Gather(ctx, func(gathering state.Store) error {
				s.store = gathering
				for _, name := range names {
					if _, err := b.writer(s, b.models[name]).rebuild(ctx); err != nil {
						return err
					}
				}
				return nil
			})
		})
	})
	return err == nil && !known
}

// isPlainNewView reports whether building a model is one CREATE VIEW, which nothing else rests on.
func isPlainNewView(m *decide.Step) bool {
	return m != nil && m.Materialized == model.View && m.Action == decide.Create && m.Seq == 0 && m.Old == nil &&
		len(m.Audits)+len(m.Moves)+len(m.AliasViews) == 0 && !m.ClaimsAlias && m.StaleSide.IsZero()
}
