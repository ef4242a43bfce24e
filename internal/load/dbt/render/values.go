package render

import (
	"strings"

	"github.com/moult/moult/internal/load/jinja"
)

// lookUp is d.Get for a dict that may be nil.
func lookUp(d *jinja.Dict, key string) (jinja.Value, bool) {
	if d == nil {
		return nil, false
	}
	return d.Get(key)
}

func valueAt(d *jinja.Dict, key string) jinja.Value {
	v, _ := lookUp(d, key)
	return v
}

func dictAt(d *jinja.Dict, key string) *jinja.Dict {
	inner, _ := valueAt(d, key).(*jinja.Dict)
	return inner
}

// textAt gives "" unless the value is a string.
func textAt(d *jinja.Dict, key string) string {
	text, _ := valueAt(d, key).(jinja.Str)
	return text.String()
}

func listAt(d *jinja.Dict, key string) []jinja.Value {
	items, _ := jinja.Items(valueAt(d, key))
	return items
}

// printed gives v as a template prints it, and "" for a value that is too deep or too long to print.
func printed(v jinja.Value) string {
	text, _ := jinja.ToStr(v)
	return text.String()
}

// copyOf gives a copy that a template may change, or the error that fails the render when it is used as an attribute.
func copyOf(v jinja.Value) jinja.Value {
	if d, ok := v.(*jinja.Dict); ok && d == nil {
		return &jinja.Dict{}
	}
	copied, err := jinja.Copy(v)
	if err != nil {
		return err
	}
	return copied
}

func isUndefined(v jinja.Value) bool {
	_, ok := v.(*jinja.Undefined)
	return ok
}

func hasJinja(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#")
}

// constant makes a function that takes any arguments and gives v.
func constant(v jinja.Value) jinja.Func {
	return func(*jinja.Call) (jinja.Value, error) { return copyOf(v), nil }
}

func kwargsOf(d *jinja.Dict) []jinja.Kwarg {
	if d == nil {
		return nil
	}
	kwargs := make([]jinja.Kwarg, 0, d.Len())
	for key, v := range d.All() {
		kwargs = append(kwargs, jinja.Kwarg{Name: printed(key), Value: v})
	}
	return kwargs
}

// plain gives text without origins.
func plain(text string) jinja.Str { return jinja.StrAt(text, jinja.Span{}) }
