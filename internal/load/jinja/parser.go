package jinja

import (
	"fmt"
	"strings"
)

type parser struct {
	lexer
	tok     token
	lastEnd int32 // the end of the token before tok
	nesting int
	inLoop  bool
	open    []token // the keywords of the statements that await their ends

	scope      *scope
	scopes     []*scope
	references []*nameExpr
}

// parse runs one of the parser's rules over t.
func parse(t *Template, syntax Syntax, rule func(*parser)) (err error) {
	if len(t.source) > maxSource {
		return &Error{Message: fmt.Sprintf("the template is larger than %d bytes", maxSource), Span: Span{Template: t},
			Cause: ErrLimit}
	}
	defer func() {
		switch raised := recover().(type) {
		case nil:
		case *Error:
			err = raised
		default:
			panic(raised)
		}
	}()
	p := &parser{lexer: lexer{tpl: t, syntax: &syntax, source: t.source}}
	if !syntax.KeepTrailingNewline {
		p.source = strings.TrimSuffix(strings.TrimSuffix(p.source, "\n"), "\r")
	}
	t.scope = p.openScope()
	p.advance()
	rule(p)
	p.resolve()
	return nil
}

func (p *parser) failAt(at pos, format string, args ...any) {
	p.fail(int(at.start), int(at.end), fmt.Sprintf(format, args...))
}

func (p *parser) expected(what string) {
	p.failAt(p.tok.pos, "expected %s, but found '%s'", what, abbreviate(p.tok.text))
}

// advance returns the current token, and moves on.
func (p *parser) advance() token {
	t := p.tok
	p.lastEnd, p.tok = t.end, p.next()
	return t
}

// peek returns the text of the token after the current one.
func (p *parser) peek() string {
	ahead := p.lexer
	return ahead.next().text
}

// accept skips an operator or a keyword. Between delimiters, no other token has the same text.
func (p *parser) accept(text string) bool {
	if p.tok.text != text {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.expected("'" + text + "'")
	}
}

func (p *parser) expectKind(kind tokenKind, what string) token {
	if p.tok.kind != kind {
		p.expected(what)
	}
	return p.advance()
}

func (p *parser) name() token { return p.expectKind(tokenName, "a name") }

// since returns the place from start to the last token read.
func (p *parser) since(start int32) pos { return pos{start, p.lastEnd} }

func (p *parser) nest() {
	if p.nesting++; p.nesting > maxNesting {
		panic(&Error{Message: fmt.Sprintf("the template is nested more than %d deep", maxNesting),
			Span: p.tpl.span(p.tok.pos), Cause: ErrLimit})
	}
}

func (p *parser) unnest() { p.nesting-- }

// commaList reads items up to a closing bracket. A comma may follow the last.
func (p *parser) commaList(closer string, item func()) {
	for !p.accept(closer) {
		item()
		if p.tok.text != closer && !p.accept(",") {
			p.expected("',' or '" + closer + "'")
		}
	}
}
