package jinja

import (
	"math/rand/v2"
	"slices"
	"strings"
)

// getter returns a function that follows a dotted path into an item. With no path, it returns the item.
func (st *state) getter(path, fallback Value, ignoreCase bool) func(Value) Value {
	var keys []Value
	if s, ok := path.(Str); ok {
		for part := range strings.SplitSeq(s.text, ".") {
			keys = st.push(keys, pathKey(part))
		}
	} else if path != nil {
		keys = []Value{path}
	}
	return func(v Value) Value {
		st.step(len(keys))
		for _, key := range keys {
			if v = st.getItem(v, key); fallback != nil && isUndefined(v) {
				v = fallback
			}
		}
		if s, ok := v.(Str); ok && ignoreCase {
			return st.recase(plain(s.text), lower)
		}
		return v
	}
}

func lengthFilter(c *Call) Value {
	v := c.only()
	n, ok := c.st.length(v)
	if !ok {
		c.st.failForSize(v, "has no length")
	}
	return n
}

func (st *state) failForSize(v Value, problem string) {
	if is[*generator](v) {
		st.fail("the result of a filter such as map or select %s; put `| list` after it", problem)
	}
	st.fail("a value of type %s %s", TypeName(v), problem)
}

func orUndefined(v Value, ok bool) Value {
	if !ok {
		return &Undefined{hint: "the sequence is empty"}
	}
	return v
}

func firstFilter(c *Call) Value { return orUndefined(c.st.iterate(c.only())()) }

func lastFilter(c *Call) Value {
	switch v := c.only().(type) {
	case Str, Sequence:
		return orUndefined(c.st.item(v, -1))
	case *Dict, *view, *Undefined:
		return orUndefined(c.st.item(&List{c.st.collect(v)}, -1))
	}
	c.st.failForSize(c.only(), "has no last item")
	return nil
}

func randomFilter(c *Call) Value {
	n := lengthFilter(c).(int)
	return orUndefined(c.st.item(c.only(), rand.IntN(max(n, 1))))
}

func itemsFilter(c *Call) Value {
	st, v := c.st, c.only()
	return st.generate(func() iterator {
		if isUndefined(v) {
			return noItems
		}
		return st.iterate(&view{st.needDict("items", v), "items"})
	})
}

func (st *state) needDict(filter string, v Value) *Dict {
	d, ok := v.(*Dict)
	if !ok {
		st.needDefined(v)
		st.fail("%s() needs a dict, not %s", filter, TypeName(v))
	}
	return d
}

func reverseFilter(c *Call) Value {
	v := c.only()
	if s, ok := v.(Str); ok {
		return c.st.sliceString(s, nil, nil, -1)
	}
	if l, ok := v.(*List); ok { // read in place, as a loop may change the list
		i := len(l.items)
		return c.st.generate(func() iterator {
			return func() (Value, bool) {
				if i--; i < 0 || i >= len(l.items) {
					return nil, false
				}
				return l.items[i], true
			}
		})
	}
	reversed := &List{reverseIf(true, c.st.collect(v))}
	if is[*generator](v) || is[*Set](v) {
		return reversed
	}
	return c.st.generate(func() iterator { return c.st.iterate(reversed) })
}

func joinFilter(c *Call) Value {
	st, v := c.st, c.shift()
	var separator, path Value = Str{}, nil
	c.bind("d?", &separator, "attribute?", &path)
	get, glue := st.getter(path, nil, false), st.str(separator)
	var parts []Str
	for item := range st.each(v) {
		st.allocate(1, valueCost)
		parts = append(parts, st.str(get(item)))
	}
	if !st.autoescape || !glue.safe && !slices.ContainsFunc(parts, Str.isSafe) {
		return st.join(markUnsafe(glue), parts)
	}
	for i, part := range parts {
		parts[i] = st.escape(part)
	}
	return st.join(st.escape(glue), parts)
}

func sumFilter(c *Call) Value {
	v := c.shift()
	var path, total Value = nil, 0
	c.bind("attribute?", &path, "start?", &total)
	if is[Str](total) {
		c.st.fail("sum() cannot add strings; use join()")
	}
	get := c.st.getter(path, nil, false)
	for item := range c.st.each(v) {
		total = c.st.operate("+", total, get(item))
	}
	return total
}

func batchFilter(c *Call) Value {
	st, v := c.st, c.shift()
	var size int
	var fill Value
	c.bind("linecount", &size, "fill_with?", &fill)
	return st.generate(func() iterator {
		next := st.iterate(v)
		item, more := next()
		startsEmpty := size == 0 && more
		return func() (Value, bool) {
			if startsEmpty {
				startsEmpty = false
				return &List{}, true
			}
			var row []Value
			for ; more && (size <= 0 || len(row) < size); item, more = next() {
				row = st.push(row, item)
			}
			for fill != nil && row != nil && len(row) < size {
				row = st.push(row, fill)
			}
			return &List{row}, row != nil
		}
	})
}

func sliceFilter(c *Call) Value {
	st, v := c.st, c.shift()
	var count int
	var fill Value
	c.bind("slices", &count, "fill_with?", &fill)
	return st.generate(func() iterator {
		items := st.collect(v)
		if count == 0 {
			st.fail("cannot cut into 0 slices")
		}
		size, longer, i := len(items)/count, len(items)%count, 0
		return func() (Value, bool) {
			if i++; i > count {
				return nil, false
			}
			n, extra := size, []Value(nil)
			if i <= longer {
				n++
			} else if fill != nil {
				extra = []Value{fill}
			}
			column := st.joined(items[:n], extra)
			items = items[n:]
			return &List{column}, true
		}
	})
}

func sortFilter(c *Call) Value {
	st, v := c.st, c.shift()
	var reverse, caseSensitive bool
	var path Value
	c.bind("reverse?", &reverse, "case_sensitive?", &caseSensitive, "attribute?", &path)
	paths := []Value{path}
	if s, ok := path.(Str); ok {
		paths = strList(st.splitAt(s, ",", -1, false)).items
	}
	var getters []func(Value) Value
	for _, path := range paths {
		getters = append(getters, st.getter(path, nil, !caseSensitive))
	}
	// The key is a list even for one attribute, so that equal keys need no order: two Nones sort.
	return &List{st.sorted(v, reverse, func(item Value) Value {
		key := &List{}
		for _, get := range getters {
			key.items = st.push(key.items, get(item))
		}
		return key
	})}
}

func dictSortFilter(c *Call) Value {
	v, caseSensitive, by, reverse := c.shift(), false, "key", false
	c.bind("case_sensitive?", &caseSensitive, "by?", &by, "reverse?", &reverse)
	part := slices.Index([]string{"key", "value"}, by)
	if part < 0 {
		c.st.fail("dictsort() sorts by 'key' or by 'value'")
	}
	pairs := &view{c.st.needDict(c.name, v), "items"}
	return &List{c.st.sorted(pairs, reverse, c.st.getter(part, nil, !caseSensitive))}
}

func groupByFilter(c *Call) Value {
	st, v := c.st, c.shift()
	var path, fallback Value
	var caseSensitive bool
	c.bind("attribute", &path, "default?", &fallback, "case_sensitive?", &caseSensitive)
	key, label := st.getter(path, fallback, !caseSensitive), st.getter(path, fallback, false)
	groups := &List{}
	var members *List
	var last Value
	for _, item := range st.sorted(v, false, key) {
		if k := key(item); members == nil || !st.equal(k, last) {
			members, last = &List{}, k
			groups.items = st.push(groups.items, &Tuple{[]Value{label(item), members}, []string{"grouper", "list"}})
		}
		members.items = st.push(members.items, item)
	}
	return groups
}

// keyArguments reads the arguments of unique, min and max.
func keyArguments(c *Call) (items Value, key func(Value) Value) {
	items = c.shift()
	var caseSensitive bool
	var path Value
	c.bind("case_sensitive?", &caseSensitive, "attribute?", &path)
	return items, c.st.getter(path, nil, !caseSensitive)
}

// where returns the items for which keep is true.
func (next iterator) where(keep func(Value) bool) iterator {
	return func() (Value, bool) {
		v, ok := next()
		for ok && !keep(v) {
			v, ok = next()
		}
		return v, ok
	}
}

func uniqueFilter(c *Call) Value {
	st, seen := c.st, &Dict{}
	v, key := keyArguments(c)
	return st.generate(func() iterator {
		return st.iterate(v).where(func(item Value) bool {
			before := seen.size
			st.setItem(seen, key(item), nil)
			return seen.size > before
		})
	})
}

func extremeFilter(op string) builtin {
	return func(c *Call) Value {
		v, key := keyArguments(c)
		var best, bestKey Value
		found := false
		for item := range c.st.each(v) {
			if k := key(item); !found || c.st.compare(op, k, bestKey) {
				best, bestKey, found = item, k, true
			}
		}
		return orUndefined(best, found)
	}
}

// forward returns a function that applies the filter or test which the next argument names, with the other arguments.
func (c *Call) forward(apply func(*Call) Value) func(Value) Value {
	name := c.strArg("name", c.shift()).text
	return func(item Value) Value {
		c.st.step(len(c.Args) + len(c.Kwargs))
		args := append([]Value{item}, c.Args...)
		return apply(&Call{st: c.st, name: name, Args: args, Kwargs: slices.Clone(c.Kwargs)})
	}
}

func mapFilter(c *Call) Value {
	st, v := c.st, c.shift()
	return st.generate(func() iterator {
		if !Truth(v) {
			return noItems
		}
		var convert func(Value) Value
		if len(c.Args) > 0 {
			convert = c.forward(st.applyFilter)
		} else {
			var path, fallback Value
			c.bind("attribute", &path, "default?", &fallback)
			convert = st.getter(path, fallback, false)
		}
		next := st.iterate(v)
		return func() (Value, bool) {
			item, ok := next()
			if !ok {
				return nil, false
			}
			return convert(item), true
		}
	})
}

func selectFilter(want, byAttribute bool) builtin {
	return func(c *Call) Value {
		st, v := c.st, c.shift()
		return st.generate(func() iterator {
			if !Truth(v) {
				return noItems
			}
			var path Value
			if byAttribute {
				path = c.shift()
			}
			get, test := st.getter(path, nil, false), func(v Value) Value { return v }
			if len(c.Args) > 0 {
				test = c.forward(st.applyTest)
			}
			return st.iterate(v).where(func(item Value) bool { return Truth(test(get(item))) == want })
		})
	}
}
