package pylib

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/moult/moult/internal/load/jinja"
)

// These bound what one call makes, which the render's limits see only afterwards.
const (
	maxMatches     = 1_000_000
	maxSubstituted = 64 << 20
)

// scanner finds a pattern's matches in a string, one after another. Its positions count code points.
type scanner struct {
	pattern *pattern
	subject jinja.Str
	runes   []rune
	offsets []int // of each code point and of the end, in bytes
	at      int
	method  string
}

func (r *request) scanner(p *pattern) *scanner {
	s := &scanner{pattern: p, subject: r.subject, method: "search"}
	for offset, char := range r.subject.String() {
		s.runes, s.offsets = append(s.runes, char), append(s.offsets, offset)
	}
	s.offsets = append(s.offsets, len(r.subject.String()))
	s.at = min(max(r.pos, 0), len(s.runes))
	s.runes = s.runes[:min(max(r.endPos, 0), len(s.runes))]
	if p.programs[r.method] != nil {
		s.method = r.method
	}
	return s
}

// slice keeps the subject's origins.
func (s *scanner) slice(start, end int) jinja.Str {
	return s.subject.Slice(s.offsets[start], s.offsets[end])
}

// next returns nil when there are no more.
func (s *scanner) next() (*match, error) {
	program, err := s.pattern.programs[s.method]()
	if err != nil || s.at > len(s.runes) {
		return nil, err
	}
	found, err := program.FindRunesMatchStartingAt(s.runes, s.at)
	if err != nil { // the library's message quotes the subject
		return nil, fmt.Errorf("%w: the regular expression %s takes more than %s; avoid a repeat inside a repeat",
			jinja.ErrLimit, repr(s.pattern.source), matchTimeout)
	}
	if found == nil {
		return nil, nil
	}
	m := &match{scanner: s}
	for _, group := range found.Groups() {
		span := [2]int{group.Index, group.Index + group.Length}
		if len(group.Captures) == 0 {
			span = [2]int{-1, -1}
		}
		m.spans = append(m.spans, span)
	}
	if s.at, s.method = m.spans[0][1], "search"; found.Length == 0 {
		s.method = "advance"
	}
	return m, nil
}

// all returns the first matches up to a limit, or with a limit of zero all of them.
func (s *scanner) all(c *jinja.Call, limit int) ([]*match, error) {
	var matches []*match
	for limit == 0 || len(matches) < limit {
		m, err := s.next()
		if err = errors.Join(err, c.Context().Err()); m == nil || err != nil {
			return matches, err
		}
		if matches = append(matches, m); len(matches) > maxMatches {
			return nil, fmt.Errorf("%w: a regular expression matches more than %d times", jinja.ErrLimit, maxMatches)
		}
	}
	return matches, nil
}

func (r *request) run(c *jinja.Call, p *pattern) (jinja.Value, error) {
	s := r.scanner(p)
	switch r.method {
	case "match", "search", "fullmatch":
		m, err := s.next()
		if m == nil {
			return nil, err
		}
		return m, nil
	case "finditer":
		return c.Generate(func(*jinja.Call) (jinja.Value, bool, error) {
			m, err := s.next()
			return m, m != nil, err
		}), nil
	}
	matches, err := s.all(c, r.limit)
	if err != nil {
		return nil, err
	}
	switch r.method {
	case "findall":
		return findAll(matches), nil
	case "split":
		return s.split(matches), nil
	}
	result, err := s.substitute(c, matches, r.replacement)
	if r.method == "subn" {
		return jinja.NewTuple(result, len(matches)), err
	}
	return result, err
}

func findAll(matches []*match) []jinja.Value {
	found := make([]jinja.Value, len(matches))
	for i, m := range matches {
		if len(m.spans) > 2 {
			found[i] = jinja.NewTuple(m.groups("")...)
		} else {
			found[i] = m.group(len(m.spans)-1, "")
		}
	}
	return found
}

func (s *scanner) split(matches []*match) []jinja.Value {
	var parts []jinja.Value
	from := 0
	for _, m := range matches {
		parts = append(append(parts, s.slice(from, m.spans[0][0])), m.groups(nil)...)
		from = m.spans[0][1]
	}
	return append(parts, s.slice(from, len(s.runes)))
}

func (s *scanner) substitute(c *jinja.Call, matches []*match, replacement jinja.Value) (jinja.Str, error) {
	replace := func(m *match) (jinja.Str, error) {
		v, err := c.Invoke(replacement, []jinja.Value{m})
		text, isStr := v.(jinja.Str)
		if err == nil && !isStr && v != nil {
			err = fmt.Errorf("a replacement must be a string, not %s", jinja.TypeName(v))
		}
		return text, err
	}
	if source, ok := replacement.(jinja.Str); ok {
		parsed, err := s.pattern.parseTemplate(source)
		if err != nil {
			return jinja.Str{}, err
		}
		replace = parsed.expand
	}
	var parts []jinja.Str
	from, size := 0, 0
	for _, m := range matches {
		part, err := replace(m)
		if err != nil {
			return part, err
		}
		if size += len(part.String()); size > maxSubstituted {
			return jinja.Str{}, fmt.Errorf("%w: sub() makes more than %d bytes", jinja.ErrLimit, maxSubstituted)
		}
		parts, from = append(parts, s.slice(from, m.spans[0][0]), part), m.spans[0][1]
	}
	return jinja.Concat(append(parts, s.slice(from, len(s.runes)))...)
}

// template is a replacement: each part is a jinja.Str or the number of a group.
type template []jinja.Value

var templateEscape = regexp.MustCompile(`(?s)\\(?:g<([^>]*)>|(0[0-7]{0,2}|[0-7]{3})|(\d\d?)|([a-zA-Z\\])|$)`)

func (p *pattern) parseTemplate(source jinja.Str) (template, error) {
	var parts template
	s, from := source.String(), 0
	for _, at := range templateEscape.FindAllStringIndex(s, -1) {
		m := templateEscape.FindStringSubmatch(s[at[0]:at[1]])
		parts, from = append(parts, source.Slice(from, at[0])), at[1]
		switch number := groupNumber(p.groups, m[1]+m[3]); {
		case number >= 0:
			parts = append(parts, number)
		case m[2] != "":
			code, _ := strconv.ParseInt(m[2], 8, 32)
			parts = append(parts, jinja.ValueOf(string(rune(code))))
		case m[4] != "" && strings.Contains(`abfnrtv\`, m[4]):
			i := strings.Index(`abfnrtv\`, m[4])
			parts = append(parts, jinja.ValueOf("\a\b\f\n\r\t\v\\"[i:i+1]))
		default:
			return nil, fmt.Errorf("%s in the replacement is neither a group of the pattern nor an escape", m[0])
		}
	}
	return append(parts, source.Slice(from, len(s))), nil
}

func (t template) expand(m *match) (jinja.Str, error) {
	parts := make([]jinja.Str, len(t))
	for i, part := range t {
		if number, ok := part.(int); ok {
			part = m.group(number, jinja.Str{})
		}
		parts[i] = part.(jinja.Str)
	}
	return jinja.Concat(parts...)
}
