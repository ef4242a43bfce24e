package header

import (
	"slices"
	"strings"
	"unicode"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/suggest"
	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/sql/parse"
)

// Header is what stands before a model's query. A file may have both styles.
type Header struct {
	// Comments holds the key of each `-- key: value` line, with its Value.
	Comments []*Node
	// Block is the Group of `MODEL (...)`, or nil.
	Block *Node
	// End is the offset after the header and the comments that follow it: where the query starts.
	End int
}

// Entries gives the keys of both styles, in the file's order.
func (h *Header) Entries() []*Node {
	if h.Block == nil {
		return h.Comments
	}
	return append(slices.Clip(h.Comments), h.Block.Items...)
}

// Parse reads the header of a model's file. A comment belongs to the header only if it names one of keys. If the
// diagnostics have an error, the Header is incomplete.
func Parse(file *textfile.File, keys []string) (*Header, diag.List) {
	h := headerParser{parser: parser{file: file, text: file.Text}, keys: keys, header: &Header{}}
	h.comments()
	if h.header.Block = h.statement("MODEL"); h.header.Block != nil {
		h.comments()
	}
	h.header.End = h.pos
	if h.err != nil {
		h.diags.Add(*h.err)
	}
	return h.header, h.diags
}

// ParseSchemas reads a file of `SCHEMA (...);` statements and gives the Group of each.
func ParseSchemas(file *textfile.File) ([]*Node, diag.List) {
	p := parser{file: file, text: file.Text}
	var groups []*Node
	for p.skipSpaceAndComments(); p.peek() != 0; p.skipSpaceAndComments() {
		group := p.statement("SCHEMA")
		if group == nil {
			p.fail(p.pos, p.lineEnd(), "expected SCHEMA here",
				"A file under schemas/ holds SCHEMA (name x, columns (...));")
		} else if p.err == nil {
			groups = append(groups, group)
		}
	}
	if p.err != nil {
		return groups, diag.List{*p.err}
	}
	return groups, nil
}

// statement reads `KEYWORD (...);`, or gives nil if the keyword is not next.
func (p *parser) statement(keyword string) *Node {
	start := p.pos
	if p.err != nil || !strings.EqualFold(leadingWord(p.rest()), keyword) {
		return nil
	}
	p.pos += len(keyword)
	if p.skipSpaceAndComments(); p.peek() != '(' {
		p.fail(start, start+len(keyword), "expected ( after "+keyword, "Write "+keyword+" (key value, ...);")
		return nil
	}
	group := p.brackets()
	end := p.pos
	if p.skipSpaceAndComments(); p.peek() == ';' {
		end = p.pos + 1
	}
	p.pos = end
	return group
}

func leadingWord(text string) string {
	if end := strings.IndexFunc(text, func(r rune) bool {
		return r != '_' && r != '$' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}); end >= 0 {
		return text[:end]
	}
	return text
}

// commonLabels often appear in a file's opening comment, and resemble a key only by chance.
var commonLabels = strings.Fields("contact contacts created_at created_on created_by updated_on updated_by person")

type headerParser struct {
	parser
	keys   []string
	header *Header
	diags  diag.List
}

func (h *headerParser) comments() {
	for h.skipSpace(); h.err == nil && h.atComment(); h.skipSpace() {
		if h.peek() == '-' {
			h.commentLine()
		} else if !h.skipBlockComment() {
			h.fail(h.pos, h.pos+2, "this comment is never closed", "End it with */.")
		}
	}
}

func (h *headerParser) commentLine() {
	h.pos += len(h.rest()) - len(strings.TrimLeft(h.rest(), "-"))
	h.skipSpaceInLine()
	start := h.pos
	before, _, hasColon := strings.Cut(h.text[start:h.lineEnd()], ":")
	name := strings.TrimRightFunc(before, isBlank)
	key := &Node{Span: parse.Span{Start: start, End: start + len(name)}, Text: name}
	switch known := slices.Contains(h.keys, key.Key()); {
	case !hasColon:
		h.warnOfMissingColon(key)
	case known && h.header.Block == nil:
		h.pos += len(before) + 1
		h.commentValue(key)
		h.header.Comments = append(h.header.Comments, key)
	case known:
		h.nearMiss(key.Span, "after a MODEL header it sets nothing", "Move "+key.Key()+" into the header.")
	default:
		spelled := strings.NewReplacer(" ", "_", "-", "_").Replace(strings.TrimPrefix(name, "@"))
		if nearest := suggest.Nearest(spelled, h.keys); nearest != "" &&
			!slices.Contains(commonLabels, strings.ToLower(spelled)) {
			h.nearMiss(key.Span, name+" is no key", "Did you mean "+nearest+"?")
		}
	}
	h.pos = h.lineEnd()
}

// warnOfMissingColon notices `-- materialized view`, and lets a sentence that starts with a key pass.
func (h *headerParser) warnOfMissingColon(line *Node) {
	word := leadingWord(line.Text)
	value := strings.TrimLeftFunc(line.Text[len(word):], isBlank)
	looksSet := strings.HasPrefix(value, "=") || strings.HasPrefix(value, "[") || len(strings.Fields(value)) == 1
	if looksSet && slices.Contains(h.keys, strings.ToLower(word)) {
		h.nearMiss(parse.Span{Start: line.Start, End: line.Start + len(word)}, "it has no colon",
			"To set the key, write -- "+word+": "+strings.TrimLeft(value, "= "))
	}
}

// nearMiss warns of a comment that seems meant to set a key, and does not.
func (h *headerParser) nearMiss(span parse.Span, why, hint string) {
	h.diags.Add(diag.NearMissKey.Warnf("this line is only a comment: %s", why).At(h.file.Pos(span.Start, span.End)).
		WithHint("%s", hint))
}

func (h *headerParser) commentValue(key *Node) {
	h.inComment = true
	defer func() { h.inComment = false }()
	h.skipSpaceInLine()
	if key.Key() == "description" {
		key.Value = h.freeText()
		return
	}
	items := h.items()
	switch {
	case h.peek() == ')' || h.peek() == ']':
		h.fail(h.pos, h.pos+1, "this bracket closes nothing", "Remove it, or add the one that opens.")
	case len(items) == 1 && items[0].Value == nil:
		key.Value = items[0]
	case len(items) > 0:
		span := parse.Span{Start: items[0].Start, End: items[len(items)-1].Whole().End}
		key.Value = &Node{Span: span, Kind: List, Items: items}
	}
}

// freeText reads the rest of the line, and unquotes a line that is a single quoted string.
func (h *headerParser) freeText() *Node {
	line := strings.TrimRightFunc(h.text[h.pos:h.lineEnd()], isBlank)
	if c := h.peek(); c == '"' || c == '\'' {
		end := closingQuote(line)
		if after := strings.TrimLeftFunc(line[end:], isBlank); end > 0 && (after == "" || strings.HasPrefix(after, "--")) {
			span := parse.Span{Start: h.pos, End: h.pos + end}
			return &Node{Span: span, Kind: String, Quote: c, Text: unquote(line[:end])}
		}
	}
	return &Node{Span: parse.Span{Start: h.pos, End: h.pos + len(line)}, Kind: String, Text: line}
}
