package parse

import (
	"fmt"
	"slices"
)

// Parse reads one query, with an optional closing semicolon. Its error is an *Error.
func Parse(sql string, d Dialect) (*Query, error) {
	w := borrowWorkspace()
	defer w.release()
	var err error
	if w.tokens, err = AppendTokens(w.tokens, sql, d); err != nil {
		return nil, err
	}
	return newParser(sql, d, w, &nodes{}).statement()
}

// parser is a recursive descent with no backtracking, so its time is linear in the
// query's length. Where a choice needs to see past brackets, it looks up their end in closers.
type parser struct {
	sql     string
	dialect Dialect
	work    *workspace
	nodes   *nodes
	tokens  []Token // ends with an EOF token
	closers []int   // for each opening bracket, the index of the closing one

	pos   int
	tok   Token // tokens[pos]
	depth int

	ctes      map[string][]*CTE // in scope, by name key, innermost last
	recursion *pendingRecursion
	enclosing *Query
	tables    []tableSite
	qualified [][]Ident // every qualifier of two parts or more
}

// newParser reads the tokens that are in w.
func newParser(sql string, d Dialect, w *workspace, n *nodes) *parser {
	w.tokens = append(w.tokens, Token{Span: Span{len(sql), len(sql)}})
	return &parser{sql: sql, dialect: d, work: w, nodes: n, tokens: w.tokens, tok: w.tokens[0]}
}

func (p *parser) statement() (query *Query, err error) {
	if p.closers, err = p.work.matchBrackets(); err != nil {
		return nil, err
	}
	defer func() {
		// fail unwinds the descent by panicking with an *Error.
		switch r := recover().(type) {
		case nil:
		case *Error:
			query, err = nil, r
		default:
			panic(r)
		}
	}()
	p.accept(";")
	query = p.query()
	for p.is(";") {
		p.next()
	}
	if p.tok.Kind != EOF {
		p.fail("the end of the query")
	}
	return query, nil
}

func (p *parser) fail(expected string) {
	found := "the end of the query"
	if p.tok.Kind != EOF {
		found = fmt.Sprintf("%.40q", p.tok.Text(p.sql))
	}
	panic(&Error{Offset: p.tok.Start, Message: "expected " + expected + ", found " + found})
}

// nest counts one level of nesting; the caller takes it back with p.depth--.
func (p *parser) nest() {
	if p.depth++; p.depth > MaxDepth {
		panic(tooDeep(p.tok.Start))
	}
}

func tooDeep(offset int) *Error { return &Error{Offset: offset, Message: ErrTooDeep.Error()} }

func (p *parser) at(i int) *Token { return &p.tokens[min(i, len(p.tokens)-1)] }

func (p *parser) peek(n int) *Token { return p.at(p.pos + n) }

func (p *parser) seek(i int) {
	p.pos = min(i, len(p.tokens)-1)
	p.tok = p.tokens[p.pos]
}

func (p *parser) next() Token {
	token := p.tok
	p.seek(p.pos + 1)
	return token
}

// spanFrom is the span from start to the end of the last token read.
func (p *parser) spanFrom(start int) Span { return Span{start, p.tokens[p.pos-1].End} }

// adjacent reports whether the current token follows the last with nothing between.
func (p *parser) adjacent() bool {
	return p.tok.Kind != EOF && p.tok.Start == p.tokens[p.pos-1].End
}

func (p *parser) in(dialects ...Dialect) bool { return slices.Contains(dialects, p.dialect) }

func (p *parser) is(key string) bool { return p.tok.Key == key }

// lookingAt reports whether these keywords come next, in order.
func (p *parser) lookingAt(keys ...string) bool {
	for i, key := range keys {
		if p.peek(i).Key != key {
			return false
		}
	}
	return true
}

// accept reads these keywords if all of them come next, in order.
func (p *parser) accept(keys ...string) bool {
	if p.tok.Key != keys[0] || !p.lookingAt(keys...) {
		return false
	}
	p.seek(p.pos + len(keys))
	return true
}

// acceptAny reads one of these keywords.
func (p *parser) acceptAny(keys ...string) bool {
	for _, key := range keys {
		if p.is(key) {
			p.next()
			return true
		}
	}
	return false
}

func (p *parser) expect(keys ...string) {
	for _, key := range keys {
		if !p.accept(key) {
			p.fail(fmt.Sprintf("%q", key))
		}
	}
}

func (p *parser) open(bracket string) {
	p.nest()
	p.expect(bracket)
}

func (p *parser) close(bracket string) {
	p.expect(bracket)
	p.depth--
}

// afterGroup is the token that follows the brackets which open at index i.
func (p *parser) afterGroup(i int) *Token {
	if i >= len(p.closers) || p.closers[i] == 0 {
		return p.at(len(p.tokens))
	}
	return p.at(p.closers[i] + 1)
}

// skipGroup passes over parentheses that can hold no column or table, such as a type's size or a hint.
func (p *parser) skipGroup() {
	if !p.is("(") {
		p.fail(`"("`)
	}
	p.skipTo(p.closers[p.pos])
	p.expect(")")
}

// skipTo moves to the closing bracket at index end, and refuses to pass over a subquery.
func (p *parser) skipTo(end int) {
	for p.pos != end && p.tok.Kind != EOF && !p.is("SELECT") {
		p.next()
	}
}

// ident reads a name where any word may be one, as after AS or a dot.
func (p *parser) ident() Ident {
	if !p.tok.IsName() {
		p.fail("a name")
	}
	return p.next().Ident(p.sql, p.dialect)
}

// label reads a name that may also be written as a string.
func (p *parser) label() Ident {
	if p.tok.Kind == String {
		return p.next().Ident(p.sql, p.dialect)
	}
	return p.ident()
}

// list reads entries between commas, with an optional comma before a closing bracket or a clause.
func (p *parser) list(entry func()) {
	for entry(); p.accept(",") && !p.endsList(); {
		entry()
	}
}

// parenList reads a list, possibly empty, in parentheses.
func (p *parser) parenList(entry func()) {
	p.open("(")
	if !p.is(")") {
		p.list(entry)
	}
	p.close(")")
}

// oneOrList reads one entry, or a list of them in parentheses.
func (p *parser) oneOrList(entry func()) {
	if p.is("(") && p.afterGroup(p.pos).Key != "AS" {
		p.parenList(entry)
	} else {
		entry()
	}
}

func (p *parser) identList() (names []Ident) {
	p.parenList(func() { names = append(names, p.label()) })
	return names
}

// columnList reads (a, b) or, with types, (a int, b text).
func (p *parser) columnList() (names []Ident) {
	end := p.closers[p.pos]
	p.parenList(func() {
		if p.tok.Kind == Word && !p.isName() {
			p.fail("a name")
		}
		names = append(names, p.label())
		for !p.is(",") && p.pos < end {
			p.skip()
		}
	})
	return names
}

// skip passes over one token, or one pair of parentheses.
func (p *parser) skip() {
	if p.is("(") {
		p.skipGroup()
	} else {
		p.next()
	}
}
