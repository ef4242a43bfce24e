package jinja

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// decode returns the source at p as a string with its origins. Newlines become \n, and escapes are read if asked.
func (p *parser) decode(at pos, escapes bool) Str {
	source, special := p.source[at.start:at.end], "\r"
	if escapes {
		special = "\r\\"
	}
	if source == "" {
		return Str{}
	}
	if !strings.ContainsAny(source, special) {
		whole := segment{size: int32(len(source)), source: pos{start: at.start}, tpl: p.tpl}
		return Str{text: source, segments: []segment{whole}}
	}
	var text []byte
	var segments []segment
	for offset := at.start; offset < at.end; {
		rest := p.source[offset:at.end]
		var piece string
		size := strings.IndexAny(rest, special)
		switch {
		case size < 0:
			piece, size = rest, len(rest)
		case size > 0:
			piece = rest[:size]
		case strings.HasPrefix(rest, "\r\n"):
			size = 1
		case rest[0] == '\r':
			piece, size = "\n", 1
		default:
			piece, size = p.escape(rest, int(offset))
		}
		if piece != "" {
			g := segment{at: int32(len(text)), size: int32(len(piece)), source: pos{start: offset}, tpl: p.tpl}
			if piece != rest[:size] {
				g.source.end = offset + int32(size)
			}
			text, segments = append(text, piece...), append(segments, g)
		}
		offset += int32(size)
	}
	return Str{text: string(text), segments: segments}
}

// escape reads the backslash escape that starts s. As in Python, an unknown one stands for itself.
func (p *parser) escape(s string, offset int) (text string, size int) {
	if i := strings.IndexByte(`\'"abfnrtv`, s[1]); i >= 0 {
		return "\\'\"\a\b\f\n\r\t\v"[i : i+1], 2
	}
	switch s[1] {
	case '\n', '\r':
		if strings.HasPrefix(s[1:], "\r\n") {
			return "", 3
		}
		return "", 2
	case '0', '1', '2', '3', '4', '5', '6', '7':
		head := s[1:min(4, len(s))]
		size = 1 + len(head) - len(strings.TrimLeft(head, "01234567"))
		code, _ := strconv.ParseUint(s[1:size], 8, 32)
		return string(rune(code)), size
	case 'x', 'u', 'U':
		size = 2 + 2<<strings.IndexByte("xuU", s[1])
		code, err := strconv.ParseUint(s[2:min(size, len(s))], 16, 32)
		if err != nil || size > len(s) || code > utf8.MaxRune {
			p.fail(offset, offset+2, "this "+s[:2]+` escape is not valid; write \\ for a backslash`)
		}
		return string(rune(code)), size
	case 'N':
		p.fail(offset, offset+2, `\N escapes are not supported; write \\ for a backslash, or the character itself`)
	}
	return `\`, 1
}

func (p *parser) stringLiteral() Str {
	var s Str
	var text strings.Builder
	for first := true; p.tok.kind == tokenString; first = false {
		t := p.advance()
		part := p.decode(pos{t.start + 1, t.end - 1}, true)
		if first && p.tok.kind != tokenString {
			return part
		}
		for _, g := range part.segments {
			g.at += int32(text.Len())
			s.segments = append(s.segments, g)
		}
		text.WriteString(part.text)
	}
	s.text = text.String()
	return s
}

func (p *parser) numberLiteral() Value {
	t := p.advance()
	if t.kind == tokenFloat {
		f, _ := parseFloat(t.text)
		return f
	}
	n, ok := parseInt(t.text, 0)
	if !ok {
		p.failAt(t.pos, "this number is too large")
	}
	return n
}

// ParseLiteral reads a Python literal: a string, a number, True, False, None, or a list, tuple or dict of literals.
// It reports false for any other text.
func ParseLiteral(text string) (Value, bool) {
	t := &Template{source: "{{ " + text + " }}"}
	var e expression
	whole := false
	err := parse(t, Syntax{}, func(p *parser) {
		p.advance()
		e = p.tuple(p.expression)
		whole = p.tok.kind == tokenPrintEnd && int(p.tok.start) == len(t.source)-2
	})
	if err != nil || !whole || !isLiteral(e, t.source, true) {
		return nil, false
	}
	v, err := detached(func(st *state) Value { return st.eval(e, nil) })
	return v, err == nil
}

// isLiteral reports whether e is made of constants alone. Python does not know Jinja's true, false and none.
func isLiteral(e expression, source string, python bool) bool {
	var parts []expression
	switch e := e.(type) {
	case *constant:
		word := strings.Trim(source[e.start:e.end], "() ")
		if s, ok := e.value.(Str); ok && python {
			e.value = plain(s.text) // the template is not the user's, so it is no origin
		}
		return !python || word != "true" && word != "false" && word != "none"
	case *unaryExpr:
		c, ok := e.operand.(*constant)
		return ok && e.op != "not" && isNumber(c.value)
	case *listExpr:
		parts = e.items
	case *dictExpr:
		parts = e.pairs
	default:
		return false
	}
	for _, part := range parts {
		if !isLiteral(part, source, python) {
			return false
		}
	}
	return true
}
