package jinja

import "slices"

type macroDef struct {
	tpl          *Template
	tag, name    string
	whole, inner pos
	params       []parameter
	options      []parameter
	special      map[string]int // the slots of varargs, kwargs and caller, for those that the body reads
	block
}

type parameter struct {
	name     string
	slot     int
	fallback expression
}

// Macro is a callable macro.
type Macro struct {
	def        *macroDef
	closure    *frame
	autoescape bool
}

// Name returns the macro's name.
func (m *Macro) Name() string { return m.def.name }

// Tag returns the keyword that defined the macro: "macro", or one of Syntax.MacroTags.
func (m *Macro) Tag() string { return m.def.tag }

// Span returns the place of the definition, with both of its tags.
func (m *Macro) Span() Span { return m.def.tpl.span(m.def.whole) }

// Body returns the place between the two tags.
func (m *Macro) Body() Span { return m.def.tpl.span(m.def.inner) }

// Params returns the names of the parameters.
func (m *Macro) Params() []string {
	names := make([]string, len(m.def.params))
	for i, q := range m.def.params {
		names[i] = q.name
	}
	return names
}

// Options returns the options of a macro under one of Syntax.MacroTags. One that has no value is True.
func (m *Macro) Options() (*Dict, error) {
	return detached(func(st *state) *Dict {
		st.tpl = m.def.tpl
		d := &Dict{}
		for _, option := range m.def.options {
			d.Set(option.name, st.eval(option.fallback, nil))
		}
		return d
	})
}

// Attr implements Object, with the attributes that Jinja gives a macro.
func (m *Macro) Attr(name string) (Value, bool) {
	switch name {
	case "name":
		return m.def.name, true
	case "arguments":
		return &Tuple{items: ValueOf(m.Params()).(*List).items}, true
	case "caller":
		return m.def.reads("caller"), true
	case "catch_kwargs":
		return m.def.reads("kwargs"), true
	case "catch_varargs":
		return m.def.reads("varargs"), true
	}
	return nil, false
}

func (d *macroDef) reads(special string) bool {
	_, ok := d.special[special]
	return ok
}

func (m *Macro) call(c *Call) (result Value) {
	st, def := c.st, m.def
	f := st.enter(def.scope, m.closure)
	missing := def.bind(c, f)

	saved := st.registers
	st.pushCall(def.name)
	out := st.newOutput()
	// The body of a call block is no macro of its own: a return in it ends the macro that runs it.
	if def.tag != "call" {
		st.inMacro = true
		defer func() {
			// Errors are left alone: raising one again at each level of a deep recursion would be quadratic.
			if !st.returning {
				return
			}
			st.returning = false
			switch raised := recover().(type) {
			case nil:
			case *macroReturn:
				out.finish()
				st.registers, result = saved, raised.value
			default:
				panic(raised)
			}
		}()
	}
	st.tpl, st.at, st.out, st.autoescape = def.tpl, def.whole, out, m.autoescape
	for _, q := range missing {
		if q.fallback != nil {
			f.vars[q.slot] = st.eval(q.fallback, f)
		}
	}
	st.run(def.body, f)
	s := out.finish()
	st.registers = saved
	s.safe = st.autoescape
	return s
}

var noCaller = &Undefined{hint: "'caller' is undefined, as the macro was not used in a call block"}

// bind stores the arguments in f, and returns the parameters that got none.
func (d *macroDef) bind(c *Call, f *frame) (missing []parameter) {
	st, rest := c.st, c.Kwargs
	st.step(len(d.params) * len(rest) / 8)
	take := func(name string) (Value, bool) {
		i := slices.IndexFunc(rest, func(kw Kwarg) bool { return kw.Name == name })
		if i < 0 {
			return nil, false
		}
		v := rest[i].Value
		rest = slices.Delete(rest, i, i+1)
		return v, true
	}
	for i, q := range d.params {
		if i < len(c.Args) {
			f.vars[q.slot] = c.Args[i]
		} else if v, ok := take(q.name); ok {
			f.vars[q.slot] = v
		} else {
			f.vars[q.slot] = &Undefined{hint: "the argument '" + q.name + "' was not given"}
			missing = append(missing, q)
		}
	}
	if slot, ok := d.special["caller"]; ok {
		if f.vars[slot], _ = take("caller"); f.vars[slot] == nil {
			f.vars[slot] = noCaller
		}
	}
	if slot, ok := d.special["kwargs"]; ok {
		kwargs := &Dict{}
		st.updateNamed(kwargs, rest)
		f.vars[slot] = kwargs
	} else if len(rest) > 0 {
		d.refuse(st, rest[0].Name)
	}
	extra := c.Args[min(len(d.params), len(c.Args)):]
	if slot, ok := d.special["varargs"]; ok {
		st.allocate(1+len(extra), valueCost)
		f.vars[slot] = &Tuple{items: extra}
	} else if len(extra) > 0 {
		st.fail("too many arguments for the macro %s: it takes %d, and got %d", d.name, len(d.params), len(c.Args))
	}
	return missing
}

func (d *macroDef) refuse(st *state, keyword string) {
	switch {
	case slices.ContainsFunc(d.params, func(q parameter) bool { return q.name == keyword }):
		st.fail("the macro %s got two values for '%s'", d.name, keyword)
	case keyword == "caller":
		st.fail("the macro %s cannot be used in a call block, as it never uses caller()", d.name)
	}
	st.fail("the macro %s has no parameter '%s'", d.name, keyword)
}

func (st *state) closure(def *macroDef, f *frame) *Macro {
	st.allocate(1, valueCost)
	for held := f; held != nil; held = held.parent {
		st.allocate(2+len(held.vars), slotCost)
	}
	return &Macro{def, f, st.autoescape}
}

type macroStmt struct {
	pos
	def  *macroDef
	slot int // -1 under a host's tag
}

func (s *macroStmt) run(st *state, f *frame) flow {
	if s.slot >= 0 {
		f.vars[s.slot] = st.closure(s.def, f)
	}
	return flowNext
}

type callStmt struct {
	pos
	call   *callExpr
	caller *macroDef
}

func (s *callStmt) run(st *state, f *frame) flow {
	st.print(markSafe(st.str(s.call.call(st, f, st.closure(s.caller, f)))), s.pos)
	return flowNext
}
