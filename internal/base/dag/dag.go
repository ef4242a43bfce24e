// Package dag orders and walks the nodes of a dependency graph.
package dag

import (
	"math"
	"slices"
)

// All is a depth that reaches every generation.
const All = math.MaxInt

// Graph lists, for each node, the nodes that its edges lead to.
type Graph [][]int

// Order puts every node after the nodes that it leads to, and otherwise keeps the nodes' own order. Where no such
// order exists, Order also gives cycles that share no node, each in the direction of its edges.
func (g Graph) Order() (order []int, loops [][]int) {
	const unseen, finished = 0, -1
	// The depth of a node on the path is its position in the path, from 1.
	depth := make([]int, len(g))
	var path []int
	// The path's first loopFloor nodes lead to a loop that was already given.
	loopFloor := 0
	var visit func(node int)
	visit = func(node int) {
		path = append(path, node)
		depth[node] = len(path)
		for _, next := range g[node] {
			if depth[next] == unseen {
				visit(next)
			} else if depth[next] > loopFloor {
				loops = append(loops, slices.Clone(path[depth[next]-1:]))
				loopFloor = len(path)
			}
		}
		path = path[:len(path)-1]
		depth[node], loopFloor = finished, min(loopFloor, len(path))
		order = append(order, node)
	}
	for node := range g {
		if depth[node] == unseen {
			visit(node)
		}
	}
	return order, loops
}

// Reach marks the given nodes and all that lie at most steps edges from them.
func (g Graph) Reach(steps int, from ...int) []bool {
	reached := make([]bool, len(g))
	for ; len(from) > 0 && steps >= 0; steps-- {
		var next []int
		for _, node := range from {
			if !reached[node] {
				reached[node] = true
				next = append(next, g[node]...)
			}
		}
		from = next
	}
	return reached
}

// Reversed has every edge turned round.
func (g Graph) Reversed() Graph {
	reversed := make(Graph, len(g))
	for node, edges := range g {
		for _, next := range edges {
			reversed[next] = append(reversed[next], node)
		}
	}
	return reversed
}

// Prefer adds to a graph without loops each of the wished edges that makes none.
func (g Graph) Prefer(wished Graph) {
	all := make(Graph, len(g))
	for node := range g {
		all[node] = slices.Concat(g[node], wished[node])
	}
	_, loops := all.Order()
	for node, edges := range wished {
		for _, next := range edges {
			if !slices.Contains(g[node], next) && (loops == nil || !g.Reach(All, next)[node]) {
				g[node] = append(g[node], next)
			}
		}
	}
}

// Places gives the nodes that an index has for some names, in order and each once.
func Places(index map[string]int, names []string) []int {
	var found []int
	for _, name := range names {
		if i, ok := index[name]; ok {
			found = append(found, i)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
