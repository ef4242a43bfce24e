package refactor

import (
	"regexp"
	"slices"
	"strings"

	"github.com/moult/moult/internal/base/textfile"
	"github.com/moult/moult/internal/sql/parse"
)

// regionKind is what a stretch of a template is to Jinja.
type regionKind uint8

const (
	dataRegion regionKind = iota
	commentRegion
	codeRegion
	literalRegion // a string inside a tag
)

type region struct {
	parse.Span
	kind regionKind
	// tag is the whole of the {{ }} or {% %} around code or a literal.
	tag parse.Span
}

// template is the part of a file that a node is rendered from, in regions that cover all of the file.
type template struct {
	*textfile.File
	body    parse.Span
	regions []region
}

var (
	tagStart   = regexp.MustCompile(`\{[{%#]`)
	rawStart   = regexp.MustCompile(`^\{%[-+]?\s*raw\s*[-+]?%\}$`)
	rawEnd     = regexp.MustCompile(`\{%[-+]?\s*endraw\s*[-+]?%\}`)
	configCall = regexp.MustCompile(`^\{\{[-+]?\s*config\s*\(`)
	// namingCall ends before an argument that names something other than a column.
	namingCall = regexp.MustCompile(`\b(ref|source|var|env_var|doc)\s*\(\s*(['"][^'"]*['"]\s*,\s*)?['"\\]+$`)
)

func scanTemplate(file *textfile.File) *template {
	t := &template{File: file, body: parse.Span{End: len(file.Text)}}
	for at, next := 0, tagStart; at < len(t.Text); {
		found := next.FindStringIndex(t.Text[at:])
		if found == nil {
			t.add(at, len(t.Text), dataRegion)
			break
		}
		start := at + found[0]
		t.add(at, start, dataRegion)
		if t.Text[start+1] == '#' {
			comment, _, _ := strings.Cut(t.Text[start:], "#}")
			at = min(start+len(comment)+len("#}"), len(t.Text))
			t.add(start, at, commentRegion)
			continue
		}
		if at, next = t.scanTag(start), tagStart; rawStart.MatchString(t.Text[start:at]) {
			next = rawEnd
		}
	}
	return t
}

func (t *template) add(start, end int, kind regionKind) {
	if start < end {
		t.regions = append(t.regions, region{Span: parse.Span{Start: start, End: end}, kind: kind})
	}
}

// scanTag adds the regions of the tag at start, and gives its end.
func (t *template) scanTag(start int) (end int) {
	text, first, closer := t.Text, len(t.regions), "%}"
	if text[start+1] == '{' {
		closer = "}}"
	}
	done, depth := start, 0
	for end = start + 2; end < len(text) && (depth > 0 || !strings.HasPrefix(text[end:], closer)); end++ {
		switch c := text[end]; c {
		case '{':
			depth++
		case '}':
			depth--
		case '\'', '"':
			t.add(done, end, codeRegion)
			for done, end = end, end+1; end < len(text) && text[end] != c; end++ {
				if text[end] == '\\' {
					end++
				}
			}
			t.add(done, min(end+1, len(text)), literalRegion)
			done = end + 1
		}
	}
	end = min(end+len(closer), len(text))
	t.add(done, end, codeRegion)
	for i := first; i < len(t.regions); i++ {
		t.regions[i].tag = parse.Span{Start: start, End: end}
	}
	return end
}

// regionAt gives the region that holds a byte of the file.
func (t *template) regionAt(offset int) region {
	i, _ := slices.BinarySearchFunc(t.regions, offset+1, func(r region, end int) int { return r.End - end })
	return t.regions[min(i, len(t.regions)-1)]
}

func (t *template) isConfig(r region) bool { return configCall.MatchString(r.tag.Text(t.Text)) }

// queryStart is where the body goes on after the comments and the config() at its top.
func (t *template) queryStart() int {
	for _, r := range t.regions {
		rest := strings.TrimLeft(r.Text(t.Text), " \t\r\n")
		if r.Start >= t.body.Start && r.kind != commentRegion && !t.isConfig(r) && rest != "" {
			return r.End - len(rest)
		}
	}
	return t.body.Start
}

// inSQLComment reports whether the template's own text has a comment open at an offset.
func (t *template) inSQLComment(offset int) bool {
	before := t.Text[:offset]
	return strings.Contains(before[strings.LastIndexAny(before, "\r\n")+1:], "--") ||
		strings.LastIndex(before, "/*") > strings.LastIndex(before, "*/")
}

// namesNode reports whether the text at an offset is the argument of ref, source or their kin.
func namesNode(text string, offset int) bool {
	const reach = 200
	return namingCall.MatchString(text[max(offset-reach, 0):offset])
}
