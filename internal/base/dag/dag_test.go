package dag

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func anyGraph(t *rapid.T, nodes int) Graph {
	return rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, nodes-1), 0, 2), nodes, nodes).Draw(t, "edges")
}

// withoutLoops keeps the edges that lead to an earlier node.
func withoutLoops(g Graph) Graph {
	for node := range g {
		g[node] = slices.DeleteFunc(g[node], func(next int) bool { return next >= node })
	}
	return g
}

func TestOrderOrLoops(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := anyGraph(t, rapid.IntRange(1, 9).Draw(t, "nodes"))
		if rapid.Bool().Draw(t, "acyclic") {
			g = withoutLoops(g).Reversed()
		}
		order, loops := g.Order()
		if len(order) != len(g) {
			t.Fatalf("the order is %v", order)
		}
		for node, edges := range g {
			for _, next := range edges {
				if loops == nil && slices.Index(order, next) >= slices.Index(order, node) {
					t.Fatalf("%d is not before %d in %v", next, node, order)
				}
			}
		}
		seen := map[int]bool{}
		for _, loop := range loops {
			for i, node := range loop {
				if seen[node] || !slices.Contains(g[node], loop[(i+1)%len(loop)]) {
					t.Fatalf("the loops are %v", loops)
				}
				seen[node] = true
			}
		}
	})
}

func TestPreferLeavesOutOnlyWhatWouldLoop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, wished := withoutLoops(anyGraph(t, 6)), anyGraph(t, 6)
		g.Prefer(wished)
		if _, loops := g.Order(); loops != nil {
			t.Fatalf("%v has loops", g)
		}
		for node, edges := range wished {
			for _, next := range edges {
				if !slices.Contains(g[node], next) && !g.Reach(All, next)[node] {
					t.Fatalf("%v lacks the edge from %d to %d", g, node, next)
				}
			}
		}
	})
}

func TestReachTakesTheShortestWay(t *testing.T) {
	g := Graph{{1, 2}, {2}, {3}, {4}, {}}
	if got := g.Reach(2, 0); !slices.Equal(got, []bool{true, true, true, true, false}) {
		t.Errorf("got %v", got)
	}
}
