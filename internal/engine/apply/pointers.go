package apply

import (
	"cmp"
	"context"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// pointers is the views that show one relation under other names: its versions'
// alias and its old names.
type pointers struct {
	*session
	of      schema.Relation
	records []*state.Record
}

func (s *session) lockPointers(ctx context.Context, model string, relations []schema.Relation) error {
	return s.lock(ctx, "/"+model, inLockOrder(relations)...)
}

// pointersTo reads which of some relations still show one.
func (s *session) pointersTo(ctx context.Context, of schema.Relation, candidates []schema.Relation) (pointers, error) {
	p := pointers{session: s, of: of}
	for _, relation := range candidates {
		record, err := s.store.Record(ctx, relation)
		if err != nil {
			return p, err
		}
		if record.Is(state.Alias, state.OldName) && s.naming.Key(record.Of) == s.naming.Key(of) {
			p.records = append(p.records, record)
		}
	}
	return p, nil
}

// pointerQuery selects a pointer's columns from a relation. An old name keeps the
// names that they had, and loses a column only when the relation does.
func (s *session) pointerQuery(pointer state.Record, columns state.Columns) string {
	var selected []string
	for _, shown := range pointer.Shows {
		if now, ok := columns.ByID(shown.ID()); ok {
			selected = append(selected, s.quote(now.Name)+" AS "+s.quote(shown.Name))
		}
	}
	list := cmp.Or(strings.Join(selected, ", "), s.list("", columns.Names()), "*")
	return "SELECT " + list + " FROM " + s.d.Name(pointer.Of)
}

// views gives the pointers' queries for columns, before those of others.
func (p pointers) views(columns state.Columns, others adapters.Views) adapters.Views {
	return func(view schema.Relation) (string, bool) {
		for _, record := range p.records {
			if viewKey(p.naming, record.Relation) == viewKey(p.naming, view) {
				return p.pointerQuery(*record, columns), true
			}
		}
		if others == nil {
			return "", false
		}
		return others(view)
	}
}

// viewKey leaves the database out, which a catalog may or may not name.
func viewKey(naming schema.Naming, view schema.Relation) schema.Relation {
	view.Database = ""
	return naming.Key(view)
}

// refresh makes the pointers show the relation's new columns.
func (p pointers) refresh(ctx context.Context, columns state.Columns, others adapters.Views) error {
	for _, record := range p.records {
		if _, err := p.point(ctx, *record, columns, adapters.Replacement{Views: p.views(columns, others)}); err != nil {
			return err
		}
	}
	return nil
}

// point makes a pointer's view, with what r has besides. It reports false, and does nothing, if a table has the name.
func (s *session) point(ctx context.Context, pointer state.Record, columns state.Columns, r adapters.Replacement) (bool, error) {
	old, err := s.d.Inspect(ctx, s.conn, pointer.Relation)
	if s.script != nil && old != nil && !old.View {
		old = nil // it has moved only on paper
	}
	if err != nil || (old != nil && !old.View) {
		return false, err
	}
	r.Relation, r.View, r.Query, r.Old = pointer.Relation, true, s.pointerQuery(pointer, columns), old
	r.Shows = pointer.Of
	_, err = s.d.Replace(ctx, s.conn, r)
	return err == nil, err
}

// changing runs a change of the model's columns, and has the views on it follow.
func (w *writer) changing(ctx context.Context, columns func() state.Columns, change func(adapters.Views) error) error {
	p, err := w.pointersTo(ctx, w.m.Relation, w.m.AliasViews)
	if err != nil {
		return err
	}
	if err := change(p.views(columns(), w.selectedViews)); err != nil || columns().Equal(w.built().Columns) {
		return err
	}
	return p.refresh(ctx, columns(), w.selectedViews)
}

// selectedViews gives the new query of each view that the build has selected.
func (w *writer) selectedViews(view schema.Relation) (string, bool) {
	m := w.build.views[viewKey(w.naming, view)]
	if m == nil {
		return "", false
	}
	other := w.build.writer(w.session, m)
	return other.converted(other.render(noWindow), other.conversions(m.QueryColumns)), true
}

// claimAlias points the name of a model's versions at it, now that it is built.
func (w *writer) claimAlias(ctx context.Context) error {
	alias := w.about(state.Alias)
	alias.Relation = w.m.Version.Alias
	if err := w.lockPointers(ctx, w.m.Name, []schema.Relation{alias.Relation}); err != nil {
		return err
	}
	return w.withDDL(ctx, func() error {
		old, err := w.store.Record(ctx, alias.Relation)
		if err != nil {
			return err
		}
		if pointed, err := w.point(ctx, alias, w.built().Columns, adapters.Replacement{Views: w.selectedViews}); err != nil {
			return err
		} else if !pointed {
			return w.stale("a table has taken the name %s", alias.Relation)
		}
		return w.note(ctx, alias.Relation, old, alias)
	})
}
