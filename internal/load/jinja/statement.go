package jinja

import "strings"

// flow says how a statement ended.
type flow uint8

const (
	flowNext flow = iota
	flowBreak
	flowContinue
)

type statement interface {
	position() pos
	run(*state, *frame) flow
}

func (st *state) run(body []statement, f *frame) (end flow) {
	st.descend()
	for _, s := range body {
		st.at = s.position()
		st.step(1)
		if end = s.run(st, f); end != flowNext {
			break
		}
	}
	st.ascend()
	return end
}

// block is a body with a scope of its own.
type block struct {
	scope *scope
	body  []statement
}

// enter makes a frame for a scope.
func (st *state) enter(s *scope, parent *frame) *frame {
	st.step(1 + len(s.initial)/4)
	return s.newFrame(parent)
}

// buffered returns what write prints.
func (st *state) buffered(write func()) Str {
	outer := st.out
	st.out = st.newOutput()
	write()
	s := st.out.finish()
	s.safe, st.out = st.autoescape, outer
	return s
}

func (st *state) print(v Value, at pos) {
	st.at = at
	s := st.str(v)
	if st.autoescape {
		s = st.escape(s)
	}
	st.out.print(s, at)
	st.out.prints++
	st.out.printed = v
}

type textStmt struct {
	pos
	text Value // a Str
}

func (s *textStmt) run(st *state, _ *frame) flow {
	st.out.write(s.text.(Str))
	st.out.prints++
	st.out.printed = s.text
	return flowNext
}

type printStmt struct {
	pos
	value expression
}

func (s *printStmt) run(st *state, f *frame) flow {
	st.print(st.eval(s.value, f), s.pos)
	return flowNext
}

type sequenceStmt struct {
	pos
	body []statement
}

func (s *sequenceStmt) run(st *state, f *frame) flow { return st.run(s.body, f) }

type doStmt struct {
	pos
	value expression
}

func (s *doStmt) run(st *state, f *frame) flow {
	st.eval(s.value, f)
	return flowNext
}

type jumpStmt struct {
	pos
	to flow
}

func (s *jumpStmt) run(*state, *frame) flow { return s.to }

type ifStmt struct {
	pos
	branches  []branch
	otherwise []statement
}

type branch struct {
	condition expression
	body      []statement
}

func (s *ifStmt) run(st *state, f *frame) flow {
	for _, b := range s.branches {
		if Truth(st.eval(b.condition, f)) {
			return st.run(b.body, f)
		}
	}
	return st.run(s.otherwise, f)
}

// target is a variable, an attribute of a namespace, or several targets to unpack into.
type target struct {
	pos
	name      string
	slot      int
	namespace *nameExpr
	parts     []target
}

func (t *target) assign(st *state, f *frame, v Value) {
	switch {
	case t.parts != nil:
		st.at = t.pos
		items := st.collect(v)
		if len(items) != len(t.parts) {
			st.fail("cannot unpack %d values into %d variables", len(items), len(t.parts))
		}
		for i := range t.parts {
			t.parts[i].assign(st, f, items[i])
		}
	case t.namespace != nil:
		ns, ok := st.eval(t.namespace, f).(*namespace)
		st.at = t.pos
		if !ok {
			st.fail("cannot set an attribute of '%s', which is not a namespace()", t.namespace.name)
		}
		before := ns.attrs.size
		ns.attrs.setNamed(t.name, v)
		st.allocate(ns.attrs.size-before, entryCost)
	default:
		f.vars[t.slot] = v
	}
}

type setStmt struct {
	pos
	target target
	value  expression
}

func (s *setStmt) run(st *state, f *frame) flow {
	s.target.assign(st, f, st.eval(s.value, f))
	return flowNext
}

// capture is a block whose output goes through filters.
type capture struct {
	block
	filters []application
}

func (c *capture) value(st *state, outer *frame) (v Value, end flow) {
	f := st.enter(c.scope, outer)
	v = st.buffered(func() { end = st.run(c.body, f) })
	for i := 0; i < len(c.filters) && end == flowNext; i++ {
		v = st.applyFilter(c.filters[i].prepare(st, f, v))
	}
	return v, end
}

type setBlockStmt struct {
	pos
	target target
	capture
}

func (s *setBlockStmt) run(st *state, f *frame) flow {
	v, end := s.value(st, f)
	if end == flowNext {
		if st.autoescape {
			v = markSafe(st.str(v))
		}
		s.target.assign(st, f, v)
	}
	return end
}

type filterStmt struct {
	pos
	capture
}

func (s *filterStmt) run(st *state, f *frame) flow {
	v, end := s.value(st, f)
	if end == flowNext {
		st.print(markSafe(st.str(v)), s.filters[0].pos)
	}
	return end
}

type withStmt struct {
	pos
	targets []target
	values  []expression
	block
}

func (s *withStmt) run(st *state, outer *frame) flow {
	f := st.enter(s.scope, outer)
	for i, e := range s.values {
		s.targets[i].assign(st, f, st.eval(e, outer))
	}
	return st.run(s.body, f)
}

type autoescapeStmt struct {
	pos
	enabled expression
	block
}

func (s *autoescapeStmt) run(st *state, f *frame) flow {
	outer := st.autoescape
	st.autoescape = Truth(st.eval(s.enabled, f))
	end := st.run(s.body, st.enter(s.scope, f))
	st.autoescape = outer
	return end
}

type importStmt struct {
	pos
	template expression
	names    []parameter // the empty name stands for the whole template
}

func (s *importStmt) run(st *state, f *frame) flow {
	name := st.str(st.eval(s.template, f)).text
	st.at = s.pos
	if st.env.Import == nil {
		st.fail("templates cannot be imported here; call the macro by its name")
	}
	t, err := st.env.Import(name)
	st.check(err)
	saved := st.registers
	st.pushCall("import")
	top := st.runTemplate(t, &builder{st: st})
	st.registers = saved

	st.allocate(1+len(t.scope.names), valueCost)
	exports := Vars{}
	for name, sym := range t.scope.names {
		if sym.slot >= 0 && !isAbsent(top.vars[sym.slot]) && !strings.HasPrefix(name, "_") {
			exports[name] = top.vars[sym.slot]
		}
	}
	for _, q := range s.names {
		switch v, ok := exports[q.name]; {
		case q.name == "":
			f.vars[q.slot] = exports
		case ok:
			f.vars[q.slot] = v
		default:
			f.vars[q.slot] = undefinedBecause("the template '%s' does not export '%s'", t.name, q.name)
		}
	}
	return flowNext
}
