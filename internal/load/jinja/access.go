package jinja

import (
	"math"
	"math/big"
	"slices"
	"unicode/utf8"
)

// getAttr is owner.name: the attribute, or else the item.
func (st *state) getAttr(owner Value, name string) Value {
	if v, ok := st.attribute(owner, name); ok {
		return v
	}
	if d, ok := owner.(*Dict); ok {
		if v, ok := d.Get(name); ok {
			return v
		}
	}
	key := Value(plain(name))
	if v, ok := st.item(owner, key); ok {
		return v
	}
	return &Undefined{name: key, owner: TypeName(owner)}
}

// getItem is owner[key]: the item, or else the attribute.
func (st *state) getItem(owner, key Value) Value {
	if v, ok := st.item(owner, key); ok {
		return v
	}
	if name, ok := key.(Str); ok {
		if v, ok := st.attribute(owner, name.text); ok {
			return v
		}
	}
	return &Undefined{name: key, owner: TypeName(owner)}
}

func method[T any](methods map[string]func(T, *Call) Value, receiver T, name string) (Value, bool) {
	m, ok := methods[name]
	if !ok {
		return nil, false
	}
	return builtin(func(c *Call) Value { return m(receiver, c) }), true
}

func (st *state) attribute(owner Value, name string) (Value, bool) {
	switch owner := owner.(type) {
	case Str:
		return method(strMethods, owner, name)
	case *List:
		return method(listMethods, owner, name)
	case *Dict:
		return method(dictMethods, owner, name)
	case *Set:
		return method(setMethods, owner, name)
	case *Tuple:
		if i := slices.Index(owner.fields, name); i >= 0 {
			return owner.items[i], true
		}
		if name == "count" || name == "index" {
			return builtin(func(c *Call) Value { return sequenceMethod(owner.items, name, c) }), true
		}
	case *loop:
		return owner.attr(name)
	case *namespace:
		return owner.attrs.Get(name)
	case *Undefined:
		st.needLenient(owner)
		return owner, true
	case bool, int, *big.Int, float64:
		return numberAttribute(owner, name)
	case Object:
		if v, ok := owner.Attr(name); ok {
			return st.adopt(v), true
		}
	}
	return nil, false
}

func (st *state) item(owner, key Value) (Value, bool) {
	if indexer, ok := owner.(Indexer); ok {
		if v, ok := indexer.Index(key); ok {
			return st.adopt(v), true
		}
	}
	i, isIndex := smallInt(key)
	switch owner := owner.(type) {
	case *Dict:
		if h, ok := st.hash(key); ok {
			return owner.lookup(h)
		}
	case Str:
		if !isIndex {
			break
		}
		if i, ok := wrapIndex(i, st.runeCount(owner.text)); ok {
			start := byteOffset(owner.text, i)
			return owner.Slice(start, start+byteOffset(owner.text[start:], 1)), true
		}
	case Sequence:
		if i, ok := wrapIndex(i, owner.Len()); ok && isIndex {
			return st.adopt(owner.At(i)), true
		}
	case *Undefined:
		st.needLenient(owner)
		return owner, true
	}
	return nil, false
}

// wrapIndex counts a negative index from the end.
func wrapIndex(i, length int) (int, bool) {
	if i < 0 {
		i += length
	}
	return i, 0 <= i && i < length
}

// byteOffset returns the offset of the nth code point, or the length of s.
func byteOffset(s string, n int) int {
	for offset := range s {
		if n == 0 {
			return offset
		}
		n--
	}
	return len(s)
}

// sliceBounds returns the first index, the stride and the number of items of a slice.
func (st *state) sliceBounds(length int, start, stop, step Value) (first, stride, count int) {
	bound := func(v Value, fallback int) int {
		if n, ok := v.(*big.Int); ok {
			return n.Sign() * math.MaxInt
		}
		if v == nil {
			return fallback
		}
		return max(st.toInt(v), -math.MaxInt)
	}
	if stride = bound(step, 1); stride == 0 {
		st.fail("the step of a slice cannot be zero")
	}
	lowest, from, to := 0, 0, math.MaxInt
	if stride < 0 {
		lowest, from, to = -1, math.MaxInt, -math.MaxInt
	}
	clamp := func(i int) int {
		if i < 0 {
			i += length
		}
		return min(max(i, lowest), length+lowest)
	}
	first = clamp(bound(start, from))
	switch last := clamp(bound(stop, to)); {
	case stride > 0 && last > first:
		count = (last-first-1)/stride + 1
	case stride < 0 && last < first:
		count = (first-last-1)/-stride + 1
	}
	return first, stride, count
}

func (st *state) slice(owner, start, stop, step Value) Value {
	switch owner := owner.(type) {
	case Str:
		return st.sliceString(owner, start, stop, step)
	case *rangeValue:
		first, stride, count := st.sliceBounds(owner.count, start, stop, step)
		from := owner.start + first*owner.step
		return &rangeValue{from, from + count*stride*owner.step, stride * owner.step, count}
	case Sequence:
		first, stride, count := st.sliceBounds(owner.Len(), start, stop, step)
		st.allocate(count, slotCost)
		items := make([]Value, count)
		for i := range items {
			items[i] = st.adopt(owner.At(first + i*stride))
		}
		if _, ok := owner.(*List); ok {
			return &List{items}
		}
		return &Tuple{items: items}
	case *Undefined:
		st.needLenient(owner)
		return owner
	}
	st.fail("cannot slice a value of type %s", TypeName(owner))
	return nil
}

func (st *state) sliceString(s Str, start, stop, step Value) Str {
	first, stride, count := st.sliceBounds(st.runeCount(s.text), start, stop, step)
	offset := byteOffset(s.text, max(first, 0))
	if stride == 1 {
		return st.substring(s, offset, offset+byteOffset(s.text[offset:], count))
	}
	b := builder{st: st}
	for i := range count {
		for skip := 0; i > 0 && skip > stride; skip-- {
			_, size := utf8.DecodeLastRuneInString(s.text[:offset])
			offset -= size
		}
		if i > 0 && stride > 0 {
			offset += byteOffset(s.text[offset:], stride)
		}
		st.step(1)
		b.writePart(s, offset, offset+byteOffset(s.text[offset:], 1))
	}
	return b.strLike(s)
}
