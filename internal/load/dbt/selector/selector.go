// Package selector picks nodes as dbt's --select, --exclude and --selector do, orders them as dbt runs them, and
// lists them as `dbt ls` does.
package selector

import (
	"cmp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/dag"
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/dbt/artifact"
	"github.com/moult/moult/internal/load/dbt/manifest"
)

// Request is a command's selection.
type Request struct {
	// Root is the project's folder.
	Root       string
	Invocation *manifest.Invocation
	// Select and Exclude hold the flags' values, each of which may have several terms.
	Select, Exclude []string
	// Selector names a definition in selectors.yml, which then replaces Select and Exclude.
	Selector string
	// IndirectSelection is eager, cautious, buildable or empty, and eager if it is not set.
	IndirectSelection string
	// Types holds the kinds of node that are kept. Nil keeps all.
	Types []manifest.ResourceType
	// State is that of --state, or nil.
	State *artifact.State
	// Modified decides state:modified for models, seeds and snapshots when State is nil.
	Modified func(*manifest.Node) (bool, error)
	// TargetDir holds the present sources.json, for source_status. It is target under Root if it is not set.
	TargetDir string
}

// Select gives the selected nodes, sorted by unique id. A term that matches nothing gets a warning.
// Like dbt, it leaves out a node whose file is blank, unless the command is `list` or `ls`.
func Select(m *manifest.Manifest, r Request) ([]*manifest.Node, diag.List) {
	s := &selection{graph: newGraph(m), request: r}
	var chosen set
	root, err := s.expression()
	if err == nil {
		chosen, _, err = s.evaluate(root)
	}
	if err != nil {
		return nil, append(s.warnings, diag.From(err, diag.BadSelector)...)
	}
	listing := r.Invocation != nil && (r.Invocation.Which == "list" || r.Invocation.Which == "ls")
	var nodes []*manifest.Node
	for i, n := range m.Nodes {
		if chosen[i] && (r.Types == nil || slices.Contains(r.Types, n.Type)) && (listing || !isBlank(n)) {
			nodes = append(nodes, n)
		}
	}
	return nodes, s.warnings
}

func isBlank(n *manifest.Node) bool {
	return oneOf(n, manifest.Model, manifest.Analysis, manifest.Test, manifest.Operation) && n.Generic == nil &&
		strings.TrimSpace(n.RawCode) == ""
}

func oneOf(n *manifest.Node, kinds ...manifest.ResourceType) bool {
	return slices.Contains(kinds, n.Type)
}

func isTest(n *manifest.Node) bool { return n.Type == manifest.Test || n.Type == manifest.UnitTest }

// set marks nodes by their places in Manifest.Nodes.
type set []bool

func (s set) members() []int {
	var members []int
	for i, in := range s {
		if in {
			members = append(members, i)
		}
	}
	return members
}

func (s set) add(other set) {
	for i, in := range other {
		s[i] = s[i] || in
	}
}

type graph struct {
	m                 *manifest.Manifest
	index             map[string]int
	parents, children dag.Graph
}

func newGraph(m *manifest.Manifest) graph {
	g := graph{m: m, index: make(map[string]int, len(m.Nodes)), parents: make(dag.Graph, len(m.Nodes))}
	for i, n := range m.Nodes {
		g.index[n.UniqueID] = i
	}
	for i, n := range m.Nodes {
		g.parents[i] = dag.Places(g.index, n.DependsOn)
	}
	g.children = g.parents.Reversed()
	return g
}

type selection struct {
	graph
	request  Request
	warnings diag.List
	// flatFQNs and changes are filled when a term first needs them.
	flatFQNs [][]string
	changes  *changes
	// byVariables marks the nodes that a variable has changed, once state:modified has asked.
	byVariables map[*manifest.Node]bool

	checkedContracts bool
}

func (s *selection) expression() (*expression, error) {
	r := s.request
	mode, err := parseMode(cmp.Or(r.IndirectSelection, string(eager)))
	if err != nil {
		return nil, err
	}
	if r.Selector != "" || len(r.Select)+len(r.Exclude) == 0 {
		defined, err := readDefinitions(r.Root, r.Invocation, mode)
		if err != nil {
			return nil, err
		}
		chosen, err := choose(defined, r.Selector)
		if err != nil {
			return nil, err
		}
		if chosen != nil {
			s.warnings.Add(chosen.warnings...)
			if len(r.Select)+len(r.Exclude) > 0 {
				s.warnings.Add(diag.BadSelector.Warnf("--selector takes the place of --select and --exclude"))
			}
			return chosen.expression, nil
		}
	}
	return parseFlags(r.Select, r.Exclude, mode)
}

// evaluate gives the selected nodes, and those with the tests that wait for more of their parents to be selected.
func (s *selection) evaluate(e *expression) (direct, candidates set, err error) {
	if e.term != nil {
		return s.evaluateTerm(e.term)
	}
	direct, candidates = make(set, len(s.m.Nodes)), make(set, len(s.m.Nodes))
	for k, operand := range e.operands {
		d, c, err := s.evaluate(operand)
		if err != nil {
			return nil, nil, err
		}
		for i := range direct {
			switch {
			case k == 0 || e.operator == union:
				direct[i], candidates[i] = direct[i] || d[i], candidates[i] || c[i]
			case e.operator == intersection:
				direct[i], candidates[i] = direct[i] && d[i], candidates[i] && c[i]
			default:
				direct[i], candidates[i] = direct[i] && !d[i], candidates[i] && !c[i]
			}
		}
	}
	if (e.mode == cautious || e.mode == buildable) && !slices.Equal(direct, candidates) {
		available := s.available(direct, e.mode, false)
		for _, i := range candidates.members() {
			if s.m.Nodes[i].Type == manifest.Test && s.hasParents(i, available) {
				direct[i] = true
			}
		}
	}
	if e.written != "" && !slices.Contains(direct, true) {
		s.warnings.Add(s.noMatch(e.written))
	}
	candidates.add(direct)
	return direct, candidates, nil
}

func (s *selection) evaluateTerm(t *term) (direct, candidates set, err error) {
	matches, err := s.matcher(t)
	if err != nil {
		return nil, nil, placed(err, t.pos)
	}
	var matched []int
	for i, n := range s.m.Nodes {
		if matches(n) {
			matched = append(matched, i)
		}
	}
	direct = s.parents.Reach(t.parents, matched...)
	direct.add(s.children.Reach(t.children, matched...))
	if t.childrensParents {
		direct.add(s.parents.Reach(dag.All, set(s.children.Reach(dag.All, matched...)).members()...))
	}
	candidates = slices.Clone(direct)
	if t.mode == empty {
		return direct, candidates, nil
	}
	available := s.available(direct, t.mode, true)
	for _, parent := range direct.members() {
		for _, i := range s.children[parent] {
			if isTest(s.m.Nodes[i]) {
				candidates[i] = true
				direct[i] = direct[i] || t.mode == eager || s.hasParents(i, available)
			}
		}
	}
	return direct, candidates, nil
}

// available marks the nodes that a test may read and still be selected through its parents.
func (s *selection) available(selected set, mode mode, withSources bool) set {
	if mode != buildable {
		return slices.Clone(selected)
	}
	available := s.parents.Reach(dag.All, selected.members()...)
	for i, n := range s.m.Nodes {
		available[i] = available[i] || withSources && n.Type == manifest.Source
	}
	return available
}

func (s *selection) hasParents(node int, available set) bool {
	return !slices.ContainsFunc(s.parents[node], func(parent int) bool { return !available[parent] })
}
