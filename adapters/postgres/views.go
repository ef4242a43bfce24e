package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/adapters/internal/standard"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/sql/schema"
)

// dependents lists the views that read a relation, or only the given columns of it, and the views over those views.
// Each view comes after all the views that it reads. No lock is taken.
func (d *dialect) dependents(ctx context.Context, c adapters.Conn, r schema.Relation, columns []string) ([]object, error) {
	usesColumn := "TRUE"
	if columns != nil {
		usesColumn = "d.refobjsubid IN (SELECT attnum FROM pg_attribute WHERE attrelid = readers.id AND attname IN (" +
			strings.Join(standard.Map(columns, text), ", ") + "))"
	}
	// Views can be made to read each other in a circle, hence the limit.
	rows, err := c.Query(ctx, `WITH RECURSIVE readers (id, depth) AS (
  SELECT `+d.oid(r)+`::oid, 0
  UNION SELECT reader, depth + 1 FROM readers, LATERAL (
    SELECT (SELECT ev_class FROM pg_rewrite WHERE oid = d.objid AND rulename = '_RETURN') FROM pg_depend AS d
    WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = readers.id AND d.classid = 'pg_rewrite'::regclass
      AND (depth > 0 OR `+usesColumn+`) OFFSET 0) AS found (reader)
  WHERE reader <> readers.id AND depth < 1000)
SELECT `+objectColumns+`
FROM (SELECT id, max(depth) AS depth FROM readers GROUP BY id HAVING min(depth) > 0) AS v,
  LATERAL (SELECT * FROM pg_class WHERE oid = v.id OFFSET 0) AS c JOIN pg_namespace AS n ON n.oid = c.relnamespace
ORDER BY v.depth, n.nspname, c.relname`)
	return standard.Map(rows.Values, func(row []any) object { return readObject(row, r.Database) }), err
}

// reserve keeps other builds from recreating these views until the transaction
// ends. Two tables under one view would otherwise deadlock when they are swapped at once.
func reserve(ctx context.Context, c adapters.Conn, views []object) error {
	if len(views) == 0 {
		return nil
	}
	keys := standard.Map(views, func(v object) string {
		return strconv.FormatInt(lockKey("view", v.relation.Schema, v.relation.Name), 10)
	})
	slices.Sort(keys)
	// No reader queues behind this wait, so it may outlast the target's lock_timeout.
	timeout, err := c.Query(ctx, "SELECT current_setting('lock_timeout'), set_config('lock_timeout', '30min', true)")
	if err != nil {
		return err
	}
	if _, err := c.Query(ctx, "SELECT count(pg_advisory_xact_lock(key)) FROM unnest('{"+strings.Join(keys, ",")+
		"}'::bigint[]) AS key"); err != nil {
		return err
	}
	_, err = c.Query(ctx, "SELECT set_config('lock_timeout', "+text(adapters.Text(timeout.First()))+", true)")
	return err
}

// reserveDependents reserves the dependent views, and lists them as they are once no other build can change them.
func (d *dialect) reserveDependents(
	ctx context.Context, c adapters.Conn, r schema.Relation, columns []string,
) ([]object, error) {
	views, err := d.dependents(ctx, c, r, columns)
	if err != nil || len(views) == 0 {
		return nil, err
	}
	if err := reserve(ctx, c, views); err != nil {
		return nil, err
	}
	return d.dependents(ctx, c, r, columns)
}

// savedView is a view that has been dropped for the length of a change.
type savedView struct {
	object
	query       string
	columns     []schema.Column
	attachments []attachment
}

// withoutViews drops views, changes the relation under them, and creates the views again.
func (d *dialect) withoutViews(
	ctx context.Context, c adapters.Conn, under schema.Relation, views []object, newer adapters.Views, change func() error,
) error {
	saved := make([]savedView, len(views))
	for i, view := range views {
		var err error
		if saved[i], err = d.save(ctx, c, view); err != nil {
			return viewInTheWay(view, under, err)
		}
	}
	// From the outside in, the order in which readers take their locks.
	for _, view := range slices.Backward(views) {
		if err := d.drop(ctx, c, view); err != nil {
			return viewInTheWay(view, under, err)
		}
	}
	if err := change(); err != nil {
		return err
	}
	afterDrop := false
	for _, view := range saved {
		dropped, err := d.recreate(ctx, c, view, newer, afterDrop)
		if err != nil {
			return viewInTheWay(view.object, under, err)
		}
		afterDrop = afterDrop || dropped
	}
	return nil
}

func (d *dialect) save(ctx context.Context, c adapters.Conn, view object) (saved savedView, err error) {
	saved.object = view
	definition, err := c.Query(ctx, "SELECT pg_get_viewdef("+d.oid(view.relation)+")")
	if err != nil {
		return saved, err
	}
	saved.query = strings.TrimSuffix(strings.TrimSpace(adapters.Text(definition.First())), ";")
	shape, err := d.shape(ctx, c, view.relation)
	if err != nil {
		return saved, err
	}
	if shape == nil {
		return saved, standard.Transient("the %s was dropped while moult was reading it", view)
	}
	saved.columns = shape.Columns
	saved.attachments, err = d.attachments(ctx, c, view.relation)
	return saved, err
}

// recreate makes a view from its old query if that query still fits, and else from its new query. A view that the
// build will make again stays dropped if its new query is unknown, or if another has stayed dropped and it lacks a
// parent.
func (d *dialect) recreate(
	ctx context.Context, c adapters.Conn, view savedView, newer adapters.Views, afterDrop bool,
) (dropped bool, err error) {
	var query string
	var rebuilt bool
	if newer != nil {
		query, rebuilt = newer(view.relation)
	}
	materialized := view.kind == materializedView
	run := func(statement string) error {
		if !rebuilt {
			return standard.Run(ctx, c, statement)
		}
		return attempt(ctx, c, func() error { return standard.Run(ctx, c, statement) })
	}
	create := func(columns, query string) error {
		if materialized {
			query += "\nWITH NO DATA"
		}
		return run("CREATE " + view.kind + " " + d.Name(view.relation) + columns + view.options + " AS\n" + query)
	}
	const noSuchTable = "42P01"
	if err = create(" ("+d.List("", schema.Names(view.columns))+")", view.query); rebuilt && isRefusal(err) {
		if query == "" {
			return true, nil
		}
		if err = create("", query); afterDrop && sqlState(err) == noSuchTable {
			return true, nil
		} else if isRefusal(err) {
			err = create("", d.waiting(view))
		}
	}
	if err != nil {
		return false, err
	}
	if err := d.attach(ctx, c, view.relation, view.attachments); err != nil || !materialized || !view.populated {
		return false, err
	}
	// A refresh reads with the owner's rights and row policies, where creating it would use moult's.
	if err = run("REFRESH MATERIALIZED VIEW " + d.Name(view.relation)); rebuilt && isRefusal(err) {
		return false, nil // it cannot be read until its own turn
	}
	return false, err
}

// waiting is a placeholder query for a view whose new query needs a parent that is built later. The placeholder keeps
// the view's columns, grants and readers until then, and fails when read.
func (d *dialect) waiting(view savedView) string {
	nulls := standard.Map(view.columns,
		func(c schema.Column) string { return standard.Cast("NULL", c.Type) + " AS " + quote(c.Name) })
	reason := text(fmt.Sprintf("moult has not finished building %s: run moult build", view.relation))
	// concat is not folded while planning, which would fail the views that read this one.
	return "SELECT " + strings.Join(nulls, ", ") + " WHERE CAST(concat(" + reason + ") AS boolean)"
}

func viewInTheWay(view object, under schema.Relation, err error) error {
	const noRight = "42501"
	switch {
	case sqlState(err) == noRight:
		return diag.ViewInTheWay.Errorf("the %s depends on %s, and moult may not create it again: %v", view, under, err).
			WithHint("Nothing was changed. Grant the view's owner role to moult's user, or drop the view and create it " +
				"again after the build.")
	case isRefusal(err):
		return diag.ViewInTheWay.Errorf("the %s depends on %s, and would not work after this change: %v", view, under, err).
			WithHint("Nothing was changed. If the view is a model, update it and select it too. If not, change or drop it first.")
	}
	return err
}
