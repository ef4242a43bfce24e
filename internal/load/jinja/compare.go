package jinja

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"
)

// Compare applies one of == != < <= > >= "in" and "not in".
func Compare(op string, a, b Value) (bool, error) {
	return detached(func(st *state) bool { return st.compare(op, ValueOf(a), ValueOf(b)) })
}

func (st *state) compare(op string, a, b Value) bool {
	switch op {
	case "==":
		return st.equal(a, b)
	case "!=":
		return !st.equal(a, b)
	case "in":
		return st.contains(b, a)
	case "not in":
		return !st.contains(b, a)
	}
	st.descend()
	result := st.ordered(op, a, b)
	st.ascend()
	return result
}

func holds(op string, order int) bool {
	if order == 0 {
		return len(op) == 2
	}
	return order < 0 == (op[0] == '<')
}

// compareNumbers is exact, also between an int and a float. It reports false for NaN.
func compareNumbers(a, b Value) (order int, ok bool) {
	x, xSmall := smallInt(a)
	y, ySmall := smallInt(b)
	if xSmall && ySmall {
		return cmp.Compare(x, y), true
	}
	var exact [2]big.Float
	for i, v := range []Value{a, b} {
		if f, isFloat := v.(float64); !isFloat {
			exact[i].SetInt(bigInt(v))
		} else if math.IsNaN(f) {
			return 0, false
		} else {
			exact[i].SetFloat64(f)
		}
	}
	return exact[0].Cmp(&exact[1]), true
}

// sameSequences returns the items of two lists, or of two tuples.
func sameSequences(a, b Value) (x, y []Value, ok bool) {
	switch a := a.(type) {
	case *List:
		if b, ok := b.(*List); ok {
			return a.items, b.items, true
		}
	case *Tuple:
		if b, ok := b.(*Tuple); ok {
			return a.items, b.items, true
		}
	}
	return nil, nil, false
}

func (st *state) ordered(op string, a, b Value) bool {
	if x, ok := a.(Str); ok {
		if y, ok := b.(Str); ok {
			st.step(min(len(x.text), len(y.text)) / bytesPerStep)
			return holds(op, strings.Compare(x.text, y.text))
		}
	}
	if isNumber(a) && isNumber(b) {
		st.chargeNumbers(a, b)
		order, ok := compareNumbers(a, b)
		return ok && holds(op, order)
	}
	if x, y, ok := sameSequences(a, b); ok {
		for i := range min(len(x), len(y)) {
			if !st.equal(x[i], y[i]) {
				return st.compare(op, x[i], y[i])
			}
		}
		return holds(op, cmp.Compare(len(x), len(y)))
	}
	if x, ok := st.asSet(a); ok {
		if y, ok := st.asSet(b); ok {
			if op[0] == '>' {
				x, y = y, x
			}
			return x.within(st, y) && (len(op) == 2 || x.Len() < y.Len())
		}
	}
	return Truth(st.hostOperate(op, a, b))
}

func (st *state) equal(a, b Value) bool {
	st.step(1)
	if x, ok := a.(Str); ok {
		if y, ok := b.(Str); ok {
			st.step(min(len(x.text), len(y.text)) / (4 * bytesPerStep))
			return x.text == y.text
		}
	}
	if isNumber(a) && isNumber(b) {
		st.chargeNumbers(a, b)
		order, ok := compareNumbers(a, b)
		return ok && order == 0
	}
	if v, ok := st.askOperands("==", a, b); ok {
		return Truth(v)
	}
	switch a.(type) {
	case nil:
		return b == nil
	case Str, bool, int, float64, *big.Int, builtin, Func:
		return false
	case *List, *Tuple, *Dict, *Set, *view:
		st.descend()
		defer st.ascend()
		return a == b || st.equalContainers(a, b)
	}
	x, _ := st.hash(a)
	y, _ := st.hash(b)
	return x == y
}

func (st *state) equalContainers(a, b Value) bool {
	if x, y, ok := sameSequences(a, b); ok {
		return slices.EqualFunc(x, y, st.equal)
	}
	if x, ok := a.(*Dict); ok {
		y, ok := b.(*Dict)
		return ok && x.size == y.size && !slices.ContainsFunc(x.entries, func(e entry) bool {
			st.scan(e.hash.s)
			v, found := y.lookup(e.hash)
			return e.hash.kind != 0 && (!found || !st.equal(e.value, v))
		})
	}
	if x, ok := a.(*view); ok && x.kind == "items" {
		if y, ok := b.(*view); ok && y.kind == "items" {
			return st.equal(x.dict, y.dict)
		}
	}
	x, ok := st.asSet(a)
	if !ok {
		return false
	}
	y, ok := st.asSet(b)
	return ok && x.Len() == y.Len() && x.within(st, y)
}

func (st *state) contains(container, v Value) bool {
	switch c := container.(type) {
	case Str:
		part, ok := v.(Str)
		if !ok {
			st.needDefined(v)
			st.fail("only a string can be 'in' a string, not %s", TypeName(v))
		}
		st.scan(c.text)
		return strings.Contains(c.text, part.text)
	case *List:
		return st.indexOf(c.items, v) >= 0
	case *Dict:
		return c.find(st.mustHash(v)) >= 0
	case *Set:
		return c.has(st, v)
	case *view:
		if c.kind == "keys" {
			return st.contains(c.dict, v)
		}
	}
	if found, ok := st.askOperands("in", v, container); ok {
		return Truth(found)
	}
	if !isIterable(container) {
		st.fail("cannot look 'in' a value of type %s", TypeName(container))
	}
	for item := range st.each(container) {
		if st.equal(item, v) {
			return true
		}
	}
	return false
}

// identical is Python's `is`, with equal numbers and strings taken for the same.
func (st *state) identical(a, b Value) bool {
	switch a.(type) {
	case *List, *Tuple, *Dict, *Set, *view, *Undefined:
		return a == b
	}
	return TypeName(a) == TypeName(b) && st.equal(a, b)
}
