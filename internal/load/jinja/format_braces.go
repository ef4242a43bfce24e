package jinja

import (
	"strconv"
	"strings"
)

// braceFormatter is one call of str.format.
type braceFormatter struct {
	st       *state
	args     []Value
	named    func(string) (Value, bool)
	next     int // the argument of the next {}
	numbered bool
}

func (st *state) braceFormat(format Str, args []Value, named func(string) (Value, bool)) Str {
	return (&braceFormatter{st: st, args: args, named: named}).expand(format, 0)
}

func formatMap(s Str, c *Call) Value {
	mapping := c.only()
	return c.st.braceFormat(s, nil, func(name string) (Value, bool) { return c.st.item(mapping, plain(name)) })
}

func (f *braceFormatter) expand(format Str, depth int) Str {
	b, text, done := builder{st: f.st}, format.text, 0
	for {
		i := strings.IndexAny(text[done:], "{}")
		if i < 0 {
			b.writePart(format, done, len(text))
			return b.strLike(format)
		}
		f.st.step(4)
		if i += done; i+1 < len(text) && text[i+1] == text[i] {
			b.writePart(format, done, i+1)
			done = i + 2
			continue
		}
		b.writePart(format, done, i)
		done = f.fieldEnd(text, i)
		if depth > 1 {
			f.st.fail("the fields of the format string are nested too deep")
		}
		b.write(f.st.escapeIf(format.safe, f.field(text[i+1:done-1], depth)))
	}
}

func (f *braceFormatter) fieldEnd(text string, start int) int {
	open := 0
	for i := start; i < len(text) && text[start] == '{'; i++ {
		switch text[i] {
		case '{':
			open++
		case '}':
			if open--; open == 0 {
				return i + 1
			}
		}
	}
	f.st.fail("the format string has an unmatched '%c'; double it to print it", text[start])
	return 0
}

// field formats name.attribute[key]!conversion:spec.
func (f *braceFormatter) field(text string, depth int) Str {
	st := f.st
	st.step(len(text) / 4)
	word := func() string {
		end := strings.IndexAny(text, ".[!:")
		if end < 0 {
			end = len(text)
		}
		w := text[:end]
		text = text[end:]
		return w
	}
	v := f.argument(word())
	for text != "" && text[0] != ':' {
		mark := text[0]
		text = text[1:]
		switch {
		case mark == '.':
			v = st.getAttr(v, word())
		case mark == '[' && strings.Contains(text, "]"):
			key, rest, _ := strings.Cut(text, "]")
			v, text = st.getItem(v, pathKey(key)), rest
		case mark == '!' && text != "" && strings.IndexByte("sra", text[0]) >= 0 && (len(text) == 1 || text[1] == ':'):
			v, text = st.convert(text[0], v), text[1:]
		default:
			st.fail("a field of the format string is not valid at %s", quote(string(mark)+abbreviate(text)))
		}
	}
	if text == "" {
		return st.str(v)
	}
	return st.format(v, f.expand(plain(text[1:]), depth+1).text)
}

// pathKey reads one part of a path, in which digits are an index.
func pathKey(s string) Value {
	if n, err := strconv.ParseUint(s, 10, 62); err == nil {
		return int(n)
	}
	return plain(s)
}

func (f *braceFormatter) argument(name string) Value {
	i, numbered := pathKey(name).(int)
	switch {
	case numbered:
		f.numbered = true
	case name == "":
		i = f.next
		f.next++
	default:
		f.st.step(8)
		v, ok := f.named(name)
		if !ok {
			f.st.fail("the format string needs the argument '%s'", abbreviate(name))
		}
		return v
	}
	if f.numbered && f.next > 0 {
		f.st.fail("the format string cannot mix {} with numbered fields")
	}
	if i >= len(f.args) {
		f.st.fail("the format string has more fields than arguments")
	}
	return f.args[i]
}
