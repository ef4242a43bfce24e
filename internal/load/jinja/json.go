package jinja

import (
	"fmt"
	"strings"
	"unicode/utf16"
)

// JSON returns v as Python's json.dumps would.
func JSON(v Value, sortKeys bool) (string, error) {
	return detached(func(st *state) string {
		e := jsonEncoder{builder: builder{st: st}, sortKeys: sortKeys}
		e.encode(ValueOf(v), 0)
		return e.text.String()
	})
}

func toJSONFilter(c *Call) Value {
	v := c.shift()
	var indent Value
	c.bind("indent?", &indent)
	e := jsonEncoder{builder: builder{st: c.st}, sortKeys: true, alsoEscaped: `<>&'`, indented: indent != nil}
	if e.indented {
		e.indent = c.st.indentation(indent).text
	}
	e.encode(v, 0)
	return markSafe(e.str())
}

type jsonEncoder struct {
	builder
	sortKeys, indented  bool
	indent, alsoEscaped string
}

func (e *jsonEncoder) encode(v Value, level int) {
	e.st.descend()
	e.st.step(4)
	switch x := v.(type) {
	case Str:
		e.quoted(x)
	case *List, *Tuple:
		e.items(v, "[]", level, func(item Value) { e.encode(item, level+1) })
	case *Dict:
		e.items(e.st.dictItems(x, e.sortKeys), "{}", level, func(item Value) {
			pair := item.(*Tuple).items
			key, ok := pair[0].(Str)
			if !ok {
				key = plain(e.scalar(pair[0]))
			}
			e.quoted(key)
			e.writeString(": ")
			e.encode(pair[1], level+1)
		})
	default:
		e.writeString(e.scalar(v))
	}
	e.st.ascend()
}

var jsonWords = map[string]string{
	"None": "null", "True": "true", "False": "false", "nan": "NaN", "inf": "Infinity", "-inf": "-Infinity",
}

func (e *jsonEncoder) scalar(v Value) string {
	if v != nil && !isNumber(v) {
		e.st.needDefined(v)
		e.st.fail("JSON cannot hold a value of type %s", TypeName(v))
	}
	text := e.st.repr(v)
	if word, ok := jsonWords[text]; ok {
		return word
	}
	return text
}

func (e *jsonEncoder) items(items Value, brackets string, level int, write func(Value)) {
	newline := func(level int) {
		e.writeString("\n")
		e.repeat(e.indent, level)
	}
	e.writeString(brackets[:1])
	started := false
	for item := range e.st.each(items) {
		if started {
			e.writeString(",")
		}
		if e.indented {
			newline(level + 1)
		} else if started {
			e.writeString(" ")
		}
		started = true
		write(item)
	}
	if started && e.indented {
		newline(level)
	}
	e.writeString(brackets[1:])
}

func (e *jsonEncoder) quoted(s Str) {
	e.writeString(`"`)
	e.write(e.st.mapRunes(s, func(r rune) (Str, bool) {
		if i := strings.IndexRune("\"\\\n\r\t\b\f", r); i >= 0 {
			return plain(`\` + `"\nrtbf`[i:i+1]), true
		}
		if ' ' <= r && r <= '~' && !strings.ContainsRune(e.alsoEscaped, r) {
			return Str{}, false
		}
		if r > 0xffff {
			high, low := utf16.EncodeRune(r)
			return plain(fmt.Sprintf(`\u%04x\u%04x`, high, low)), true
		}
		return plain(fmt.Sprintf(`\u%04x`, r)), true
	}))
	e.writeString(`"`)
}
