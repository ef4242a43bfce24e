package jinja

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEOF tokenKind = iota
	tokenText
	tokenPrintBegin
	tokenPrintEnd
	tokenTagBegin
	tokenTagEnd
	tokenName
	tokenString
	tokenInt
	tokenFloat
	tokenOperator
)

type token struct {
	pos
	kind tokenKind
	text string
}

// lexer yields a template's tokens one at a time. It is a value, so a copy looks ahead.
type lexer struct {
	tpl    *Template
	syntax *Syntax
	source string // without the final newline
	offset int

	inside   tokenKind // tokenPrintBegin or tokenTagBegin, between those and their ends
	opened   int       // the offset of that token
	brackets int
}

func (l *lexer) fail(start, end int, message string) {
	panic(&Error{Message: message, Span: Span{l.tpl, start, min(end, len(l.source))}, Cause: ErrSyntax})
}

func (l *lexer) token(kind tokenKind, start, end int) token {
	return token{pos{int32(start), int32(end)}, kind, l.source[start:end]}
}

// take makes a token of the next size bytes.
func (l *lexer) take(kind tokenKind, size int) token {
	l.offset += size
	return l.token(kind, l.offset-size, l.offset)
}

func (l *lexer) next() token {
	if l.inside != 0 {
		return l.code()
	}
	for l.offset < len(l.source) {
		start := l.offset
		open := l.findOpening(start)
		if open > start {
			l.offset = open
			if end := l.textEnd(start, open); end > start {
				return l.token(tokenText, start, end)
			}
			continue
		}
		size := 2
		if l.sign(open+2) != 0 {
			size++
		}
		switch l.source[open+1] {
		case '#':
			l.skipComment(open, open+size)
			continue
		case '{':
			l.inside = tokenPrintBegin
		case '%':
			if end := l.simpleTag(open, "raw"); end >= 0 && l.sign(end-3) != '+' {
				if text := l.raw(open, end); text.text != "" {
					return text
				}
				continue
			}
			l.inside = tokenTagBegin
		}
		l.opened = open
		return l.take(l.inside, size)
	}
	return l.take(tokenEOF, 0)
}

func (l *lexer) findOpening(from int) int {
	for {
		i := strings.IndexByte(l.source[from:], '{')
		if i < 0 || from+i+1 == len(l.source) {
			return len(l.source)
		}
		from += i + 1
		if c := l.source[from]; c == '{' || c == '%' || c == '#' {
			return from - 1
		}
	}
}

// sign returns the whitespace control at an offset: '-', '+' or 0.
func (l *lexer) sign(offset int) byte {
	if offset < len(l.source) && (l.source[offset] == '-' || l.source[offset] == '+') {
		return l.source[offset]
	}
	return 0
}

// textEnd returns where the text from start ends, once the delimiter at open has stripped it.
func (l *lexer) textEnd(start, open int) int {
	text := l.source[start:open]
	switch sign := l.sign(open + 2); {
	case open == len(l.source):
	case sign == '-':
		return start + len(strings.TrimRightFunc(text, isSpace))
	case sign == 0 && l.syntax.LStripBlocks && l.source[open+1] != '{':
		line := start + strings.LastIndexAny(text, "\r\n") + 1
		startsLine := line == 0 || l.source[line-1] == '\n' || l.source[line-1] == '\r'
		if startsLine && l.skipSpace(line) == open {
			return line
		}
	}
	return open
}

func (l *lexer) skipSpace(offset int) int {
	for offset < len(l.source) && l.source[offset] == ' ' {
		offset++
	}
	if offset < len(l.source) && l.source[offset] > ' ' && l.source[offset] < utf8.RuneSelf {
		return offset
	}
	return len(l.source) - len(strings.TrimLeftFunc(l.source[offset:], isSpace))
}

// stripAfter skips the whitespace that a closing delimiter with this sign removes.
func (l *lexer) stripAfter(sign byte, trims bool) {
	switch rest := l.source[l.offset:]; {
	case sign == '-':
		l.offset = l.skipSpace(l.offset)
	case sign == 0 && trims && l.syntax.TrimBlocks:
		l.offset += len(rest) - len(strings.TrimPrefix(strings.TrimPrefix(rest, "\r"), "\n"))
	}
}

func (l *lexer) skipComment(open, body int) {
	size := strings.Index(l.source[body:], "#}")
	if size < 0 {
		l.fail(open, body, "this comment has no closing '#}'")
	}
	l.offset = body + size + 2
	l.stripAfter(l.sign(body+max(size-1, 0)), true)
}

// simpleTag returns the end of the tag at open if it holds only the keyword, and otherwise -1.
func (l *lexer) simpleTag(open int, keyword string) int {
	i := open + 2
	if l.sign(i) != 0 {
		i++
	}
	if i = l.skipSpace(i); !strings.HasPrefix(l.source[i:], keyword) {
		return -1
	}
	if i = l.skipSpace(i + len(keyword)); l.sign(i) != 0 {
		i++
	}
	if !strings.HasPrefix(l.source[i:], "%}") {
		return -1
	}
	return i + 2
}

func (l *lexer) raw(open, body int) token {
	l.offset = body
	l.stripAfter(l.sign(body-3), false)
	start := l.offset
	for closing := start; ; closing += 2 {
		i := strings.Index(l.source[closing:], "{%")
		if i < 0 {
			l.fail(open, body, "this 'raw' has no 'endraw'")
		}
		closing += i
		if end := l.simpleTag(closing, "endraw"); end >= 0 {
			l.offset = end
			l.stripAfter(l.sign(end-3), true)
			return l.token(tokenText, start, l.textEnd(start, closing))
		}
	}
}

// code returns the next token between delimiters.
func (l *lexer) code() token {
	l.offset = l.skipSpace(l.offset)
	rest := l.source[l.offset:]
	closer, kind := "}}", tokenPrintEnd
	if l.inside == tokenTagBegin {
		closer, kind = "%}", tokenTagEnd
	}
	if rest == "" {
		l.fail(l.opened, l.opened+2, "this '"+l.source[l.opened:l.opened+2]+"' has no closing '"+closer+"'")
	}
	if l.brackets == 0 {
		sign, size := l.sign(l.offset), 2
		if sign == '-' || sign == '+' && kind == tokenTagEnd {
			size++
		}
		if strings.HasPrefix(rest[size-2:], closer) {
			t := l.take(kind, size)
			l.inside = 0
			l.stripAfter(sign, kind == tokenTagEnd)
			return t
		}
	}
	switch c := rest[0]; c {
	case '\'', '"':
		for i := 1; i < len(rest); i++ {
			switch rest[i] {
			case '\\':
				i++
			case c:
				return l.take(tokenString, i+1)
			}
		}
		l.fail(l.offset, l.offset+1, "this string has no closing quote")
	case '0', '1', '2', '3', '4', '5', '6', '7', '8', '9':
		return l.number(rest)
	case '(', '[', '{':
		l.brackets++
		return l.take(tokenOperator, 1)
	case ')', ']', '}':
		l.brackets = max(l.brackets-1, 0)
		return l.take(tokenOperator, 1)
	case '*', '/', '=', '<', '>', '!', '+', '-', '%', '~', '.', ':', '|', ',', ';':
		switch rest[:min(2, len(rest))] {
		case "**", "//", "==", "!=", "<=", ">=":
			return l.take(tokenOperator, 2)
		}
		return l.take(tokenOperator, 1)
	}
	size := nameLength(rest)
	if size == 0 {
		_, size = utf8.DecodeRuneInString(rest)
		l.fail(l.offset, l.offset+size, "unexpected character "+quote(rest[:size]))
	}
	return l.take(tokenName, size)
}

func nameLength(s string) int {
	for i, r := range s {
		switch {
		case r == '_', 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', i > 0 && '0' <= r && r <= '9':
		case r < utf8.RuneSelf:
			return i
		case unicode.In(r, unicode.L, unicode.Nl), i > 0 && unicode.In(r, unicode.Nd, unicode.Mn, unicode.Mc, unicode.Pc):
		default:
			return i
		}
	}
	return len(s)
}

const decimalDigits = "0123456789"

// digitsEnd returns the end of the digits from s[i], each of which may follow one underscore.
func digitsEnd(s string, i int, digits string) int {
	for {
		next := i
		if next < len(s) && s[next] == '_' {
			next++
		}
		if next >= len(s) || strings.IndexByte(digits, s[next]) < 0 {
			return i
		}
		i = next + 1
	}
}

func (l *lexer) number(s string) token {
	isDigit := func(i int) bool { return i < len(s) && '0' <= s[i] && s[i] <= '9' }
	whole := digitsEnd(s, 0, decimalDigits)
	// After a dot, as in pairs.0.1, a number is an index.
	if l.source[l.offset-1] != '.' {
		end := whole
		if isDigit(end+1) && s[end] == '.' {
			end = digitsEnd(s, end+1, decimalDigits)
		}
		if end < len(s) && s[end]|0x20 == 'e' {
			exponent := end + 1
			if l.sign(l.offset+exponent) != 0 {
				exponent++
			}
			if isDigit(exponent) {
				end = digitsEnd(s, exponent, decimalDigits)
			}
		}
		if end > whole {
			return l.take(tokenFloat, end)
		}
	}
	if s[0] != '0' {
		return l.take(tokenInt, whole)
	}
	if len(s) > 2 {
		var digits string
		switch s[1] | 0x20 {
		case 'b':
			digits = "01"
		case 'o':
			digits = "01234567"
		case 'x':
			digits = decimalDigits + "abcdefABCDEF"
		}
		if end := digitsEnd(s, 2, digits); end > 2 {
			return l.take(tokenInt, end)
		}
	}
	return l.take(tokenInt, digitsEnd(s, 0, "0"))
}

// isSpace is Python's idea of whitespace, which adds four separators to Unicode's.
func isSpace(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }
