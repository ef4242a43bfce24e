package render

import (
	"math/big"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
)

// nativeState follows a render whose result may be any value. There as_bool and its kin give a string, which is
// converted only if it turns out to be the whole result. In any other render, and in a macro, they do nothing.
type nativeState struct {
	active   bool
	readName bool
	// text is what the last of those filters gave, and convert is that filter's conversion.
	text    string
	convert conversion
}

type conversion func(text string) (jinja.Value, error)

func (s *session) renderNative(text string) (jinja.Value, error) {
	if !hasJinja(text) && !strings.Contains(text, "\r") {
		return jinja.ValueOf(strings.TrimSuffix(text, "\n")), nil
	}
	t, err := s.r.template(text)
	if err != nil {
		return nil, err
	}
	s.native = nativeState{active: true}
	v, err := s.env().Eval(s.ctx, t, s)
	s.native.active = false
	if err != nil {
		return nil, err
	}
	// A filter's result has no origins, which tells it from equal text in the template.
	result, isText := v.(jinja.Str)
	if _, placed := result.Origin(0); isText && !placed && s.native.convert != nil && result.String() == s.native.text {
		return s.native.convert(s.native.text)
	}
	// Jinja2 prints a constant expression as it compiles it, so "{{ 1 }}" is a string.
	if !s.native.readName && s.native.convert == nil && !strings.Contains(text, "{%") {
		return jinja.ToStr(v)
	}
	return v, nil
}

func convertLater(convert conversion) jinja.Func {
	return func(c *jinja.Call) (jinja.Value, error) {
		var v jinja.Value
		if err := c.Bind("value", &v); err != nil {
			return nil, err
		}
		s := c.Vars().(*session)
		if !s.native.active || len(c.Stack()) > 0 {
			return v, nil
		}
		s.native.text, s.native.convert = printed(v), convert
		return s.native.text, nil
	}
}

func asText(text string) (jinja.Value, error) { return jinja.ValueOf(text), nil }

func asNative(text string) (jinja.Value, error) {
	if v, ok := jinja.ParseLiteral(strings.TrimSpace(text)); ok {
		return v, nil
	}
	return asText(text)
}

func asBool(text string) (jinja.Value, error) {
	if v, _ := asNative(text); v == true || v == false {
		return v, nil
	}
	return nil, failf("as_bool cannot convert %q", text).
		hinting("It takes True or False, with a capital. For other text, compare: {{ (value == 'true') | as_bool }}.")
}

func asNumber(text string) (jinja.Value, error) {
	switch v, _ := asNative(text); v.(type) {
	case int, *big.Int, float64:
		return v, nil
	}
	return nil, failf("as_number cannot convert %q", text).hinting("It takes a number, such as 5432 or 0.5.")
}

func isList(c *jinja.Call) (jinja.Value, error) {
	var v jinja.Value
	err := c.Bind("value", &v)
	_, ok := v.(*jinja.List)
	return ok, err
}
