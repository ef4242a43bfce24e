package jinja

import "context"

// Env is what a host offers to templates. The zero value is plain Jinja. Renders only read an Env, so they may share
// it, but they do change lists, dicts and sets in place: give each render its own Copy of those.
type Env struct {
	Globals Vars            // found after a render's own variables, and before the built-in globals
	Filters map[string]Func // the filtered value is the first argument; these come before the built-in ones
	Tests   map[string]Func // likewise

	// Lenient lets an undefined value be called, indexed and asked for attributes, with an undefined result.
	Lenient bool
	// Import finds a template for the import and from statements, which fail without it.
	Import func(name string) (*Template, error)

	Limits Limits
}

// Render renders t. The attributes of vars, which may be nil, are its variables and those of every macro that it
// calls. The result is its own source map. The error, if any, is an *Error.
func (env *Env) Render(ctx context.Context, t *Template, vars Object) (Str, error) {
	st := newState(ctx, env, vars)
	return try(st, func() Str { return st.render(t) })
}

// Eval is Render, except that a template which prints one expression and nothing else gives that expression's value.
// Text stays text: ParseLiteral reads a value from it.
func (env *Env) Eval(ctx context.Context, t *Template, vars Object) (Value, error) {
	st := newState(ctx, env, vars)
	return try(st, func() Value {
		out := &builder{st: st}
		st.runTemplate(t, out)
		if out.prints == 1 {
			return out.printed
		}
		return out.str()
	})
}

// Call calls a macro or any other callable value, with vars as in Render.
func (env *Env) Call(ctx context.Context, fn Value, vars Object, args []Value, kwargs ...Kwarg) (Value, error) {
	return (&Call{st: newState(ctx, env, vars)}).Invoke(fn, args, kwargs...)
}

// state is one render.
type state struct {
	registers
	ctx    context.Context
	env    *Env
	vars   Object
	limits Limits

	steps, checkpoint, memory int
	returning                 bool // a *macroReturn is on its way up

	firstCalls [4]Frame // backs calls while they are few

	tails    [4]*builder // see concat
	nextTail int
}

// registers is the part of a render that a call restores when it ends, however it ends.
type registers struct {
	tpl        *Template
	at         pos // what an error would blame
	out        *builder
	calls      []Frame
	depth      int
	autoescape bool
	inMacro    bool
}

func newState(ctx context.Context, env *Env, vars Object) *state {
	st := &state{ctx: ctx, env: env, vars: vars, limits: env.Limits.withDefaults()}
	st.calls = st.firstCalls[:0]
	return st
}

// detached runs f outside any render, under the default limits.
func detached[T any](f func(*state) T) (T, error) {
	st := newState(context.Background(), &Env{}, nil)
	return try(st, func() T { return f(st) })
}

func (st *state) render(t *Template) Str {
	out := st.newOutput()
	st.runTemplate(t, out)
	return out.finish()
}

func (st *state) runTemplate(t *Template, out *builder) *frame {
	saved := st.registers
	st.tpl, st.at, st.out, st.autoescape = t, pos{}, out, false
	f := t.scope.newFrame(nil)
	st.run(t.body, f)
	st.registers = saved
	return f
}

func (st *state) global(name string) (Value, bool) {
	if st.vars != nil {
		if v, ok := st.vars.Attr(name); ok {
			return st.adopt(v), true
		}
	}
	if v, ok := st.env.Globals[name]; ok {
		return st.adopt(v), true
	}
	v, ok := globals[name]
	return v, ok
}
