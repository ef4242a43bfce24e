package selector

import (
	"math/big"
	"slices"

	"github.com/moult/moult/internal/load/dbt/manifest"
)

// lineage holds each node's descendants as a set of bits. Tests have no bit, as they are most of a project and have no
// descendants: 10,000 models then take 12 MB.
type lineage struct {
	graph
	// nodes holds the node of each bit, children first, and bit is its inverse.
	nodes, bit  []int
	descendants []big.Int
}

func newLineage(g graph) *lineage {
	l := &lineage{graph: g, bit: make([]int, len(g.parents)), descendants: make([]big.Int, len(g.parents))}
	for _, i := range slices.Backward(schedule(g, make(set, len(g.parents)))) {
		if isTest(g.m.Nodes[i]) {
			continue
		}
		l.bit[i], l.nodes = len(l.nodes), append(l.nodes, i)
		below := &l.descendants[i]
		for _, child := range g.children[i] {
			if !isTest(g.m.Nodes[child]) {
				below.Or(below, &l.descendants[child]).SetBit(below, l.bit[child], 1)
			}
		}
	}
	return l
}

// addTestEdges makes each queued data test a parent of the topmost nodes that descend from all of its parents.
// Exposures and the semantic layer are held back only through a model.
func (l *lineage) addTestEdges(queued set) {
	var buildable, common big.Int
	for bit, i := range l.nodes {
		if oneOf(l.m.Nodes[i], manifest.Model, manifest.Snapshot, manifest.Analysis, manifest.Operation) {
			buildable.SetBit(&buildable, bit, 1)
		}
	}
	for _, test := range queued.members() {
		if l.m.Nodes[test].Type != manifest.Test || len(l.parents[test]) == 0 {
			continue
		}
		common.Set(&buildable)
		for _, parent := range l.parents[test] {
			common.And(&common, &l.descendants[parent])
		}
		for common.Sign() != 0 {
			top := common.BitLen() - 1
			held := l.nodes[top]
			l.parents[held] = append(l.parents[held], test)
			common.SetBit(&common, top, 0).AndNot(&common, &l.descendants[held])
		}
	}
}

// withoutImplied sorts nodes, and drops repeats and each one that is an ancestor of another.
func (l *lineage) withoutImplied(nodes []int) []int {
	slices.Sort(nodes)
	if nodes = slices.Compact(nodes); len(nodes) < 2 {
		return nodes
	}
	// reached has the bits of the nodes, and of the parents of the tests among them.
	var reached, common big.Int
	tested := map[int]bool{}
	for _, i := range nodes {
		switch l.m.Nodes[i].Type {
		case manifest.UnitTest:
		case manifest.Test:
			for _, parent := range l.parents[i] {
				tested[parent] = true
				reached.SetBit(&reached, l.bit[parent], 1)
			}
		default:
			reached.SetBit(&reached, l.bit[i], 1)
		}
	}
	return slices.DeleteFunc(nodes, func(i int) bool {
		return tested[i] || common.And(&reached, &l.descendants[i]).Sign() != 0
	})
}
