package parse

import (
	"errors"
	"strings"
)

// Span is a range of bytes in the SQL text; End is exclusive.
type Span struct{ Start, End int }

// Range gives the span itself, and so the span of any node that embeds one.
func (s Span) Range() Span { return s }

// Text cuts the span out of the SQL that it was read from.
func (s Span) Text(sql string) string { return sql[s.Start:s.End] }

// Contains reports whether inner lies within s.
func (s Span) Contains(inner Span) bool { return s.Start <= inner.Start && inner.End <= s.End }

// TokenKind is the class of a token.
type TokenKind uint8

// The kinds of token. Comments and white space yield none.
const (
	EOF        TokenKind = iota // past the last token; Lex never returns it
	Word                        // a keyword or a bare name
	QuotedName                  // "name", `name` or [name]
	String                      // any string literal, with its prefix
	Number                      // any numeric literal
	Parameter                   // $1, $name, @name or ?
	Symbol                      // an operator or punctuation
	Invalid                     // an unclosed quote or comment, or a stray character
)

// Token is one word, literal or symbol.
type Token struct {
	Span
	// Key is a Word in upper case or a Symbol as written, and empty for other kinds.
	Key  string
	Kind TokenKind
}

// IsName reports whether the token could be an identifier.
func (t Token) IsName() bool { return t.Kind == Word || t.Kind == QuotedName }

// Value gives a quoted name or a string without its quotes, and any other token as written.
func (t Token) Value(sql string, d Dialect) string {
	text := t.Text(sql)
	if t.Kind != QuotedName && t.Kind != String {
		return text
	}
	open := strings.IndexAny(text, "'\"`[$")
	prefix, text := upperASCII(text[:open]), text[open:]
	width := 1
	switch {
	case text[0] == '$':
		width = strings.IndexByte(text[1:], '$') + 2
		return text[width : len(text)-width]
	case d == BigQuery && t.Kind == String && startsWithTriple(text):
		width = 3
	}
	body, closer := text[width:len(text)-width], text[len(text)-1]
	if strings.Contains(prefix, "R") {
		return body
	}
	return unescape(body, closer, d != BigQuery, d.escapesWithBackslash(t.Kind, prefix))
}

// Ident reads the token as an identifier.
func (t Token) Ident(sql string, d Dialect) Ident {
	return Ident{Span: t.Span, Name: t.Value(sql, d), Quoted: t.Kind != Word}
}

func (d Dialect) escapesWithBackslash(kind TokenKind, prefix string) bool {
	if kind == QuotedName {
		return d == BigQuery
	}
	return d == Snowflake || d == BigQuery || d == Databricks && prefix != "R" || prefix == "E"
}

func unescape(body string, closer byte, doubled, backslash bool) string {
	if strings.IndexByte(body, closer) < 0 && strings.IndexByte(body, '\\') < 0 {
		return body
	}
	out := make([]byte, 0, len(body))
	for i := 0; i < len(body); i++ {
		c := body[i]
		if i+1 < len(body) && (c == closer && doubled || c == '\\' && backslash) {
			i++
			c = body[i]
			if control := strings.IndexByte("nrt", c); control >= 0 {
				c = "\n\r\t"[control]
			}
		}
		out = append(out, c)
	}
	return string(out)
}

// Ident is one identifier. Its span includes its quotes.
type Ident struct {
	Span
	Name   string // as written, without quotes
	Quoted bool
}

// Present reports whether an optional identifier was written.
func (id Ident) Present() bool { return id.End > id.Start }

// ErrTooDeep matches, through errors.Is, the Error of a query that is nested beyond MaxDepth.
var ErrTooDeep = errors.New("the query is nested more than 500 levels deep")

// MaxDepth is the deepest nesting of parentheses, subqueries and expressions that Parse reads.
const MaxDepth = 500

// Error says where and why SQL could not be read.
type Error struct {
	Offset  int // in bytes
	Message string
}

func (e *Error) Error() string { return e.Message }

// Is makes errors.Is find ErrTooDeep.
func (e *Error) Is(target error) bool {
	return target == ErrTooDeep && e.Message == ErrTooDeep.Error()
}
