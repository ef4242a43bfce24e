package pylib

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
)

// mappedSequence is agate's sequence whose items may have keys too: a row, a column, or the rows or columns of a table.
type mappedSequence struct {
	class  string
	values []jinja.Value
	keys   []jinja.Value // nil if there are none
}

func (s *mappedSequence) Len() int             { return len(s.values) }
func (s *mappedSequence) At(i int) jinja.Value { return s.values[i] }
func (s *mappedSequence) TypeName() string     { return s.class }

func equal(a, b jinja.Value) bool {
	if x, ok := a.(jinja.Str); ok {
		y, ok := b.(jinja.Str)
		return ok && x.String() == y.String()
	}
	same, err := jinja.Compare("==", a, b)
	return same && err == nil
}

func indexOf(items []jinja.Value, v jinja.Value) int {
	return slices.IndexFunc(items, func(item jinja.Value) bool { return equal(item, v) })
}

// Index leaves an integer to be a position, even if it is a key.
func (s *mappedSequence) Index(key jinja.Value) (jinja.Value, bool) {
	if _, isPosition := key.(int); isPosition {
		return nil, false
	}
	return s.byKey(key)
}

func (s *mappedSequence) byKey(key jinja.Value) (jinja.Value, bool) {
	if i := indexOf(s.keys, key); i >= 0 {
		return s.values[i], true
	}
	return nil, false
}

func (s *mappedSequence) Attr(name string) (jinja.Value, bool) {
	switch name {
	case "values":
		return getter(func() jinja.Value { return jinja.NewTuple(s.values...) }), true
	case "keys":
		if s.keys == nil {
			return constant(nil), true
		}
		return constant(jinja.NewTuple(s.keys...)), true
	case "items", "dict":
		return func(c *jinja.Call) (jinja.Value, error) { return s.pairs(c, name) }, true
	case "get":
		return func(c *jinja.Call) (jinja.Value, error) {
			var key, fallback jinja.Value
			err := c.Bind("key", &key, "default?", &fallback)
			if v, ok := s.byKey(key); ok {
				return v, err
			}
			return fallback, err
		}, true
	case "index":
		return unary("value", func(v jinja.Value) (jinja.Value, error) {
			if i := indexOf(s.values, v); i >= 0 {
				return i, nil
			}
			return nil, fmt.Errorf("the value is not in the %s", s.class)
		}), true
	case "count":
		return unary("value", func(v jinja.Value) (jinja.Value, error) {
			differs := func(item jinja.Value) bool { return !equal(item, v) }
			return len(slices.DeleteFunc(slices.Clone(s.values), differs)), nil
		}), true
	}
	return nil, false
}

func (s *mappedSequence) pairs(c *jinja.Call, method string) (jinja.Value, error) {
	if err := c.Bind(); err != nil {
		return nil, err
	}
	if s.keys == nil && len(s.values) > 0 {
		return nil, errors.New("these items have no keys; use values()")
	}
	if method == "dict" {
		return s.dict(), nil
	}
	items := make([]jinja.Value, len(s.keys))
	for i, key := range s.keys {
		items[i] = jinja.NewTuple(key, s.values[i])
	}
	return jinja.NewTuple(items...), nil
}

func (s *mappedSequence) dict() *jinja.Dict {
	dict := &jinja.Dict{}
	for i, key := range s.keys {
		_ = dict.Put(key, s.values[i]) // a name or a group's key, which cannot change
	}
	return dict
}

// Operate makes it equal to any sequence of the same values.
func (s *mappedSequence) Operate(op string, other jinja.Value, _ bool) (jinja.Value, bool, error) {
	if _, ok := other.(jinja.Sequence); !ok || op != "==" {
		return nil, false, nil
	}
	items, err := jinja.Items(other)
	return slices.EqualFunc(s.values, items, equal), true, err
}

func (s *mappedSequence) String() string {
	const shown = 5
	var items []string
	for _, v := range s.values[:min(len(s.values), shown)] {
		items = append(items, repr(v))
	}
	if len(s.values) > shown {
		items = append(items, "...")
	}
	return "<agate." + s.class + ": (" + strings.Join(items, ", ") + ")>"
}

// columnType is the name of one of agate's data types.
type columnType string

func (t columnType) TypeName() string { return string(t) }

// String has the module and the class, by which macros tell the types apart.
func (t columnType) String() string {
	module := "agate.data_types." + strings.ToLower(strings.Replace(string(t), "Time", "_time", 1))
	if t == "Integer" || t == "Number" {
		module = "dbt_common.clients.agate_helper"
	}
	return "<" + module + "." + string(t) + " object>"
}

type column struct {
	mappedSequence
	index          int
	name, dataType jinja.Value
}

func (col *column) Attr(name string) (jinja.Value, bool) {
	switch name {
	case "name":
		return col.name, true
	case "index":
		return col.index, true
	case "data_type":
		return col.dataType, true
	case "values_distinct":
		return getter(func() jinja.Value {
			set, _ := jinja.NewSet(jinja.NewTuple(col.values...)) // a cell cannot change
			items, _ := jinja.Items(set)
			return jinja.NewTuple(items...)
		}), true
	case "values_without_nulls":
		return getter(func() jinja.Value { return jinja.NewTuple(col.withoutNulls()...) }), true
	case "values_sorted", "values_without_nulls_sorted":
		return func(c *jinja.Call) (jinja.Value, error) {
			values := slices.Clone(col.values)
			if name != "values_sorted" {
				values = col.withoutNulls()
			}
			err := errors.Join(c.Bind(), Sort(values, nullsLast))
			return values, err
		}, true
	}
	return col.mappedSequence.Attr(name)
}

func (col *column) withoutNulls() []jinja.Value {
	return slices.DeleteFunc(slices.Clone(col.values), func(v jinja.Value) bool { return v == nil })
}

// nullsLast returns a key by which None sorts after any value.
func nullsLast(v jinja.Value) jinja.Value {
	if tuple, ok := v.(*jinja.Tuple); ok {
		keys := make([]jinja.Value, tuple.Len())
		for i := range keys {
			keys[i] = nullsLast(tuple.At(i))
		}
		return jinja.NewTuple(false, jinja.NewTuple(keys...))
	}
	return jinja.NewTuple(v == nil, v)
}
