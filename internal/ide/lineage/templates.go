package lineage

import (
	"cmp"
	"context"
	"slices"

	"github.com/moult/moult/adapters"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/schema"
	"github.com/moult/moult/internal/sql/script"
)

// templates renders the models of a dbt project for a Graph.
type templates struct {
	*Graph
	ctx     context.Context
	outline *dbt.Outline
	// rendering holds the models whose templates are running, and so have no columns yet.
	rendering map[*model.Model]bool
	columns   map[*bind.Table][]schema.Column
	notices   diag.List
}

// NewDbt makes the graph of a dbt project. It fills in the queries of the outline's models as it binds them.
func NewDbt(ctx context.Context, outline *dbt.Outline, options Options) *Graph {
	g := New(outline.Project, options)
	g.templates = &templates{
		Graph: g, ctx: ctx, outline: outline,
		rendering: map[*model.Model]bool{}, columns: map[*bind.Table][]schema.Column{},
	}
	return g
}

// Notices tells of the templates, among those needed so far, that could not be rendered in full.
func (g *Graph) Notices() diag.List {
	if g.templates == nil {
		return nil
	}
	return g.templates.notices
}

func (t *templates) render(m *model.Model) (partial bool, err error) {
	t.rendering[m] = true
	defer delete(t.rendering, m)
	catalog := t.NewCatalog()
	inspection, err := t.outline.Inspect(t.ctx, t.outline.Node(m), false, catalog)
	if err == nil {
		m.Query, m.Rendered = inspection.Query, inspection.Rendered
	}
	switch {
	case catalog.MissedRows:
		t.notices.Add(diag.LineageUnrendered.Noticef("%s runs a query while it renders, and the warehouse could not "+
			"answer it, so its columns are not all known", m.Name).At(m.Place("")).WithHint("Build its parents first."))
	case err != nil:
		t.notices.Add(diag.LineageUnrendered.Noticef("%s could not be rendered, so its columns are not known", m.Name).
			At(m.Place("")).WithHint("`moult compile --select %s` says why.", m.Name))
	}
	return catalog.MissedRows, err
}

// Catalog is the warehouse as one render sees it: each model has the columns that the graph has found for it.
// It never writes, and answers what the warehouse cannot with nothing.
type Catalog struct {
	t *templates
	// MissedRows is set once a query has failed.
	MissedRows bool
}

// NewCatalog is for a graph that NewDbt made.
func (g *Graph) NewCatalog() *Catalog { return &Catalog{t: g.templates} }

// Relation implements model.Catalog.
func (c *Catalog) Relation(ctx context.Context, r schema.Relation) (*model.CatalogEntry, error) {
	t := c.t
	switch m := t.project.ModelAt(r); {
	case m == nil:
		return t.storedRelation(ctx, r), ctx.Err()
	case t.rendering[m] || m.Materialized == dbt.Ephemeral:
		return nil, nil
	default:
		columns := slices.Clone(t.typedColumns(t.Table(InputOf(m))))
		return &model.CatalogEntry{Relation: r, View: m.Materialized == model.View, Columns: columns}, nil
	}
}

// Relations implements model.Catalog. It gives models without their columns.
func (c *Catalog) Relations(ctx context.Context, in schema.Relation) (entries []model.CatalogEntry, _ error) {
	p := c.t.project
	if warehouse := c.t.options.Catalog; warehouse != nil {
		entries, _ = warehouse.Relations(ctx, in) // lineage also works with no warehouse
	}
	entries = slices.DeleteFunc(entries, func(entry model.CatalogEntry) bool {
		return p.ModelAt(entry.Relation) != nil
	})
	for _, m := range p.Models {
		if m.Materialized != dbt.Ephemeral && p.ModelAt(in.Sibling(m.Relation.Name)) == m {
			entries = append(entries, model.CatalogEntry{Relation: m.Relation, View: m.Materialized == model.View})
		}
	}
	return entries, ctx.Err()
}

// Run implements model.Catalog.
func (c *Catalog) Run(ctx context.Context, sql string) (model.Rows, error) {
	d, nothing := c.t.project.Syntax(), model.Rows{Affected: -1}
	if slices.ContainsFunc(adapters.SplitScript(sql, d), func(statement string) bool {
		return script.Classify(statement, d).Effect > script.Transaction
	}) {
		return nothing, nil
	}
	if warehouse := c.t.options.Catalog; warehouse != nil {
		if rows, err := warehouse.Run(ctx, sql); err == nil {
			return rows, nil
		}
	}
	c.MissedRows = true
	if binding, err := c.t.Bind(c.t.outline.Read(sql)); err == nil {
		for _, column := range binding.Output.Columns {
			nothing.Columns = append(nothing.Columns, schema.Column{Name: column.Name, Type: c.t.textType()})
		}
	}
	return nothing, ctx.Err()
}

func (t *templates) storedRelation(ctx context.Context, r schema.Relation) (entry *model.CatalogEntry) {
	if t.options.Catalog != nil {
		entry, _ = t.options.Catalog.Relation(ctx, r) // lineage also works with no warehouse
	}
	return entry
}

func (t *templates) textType() string { return t.spell(schema.Type{Kind: schema.Text}) }

func (t *templates) spell(typ schema.Type) string {
	return t.outline.Loaded.Config.Adapter.Dialect.SpellType(typ)
}

// typedColumns gives a column that passes unchanged the type of its source, and calls any other one text.
func (t *templates) typedColumns(table *bind.Table) []schema.Column {
	if columns, known := t.columns[table]; known {
		return columns
	}
	t.columns[table] = nil // a model may read its own table
	input, types := t.inputs[table], map[string]string{}
	switch m := t.project.Model(input.Name); {
	case m == nil || input.Kind != model.ModelInput:
		if entry := t.storedRelation(t.ctx, input.Relation); entry != nil {
			for _, column := range entry.Columns {
				types[column.Name] = column.Type
			}
		}
	case m.Seed != nil:
		for _, column := range t.seedColumns(m.Seed) {
			types[column.Name] = cmp.Or(column.Spelled, t.spell(column.Type))
		}
	case !t.rendering[m] && t.bind(m).err == nil:
		for _, output := range t.bind(m).Output.Columns {
			t.origins(output, func(stored *bind.Column, edge Edge) {
				for _, column := range t.typedColumns(stored.Source.Table) {
					if edge.Kind == Passes && column.Name == stored.Name {
						types[output.Name] = column.Type
					}
				}
			})
		}
	}
	for _, name := range table.Columns {
		t.columns[table] = append(t.columns[table], schema.Column{Name: name, Type: cmp.Or(types[name], t.textType())})
	}
	return t.columns[table]
}
