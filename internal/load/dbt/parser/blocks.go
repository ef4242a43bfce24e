package parser

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/moult/moult/internal/base/diag"
	"github.com/moult/moult/internal/base/textfile"
)

// block is a top-level block such as {% snapshot name %} ... {% endsnapshot %}. dbt cuts these out of a file before
// it parses any Jinja, so the text between them need not be a valid template.
type block struct {
	name string
	// start and end include the tags. The body leaves out the whitespace that the tags strip.
	start, bodyStart, bodyEnd, end int
}

// tag is a Jinja statement: its first two words and its place.
type tag struct {
	keyword, name string
	start, end    int
}

var (
	tagWords = regexp.MustCompile(`^\{%[-+]?\s*(\w*)\s*([\w-]*\w)?`)
	endRaw   = regexp.MustCompile(`\{%[-+]?\s*endraw\s*[-+]?%\}`)
)

// findBlocks gives a file's blocks with one of the keywords. The error is a diag.Diagnostic.
func findBlocks(file *textfile.File, keywords ...string) ([]block, error) {
	var blocks []block
	var open *tag
	text := file.Text
	for t, ok := nextTag(text, 0); ok; t, ok = nextTag(text, t.end) {
		switch {
		case slices.Contains(keywords, t.keyword) && open == nil:
			open = new(t)
		case open == nil:
		case t.keyword == open.keyword:
			return blocks, unclosed(file, open)
		case t.keyword == "end"+open.keyword:
			b := block{name: open.name, start: open.start, bodyStart: open.end, bodyEnd: t.start, end: t.end}
			if text[open.end-3] == '-' {
				b.bodyStart = b.bodyEnd - len(strings.TrimLeftFunc(text[b.bodyStart:b.bodyEnd], unicode.IsSpace))
			}
			if text[t.start+2] == '-' {
				b.bodyEnd = b.bodyStart + len(strings.TrimRightFunc(text[b.bodyStart:b.bodyEnd], unicode.IsSpace))
			}
			if b.name == "" {
				return blocks, diag.TemplateFailed.Errorf("this %s block has no name", open.keyword).
					At(file.Pos(open.start, open.end)).WithHint("Write {%% %s my_name %%}.", open.keyword)
			}
			blocks, open = append(blocks, b), nil
		}
	}
	if open != nil {
		return blocks, unclosed(file, open)
	}
	return blocks, nil
}

func unclosed(file *textfile.File, open *tag) error {
	return diag.TemplateFailed.Errorf("this %s block is not closed", open.keyword).
		At(file.Pos(open.start, open.end)).WithHint("End it with {%% end%s %%}.", open.keyword)
}

// nextTag finds the next statement that is in no comment, expression or raw block.
func nextTag(text string, from int) (tag, bool) {
	for {
		i := strings.IndexByte(text[from:], '{')
		if i < 0 || from+i+1 == len(text) {
			return tag{}, false
		}
		start := from + i
		from = start + 1
		switch text[from] {
		case '#':
			length := strings.Index(text[from+1:], "#}")
			if length < 0 {
				return tag{}, false
			}
			from += length + 3
		case '{':
			if from = endOfCode(text, from+1, "}}"); from < 0 {
				return tag{}, false
			}
		case '%':
			if from = endOfCode(text, from+1, "%}"); from < 0 {
				return tag{}, false
			}
			words := tagWords.FindStringSubmatch(text[start:from])
			if words[1] != "raw" {
				return tag{keyword: words[1], name: words[2], start: start, end: from}, true
			}
			end := endRaw.FindStringIndex(text[from:])
			if end == nil {
				return tag{}, false
			}
			from += end[1]
		}
	}
}

// endOfCode gives the offset after the next closer that is outside quotes, or -1.
func endOfCode(text string, from int, closer string) int {
	for i := from; i < len(text); i++ {
		if strings.HasPrefix(text[i:], closer) {
			return i + len(closer)
		}
		if text[i] == '\'' || text[i] == '"' {
			i = max(i, closingQuote(text, i))
		}
	}
	return -1
}

// closingQuote gives the offset of the quote that ends the string which starts at open, or -1.
func closingQuote(text string, open int) int {
	for i := open + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case text[open]:
			return i
		}
	}
	return -1
}

// blanked gives as many bytes as text has, with only its line ends kept.
func blanked(text string) string {
	blank := []byte(text)
	for i, b := range blank {
		if b != '\n' && b != '\r' {
			blank[i] = ' '
		}
	}
	return string(blank)
}

// bodyInPlace gives a template that prints only the block's body, at the offsets that it has in text.
func (b block) bodyInPlace(text string) string {
	return blankedComment(text[:b.bodyStart]) + text[b.bodyStart:b.bodyEnd]
}

// blankedComment gives a comment as long as text, which holds at least a tag, and with as many lines.
func blankedComment(text string) string {
	blank := blanked(text)
	inner := []byte(blank[2 : len(blank)-2])
	// The delimiters may stand where line ends stood, which then take the place of spaces.
	for range strings.Count(blank[:2]+blank[len(blank)-2:], "\n") {
		if i := slices.Index(inner, ' '); i >= 0 {
			inner[i] = '\n'
		}
	}
	return "{#" + string(inner) + "#}"
}

// onlyBlocks gives text with all outside the blocks blanked.
func onlyBlocks(text string, blocks []block) string {
	var result strings.Builder
	for _, b := range blocks {
		result.WriteString(blanked(text[result.Len():b.start]))
		result.WriteString(text[b.start:b.end])
	}
	return result.String()
}
