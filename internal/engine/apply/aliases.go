package apply

import (
	"cmp"
	"context"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/decide"
	"github.com/moult/moult/internal/engine/session"
	"github.com/moult/moult/internal/engine/state"
	"github.com/moult/moult/internal/sql/schema"
)

// aliasViews keeps up the views that show a model under other names: its versions' alias and its old names.
type aliasViews struct{ *Writer }

// lock locks alias views in the model's name, as several models of a build may want the same view.
func (a aliasViews) lock(ctx context.Context, views []schema.Relation) error {
	return a.Lock(ctx, "/"+a.Step.Name, session.InLockOrder(views)...)
}

// showing reads the records of those candidates that are still alias views of a relation.
func (a aliasViews) showing(
	ctx context.Context, of schema.Relation, candidates []schema.Relation,
) (aliases []*state.Record, err error) {
	for _, relation := range candidates {
		record, err := a.Store.Record(ctx, relation)
		if err != nil {
			return nil, err
		}
		if record.Is(state.Alias, state.OldName) && a.Naming.Key(record.Of) == a.Naming.Key(of) {
			aliases = append(aliases, record)
		}
	}
	return aliases, nil
}

// selectFrom is an alias view's query on a relation with these columns. An old-name view keeps
// the old column names, and loses a column only when the relation does.
func (a aliasViews) selectFrom(alias state.Record, columns state.Columns) string {
	var selected []string
	for _, shown := range alias.Shows {
		if now, ok := columns.ByID(shown.ID()); ok {
			selected = append(selected, a.Quote(now.Name)+" AS "+a.Quote(shown.Name))
		}
	}
	list := cmp.Or(strings.Join(selected, ", "), a.List("", columns.Names()), "*")
	return "SELECT " + list + " FROM " + a.Dialect.Name(alias.Of)
}

// create makes an alias view, with whatever else r sets. It does nothing and reports false if a table has the name.
func (a aliasViews) create(
	ctx context.Context, alias state.Record, columns state.Columns, r adapters.Replacement,
) (bool, error) {
	old, err := a.Dialect.Inspect(ctx, a.Conn, alias.Relation)
	if err != nil || (old != nil && !old.View) {
		return false, err
	}
	r.Relation, r.View, r.Query, r.Old = alias.Relation, true, a.selectFrom(alias, columns), old
	r.Shows = alias.Of
	_, err = a.Dialect.Replace(ctx, a.Conn, r)
	return err == nil, err
}

// follow runs a change of the model's columns, and has the views on the model follow.
// columns is read again after the change, which may have learned dynamic columns.
func (a aliasViews) follow(ctx context.Context, columns func() state.Columns, change func(adapters.Views) error) error {
	aliases, err := a.showing(ctx, a.Step.Relation, a.Step.AliasViews)
	if err != nil {
		return err
	}
	if err := change(a.queries(aliases, columns())); err != nil || columns().Equal(a.Built().Columns) {
		return err
	}
	for _, alias := range aliases {
		r := adapters.Replacement{Views: a.queries(aliases, columns())}
		if _, err := a.create(ctx, *alias, columns(), r); err != nil {
			return err
		}
	}
	return nil
}

// queries gives the new query of each alias view, and else of each view that the build has selected.
func (a aliasViews) queries(aliases []*state.Record, columns state.Columns) adapters.Views {
	return func(view schema.Relation) (string, bool) {
		for _, alias := range aliases {
			if viewKey(a.Naming, alias.Relation) == viewKey(a.Naming, view) {
				return a.selectFrom(*alias, columns), true
			}
		}
		return a.selectedViews(view)
	}
}

// selectedViews gives the new query of each view that the build has selected.
func (a aliasViews) selectedViews(view schema.Relation) (string, bool) {
	step := a.build.views[viewKey(a.Naming, view)]
	if step == nil || step.Action == decide.Late {
		return "", step != nil
	}
	other := a.build.newWriter(a.Session, a.probe, step)
	return other.casts.converted(other.query.render(noWindow), other.casts.conversions(step.QueryColumns)), true
}

// viewKey leaves the database out, which a catalog may or may not name.
func viewKey(naming schema.Naming, view schema.Relation) schema.Relation {
	view.Database = ""
	return naming.Key(view)
}

// claimVersionAlias points the plain name of a model's versions at this version, now that it is built.
func (a aliasViews) claimVersionAlias(ctx context.Context) error {
	alias := a.newRecord(state.Alias)
	alias.Relation = a.Step.Version.Alias
	if err := a.lock(ctx, []schema.Relation{alias.Relation}); err != nil {
		return err
	}
	return a.WithDDL(ctx, func() error {
		old, err := a.Store.Record(ctx, alias.Relation)
		if err != nil {
			return err
		}
		r := adapters.Replacement{Views: a.selectedViews}
		if created, err := a.create(ctx, alias, a.Built().Columns, r); err != nil {
			return err
		} else if !created {
			return a.stale("a table has taken the name %s", alias.Relation)
		}
		return a.AppendRecord(ctx, alias.Relation, old, alias)
	})
}
