package state

import (
	"cmp"
	"context"
	"slices"

	"github.com/moult/moult/internal/sql/schema"
)

// History returns every record that a model has had at some places, oldest first.
func (s Store) History(ctx context.Context, places []schema.Relation) (all []*Record, err error) {
	for _, place := range places {
		records, err := s.newest(ctx, place, s.recordsOf(place))
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(records, func(r *Record) bool { return !r.Is(Model) })...)
	}
	slices.SortStableFunc(all, func(a, b *Record) int { return cmp.Compare(a.Seq, b.Seq) })
	return all, nil
}
