package lineage

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Tree draws the trace as text. A node that is reached twice is followed only the first time.
func (t *Trace) Tree(reach Reach) string {
	nodes := map[string]Node{}
	for _, node := range t.Nodes {
		nodes[node.ID] = node
	}
	sources, readers := map[string][]Edge{}, map[string][]Edge{}
	for _, edge := range t.Edges {
		sources[edge.To], readers[edge.From] = append(sources[edge.To], edge), append(readers[edge.From], edge)
	}
	var out strings.Builder
	out.WriteString(describe(nodes[t.Subject], Edge{}) + "\n")
	section := func(title string, edges map[string][]Edge, far func(Edge) string) {
		out.WriteString("\n" + title + "\n")
		if len(edges[t.Subject]) == 0 {
			out.WriteString("└── nothing\n")
		}
		drawn := map[string]bool{}
		var draw func(id, indent string)
		draw = func(id, indent string) {
			drawn[id] = true
			for i, edge := range edges[id] {
				branch, below := "├── ", "│   "
				if i == len(edges[id])-1 {
					branch, below = "└── ", "    "
				}
				next := far(edge)
				out.WriteString(indent + branch + describe(nodes[next], edge))
				if drawn[next] && len(edges[next]) > 0 {
					out.WriteString("  (see above)\n")
					continue
				}
				out.WriteString("\n")
				draw(next, indent+below)
			}
		}
		draw(t.Subject, "")
	}
	if !reach.NoUpstream {
		section("Upstream", sources, func(edge Edge) string { return edge.From })
	}
	if !reach.NoDownstream {
		section("Downstream", readers, func(edge Edge) string { return edge.To })
	}
	return out.String()
}

func describe(node Node, via Edge) string {
	const longestExpression = 60
	text := node.ID
	if expression := []rune(node.Expression); len(expression) > longestExpression {
		text += " = " + string(expression[:longestExpression-1]) + "…"
	} else if len(expression) > 0 && node.Expression != node.Column {
		text += " = " + node.Expression
	}
	if via.Kind == Filters {
		text += "  used in " + via.clauses()
	}
	notes := []string{node.Kind}
	if node.Line > 0 {
		notes = append(notes, node.Path+":"+strconv.Itoa(node.Line))
	} else if node.Path != "" {
		notes = append(notes, node.Path)
	}
	if node.Unparsed {
		notes = append(notes, "could not be parsed")
	}
	if node.Assumed {
		notes = append(notes, "may not exist")
	}
	if via.Uncertain {
		notes = append(notes, "uncertain")
	}
	return printable(text + "  (" + strings.Join(notes, ", ") + ")")
}

// printable keeps a name's control characters from reaching the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func (e Edge) clauses() string {
	names := make([]string, len(e.Clauses))
	for i, clause := range e.Clauses {
		names[i] = string(clause)
	}
	return strings.Join(names, ", ")
}

var mermaidEscaper = strings.NewReplacer("#", "#35;", `"`, "#quot;", "<", "#lt;", ">", "#gt;", "&", "#amp;", "`",
	"#96;")

// Mermaid draws the trace as a flowchart. A dotted arrow is a filter, or is uncertain.
func (t *Trace) Mermaid() string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	index := map[string]int{}
	for i, node := range t.Nodes {
		index[node.ID] = i
		fmt.Fprintf(&out, "  n%d[\"%s\"]\n", i, mermaidEscaper.Replace(printable(node.ID)))
	}
	for _, edge := range t.Edges {
		arrow := "-->"
		switch {
		case edge.Kind == Filters:
			arrow = "-.->|" + edge.clauses() + "|"
		case edge.Uncertain:
			arrow = "-.->|uncertain|"
		case edge.Kind == Computes:
			arrow = "-->|computes|"
		}
		fmt.Fprintf(&out, "  n%d %s n%d\n", index[edge.From], arrow, index[edge.To])
	}
	out.WriteString("  style n0 stroke-width:3px\n")
	return out.String()
}
