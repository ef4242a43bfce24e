// Package lineage follows columns across the models of a project. It binds a model
// only when something asks for it, and works with or without a warehouse.
package lineage

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// Options says where the columns that no query spells out come from.
type Options struct {
	// Stored gives an input's columns in the warehouse, or nil. It may be nil itself.
	Stored func(model.Input) []string
	// TrustSources takes a source's declared columns for all that it has, unless Stored knows better.
	TrustSources bool
	// Catalog answers what a template asks of tables that are no models. It gets no statement that writes,
	// and may be nil.
	Catalog model.Catalog
}

// Graph is a project's models with their columns bound. It is not safe for concurrent use.
type Graph struct {
	project *model.Project
	options Options
	tables  map[inputID]*bind.Table
	inputs  map[*bind.Table]model.Input
	bound   map[*model.Model]*boundModel
	// templates is set for a dbt project, whose models are rendered when they are first bound.
	templates *templates
}

type inputID struct {
	kind model.InputKind
	name string
}

type boundModel struct {
	*bind.Binding
	err error
	// partial means that the template needed rows which could not be read, and so may give more columns.
	partial bool
	// readers lists the edges that leave each input column, once something has asked.
	readers map[tableColumn][]use
}

// New makes the graph of a project. It does no work yet.
func New(p *model.Project, options Options) *Graph {
	return &Graph{project: p, options: options, tables: map[inputID]*bind.Table{},
		inputs: map[*bind.Table]model.Input{}, bound: map[*model.Model]*boundModel{}}
}

// InputOf is a model as its readers see it.
func InputOf(m *model.Model) model.Input {
	return model.Input{Kind: model.ModelInput, ID: m.ID(), Name: m.Name, Relation: m.Relation}
}

// Table gives the columns of an input, the same pointer each time. A model's
// columns come from its query, and not from its stored table.
func (g *Graph) Table(input model.Input) *bind.Table {
	id := inputID{input.Kind, input.Name}
	if table := g.tables[id]; table != nil {
		return table
	}
	table := &bind.Table{Name: input.Name, Qualifiers: g.qualifiers(input), Open: true}
	g.tables[id], g.inputs[table] = table, input
	if m := g.project.Model(input.Name); m != nil && input.Kind == model.ModelInput {
		g.describeModel(m, table)
	} else if stored := g.stored(input); stored != nil {
		table.Columns, table.Open = stored, false
	} else if source := g.project.Source(input.Name); source != nil && input.Kind == model.SourceInput {
		table.Columns = g.withDeclared(nil, source.Columns)
		table.Open = len(table.Columns) == 0 || !g.options.TrustSources
	}
	return table
}

// qualifiers gives the names that a query may call an input by: its relation, and its name in the project.
func (g *Graph) qualifiers(input model.Input) (names [][]string) {
	if input.Kind == model.ExternalInput {
		return nil
	}
	own := []string{input.Name}
	if m := g.project.Model(input.Name); m != nil && input.Kind == model.ModelInput && m.Version != nil {
		own = append(own, m.Version.Family)
	}
	for _, name := range own {
		name = g.project.Syntax().Stored(name[strings.LastIndexByte(name, '.')+1:], false)
		names = append(names, input.Relation.Sibling(name).Parts())
	}
	return append(names, input.Relation.Parts())
}

func (g *Graph) stored(input model.Input) []string {
	if g.options.Stored == nil {
		return nil
	}
	return g.options.Stored(input)
}

func (g *Graph) describeModel(m *model.Model, table *bind.Table) {
	if m.Seed != nil {
		for _, column := range g.seedColumns(m.Seed) {
			table.Columns = append(table.Columns, column.Name)
		}
		table.Open = table.Columns == nil
	} else if binding, err := g.Binding(m); err == nil {
		for _, column := range binding.Output.Columns {
			table.Columns = append(table.Columns, column.Name)
		}
		table.Open = binding.Output.Open() || g.bind(m).partial
	}
	if table.Open {
		table.Columns = g.withDeclared(g.withNames(table.Columns, g.stored(InputOf(m))...), m.Columns)
	}
	if m.Materialized == model.Snapshot {
		table.Columns = g.withNames(table.Columns, m.Snapshot.Added()...)
	}
}

func (g *Graph) seedColumns(file *model.SeedFile) []model.SeedColumn {
	// A seed that cannot be read has unknown columns; building it says why.
	layout, _ := g.project.Settings.Seeds.Inspect(file, func() (io.ReadCloser, error) {
		return os.Open(filepath.Join(g.project.Settings.Root, filepath.FromSlash(file.Path)))
	})
	return layout.Columns
}

func (g *Graph) withDeclared(columns []string, declared []model.Column) []string {
	for _, column := range declared {
		columns = g.withNames(columns, column.Name)
	}
	return columns
}

func (g *Graph) withNames(columns []string, names ...string) []string {
	for _, name := range names {
		if g.indexOf(columns, name) < 0 {
			columns = append(columns, name)
		}
	}
	return columns
}

func (g *Graph) indexOf(columns []string, name string) int {
	d := g.project.Syntax()
	key := d.Key(name)
	return slices.IndexFunc(columns, func(column string) bool { return d.Key(column) == key })
}

// Binding binds a model's rendered SQL. Every span in the result, and the offset of a
// *parse.Error, counts bytes of that SQL. The model must be no seed.
func (g *Graph) Binding(m *model.Model) (*bind.Binding, error) {
	bound := g.bind(m)
	return bound.Binding, bound.err
}

func (g *Graph) bind(m *model.Model) *boundModel {
	if bound := g.bound[m]; bound != nil {
		return bound
	}
	bound := &boundModel{}
	if g.templates != nil {
		bound.partial, bound.err = g.templates.render(m)
	}
	if bound.err == nil {
		bound.Binding, bound.err = g.Bind(m.Query, m.Rendered)
	}
	g.bound[m] = bound
	return bound
}

// Bind binds any rendered query of the project, such as a delta or a test.
func (g *Graph) Bind(query model.Query, rendered model.Rendered) (*bind.Binding, error) {
	tables := make(map[int]*bind.Table, len(rendered.References))
	for _, reference := range rendered.References {
		tables[reference.Start] = g.Table(query.Inputs[reference.Input])
	}
	return bind.Bind(rendered.SQL, g.project.Syntax(), func(node *parse.Table) *bind.Table {
		return tables[node.Start]
	})
}
