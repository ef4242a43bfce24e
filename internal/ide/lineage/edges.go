package lineage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/bind"
	"github.com/moult/moult/internal/sql/parse"
)

const sourcePrefix = "source:"

// queryOf gives the model behind an input, if it has a query.
func (g *Graph) queryOf(input model.Input) *model.Model {
	if m := g.project.Model(input.Name); m != nil && input.Kind == model.ModelInput && m.Seed == nil {
		return m
	}
	return nil
}

func (g *Graph) node(input model.Input, column string) Node {
	n := Node{ID: input.Name, Model: input.Name, Column: column, Kind: string(input.Kind), input: input}
	switch m := g.project.Model(input.Name); {
	case input.Kind == model.ModelInput:
		n.Kind, n.Path, n.Unparsed = string(m.Materialized), m.Path, m.Query.Unparsed
		if g.templates != nil && m.Seed == nil && column != "" {
			n.Unparsed = g.bind(m).err != nil
		}
	case m != nil:
		n.ID = string(input.Kind) + ":" + n.ID
	}
	if input.Kind == model.SourceInput {
		pos := g.project.Source(input.Name).Pos
		n.Path, n.Line = pos.Path, pos.Line
	}
	if column == "" {
		return n
	}
	n.ID += "." + column
	if m, output := g.output(n); output != nil {
		// Show the line that computes the column, if this model has one, and else the line that selects it.
		at := output.Item
		for c := output; c != nil; c = firstOf(c.From) {
			if at = cmp.Or(at, c.Item); c.Expr != nil && len(c.From) == 0 {
				at, n.Expression = cmp.Or(c.Item, at), g.sqlText(m, c.Expr)
			}
		}
		if at != nil {
			n.Line = m.Rendered.Pos(at.Span).Line
		}
	}
	return n
}

func firstOf(columns []*bind.Column) *bind.Column {
	if len(columns) == 0 {
		return nil
	}
	return columns[0]
}

// sqlText gives an expression on one line, without its comments.
func (g *Graph) sqlText(m *model.Model, e parse.Expr) string {
	sql := e.Range().Text(m.Rendered.SQL)
	tokens, _ := parse.Lex(sql, g.project.Syntax()) // it has been parsed
	var text strings.Builder
	for i, token := range tokens {
		if i > 0 && token.Start > tokens[i-1].End {
			text.WriteByte(' ')
		}
		text.WriteString(token.Text(sql))
	}
	return text.String()
}

// label is an output's name, or the expression of one that has none.
func (g *Graph) label(m *model.Model, output *bind.Column) string {
	if root := output.Root(); output.Name == "" && root.Expr != nil {
		return g.sqlText(m, root.Expr)
	}
	return cmp.Or(output.Name, "?")
}

// output finds a node's column in its model's query.
func (g *Graph) output(n Node) (*model.Model, *bind.Column) {
	m := g.queryOf(n.input)
	if m == nil || g.bind(m).err != nil {
		return m, nil
	}
	outputs := g.bind(m).Output
	for _, column := range outputs.Columns {
		if column.Name == "" && g.label(m, column) == n.Column {
			return m, column
		}
	}
	for _, column := range g.added(m) {
		if column.Name == n.Column {
			return m, column
		}
	}
	return m, outputs.Column(n.Column, g.project.Syntax())
}

// added gives the columns that a snapshot adds, each with the outputs that its values are computed from.
func (g *Graph) added(m *model.Model) (columns []*bind.Column) {
	if m.Materialized != model.Snapshot {
		return nil
	}
	d, output := g.project.Syntax(), g.bind(m).Output
	for _, name := range m.Snapshot.Added() {
		column, sql := &bind.Column{Name: name}, ""
		switch stamps := m.Snapshot.Stamps; {
		case stamps == nil || name == stamps.Deleted:
		case name == stamps.ID:
			sql = stamps.IDSQL
		default:
			sql = stamps.UpdatedSQL
		}
		if binding, err := bind.Bind("SELECT "+sql, d, nil); err == nil {
			for _, ref := range binding.Refs {
				if read := output.Column(d.Stored(ref.Name.Name, ref.Name.Quoted), d); read != nil {
					column.Reads = append(column.Reads, read)
				}
			}
		}
		columns = append(columns, column)
	}
	return columns
}

// origins calls visit with an edge, which lacks its ends, for each input column behind a column.
func (g *Graph) origins(column *bind.Column, visit func(stored *bind.Column, edge Edge)) {
	oneOfMany := column.Assumed && column.Expr != nil // of those that COLUMNS(...) stands for
	column.Origins(func(stored *bind.Column, unchanged bool) {
		edge := Edge{Kind: Computes, Uncertain: stored.Doubtful() || oneOfMany}
		if unchanged {
			edge.Kind = Passes
		}
		if _, known := g.inputs[stored.Source.Table]; known {
			visit(stored, edge)
		}
	})
}

func (g *Graph) upstream(n Node) (steps []step) {
	add := func(from Node, edge Edge) {
		edge.From, edge.To = from.ID, n.ID
		steps = addStep(steps, step{edge, from})
	}
	m := g.queryOf(n.input)
	if m == nil {
		return nil
	}
	if (g.templates != nil || n.Column != "") && g.bind(m).err != nil || n.Column == "" {
		for _, input := range m.Query.Inputs {
			add(g.node(input, ""), Edge{Kind: Reads, Uncertain: n.Column != ""})
		}
	} else if _, output := g.output(n); output != nil {
		g.origins(output, func(stored *bind.Column, edge Edge) {
			add(g.node(g.inputs[stored.Source.Table], cmp.Or(stored.Name, "?")), edge)
		})
	}
	return steps
}

// addStep joins two steps to one node, as from both sides of a self-join.
func addStep(steps []step, s step) []step {
	i := slices.IndexFunc(steps, func(other step) bool { return other.node.ID == s.node.ID })
	if i < 0 {
		return append(steps, s)
	}
	if s.Kind == Computes {
		steps[i].Kind = Computes
	}
	for _, clause := range s.Clauses {
		if !slices.Contains(steps[i].Clauses, clause) {
			steps[i].Clauses = append(slices.Clip(steps[i].Clauses), clause)
		}
	}
	steps[i].Uncertain = steps[i].Uncertain && s.Uncertain
	return steps
}

func (g *Graph) downstream(n Node) (steps []step) {
	for _, reader := range g.readersOf(n.input) {
		uses := []use{{Edge: Edge{Kind: Reads, Uncertain: n.Column != ""}}}
		if n.Column != "" && g.bind(reader).err == nil {
			uses = g.uses(reader, g.Table(n.input), n.Column)
		}
		var own []step
		for _, u := range uses {
			to := g.node(InputOf(reader), u.output)
			u.From, u.To = n.ID, to.ID
			own = addStep(own, step{u.Edge, to})
		}
		steps = append(steps, own...)
	}
	return steps
}

func (g *Graph) readersOf(input model.Input) (readers []*model.Model) {
	if input.Kind == model.ModelInput {
		return g.project.Children(input.Name)
	}
	for _, m := range g.project.Models {
		if slices.ContainsFunc(m.Query.Inputs, func(in model.Input) bool {
			return in.Kind == input.Kind && in.Name == input.Name
		}) {
			readers = append(readers, m)
		}
	}
	return readers
}
