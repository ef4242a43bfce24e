package jinja

import "fmt"

type expression interface {
	position() pos
	eval(*state, *frame) Value
}

func (st *state) eval(e expression, f *frame) Value {
	st.descend()
	v := e.eval(st, f)
	st.ascend()
	return v
}

type constant struct {
	pos
	value Value
}

func (e *constant) eval(*state, *frame) Value { return e.value }

type nameExpr struct {
	pos
	name      string
	scope     *scope
	addresses []address // innermost first; the first that is set counts
}

func (e *nameExpr) eval(st *state, f *frame) Value {
	var up int32
	for _, a := range e.addresses {
		for ; up < a.up && f != nil; up++ {
			f = f.parent
		}
		if f == nil { // a macro from Template.Macros has no frame around it
			break
		}
		if v := f.vars[a.slot]; !isAbsent(v) {
			return v
		}
	}
	st.at = e.pos
	if v, ok := st.global(e.name); ok {
		return v
	}
	return NewUndefined(e.name)
}

type listExpr struct {
	pos
	items []expression
	tuple bool
}

func (e *listExpr) eval(st *state, f *frame) Value {
	st.allocate(1+len(e.items), valueCost)
	items := make([]Value, len(e.items))
	for i, item := range e.items {
		items[i] = st.eval(item, f)
	}
	if e.tuple {
		return &Tuple{items: items}
	}
	return &List{items}
}

type dictExpr struct {
	pos
	pairs []expression // key, value, key, value
}

func (e *dictExpr) eval(st *state, f *frame) Value {
	d := &Dict{}
	for i := 0; i < len(e.pairs); i += 2 {
		k, v := st.eval(e.pairs[i], f), st.eval(e.pairs[i+1], f)
		st.at = e.pairs[i].position()
		st.setItem(d, k, v)
	}
	return d
}

type conditional struct {
	pos
	condition, then, otherwise expression
}

var noElse = &Undefined{hint: "the condition of an inline 'if' was false, and it has no 'else'"}

func (e *conditional) eval(st *state, f *frame) Value {
	switch {
	case Truth(st.eval(e.condition, f)):
		return st.eval(e.then, f)
	case e.otherwise == nil:
		return noElse
	}
	return st.eval(e.otherwise, f)
}

type logicalExpr struct {
	pos
	or          bool
	left, right expression
}

func (e *logicalExpr) eval(st *state, f *frame) Value {
	if left := st.eval(e.left, f); Truth(left) == e.or {
		return left
	}
	return st.eval(e.right, f)
}

type unaryExpr struct {
	pos
	op      string
	operand expression
}

func (e *unaryExpr) eval(st *state, f *frame) Value {
	v := st.eval(e.operand, f)
	if e.op == "not" {
		return !Truth(v)
	}
	st.at = e.pos
	return st.signed(e.op, v)
}

type binaryExpr struct {
	pos
	op          string
	left, right expression
}

func (e *binaryExpr) eval(st *state, f *frame) Value {
	left, right := st.eval(e.left, f), st.eval(e.right, f)
	st.at = e.pos
	return st.operate(e.op, left, right)
}

type concatExpr struct {
	pos
	parts []expression
}

func (e *concatExpr) eval(st *state, f *frame) Value {
	// All are evaluated before any is printed, as a later one may change an earlier one.
	values, parts := make([]Value, 0, 8), make([]Str, 0, 8)
	for _, part := range e.parts {
		values = append(values, st.eval(part, f))
	}
	st.at = e.pos
	for _, v := range values {
		parts = append(parts, st.str(v))
	}
	if st.autoescape {
		return st.concatMarkup(parts...)
	}
	return st.concat(parts...)
}

type comparison struct {
	pos
	first expression
	ops   []string
	rest  []expression
}

func (e *comparison) eval(st *state, f *frame) Value {
	left := st.eval(e.first, f)
	for i, op := range e.ops {
		right := st.eval(e.rest[i], f)
		st.at = e.pos
		if !st.compare(op, left, right) {
			return false
		}
		left = right
	}
	return true
}

type attrExpr struct {
	pos
	owner expression
	name  string
}

func (e *attrExpr) eval(st *state, f *frame) Value {
	owner := st.eval(e.owner, f)
	st.at = e.pos
	return st.getAttr(owner, e.name)
}

type indexExpr struct {
	pos
	owner, key expression
}

func (e *indexExpr) eval(st *state, f *frame) Value {
	owner, key := st.eval(e.owner, f), st.eval(e.key, f)
	st.at = e.pos
	return st.getItem(owner, key)
}

type sliceExpr struct {
	pos
	owner  expression
	bounds [3]expression // start, stop and step; nil if left out
}

func (e *sliceExpr) eval(st *state, f *frame) Value {
	owner := st.eval(e.owner, f)
	var bounds [3]Value
	for i, b := range e.bounds {
		if b != nil {
			bounds[i] = st.eval(b, f)
		}
	}
	st.at = e.pos
	return st.slice(owner, bounds[0], bounds[1], bounds[2])
}

type arguments struct {
	positional, named []expression
	names             []string
	star, doubleStar  expression
}

// evaluate returns a call with the arguments, after input unless that is absent.
func (a *arguments) evaluate(st *state, f *frame, name string, input Value) *Call {
	// One allocation serves most calls.
	store := &struct {
		Call
		args [3]Value
	}{Call: Call{st: st, name: name}}
	c := &store.Call
	c.Args = store.args[:0]
	if !isAbsent(input) {
		c.Args = append(c.Args, input)
	}
	for _, e := range a.positional {
		c.Args = append(c.Args, st.eval(e, f))
	}
	if a.star != nil {
		v := st.eval(a.star, f)
		st.at = a.star.position()
		c.Args = append(c.Args, st.collect(v)...)
	}
	if a.named != nil {
		c.Kwargs = make([]Kwarg, len(a.named))
		for i, e := range a.named {
			c.Kwargs[i] = Kwarg{a.names[i], st.eval(e, f)}
		}
	}
	if a.doubleStar != nil {
		v := st.eval(a.doubleStar, f)
		st.at = a.doubleStar.position()
		st.spread(c, v)
	}
	return c
}

func (st *state) spread(c *Call, v Value) {
	d, ok := v.(*Dict)
	if !ok {
		st.needDefined(v)
		st.fail("** needs a dict, not %s", TypeName(v))
	}
	for _, kw := range c.Kwargs {
		if _, twice := d.Get(kw.Name); twice {
			st.fail("%s() got two values for '%s'", c.name, kw.Name)
		}
	}
	if d.Len() > maxNames {
		st.failWith(ErrLimit, "a call cannot name more than %d arguments", maxNames)
	}
	st.step(d.Len())
	for k, item := range d.All() {
		name, ok := k.(Str)
		if !ok {
			st.fail("** needs keys that are strings, not %s", TypeName(k))
		}
		c.Kwargs = append(c.Kwargs, Kwarg{name.text, item})
	}
}

type callExpr struct {
	pos
	fn   expression
	args arguments
}

func (e *callExpr) eval(st *state, f *frame) Value { return e.call(st, f, nil) }

func (e *callExpr) call(st *state, f *frame, caller *Macro) Value {
	fn, name := st.eval(e.fn, f), "function"
	switch callee := e.fn.(type) {
	case *nameExpr:
		name = callee.name
	case *attrExpr:
		name = callee.name
	}
	c := e.args.evaluate(st, f, name, absent)
	if caller != nil {
		c.Kwargs = append(c.Kwargs, Kwarg{"caller", caller})
	}
	st.at = e.pos
	return st.call(fn, c)
}

// application is the use of a filter or a test.
type application struct {
	pos
	name string
	args arguments
}

func (a *application) prepare(st *state, f *frame, input Value) *Call {
	c := a.args.evaluate(st, f, a.name, input)
	st.at = a.pos
	return c
}

type filterExpr struct {
	pos
	input  expression
	filter application
}

func (e *filterExpr) eval(st *state, f *frame) Value {
	return st.applyFilter(e.filter.prepare(st, f, st.eval(e.input, f)))
}

type testExpr struct {
	pos
	input expression
	test  application
}

func (e *testExpr) eval(st *state, f *frame) Value {
	return st.applyTest(e.test.prepare(st, f, st.eval(e.input, f)))
}

func undefinedBecause(format string, args ...any) *Undefined {
	return &Undefined{hint: fmt.Sprintf(format, args...)}
}
