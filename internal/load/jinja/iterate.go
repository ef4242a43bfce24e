package jinja

import (
	"iter"
	"unicode/utf8"
)

// iterator returns the next item, or false at the end.
type iterator func() (Value, bool)

// generator is the lazy result of filters such as map and select. As in Jinja, it is always true, has no length, and
// can be read once.
type generator struct {
	next    iterator
	running bool
}

func (*generator) TypeName() string { return "generator" }

// generate returns a generator that calls start when its first item is wanted.
func (st *state) generate(start func() iterator) *generator {
	st.allocate(4, valueCost)
	tpl, at := st.tpl, st.at
	var next iterator
	done := false
	return &generator{next: func() (v Value, ok bool) {
		if done {
			return nil, false
		}
		outerTpl, outerAt := st.tpl, st.at
		st.tpl, st.at = tpl, at
		if next == nil {
			next = start()
		}
		v, ok = next()
		st.tpl, st.at, done = outerTpl, outerAt, !ok
		return v, ok
	}}
}

// Items returns the items of any value that a loop accepts: for a dict, its keys.
func Items(v Value) ([]Value, error) {
	return detached(func(st *state) []Value { return st.collect(ValueOf(v)) })
}

// Generate returns a generator that calls next for each item, until it reports false. Each item counts towards the
// render's limits, so there may be no end to them. The Call that next is given has no arguments.
func (c *Call) Generate(next func(*Call) (Value, bool, error)) Value {
	later := *c
	later.Args, later.Kwargs = nil, nil
	st := c.st
	return st.generate(func() iterator {
		return func() (Value, bool) {
			st.step(4)
			v, ok, err := next(&later)
			st.check(err)
			if tuple, isTuple := v.(*Tuple); isTuple {
				st.allocate(1+tuple.Len(), slotCost)
			}
			return st.adopt(v), ok
		}
	})
}

// Iterate returns a function that reads the items of v one by one, within the limits of this render and until its end.
func (c *Call) Iterate(v Value) (func() (item Value, ok bool, err error), error) {
	st := c.st
	next, err := try(st, func() iterator { return st.iterate(ValueOf(v)) })
	return func() (item Value, ok bool, err error) {
		ok, err = try(st, func() (more bool) { item, more = next(); return more })
		return item, ok, err
	}, err
}

func isIterable(v Value) bool {
	switch v.(type) {
	case Str, Sequence, *Dict, *Set, *view, *generator, *Undefined:
		return true
	}
	return false
}

func noItems() (Value, bool) { return nil, false }

func (st *state) iterate(v Value) iterator {
	i := 0
	switch v := v.(type) {
	case Sequence:
		return func() (Value, bool) {
			if i >= v.Len() {
				return nil, false
			}
			i++
			st.step(1)
			return st.adopt(v.At(i - 1)), true
		}
	case Str:
		v.safe = false
		return func() (Value, bool) {
			_, size := utf8.DecodeRuneInString(v.text[i:])
			i += size
			st.step(2)
			return v.Slice(i-size, i), size > 0
		}
	case *Dict:
		return (&view{v, "keys"}).iterate(st)
	case *Set:
		return (&view{&v.members, "keys"}).iterate(st)
	case *view:
		return v.iterate(st)
	case *generator:
		return func() (Value, bool) {
			if v.running {
				st.fail("a generator cannot read from itself")
			}
			st.descend()
			v.running = true
			item, ok := v.next()
			v.running = false
			st.ascend()
			return item, ok
		}
	case *Undefined:
		return noItems
	}
	st.fail("cannot loop over a value of type %s", TypeName(v))
	return nil
}

func (next iterator) all(yield func(Value) bool) {
	for v, ok := next(); ok && yield(v); v, ok = next() {
	}
}

func (st *state) each(v Value) iter.Seq[Value] { return st.iterate(v).all }

// collect returns the items of v in a slice of their own.
func (st *state) collect(v Value) []Value {
	switch v := v.(type) {
	case *List:
		return st.joined(v.items, nil)
	case *Tuple:
		return st.joined(v.items, nil)
	}
	var items []Value
	for item := range st.each(v) {
		items = st.push(items, item)
	}
	return items
}

func (st *state) length(v Value) (int, bool) {
	switch v := v.(type) {
	case Str:
		return st.runeCount(v.text), true
	case interface{ Len() int }:
		return v.Len(), true
	case *loop:
		return v.count(), true
	case *Undefined:
		return 0, true
	}
	return 0, false
}

func (st *state) runeCount(s string) int {
	st.scan(s)
	return utf8.RuneCountInString(s)
}
