package jinja

import "fmt"

type forStmt struct {
	pos
	tpl    *Template
	target target
	items  expression
	block
	otherwise block
	loopSlot  int
	recursive bool

	filter       expression
	filterScope  *scope
	filterTarget target
}

func (s *forStmt) run(st *state, f *frame) flow {
	items := st.eval(s.items, f)
	st.at = s.items.position()
	return s.iterate(st, f, items, 0)
}

func (s *forStmt) iterate(st *state, outer *frame, items Value, depth int) flow {
	st.allocate(2, valueCost)
	l := &loop{st: st, stmt: s, outer: outer, depth: depth, next: st.iterate(items), index: -1, length: -1}
	if s.filter != nil {
		l.next = s.filtered(st, outer, l.next)
	} else {
		l.source = items
	}
	f := s.scope.newFrame(outer)
	completed := false
	for l.advance() {
		st.step(len(f.vars) / 4)
		copy(f.vars, s.scope.initial)
		f.vars[s.loopSlot] = l
		s.target.assign(st, f, l.current)
		end := st.run(s.body, f)
		if end == flowBreak {
			break
		}
		// Jinja runs the else block unless some pass reaches the end of the body.
		completed = completed || end == flowNext
		st.at = s.pos
	}
	if completed || s.otherwise.scope == nil {
		return flowNext
	}
	return st.run(s.otherwise.body, st.enter(s.otherwise.scope, outer))
}

// filtered tests each item only when the loop needs it, as the body may change the outcome.
func (s *forStmt) filtered(st *state, outer *frame, next iterator) iterator {
	f := st.enter(s.filterScope, outer)
	return func() (Value, bool) {
		tpl, at := st.tpl, st.at // a macro of another template may be asking for loop.last
		st.tpl, st.at = s.tpl, s.pos
		v, ok := next()
		for ; ok; v, ok = next() {
			s.filterTarget.assign(st, f, v)
			if Truth(st.eval(s.filter, f)) {
				break
			}
		}
		st.tpl, st.at = tpl, at
		return v, ok
	}
}

// loop is the value of the variable `loop`.
type loop struct {
	st    *state
	stmt  *forStmt
	outer *frame
	depth int

	source            Value // what is looped over, unless the loop filters it
	next              iterator
	ahead             []Value // items that last, nextitem or length had to read early
	index, length     int     // a length of -1 is not known yet
	previous, current Value
	lastChanged       Value
}

func (l *loop) advance() bool {
	var v Value
	if len(l.ahead) > 0 {
		v, l.ahead = l.ahead[0], l.ahead[1:]
	} else if next, ok := l.next(); ok {
		v = next
	} else {
		return false
	}
	l.previous, l.current = l.current, v
	l.index++
	return true
}

func (l *loop) readAhead() bool {
	v, ok := l.next()
	if ok {
		l.ahead = append(l.ahead, v)
	}
	return ok
}

func (l *loop) isLast() bool { return len(l.ahead) == 0 && !l.readAhead() }

func (l *loop) count() int {
	if l.length >= 0 {
		return l.length
	}
	n, known := l.st.length(l.source)
	if !known {
		for l.readAhead() {
			l.st.allocate(1, valueCost)
		}
		n = l.index + 1 + len(l.ahead)
	}
	l.length = n
	return n
}

func (*loop) TypeName() string { return "loop" }

func (l *loop) describe() string { return fmt.Sprintf("<LoopContext %d/%d>", l.index+1, l.count()) }

func (l *loop) attr(name string) (Value, bool) {
	switch name {
	case "index":
		return l.index + 1, true
	case "index0":
		return l.index, true
	case "revindex":
		return l.count() - l.index, true
	case "revindex0":
		return l.count() - l.index - 1, true
	case "first":
		return l.index == 0, true
	case "last":
		return l.isLast(), true
	case "length":
		return l.count(), true
	case "depth":
		return l.depth + 1, true
	case "depth0":
		return l.depth, true
	case "previtem":
		if l.index == 0 {
			return &Undefined{hint: "there is no previous item"}, true
		}
		return l.previous, true
	case "nextitem":
		if l.isLast() {
			return &Undefined{hint: "there is no next item"}, true
		}
		return l.ahead[0], true
	case "cycle":
		return builtin(func(c *Call) Value {
			if len(c.positional()) == 0 {
				c.st.fail("cycle() needs items to cycle through")
			}
			return c.Args[l.index%len(c.Args)]
		}), true
	case "changed":
		return builtin(func(c *Call) Value {
			before := l.lastChanged
			l.lastChanged = &Tuple{items: c.positional()}
			return !c.st.equal(before, l.lastChanged)
		}), true
	}
	return nil, false
}

func (l *loop) recurse(items Value) Value {
	st := l.st
	if !l.stmt.recursive {
		st.fail("loop() can be called only in a loop that is marked 'recursive'")
	}
	saved := st.registers
	st.pushCall("loop")
	st.tpl, st.at = l.stmt.tpl, l.stmt.pos
	s := st.buffered(func() { l.stmt.iterate(st, l.outer, items, l.depth+1) })
	st.registers = saved
	return s
}
