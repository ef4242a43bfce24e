package jinja

import "slices"

// List is Python's list.
type List struct{ items []Value }

// NewList makes a list of the items, each through ValueOf.
func NewList(items ...Value) *List { return &List{valuesOf(items)} }

// Len implements Sequence.
func (l *List) Len() int { return len(l.items) }

// At implements Sequence.
func (l *List) At(i int) Value { return l.items[i] }

// Append adds an item, through ValueOf.
func (l *List) Append(v Value) { l.items = append(l.items, ValueOf(v)) }

// Tuple is Python's tuple.
type Tuple struct {
	items  []Value
	fields []string // attributes that name the items
}

// NewTuple makes a tuple of the items, each through ValueOf.
func NewTuple(items ...Value) *Tuple { return &Tuple{items: valuesOf(items)} }

// Len implements Sequence.
func (t *Tuple) Len() int { return len(t.items) }

// At implements Sequence.
func (t *Tuple) At(i int) Value { return t.items[i] }

func tupleOf(items ...Value) *Tuple { return &Tuple{items: items} }

// push appends an item that may be new.
func (st *state) push(items []Value, v Value) []Value {
	st.allocate(1, valueCost)
	return append(items, v)
}

func (st *state) joined(a, b []Value) []Value {
	st.allocate(len(a)+len(b), slotCost)
	return slices.Concat(a, b)
}

func (st *state) indexOf(items []Value, v Value) int {
	return slices.IndexFunc(items, func(item Value) bool { return st.equal(item, v) })
}

// sequenceMethod calls count or index, which lists and tuples share.
func sequenceMethod(items []Value, name string, c *Call) Value {
	if name == "count" {
		v, n := c.only(), 0
		for _, item := range items {
			if c.st.equal(item, v) {
				n++
			}
		}
		return n
	}
	var v, start, end Value
	c.bind("value", &v, "start?", &start, "end?", &end)
	from, _, count := c.st.sliceBounds(len(items), start, end, nil)
	i := c.st.indexOf(items[from:from+count], v)
	if i < 0 {
		c.st.fail("%s is not among the items", abbreviate(c.st.repr(v)))
	}
	return from + i
}

var listMethods map[string]func(*List, *Call) Value

func init() {
	listMethods = map[string]func(*List, *Call) Value{
		"count": func(l *List, c *Call) Value { return sequenceMethod(l.items, "count", c) },
		"index": func(l *List, c *Call) Value { return sequenceMethod(l.items, "index", c) },
		"copy":  func(l *List, c *Call) Value { c.bind(); return &List{c.st.joined(l.items, nil)} },
		"clear": func(l *List, c *Call) Value { c.bind(); l.items = nil; return nil },
		"append": func(l *List, c *Call) Value {
			l.items = c.st.push(l.items, c.only())
			return nil
		},
		"extend": func(l *List, c *Call) Value {
			more := c.st.collect(c.only())
			c.st.allocate(len(more), slotCost)
			l.items = append(l.items, more...)
			return nil
		},
		"insert": func(l *List, c *Call) Value {
			var at, v Value
			c.bind("index", &at, "value", &v)
			_, _, i := c.st.sliceBounds(len(l.items), nil, c.st.toInt(at), nil)
			c.st.allocate(1, valueCost)
			c.st.step((len(l.items) - i) / 16)
			l.items = slices.Insert(l.items, i, v)
			return nil
		},
		"pop": func(l *List, c *Call) Value {
			given := -1
			c.bind("index?", &given)
			i, ok := wrapIndex(given, len(l.items))
			if !ok {
				c.st.fail("cannot pop item %d from a list of %d", given, len(l.items))
			}
			return l.removeAt(c.st, i)
		},
		"remove": func(l *List, c *Call) Value {
			c.only()
			l.removeAt(c.st, sequenceMethod(l.items, "index", c).(int))
			return nil
		},
		"reverse": func(l *List, c *Call) Value {
			c.bind()
			c.st.step(len(l.items) / 8)
			slices.Reverse(l.items)
			return nil
		},
		"sort": func(l *List, c *Call) Value {
			var key Value
			var reverse bool
			if len(c.Args) > 0 {
				c.st.fail("sort() takes only keyword arguments")
			}
			c.bind("key?", &key, "reverse?", &reverse)
			l.items = c.st.sorted(l, reverse, func(v Value) Value {
				if key == nil {
					return v
				}
				return c.st.call(key, &Call{st: c.st, name: "key", Args: []Value{v}})
			})
			return nil
		},
	}
}

func (l *List) removeAt(st *state, i int) Value {
	v := l.items[i]
	st.step((len(l.items) - i) / 16)
	l.items = slices.Delete(l.items, i, i+1)
	return v
}

// sorted returns the items of v in the stable order of their keys.
func (st *state) sorted(v Value, reverse bool, key func(Value) Value) []Value {
	type keyed struct{ key, item Value }
	items := st.collect(v)
	st.allocate(len(items), 2*slotCost)
	pairs := make([]keyed, len(items))
	for i, item := range items {
		pairs[i] = keyed{key(item), item}
	}
	slices.SortStableFunc(pairs, func(a, b keyed) int {
		if reverse {
			a, b = b, a
		}
		if st.compare("<", a.key, b.key) {
			return -1
		}
		return 0 // a stable sort asks only whether a comes first
	})
	for i, pair := range pairs {
		items[i] = pair.item
	}
	return items
}
