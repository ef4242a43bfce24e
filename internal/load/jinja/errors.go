package jinja

import (
	"errors"
	"fmt"
	"strings"
)

// The causes of an Error that a host may tell apart with errors.Is.
var (
	ErrSyntax    = errors.New("syntax error")
	ErrUndefined = errors.New("undefined value")
	ErrLimit     = errors.New("limit exceeded")
)

// Error is a failure to parse or render.
type Error struct {
	Message string
	Span    Span    // where it happened
	Stack   []Frame // the macro calls that led there, innermost first
	Cause   error   // ErrSyntax, ErrUndefined, ErrLimit, the error of a host's function or of the context, or nil
}

// Frame is one call of a macro.
type Frame struct {
	Macro string
	Call  Span // zero if the host made the call outside any template
}

func (e *Error) Unwrap() error { return e.Cause }

func (e *Error) Error() string {
	var b strings.Builder
	if e.Span.Template != nil {
		b.WriteString(e.Span.String() + ": ")
	}
	b.WriteString(e.Message)
	const shown = 6 // frames at each end of a long stack
	for i, frame := range e.Stack {
		switch hidden := len(e.Stack) - 2*shown; {
		case hidden > 1 && i == shown:
			fmt.Fprintf(&b, "\n  ... %d more calls", hidden)
		case hidden > 1 && i > shown && i < shown+hidden:
		case frame.Call.Template == nil:
			fmt.Fprintf(&b, "\n  in macro %s", frame.Macro)
		default:
			fmt.Fprintf(&b, "\n  in macro %s, called at %s", frame.Macro, frame.Call)
		}
	}
	return b.String()
}

// Return makes the error with which a Func ends the innermost running macro, whose result is then v.
func Return(v Value) error { return &macroReturn{ValueOf(v)} }

type macroReturn struct{ value Value }

func (*macroReturn) Error() string { return "cannot return outside a macro" }

// Inside the package, errors travel as panics of *Error or *macroReturn. Every exported function stops them with
// try, so none crosses a host's code.

func (st *state) fail(format string, args ...any) { st.failWith(nil, format, args...) }

func (st *state) failWith(cause error, format string, args ...any) {
	panic(st.newError(cause, fmt.Sprintf(format, args...)))
}

func (st *state) newError(cause error, message string) *Error {
	e := &Error{Message: message, Span: st.tpl.span(st.at), Cause: cause}
	for i := len(st.calls) - 1; i >= 0; i-- {
		e.Stack = append(e.Stack, st.calls[i])
	}
	return e
}

// check raises the error that a host returned, if any.
func (st *state) check(err error) {
	if err == nil {
		return
	}
	if ret, ok := errors.AsType[*macroReturn](err); ok {
		if !st.inMacro {
			st.fail("%s", ret)
		}
		st.returning = true
		panic(ret)
	}
	// An error from a nested render already has the better place, unless the host wrapped it to say more.
	e, ok := err.(*Error) //nolint:errorlint // a wrapped error is to keep its wrapping
	if ok && e.Span.Template != nil && len(e.Stack) >= len(st.calls) {
		panic(e)
	}
	st.failWith(err, "%s", err)
}

// try runs f, and returns what it raised.
func try[T any](st *state, f func() T) (result T, err error) {
	saved := st.registers
	defer func() {
		st.registers, st.returning = saved, false
		switch raised := recover().(type) {
		case nil:
		case *Error:
			err = raised
		case *macroReturn:
			err = raised
		default:
			panic(raised)
		}
	}()
	return f(), nil
}

// abbreviate keeps a user's text short enough for a message.
func abbreviate(s string) string {
	const most = 60
	if len(s) <= most {
		return s
	}
	return strings.ToValidUTF8(s[:most], "") + "..."
}
