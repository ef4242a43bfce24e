package pyyaml

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	lineBreaks = "\r\n\u0085\u2028\u2029"
	blanks     = " \t" + lineBreaks
)

// properties are the anchor and the tag before a value, with the blanks and comments after each.
var properties = regexp.MustCompile(`^(?:(?:&[\w-]+|!\S*)(?:\s|#[^\r\n]*)*)+`)

// places turns the library's lines and columns into offsets. YAML has more line breaks than textfile has.
type places struct {
	text   string
	starts []int
	// The last place found, from which the next on its line is counted.
	line, column, at int
}

func newPlaces(text string) *places {
	p := &places{text: text, starts: []int{0}}
	for i, r := range text {
		if (r < ' ' || r > '~') && strings.ContainsRune(lineBreaks, r) && !strings.HasPrefix(text[i:], "\r\n") {
			p.starts = append(p.starts, i+utf8.RuneLen(r))
		}
	}
	return p
}

func (p *places) offset(line, column int) int {
	if line < 1 || line > len(p.starts) {
		return len(p.text)
	}
	if line != p.line || column < p.column {
		p.line, p.column, p.at = line, 1, p.starts[line-1]
	}
	for ; p.column < column; p.column++ {
		_, size := utf8.DecodeRuneInString(p.text[p.at:])
		p.at += size
	}
	return p.at
}

// scalarSpan finds the bytes of the scalar whose node starts at an offset, as the library gives no ends.
func scalarSpan(source string, at int, n *yaml.Node, value string) (start, end int) {
	style := n.Style &^ yaml.TaggedStyle
	if style == 0 && value == "" {
		return at, at
	}
	start = at
	if strings.HasPrefix(source[at:], "&") || strings.HasPrefix(source[at:], "!") {
		start += len(properties.FindString(source[at:]))
	}
	rest := source[start:]
	switch style {
	case 0:
		return start, start + follow(rest, value)
	case yaml.SingleQuotedStyle, yaml.DoubleQuotedStyle:
		return start, start + quotedLength(rest)
	}
	header := strings.IndexAny(rest, lineBreaks)
	if header < 0 || strings.Trim(value, blanks) == "" {
		return start, len(source) - len(strings.TrimLeft(rest, "|>+-123456789"))
	}
	return start, start + header + follow(rest[header:], value)
}

// follow returns how much of source spells value, which differs from it only in blanks.
func follow(source, value string) int {
	if value = strings.TrimRight(value, blanks); strings.HasPrefix(source, value) {
		return len(value)
	}
	rest := source
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(blanks, r) }) {
		_, rest, _ = strings.Cut(rest, word)
	}
	return len(source) - len(rest)
}

func quotedLength(source string) int {
	for i := 1; i < len(source); i++ {
		switch quote := source[0]; {
		case quote == '"' && source[i] == '\\', quote == '\'' && strings.HasPrefix(source[i:], "''"):
			i++
		case source[i] == quote:
			return i + 1
		}
	}
	return len(source)
}
