package header

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/sql/parse"
)

// parser reads values. After the first error it reads nothing more.
type parser struct {
	file *textfile.File
	text string
	pos  int
	// inComment means that a line's end ends the value, unless a bracket is open
	// and the next line is a comment too.
	inComment bool
	depth     int
	err       *diag.Diagnostic
}

func isBlank(r rune) bool {
	return unicode.IsSpace(r) || r == '\u200b' || r == '\u2060' || r == '\ufeff'
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

func (p *parser) rest() string { return p.text[p.pos:] }

// peek is the next byte, or 0 at the end and after an error.
func (p *parser) peek() byte {
	if p.err != nil || p.pos == len(p.text) {
		return 0
	}
	return p.text[p.pos]
}

func (p *parser) fail(start, end int, message, hint string) {
	if p.err == nil {
		d := diag.BadHeader.Errorf("%s", message).At(p.file.Pos(start, end)).WithHint("%s", hint)
		p.err = &d
	}
}

func (p *parser) lineEnd() int {
	if at := strings.IndexAny(p.rest(), "\r\n"); at >= 0 {
		return p.pos + at
	}
	return len(p.text)
}

func (p *parser) skipSpaceInLine() {
	blankInLine := func(r rune) bool { return r != '\n' && r != '\r' && isBlank(r) }
	p.pos = len(p.text) - len(strings.TrimLeftFunc(p.rest(), blankInLine))
}

func (p *parser) skipSpace() { p.pos = len(p.text) - len(strings.TrimLeftFunc(p.rest(), isBlank)) }

// skipSpaceAndComments crosses a line's end only where inComment allows it.
func (p *parser) skipSpaceAndComments() {
	for p.err == nil {
		p.skipSpaceInLine()
		switch rest := p.rest(); {
		case strings.HasPrefix(rest, "--"):
			p.pos = p.lineEnd()
		case strings.HasPrefix(rest, "/*"):
			if !p.skipBlockComment() {
				p.fail(p.pos, p.pos+2, "this comment is never closed", "End it with */.")
			}
		case rest == "" || !isLineEnd(rest[0]):
			return
		case !p.inComment:
			p.pos++
		default:
			next := strings.TrimLeftFunc(rest, isBlank)
			if p.depth == 0 || !strings.HasPrefix(next, "--") {
				return
			}
			p.pos = len(p.text) - len(next) + 2
		}
	}
}

// skipBlockComment lets comments nest, unless then the outer one would never end.
func (p *parser) skipBlockComment() bool {
	rest, depth := p.rest(), 0
	for i := 0; i+1 < len(rest); i++ {
		switch rest[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			i++
			if depth--; depth == 0 {
				p.pos += i + 1
				return true
			}
		}
	}
	end := strings.Index(rest[2:], "*/")
	if end >= 0 {
		p.pos += end + 4
	}
	return end >= 0
}

func (p *parser) atComment() bool {
	return strings.HasPrefix(p.rest(), "--") || strings.HasPrefix(p.rest(), "/*")
}

// atValue reports whether a value starts here.
func (p *parser) atValue() bool { return !strings.ContainsRune("\x00,;)]\r\n", rune(p.peek())) }

// item reads a value, and if it is a scalar, the value that follows it.
func (p *parser) item() *Node {
	node := p.value()
	if p.skipSpaceAndComments(); node.IsScalar() && p.atValue() {
		node.Value = p.valueOf(node)
	}
	return node
}

// valueOf reads a key's value, which may have arguments as in `to ref('customers')`.
func (p *parser) valueOf(key *Node) *Node {
	if k := key.Key(); (k == "type" || k == "data_type") && !strings.ContainsRune(`(["'`, rune(p.peek())) {
		return p.sqlType()
	}
	value := p.value()
	if p.skipSpaceAndComments(); value.IsScalar() && p.peek() == '(' {
		value.Value = p.value()
	}
	return value
}

func (p *parser) value() *Node {
	start := p.pos
	switch c := p.peek(); c {
	case '(', '[':
		return p.brackets()
	case '"', '\'':
		p.skipQuoted()
		if p.err == nil && (c == '\'' || p.peek() != '.') {
			return &Node{Span: parse.Span{Start: start, End: p.pos}, Kind: String, Quote: c,
				Text: textfile.UnixLines(unquote(p.text[start:p.pos]))}
		}
	}
	for p.atValue() && !p.atComment() {
		char, size := utf8.DecodeRuneInString(p.rest())
		if char == '"' && p.text[p.pos-1] == '.' {
			p.skipQuoted()
			continue
		}
		if isBlank(char) || strings.ContainsRune(`(["'`, char) {
			break
		}
		p.pos += size
	}
	return &Node{Span: parse.Span{Start: start, End: p.pos}, Text: p.text[start:p.pos]}
}

func (p *parser) skipQuoted() {
	rest := p.rest()
	if p.inComment {
		rest = p.text[p.pos:p.lineEnd()]
	}
	length := closingQuote(rest)
	if length == 0 {
		p.fail(p.pos, p.pos+1, "this quote is never closed", "Close it. A quote inside a string is written twice.")
	}
	p.pos += length
}

// sqlType reads a type of several words and brackets, such as TIMESTAMP(3) WITH TIME ZONE.
func (p *parser) sqlType() *Node {
	span, depth := parse.Span{Start: p.pos, End: p.pos}, 0
	var text strings.Builder
	for ; p.atValue() || depth > 0 && strings.ContainsRune(",)]", rune(p.peek())); p.skipSpaceAndComments() {
		if p.pos > span.End {
			text.WriteByte(' ')
		}
		from := p.pos
		char, size := utf8.DecodeRuneInString(p.rest())
		switch char {
		case '"', '\'':
			p.skipQuoted()
			size = 0
		case '(', '[', '<':
			depth++
		case ')', ']', '>':
			depth--
		}
		p.pos += size
		text.WriteString(p.text[from:p.pos])
		span.End = p.pos
	}
	return &Node{Span: span, Text: text.String()}
}

func (p *parser) brackets() *Node {
	node := &Node{Span: parse.Span{Start: p.pos}, Kind: Group, Quote: p.peek()}
	closer := byte(')')
	if node.Quote == '[' {
		node.Kind, closer = List, ']'
	}
	if p.depth++; p.depth > parse.MaxDepth {
		p.fail(p.pos, p.pos+1, "the header is nested more than 500 levels deep", "No key needs more than a few levels.")
		p.err.Code = diag.OverLimit
	}
	p.pos++
	node.Items = p.items()
	p.depth--
	switch c := p.peek(); c {
	case closer:
		p.pos++
	case ')', ']':
		p.fail(p.pos, p.pos+1, "expected "+string(closer)+" but found "+string(c),
			"Brackets close in the reverse of the order in which they opened.")
	default:
		p.fail(node.Start, node.Start+1, "this "+string(node.Quote)+" is never closed",
			"Add the missing "+string(closer)+".")
	}
	node.End = p.pos
	return node
}

// items reads values with commas between them, and perhaps one after the last.
func (p *parser) items() []*Node {
	var items []*Node
	for p.skipSpaceAndComments(); p.atValue(); p.skipSpaceAndComments() {
		item := p.item()
		items = append(items, item)
		p.skipSpaceAndComments()
		if p.atValue() {
			p.missingComma(item)
		}
		if p.peek() != ',' {
			return items
		}
		p.pos++
	}
	if p.peek() == ',' {
		p.fail(p.pos, p.pos+1, "expected a key or a value before this comma", "Remove the comma.")
	}
	return items
}

func (p *parser) missingComma(last *Node) {
	next := p.value()
	hint := "Put a comma between entries, and quotes around text that has spaces. " +
		"A quote inside a string is written twice."
	switch key := next.Key(); {
	case last.Value != nil && (last.Value.Text == "=" || last.Value.Text == ":"):
		hint = "Write a key and its value with only a space between them."
	case key == "select" || key == "with":
		hint = "Close the header with ); before the query."
	}
	p.fail(next.Start, next.End, "expected a comma or a closing bracket here", hint)
}
