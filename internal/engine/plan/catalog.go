package plan

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/engine/observe"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
	"github.com/moult/moult/internal/sql/schema"
	"github.com/moult/moult/internal/sql/script"
)

// errNotYet ends a render that asks for what cannot be known before the model's turn.
var errNotYet = errors.New("this is not known until the model is built")

// plannedCatalog shows a model's template the warehouse as it will be when the model is built.
type plannedCatalog struct {
	*node
	variant variant
	// late says why the model must be planned late, once the template has asked for too much.
	late string
}

func (c *plannedCatalog) notYet(why string) error {
	c.late = cmp.Or(c.late, why)
	return errNotYet
}

func (c *plannedCatalog) Relation(ctx context.Context, r schema.Relation) (*model.CatalogEntry, error) {
	other := c.modelStoredAt(r)
	switch {
	case other == c.node && (c.planningLate || !c.before.reshapes(c.Naming, r)):
		return c.ownEntry(), nil
	case c.planningLate:
		return c.storedEntry(ctx, r)
	case c.before.reshapes(c.Naming, r):
		return nil, c.notYet("it reads the columns of " + r.String() + ", which a hook changes first")
	case other == nil || !c.hasAncestor(c.def.Name, func(ancestor *node) bool { return ancestor == other }):
		entry, err := c.storedEntry(ctx, r)
		if entry == nil && err == nil && c.before.rows {
			return nil, c.notYet("it looks for " + r.String() + ", which a hook may make first")
		}
		return entry, err
	}
	switch err := other.settle(ctx); {
	case err != nil:
		return nil, err
	case other.output.late || other.output.failed || other.output.dynamicColumns:
		return nil, c.notYet("it reads the columns of " + other.def.Name + ", which are known once that is built")
	case other.step == nil && other.stored.table == nil:
		return nil, nil
	}
	view := other.def.Materialized == model.View
	if other.step == nil {
		view = other.stored.table.View
	}
	return &model.CatalogEntry{Relation: other.def.Relation, View: view, Columns: other.output.columns.Plain()}, nil
}

func (c *plannedCatalog) ownEntry() *model.CatalogEntry {
	table := c.stored.table
	if table == nil || c.variant == fullForProof {
		return nil
	}
	entry := &model.CatalogEntry{Relation: c.def.Relation, View: table.View, Columns: table.Columns}
	if c.variant == deltaQuery {
		entry.Columns = c.step.Next.Columns.Plain()
	}
	return entry
}

func (c *plannedCatalog) Relations(ctx context.Context, in schema.Relation) ([]model.CatalogEntry, error) {
	if c.mayChangeFirst() {
		return nil, c.notYet("it lists a schema that this build may change first")
	}
	return c.storedEntries(ctx, in)
}

// mayChangeFirst reports whether the build writes anything before it gets to the model.
func (c *plannedCatalog) mayChangeFirst() bool {
	return !c.planningLate && (c.before.rows || c.followsWrites(c.def.Name))
}

func (c *plannedCatalog) Run(ctx context.Context, sql string) (rows model.Rows, err error) {
	for _, statement := range adapters.SplitScript(sql, c.Naming.Syntax) {
		switch effect := script.Classify(statement, c.Naming.Syntax).Effect; {
		case effect == script.Transaction, effect != script.Reads && c.variant == fullForProof:
			continue
		case effect != script.Reads && !c.planningLate:
			return rows, c.notYet("it writes while it renders")
		case effect == script.Reads:
			if statement, err = c.onPresentTables(statement); err != nil {
				return rows, err
			}
		}
		err = c.With(ctx, func(conn adapters.Conn) (err error) {
			if live := (observe.Live{Conn: conn, Dialect: c.Dialect}); c.planningLate {
				rows, err = live.Run(ctx, statement)
			} else {
				rows, err = live.Read(ctx, statement)
			}
			return err
		})
		switch c.sawRows = c.sawRows || len(rows.Values) > 0; {
		case errors.Is(err, observe.ErrWrites):
			return rows, c.notYet("it writes while it renders")
		case adapters.Rejection(ctx, err) != nil && !c.planningLate && c.before.any:
			return rows, c.notYet("it runs a query that fails until a hook has run")
		case err != nil:
			return rows, err
		}
	}
	return rows, nil
}

// onPresentTables checks that a query reads no rows which the build has yet to write, and has it read the
// model's own table as that will be.
func (c *plannedCatalog) onPresentTables(query string) (string, error) {
	if c.validating {
		return "", c.notYet("it runs a query while it renders")
	}
	syntax := c.Naming.Syntax
	uses, err := parse.Tables(query, syntax)
	unknown := err != nil
	for _, use := range slices.Backward(uses) {
		relation, named := model.RelationOf(use.Name, syntax)
		switch other := c.modelStoredAt(relation); {
		case use.Call || !named || other == nil:
			// It may be the catalog, or a view of someone else's.
			unknown = unknown || (!use.Call && !c.project.HasSourceAt(relation)) || observe.IsCatalog(query[use.Start:use.End])
		case other == c.node:
			if rows := c.ownRows(); rows != "" {
				query = query[:use.Start] + "(" + rows + ")" + observe.AliasUnlessGiven(use, syntax) + query[use.End:]
			}
		case !c.planningLate && (other.step != nil || c.showsWrites(other)):
			return "", c.notYet("it queries " + relation.Name + ", which this build has yet to write")
		}
	}
	if !c.planningLate && (c.before.rows && len(uses) > 0 || unknown && c.mayChangeFirst()) {
		return "", c.notYet("it queries what this build may change first")
	}
	return query, nil
}

// showsWrites reports whether a model that is not selected is a view over one that may be.
func (p *planner) showsWrites(n *node) bool {
	return n.def.Materialized == model.View && p.followsWrites(n.def.Name)
}

func (p *planner) storedEntry(ctx context.Context, r schema.Relation) (entry *model.CatalogEntry, err error) {
	err = p.With(ctx, func(c adapters.Conn) (err error) {
		entry, err = observe.Live{Conn: c, Dialect: p.Dialect}.Relation(ctx, r)
		return err
	})
	return entry, err
}

func (p *planner) storedEntries(ctx context.Context, in schema.Relation) (entries []model.CatalogEntry, err error) {
	err = p.With(ctx, func(c adapters.Conn) (err error) {
		entries, err = observe.Live{Conn: c, Dialect: p.Dialect}.Relations(ctx, in)
		return err
	})
	return entries, err
}
