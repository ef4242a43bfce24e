// Package pylib gives templates the Python values that dbt hands them: the modules datetime, pytz, re and itertools,
// decimals, and the agate tables that hold a query's result.
package pylib

import (
	"cmp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
)

// Sort orders items by their keys as Python's sorted does. It fails if two keys have no order.
func Sort[T any](items []T, key func(T) jinja.Value) error {
	var failure error
	less := func(a, b T) bool {
		is, err := jinja.Compare("<", key(a), key(b))
		failure = cmp.Or(failure, err)
		return is
	}
	slices.SortStableFunc(items, func(a, b T) int {
		switch {
		case failure != nil:
		case less(a, b):
			return -1
		case less(b, a):
			return 1
		}
		return 0
	})
	return failure
}

// getter makes a method that takes no arguments.
func getter(get func() jinja.Value) jinja.Func {
	return func(c *jinja.Call) (jinja.Value, error) {
		if err := c.Bind(); err != nil {
			return nil, err
		}
		return get(), nil
	}
}

// constant makes a method that takes no arguments and returns v.
func constant(v jinja.Value) jinja.Func { return getter(func() jinja.Value { return v }) }

// unary makes a function of one argument, which is a Value, a string or an int.
func unary[T any](name string, f func(T) (jinja.Value, error)) jinja.Func {
	return func(c *jinja.Call) (jinja.Value, error) {
		var arg T
		if err := c.Bind(name, &arg); err != nil {
			return nil, err
		}
		return f(arg)
	}
}

// class is a Python class: a constructor with attributes.
type class struct {
	jinja.Func
	jinja.Vars
	name string
}

func (c *class) String() string   { return "<class '" + c.name + "'>" }
func (c *class) TypeName() string { return "type" }

// compared answers a comparison from the order of an Operand and the other side. It reports false for other operators.
func compared(op string, order int, reflected bool) (jinja.Value, bool, error) {
	if reflected {
		order = -order
	}
	return strings.Contains(op, "<=>"[order+1:order+2]), isComparison(op), nil
}

func isComparison(op string) bool { return strings.ContainsAny(op, "<=>") }

// repr is jinja.Repr for a String method, which cannot fail.
func repr(v jinja.Value) string {
	text, err := jinja.Repr(v)
	if err != nil {
		return "..."
	}
	return text
}

// text returns v as it prints.
func text(v jinja.Value) string {
	s, err := jinja.ToStr(v)
	if err != nil {
		return "..."
	}
	return s.String()
}
