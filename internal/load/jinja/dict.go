package jinja

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
)

// Dict is Python's dict, which keeps its keys in the order of their arrival. The zero value is empty.
type Dict struct {
	entries []entry
	index   map[hashKey]int // only for more than a few entries
	size    int
}

type entry struct {
	hash       hashKey // zero once the entry is deleted
	key, value Value
}

// hashKey is equal for equal keys.
type hashKey struct {
	kind byte
	n    int
	s    string
}

const entryCost = 3 * valueCost

func stringKey(s string) hashKey { return hashKey{kind: 's', s: s} }

// Len returns the number of keys.
func (d *Dict) Len() int { return d.size }

// Get returns the value of a string key.
func (d *Dict) Get(key string) (Value, bool) { return d.lookup(stringKey(key)) }

// Set sets a string key to v, through ValueOf.
func (d *Dict) Set(key string, v Value) { d.setNamed(key, ValueOf(v)) }

// Put sets any key to v, both through ValueOf. It fails if the key is of a type that can change.
func (d *Dict) Put(key, v Value) error {
	_, err := detached(func(st *state) bool { st.setItem(d, ValueOf(key), ValueOf(v)); return true })
	return err
}

// All yields the keys and values in order.
func (d *Dict) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for i := 0; i < len(d.entries); i++ {
			if e := d.entries[i]; e.hash.kind != 0 && !yield(e.key, e.value) {
				return
			}
		}
	}
}

func (d *Dict) find(h hashKey) int {
	if d.index == nil {
		for i := range d.entries {
			if d.entries[i].hash == h {
				return i
			}
		}
	} else if i, ok := d.index[h]; ok {
		return i
	}
	return -1
}

func (d *Dict) lookup(h hashKey) (Value, bool) {
	if i := d.find(h); i >= 0 {
		return d.entries[i].value, true
	}
	return nil, false
}

func (d *Dict) setNamed(name string, v Value) {
	if i := d.find(stringKey(name)); i >= 0 {
		d.entries[i].value = v
	} else {
		d.add(entry{stringKey(name), plain(name), v})
	}
}

func (d *Dict) add(e entry) {
	d.entries = append(d.entries, e)
	d.size++
	if d.index != nil {
		d.index[e.hash] = len(d.entries) - 1
	} else {
		d.reindex()
	}
}

func (d *Dict) reindex() {
	const few = 8
	if d.index = nil; len(d.entries) > few {
		d.index = make(map[hashKey]int, len(d.entries))
		for i, e := range d.entries {
			if e.hash.kind != 0 {
				d.index[e.hash] = i
			}
		}
	}
}

// deleteAt leaves a gap, unless it is at the end, and closes the gaps once they are half of the entries.
func (d *Dict) deleteAt(i int) entry {
	e := d.entries[i]
	delete(d.index, e.hash)
	d.entries[i] = entry{}
	d.size--
	for n := len(d.entries); n > 0 && d.entries[n-1].hash.kind == 0; n-- {
		d.entries = d.entries[:n-1]
	}
	if len(d.entries) > 2*d.size {
		d.entries = slices.DeleteFunc(d.entries, func(e entry) bool { return e.hash.kind == 0 })
		d.reindex()
	}
	return e
}

func (d *Dict) clone() *Dict { return &Dict{slices.Clone(d.entries), maps.Clone(d.index), d.size} }

func (st *state) cloneDict(d *Dict) *Dict {
	st.allocate(1+len(d.entries), 2*valueCost)
	return d.clone()
}

// hash returns the key of v, or false if v can change.
func (st *state) hash(v Value) (hashKey, bool) {
	switch v := v.(type) {
	case Str:
		st.scan(v.text)
		return stringKey(v.text), true
	case nil:
		return hashKey{kind: 'n'}, true
	case bool, int:
		return hashKey{kind: 'i', n: st.toInt(v)}, true
	case *big.Int:
		st.allocate(v.BitLen()/4, 1)
		return hashKey{kind: 'b', n: v.Sign(), s: string(v.Bytes())}, true
	case float64:
		if v == math.Trunc(v) && !math.IsInf(v, 0) {
			return st.hash(st.truncate(v))
		}
		return hashKey{kind: 'f', n: int(math.Float64bits(v))}, true
	case *Tuple:
		st.descend()
		defer st.ascend()
		var joined []byte
		for _, item := range v.items {
			h, ok := st.hash(item)
			if !ok {
				return h, false
			}
			st.allocate(slotCost+len(h.s), 1)
			joined = fmt.Appendf(joined, "%c%d,%d:%s", h.kind, h.n, len(h.s), h.s)
		}
		return hashKey{kind: 't', s: string(joined)}, true
	case *Undefined:
		return hashKey{kind: 'u'}, true
	case Keyed:
		if n := plainNumber(v); isInteger(n) { // a whole decimal is the same key as its integer
			return st.hash(n)
		}
		return hashKey{kind: 'k', s: v.Key()}, true
	case *List, *Dict, *Set, *view:
		return hashKey{}, false
	}
	switch r := reflect.ValueOf(v); r.Kind() {
	case reflect.Pointer, reflect.Map, reflect.Func:
		return hashKey{kind: 'p', n: int(r.Pointer())}, true
	}
	return hashKey{kind: 'v', s: fmt.Sprintf("%#v", v)}, true
}

func (st *state) mustHash(v Value) hashKey {
	h, ok := st.hash(v)
	if !ok {
		st.fail("a %s that can change cannot be a key or a member of a set", TypeName(v))
	}
	return h
}

func (st *state) setItem(d *Dict, key, v Value) {
	h := st.mustHash(key)
	if i := d.find(h); i >= 0 {
		d.entries[i].value = v
		return
	}
	st.allocate(1, entryCost)
	d.add(entry{h, key, v})
}

func (st *state) updateNamed(d *Dict, kwargs []Kwarg) {
	st.allocate(len(kwargs), entryCost)
	for _, kw := range kwargs {
		d.setNamed(kw.Name, kw.Value)
	}
}

// update takes the arguments of dict() and dict.update: a dict or pairs, and keywords.
func (d *Dict) update(c *Call) {
	st := c.st
	if len(c.Args) > 1 {
		st.fail("too many arguments for %s()", c.name)
	}
	for _, source := range c.Args {
		st.needDefined(source)
		if other, ok := source.(*Dict); ok {
			st.step(other.size)
			for k, v := range other.All() {
				st.setItem(d, k, v)
			}
			continue
		}
		for item := range st.each(source) {
			k, v := st.pair(item)
			st.setItem(d, k, v)
		}
	}
	st.updateNamed(d, c.Kwargs)
}

func (st *state) pair(v Value) (key, value Value) {
	items := st.collect(v)
	if len(items) != 2 {
		st.fail("expected pairs of a key and a value, but one has %d items", len(items))
	}
	return items[0], items[1]
}

// view is the live result of a dict's keys(), values() or items().
type view struct {
	dict *Dict
	kind string
}

func (v *view) Len() int         { return v.dict.size }
func (v *view) TypeName() string { return "dict_" + v.kind }

func (v *view) iterate(st *state) iterator {
	d, size, i := v.dict, v.dict.size, 0
	return func() (Value, bool) {
		if d.size != size {
			st.fail("the dict or set changed size during a loop over it; loop over a copy, made with `| list`")
		}
		for i < len(d.entries) {
			e := d.entries[i]
			i++
			st.step(1)
			switch {
			case e.hash.kind == 0:
			case v.kind == "keys":
				return e.key, true
			case v.kind == "values":
				return e.value, true
			default:
				return tupleOf(e.key, e.value), true
			}
		}
		return nil, false
	}
}

var dictMethods map[string]func(*Dict, *Call) Value

func init() {
	dictMethods = map[string]func(*Dict, *Call) Value{
		"keys":   func(d *Dict, c *Call) Value { c.bind(); return &view{d, "keys"} },
		"values": func(d *Dict, c *Call) Value { c.bind(); return &view{d, "values"} },
		"items":  func(d *Dict, c *Call) Value { c.bind(); return &view{d, "items"} },
		"copy":   func(d *Dict, c *Call) Value { c.bind(); return c.st.cloneDict(d) },
		"clear":  func(d *Dict, c *Call) Value { c.bind(); *d = Dict{}; return nil },
		"update": func(d *Dict, c *Call) Value { d.update(c); return nil },
		"get": func(d *Dict, c *Call) Value {
			key, fallback := keyAndDefault(c, nil)
			if v, ok := d.lookup(c.st.mustHash(key)); ok {
				return v
			}
			return fallback
		},
		"setdefault": func(d *Dict, c *Call) Value {
			key, fallback := keyAndDefault(c, nil)
			if v, ok := d.lookup(c.st.mustHash(key)); ok {
				return v
			}
			c.st.setItem(d, key, fallback)
			return fallback
		},
		"pop": func(d *Dict, c *Call) Value {
			key, fallback := keyAndDefault(c, absent)
			if i := d.find(c.st.mustHash(key)); i >= 0 {
				return d.deleteAt(i).value
			}
			if isAbsent(fallback) {
				c.st.fail("the dict has no key %s", abbreviate(c.st.repr(key)))
			}
			return fallback
		},
		"popitem": func(d *Dict, c *Call) Value {
			if c.bind(); d.size == 0 {
				c.st.fail("cannot pop from an empty dict")
			}
			e := d.deleteAt(len(d.entries) - 1)
			return tupleOf(e.key, e.value)
		},
		"fromkeys": func(_ *Dict, c *Call) Value {
			keys, v := keyAndDefault(c, nil)
			d := &Dict{}
			for key := range c.st.each(keys) {
				c.st.setItem(d, key, v)
			}
			return d
		},
	}
}

func keyAndDefault(c *Call, fallback Value) (Value, Value) {
	var key Value
	c.bind("key", &key, "default?", &fallback)
	return key, fallback
}
