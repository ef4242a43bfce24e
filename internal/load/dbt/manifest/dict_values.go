package manifest

import "github.com/moult/moult/internal/load/jinja"

// NewDict makes a dict of pairs of a string key and a value.
func NewDict(pairs ...jinja.Value) *jinja.Dict {
	d := &jinja.Dict{}
	for i := 0; i+1 < len(pairs); i += 2 {
		d.Set(Text(pairs[i]), pairs[i+1])
	}
	return d
}

// Lookup follows keys through nested dicts. It gives nil where one is missing or a value is no dict.
func Lookup(v jinja.Value, keys ...string) jinja.Value {
	for _, key := range keys {
		d, _ := v.(*jinja.Dict)
		if d == nil {
			return nil
		}
		v, _ = d.Get(key)
	}
	return v
}

// Text is v as a template prints it, and "" for None.
func Text(v jinja.Value) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case jinja.Str:
		return v.String()
	}
	text, _ := jinja.ToStr(jinja.ValueOf(v)) // what cannot be printed has no text
	return text.String()
}

// Elements gives the items of a list or tuple, nothing for None, and any other value alone.
func Elements(v jinja.Value) []jinja.Value {
	sequence, ok := v.(jinja.Sequence)
	if !ok {
		if v == nil {
			return nil
		}
		return []jinja.Value{v}
	}
	items := make([]jinja.Value, sequence.Len())
	for i := range items {
		items[i] = sequence.At(i)
	}
	return items
}

func orNone(text string) jinja.Value {
	if text == "" {
		return nil
	}
	return text
}

func orDefault(v, fallback jinja.Value) jinja.Value {
	if v == nil {
		return fallback
	}
	return v
}

func orEmpty(d *jinja.Dict) *jinja.Dict {
	if d == nil {
		return &jinja.Dict{}
	}
	return d
}

func dicts(list []*jinja.Dict) []jinja.Value {
	items := make([]jinja.Value, len(list))
	for i, d := range list {
		items[i] = d
	}
	return items
}
