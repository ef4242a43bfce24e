package selector

import (
	"slices"

	"github.com/moult/moult/internal/load/dbt/manifest"
)

// Order gives the selected nodes, without the ephemeral ones, in the order in which dbt runs them on one thread.
// For each of them, after holds the nodes of ordered that it waits for. An edge that others imply is mostly left out,
// so a node that is skipped must skip those that wait for it, also if it is a test.
//
// With testsHoldBack, as in `dbt build`, a data test comes before every node that descends from all of its parents.
// A unit test then comes just before its model, and is left out if its model is not selected.
func Order(m *manifest.Manifest, selected []*manifest.Node, testsHoldBack bool) (
	ordered []*manifest.Node, after map[string][]string) {
	g := newGraph(m)
	queued, unitTests := make(set, len(m.Nodes)), map[int][]int{}
	for _, n := range selected {
		queued[g.index[n.UniqueID]] = true
	}
	lineage := newLineage(g)
	if testsHoldBack {
		for _, i := range queued.members() {
			if m.Nodes[i].Type == manifest.UnitTest {
				queued[i] = false
				if len(m.Nodes[i].DependsOn) > 0 {
					model := g.index[m.Nodes[i].DependsOn[0]]
					unitTests[model] = append(unitTests[model], i)
				}
			}
		}
		lineage.addTestEdges(queued)
	}

	// waits holds what each node waits for. Children of a node that does not run wait for the same.
	waits := make([][]int, len(m.Nodes))
	runs := func(i int) bool { return queued[i] && !m.Nodes[i].IsEphemeral() }
	after = make(map[string][]string, len(selected))
	emit := func(i int, earlier []int) {
		n := m.Nodes[i]
		ordered = append(ordered, n)
		for _, j := range earlier {
			after[n.UniqueID] = append(after[n.UniqueID], m.Nodes[j].UniqueID)
		}
	}
	for _, i := range schedule(g, queued) {
		for _, parent := range g.parents[i] {
			if runs(parent) {
				waits[i] = append(waits[i], parent)
			} else {
				waits[i] = append(waits[i], waits[parent]...)
			}
		}
		waits[i] = lineage.withoutImplied(waits[i])
		if tests := unitTests[i]; queued[i] && tests != nil {
			for _, test := range tests {
				emit(test, waits[i])
			}
			waits[i] = tests
		}
		if runs(i) {
			emit(i, waits[i])
		}
	}
	return ordered, after
}

// schedule gives every node, parents first. Queued nodes run in the order in which they become ready, and by unique id
// among those that become ready together. The others take no turn.
func schedule(g graph, queued set) (order []int) {
	children, missing := g.parents.Reversed(), make([]int, len(g.parents))
	var queue, ready []int
	for i, parents := range g.parents {
		if missing[i] = len(parents); missing[i] == 0 {
			ready = append(ready, i)
		}
	}
	finish := func(i int) {
		order = append(order, i)
		for _, child := range children[i] {
			if missing[child]--; missing[child] == 0 {
				ready = append(ready, child)
			}
		}
	}
	for next := 0; ; next++ {
		known := len(queue)
		for len(ready) > 0 {
			i := ready[0]
			if ready = ready[1:]; queued[i] {
				queue = append(queue, i)
			} else {
				finish(i)
			}
		}
		slices.Sort(queue[known:])
		if next == len(queue) {
			return order
		}
		finish(queue[next])
	}
}
