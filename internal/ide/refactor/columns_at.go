package refactor

import (
	"slices"

	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/ide/lineage"
	"github.com/moult/moult/internal/load/native"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

// Column is a column of a model, spelled as a Request takes it.
type Column struct {
	Model  string `json:"model"`
	Column string `json:"column"`
}

// ColumnsAt gives the column that is written at a byte of a file, once for each
// model that passes the column on under that name, starting with the model that defines it.
func ColumnsAt(p *native.Project, stored StoredColumns, file *textfile.File, offset int) []Column {
	c := cursor{project: p, graph: NewGraph(p, stored), offset: offset}
	for _, m := range allModels(p) {
		for _, mention := range native.OriginOf(m).Mentions {
			if mention.File == file && mention.Kind == native.ColumnMention && c.isIn(mention.Span) {
				return c.fromOrigin(p.Model(mention.Model), mention.Column)
			}
		}
		if native.OriginOf(m).File == file && native.OriginOf(m).Query.End > 0 && c.isIn(native.OriginOf(m).Query) {
			return c.inQuery(m)
		}
	}
	return []Column{}
}

type cursor struct {
	project *native.Project
	graph   *lineage.Graph
	offset  int
}

// isIn counts a span's end too, where the cursor stands after typing.
func (c cursor) isIn(span parse.Span) bool {
	return span.End > span.Start && span.Start <= c.offset && c.offset <= span.End
}

func (c cursor) inQuery(m *model.Model) []Column {
	binding, err := c.graph.Binding(m)
	if err != nil {
		return []Column{}
	}
	var read *bind.Column
	if i := slices.IndexFunc(binding.Refs, func(ref *bind.Ref) bool { return c.isIn(ref.Span()) }); i >= 0 {
		read = binding.Refs[i].Column
	}
	for _, output := range binding.Output.Columns {
		root := output.Root()
		if (c.isIn(root.NamedBy.Span) || read != nil && root == read.Root()) && !m.Disabled {
			return c.fromOrigin(m, output.Name)
		}
	}
	if read == nil {
		return []Column{}
	}
	return c.fromOrigin(c.modelOf(read), read.Name)
}

// modelOf gives the model or seed from which a column has its name, or nil.
func (c cursor) modelOf(column *bind.Column) *model.Model {
	root := column.Root()
	if !root.Stored {
		return nil
	}
	if m := c.project.Model(root.Source.Table.Name); m != nil &&
		c.graph.Table(lineage.InputOf(m)) == root.Source.Table {
		return m
	}
	return nil
}

// fromOrigin follows a model's column upstream. It stops short of a seed, whose column only an edit by hand can rename.
func (c cursor) fromOrigin(m *model.Model, column string) []Column {
	chain := []Column{}
	d := c.project.Syntax()
	for m != nil && (m.Seed == nil || len(chain) == 0) && len(chain) < len(c.project.Models) {
		chain = append(chain, Column{m.Name, storedName(column, d).typed()})
		if m.Seed != nil || native.OriginOf(m).Query.End == 0 {
			break
		}
		binding, err := c.graph.Binding(m)
		if err != nil || binding.Output.Column(column, d) == nil {
			break
		}
		m = c.modelOf(binding.Output.Column(column, d))
	}
	slices.Reverse(chain)
	return chain
}
