package parse

import (
	"slices"
	"sync"
)

// workspace is memory that is reused between calls, since a project has thousands of queries.
type workspace struct {
	tokens  []Token
	closers []int
	bytes   []byte
	nodes   nodes // for a tree that does not outlive the call
}

var workspaces = sync.Pool{New: func() any {
	const size = 128
	return &workspace{nodes: nodes{
		idents:     make(slab[Ident], 0, size),
		exprs:      make(slab[Expr], 0, size),
		columns:    make(slab[Column], 0, size),
		literals:   make(slab[Literal], 0, size),
		operations: make(slab[Operation], 0, size),
		calls:      make(slab[Call], 0, size),
		items:      make(slab[Item], 0, size),
	}}
}}

func borrowWorkspace() *workspace { return workspaces.Get().(*workspace) }

func (w *workspace) release() {
	w.tokens, w.bytes = w.tokens[:0], w.bytes[:0]
	w.nodes.reset()
	workspaces.Put(w)
}

// nodes is an arena for the commonest nodes of a tree.
type nodes struct {
	idents     slab[Ident]
	exprs      slab[Expr]
	columns    slab[Column]
	literals   slab[Literal]
	operations slab[Operation]
	calls      slab[Call]
	items      slab[Item]
}

func (n *nodes) reset() {
	n.idents, n.exprs, n.columns, n.literals = n.idents[:0], n.exprs[:0], n.columns[:0], n.literals[:0]
	n.operations, n.calls, n.items = n.operations[:0], n.calls[:0], n.items[:0]
}

// slab is a block of preallocated values. A nil slab allocates each request separately, which wastes nothing in a
// tree that is kept.
type slab[T any] []T

// reserve gives an empty slice with room for n values.
func (s *slab[T]) reserve(n int) []T {
	const largest = 4096
	if *s == nil {
		return make([]T, 0, n)
	}
	if cap(*s)-len(*s) < n {
		*s = make([]T, 0, max(n, min(2*cap(*s), largest)))
	}
	start := len(*s)
	*s = (*s)[:start+n]
	return (*s)[start : start : start+n]
}

func (s *slab[T]) list(values ...T) []T { return append(s.reserve(len(values)), values...) }

func (s *slab[T]) add(value T) *T { return &append(s.reserve(1), value)[0] }

// matchBrackets gives, at the index of each opening bracket, the index of the closing
// one, and zero elsewhere. It reports brackets that nest too deeply, and goes on.
func (w *workspace) matchBrackets() (closers []int, err error) {
	w.closers = slices.Grow(w.closers[:0], len(w.tokens))[:len(w.tokens)]
	clear(w.closers)
	open := make([]int, 0, 32)
	for i := range w.tokens {
		if w.tokens[i].Kind != Symbol {
			continue
		}
		switch w.tokens[i].Key[0] {
		case '(', '[', '{':
			if open = append(open, i); len(open) > MaxDepth && err == nil {
				err = tooDeep(w.tokens[i].Start)
			}
		case ')', ']', '}':
			if len(open) > 0 {
				w.closers[open[len(open)-1]] = i
				open = open[:len(open)-1]
			}
		}
	}
	return w.closers, err
}
