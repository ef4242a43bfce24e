// Package header reads a model's header, a SCHEMA statement and YAML into one
// kind of tree that keeps the byte span of every key and value. It knows the
// syntax only; what a key means is the caller's business.
package header

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/moult/moult/internal/sql/parse"
)

// Kind is the form of a node.
type Kind uint8

// The kinds.
const (
	// Word is a bare name, number, type or YAML scalar.
	Word Kind = iota
	// String is quoted text, or text that runs to the end of its line.
	String
	// List is [a, b], a YAML sequence, or `a, b` on a comment line.
	List
	// Group is (a 1, b 2) or a YAML mapping.
	Group
)

// Node is a value, or a key with its value. In `columns (revenue (type INT))`
// the word columns has as its Value a Group, whose one item is the word revenue
// with a Group as its own Value.
type Node struct {
	// Span covers the node with its quotes or brackets, and not its Value.
	parse.Span
	Kind Kind
	// Text is a Word as written or a String without its quotes.
	Text string
	// Quote is the character that opens a String, List or Group, or 0 if none does.
	Quote byte
	// YAML marks a node from YAML, whose quotes are not SQL's.
	YAML  bool
	Items []*Node
	// Value is nil for a key that has none.
	Value *Node
}

// IsScalar reports whether n is a Word or a String.
func (n *Node) IsScalar() bool { return n.Kind == Word || n.Kind == String }

// Key is Text in the form in which keys and keywords are compared.
func (n *Node) Key() string { return strings.ToLower(n.Text) }

// Get returns the first item with a key, or nil. It may be called on nil.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for _, item := range n.Items {
		if item.IsScalar() && strings.EqualFold(item.Text, key) {
			return item
		}
	}
	return nil
}

// Elements gives a List's or Group's items, and a scalar as a list of one.
func (n *Node) Elements() []*Node {
	if n.IsScalar() {
		return []*Node{n}
	}
	return n.Items
}

// Whole is the span of n together with its Value.
func (n *Node) Whole() parse.Span {
	span := n.Span
	if n.Value != nil {
		span.End = max(span.End, n.Value.Whole().End)
	}
	return span
}

// Ident reads a scalar as one SQL name.
func (n *Node) Ident() parse.Ident {
	id := Name(n.Text)
	if n.Quote == '"' && !n.YAML {
		id = parse.Ident{Name: n.Text, Quoted: true}
	}
	id.Span = n.Span
	return id
}

// Name reads text from outside SQL as one name. It counts as quoted if it stands
// in double quotes, or if SQL could not spell it without them.
func Name(text string) parse.Ident {
	if parts := splitName(text); len(parts) == 1 {
		return parts[0]
	}
	return parse.Ident{Name: text, Quoted: true}
}

// Path reads a scalar as a name with dots, such as marts."Old Orders". Each part
// has the span of the whole.
func (n *Node) Path() []parse.Ident {
	parts := splitName(n.Text)
	for i := range parts {
		parts[i].Span = n.Span
	}
	return parts
}

func splitName(text string) []parse.Ident {
	var parts []parse.Ident
	for {
		var part parse.Ident
		if end := closingQuote(text); strings.HasPrefix(text, `"`) && end > 0 && (end == len(text) || text[end] == '.') {
			part, text = parse.Ident{Name: unquote(text[:end]), Quoted: true}, text[end:]
		} else if dot := strings.IndexByte(text, '.'); dot >= 0 {
			part.Name, text = text[:dot], text[dot:]
		} else {
			part.Name, text = text, ""
		}
		first, _ := utf8.DecodeRuneInString(part.Name)
		part.Quoted = part.Quoted || unicode.IsDigit(first) || leadingWord(part.Name) != part.Name
		parts = append(parts, part)
		if text == "" {
			return parts
		}
		text = text[1:]
	}
}

// closingQuote gives the length of the quoted text that starts text, or 0 if it never ends.
func closingQuote(text string) int {
	for i := 1; i < len(text); i++ {
		if text[i] != text[0] {
			continue
		}
		if i++; i == len(text) || text[i] != text[0] {
			return i
		}
	}
	return 0
}

func unquote(quoted string) string {
	quote := quoted[:1]
	return strings.ReplaceAll(quoted[1:len(quoted)-1], quote+quote, quote)
}

// Locate maps a span of a scalar's Text to the span of the source that spells it, allowing for quotes, escapes and
// folded lines.
func (n *Node) Locate(source string, span parse.Span) parse.Span {
	found := parse.Span{Start: n.End, End: n.End}
	at := n.Start
	if n.Quote == '|' {
		at += max(strings.IndexAny(source[at:n.End], "\r\n"), 0)
	} else if n.Quote != 0 {
		at++
	}
	for i, char := range n.Text {
		if i >= span.End && i > span.Start {
			break
		}
		start, end := n.spelling(source, at, char)
		if i == span.Start {
			found.Start = start
		}
		at, found.End = end, end
	}
	if span.Start == span.End || found.End < found.Start {
		found.End = found.Start
	}
	return found
}

// spelling finds the bytes, at or after an offset, that stand for the next character of Text.
func (n *Node) spelling(source string, at int, char rune) (start, end int) {
	for at < n.End {
		written, size := utf8.DecodeRuneInString(source[at:n.End])
		switch {
		case n.YAML && n.Quote == '"' && written == '\\' && at+1 < n.End && !isLineEnd(source[at+1]):
			digits := map[byte]int{'x': 2, 'u': 4, 'U': 8}[source[at+1]]
			return at, min(at+2+digits, n.End)
		case written == char && char == rune(n.Quote) && n.Quote != '|':
			return at, min(at+2, n.End)
		case written == char, isBlank(char) && isBlank(written):
			return at, at + size
		case isBlank(char): // a blank that folding put in
			return at, at
		}
		at += size
	}
	return n.End, n.End
}
