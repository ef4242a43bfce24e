package jinja

import (
	"context"
	"slices"
	"strings"
)

// Func is a host's function, filter or test. Its result goes through ValueOf.
type Func func(*Call) (Value, error)

// Call implements Callable.
func (f Func) Call(c *Call) (Value, error) { return f(c) }

// builtin is one of the package's own functions, which raise their errors.
type builtin func(*Call) Value

// Kwarg is a keyword argument.
type Kwarg struct {
	Name  string
	Value Value
}

// Call is a call in progress. It is valid until the function returns, and only on its goroutine.
type Call struct {
	Args   []Value
	Kwargs []Kwarg // in the order written; a call block adds "caller"

	st   *state
	name string
}

// Context returns the context of the render.
func (c *Call) Context() context.Context { return c.st.ctx }

// Span returns the place of the call.
func (c *Call) Span() Span { return c.st.tpl.span(c.st.at) }

// Stack returns the macro calls that led here, innermost first.
func (c *Call) Stack() []Frame { return c.st.newError(nil, "").Stack }

// Vars returns the variables that the render was given, so that one Func can serve many renders.
func (c *Call) Vars() Object { return c.st.vars }

// Invoke calls fn within this render and its limits.
func (c *Call) Invoke(fn Value, args []Value, kwargs ...Kwarg) (Value, error) {
	inner := &Call{st: c.st, name: "function", Args: valuesOf(args), Kwargs: slices.Clone(kwargs)}
	for i, kw := range kwargs {
		inner.Kwargs[i].Value = ValueOf(kw.Value)
	}
	return try(c.st, func() Value { return c.st.call(ValueOf(fn), inner) })
}

// Render renders another template with the variables, and within the limits, of this render.
func (c *Call) Render(t *Template) (Str, error) {
	return try(c.st, func() Str {
		c.st.pushCall(c.name)
		return c.st.render(t)
	})
}

// Bind matches the arguments to parameters as Python does. It takes pairs of a name and a pointer to a Value, Str,
// string, int or bool. A name that ends in "?" is optional, and its variable holds the default; None also leaves an
// optional Str, string or int as it is.
func (c *Call) Bind(pairs ...any) error {
	_, err := try(c.st, func() bool { c.bind(pairs...); return true })
	return err
}

func (c *Call) bind(pairs ...any) {
	if len(c.Args) > len(pairs)/2 {
		c.st.fail("too many arguments for %s()", c.name)
	}
	nameAt := func(i int) (string, bool) { return strings.CutSuffix(pairs[2*i].(string), "?") }
	for _, kw := range c.Kwargs {
		known := false
		for i := range len(pairs) / 2 {
			name, _ := nameAt(i)
			known = known || name == kw.Name
		}
		if !known {
			c.st.fail("%s() has no parameter '%s'", c.name, kw.Name)
		}
	}
	for i := range len(pairs) / 2 {
		name, optional := nameAt(i)
		v, given := c.kwarg(name)
		switch {
		case i < len(c.Args) && given:
			c.st.fail("%s() got two values for '%s'", c.name, name)
		case i < len(c.Args):
			v = c.Args[i]
		case !given && optional:
			continue
		case !given:
			c.st.fail("%s() needs the argument '%s'", c.name, name)
		}
		c.store(name, pairs[2*i+1], v, optional)
	}
}

func (c *Call) store(name string, target any, v Value, optional bool) {
	switch target := target.(type) {
	case *Value:
		*target = v
	case *bool:
		*target = Truth(v)
	case *int:
		if v != nil || !optional {
			*target = c.st.toInt(v)
		}
	case *Str:
		if v != nil || !optional {
			*target = c.strArg(name, v)
		}
	case *string:
		if v != nil || !optional {
			*target = c.strArg(name, v).text
		}
	default:
		panic("jinja: Bind takes pointers to Value, Str, string, int or bool")
	}
}

func (c *Call) strArg(name string, v Value) Str {
	s, ok := v.(Str)
	if !ok {
		c.st.needDefined(v)
		c.st.fail("the argument '%s' of %s() must be a string, not %s", name, c.name, TypeName(v))
	}
	return s
}

func (c *Call) kwarg(name string) (Value, bool) {
	for _, kw := range c.Kwargs {
		if kw.Name == name {
			return kw.Value, true
		}
	}
	return nil, false
}

// only returns the argument of a function that takes exactly one.
func (c *Call) only() Value {
	if len(c.Args) == 1 && len(c.Kwargs) == 0 {
		return c.Args[0]
	}
	var v Value
	c.bind("value", &v)
	return v
}

// shift removes the first argument, such as a filter's input, and returns it.
func (c *Call) shift() Value {
	if len(c.Args) == 0 {
		c.st.fail("too few arguments for %s()", c.name)
	}
	v := c.Args[0]
	c.Args = c.Args[1:]
	return v
}

func (c *Call) positional() []Value {
	if len(c.Kwargs) > 0 {
		c.st.fail("%s() takes no keyword arguments", c.name)
	}
	return c.Args
}

func (st *state) call(fn Value, c *Call) Value {
	switch fn := fn.(type) {
	case *Macro:
		return fn.call(c)
	case builtin:
		return fn(c)
	case *loop:
		return fn.recurse(c.only())
	case *Undefined:
		st.needLenient(fn)
		return fn
	case Callable:
		st.descend()
		v, err := fn.Call(c)
		st.check(err)
		st.ascend()
		if text, ok := v.(string); ok {
			st.allocate(len(text), 1)
		}
		return st.adopt(v)
	}
	st.fail("a value of type %s cannot be called", TypeName(fn))
	return nil
}

// applyNamed calls the filter or test c.name, of which kind says which.
func (st *state) applyNamed(kind string, hosts map[string]Func, builtins map[string]builtin, c *Call) Value {
	if fn, ok := hosts[c.name]; ok {
		return st.call(fn, c)
	}
	fn, ok := builtins[c.name]
	if !ok {
		st.fail("there is no %s named '%s'", kind, abbreviate(c.name))
	}
	st.step(2)
	return fn(c)
}

func (st *state) applyFilter(c *Call) Value {
	return st.applyNamed("filter", st.env.Filters, filters, c)
}
func (st *state) applyTest(c *Call) Value { return st.applyNamed("test", st.env.Tests, tests, c) }
