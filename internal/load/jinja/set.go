package jinja

// Set is Python's set, but in the order of arrival. Jinja has no way to make one: a host offers NewSet.
type Set struct{ members Dict }

// NewSet makes a set of the items of an iterable value.
func NewSet(items Value) (*Set, error) {
	return detached(func(st *state) *Set { return st.toSet(ValueOf(items)) })
}

// Len returns the number of members.
func (s *Set) Len() int { return s.members.size }

func (st *state) toSet(v Value) *Set {
	s := &Set{}
	for item := range st.each(v) {
		st.setItem(&s.members, item, nil)
	}
	return s
}

func (s *Set) has(st *state, v Value) bool { return s.members.find(st.mustHash(v)) >= 0 }

// filter returns the members that are, or are not, in other.
func (s *Set) filter(st *state, other *Set, in bool) *Set {
	kept := &Set{}
	for member := range st.each(s) {
		if other.has(st, member) == in {
			st.setItem(&kept.members, member, nil)
		}
	}
	return kept
}

func (s *Set) within(st *state, other *Set) bool {
	for member := range st.each(s) {
		if !other.has(st, member) {
			return false
		}
	}
	return true
}

// asSet returns a set, or the keys or items of a dict, which act as one.
func (st *state) asSet(v Value) (*Set, bool) {
	if view, ok := v.(*view); ok && view.kind != "values" {
		return st.toSet(view), true
	}
	s, ok := v.(*Set)
	return s, ok
}

var setMethods map[string]func(*Set, *Call) Value

func init() {
	setMethods = map[string]func(*Set, *Call) Value{
		"add":        func(s *Set, c *Call) Value { c.st.setItem(&s.members, c.only(), nil); return nil },
		"clear":      func(s *Set, c *Call) Value { c.bind(); *s = Set{}; return nil },
		"copy":       func(s *Set, c *Call) Value { c.bind(); return c.st.toSet(s) },
		"issubset":   func(s *Set, c *Call) Value { return s.within(c.st, c.st.toSet(c.only())) },
		"issuperset": func(s *Set, c *Call) Value { return c.st.toSet(c.only()).within(c.st, s) },
		"isdisjoint": func(s *Set, c *Call) Value { return s.filter(c.st, c.st.toSet(c.only()), true).Len() == 0 },
		"discard":    func(s *Set, c *Call) Value { s.discard(c); return nil },
		"remove": func(s *Set, c *Call) Value {
			if !s.discard(c) {
				c.st.fail("the set has no member %s", abbreviate(c.st.repr(c.only())))
			}
			return nil
		},
		"pop": func(s *Set, c *Call) Value {
			if c.bind(); s.Len() == 0 {
				c.st.fail("cannot pop from an empty set")
			}
			return s.members.deleteAt(len(s.members.entries) - 1).key
		},
	}
	union := func(st *state, a, b *Set) *Set { return st.toSet(&List{st.joined(st.collect(a), st.collect(b))}) }
	for names, combine := range map[[2]string]func(st *state, a, b *Set) *Set{
		{"union", "update"}:                     union,
		{"intersection", "intersection_update"}: func(st *state, a, b *Set) *Set { return a.filter(st, b, true) },
		{"difference", "difference_update"}:     func(st *state, a, b *Set) *Set { return a.filter(st, b, false) },
		{"symmetric_difference", "symmetric_difference_update"}: func(st *state, a, b *Set) *Set {
			return union(st, a.filter(st, b, false), b.filter(st, a, false))
		},
	} {
		fold := func(s *Set, c *Call) *Set {
			s = c.st.toSet(s)
			for _, other := range c.positional() {
				s = combine(c.st, s, c.st.toSet(other))
			}
			return s
		}
		setMethods[names[0]] = func(s *Set, c *Call) Value { return fold(s, c) }
		setMethods[names[1]] = func(s *Set, c *Call) Value { *s = *fold(s, c); return nil }
	}
}

func (s *Set) discard(c *Call) bool {
	i := s.members.find(c.st.mustHash(c.only()))
	if i >= 0 {
		s.members.deleteAt(i)
	}
	return i >= 0
}
