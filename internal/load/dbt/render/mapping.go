package render

import (
	"slices"

	"github.com/moult/moult/internal/load/dbt/adapter"
	"github.com/moult/moult/internal/load/jinja"
)

// mapping is a read-only dict whose values are found on demand: `context`, `builtins` or a package of macros.
type mapping struct {
	find func(name string) (jinja.Value, bool)
	// list gives the keys in any order, and may repeat them.
	list func() []string
	keys []string
}

func (m *mapping) TypeName() string { return "dict" }

func (m *mapping) sortedKeys() []string {
	if m.keys == nil {
		m.keys = slices.Compact(slices.Sorted(slices.Values(m.list())))
	}
	return m.keys
}

// Len implements jinja.Sequence.
func (m *mapping) Len() int { return len(m.sortedKeys()) }

// At implements jinja.Sequence.
func (m *mapping) At(i int) jinja.Value { return m.sortedKeys()[i] }

// Index implements jinja.Indexer.
func (m *mapping) Index(key jinja.Value) (jinja.Value, bool) {
	if name, ok := key.(jinja.Str); ok {
		return m.find(name.String())
	}
	return nil, false
}

// Operate implements jinja.Operand, for `in`.
func (m *mapping) Operate(op string, other jinja.Value, reflected bool) (jinja.Value, bool, error) {
	if op != "in" || !reflected {
		return nil, false, nil
	}
	_, found := m.Index(other)
	return found, true, nil
}

// Attr implements jinja.Object. As with a dict, a method comes before a key.
func (m *mapping) Attr(name string) (jinja.Value, bool) {
	switch name {
	case "get":
		return jinja.Func(m.get), true
	case "keys":
		return m.each(func(key string) jinja.Value { return key }), true
	case "values":
		return m.each(m.value), true
	case "items":
		return m.each(func(key string) jinja.Value { return jinja.NewTuple(key, m.value(key)) }), true
	}
	return m.find(name)
}

func (m *mapping) get(c *jinja.Call) (jinja.Value, error) {
	var key, fallback jinja.Value
	if err := c.Bind("key", &key, "default?", &fallback); err != nil {
		return nil, err
	}
	if v, ok := m.Index(key); ok {
		return v, nil
	}
	return fallback, nil
}

func (m *mapping) value(key string) jinja.Value {
	v, _ := m.find(key)
	return v
}

func (m *mapping) each(item func(key string) jinja.Value) jinja.Func {
	return func(*jinja.Call) (jinja.Value, error) {
		list := jinja.NewList()
		for _, key := range m.sortedKeys() {
			list.Append(item(key))
		}
		return list, nil
	}
}

func isMapping(c *jinja.Call) (jinja.Value, error) {
	if _, ok := c.Args[0].(*mapping); ok {
		return true, nil
	}
	return adapter.IsMapping(c)
}
