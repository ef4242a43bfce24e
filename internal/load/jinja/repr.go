package jinja

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ToStr returns v as a template would print it.
func ToStr(v Value) (Str, error) { return detached(func(st *state) Str { return st.str(ValueOf(v)) }) }

// Repr returns v as Python's repr would.
func Repr(v Value) (string, error) {
	return detached(func(st *state) string { return st.repr(ValueOf(v)) })
}

func (st *state) str(v Value) Str {
	switch v := v.(type) {
	case Str:
		return v
	case int:
		return plain(strconv.Itoa(v))
	case *Undefined:
		return Str{}
	case *big.Int:
	case Printer:
		return v.Str()
	case fmt.Stringer:
		s := v.String()
		st.allocate(len(s), 1)
		return plain(s)
	}
	p := printer{builder: builder{st: st}}
	p.repr(v)
	return p.str()
}

func (st *state) repr(v Value) string {
	p := printer{builder: builder{st: st}}
	p.repr(v)
	return p.text.String()
}

// printer writes values as Python's repr does.
type printer struct {
	builder
	open     map[Value]bool // the containers being written, to notice a cycle
	sortKeys bool
}

func (p *printer) repr(v Value) {
	p.st.step(2)
	switch v := v.(type) {
	case nil:
		p.writeString("None")
	case bool:
		if v {
			p.writeString("True")
		} else {
			p.writeString("False")
		}
	case int:
		p.writeString(strconv.Itoa(v))
	case *big.Int:
		p.st.chargeNumbers(v)
		p.writeString(v.String())
	case float64:
		p.writeString(formatFloat(v))
	case Str:
		p.quoted(v)
	case *List:
		p.container(v, "[", "]")
	case *Tuple:
		if len(v.items) == 1 {
			p.container(v, "(", ",)")
		} else {
			p.container(v, "(", ")")
		}
	case *Set:
		if v.Len() == 0 {
			p.writeString("set()")
		} else {
			p.container(v, "{", "}")
		}
	case *Dict:
		p.container(v, "{", "}")
	case *view:
		p.container(v, v.TypeName()+"([", "])")
	case *namespace:
		p.writeString("<Namespace ")
		p.repr(&v.attrs)
		p.writeString(">")
	case *Undefined:
		p.writeString("Undefined")
	case *Macro:
		p.writeString("<Macro '" + v.def.name + "'>")
	case *loop:
		p.writeString(v.describe())
	case Representer:
		p.writeString(v.Repr())
	case Printer:
		p.write(v.Str())
	case fmt.Stringer:
		p.writeString(v.String())
	default:
		p.writeString("<" + TypeName(v) + ">")
	}
}

func (p *printer) container(v Value, opener, closer string) {
	p.writeString(opener)
	if p.open[v] {
		p.writeString("..." + strings.TrimPrefix(closer, ","))
		return
	}
	if p.open == nil {
		p.open = map[Value]bool{}
	}
	p.open[v] = true
	p.st.descend()
	p.st.step(4)
	items := v
	d, isDict := v.(*Dict)
	if isDict {
		items = p.st.dictItems(d, p.sortKeys)
	}
	separator := ""
	for item := range p.st.each(items) {
		p.writeString(separator)
		separator = ", "
		if isDict {
			p.repr(item.(*Tuple).items[0])
			p.writeString(": ")
			item = item.(*Tuple).items[1]
		}
		p.repr(item)
	}
	p.st.ascend()
	delete(p.open, v)
	p.writeString(closer)
}

// dictItems returns the pairs of d as an iterable.
func (st *state) dictItems(d *Dict, sortKeys bool) Value {
	if !sortKeys {
		return &view{d, "items"}
	}
	return &List{st.sorted(&view{d, "items"}, false, func(pair Value) Value { return pair.(*Tuple).items[0] })}
}

func (p *printer) quoted(s Str) {
	p.st.step(len(s.text) / 4)
	q := quote(s.text)
	switch {
	case s.safe:
		p.writeString("Markup(" + q + ")")
	case len(q) == len(s.text)+2: // a list of names is often printed straight into SQL, so keep their origins
		p.writeString(q[:1])
		p.write(s)
		p.writeString(q[:1])
	default:
		p.writeString(q)
	}
}

// quote is Python's repr of a string.
func quote(s string) string {
	mark := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		mark = '"'
	}
	out := append(make([]byte, 0, len(s)+2), byte(mark))
	for _, r := range s {
		switch {
		case r == mark, r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\r':
			out = append(out, `\r`...)
		case r == '\t':
			out = append(out, `\t`...)
		case unicode.IsPrint(r):
			out = utf8.AppendRune(out, r)
		default:
			out = appendEscape(out, r)
		}
	}
	return string(append(out, byte(mark)))
}

func appendEscape(out []byte, r rune) []byte {
	switch {
	case r <= 0xff:
		return fmt.Appendf(out, `\x%02x`, r)
	case r <= 0xffff:
		return fmt.Appendf(out, `\u%04x`, r)
	}
	return fmt.Appendf(out, `\U%08x`, r)
}

// convert applies the conversion s, r or a of a format string.
func (st *state) convert(conversion byte, v Value) Str {
	if conversion == 's' {
		return st.str(v)
	}
	text := st.repr(v)
	if conversion == 'r' {
		return plain(text)
	}
	st.step(len(text))
	var out []byte
	for _, r := range text {
		if r < utf8.RuneSelf {
			out = append(out, byte(r))
		} else {
			out = appendEscape(out, r)
		}
	}
	return plain(string(out))
}
