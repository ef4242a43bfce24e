// Package pyyaml reads YAML as PyYAML's safe loader does, which is YAML 1.1, and writes it as its safe_dump does.
//
// It accepts a little that PyYAML refuses: an anchor that is defined twice, a bare = or << as a value, the
// escape \', a tab before some comments, and a word that ends in a colon within brackets.
// It refuses !!binary, since templates have no bytes, and an alias inside its own anchor.
package pyyaml

import (
	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/load/jinja"
)

// Kind is the shape of a Node.
type Kind uint8

// The kinds.
const (
	Scalar Kind = iota
	Sequence
	Mapping
)

// Node is a value with its place. An alias is the very Node of its anchor, so a tree may hold a Node several times.
type Node struct {
	Kind Kind
	// Scalar is nil, a bool, an int, a *big.Int, a float64, a jinja.Str, or a date or datetime of pylib.
	Scalar jinja.Value
	// Items are a sequence's items or a mapping's values. Keys are a mapping's keys, merged and without repeats.
	Keys, Items []*Node
	Pos         diag.Pos
	// Start and End are a scalar's bytes in the file's Text: with its quotes or its | or > line, and without its
	// anchor, its tag and the blanks after it. They are equal for an omitted value and for a collection.
	Start, End int

	tag  string
	size int // the number of nodes here once aliases are expanded
}

// Get returns the value of a string key, or nil if n is no mapping or lacks the key.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for i, k := range n.Keys {
		if s, ok := k.Scalar.(jinja.Str); ok && s.String() == key {
			return n.Items[i]
		}
	}
	return nil
}

// Value returns n as a template's value, in fresh lists and dicts. A nil Node gives None.
func (n *Node) Value() jinja.Value {
	switch {
	case n == nil:
		return nil
	case n.Kind == Scalar:
		return n.Scalar
	case n.Kind == Sequence:
		list := jinja.NewList()
		for _, item := range n.Items {
			if n.tag == "!!omap" || n.tag == "!!pairs" {
				list.Append(jinja.NewTuple(item.Keys[0].Value(), item.Items[0].Value()))
			} else {
				list.Append(item.Value())
			}
		}
		return list
	}
	dict := &jinja.Dict{}
	for i, key := range n.Keys {
		_ = dict.Put(key.Scalar, n.Items[i].Value()) // any scalar can be a key
	}
	if n.tag == "!!set" {
		set, _ := jinja.NewSet(dict) // and so a member
		return set
	}
	return dict
}
