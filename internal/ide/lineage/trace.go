package lineage

import (
	"strings"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/model"
	"github.com/moult/moult/internal/sql/parse"
)

// Trace is what lies upstream and downstream of a model or a column.
type Trace struct {
	// Subject is the ID of the node that was asked for.
	Subject string `json:"subject"`
	// Upstream and Downstream hold the IDs of the other nodes, nearest first.
	Upstream   []string `json:"upstream"`
	Downstream []string `json:"downstream"`
	Nodes      []Node   `json:"nodes"`
	Edges      []Edge   `json:"edges"`
}

// Node is a column, or a whole model, seed, source or table.
type Node struct {
	// ID is model or model.column. That of a source which shares a model's name starts with "source:".
	ID     string `json:"id"`
	Model  string `json:"model"`
	Column string `json:"column,omitempty"`
	// Kind is a materialization, "source", or "external" for a table left to the warehouse.
	Kind string `json:"kind"`
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
	// Expression is the SQL of a column that is computed.
	Expression string `json:"expression,omitempty"`
	// Unparsed marks a model whose query could not be parsed, and its columns.
	Unparsed bool `json:"unparsed,omitempty"`
	// Assumed marks a subject that may not exist, because the columns of its model are not all known.
	Assumed bool `json:"assumed,omitempty"`

	input model.Input
}

// EdgeKind says how one node depends on another.
type EdgeKind string

// The kinds of edge.
const (
	Reads    EdgeKind = "reads"    // a model reads a relation, or may read a column in a query that could not be parsed
	Passes   EdgeKind = "passes"   // a column has the values of another
	Computes EdgeKind = "computes" // a column is computed from another
	// a model uses a column otherwise: to join, filter, group or sort, or for nothing that it gives out
	Filters EdgeKind = "filters"
)

// Edge leads from what is read to its reader.
type Edge struct {
	From string   `json:"from"`
	To   string   `json:"to"`
	Kind EdgeKind `json:"kind"`
	// Clauses says, for Filters, where the column is used.
	Clauses []parse.Clause `json:"clauses,omitempty"`
	// Uncertain means that the name could belong to another table, whose columns are unknown.
	Uncertain bool `json:"uncertain,omitempty"`
}

// Reach limits a trace. Its zero value follows everything.
type Reach struct {
	NoUpstream, NoDownstream bool
	// Depth is the most edges to follow from the subject, or 0 for all.
	Depth int
}

// step is an edge with the node at its far end.
type step struct {
	Edge
	node Node
}

// Resolve reads MODEL or MODEL.COLUMN, where a model's name may hold a dot and may
// be a source's. The column is "" for a whole model. Its error is a diag.Diagnostic.
func (g *Graph) Resolve(subject string) (input model.Input, column string, err error) {
	for cut := len(subject); cut > 0; cut = strings.LastIndexByte(subject[:cut], '.') {
		name := subject[:cut]
		if g.templates != nil {
			name = g.templates.outline.Latest(name)
		}
		if source := g.project.Source(strings.TrimPrefix(name, sourcePrefix)); source != nil &&
			g.project.Find(name) == nil {
			input = source.Input()
			if seed := g.project.ModelAt(source.Relation); seed != nil && g.templates != nil && !seed.Disabled {
				input = InputOf(seed) // its readers read the table that the project makes
			}
		} else if g.project.Find(name) == nil {
			continue
		} else if m, err := g.project.Lookup(name); err != nil {
			return input, "", err
		} else {
			input = InputOf(m)
		}
		if cut < len(subject) {
			column, err = g.columnOf(input, subject[cut+1:])
		}
		return input, column, err
	}
	name := subject
	if dot := strings.LastIndexByte(subject, '.'); dot > 0 &&
		(!g.project.Settings.SchemaFolders || strings.Count(subject, ".") > 1) {
		name = subject[:dot]
	}
	_, err = g.project.Lookup(name)
	return input, "", err
}

// columnOf finds a column by a name that a user typed: read as a SQL identifier, or else as a stored name.
func (g *Graph) columnOf(input model.Input, typed string) (string, error) {
	d, table := g.project.Syntax(), g.Table(input)
	name := d.Stored(typed, false)
	if tokens, err := parse.Lex(typed, d); err == nil && len(tokens) == 1 && tokens[0].Kind == parse.QuotedName {
		name = tokens[0].Value(typed, d)
	}
	for _, spelling := range []string{name, typed} {
		if i := g.indexOf(table.Columns, spelling); i >= 0 && spelling != "" {
			return table.Columns[i], nil
		}
	}
	if table.Open && name != "" {
		return name, nil
	}
	return "", diag.UnknownColumn.Errorf("%s has no column %q", input.Name, typed).
		WithHint("%s", suggest.Column(typed, table.Columns))
}

// Trace follows a column, or with column "" the whole input.
func (g *Graph) Trace(input model.Input, column string, reach Reach) *Trace {
	subject := g.node(input, column)
	subject.Assumed = column != "" && g.indexOf(g.Table(input).Columns, column) < 0
	t := &Trace{Subject: subject.ID, Nodes: []Node{subject}, Upstream: []string{}, Downstream: []string{},
		Edges: []Edge{}}
	if !reach.NoUpstream {
		t.Upstream = t.follow(subject, g.upstream, reach.Depth)
	}
	if !reach.NoDownstream {
		t.Downstream = t.follow(subject, g.downstream, reach.Depth)
	}
	return t
}

// follow walks breadth first, and gives the IDs of the nodes that it finds.
func (t *Trace) follow(subject Node, next func(Node) []step, limit int) []string {
	found, seen := []string{}, map[string]bool{subject.ID: true}
	level := []Node{subject}
	for depth := 0; len(level) > 0 && (limit == 0 || depth < limit); depth++ {
		var further []Node
		for _, node := range level {
			for _, s := range next(node) {
				if t.Edges = append(t.Edges, s.Edge); seen[s.node.ID] {
					continue
				}
				seen[s.node.ID], found, t.Nodes = true, append(found, s.node.ID), append(t.Nodes, s.node)
				// a column's trail ends at a model that only filters by it
				if (s.node.Column == "") == (subject.Column == "") {
					further = append(further, s.node)
				}
			}
		}
		level = further
	}
	return found
}
